"""Reads integers and addresses as polynomials, and proves what the enclosing branches imply about them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

from enzbench.analysis.indices.polynomial import Atom, Polynomial, term
from enzbench.ir.builder import number_in
from enzbench.ir.conditions import comparison, source
from enzbench.ir.core import Constant, Op, Symbol, Value
from enzbench.ir.types import I1, PTR, IntType

DEEPEST_FORM = 12
MOST_TERMS = 16
MOST_FACTS = 16


def polynomial(value: Value) -> Polynomial:
    """`value` as a signed integer. An i64 may wrap, since addresses wrap in the same way."""
    return Facts().form(value)


def address(pointer: Value) -> tuple[Value, Polynomial]:
    """A root pointer, and the offset from it in bytes."""
    offset = Polynomial.of(0)
    while pointer.op and pointer.op.code == "gep":
        offset += polynomial(pointer.op.operands[1]) * int(pointer.op.attrs["element"].size)
        pointer = pointer.op.operands[0]
    if isinstance(pointer, Symbol):
        return Symbol(PTR, pointer.name), offset + pointer.offset
    return pointer, offset


def bits_of(value: Value) -> int:
    return value.type.bits if isinstance(value.type, IntType) else 64


def limits(bits: int, signed: bool) -> tuple[int, int]:
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)


def wrapped(number: int, bits: int, signed: bool = True) -> int:
    least, _ = limits(bits, signed)
    return (number - least) % (1 << bits) + least


@dataclass(frozen=True)
class Facts:
    """What holds at one place in a function."""

    ranges: dict[Atom, tuple[int, int]] = field(default_factory=dict)
    nonnegative: tuple[Polynomial, ...] = ()
    # These hold if their atoms are read as unsigned i64. That is good enough for a count, because a loop
    # of 2**63 iterations never ends anyway.
    unsigned: tuple[Polynomial, ...] = ()
    # If not, a product of two unknowns stays one atom, whose range is known better than its factors' are.
    expands_products: bool = True
    effort: int = 2  # Through how many operations the range of an atom is traced.

    def form(
        self, value: Value, signed: bool = True, modulo: int = 64, depth: int = DEEPEST_FORM
    ) -> Polynomial:
        """`value` as a number. It is exact, but for multiples of `2**modulo`."""
        value, bits = source(value), bits_of(value)
        if isinstance(value, Constant) and isinstance(value.value, int):
            return Polynomial.of(wrapped(value.value, bits, signed or bits >= modulo))
        if isinstance(value, Symbol):
            return term(Symbol(PTR, value.name)) + value.offset
        opaque = term(value, signed or bits >= modulo)
        op = value.op
        expanded = (
            self._expand(op, signed, modulo, depth - 1)
            if op and depth and op.results[:1] == [value]
            else None
        )
        if op and expanded:
            flags = op.attrs.get("flags", ())
            promised = op.code in ("sext", "zext", "or") or ("nsw" if signed else "nuw") in flags
            if bits >= modulo or promised or self.fits(expanded, bits, signed):
                return expanded
        if (
            not signed
            and bits < modulo
            and self.least(as_signed := self.form(value, True, modulo, depth)) >= 0
        ):
            return as_signed
        return opaque

    def _expand(self, op: Op, signed: bool, modulo: int, depth: int) -> Polynomial | None:
        """The result if nothing wraps."""
        code = op.attrs["function"] if op.code == "intrinsic" else op.code
        code = code[1:4] if code.endswith(".with.overflow") else code
        flags = op.attrs.get("flags", ())
        code = "add" if "disjoint" in flags else code
        if (
            code not in _POLYNOMIAL
            or any(bits_of(value) > 64 for value in op.operands)
            or op.results[0].type == I1
        ):
            return None
        if code in ("smax", "smin"):
            a, b = (self.form(value, True, 64, depth) for value in op.operands)
            ordered = (a, b) if self.proves(a - b) else (b, a) if self.proves(b - a) else None
            return ordered and ordered[code == "smin"]
        signed = {"zext": signed and "nneg" in flags, "gep": True}.get(code, signed)
        a = self.form(op.operands[0], signed, modulo, depth)
        if code == "sext" and not signed:
            a = self.form(op.operands[0], True, modulo, depth)
            return a if bits_of(op.result) >= modulo or self.least(a) >= 0 else None
        if code in ("sext", "zext", "trunc"):
            return a
        if code == "xor":
            return -a - 1 if signed and number_in(op.operands[1]) == -1 else None
        b = self.form(op.operands[1], signed, modulo, depth)
        if code in ("add", "sub", "gep"):
            return a + b * (op.attrs["element"].size if code == "gep" else 1 if code == "add" else -1)
        if code == "shl":
            return a * (1 << b.offset) if b.number is not None and 0 <= b.offset < 63 else None
        is_short = self.expands_products and len(a.terms) * len(b.terms) <= MOST_TERMS
        return a * b if is_short or a.number is not None or b.number is not None else None

    def bounds(self, form: Polynomial) -> tuple[int, int]:
        least = most = 0
        for product, factor in form.terms.items():
            ends = [factor]
            for atom in product:
                ends = [end * limit for limit in self.range(atom) for end in {min(ends), max(ends)}]
            least, most = least + min(ends), most + max(ends)
        return least, most

    def range(self, atom: Atom) -> tuple[int, int]:
        """What the facts, the atom's type and the operation that makes it allow."""
        if atom not in self._traced:
            self._traced[atom] = self._trace(atom)
        return self._traced[atom]

    @cached_property
    def _traced(self) -> dict[Atom, tuple[int, int]]:
        """Each proof asks for the same ranges again, and a range may need proofs."""
        return {}

    @cached_property
    def _lazier(self) -> Facts:
        return replace(self, effort=self.effort - 1)

    def _trace(self, atom: Atom) -> tuple[int, int]:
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
        lazier = self._lazier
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

    def least(self, form: Polynomial) -> int:
        return self.bounds(form)[0]

    def fits(self, form: Polynomial, bits: int, signed: bool) -> bool:
        (least, most), (low, high) = self.bounds(form), limits(bits, signed)
        return low <= least and most <= high

    def proves(self, form: Polynomial, *, unsigned: bool = False) -> bool:
        """Whether `form` is at least 0."""
        form, known = _reduced(form), self.nonnegative + self.unsigned * unsigned
        return self.least(form) >= 0 or any(self.least(form - fact) >= 0 for fact in known)

    def knowing(self, fact: Polynomial) -> Facts:
        """With `fact` at least 0."""
        fact = _reduced(fact)
        if sum(map(len, fact.terms)) != 1:
            return replace(self, nonnegative=(*self.nonnegative[-MOST_FACTS:], fact))
        ((atom, factor),) = fact.linear_terms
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
        return replace(self, unsigned=(*self.unsigned[-MOST_FACTS:], _reduced(gap)))

    def _equating(self, predicate: str, left: Value, right: Value, signed: bool) -> Facts:
        gap = self.form(left, signed) - self.form(right, signed)
        if predicate == "eq":
            return self.knowing(gap).knowing(-gap)
        for directed in (gap, -gap):
            if self.proves(directed):
                return self.knowing(directed - 1)
        if number_in(right) == 0 and bits_of(left) == 64:
            return replace(self, unsigned=(*self.unsigned[-MOST_FACTS:], _reduced(gap - 1)))
        return self


_POLYNOMIAL = frozenset({"add", "sub", "mul", "shl", "xor", "gep", "sext", "zext", "trunc", "smax", "smin"})


def _reduced(form: Polynomial) -> Polynomial:
    """The simplest form that is at least 0 exactly when this one is."""
    return form.divided_by(form.stride) or form if form.stride > 1 else form


def _conjuncts(op: Op, truth: bool) -> list[Value]:
    """The two conditions that must both be `truth` for `op` to be."""
    if op.code == ("and" if truth else "or"):
        return op.operands
    if op.code == "select" and number_in(op.operands[2 if truth else 1]) == (not truth):
        return [op.operands[0], op.operands[1 if truth else 2]]
    return []
