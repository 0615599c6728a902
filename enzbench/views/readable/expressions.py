"""Values as Python expressions. A pointer reads as an array, and an offset from it as a slice."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

from enzbench.ir.builder import number_in
from enzbench.ir.core import Constant, Op, Symbol, Value
from enzbench.ir.opcodes import CASTS
from enzbench.ir.types import I1, PTR, Type, scalar_of
from enzbench.views.readable.inlining import (
    built_from,
    checked_product,
    guarded_product,
    is_invisible,
    operands_of,
)
from enzbench.views.readable.names import identifier

# How tightly Python's operators bind.
CHOICE, OR, AND, NOT, COMPARISON, BITS, SHIFT, SUM, PRODUCT, SIGN, POWER, ATOM = range(12)

_OPERATORS = {
    **dict.fromkeys(("add", "fadd"), ("+", SUM)),
    **dict.fromkeys(("sub", "fsub"), ("-", SUM)),
    **dict.fromkeys(("mul", "fmul"), ("*", PRODUCT)),
    **dict.fromkeys(("sdiv", "udiv"), ("//", PRODUCT)),
    **dict.fromkeys(("srem", "urem"), ("%", PRODUCT)),
    **dict.fromkeys(("lshr", "ashr"), (">>", SHIFT)),
    "fdiv": ("/", PRODUCT),
    "shl": ("<<", SHIFT),
    "and": ("&", BITS),
    "or": ("|", BITS),
    "xor": ("^", BITS),
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_FUNCTIONS = {
    **dict.fromkeys(("smax", "umax", "fmax", "maximum"), "max"),
    **dict.fromkeys(("smin", "umin", "fmin", "minimum"), "min"),
    **dict.fromkeys(("fptosi", "fptoui", "fptosi.sat", "fptoui.sat"), "int"),
    "fabs": "abs",
    "ptrtoint": "address",
    "frem": "fmod",
    "fptrunc": "float32",
}


class Expression(NamedTuple):
    text: str
    binding: int = ATOM
    parts: tuple[str, str, str] | None = None  # Of a binary operation: left, sign and right.

    def within(self, binding: int) -> str:
        """The text, in brackets unless it binds at least as tightly as `binding`."""
        return self.text if self.binding >= binding else f"({self.text})"


def binary(left: Expression, sign: str, right: Expression, binding: int) -> Expression:
    chains = binding not in (COMPARISON, BITS)
    text = f"{left.within(binding + (not chains))} {sign} {right.within(binding + 1)}"
    return Expression(text, binding, (left.text, sign, right.text))


def negation(condition: Expression) -> Expression:
    return Expression(f"not {condition.within(NOT)}", NOT)


def literal(value: Value) -> Expression:
    if isinstance(value, Symbol):
        return Expression(identifier(value.name) + (f".at({value.offset})" if value.offset else ""))
    assert isinstance(value, Constant)
    content = value.value
    if isinstance(content, tuple):
        return Expression(f"[{', '.join(literal(part).text for part in content)}]")
    if content is None or (value.type == PTR and not content):
        return Expression("None" if value.type == PTR else "0")
    text = repr(bool(content) if scalar_of(value.type) == I1 else content)
    return Expression(text, SIGN if text.startswith("-") else ATOM)


class Expressions:
    def __init__(self, inlined: Container[Op | None], name: Callable[[Value], str]) -> None:
        """The results of `inlined` operations are written out. Any other value goes by its `name`."""
        self._inlined, self._name = inlined, name

    def of(self, value: Value) -> Expression:
        if isinstance(value, Constant | Symbol):
            return literal(value)
        return self.computed_by(value.op) if self._is_inlined(value) and value.op else self._named(value)

    def computed_by(self, op: Op) -> Expression:
        if is_invisible(op):
            return self.of(operands_of(op)[0])
        if product := guarded_product(op):
            return call("unless_zero", [self.of(product)])
        if checked := checked_product(op):
            return binary(self.of(checked.operands[0]), "*", self.of(checked.operands[1]), PRODUCT)
        if lanes := built_from(op):
            return Expression(f"[{', '.join(self.of(lane).text for lane in lanes)}]")
        if op.code == "load":
            return self.cell(op.operands[0], op.result.type)
        if op.code == "gep":
            return self._slice(op)
        operands = [self.of(operand) for operand in op.operands]
        if op.code in _OPERATORS:
            return self._arithmetic(op, *operands)
        match op.code, op.attrs.get("function"):
            case "fneg", _:
                return Expression(f"-{operands[0].within(SIGN + 1)}", SIGN)
            case "icmp" | "fcmp", _:
                return _comparison(op, *operands)
            case "select", _:
                condition, then, otherwise = operands
                text = f"{then.within(OR)} if {condition.within(OR)} else {otherwise.text}"
                return Expression(text, CHOICE)
            case "trunc", _:
                return binary(operands[0], "&", Expression("1"), BITS)
            case "extractelement", _:
                return Expression(f"{operands[0].within(ATOM)}[{operands[1].text}]")
            case "math", "pow" | "powi":
                return Expression(f"{operands[0].within(ATOM)} ** {operands[1].within(SIGN)}", POWER)
            case "math", "fma" | "fmuladd":
                return binary(binary(operands[0], "*", operands[1], PRODUCT), "+", operands[2], SUM)
        name = op.attrs.get("callee") or op.attrs.get("function") or op.code
        name = _FUNCTIONS.get(name, name)
        return call(
            name if name.isidentifier() else identifier(name), operands[: 1 if name == "abs" else None]
        )

    def cell(self, pointer: Value, type: Type) -> Expression:
        """The element of `type` that `pointer` points at."""
        steps: list[Op] = []
        while self._is_inlined(pointer) and pointer.op and pointer.op.code == "gep":
            steps.insert(0, pointer.op)
            pointer = pointer.op.operands[0]
        array = self.of(pointer).within(ATOM)
        if (index := self._offset(steps, type.size)) is not None:
            return Expression(f"{array}[{index.text}]")
        offset = self._offset(steps, 1)
        return Expression(f"{array}.at({offset and offset.text})[0]")

    def _slice(self, gep: Op) -> Expression:
        array, size = self.of(gep.operands[0]).within(ATOM), gep.attrs["element"].size
        offset = self._offset([gep], size)
        assert offset
        return Expression(f"{array}[{offset.text}:]" if size > 1 else f"{array}.at({offset.text})")

    def _offset(self, steps: Iterable[Op], unit: int) -> Expression | None:
        """The sum of some `gep`s in multiples of `unit` bytes, if it is sure to be a whole number."""
        total, fixed = None, 0
        for gep in steps:
            for index, scale in self._terms(gep.operands[1], gep.attrs["element"].size):
                if index is None:
                    fixed += scale
                    continue
                if scale % unit:
                    return None
                term = index if scale == unit else binary(Expression(str(scale // unit)), "*", index, PRODUCT)
                total = (
                    term if total is None else Expression(f"{total.within(SUM)} + {term.within(SUM)}", SUM)
                )
        if fixed % unit:
            return None
        if total is None:
            return Expression(str(fixed // unit))
        return binary(total, "+-"[fixed < 0], Expression(str(abs(fixed) // unit)), SUM) if fixed else total

    def _terms(self, index: Value, scale: int) -> Iterator[tuple[Expression | None, int]]:
        """`index * scale` as multiples of expressions; None stands for 1."""
        op = index.op if self._is_inlined(index) else None
        factor = number_in(op.operands[-1]) if op else None
        if (number := number_in(index)) is not None:
            yield None, int(number) * scale
        elif op and op.code in ("mul", "shl") and factor is not None:
            yield from self._terms(op.operands[0], scale * int(factor if op.code == "mul" else 2**factor))
        elif op and op.code == "add":
            for operand in op.operands:
                yield from self._terms(operand, scale)
        else:
            yield self.of(index), scale

    def _arithmetic(self, op: Op, left: Expression, right: Expression) -> Expression:
        sign, binding = _OPERATORS[op.code]
        number = number_in(op.operands[1])
        if op.result.type == I1 and op.code in ("and", "or"):
            return binary(left, op.code, right, AND if op.code == "and" else OR)
        if op.code == "xor" and op.result.type == I1 and number == 1:
            return negation(left)
        if sign == "+" and number is not None and number < 0:
            return binary(left, "-", Expression(repr(-number)), SUM)
        if sign == "<<" and number is not None and number < 16:
            return binary(Expression(str(2**number)), "*", left, PRODUCT)
        return binary(left, sign, right, binding)

    def _is_inlined(self, value: Value) -> bool:
        return value.op in self._inlined

    def _named(self, value: Value) -> Expression:
        return Expression(self._name(value))


def definition(op: Op, name: Callable[[Value], str]) -> str:
    """One operation in terms of its operands' names, with the arithmetic of its address written out."""
    inlined: set[Op | None] = set()
    level = [op]
    for _ in range(4 if op.code in ("load", "gep") else 0):
        values = (value for user in level for value in user.operands if not value.variable)
        level = [v.op for v in values if v.op and v.op.code in ("gep", "add", "mul", "shl", "sext", "zext")]
        inlined.update(level)
    if op.code in CASTS:
        return f"{op.result.type}({Expressions(inlined, name).of(op.operands[0]).text})"
    return Expressions(inlined, name).computed_by(op).text


def call(name: str, arguments: Iterable[Expression]) -> Expression:
    return Expression(f"{name}({', '.join(argument.text for argument in arguments)})")


def _comparison(op: Op, left: Expression, right: Expression) -> Expression:
    predicate = op.attrs["predicate"]
    relation = predicate[-2:]
    if op.code == "fcmp" and predicate[0] == "u" and relation in _OPPOSITES:  # True for NaN as well.
        return negation(binary(left, _COMPARISONS[_OPPOSITES[relation]], right, COMPARISON))
    if relation in _COMPARISONS:
        return binary(left, _COMPARISONS[relation], right, COMPARISON)
    either = call("either_is_nan", [left, right])
    return {"uno": either, "ord": negation(either)}.get(predicate, Expression(predicate.title()))
