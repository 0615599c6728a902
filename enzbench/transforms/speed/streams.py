"""The memory accesses of an innermost loop, grouped by how they move through memory."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.indices import ANYWHERE, Polynomial
from enzbench.analysis.references import Cells, Reference
from enzbench.ir.builder import Builder
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import effects_of, is_plain_access
from enzbench.ir.opcodes import LOOPS, Effect


class Member(NamedTuple):
    reference: Reference
    offset: int  # In bytes, from the stream's own address.
    size: int
    always: bool  # It is in no branch.

    @property
    def op(self) -> Op:
        return self.reference.op


@dataclass(eq=False)
class Stream:
    """Accesses whose addresses differ only by constants, in every iteration."""

    root: Value
    position: Polynomial
    step: Polynomial | None  # Bytes from one value of the counter to the next; None if it jumps about.
    members: list[Member] = field(default_factory=list)

    @cached_property
    def reference(self) -> Reference:
        """One that stands for all the members."""
        parts = [member.reference for member in self.members]
        low = min(member.offset for member in self.members)
        high = max(member.offset + member.size for member in self.members)
        effects, spaces = {part.effect for part in parts}, {part.space for part in parts}
        return Reference(
            parts[0].op,
            effects.pop() if len(effects) == 1 else Effect.WRITES,
            dict.fromkeys(parts[0].targets, ANYWHERE),
            Cells(self.root, self.position + low, Polynomial.of(high - low)),
            spaces.pop() if len(spaces) == 1 else None,
        )

    def pointer(self, b: Builder, loop: Op, counter: Polynomial | int, offset: int) -> Value:
        return b.gep(self.root, (self.position.substitute({loop.counter: counter}) + offset).emit(b))


def is_innermost(loop: Op) -> bool:
    """Whether it is a counted loop whose only effects are plain accesses, and raising."""
    regions = [loop.body] if loop.code == "for" else []
    for region in regions:
        for op in () if region.never_ends else region.ops:
            if op.code in LOOPS or not (op.regions or is_plain_access(op) or not effects_of(op)):
                return False
            regions += op.regions
    return bool(regions)


def streams_of(loop: Op, dependences: Dependences) -> list[Stream]:
    """Of a loop that `is_innermost`."""
    streams: dict[tuple[Value, Polynomial], Stream] = {}
    nesting = dependences.nesting
    for reference in dependences.references_in([loop]):
        assert reference.cells
        root, position, size = reference.cells
        moving = position - position.offset
        if (root, moving) not in streams:
            jumps = any(nesting.is_inside(v, loop) for v in (root, *moving.unknowns) if v is not loop.counter)
            streams[root, moving] = Stream(root, moving, None if jumps else moving.slope(loop.counter))
        always = nesting.region_of[reference.op] is loop.body
        streams[root, moving].members.append(Member(reference, position.offset, size.offset, always))
    return list(streams.values())
