"""The tape's plan, as data.

A plan speaks of the values of the generated forward sweep. Each has the name and variable of the
primal value that it copies, and `value.op.origin.primal` leads back to the primal operation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from enzbench.diagnostics import Span
from enzbench.ir.core import Op, Value


@dataclass(frozen=True)
class Dimension:
    """One loop around a slot."""

    loop: Op
    count: str  # A formula: "n - 2".
    known_in_advance: bool  # If not, the tape grows as the loop around it (or this `while`) runs.


@dataclass(frozen=True)
class Slot:
    """A value that is saved once for each iteration of the loops around it."""

    value: Value
    name: str
    span: Span | None
    dimensions: tuple[Dimension, ...]  # From the outermost inwards.
    count: str  # How many are saved in one call of the function, as a formula: "n·m".
    size: str  # Their bytes, as a formula: "8·n·m".
    reason: str
    needed_by: Op | None = None  # The primal operation whose derivative reads it.
    destroyed_by: Op | None = None  # The primal operation that would overwrite it.
    alternative: str = ""  # What not saving it would cost.
    bookkeeping: bool = False  # It is the tape's own: a pointer to a block, or a link between records.

    @property
    def loops(self) -> tuple[Op, ...]:
        return tuple(dimension.loop for dimension in self.dimensions)


@dataclass(frozen=True, eq=False)
class SavedTogether:
    """Labels one allocation of the arena: a slot's array, or a record with a cell of several slots."""

    slots: tuple[Slot, ...]

    @property
    def chief(self) -> Slot:
        return max(self.slots, key=lambda slot: (not slot.bookkeeping, slot.value.type.size))

    def __str__(self) -> str:
        return _label(f"`{self.chief.name}`", self.chief.span, self.chief.size)


@dataclass(frozen=True, eq=False)
class KeptBlock:
    """A slot that is whole blocks of memory, held for the reverse sweep. It labels their allocations."""

    kind: Literal["array", "shadow", "snapshots"]
    name: str
    span: Span | None
    loops: tuple[Op, ...]  # Those in whose every iteration one is kept, from the outermost in.
    count: str
    size: str
    reason: str
    site: Op | None = None  # The primal allocation.
    is_bound: bool = False  # It may hold less than `size`.

    def __str__(self) -> str:
        return _label(f"the {self.kind} `{self.name}`", self.span, self.size)


AnySlot = Slot | KeptBlock


def _label(name: str, span: Span | None, size: str) -> str:
    return name + (f" ({span})" if span else "") + f", of {size} bytes"


@dataclass(frozen=True)
class Recomputed:
    value: Value
    name: str
    span: Span | None
    reason: str


@dataclass(frozen=True)
class Candidate:
    """A node of the minimum cut's graph. Costs are in multiplications, for estimated trip counts."""

    value: Value
    operands: tuple[Value, ...]  # What recomputing it would need.
    save_cost: float
    recompute_cost: float  # Infinite if it cannot be recomputed.
    needed: bool  # The reverse sweep reads it directly.
    saved: bool = False
    recomputed: bool = False


@dataclass(frozen=True)
class CheckpointedLoop:
    """A loop that is reversed from snapshots; `plan/revolve.py` has the schedule."""

    loop: Op
    count: str
    snapshots: int
    state: tuple[str, ...]  # The names of what a snapshot holds.
    snapshot_size: str  # Bytes, as a formula.


@dataclass
class TapePlan:
    slots: list[Slot] = field(default_factory=list)
    blocks: list[KeptBlock] = field(default_factory=list)
    recomputed: list[Recomputed] = field(default_factory=list)
    # Values outside every loop that simply stay in registers from one sweep to the next.
    kept: list[Value] = field(default_factory=list)
    cut: list[Candidate] = field(default_factory=list)
    checkpoints: list[CheckpointedLoop] = field(default_factory=list)
    fusible: list[Op] = field(default_factory=list)  # Primal loops that `fuse` would fuse, if it were on.
    # The primal value behind each of the plan's values; a shadow pointer maps to its primal.
    primal_of: dict[Value, Value] = field(default_factory=dict)

    def include(self, parts: Sequence["TapePlan"]) -> None:
        for part in parts:
            self.slots += part.slots
            self.recomputed += part.recomputed
            self.kept += part.kept
            self.cut += part.cut
            self.checkpoints += part.checkpoints
            self.primal_of |= part.primal_of
