"""The state of one function being batched: each scalar value's counterpart, and the current mask."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from enzbench.analysis.indices import Polynomial, address
from enzbench.analysis.uniformity import Uniformity
from enzbench.ir.builder import Builder, constant, index, undefined
from enzbench.ir.core import Constant, Origin, Region, Role, Value
from enzbench.ir.types import I1, I64, Type, VectorType


class Progression(NamedTuple):
    """Lane k holds the address `first + k * step`."""

    first: Value
    step: Polynomial


class Lanes:
    def __init__(self, facts: Uniformity, width: int, builder: Builder) -> None:
        self.facts, self.width, self.builder = facts, width, builder
        self.mask: Value | None = None  # None if every lane is live. At least one always is.
        self.values: dict[Value, Value] = {}  # A uniform value stays a scalar.
        # A parameter to which each lane adds its number, and what it is in lane 0.
        self.consecutive: tuple[Value, Value] | None = None
        self._splats: list[dict[Value, Value]] = [{}]  # For each open region.

    def wide(self, type: Type) -> VectorType:
        return VectorType(type, self.width)

    def type_of(self, value: Value) -> Type:
        return self.wide(value.type) if self.facts.varies(value) else value.type

    def fresh(self, value: Value) -> Value:
        """A new counterpart, to be defined by the caller."""
        self.values[value] = Value(self.type_of(value), value.name, variable=value.variable)
        return self.values[value]

    def define(self, value: Value, counterpart: Value) -> None:
        if self.facts.varies(value):
            counterpart = self.spread(counterpart)
        if type(counterpart) is Value and not counterpart.name:
            counterpart.name, counterpart.variable = value.name, value.variable
        self.values[value] = counterpart

    def get(self, value: Value) -> Value:
        return self.values.get(value, value)

    def vector(self, value: Value) -> Value:
        return self.spread(self.get(value))

    def like(self, receiver: Value, value: Value) -> Value:
        """The counterpart of `value`, as a vector if that of `receiver` is one."""
        return self.vector(value) if self.facts.varies(receiver) else self.get(value)

    def spread(self, counterpart: Value) -> Value:
        if isinstance(counterpart.type, VectorType):
            return counterpart
        known = next((splats[counterpart] for splats in self._splats if counterpart in splats), None)
        return self._splats[-1].setdefault(counterpart, known or self.builder.splat(counterpart, self.width))

    def steps(self, step: int) -> Value:
        """The vector 0, step, 2 * step, ..."""
        return Constant(self.wide(I64), value=tuple(index(lane * step) for lane in range(self.width)))

    def progression(self, pointer: Value) -> Progression | None:
        """Consecutive lanes that reach evenly spaced addresses need no gather."""
        if self.consecutive is None:
            return None
        (counter, first), (root, position) = self.consecutive, address(pointer)
        step = position.slope(counter)
        if step is None or [*filter(self.facts.varies, [root, *position.unknowns])] != [counter]:
            return None
        start = position.renamed(lambda value: first if value is counter else self.get(value))
        return Progression(self.builder.gep(self.get(root), start.emit(self.builder)), step.renamed(self.get))

    @contextmanager
    def inside(self, region: Region, mask: Value | None) -> Iterator[Region]:
        outer, self.mask = self.mask, mask
        self._splats.append({})
        with self.builder.inside(region), self.builder.at(self.builder.origin):
            yield region
        self._splats.pop()
        self.mask = outer

    @property
    def live(self) -> Value:
        return self.mask or constant(self.wide(I1), 1)

    @contextmanager
    def masking(self, note: str) -> Iterator[Builder]:
        origin = self.builder.origin
        with self.builder.at(Origin(origin.span, Role.MASK, origin.primal, note)):
            yield self.builder

    def narrowed(self, condition: Value, note: str) -> Value:
        """The live lanes in which `condition` holds. Unlike `and`, a select ignores an idle lane's poison."""
        if self.mask is None:
            return condition
        with self.masking(note) as builder:
            return builder.select(self.mask, condition, constant(condition.type, 0), "mask")

    def any(self, mask: Value) -> Value:
        with self.masking("is any lane live?") as builder:
            return builder.op("intrinsic", mask, type=I1, name="any", function="vector.reduce.or")

    def where_live(self, vector: Value, otherwise: Value, note: str) -> Value:
        if self.mask is None:
            return vector
        with self.masking(note) as builder:
            return builder.select(self.mask, vector, otherwise, vector.name)

    def largest(self, count: Value, function: str) -> Value:
        """The counterpart of a count or a size: the most that any live lane has. `function` compares."""
        if not self.facts.varies(count):
            return self.get(count)
        counts = self.where_live(self.get(count), constant(self.wide(I64), 0), "idle lanes need none")
        with self.masking("the most that any lane needs") as builder:
            return builder.op(
                "intrinsic", counts, type=I64, name="most", function=f"vector.reduce.{function}"
            )

    def one_by_one(
        self,
        operands: Sequence[Value],
        types: Sequence[Type],
        work: Callable[[list[Value]], Sequence[Value]],
        backwards: bool = False,
    ) -> list[Value]:
        """Emits scalar `work` for each live lane, lowest first. `operands` are counterparts."""
        builder = self.builder

        def pick(vector: Value, lane: Value) -> Value:
            if not isinstance(vector.type, VectorType):
                return vector
            return builder.op("extractelement", vector, lane, type=vector.type.element, name=vector.name)

        def iteration(lane: Value, *vectors: Value) -> Sequence[Value]:
            def run() -> list[Value]:
                results = work([pick(operand, lane) for operand in operands])
                pairs = zip(vectors, results, strict=True)
                return [builder.op("insertelement", *pair, lane, type=pair[0].type) for pair in pairs]

            lane.name = "lane"
            if self.mask is None:
                return run()
            with self.masking("an idle lane is skipped"):
                live = pick(self.mask, lane)
            return builder.if_(live, run, lambda: vectors)

        initial = [undefined(self.wide(type)) for type in types]
        return builder.for_(index(self.width), initial, iteration, "each.lane", descending=backwards)
