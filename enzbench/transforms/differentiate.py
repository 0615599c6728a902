"""Differentiation from end to end: prepare, analyse, transform."""

from dataclasses import replace

from enzbench.analysis.activity import Activity, analyse_activity, name_of
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.analysis.request import Mode, Request
from enzbench.analysis.shadows import Shadows
from enzbench.diagnostics import NoDerivativeError, describe
from enzbench.ir.core import Module
from enzbench.ir.prune import prune
from enzbench.transforms.derivative import Derivative
from enzbench.transforms.forward import forward_mode
from enzbench.transforms.prepare import prepare, with_wrapped_entry
from enzbench.transforms.reverse.functions import ReverseMode
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.globals import declare_shadow_globals


def differentiate(module: Module, request: Request) -> Derivative:
    module, request = with_wrapped_entry(module, request)
    primal = prepare(module, request)
    activity = analyse_activity(primal, request)
    shadows = Shadows(activity, request)
    context = Context(request, activity, shadows, replace(primal.copy(), rules=dict(module.rules)))
    warnings = _warn_of_lost_stores(activity)
    declare_shadow_globals(context)
    augmented, plans, decisions = None, {}, []
    if request.mode is Mode.FORWARD:
        entry = forward_mode(context)
        for name in context.module.functions.keys() - primal.functions.keys():
            prune(context.module.functions[name])
    else:
        mode = ReverseMode(context)
        plans, decisions = mode.plans, mode.decisions
        if request.mode is Mode.REVERSE:
            entry = mode.combined()
        else:
            halves = mode.split()
            entry, augmented = halves.reverse, halves.augmented.name
    memory = activity.memory
    unused = frozenset(k for k, target in memory.arguments.items() if target not in shadows.objects)
    return Derivative(
        request=request,
        primal=primal,
        module=context.module,
        entry=entry.name,
        augmented=augmented,
        activity=activity,
        plans=plans,
        written=memory.written_params,
        unused_shadows=unused,
        warnings=warnings,
        decisions=tuple(decisions),
    )


def _warn_of_lost_stores(activity: Activity) -> tuple[str, ...]:
    """Active data in a constant argument is the caller's choice. Anywhere else without a shadow, it is refused."""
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
        elif target.storage is Storage.OUTSIDE or target.name not in activity.memory.module.inactive:
            raise NoDerivativeError(
                "active data may be stored in memory that was allocated outside this call and has no shadow",
                span,
                "pass that memory as an argument, or allocate it inside the function",
            )
    return tuple(warnings.values())
