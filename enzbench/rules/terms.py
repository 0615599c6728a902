"""Arithmetic on IR values with Python's operators, so that a rule reads as mathematics.

A `Term` emits its operations as it is built, and keeps its own formula for the views. A scalar that meets
a vector is spread over its lanes, which is how one rule serves every width.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass, replace

from enzbench.ir.builder import Builder, constant, number_in
from enzbench.ir.core import Value
from enzbench.ir.types import F32, Type, VectorType, is_float, scalar_of, shaped_like

_SIGNS = {"fadd": " + ", "fsub": " − ", "fmul": "·", "fdiv": "/"}
_RELATIONS = {"oeq": "=", "olt": "<", "uno": "or NaN", "eq": "=", "slt": "<"}
_ATOM, _PRODUCT, _SUM = range(3)


@dataclass(frozen=True)
class Term:
    b: Builder
    value: Value
    text: str
    looseness: int = _ATOM  # How weakly its outermost operator binds.

    @property
    def number(self) -> float | None:
        return number_in(self.value)

    def like(self, other: Term | float) -> Term:
        if isinstance(other, Term):
            return other
        type = scalar_of(self.value.type)
        rounded = struct.unpack("f", struct.pack("f", other))[0] if type == F32 else other
        return Term(self.b, constant(type, rounded), f"{other:.4g}")

    def within(self, looseness: int) -> str:
        return f"({self.text})" if self.looseness > looseness else self.text

    def shown_as_sum(self, text: str) -> Term:
        """The same value under the formula that it stands for, where it is computed in a safer way."""
        return replace(self, text=text, looseness=_SUM)

    def _arithmetic(self, code: str, other: Term | float) -> Term:
        right = self.like(other)
        if code in {"fmul", "fdiv"} and right.number == 1:
            return self
        looseness = _SUM if code in {"fadd", "fsub"} else _PRODUCT
        operands = _spread(self, right)
        if is_float(self.value.type):
            value = self.b.op(code, *operands, flags=("contract",))
        else:
            value = self.b.op(code.removeprefix("f"), *operands)
        text = self.within(looseness) + _SIGNS[code] + right.within(looseness - (code in {"fsub", "fdiv"}))
        return Term(self.b, value, text, looseness)

    def __add__(self, other: Term | float) -> Term:
        return self._arithmetic("fadd", other)

    def __sub__(self, other: Term | float) -> Term:
        return self._arithmetic("fsub", other)

    def __mul__(self, other: Term | float) -> Term:
        return self._arithmetic("fmul", other)

    def __truediv__(self, other: Term | float) -> Term:
        divisor = self.like(other)
        if isinstance(self.value.type, VectorType) and not isinstance(divisor.value.type, VectorType):
            quotient = self * (1 / divisor)  # One division serves every lane.
            return replace(quotient, text=f"{self.within(_PRODUCT)}/{divisor.within(_ATOM)}")
        return self._arithmetic("fdiv", divisor)

    def __radd__(self, other: float) -> Term:
        return self.like(other) + self

    def __rsub__(self, other: float) -> Term:
        return self.like(other) - self

    def __rmul__(self, other: float) -> Term:
        return self.like(other) * self

    def __rtruediv__(self, other: float) -> Term:
        return self.like(other) / self

    def __neg__(self) -> Term:
        return Term(self.b, self.b.op("fneg", self.value), "−" + self.within(_PRODUCT), _SUM)

    def _compare(self, predicate: str, other: Term | float) -> Term:
        right = self.like(other)
        left_value, right_value = _spread(self, right)
        value = self.b.compare(predicate, left_value, right_value)
        return Term(self.b, value, f"{self.text} {_RELATIONS[predicate]} {right.text}")

    def __lt__(self, other: Term | float) -> Term:
        return self._compare("olt" if is_float(self.value.type) else "slt", other)

    def equals(self, other: Term | float) -> Term:
        return self._compare("oeq" if is_float(self.value.type) else "eq", other)

    def is_nan(self) -> Term:
        return Term(self.b, self._compare("uno", self).value, f"{self.text} is NaN")

    def __and__(self, other: Term) -> Term:
        return Term(self.b, self.b.op("and", *_spread(self, other)), f"{self.text} and {other.text}")

    def __or__(self, other: Term) -> Term:
        return Term(self.b, self.b.op("or", *_spread(self, other)), f"{self.text} or {other.text}")

    def to(self, scalar: Type) -> Term:
        """The same number as another float type."""
        own = scalar_of(self.value.type)
        code = "sitofp" if not is_float(own) else "fpext" if own.size < scalar.size else "fptrunc"
        value = self.b.cast(code, self.value, shaped_like(self.value.type, scalar))
        return Term(self.b, value, self.text, self.looseness)


def _spread(*terms: Term) -> list[Value]:
    widths = [term.value.type.count for term in terms if isinstance(term.value.type, VectorType)]
    return [
        term.b.splat(term.value, widths[0])
        if widths and not isinstance(term.value.type, VectorType)
        else term.value
        for term in terms
    ]


def where(condition: Term, then: Term | float, otherwise: Term | float) -> Term:
    model = then if isinstance(then, Term) else otherwise
    assert isinstance(model, Term)
    then, otherwise = model.like(then), model.like(otherwise)
    value = model.b.op("select", *_spread(condition, then, otherwise))
    return Term(model.b, value, f"{then.text} if {condition.text}, else {otherwise.text}", _SUM + 1)


def call(function: str, *arguments: Term) -> Term:
    """A function of math.h."""
    b, operands = arguments[0].b, _spread(*arguments)
    type = next(value.type for value in operands if is_float(value.type))
    value = b.op("math", *operands, type=type, function=function)
    return Term(b, value, f"{function}({', '.join(argument.text for argument in arguments)})")
