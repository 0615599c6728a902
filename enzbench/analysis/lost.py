"""Derivatives that are not what the user asked for: data stored without a shadow, and rules passed over."""

from collections.abc import Mapping
from dataclasses import replace

from enzbench.analysis.activity import Activity, analyse_activity
from enzbench.analysis.flows import Node, opaque_effects
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.analysis.naming import name_of
from enzbench.analysis.request import Mode, Request
from enzbench.diagnostics import NoDerivativeError, describe
from enzbench.ir.builder import copy_function
from enzbench.ir.core import CustomRule, Module, Op
from enzbench.ir.libc import DRAW
from enzbench.ir.opcodes import Effect
from enzbench.ir.requests import INTERPRET
from enzbench.ir.types import PTR, is_float

MAX_COPIES = 200  # Of functions, to tell their calls apart.


def refuse_active_draws(activity: Activity) -> None:
    """A draw is a step function of its parameters, so its slope of zero says nothing about the average."""
    for op in (op for function in activity.functions for op in function.body.walk()):
        if op.attrs.get("callee", "").startswith(DRAW) and any(v in activity.varied for v in op.operands):
            raise NoDerivativeError(
                "a derivative passes through the location and the scale of a random draw, but not through "
                "this other parameter, which depends on a differentiated input",
                op.origin.span,
                "wrap it in ez.stop_gradient; for the slope of an average, add the score function's term",
            )


def warn_of_lost_stores(activity: Activity, request: Request) -> list[str]:
    """Active data in a constant argument is the caller's choice; elsewhere without a shadow it is refused."""
    stores, module = activity.lost_stores(), activity.memory.module
    for flow in stores:
        target = flow.target
        assert isinstance(target, MemoryObject)
        if target.param is None and not (target.storage is Storage.GLOBAL and target.name in module.inactive):
            raise NoDerivativeError(
                "active data may be stored in memory that was allocated outside this call and has no shadow",
                flow.op.origin.span,
                "pass that memory as an argument, or allocate it inside the function",
            )
    if stores and len(activity.functions) > 1:
        stores = analyse_activity(_with_calls_apart(module, request.function), request).lost_stores()
    warnings = {}
    for flow in stores:
        if isinstance(flow.target, MemoryObject) and flow.target.param is not None:
            name, span = name_of(flow.target), flow.op.origin.span
            message = f"active data is stored in `{name}`, which is constant, so its derivative is lost"
            hint = f"give `{name}` a zeroed shadow, with Duplicated or enzyme_dup"
            warnings[span] = describe(message, span, hint)
    return list(warnings.values())


def _with_calls_apart(module: Module, entry: str) -> Module:
    """A copy of a function for each call. Otherwise one call's data seems to reach another's memory."""
    apart = module.copy()
    apart.functions[entry] = copy_function(module.functions[entry])
    ordinary = module.functions.keys() - module.rules.keys() - module.inactive
    pending = [(entry, {entry: entry})]  # A copy, and the copies of the functions that are running by then.
    for name, running in pending:
        for op in apart.functions[name].body.walk():
            callee = op.attrs.get("callee", "")
            if callee in running:
                op.attrs["callee"] = running[callee]
            elif callee in ordinary and len(pending) < MAX_COPIES:
                copy = op.attrs["callee"] = apart.unused_name(callee)
                apart.functions[copy] = replace(copy_function(module.functions[callee]), name=copy)
                pending.append((copy, running | {callee: copy}))
    return apart


def serves(rule: CustomRule, mode: Mode) -> bool:
    return bool(rule.partials or (rule.forward if mode is Mode.FORWARD else rule.reverse))


def warn_of_unused_rules(activity: Activity, rules: Mapping[str, CustomRule], mode: Mode) -> list[str]:
    """Without a rule for this mode, a function's body is differentiated. An empty rule forbids even that."""
    module, warnings = activity.memory.module, {}
    unused = {name for name, rule in rules.items() if not serves(rule, mode)} - module.inactive
    callers = (f for f in activity.functions if unused and f.name not in unused | module.inactive)
    for call in (op for function in callers for op in function.body.walk()):
        callee = call.attrs.get("callee", "")
        if callee not in unused or not _needs_derivative(call, activity):
            continue
        name, span = module.functions[callee].source_name or callee, call.origin.span
        own, other = ("forward", "reverse") if mode is Mode.FORWARD else ("reverse", "forward")
        if any(op.attrs.get("callee") == INTERPRET for op in module.functions[callee].body.walk()):
            raise NoDerivativeError(
                f"`{name}` is run by the interpreter, and has no rule for {own} mode",
                span,
                f"give it one with @ez.{own}_rule({name}), or for numbers with @ez.partials({name}); "
                f"if it is meant to have no derivative, write ez.inactive({name})",
            )
        if rules[callee] == CustomRule():
            raise NoDerivativeError(
                f"`{name}` has a rule in Python, which cannot be applied where compiled C or IR calls it",
                span,
                f"call `{name}` from Python, or register the rule in C; for numbers, ez.partials works too",
            )
        message = f"`{name}` has only a {other} rule, so {own} mode differentiates its body"
        hint = f"give it a {own} rule too"
        if all(serves(rule, Mode(other)) for rule in rules.values()):
            hint += f", or use ez.jacobian or ez.hessian, which choose {other} mode"
        warnings[callee] = describe(message, span, hint)
    return list(warnings.values())


def _needs_derivative(call: Op, activity: Activity) -> bool:
    """Whether it would be active under a rule, even if its body is flat."""
    memory = activity.memory
    inputs: list[Node] = [
        *(value for value in call.operands if is_float(value.type)),
        *memory.handed_to(call),
    ]
    outputs: list[Node] = [*call.results, *opaque_effects(call, memory, Effect.CHANGES)]
    outputs += memory.reached_from(result for result in call.results if result.type == PTR)
    return any(node in activity.varied for node in inputs) and any(
        node in activity.useful for node in outputs
    )
