"""Runs a piece of the forward sweep and reverses it at once, with a short-lived tape of its own."""

from collections.abc import Callable
from typing import Protocol

from enzbench.analysis.activity import Activity
from enzbench.ir.core import Op, Origin, Region, Role, Value
from enzbench.ir.prune import prune
from enzbench.ir.types import PTR
from enzbench.plan.sweeps import Join
from enzbench.transforms.reverse.adjoints import ReverseSweep
from enzbench.transforms.reverse.sweep import ForwardSweep


class Joiner(Protocol):
    def __call__(
        self, adjoints: ReverseSweep, forward: Region, backward: Region, join: Join, within: Op | None
    ) -> Value | None: ...


def replay(
    adjoints: ReverseSweep,
    join: Joiner,
    run: Callable[[], list[Value]],
    reverse: Callable[[], list[Value]],
    within: Op | None,
) -> list[Value]:
    """Emits `run`, then `reverse`, and returns what the two give."""
    sweep, b = adjoints.sweep, adjoints.b
    with b.inside(Region()) as forward:
        values = run()
    with b.inside(Region()) as backward:
        backward.yields = reverse()
    join(adjoints, forward, backward, Join.REPLAYED, within)
    both = Region(ops=forward.ops + backward.ops, yields=values + backward.yields)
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


def drop_tape(sweep: ForwardSweep, body: Region) -> None:
    """Calls and shadows take from the arena as usual, so each iteration gives it all back."""
    inner, body.ops = Region(ops=body.ops), []
    with sweep.b.inside(body):
        append_with_own_arena(sweep, inner)
