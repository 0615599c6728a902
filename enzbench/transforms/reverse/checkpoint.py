"""Reverses a long loop from a few snapshots, on the schedule of `plan/revolve.py`.

The forward sweep takes one snapshot and runs the loop without a tape. For each step, last to first, the
reverse sweep restores the newest snapshot, advances to that step (taking more snapshots on the way), runs
it with a tape, and reverses it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from enzbench.analysis.indices import Polynomial, polynomial
from enzbench.analysis.loop_state import Block
from enzbench.analysis.naming import factor, name_of
from enzbench.ir.builder import Builder, index, twin
from enzbench.ir.core import Op, Region, Role, Symbol, Value
from enzbench.ir.types import I64, PTR
from enzbench.plan import formulas
from enzbench.plan.revolve import ITERATIONS_PER_EXTRA_BATCH, LARGEST_BATCH
from enzbench.plan.sweeps import trip_count
from enzbench.plan.tape import CheckpointedLoop, KeptBlock, TapePlan
from enzbench.transforms.reverse.adjoints import ReverseSweep
from enzbench.transforms.reverse.kept import block_name, stand_in_for
from enzbench.transforms.reverse.replay import Joiner, append_with_own_arena, drop_tape, replay
from enzbench.transforms.reverse.sweep import ForwardSweep
from enzbench.transforms.shadow.extents import whole_block

_UNKNOWN_SIZE = (
    "this loop cannot be checkpointed: the size of a block that it changes is not known",
    "allocate the block in the function, or leave out `checkpoint`",
)


class _Range(NamedTuple):
    start: Value
    size: Value


class Checkpointing:
    """Both sweeps of one loop. A snapshot holds the carried values, then a copy of each block."""

    def __init__(
        self, loop: Op, blocks: Sequence[Block], snapshots: int, join: Joiner, plan: TapePlan
    ) -> None:
        self.loop, self.blocks, self.snapshots, self.join = loop, blocks, snapshots, join
        self.params = [column.param for column in loop.carried]
        self.plan = plan

    def sweep(self, sweep: ForwardSweep, loop: Op) -> Op:
        b = sweep.b
        with b.at(loop.derive(Role.TAPE_WRITE, "the first snapshot")):
            self._ranges = [self._range(sweep, block) for block in self.blocks]
            self._initial = sweep.doubled((column.initial for column in loop.carried), self.params)
            self._slots = self._kept_blocks()
            self._first = self._allocate(b, index(1), self._slots[0])
            self._copy_memory(b, self._first, saving=True)
        copy = sweep.copy_loop(loop)
        drop_tape(sweep, copy.body)
        self._count = trip_count(copy)
        count = formulas.count_of(copy)
        size = self._snapshot_size()
        self.plan.checkpoints.append(CheckpointedLoop(copy, count, self.snapshots, self._names(), size))
        self.plan.blocks += self._slots
        return copy

    def _range(self, sweep: ForwardSweep, block: Block) -> _Range:
        pointer = sweep.of(block.pointer)
        if isinstance(pointer, Symbol):
            return _Range(pointer, index(sweep.context.module.globals[pointer.name].type.size))
        if block.target.site and block.pointer is block.target.site.result:
            return _Range(pointer, sweep.allocation_size(block.target.site))
        return _Range(*whole_block(sweep.b, sweep.context.module, pointer, *_UNKNOWN_SIZE))

    def _names(self) -> tuple[str, ...]:
        """Those of the user's, where the state has any."""
        names = [*(name_of(param) for param in self.params if param.variable), *self._block_names()]
        return tuple(dict.fromkeys(names or map(name_of, self.params)))

    def _block_names(self) -> list[str]:
        names = dict.fromkeys(block_name(block.target) for block in self.blocks)
        return [name for name in names if not name.startswith("‹line")] or list(names)

    def _size(self, more: int) -> str:
        """The formula for a copy of each block, and `more` bytes."""
        worded, wordless = Polynomial.of(more), []
        for block, (_, size) in zip(self.blocks, self._ranges, strict=True):
            if stand_in := stand_in_for(polynomial(size), block.target):
                wordless.append(stand_in)
            else:
                worded += polynomial(size)
        return " + ".join([*wordless, *[formulas.show(worded)] * (worded.number != 0 or not wordless)])

    def _snapshot_size(self) -> str:
        return self._size(sum(value.type.size for value in self._variables()))

    def _variables(self) -> list[Value]:
        """Where a snapshot stands, then each carried value."""
        return [index(0), *self._initial]

    def _kept_blocks(self) -> list[KeptBlock]:
        """The snapshots, and if the loop changes memory, one more copy of that."""
        name, span, count = ", ".join(self._names()), self.loop.origin.span, str(self.snapshots)
        size = f"{count}·{factor(self._snapshot_size())}"
        reason = "the loop is run again from these, in place of a tape for all its iterations"
        kept = [KeptBlock("snapshots", name, span, (), count, size, reason, is_bound=True)]
        if self.blocks:
            name = ", ".join(self._block_names())
            reason = "running the loop again overwrites its final state, so that is set aside"
            kept.append(KeptBlock("array", name, span, (), "1", self._size(0), reason))
        return kept

    def _allocate(self, b: Builder, count: Value, slot: KeptBlock) -> list[Value]:
        sizes = (b.multiply(size, count) for _, size in self._ranges)
        return [b.op("tape_alloc", size, type=PTR, name="snapshot", slot=slot) for size in sizes]

    def _copy_memory(self, b: Builder, copies: Sequence[Value], saving: bool) -> None:
        for (start, size), copy in zip(self._ranges, copies, strict=True):
            b.emit("memcpy", [copy, start, size] if saving else [start, copy, size])

    def _run(self, sweep: ForwardSweep, first: Value, count: Value, state: Sequence[Value]) -> Op:
        """Iterations `first` onwards, as a counted loop."""
        loop, b = self.loop, sweep.b
        with b.inside(Region([Value(I64, "iv"), *map(twin, state)], label=loop.body.label)) as body:
            sweep.bind(self.params, body.params[1:])
            if loop.code == "for":
                counter = b.add(first, body.params[0])
                if loop.attrs.get("descending"):
                    counter = b.op("sub", b.add(self._count, index(-1)), counter)
                sweep.primal[loop.body.params[0]] = counter
            sweep.region(loop.body)
            body.yields = sweep.doubled((column.next for column in loop.carried), self.params)
        return b.structured("for", [count, *state], [body])

    def reverse(self, adjoints: ReverseSweep, loop: Op) -> None:
        sweep, b = adjoints.sweep, adjoints.b
        with b.inside(Region()) as whole:
            with b.at(loop.derive(Role.TAPE_READ, "the checkpoint schedule")):
                self._begin_schedule(b)
                final_memory = self._allocate(b, index(1), self._slots[-1])
                self._copy_memory(b, final_memory, saving=True)
            incoming = [index(0), *adjoints.enter_loop(loop)]
            body = Region([Value(I64, "step"), *map(twin, incoming)], label=f"invert{loop.body.label}")
            with b.inside(body):
                body.yields = self._step(adjoints, *body.params)
            _, *outgoing = b.structured("for", [self._steps, *incoming], [body], descending=True).results
            with b.at(loop.derive(Role.TAPE_READ, "memory is left as the forward sweep left it")):
                self._copy_memory(b, final_memory, saving=False)
        append_with_own_arena(sweep, whole)
        adjoints.leave_loop(loop, outgoing)

    def _begin_schedule(self, b: Builder) -> None:
        count = b.op("intrinsic", self._count, index(0), function="smax")
        extra = b.op("udiv", count, index(ITERATIONS_PER_EXTRA_BATCH))
        self._batch = b.op(
            "intrinsic", b.add(extra, index(1)), index(LARGEST_BATCH), function="umin", name="batch"
        )
        self._steps = b.op("udiv", b.add(count, b.add(self._batch, index(-1))), self._batch, name="steps")
        self._capacity = b.op(
            "intrinsic", b.add(self._steps, index(1)), index(self.snapshots), function="umin"
        )
        self._later = self._allocate(b, b.add(self._capacity, index(-1)), self._slots[0])
        self._columns = []
        for value in self._variables():
            size = b.multiply(self._capacity, index(value.type.size))
            self._columns.append(b.op("tape_alloc", size, type=PTR, name="snapshot", slot=self._slots[0]))
            b.store(value, self._columns[-1])

    def _memory_of(self, b: Builder, slot: Value) -> list[Value]:
        is_first, earlier = b.compare("eq", slot, index(0)), b.add(slot, index(-1))
        pairs = zip(self._first, self._later, self._ranges, strict=True)
        return [
            b.select(is_first, first, b.gep(later, b.multiply(earlier, size)))
            for first, later, (_, size) in pairs
        ]

    def _step(self, adjoints: ReverseSweep, step: Value, top: Value, *carried: Value) -> list[Value]:
        sweep, b, loop = adjoints.sweep, adjoints.b, self.loop
        with b.at(loop.derive(Role.TAPE_READ, "restores the newest snapshot that is not past this step")):
            is_past = b.compare("sgt", b.load(b.gep(self._columns[0], top, I64), I64), step)
            top = b.op("sub", top, b.cast("zext", is_past, I64), name="newest")
            columns = zip(self._columns, [step, *self._initial], strict=True)
            restored = [top, *(b.load(b.gep(column, top, like.type), like.type) for column, like in columns)]
            self._copy_memory(b, self._memory_of(b, top), saving=False)
        top, _, *state = b.if_(
            b.compare("slt", restored[1], step),
            lambda: b.while_(restored, lambda *now: self._advance(sweep, step, *now), "advance"),
            lambda: restored,
        )
        first = b.multiply(step, self._batch)
        count = b.op("intrinsic", self._batch, b.op("sub", self._count, first), function="smin")
        count.variable = "batch"

        def run() -> list[Value]:
            with sweep.repeating():
                sweep.trail.copies[loop] = self._run(sweep, first, count, state)
            return []

        return [top, *replay(adjoints, self.join, run, lambda: adjoints.reversed_loop(loop, carried), None)]

    def _advance(self, sweep: ForwardSweep, step: Value, top: Value, at: Value, *state: Value) -> list[Value]:
        b = sweep.b
        with b.at(self.loop.derive(Role.RECOMPUTED, "advances without a tape")), sweep.repeating():
            remaining = b.add(b.op("sub", step, at), index(1))
            distance = _next_stop(b, remaining, b.op("sub", self._capacity, top))
            run = self._run(sweep, b.multiply(at, self._batch), b.multiply(distance, self._batch), state)
            drop_tape(sweep, run.body)
            at = b.add(at, distance)
            more = b.compare("slt", at, step)

        def take_snapshot() -> list[Value]:
            slot = b.add(top, index(1))
            for column, value in zip(self._columns, [at, *run.results], strict=True):
                b.store(value, b.gep(column, slot, value.type))
            self._copy_memory(b, self._memory_of(b, slot), saving=True)
            return [slot]

        with b.at(self.loop.derive(Role.TAPE_WRITE, "takes a snapshot")):
            return [more, *b.if_(more, take_snapshot, lambda: [top]), at, *run.results]


def _next_stop(b: Builder, steps: Value, snapshots: Value) -> Value:
    """`plan.revolve.next_stop`, in IR."""

    def widen(before: Value, reach: Value, repeats: Value) -> list[Value]:
        further = b.op("udiv", b.multiply(reach, b.add(snapshots, repeats)), repeats)
        again = b.compare("slt", further, steps)
        return [
            again,
            b.select(again, reach, before),
            b.select(again, further, reach),
            b.add(repeats, index(1)),
        ]

    before, reach, _ = b.while_([index(0), index(1), index(1)], widen, "binomial")
    return b.op("intrinsic", reach, b.op("sub", steps, b.op("sub", reach, before)), function="smin")
