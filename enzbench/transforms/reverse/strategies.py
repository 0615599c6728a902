"""Chooses the loops that are not simply taped: sums are fused, and long loops checkpointed."""

from collections.abc import Mapping
from functools import partial

from enzbench.analysis.loop_state import Unrepeatable, blocks_to_snapshot
from enzbench.analysis.nesting import free_values, root_of
from enzbench.analysis.plumbing import reachable
from enzbench.analysis.reductions import summing_loops
from enzbench.analysis.request import Mode
from enzbench.diagnostics import describe
from enzbench.ir.core import Function, Op
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.types import PTR
from enzbench.plan.tape import TapePlan
from enzbench.transforms.derivative import Decision
from enzbench.transforms.reverse.checkpoint import Checkpointing
from enzbench.transforms.reverse.functions import ReverseMode
from enzbench.transforms.reverse.replay import fuse_sum, skip_sum

_FUSED = (
    "This loop only adds terms to a result whose value is not wanted, so each iteration is reversed as soon "
    "as it has run, and no tape outlives it."
)
_FUSIBLE = (
    "Not applied here, where the value is computed too. This loop only adds terms to the result, so ez.grad "
    "reverses each iteration as soon as it has run, and keeps no tape for it."
)


def fuse_sums(mode: ReverseMode) -> None:
    request = mode.context.request
    if request.mode is not Mode.REVERSE or request.options.tape != "mincut":
        return
    for loop in summing_loops(mode.context.activity, mode.overwrites):
        mode.decisions.append(
            Decision("fuse sweeps", loop.origin.span, _FUSIBLE if request.want_value else _FUSED)
        )
        if not request.want_value:
            mode.forward_loops[loop] = skip_sum
            mode.reverse_loops[loop] = partial(fuse_sum, mode.join, _private_allocations(mode, loop))


def _private_allocations(mode: ReverseMode, loop: Op) -> list[Op] | None:
    """The scratch memory of a fused loop, if nothing before the loop has written to it."""
    entry, overwrites = mode.context.activity.functions[0], mode.overwrites
    nesting = overwrites.nesting(entry)
    written = dict.fromkeys(target for op in loop.walk() for target in overwrites.written_by(op))
    shared = [target for target in written if target.site and not nesting.is_inside(target.site, loop)]
    others = (op for op in entry.body.walk() if not nesting.is_inside(op, loop))
    if any(target in shared for op in others for target in overwrites.written_by(op)):
        return None
    sites = [target.site for target in shared if target.site]
    memory = mode.context.activity.memory
    pointers = (value for value in free_values(loop) if not set(shared).isdisjoint(memory.pointees(value)))
    is_plain = all(root_of(pointer).op in sites for pointer in pointers if pointer.type == PTR)
    return sites if is_plain and all(nesting.region_of.get(site) is entry.body for site in sites) else None


def checkpoint_loops(mode: ReverseMode, taped: Mapping[str, TapePlan]) -> list[str]:
    """Checkpoints the outermost loops that have a tape in `taped`, or returns warnings that say why not."""
    context, warnings = mode.context, []
    snapshots = context.request.options.checkpoint
    assert snapshots
    for function, loop in _outermost_loops(mode, taped):
        blocks = blocks_to_snapshot(loop, function, context.activity, context.shadows, mode.overwrites)
        if isinstance(blocks, Unrepeatable):
            warnings.append(
                describe(f"this loop is taped in full, not checkpointed: {blocks.reason}", loop.origin.span)
            )
            continue
        plan = mode.plans.setdefault(function.name, TapePlan())
        checkpointing = Checkpointing(loop, blocks, int(snapshots), mode.join, plan)
        mode.forward_loops[loop], mode.reverse_loops[loop] = checkpointing.sweep, checkpointing.reverse
        mode.revisited.update(block.target for block in blocks)
        reason = f"This loop keeps no tape, and is reversed from at most {snapshots} snapshots."
        mode.decisions.append(Decision("checkpoint", loop.origin.span, reason))
    return warnings


def _outermost_loops(mode: ReverseMode, taped: Mapping[str, TapePlan]) -> list[tuple[Function, Op]]:
    """Those with a tape, and in no other loop, even by way of calls."""
    activity = mode.context.activity
    with_slots = {
        s.dimensions[0].loop.origin.primal for plan in taped.values() for s in plan.slots if s.dimensions
    }
    module = activity.memory.module
    loops = (op for function in activity.functions for op in function.body.walk() if op.code in LOOPS)
    called = {op.attrs.get("callee", "") for loop in loops for op in loop.walk()} & module.functions.keys()
    repeated = {function.name for name in called for function in reachable(module, name)}
    return [
        (function, loop)
        for function in activity.functions
        if function.name not in repeated
        for loop in function.body.walk()
        if loop in with_slots and loop not in mode.forward_loops
    ]
