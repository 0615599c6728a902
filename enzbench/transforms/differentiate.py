"""Differentiation from end to end: prepare, analyse, transform."""

from dataclasses import replace

from enzbench.analysis.activity import Activity, analyse_activity, name_of
from enzbench.analysis.memory import MemoryObject, Storage, analyse_memory
from enzbench.analysis.request import Mode, Request
from enzbench.analysis.shadows import Shadows
from enzbench.diagnostics import NoDerivativeError, describe
from enzbench.ir.core import Module
from enzbench.ir.prune import prune
from enzbench.transforms.derivative import Derivative
from enzbench.transforms.forward import forward_mode
from enzbench.transforms.prepare import prepare, with_wrapped_entry
from enzbench.transforms.reverse.functions import ReverseMode
from enzbench.transforms.reverse.pools import pool_carried_blocks
from enzbench.transforms.reverse.strategies import checkpoint_loops, fuse_sums
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.globals import declare_shadow_globals
from enzbench.transforms.speed import improve_derivative, improve_primal


def differentiate(module: Module, request: Request) -> Derivative:
    module, request = with_wrapped_entry(module, request)
    primal = prepare(module, request)
    is_tuned = request.options.opt > 0 and request.options.tape == "mincut"
    decisions = improve_primal(primal, request) if is_tuned else []
    if request.options.checkpoint and request.mode is not Mode.FORWARD:
        blocks = analyse_memory(primal, request.function)
        for function in blocks.functions:
            pool_carried_blocks(function, blocks)
    activity = analyse_activity(primal, request)
    shadows, memory = Shadows(activity, request), activity.memory
    warnings = _warn_of_lost_stores(activity)

    def new_context() -> Context:
        context = Context(request, activity, shadows, replace(primal.copy(), rules=dict(module.rules)))
        declare_shadow_globals(context)
        return context

    context = new_context()
    if request.mode is Mode.FORWARD:
        entries, plans = [forward_mode(context)], {}
    else:
        mode = ReverseMode(context)
        fuse_sums(mode)
        if request.options.checkpoint:
            # A trial run shows which loops have a tape at all.
            trial = ReverseMode(new_context())
            fuse_sums(trial)
            trial.generate()
            warnings += checkpoint_loops(mode, trial.plans)
        entries, plans = mode.generate(), mode.plans
        decisions += mode.decisions
    generated = [
        function for name, function in context.module.functions.items() if name not in primal.functions
    ]
    for function in generated:
        prune(function)
    if request.options.opt > 0:
        decisions += improve_derivative(generated, context.module, request)
    return Derivative(
        request=request,
        primal=primal,
        module=context.module,
        entry=entries[-1].name,
        augmented=entries[0].name if request.mode is Mode.SPLIT else None,
        activity=activity,
        plans=plans,
        written=memory.written_params,
        unused_shadows=frozenset(
            k for k, target in memory.arguments.items() if target not in shadows.objects
        ),
        warnings=tuple(warnings),
        decisions=tuple(dict.fromkeys(decisions)),
    )


def _warn_of_lost_stores(activity: Activity) -> list[str]:
    """Active data in a constant argument is the caller's choice; elsewhere without a shadow it is refused."""
    warnings = {}
    for flow in activity.lost_stores():
        target, span = flow.target, flow.op.origin.span
        assert isinstance(target, MemoryObject)
        if target.param is not None:
            message = (
                f"active data is stored in `{name_of(target)}`, which is constant, so its derivative is lost"
            )
            hint = f"give `{name_of(target)}` a zeroed shadow, with Duplicated or enzyme_dup"
            warnings[span] = describe(message, span, hint)
        elif target.storage is not Storage.GLOBAL or target.name not in activity.memory.module.inactive:
            raise NoDerivativeError(
                "active data may be stored in memory that was allocated outside this call and has no shadow",
                span,
                "pass that memory as an argument, or allocate it inside the function",
            )
    return list(warnings.values())
