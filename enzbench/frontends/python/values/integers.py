"""Arithmetic on indices and lengths, and what is known about its results.

A lower bound shows that an index is not negative, so that `x[i - 1]` needs no wrap-around and stays
an affine access. A bound on the magnitude shows that an operation needs no test for overflow.
"""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from enzbench.frontends.python.output import FunctionCode
from enzbench.frontends.python.types.shapes import BOOL
from enzbench.frontends.python.values.model import FALSE, ONE, TRUE, ZERO, Number, constant
from enzbench.ir import core as ir

COUNT = 2.0**30  # Lengths and numbers of iterations are taken to be no larger.
_DEPTH = 6
_COMPARISONS = {"eq": operator.eq, "ne": operator.ne, "slt": operator.lt, "sle": operator.le}
_OPPOSITE = {"slt": "sle", "sle": "slt"}


class Integers:
    def __init__(self, code: FunctionCode) -> None:
        self.code = code
        self._made: dict[ir.Value, tuple[str, Number, Number]] = {}
        self._lowest: dict[ir.Value, float] = {}
        self._magnitude: dict[ir.Value, float] = {}
        self._below: dict[ir.Value, Number] = {}

    def note(
        self, ref: ir.Value, lowest: float, magnitude: float = inf, below: Number | None = None
    ) -> Number:
        self._lowest[ref], self._magnitude[ref] = lowest, magnitude
        if below:
            self._below[ref] = below
        return Number(ref)

    def length(self, ref: ir.Value, least: float = 0) -> Number:
        return self.note(ref, max(least, 0), COUNT)

    def made(self, ref: ir.Value, operation: str, a: Number, b: Number) -> Number:
        """Records how a result came about."""
        self._made[ref] = operation, a, b
        first, second = self.magnitude(a), self.magnitude(b)
        magnitude = {
            "mul": max(first, 1) * max(second, 1),
            "floordiv": first,
            "quotient": first,
            "mod": second,
            "lshift": inf,
        }
        lowest = _lowest_result(operation, self.lowest(a), self.lowest(b), b.const)
        return self.note(ref, lowest, magnitude.get(operation, first + second))

    def lowest(self, n: Number, depth: int = _DEPTH) -> float:
        if n.const is not None:
            return float(n.const)
        known = self._lowest.get(n.ref, 0 if n.dtype.kind == "b" else -inf)
        if known < 0 and depth and n.ref in self._made:  # More may be known than when it was made.
            operation, a, b = self._made[n.ref]
            lows = self.lowest(a, depth - 1), self.lowest(b, depth - 1)
            return max(known, _lowest_result(operation, *lows, b.const))
        return known

    def magnitude(self, n: Number) -> float:
        return float(abs(n.const)) if n.const is not None else self._magnitude.get(n.ref, inf)

    def is_meant_negative(self, n: Number) -> bool:
        """Whether it is written with a minus sign, or counts from a negative number."""
        operation, first, _ = self._made.get(n.ref, ("", n, n))
        if operation == "add" and first.ref in self._below:
            return self.lowest(n) < 0
        return (operation, first) == ("sub", ZERO) or (not operation and -inf < self.lowest(n) < 0)

    def same(self, a: Number, b: Number, depth: int = _DEPTH) -> bool:
        if a.ref == b.ref:
            return True
        if not depth or a.ref not in self._made or b.ref not in self._made:
            return False
        (first, *left), (second, *right) = self._made[a.ref], self._made[b.ref]
        return first == second and all(self.same(x, y, depth - 1) for x, y in zip(left, right, strict=True))

    def within(self, index: Number, length: Number) -> bool:
        """Whether the index is known to be in bounds."""
        if index.const is not None:
            return bool(0 <= index.const < self.lowest(length))
        stop = self._below.get(index.ref)
        return stop is not None and self.lowest(index) >= 0 and self.same(stop, length)

    @contextmanager
    def assuming(self, condition: Number, truth: bool = True, bounds_loop: bool = False) -> Iterator[None]:
        facts = list(self._consequences(condition, truth))
        before = [(n.ref, self._lowest.get(n.ref, -inf), self.magnitude(n)) for n, _ in facts]
        for n, lowest in facts:
            magnitude = min(self.magnitude(n), COUNT if bounds_loop else inf)
            self.note(n.ref, max(lowest, self._lowest.get(n.ref, -inf)), magnitude)
        try:
            yield
        finally:
            for fact in before:
                self.note(*fact)

    def _consequences(self, condition: Number, truth: bool) -> Iterator[tuple[Number, float]]:
        if condition.ref not in self._made:
            return
        operation, a, b = self._made[condition.ref]
        if operation == ("and" if truth else "or"):
            yield from self._consequences(a, truth)
            yield from self._consequences(b, truth)
        elif operation in _OPPOSITE:
            if not truth:
                operation, a, b = _OPPOSITE[operation], b, a
            lowest = self.lowest(a) + (operation == "slt")
            base, offset = self._split(b)
            yield from [(b, lowest), (base, lowest - offset)]

    def _split(self, n: Number) -> tuple[Number, int]:
        """`n` as a base plus a constant."""
        operation, base, offset = self._made.get(n.ref, ("", n, n))
        return (base, offset.const) if operation == "add" and offset.const is not None else (n, 0)

    def _emit(self, operation: str, a: Number, b: Number) -> Number:
        return self.made(self.code.op(operation, a.ref, b.ref, flags=("nsw",)), operation, a, b)

    def add(self, a: Number, b: Number) -> Number:
        if a.const is not None:
            a, b = b, a
        if a.const is not None:
            return constant(a.const + b.const)
        return a if b.const == 0 else self._emit("add", a, b)

    def sub(self, a: Number, b: Number) -> Number:
        if b.const is not None:
            return self.add(a, constant(-b.const))
        base, offset = self._split(a)
        return constant(offset) if self.same(base, b) else self._emit("sub", a, b)

    def mul(self, a: Number, b: Number) -> Number:
        if a.const is not None:
            a, b = b, a
        if a.const is not None or b.const == 0:
            return constant((a.const or 0) * b.const)
        return a if b.const == 1 else self._emit("mul", a, b)

    def product(self, factors: tuple[Number, ...]) -> Number:
        total = ONE
        for factor in factors:
            total = self.mul(total, factor)
        return total

    def quotient(self, a: Number, b: Number) -> Number:
        """Rounds towards zero."""
        if a.const is not None and b.const:
            return constant(abs(a.const) // abs(b.const) * (1 if (a.const < 0) == (b.const < 0) else -1))
        return a if b.const == 1 else self.made(self.code.op("sdiv", a.ref, b.ref), "quotient", a, b)

    def max(self, a: Number, b: Number) -> Number:
        return self._extreme("smax", a, b, a, b)

    def min(self, a: Number, b: Number) -> Number:
        return self._extreme("smin", a, b, b, a)

    def _extreme(self, operation: str, a: Number, b: Number, if_a_is_larger: Number, if_b: Number) -> Number:
        if b.const is not None and self.lowest(a) >= b.const:
            return if_a_is_larger
        if self.same(a, b) or (a.const is not None and self.lowest(b) >= a.const):
            return if_b
        return self.made(self.code.op("intrinsic", a.ref, b.ref, function=operation), operation, a, b)

    def compare(self, predicate: str, a: Number, b: Number) -> Number:
        """The predicate is eq, ne, slt or sle."""
        if a.const is not None and b.const is not None:
            return constant(_COMPARISONS[predicate](a.const, b.const))
        if self.same(a, b):
            return constant(predicate in ("eq", "sle"))
        if b.const is not None and self.lowest(a) >= b.const + (predicate != "slt"):
            return constant(predicate == "ne")
        ref = self.code.compare(predicate, a.ref, b.ref, "cmp")
        self._made[ref] = predicate, a, b
        return Number(ref, BOOL)

    def select(self, condition: Number, a: Number, b: Number) -> Number:
        if condition.const is not None or a.ref == b.ref:
            return a if condition.const else b
        ref = self.code.select(condition.ref, a.ref, b.ref)
        self.note(ref, min(self.lowest(a), self.lowest(b)), max(self.magnitude(a), self.magnitude(b)))
        return Number(ref, a.dtype, a.weak)

    def both(self, a: Number, b: Number) -> Number:
        return self._logic("and", a, b, TRUE)

    def either(self, a: Number, b: Number) -> Number:
        return self._logic("or", a, b, FALSE)

    def _logic(self, operation: str, a: Number, b: Number, neutral: Number) -> Number:
        for fixed, other in ((a, b), (b, a)):
            if fixed.const is not None:
                return other if fixed.const == neutral.const else fixed
        return self.connected(Number(self.code.op(operation, a.ref, b.ref), BOOL), operation, a, b)

    def connected(self, result: Number, operation: str, a: Number, b: Number) -> Number:
        """Records that a condition is the "and" or the "or" of two others."""
        if result.const is None and result.ref not in (a.ref, b.ref):
            self._made[result.ref] = operation, a, b
        return result

    def negation(self, a: Number) -> Number:
        if a.const is not None:
            return constant(not a.const)
        return Number(self.code.op("xor", a.ref, TRUE.ref, name="not"), BOOL)


def _lowest_result(operation: str, a: float, b: float, const: int | None) -> float:
    match operation:
        case "add":
            return a + b
        case "mul" if a >= 0 and b >= 0:
            return a * b
        case "floordiv" | "quotient" if a >= 0 and b >= 0:
            return a // const if const else 0
        case "mod" | "and" if b >= 0:
            return 0
        case "and" | "rshift" | "lshift" | "pow" if a >= 0:
            return 0
        case "or" | "xor" if a >= 0 and b >= 0:
            return 0
        case "smax":
            return max(a, b)
        case "smin":
            return min(a, b)
    return -inf
