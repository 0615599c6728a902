"""The passes that make a derivative, in the order in which they run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from enzbench.analysis.activity import analyse_activity
from enzbench.analysis.lost import refuse_active_draws, warn_of_lost_stores, warn_of_unused_rules
from enzbench.analysis.memory import analyse_memory
from enzbench.analysis.request import Mode, Request
from enzbench.analysis.shadows import Shadows
from enzbench.ir.core import Function, Module
from enzbench.ir.prune import prune
from enzbench.ir.references import called_from
from enzbench.ir.watch import passed
from enzbench.transforms.derivative import Decision, Derivative
from enzbench.transforms.forward import forward_mode
from enzbench.transforms.parallel.derivatives import review_adjoints
from enzbench.transforms.parallel.threads import put_on_threads
from enzbench.transforms.prepare import hoist_invariant_indices, prepare, with_wrapped_entry
from enzbench.transforms.reverse.functions import ReverseMode
from enzbench.transforms.reverse.pools import pool_carried_blocks
from enzbench.transforms.reverse.strategies import checkpoint_loops, fuse_sums
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.globals import declare_shadow_globals
from enzbench.transforms.speed.differences import negate_differences
from enzbench.transforms.speed.extrema import locate_extrema
from enzbench.transforms.speed.give_back import keep_shadows
from enzbench.transforms.speed.inner_loops import improve_inner_loops, keep_code_small
from enzbench.transforms.speed.interleave import interleave_inputs
from enzbench.transforms.speed.jam import jam_loops
from enzbench.transforms.speed.outer_lanes import batch_outer_loops
from enzbench.transforms.speed.products import recognise_products
from enzbench.transforms.speed.reread import copy_reread_rows
from enzbench.transforms.speed.rows import split_lanes
from enzbench.transforms.speed.subject import SpeedPass, Subject
from enzbench.transforms.speed.unroll import unroll_short_loops
from enzbench.transforms.speed.zeros import skip_zeros

ON_THE_PRIMAL: Mapping[str, SpeedPass] = {
    "recognise a product": recognise_products,
    "unroll": unroll_short_loops,
    "locate extremum": locate_extrema,
    "copy a reread row": copy_reread_rows,
    "lay out tangents": interleave_inputs,
}
ON_THE_DERIVATIVE: Mapping[str, SpeedPass] = {
    "hoist indices": lambda subject: hoist_invariant_indices(subject.function.body),
    "keep shadow": keep_shadows,
    "skip zeros": skip_zeros,
}
ON_EACH_THREAD: Mapping[str, SpeedPass] = {
    "outer lanes": batch_outer_loops,
    "rows": split_lanes,
    "unroll and jam": jam_loops,
    "inner loops": improve_inner_loops,
    "negate a difference": negate_differences,
    "prune": lambda subject: prune(subject.function),
    "keep code small": keep_code_small,
}


def differentiate(module: Module, request: Request) -> Derivative:
    module, request = with_wrapped_entry(module, request)
    primal, decisions = _prepared(module, request)
    activity = analyse_activity(primal, request)
    shadows, memory = Shadows(activity, request), activity.memory
    refuse_active_draws(activity)
    warnings = warn_of_lost_stores(activity, request)
    warnings += warn_of_unused_rules(activity, module.rules, request.mode)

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
    decisions += context.decisions
    generated = [f for name, f in context.module.functions.items() if name not in primal.functions]
    for function in generated:
        prune(function)
    passed("differentiate", context.module, generated)
    decisions += review_adjoints(generated, context.module, activity)
    if request.options.opt > 0:
        decisions += _speed_up(ON_THE_DERIVATIVE, generated, context.module, request)
    if request.known_extents:  # Otherwise other code has asked for it, and may yet be differentiated itself.
        decisions += put_on_threads(context.module, [f.name for f in entries], request.options, generated)
    if request.options.opt > 0:
        decisions += _speed_up(ON_EACH_THREAD, generated, context.module, request)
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


def _prepared(module: Module, request: Request) -> tuple[Module, list[Decision]]:
    """The module that is analysed and differentiated."""
    (primal, decisions), options = prepare(module, request), request.options
    functions = called_from(primal, request.function)
    passed("prepare", primal, functions)
    if options.opt > 0 and options.tape == "mincut":
        decisions += _speed_up(ON_THE_PRIMAL, functions, primal, request)
    if options.checkpoint and request.mode is not Mode.FORWARD:
        memory = analyse_memory(primal, request.function)
        for function in functions:
            pool_carried_blocks(function, memory)
        passed("pool blocks", primal, functions)
    return primal, decisions


def _speed_up(
    passes: Mapping[str, SpeedPass], functions: Iterable[Function], module: Module, request: Request
) -> list[Decision]:
    decisions: list[Decision] = []
    for function in functions:
        subject = Subject(function, module, request, decisions)
        for name, run in passes.items():
            known, before = set(module.functions), len(decisions)
            run(subject)
            if len(decisions) > before:
                subject = replace(subject)  # Its analyses are out of date.
            passed(
                name, module, [function, *(module.functions[new] for new in module.functions.keys() - known)]
            )
    return decisions
