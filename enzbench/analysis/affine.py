"""Indices and addresses as polynomials in the values that they are computed from.

`x[i * n + j + 1]` has the address `x + 8·i·n + 8·j + 8`. Comparing such forms tells how far apart two
accesses are, and how fast one moves through a loop.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.types import I64

Product = tuple[Value, ...]


@dataclass(frozen=True)
class Polynomial:
    """A sum of products of integer values. A narrow value stands for its sign extension."""

    terms: Mapping[Product, int]

    @classmethod
    def of(cls, term: "Polynomial | Value | int") -> "Polynomial":
        if isinstance(term, Polynomial):
            return term
        return cls({(term,): 1}) if isinstance(term, Value) else cls.summing([((), term)])

    @classmethod
    def summing(cls, terms: Iterable[tuple[Product, int]]) -> "Polynomial":
        total: dict[Product, int] = {}
        known: dict[Product, Product] = {}  # Factors keep their first order, so that output is repeatable.
        for product, factor in terms:
            product = known.setdefault(tuple(sorted(product, key=id)), product)
            total[product] = total.get(product, 0) + factor
        return cls({product: factor for product, factor in total.items() if factor})

    def __add__(self, other: "Polynomial | int") -> "Polynomial":
        return self.summing([*self.terms.items(), *self.of(other).terms.items()])

    def __sub__(self, other: "Polynomial | int") -> "Polynomial":
        return self + self.of(other) * -1

    def __mul__(self, other: "Polynomial | int") -> "Polynomial":
        theirs = self.of(other).terms.items()
        return self.summing((p + q, a * b) for p, a in self.terms.items() for q, b in theirs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial | int) and not (self - other).terms

    def __hash__(self) -> int:
        return hash(frozenset((frozenset(product), factor) for product, factor in self.terms.items()))

    @property
    def offset(self) -> int:
        """The constant term."""
        return self.terms.get((), 0)

    @property
    def number(self) -> int | None:
        return None if self.unknowns else self.offset

    @property
    def unknowns(self) -> list[Value]:
        return list(dict.fromkeys(value for product in self.terms for value in product))

    def slope(self, counter: Value) -> "Polynomial | None":
        """The change when `counter` grows by one, or None if that is not the same at every step."""
        if any(product.count(counter) > 1 for product in self.terms):
            return None
        return self.substitute(counter, 1) - self.substitute(counter, 0)

    def substitute(self, value: Value, by: "Polynomial | int") -> "Polynomial":
        total = self.of(0)
        for product, factor in self.terms.items():
            term = self.of(factor)
            for unknown in product:
                term *= by if unknown is value else self.of(unknown)
            total += term
        return total

    def emit(self, b: Builder) -> Value:
        """Computes it as an i64, wrapping on overflow."""
        total: Value | None = None
        for product, factor in self.terms.items():
            factors = [b.cast("sext", value, I64) for value in product]
            term, *rest = factors if factor == 1 and factors else [*factors, index(factor)]
            for other in rest:
                term = b.op("mul", term, other)
            total = term if total is None else b.op("add", total, term)
        return total or index(0)

    def show(self, name: Callable[[Value], str]) -> str:
        text = ""
        for product, factor in sorted(self.terms.items(), key=lambda term: (term[1] < 0, -len(term[0]))):
            factors = [str(abs(factor))] * (abs(factor) != 1 or not product) + [*map(name, product)]
            text += (" - " if factor < 0 else " + ") + "·".join(factors)
        return "-" + text[3:] if text.startswith(" -") else text[3:] or "0"


_MOST_TERMS = 16


def polynomial(value: Value, depth: int = 24) -> Polynomial:
    """`value` as a signed integer. Whatever is not seen through is an unknown."""
    if (number := number_in(value)) is not None:
        return Polynomial.of(int(number))
    op = value.op
    if op is None or depth == 0 or not _is_exact(op):
        return Polynomial.of(value)
    left, *rest = (polynomial(operand, depth - 1) for operand in op.operands)
    if not rest:
        return left
    if op.code == "shl":
        return left * (1 << rest[0].offset)
    if op.code == "xor":
        return left * -1 - 1
    result = left * rest[0] if op.code == "mul" else left - rest[0] if op.code == "sub" else left + rest[0]
    return result if len(result.terms) <= _MOST_TERMS else Polynomial.of(value)


def _is_exact(op: Op) -> bool:
    """Whether `op` computes a polynomial. An i64 may wrap, since addresses wrap in the same way."""
    flags = op.attrs.get("flags", ())
    no_overflow = "nsw" in flags or op.results[0].type == I64
    match op.code:
        case "add" | "sub" | "mul":
            return no_overflow
        case "shl":
            return no_overflow and 0 <= (number_in(op.operands[1]) or -1) < 63
        case "xor":
            return number_in(op.operands[1]) == -1
        case "or":
            return "disjoint" in flags
        case "zext":
            return "nneg" in flags
        case "trunc":
            return "nsw" in flags
    return op.code == "sext"


def address(pointer: Value) -> tuple[Value, Polynomial]:
    """A root pointer, and the offset from it in bytes."""
    offset = Polynomial.of(0)
    while pointer.op and pointer.op.code == "gep":
        offset += polynomial(pointer.op.operands[1]) * int(pointer.op.attrs["element"].size)
        pointer = pointer.op.operands[0]
    return pointer, offset
