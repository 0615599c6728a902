"""Chooses the loops that are not simply taped: sums are fused, and long loops checkpointed."""

from collections.abc import Mapping

from enzbench.analysis.fusion import fusible_loops
from enzbench.analysis.loop_state import Unrepeatable, blocks_to_snapshot
from enzbench.analysis.request import Mode
from enzbench.diagnostics import describe
from enzbench.ir.core import Function, Op
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.references import called_from
from enzbench.plan.tape import TapePlan
from enzbench.transforms.derivative import Decision
from enzbench.transforms.reverse.checkpoint import Checkpointing
from enzbench.transforms.reverse.functions import ReverseMode
from enzbench.transforms.reverse.fusion import FusedEarly, FusedLate

_FUSIBLE = (
    "This loop only adds terms to the result, perhaps with weights, and no iteration needs memory that"
    " another changes"
)
_AT_ONCE = "each iteration is reversed as soon as it has run, and no tape outlives it"


def fuse_sums(mode: ReverseMode) -> None:
    activity, request = mode.context.activity, mode.context.request
    if request.mode is not Mode.REVERSE or request.options.tape != "mincut":
        return
    nesting, early = mode.overwrites.dependences[activity.functions[0]].nesting, set[Op]()
    for fusible in fusible_loops(activity, mode.overwrites):
        loop = fusible.loop
        if not request.options.fuse:
            reason = f"Not applied: `fuse` is off. {_FUSIBLE}. With `fuse`, {_AT_ONCE}."
            mode.decisions.append(Decision("fuse sweeps", loop.origin.span, reason, applied=False))
            mode.plans.setdefault(activity.functions[0].name, TapePlan()).fusible.append(loop)
            continue
        # An early loop gives out its adjoints whenever it runs, so it must not lie in one that runs twice.
        around = [each for each in nesting.loops_around(loop) if each not in early]
        is_rerun = any(request.options.checkpoint or each in mode.forward_loops for each in around)
        reason = f"{_FUSIBLE}. So {_AT_ONCE}."
        if fusible.weights and not is_rerun:
            early.add(loop)
            fused: FusedEarly | FusedLate = FusedEarly(mode, fusible)
        else:
            fused = FusedLate(mode, fusible)
            reason += (
                " It runs twice, since the sum's share in the result is known too late." * request.want_value
            )
        mode.forward_loops[loop], mode.reverse_loops[loop] = fused.sweep, fused.reverse
        mode.decisions.append(Decision("fuse sweeps", loop.origin.span, reason))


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
        if "parallel" in loop.attrs:
            reason = "It runs on one thread: its snapshots are taken and restored in order."
            mode.decisions.append(Decision("parallel loop", loop.origin.span, reason, applied=False))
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
    repeated = {function.name for name in called for function in called_from(module, name)}
    return [
        (function, loop)
        for function in activity.functions
        if function.name not in repeated
        for loop in function.body.walk()
        if loop in with_slots and loop not in mode.forward_loops
    ]
