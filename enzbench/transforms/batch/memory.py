"""Memory in a batch. An idle lane never touches any but its own.

A pointer into ADJACENT memory is the address of lane 0's cell, whichever lane holds it: offsets are
multiplied by the width, and an access adds the lane's place within the cell.
"""

from typing import Any

from enzbench.analysis.indices import Polynomial
from enzbench.analysis.uniformity import Layout
from enzbench.ir.builder import constant, index, number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import is_ordered
from enzbench.ir.types import I1, I8, PTR, FloatType, IntType, Type, round_up
from enzbench.transforms.batch.counterparts import Lanes, Progression

BLOCK_ALIGN = 64
LARGEST_BLOCK = 1 << 48  # No machine has more, and W times as much does not wrap.


def batch_access(lanes: Lanes, op: Op, diverges: bool) -> bool:
    """A plain `load`, `store` or `accumulate`. Returns False if it must go lane by lane instead."""
    pointer, data = op.operands[-1], (op.results or op.operands)[0]
    facts, layout = lanes.facts, lanes.facts.layout(op.operands[-1])
    if is_ordered(op):
        return False
    uniform = not (facts.varies(pointer) or facts.varies(data)) and layout is not Layout.ADJACENT
    if uniform and (op.code != "accumulate" or layout is Layout.SHARED):
        lanes.builder.copy(op, lanes.values, lanes.builder.origin)
        return True
    place = _Place(lanes, op, data.type, diverges)
    if op.code == "load":
        lanes.define(op.result, place.load())
    elif op.code == "store":
        place.store(lanes.vector(data))
    elif layout is Layout.PUBLIC and not facts.varies(pointer):
        terms = lanes.where_live(
            lanes.vector(data), constant(lanes.wide(data.type), -0.0), "idle lanes add nothing"
        )
        start = constant(data.type, -0.0)
        total = lanes.builder.op(
            "intrinsic", start, terms, type=data.type, function="vector.reduce.fadd", flags=("reassoc",)
        )
        lanes.builder.emit("accumulate", [total, lanes.get(pointer)], **op.attrs)
    elif layout is Layout.PUBLIC and (cells := place.strided()):
        for lane, cell in enumerate(cells):
            lanes.builder.emit("accumulate", [lanes.builder.lane(lanes.vector(data), lane), cell], **op.attrs)
    elif layout is Layout.PUBLIC and (op.attrs.get("atomic") or not place.distinct):
        return False
    else:
        place.accumulate(lanes.vector(data))
    return True


