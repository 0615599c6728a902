"""Sets of byte offsets of the form `start + k·stride`: enough to tell a struct's fields apart."""

from math import gcd
from typing import NamedTuple

from enzbench.analysis.indices.facts import Facts
from enzbench.ir.builder import number_in
from enzbench.ir.core import Value


class Offsets(NamedTuple):
    start: int
    stride: int = 0  # 0 for one exact offset.

    @classmethod
    def of(cls, start: int, stride: int) -> "Offsets":
        return cls(start % stride, stride) if stride else cls(start)

    @property
    def factor(self) -> int:
        """A number that each of them is a multiple of."""
        return gcd(self.start, self.stride)

    def plus(self, other: "Offsets") -> "Offsets":
        return self.of(self.start + other.start, gcd(self.stride, other.stride))

    def minus(self, other: "Offsets") -> "Offsets":
        return self.plus(other.times(-1))

    def times(self, factor: int) -> "Offsets":
        return self.of(self.start * factor, self.stride * abs(factor))

    def union(self, other: "Offsets") -> "Offsets":
        return self.of(self.start, gcd(self.stride, other.stride, self.start - other.start))

    def aligned(self, size: int) -> "Offsets":
        """Where too little is known of the offsets, a value is taken to be naturally aligned."""
        return Offsets(0, size) if 0 < self.stride < size else self

    def overlaps(self, size: int, other: "Offsets", other_size: int) -> bool:
        gap = other.minus(self)
        return -other_size < gap.start < size or (gap.stride > 0 and gap.stride - gap.start < other_size)

    def copied(self, source: "Offsets", target: "Offsets", length: int | None) -> "Offsets | None":
        """Where a copy of `length` bytes puts these offsets of its source; None if it misses them."""
        inside = self.minus(source)
        if length is None:
            # Repeated copies could shift it for ever.
            return None if inside.start < 0 else inside.plus(target).union(self)
        return inside.plus(target) if 0 <= inside.start < length else None


ANYWHERE = Offsets(0, 1)


def offsets_of(number: Value, depth: int = 3) -> Offsets:
    """The values that an integer can have. An index that is computed in `int` is taken not to wrap."""
    form, found = Facts().form(number, modulo=32), Offsets(0)
    for product, factor in form.terms.items():
        part = _chosen(product[0].value, depth) if len(product) == 1 else ANYWHERE if product else Offsets(1)
        found = found.plus(part.times(factor))
    return found


def _chosen(atom: Value, depth: int) -> Offsets:
    """What a `select` may choose, or a mask leave: a vectorised loop runs up to `n & -8`."""
    op = atom.op if depth else None
    if op and op.code == "select":
        return offsets_of(op.operands[1], depth - 1).union(offsets_of(op.operands[2], depth - 1))
    if op and op.code == "and" and isinstance(mask := number_in(op.operands[1]), int):
        return Offsets(0, mask & -mask)
    return ANYWHERE
