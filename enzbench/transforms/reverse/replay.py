"""Runs a piece of the forward sweep again inside the reverse sweep, with a short-lived tape of its own."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from enzbench.analysis.activity import Activity
from enzbench.ir.builder import constant
from enzbench.ir.core import Op, Origin, Region, Role, Value
from enzbench.ir.prune import prune
from enzbench.ir.types import PTR
from enzbench.plan.sweeps import Join
from enzbench.transforms.reverse.adjoints import ReverseSweep
from enzbench.transforms.reverse.sweep import ForwardSweep


class Scratch(NamedTuple):
    """A block that each iteration fills for itself, and could as well allocate for itself."""

    block: Value
    size: Value
    zeroed: bool


class Joiner(Protocol):
    def __call__(
        self, adjoints: ReverseSweep, forward: Region, backward: Region, join: Join, within: Op | None
    ) -> Value | None: ...


def replay(
    adjoints: ReverseSweep,
    join: Joiner,
    run: Callable[[], object],
    reverse: Callable[[], list[Value]],
    within: Op | None,
) -> list[Value]:
    """Emits `run`, then `reverse`, and returns the adjoints that `reverse` gives."""
    sweep, b = adjoints.sweep, adjoints.b
    with b.inside(Region()) as forward, sweep.repeating():
        run()
    with b.inside(Region()) as backward:
        backward.yields = reverse()
    join(adjoints, forward, backward, Join.REPLAYED, within)
    both = Region(ops=forward.ops + backward.ops, yields=backward.yields)
    prune(both)
    append_with_own_arena(sweep, both)
    return both.yields


def append_with_own_arena(sweep: ForwardSweep, region: Region) -> None:
    """Appends a region's operations, and then gives back whatever they took from the arena."""
    b = sweep.b
    if not any(_may_use_arena(op, sweep.activity) for op in region.walk()):
        b.region.ops += region.ops
        return
    with b.at(Origin(b.origin.span, Role.TAPE_WRITE, b.origin.primal)):
        mark = b.op("tape_mark", type=PTR, name="mark")
    b.region.ops += region.ops
    with b.at(Origin(b.origin.span, Role.TAPE_READ, b.origin.primal)):
        b.emit("tape_release", [mark])


def _may_use_arena(op: Op, activity: Activity) -> bool:
    is_our_call = op.code == "call" and op.attrs["callee"] not in activity.memory.module.declarations
    return is_our_call or op.code in {"tape_alloc", "alloca", "free", "free_later"}


def skip_sum(sweep: ForwardSweep, loop: Op) -> Op:
    """In the forward sweep, a fused loop leaves only its count. Its sums go nowhere, so zeros stand in."""
    for column in loop.carried:
        sweep.primal[column.param] = sweep.primal[column.result] = constant(column.param.type, 0)
    sweep.b.for_(sweep.of(loop.operands[0]), [], lambda counter: None, loop.body.label)
    shell = sweep.b.region.ops[-1]
    counter = sweep.primal[loop.body.params[0]] = shell.body.params[0]
    counter.name, counter.variable = loop.body.params[0].name, loop.body.params[0].variable
    return shell


def fuse_sum(join: Joiner, scratch: list[Op] | None, adjoints: ReverseSweep, loop: Op) -> None:
    """Each iteration of the reversed loop runs its forward twin first.

    If `scratch` is given, each iteration could make those allocations itself, and the loop records that.
    """
    sweep, region = adjoints.sweep, adjoints.b.region

    def iteration(carried: list[Value]) -> list[Value]:
        return replay(
            adjoints,
            join,
            lambda: adjoints.sweep.region(loop.body),
            lambda: adjoints.iteration(loop, carried),
            loop,
        )

    blocks = []
    for site in scratch or ():
        size = sweep.allocation_size(site)
        blocks.append(Scratch(sweep.of(site.result), size, bool(site.attrs.get("zeroed"))))
        blocks += [Scratch(part, size, True) for part in sweep.shadow.get(site.result, ())]
    initial, sums = adjoints.enter_loop(loop), len(adjoints.loop_state(loop)[0])
    final = adjoints.reversed_loop(loop, initial, iteration)
    # If the sums' own adjoints never change, all that the loop carries are totals of independent shares.
    if scratch is not None and final[:sums] == initial[:sums]:
        region.ops[-1].attrs["scratch"] = blocks
    adjoints.leave_loop(loop, final)
