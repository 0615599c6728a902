"""Shadow values and shadow memory at width W.

The shadow of a value is a list of *parts*. A number has one part, `<W x T>`. A pointer has one part for
each row of shadow memory, or a single one if the lanes are adjacent.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Value
from enzbench.ir.types import I8, PTR, ArrayType, Type, VectorType

Parts = list[Value]
SUM_FLAGS = ("reassoc", "contract", "nsz")  # Derivatives may be summed in any order.


@dataclass(frozen=True)
class Place:
    """The shadow of one address."""

    parts: Parts
    adjacent: bool
    real: Value | None  # False at run time if the pointer is its own shadow; None if it never is.
    shared: bool  # Other threads may be updating it.


@dataclass(frozen=True)
class Lanes:
    b: Builder
    width: int

    def type(self, scalar: Type) -> Type:
        return scalar if self.width == 1 else VectorType(scalar, self.width)

    def zero(self, scalar: Type) -> Value:
        return constant(self.type(scalar), 0)

    def spread(self, value: Value) -> Value:
        return value if self.width == 1 else self.b.splat(value, self.width)

    def join(self, lanes: Sequence[Value], name: str = "") -> Parts:
        if lanes[0].type == PTR or self.width == 1:
            return list(lanes)
        return [self.b.vector(lanes, name)]

    def split(self, parts: Parts) -> list[Value]:
        if parts[0].type == PTR or self.width == 1:
            return parts
        return [self.b.lane(parts[0], lane, parts[0].name) for lane in range(self.width)]

    def gep(self, parts: Parts, adjacent: bool, position: Value, element: Type, name: str = "") -> Parts:
        stride = ArrayType(element, self.width) if adjacent else element
        return [self.b.gep(part, position, stride, name) for part in parts]

    def at(self, place: Place, position: Value, element: Type = I8) -> Place:
        return replace(place, parts=self.gep(place.parts, place.adjacent, position, element))

    def bytes(self, length: Value, adjacent: bool) -> Value:
        """The size of one part of the shadow of `length` bytes."""
        return self.b.multiply(length, index(self.width)) if adjacent else length

    def cells(self, place: Place, parts: Parts) -> list[tuple[Value, Value]]:
        """Each pointer of `place` with the piece of a shadow value that belongs there."""
        return list(zip(place.parts, parts if place.adjacent else self.split(parts), strict=True))

    def load(self, place: Place, type: Type, name: str = "", **attrs: Any) -> Parts:
        if place.adjacent:
            return [self.b.load(place.parts[0], self.type(type), name)]
        return self.join([self.b.load(part, type, name, **attrs) for part in place.parts], name)

    def store(self, place: Place, parts: Parts, **attrs: Any) -> None:
        for pointer, value in self.cells(place, parts):
            self.b.store(value, pointer, **({} if place.adjacent else attrs))

    def exchange(self, place: Place, parts: Parts, type: Type, name: str = "") -> Parts:
        """Stores `parts`, and returns what was there."""
        if place.shared:
            return self.update(place, parts, "xchg", name)
        old = self.load(place, type, name)
        self.store(place, parts)
        return old

    def update(self, place: Place, parts: Parts, operation: str, name: str = "") -> Parts:
        """An `atomicrmw` in each lane."""
        lanes = self.split(parts)
        pointers = place.parts
        if place.adjacent:
            pointers = [self.b.gep(pointers[0], index(lane), lanes[0].type) for lane in range(self.width)]
        attrs: dict[str, Any] = {"operation": operation, "ordering": "monotonic"}
        pairs = zip(pointers, lanes, strict=True)
        return self.join([self.b.op("atomicrmw", *pair, name=name, **attrs) for pair in pairs], name)

    def accumulate(self, place: Place, amount: Value) -> None:
        for pointer, value in self.cells(place, [amount]):
            self.b.emit("accumulate", [value, pointer]).attrs |= {"atomic": True} if place.shared else {}

    def clear(self, place: Place, length: Value) -> None:
        size = self.bytes(length, place.adjacent)
        for part in place.parts:
            self.b.emit("memset", [part, constant(I8, 0), size])

    def if_real(
        self,
        place: Place,
        then: Callable[[], Parts | None],
        otherwise: Callable[[], Parts | None] = lambda: None,
    ) -> Parts:
        """Runs `then` only where the place really is a shadow, so that primal memory is never harmed."""
        return (then() or []) if place.real is None else self.b.if_(place.real, then, otherwise)
