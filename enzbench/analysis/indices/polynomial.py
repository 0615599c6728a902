"""The algebra of indices: sums of products of the values that they are computed from.

`x[i * n + j + 1]` has the address `x + 8·i·n + 8·j + 8`. Such a form is affine in each loop counter, so it
tells how far apart two accesses are, and how fast one moves through a loop.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import gcd
from typing import Any, NamedTuple

from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Value
from enzbench.ir.types import I64, PTR


class Atom(NamedTuple):
    """A value that we do not look into, read as a signed or an unsigned number."""

    value: Value
    signed: bool = True


Product = tuple[Atom, ...]  # Oldest value first. The empty product is 1.


@dataclass(frozen=True, slots=True)
class Polynomial:
    terms: Mapping[Product, int]  # No factor is 0.

    @staticmethod
    def of(number: Polynomial | Value | int) -> Polynomial:
        if isinstance(number, Polynomial):
            return number
        known = number if isinstance(number, int) else number_in(number)
        if known is None and isinstance(number, Value):
            return term(number)
        return Polynomial({(): int(known)} if known else {})

    @staticmethod
    def _summing(terms: Iterable[tuple[Product, int]]) -> Polynomial:
        total: dict[Product, int] = {}
        for product, factor in terms:
            total[product] = total.get(product, 0) + factor
        return Polynomial({product: factor for product, factor in total.items() if factor})

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return self._summing([*self.terms.items(), *self.of(other).terms.items()])

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial({product: factor * other for product, factor in self.terms.items() if other})
        return self._summing(
            (tuple(sorted(p + q, key=_age)), a * b)
            for p, a in self.terms.items()
            for q, b in other.terms.items()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial | int) and self.terms == self.of(other).terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    @property
    def offset(self) -> int:
        """The constant term."""
        return self.terms.get((), 0)

    @property
    def number(self) -> int | None:
        return None if any(self.terms) else self.offset

    @property
    def stride(self) -> int:
        """The largest number that divides every term but the constant one; 0 if there is no other."""
        return gcd(*(factor for product, factor in self.terms.items() if product))

    @property
    def unknowns(self) -> list[Value]:
        return list(dict.fromkeys(atom.value for product in self.terms for atom in product))

    @property
    def linear_terms(self) -> list[tuple[Atom, int]]:
        return [(product[0], factor) for product, factor in self.terms.items() if len(product) == 1]

    def divided_by(self, divisor: int) -> Polynomial | None:
        """The quotient rounded down, if that is a polynomial too."""
        if self.stride % divisor:
            return None
        return self._summing((product, factor // divisor) for product, factor in self.terms.items())

    def slope(self, counter: Value) -> Polynomial | None:
        """The change when `counter` grows by one, or None if that is not the same at every step."""
        terms = {}
        for product, factor in self.terms.items():
            rest = tuple(atom for atom in product if atom.value is not counter)
            if len(rest) < len(product) - 1:
                return None
            if len(rest) < len(product):
                terms[rest] = factor
        return Polynomial(terms)

    def substitute(self, values: Mapping[Value, Polynomial | int]) -> Polynomial:
        terms: list[tuple[Product, int]] = []
        for product, factor in self.terms.items():
            part = Polynomial({tuple(atom for atom in product if atom.value not in values): factor})
            for atom in product:
                if atom.value in values:
                    part *= values[atom.value]
            terms += part.terms.items()
        return self._summing(terms)

    def renamed(self, rename: Callable[[Value], Value]) -> Polynomial:
        return self._summing(
            (tuple(sorted((Atom(rename(value), signed) for value, signed in product), key=_age)), factor)
            for product, factor in self.terms.items()
        )

    def emit(self, b: Builder, name: str = "", flags: tuple[str, ...] = ()) -> Value:
        """Computes it as an i64, which wraps on overflow unless `flags` promise otherwise."""
        attrs: dict[str, Any] = {"flags": flags} if flags else {}
        total: Value | None = None
        offset = _as_i64(self.offset)
        for product, factor in sorted(self.terms.items(), key=lambda item: item[1] < 0):
            if not product:
                continue
            value, *others = [_widened(b, atom) for atom in product]
            for other in [*others, *[index(_as_i64(abs(factor)))] * (abs(factor) != 1)]:
                value = b.op("mul", value, other, **attrs)
            if total is None and factor < 0:
                total, offset = index(offset), 0
            total = value if total is None else b.op("add" if factor > 0 else "sub", total, value, **attrs)
        if total is None:
            return index(offset)
        if offset:
            total = b.op("add", total, index(offset), **attrs)
        if b.region.ops and total.op is b.region.ops[-1] and not total.name:
            total.name = name
        return total

    def show(self, name: Callable[[Value], str]) -> str:
        text = ""
        for product, factor in sorted(self.terms.items(), key=lambda term: (term[1] < 0, -len(term[0]))):
            factors = [str(abs(factor))] * (abs(factor) != 1 or not product)
            factors += [name(atom.value) for atom in product]
            text += (" - " if factor < 0 else " + ") + "·".join(factors)
        return "-" + text[3:] if text.startswith(" -") else text[3:] or "0"


def term(value: Value, signed: bool = True) -> Polynomial:
    return Polynomial({(Atom(value, signed),): 1})


def _age(atom: Atom) -> tuple[int, bool]:
    return atom.value.serial, atom.signed


def _as_i64(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def _widened(b: Builder, atom: Atom) -> Value:
    code = "ptrtoint" if atom.value.type == PTR else "sext" if atom.signed else "zext"
    return b.cast(code, atom.value, I64)
