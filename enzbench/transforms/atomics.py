"""Converts between atomic updates of floats and the compare-and-swap loops that stand for them."""

from enzbench.analysis.nesting import defined_in
from enzbench.ir.builder import Builder, constant, number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.opcodes import PURE
from enzbench.ir.types import I1, FloatType, IntType

CHOICES = {"fmax": "fmax", "fmin": "fmin", "fmaximum": "maximum", "fminimum": "minimum"}


def expand_choice(b: Builder, op: Op) -> Value:
    """An atomic maximum or minimum becomes a loop, whose every operation has a rule."""
    pointer, value = op.operands
    assert isinstance(value.type, FloatType)
    bits, ordering = IntType(value.type.bits), op.attrs.get("ordering", "monotonic")

    def attempt(expected: Value) -> list[Value]:
        old = b.cast("bitcast", expected, value.type)
        new = b.op("math", old, value, function=CHOICES[op.attrs["operation"]])
        operands = [pointer, expected, b.cast("bitcast", new, bits)]
        found, succeeded = b.emit("cmpxchg", operands, [bits, I1], ordering=ordering).results
        return [b.op("xor", succeeded, constant(I1, 1)), found]

    (found,) = b.while_([b.load(pointer, bits, ordering="monotonic")], attempt)
    return b.cast("bitcast", found, value.type)


def contract_sum(b: Builder, loop: Op) -> list[Value] | None:
    """Emits a loop that retries `*p += v` as one atomic sum, if it is one.

    The loop's own adjoint would empty the shadow cell and fill it again, in sight of other threads.
    """
    effects = [op for op in loop.body.ops if op.code not in PURE]
    if [op.code for op in effects] != ["cmpxchg"]:
        return None
    (swap,) = effects
    pointer, expected, new = map(_bits_of, swap.operands)
    total, again, inside = new.op, loop.body.yields[0].op, defined_in(loop)
    if not total or total.code != "fadd" or not again or again.code != "xor" or pointer in inside:
        return None
    amounts = [value for value in total.operands if _bits_of(value) is not expected]
    retries = again.operands[0] is swap.results[1] and number_in(again.operands[1]) == 1
    rereads = [column for column in loop.carried if column.param is expected]
    if len(amounts) != 1 or amounts[0] in inside or not retries or not rereads:
        return None
    if _bits_of(rereads[0].next) is not swap.results[0] or not set(loop.body.params).issubset(
        {expected, *_unused(loop)}
    ):
        return None
    old = b.op(
        "atomicrmw", pointer, amounts[0], operation="fadd", ordering=swap.attrs.get("ordering", "monotonic")
    )
    last: dict[Value, Value] = {
        value: b.cast("bitcast", old, value.type) for value in (expected, swap.results[0])
    }
    last[swap.results[1]] = constant(I1, 1)
    for op in loop.body.ops:
        if op is not swap:
            b.copy(op, last)
    return [last.get(column.next, column.next) for column in loop.carried]


def _bits_of(value: Value) -> Value:
    while value.op and value.op.code == "bitcast":
        value = value.op.operands[0]
    return value


def _unused(loop: Op) -> set[Value]:
    """The carried values that only take something out of the last iteration."""
    used = {*loop.body.yields, *(value for op in loop.body.ops for value in op.operands)}
    return set(loop.body.params) - used
