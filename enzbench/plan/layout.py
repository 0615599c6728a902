"""Where on the tape each saved value lives.

In a counted loop it is an element of an array, allocated before the loop, or before the whole nest if all
its counts are known by then. A `while` cannot know its count, so each iteration adds a record to a linked
list. Either way the pointer to the block is itself a value to be saved, one level further out.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from enzbench.ir.core import Op, Region, Value
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.types import PTR, round_up
from enzbench.plan.sweeps import Join, Sweeps


@dataclass(frozen=True)
class Array:
    block: Value
    loops: tuple[Op, ...]  # From the outermost inwards.
    conditions: tuple[tuple[Value, bool], ...]  # The branches between them, and the side that leads inwards.


@dataclass
class Record:
    block: Value  # For a loop, its last record.
    loop: Op | None  # None for the one record of a function.
    offsets: dict[Value, int] = field(default_factory=dict)
    size: int = 0

    def add(self, value: Value) -> None:
        self.offsets[value] = round_up(self.size, value.type.align)
        self.size = self.offsets[value] + value.type.size


class Layout:
    """A value that is saved but has no home stays in a register."""

    def __init__(self, sweeps: Sweeps, saved: Iterable[Value]) -> None:
        self._sweeps = sweeps
        self.region_of = dict(sweeps.nesting.region_of)
        self.homes: dict[Value, Array | Record | None] = {}
        self.records: dict[Op | None, Record] = {}
        self.links: dict[Op, Value] = {}  # In each record of a `while`, the pointer to the one before.
        for value in saved:
            self._place(value)
        for record in self.records.values():
            # The largest first, so that there is no padding.
            for value in sorted(
                (v for v, home in self.homes.items() if home is record), key=lambda v: -v.type.size
            ):
                record.add(value)

    def loops_around(self, value: Value) -> list[Op]:
        """From the outermost inwards."""
        return [op for op, _ in self.path(self.region_of[value]) if op.code in LOOPS][::-1]

    def path(self, region: Region) -> list[tuple[Op, Region]]:
        """The operations around `region` from the innermost outwards, each with the region that leads in."""
        path = []
        while region is not self._sweeps.forward:
            path.append((self._sweeps.nesting.owner[region], region))
            region = self.region_of[path[-1][0]]
        return path

    def _place(self, value: Value) -> None:
        loops = self.loops_around(value)
        if not loops:
            self.homes[value] = self._record(None) if self._sweeps.join is Join.APART else None
        elif loops[-1].code == "while":
            self.homes[value] = self._record(loops[-1])
        else:
            self.homes[value] = array = self._array(value, loops[-1])
            self.region_of[array.block] = self.region_of[array.loops[0]]
            self._place(array.block)

    def _record(self, loop: Op | None) -> Record:
        if loop not in self.records:
            self.records[loop] = record = Record(Value(PTR, "record" if loop else "tapeArg"), loop)
            if loop:
                self.links[loop] = link = Value(PTR, "previous")
                self.region_of[link], self.homes[link] = loop.body, record
                self.region_of[record.block] = self.region_of[loop]
                self._place(record.block)
        return self.records[loop]

    def _array(self, value: Value, innermost: Op) -> Array:
        loops, conditions = [innermost], list[tuple[Value, bool]]()
        crossed: list[tuple[Value, bool]] = []
        for op, side in self.path(self.region_of[innermost]):
            if op.code == "if":
                crossed.append((op.operands[0], side is op.regions[0]))
                continue
            deciding = [*(loop.operands[0] for loop in loops), *(c for c, _ in conditions + crossed)]
            if op.code == "while" or any(self._sweeps.nesting.is_inside(v, op) for v in deciding):
                break
            loops.insert(0, op)
            conditions, crossed = conditions + crossed, []
        block = Value(PTR, f"{value.variable or value.name or 'value'}_cache")
        return Array(block, tuple(loops), tuple(conditions))
