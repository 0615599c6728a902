"""Reads a condition as a comparison."""

from enzbench.ir.builder import number_in
from enzbench.ir.core import Value
from enzbench.ir.types import I1, PTR, IntType

NEGATED = {"eq": "ne", "slt": "sge", "sgt": "sle", "ult": "uge", "ugt": "ule"}
NEGATED |= {negated: predicate for predicate, negated in NEGATED.items()}


def mirrored(predicate: str) -> str:
    """The predicate that holds when the two operands change places."""
    return predicate.translate(str.maketrans("lg", "gl"))


def source(value: Value) -> Value:
    """What `value` is a `copy` of."""
    while value.op and value.op.code == "copy":
        value = value.op.operands[0]
    return value


def negation_of(value: Value) -> Value | None:
    """`x`, if `value` is `not x`."""
    op = value.op
    return (
        op.operands[0] if op and op.code == "xor" and value.type == I1 and number_in(op.operands[1]) else None
    )


def comparison(condition: Value, truth: bool) -> tuple[str, Value, Value] | None:
    """The comparison of integers or pointers that holds when `condition` is `truth`."""
    condition = source(condition)
    if negated := negation_of(condition):
        return comparison(negated, not truth)
    op = condition.op
    if op is None or op.code != "icmp":
        return None
    left, right = op.operands
    predicate = op.attrs["predicate"] if truth else NEGATED[op.attrs["predicate"]]
    if left.type == PTR:  # Addresses lie below 2**63.
        return predicate.replace("u", "s"), left, right
    return (predicate, left, right) if isinstance(left.type, IntType) and 1 < left.type.bits <= 64 else None
