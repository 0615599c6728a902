"""Sets of byte offsets of the form `start + k·stride`: enough to tell a struct's fields apart."""

from math import gcd
from typing import NamedTuple

from enzbench.ir.builder import number_in
from enzbench.ir.core import Value


class Offsets(NamedTuple):
    start: int
    stride: int = 0  # 0 for one exact offset.

    @classmethod
    def of(cls, start: int, stride: int) -> "Offsets":
        return cls(start % stride, stride) if stride else cls(start)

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


def offsets_of(number: Value, depth: int = 8) -> Offsets:
    """The values that an integer can have."""
    if (known := number_in(number)) is not None:
        return Offsets(int(known))
    op = number.op
    if op is None or depth == 0 or op.code not in {"add", "sub", "mul", "shl", "sext"}:
        return ANYWHERE
    left, *rest = (offsets_of(operand, depth - 1) for operand in op.operands)
    if not rest:
        return left
    right = rest[0]
    if op.code == "shl":
        return left.times(1 << right.start) if not right.stride and 0 <= right.start < 63 else ANYWHERE
    if op.code == "mul":
        stride = gcd(left.start * right.stride, right.start * left.stride, left.stride * right.stride)
        return Offsets.of(left.start * right.start, stride)
    return left.plus(right) if op.code == "add" else left.minus(right)
