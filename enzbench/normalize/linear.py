"""Integers and addresses as linear forms, and what the enclosing branches prove about them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import gcd
from typing import Any, NamedTuple

from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Constant, Op, Symbol, Value
from enzbench.ir.types import I1, I64, PTR, IntType
from enzbench.normalize.tidy import NEGATED, negation_of, source

DEEPEST_FORM = 12
MOST_FACTS = 16


class Atom(NamedTuple):
    """A value that we do not look into, read as a signed or an unsigned number."""

    value: Value
    signed: bool = True


@dataclass(frozen=True)
class Linear:
    """`offset` plus the sum of each atom times its factor."""

    offset: int = 0
    terms: dict[Atom, int] = field(default_factory=dict)

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.offset + other, self.terms)
        terms = {
            atom: self.terms.get(atom, 0) + other.terms.get(atom, 0) for atom in self.terms | other.terms
        }
        return Linear(self.offset + other.offset, {atom: factor for atom, factor in terms.items() if factor})

    def __mul__(self, scale: int) -> Linear:
        return Linear(
            self.offset * scale, {atom: factor * scale for atom, factor in self.terms.items() if scale}
        )

    def __sub__(self, other: Linear | int) -> Linear:
        return self + other * -1

    def divided_by(self, divisor: int) -> Linear | None:
        """The quotient rounded down, if that is linear too."""
        if any(factor % divisor for factor in self.terms.values()):
            return None
        return Linear(
            self.offset // divisor, {atom: factor // divisor for atom, factor in self.terms.items()}
        )

    def reduced(self) -> Linear:
        """The simplest form that is at least 0 exactly when this one is."""
        return self.divided_by(gcd(*self.terms.values()) or 1) or self


def term(value: Value, signed: bool = True) -> Linear:
    return Linear(0, {Atom(value, signed): 1})


def bits_of(value: Value) -> int:
    return value.type.bits if isinstance(value.type, IntType) else 64


def limits(bits: int, signed: bool) -> tuple[int, int]:
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)


def wrapped(number: int, bits: int, signed: bool = True) -> int:
    least, _ = limits(bits, signed)
    return (number - least) % (1 << bits) + least


def comparison(condition: Value, truth: bool) -> tuple[str, Value, Value] | None:
    """The comparison of integers or pointers that holds when `condition` is `truth`."""
    condition = source(condition)
    if negated := negation_of(condition):
        return comparison(negated, not truth)
    op = condition.op
    if op is None or op.code != "icmp" or not 1 < bits_of(op.operands[0]) <= 64:
        return None
    predicate = op.attrs["predicate"] if truth else NEGATED[op.attrs["predicate"]]
    if op.operands[0].type == PTR:  # Addresses lie below 2**63.
        predicate = predicate.replace("u", "s")
    return predicate, op.operands[0], op.operands[1]


@dataclass(frozen=True)
class Facts:
    """What holds at one place in a function."""

    ranges: dict[Atom, tuple[int, int]] = field(default_factory=dict)
    nonnegative: tuple[Linear, ...] = ()
    # These hold if their atoms are read as unsigned i64. That is good enough for a count, because a loop
    # of 2**63 iterations never ends anyway.
    unsigned: tuple[Linear, ...] = ()
    symbols: dict[str, Symbol] = field(default_factory=dict)
    effort: int = 2  # Through how many operations the range of an atom is traced.

    def form(self, value: Value, signed: bool = True, modulo: int = 64, depth: int = DEEPEST_FORM) -> Linear:
        """`value` as a number. It is exact, but for multiples of `2**modulo`."""
        value, bits = source(value), bits_of(value)
        if isinstance(value, Constant) and isinstance(value.value, int):
            return Linear(wrapped(value.value, bits, signed or bits >= modulo))
        if isinstance(value, Symbol):
            return term(self.symbols.setdefault(value.name, Symbol(PTR, value.name))) + value.offset
        opaque = term(value, signed or bits >= modulo)
        op = value.op
        expanded = (
            self._expand(op, signed, modulo, depth - 1)
            if op and depth and op.results[:1] == [value]
            else None
        )
        if op and expanded:
            promised = ("nsw" if signed else "nuw") in op.attrs.get("flags", ()) or op.code in (
                "sext",
                "zext",
            )
            if bits >= modulo or promised or self.fits(expanded, bits, signed):
                return expanded
        if (
            not signed
            and bits < modulo
            and self.least(as_signed := self.form(value, True, modulo, depth)) >= 0
        ):
            return as_signed
        return opaque

    def _expand(self, op: Op, signed: bool, modulo: int, depth: int) -> Linear | None:
        """The result if nothing wraps."""
        code = op.attrs["function"] if op.code == "intrinsic" else op.code
        code = code[1:4] if code.endswith(".with.overflow") else code
        if (
            code not in _LINEAR
            or any(bits_of(value) > 64 for value in op.operands)
            or op.results[0].type == I1
        ):
            return None
        signed = {"zext": False, "gep": True, "smax": True, "smin": True}.get(code, signed)
        a = self.form(op.operands[0], signed, modulo, depth)
        if code == "sext" and not signed:
            a = self.form(op.operands[0], True, modulo, depth)
            return a if bits_of(op.result) >= modulo or self.least(a) >= 0 else None
        if code in ("sext", "zext", "trunc"):
            return a
        if code == "xor":
            return a * -1 - 1 if signed and number_in(op.operands[1]) == -1 else None
        b = self.form(op.operands[1], signed, modulo, depth)
        if code in ("add", "sub", "gep"):
            return a + b * (op.attrs["element"].size if code == "gep" else 1 if code == "add" else -1)
        if code == "shl":
            return None if b.terms or not 0 <= b.offset < 63 else a * (1 << b.offset)
        if code == "mul":
            return a * b.offset if not b.terms else b * a.offset if not a.terms else None
        a, b = (self.form(value, True, 64, depth) for value in op.operands)
        ordered = (a, b) if self.proves(a - b) else (b, a) if self.proves(b - a) else None
        return ordered and ordered[code == "smin"]

    def bounds(self, form: Linear) -> tuple[int, int]:
        least = most = form.offset
        for atom, factor in form.terms.items():
            low, high = self.range(atom)
            least += factor * (low if factor > 0 else high)
            most += factor * (high if factor > 0 else low)
        return least, most

    def range(self, atom: Atom) -> tuple[int, int]:
        """What the facts, the atom's type and the operation that makes it allow."""
        low, high = self.ranges.get(atom) or limits(bits_of(atom.value), atom.signed)
        op = atom.value.op
        if atom.value.type == PTR:
            return max(low, 0), high
        if op and self.effort and len(op.operands) == 2 and (found := self._result_range(op)):
            least, most = limits(bits_of(atom.value), atom.signed)
            if least <= found[0] and found[1] <= most:
                return max(low, found[0]), min(high, found[1])
        return low, high

    def _result_range(self, op: Op) -> tuple[int, int] | None:
        code, largest = op.attrs.get("function", op.code), limits(bits_of(op.results[0]), True)[1]
        if code not in ("and", "urem", "lshr", "ashr", "udiv", "sdiv", "mul", "smax", "smin"):
            return None
        lazier = replace(self, effort=self.effort - 1)
        (a, b), (c, d) = (lazier.bounds(lazier.form(value, depth=3)) for value in op.operands)
        if code in ("smax", "smin"):
            return (max(a, c), max(b, d)) if code == "smax" else (min(a, c), min(b, d))
        if code == "mul":
            products = [a * c, a * d, b * c, b * d]
            if op.operands[0] is op.operands[1] and "nsw" in op.attrs.get("flags", ()):
                nonzero = any(lazier.form(op.operands[0], depth=3) - 1 == fact for fact in self.unsigned)
                return max(a, -b, int(nonzero)) ** 2, min(max(products), largest)
            exact = "nsw" in op.attrs.get("flags", ())
            return min(products), min(max(products), largest) if exact else max(products)
        if c != d or c <= 0:
            return None
        if code in ("and", "urem"):
            return 0, d
        divisor = 1 << min(d, 64) if code in ("lshr", "ashr") else d
        if a < 0 and code in ("lshr", "udiv"):
            return (0, largest) if divisor > 1 else None
        return a // divisor, (b // divisor if b >= 0 else 0)

    def least(self, form: Linear) -> int:
        return self.bounds(form)[0]

    def fits(self, form: Linear, bits: int, signed: bool) -> bool:
        (least, most), (low, high) = self.bounds(form), limits(bits, signed)
        return low <= least and most <= high

    def proves(self, form: Linear, *, unsigned: bool = False) -> bool:
        """Whether `form` is at least 0."""
        form, known = form.reduced(), self.nonnegative + self.unsigned * unsigned
        return self.least(form) >= 0 or any(self.least(form - fact) >= 0 for fact in known)

    def knowing(self, fact: Linear) -> Facts:
        """With `fact` at least 0."""
        fact = fact.reduced()
        if len(fact.terms) != 1:
            return replace(self, nonnegative=(*self.nonnegative[-MOST_FACTS:], fact))
        ((atom, factor),) = fact.terms.items()
        low, high = self.range(atom)
        narrowed = (max(low, -fact.offset), high) if factor > 0 else (low, min(high, fact.offset))
        return replace(self, ranges=self.ranges | {atom: narrowed})

    def assuming(self, condition: Value, truth: bool, depth: int = 3) -> Facts:
        op = source(condition).op
        if op and depth and (parts := _conjuncts(op, truth)):
            return self.assuming(parts[0], truth, depth - 1).assuming(parts[1], truth, depth - 1)
        if not (compared := comparison(condition, truth)):
            return self
        predicate, left, right = compared
        if predicate in ("eq", "ne"):
            facts = self._equating(predicate, left, right, True)
            return facts._equating(predicate, left, right, False) if bits_of(left) < 64 else facts
        signed = predicate[0] == "s"
        small, large = (
            self.form(value, signed) for value in ((left, right) if predicate[1] == "l" else (right, left))
        )
        gap = large - small - (predicate[2] == "t")
        if signed or bits_of(left) < 64:
            return self.knowing(gap)
        if self.proves(large):
            return self.knowing(small).knowing(gap)
        return replace(self, unsigned=(*self.unsigned[-MOST_FACTS:], gap.reduced()))

    def _equating(self, predicate: str, left: Value, right: Value, signed: bool) -> Facts:
        gap = self.form(left, signed) - self.form(right, signed)
        if predicate == "eq":
            return self.knowing(gap).knowing(gap * -1)
        for directed in (gap, gap * -1):
            if self.proves(directed):
                return self.knowing(directed - 1)
        if number_in(right) == 0 and bits_of(left) == 64:
            return replace(self, unsigned=(*self.unsigned[-MOST_FACTS:], (gap - 1).reduced()))
        return self


