"""Why a derivative is NaN, zero or wrong, in the user's terms."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from enzbench.analysis.flows import Flow
from enzbench.analysis.naming import name_of
from enzbench.analysis.request import Mode
from enzbench.calling.trees import Part
from enzbench.diagnostics import EnzymeError, Span, describe
from enzbench.inspection.examples import Example
from enzbench.inspection.trace.run import first_non_finite
from enzbench.inspection.trace.steps import Step
from enzbench.ir.core import Constant, Module, Op, Value
from enzbench.ir.types import is_float
from enzbench.transforms.derivative import Derivative

_OPERATIONS = {"fadd": "an addition", "fsub": "a subtraction", "fmul": "a product", "fdiv": "a division"}


@dataclass(frozen=True)
class Finding:
    message: str
    at: Span | None = None
    hint: str = ""
    is_fault: bool = True  # If not, it is only worth knowing.

    def __str__(self) -> str:
        return describe(self.message, self.at, self.hint)


def non_finite_value(job: Example) -> Finding:
    step = first_non_finite(job).primal
    if step is None:
        return Finding("the function's value is not finite", job.stages.span, "check at another point")
    hint = "choose arguments at which the function is finite, or rewrite this line so that it stays so"
    return Finding(f"the function's value is not finite: {_event(step)}", step.op.origin.span, hint)


def non_finite_derivative(job: Example, strong_zero_helps: bool) -> Finding:
    found = first_non_finite(job)
    step = found.derivative
    if step is None:
        return Finding("the derivative is not finite", job.stages.span, "check at another point")
    primal = step.op.origin.primal or step.op
    rule = [
        other
        for other in found.before
        if other.op.origin.primal is primal and other.op.origin.role is step.op.origin.role
    ]
    made = {reading.value for other in rule for reading in other.results}
    readings = {r.value: r.content for other in [*rule, step] for r in other.operands if r.value not in made}
    operands = [
        f"{_label(value)} = {content:.6g}"
        for value, content in readings.items()
        if isinstance(content, float) and not isinstance(value, Constant)
    ]
    mode = "forward" if job.mode is Mode.FORWARD else "reverse"
    message = f"in {mode} mode, {_kind(step)} enters the derivative of {_operation(primal)}: {_event(step)}"
    message += f", where {', '.join(operands)}" if operands else ""
    inherited = any(
        isinstance(content, float) and not math.isfinite(content) for content in readings.values()
    )
    if found.primal is not None and inherited:
        span = found.primal.op.origin.span
        where = f"on line {span.line}" if span else "in the function itself"
        hint = f"it began {where}, where {_event(found.primal)}; rewrite that so that it stays finite"
    else:
        hint = "the slope is infinite or undefined here: keep the operand away from this point"
    hint += ", or give a rule with ez.partials"
    if strong_zero_helps:
        hint += f". With strong_zero=True (--strong-zero), {mode} mode gives a finite derivative"
    return Finding(message, step.op.origin.span, hint)


def _label(value: Value) -> str:
    """A derivative goes by its own name, not by that of the variable it belongs to."""
    return value.name if "'" in value.name else name_of(value)


def _operation(op: Op) -> str:
    name = op.attrs.get("function") or op.attrs.get("callee")
    return f"`{name}`" if name else _OPERATIONS.get(op.code, f"`{op.code}`")


def _kind(step: Step) -> str:
    contents = [r.content for r in step.results if is_float(r.value.type)] or [w.content for w in step.writes]
    return "a NaN" if any(np.isnan(content).any() for content in contents) else "an infinity"


def _event(step: Step) -> str:
    """Such as "a division of 1 and 0 gave an infinity"."""
    if step.op.code == "load":
        return f"{name_of(step.op.result)} holds {_kind(step)}"
    numbers = [f"{r.content:.6g}" for r in step.operands if isinstance(r.content, float)]
    return f"{_operation(step.op)}{' of ' * bool(numbers)}{' and '.join(numbers)} gave {_kind(step)}"


def barriers(derivative: Derivative, part: Part) -> list[Flow]:
    """The places where the value of `part` goes on but its derivative does not. Comparisons come last."""
    activity = derivative.activity
    onward = defaultdict(list)
    for flow in activity.flows:
        onward[flow.source].append(flow)
    param = activity.functions[0].params[part.position]
    pending = [activity.memory.arguments[part.position] if part.is_memory else param]
    seen, found = set(pending), []
    for node in pending:
        for flow in onward[node]:
            if flow.blocked or flow.target in activity.shadowless:
                found.append(flow)
            elif flow.target not in seen:
                seen.add(flow.target)
                pending.append(flow.target)
    return sorted(found, key=lambda flow: flow.op.code == "fcmp")


def hides_a_slope(flow: Flow) -> bool:
    """A cast or a comparison is flat for finite differences too."""
    return not flow.blocked or flow.op.code in ("stop_gradient", "call")


def barrier(flow: Flow, part: Part, is_fault: bool) -> Finding:
    source = f"`{name_of(flow.source)}`"
    if not flow.blocked:
        cause = f"{source} is stored in `{name_of(flow.target)}`, which is constant and has no shadow"
        hint = "give that memory a shadow: pass it as ez.Duplicated, not ez.Const"
    else:
        is_cast = flow.op.attrs.get("function", flow.op.code).startswith("fpto")
        cause = f"{source} is cast to an integer" if is_cast else f"the value here {flow.how.format(source)}"
        hint = (
            "if that is meant, all is well; finite differences see the slope anyway"
            if hides_a_slope(flow)
            else ""
        )
    hint = hint or "a step is flat between its jumps: use a smooth formula, or give a slope with ez.partials"
    return Finding(f"the derivative by `{part.name}` stops: {cause}", flow.op.origin.span, hint, is_fault)


def wrong_rules(
    derivative: Derivative, module: Module, agrees_with: Callable[[Module], bool]
) -> Iterator[Finding]:
    """A rule is convicted if the derivative is right without it. Failing that, all in use are suspects."""
    calls = {op.attrs.get("callee"): op for op in derivative.activity.active_ops}
    used = [name for name in module.rules if name in calls]

    def is_right_without(name: str) -> bool:
        trial = module.copy()
        del trial.rules[name]
        try:
            return agrees_with(trial)
        except EnzymeError:  # Its body has no derivative, which is often why it has a rule.
            return False

    convicted = [name for name in used if is_right_without(name)]
    for name in convicted or used:
        shown = (module.functions[name].source_name if name in module.functions else "") or name
        verdict = "is wrong: without it, the derivative is right" if convicted else "may be wrong"
        hint = f"correct the rule, and run ez.check on `{shown}` alone"
        yield Finding(f"the custom rule for `{shown}` {verdict}", calls[name].origin.span, hint)