class _Place:
    """Where the lanes of one access lie."""

    def __init__(self, lanes: Lanes, op: Op, type: Type, diverges: bool) -> None:
        self.lanes, self.builder, self.type = lanes, lanes.builder, type
        self.stored = lanes.wide(I8 if type == I1 else type)  # A vector of i1 would be packed into bits.
        self.attrs: dict[str, Any] = {key: op.attrs[key] for key in op.attrs.keys() & {"align"}}
        self.pointer, self.mask = op.operands[-1], lanes.mask
        self.cell = 0
        self.progression: Progression | None = None
        if lanes.facts.layout(self.pointer) is not Layout.ADJACENT:
            self.progression = lanes.progression(self.pointer)
        else:
            self.cell = lanes.facts.families.of(self.pointer).cell
            if not lanes.facts.varies(self.pointer):
                self.progression = Progression(lanes.get(self.pointer), Polynomial.of(self.cell))
                # Every lane has this cell, and a lane that is idle for the whole batch never looks at it.
                self.mask = lanes.mask if diverges and op.code != "load" else None

    @property
    def distinct(self) -> bool:
        return self.progression is not None and abs(self.progression.step.number or 0) >= self.type.size

    @property
    def first(self) -> Value | None:
        """The address of the whole vector, if the lanes are consecutive."""
        element = self.stored.element
        padded = isinstance(element, IntType | FloatType) and element.bits != 8 * element.size
        consecutive = self.progression and self.progression.step == element.size and not padded
        return self.progression.first if self.progression and consecutive else None

    @property
    def live(self) -> Value:
        return self.mask or constant(self.lanes.wide(I1), 1)

    def strided(self) -> list[Value]:
        """Each lane's address, if those are evenly spaced and all live. A gather would only be slower."""
        if self.progression is None or self.mask or self.first:
            return []
        builder, (first, step) = self.builder, self.progression
        return [builder.gep(first, (step * lane).emit(builder)) for lane in range(self.lanes.width)]

    def addresses(self) -> Value:
        if self.cell:
            return self.builder.gep(self.lanes.get(self.pointer), self.lanes.steps(self.cell), name="cells")
        return self.lanes.vector(self.pointer)

    def load(self) -> Value:
        # What a register last held might read as a subnormal float, on which arithmetic is slow.
        builder, nothing = self.builder, constant(self.stored, 0)
        if cells := self.strided():
            vector = builder.vector([builder.load(cell, self.stored.element, **self.attrs) for cell in cells])
        elif self.first is None:
            vector = builder.op("gather", self.addresses(), self.live, nothing, **self.attrs)
        elif self.mask:
            vector = builder.op("masked_load", self.first, self.mask, nothing, **self.attrs)
        else:
            vector = builder.load(self.first, self.stored, **self.attrs)
        return builder.cast("trunc", vector, self.lanes.wide(self.type))

    def store(self, vector: Value) -> None:
        vector = self.builder.cast("zext", vector, self.stored)
        if cells := self.strided():
            for lane, cell in enumerate(cells):
                self.builder.store(self.builder.lane(vector, lane), cell, **self.attrs)
        elif self.first is None:
            self.builder.emit("scatter", [vector, self.addresses(), self.live], **self.attrs)
        elif self.mask:
            self.builder.emit("masked_store", [vector, self.first, self.mask], **self.attrs)
        else:
            self.builder.store(vector, self.first, **self.attrs)

    def accumulate(self, vector: Value) -> None:
        if self.first and not self.mask:
            self.builder.emit("accumulate", [vector, self.first], **self.attrs)
        else:
            self.store(self.builder.op("fadd", self.load(), vector, flags=("reassoc", "contract")))


def batch_allocation(lanes: Lanes, op: Op) -> bool:
    """One block serves all lanes, unless each must be able to free its own: then this returns False."""
    builder, separate = lanes.builder, lanes.facts.varies(op.result)
    if separate and op.code in ("malloc", "realloc"):
        return False
    amount, attrs = lanes.largest(op.operands[0], "umax"), dict(op.attrs)
    if not separate and lanes.facts.layout(op.result) is not Layout.ADJACENT:
        lanes.define(op.result, builder.op(op.code, amount, type=PTR, **attrs))
        return True
    unit = attrs["element"].size if op.code == "alloca" else 1
    cell = max(attrs.get("align") or 0, 16) if separate else lanes.facts.families.of(op.result).cell
    size = _padded(lanes, amount, unit, cell)
    if op.code != "tape_alloc":
        attrs["align"] = max(attrs.get("align") or 0, BLOCK_ALIGN)
    if op.code == "alloca":
        attrs["element"] = I8
    block = builder.op(op.code, builder.multiply(size, index(lanes.width)), type=PTR, **attrs)
    if separate:
        block = builder.gep(block, builder.op("mul", lanes.steps(1), lanes.spread(size)))
    lanes.define(op.result, block)
    return True


def _padded(lanes: Lanes, count: Value, unit: int, cell: int) -> Value:
    """The bytes of `count` units, in whole cells."""
    builder = lanes.builder
    if (known := number_in(count)) is not None:
        return index(round_up(min(int(known) % 2**64 * unit, LARGEST_BLOCK), cell))
    capped = builder.op("intrinsic", count, index(LARGEST_BLOCK // max(unit, 1)), function="umin")
    return builder.op(
        "and", builder.add(builder.multiply(capped, index(unit)), index(cell - 1)), index(-cell)
    )