_LINEAR = frozenset({"add", "sub", "mul", "shl", "xor", "gep", "sext", "zext", "trunc", "smax", "smin"})


def _conjuncts(op: Op, truth: bool) -> list[Value]:
    """The two conditions that must both be `truth` for `op` to be."""
    if op.code == ("and" if truth else "or"):
        return op.operands
    if op.code == "select" and number_in(op.operands[2 if truth else 1]) == (not truth):
        return [op.operands[0], op.operands[1 if truth else 2]]
    return []


def materialise(builder: Builder, form: Linear, name: str = "", flags: tuple[str, ...] = ()) -> Value:
    """Emits `form` as an i64."""
    attrs: dict[str, Any] = {"flags": flags} if flags else {}
    total: Value | None = None
    offset = wrapped(form.offset, 64)
    for (value, signed), factor in sorted(form.terms.items(), key=lambda item: item[1] < 0):
        value = builder.cast("ptrtoint" if value.type == PTR else "sext" if signed else "zext", value, I64)
        if abs(factor) != 1:
            value = builder.op("mul", value, index(wrapped(abs(factor), 64)), **attrs)
        if total is None and factor < 0:
            total, offset = index(offset), 0
        total = value if total is None else builder.op("add" if factor > 0 else "sub", total, value, **attrs)
    if total is None:
        return index(offset)
    if offset:
        total = builder.op("add", total, index(offset), **attrs)
    if builder.region.ops and total.op is builder.region.ops[-1] and not total.name:
        total.name = name
    return total
