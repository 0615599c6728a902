"""The activity analysis, value by value, with its reasons put into words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from enzbench.analysis.activity import Reason
from enzbench.analysis.flows import Node
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.diagnostics import SignatureError, Span
from enzbench.inspection.explain.derivative import Explanation
from enzbench.ir.core import Function, Role, Value
from enzbench.ir.types import PTR

MAX_VERSIONS = 4  # Of one variable, in the answer to "why?".


@dataclass(frozen=True)
class ActivityEntry:
    """A value or a piece of memory. A variable has an entry for each value that it holds."""

    name: str  # The source variable, or else the IR's name, such as "%mul".
    line: int | None
    active: bool


def values_of(function: Function) -> Iterator[Value]:
    """In the order of the text, leaving out what run-time checks compute."""
    yield from function.params
    for op in function.body.walk():
        if op.origin.role is not Role.CHECK:
            yield from (param for region in op.regions for param in region.params)
            yield from op.results


def memory_of(explanation: Explanation) -> list[MemoryObject]:
    """The memory that is worth showing: pointer arguments, and whatever floats pass through."""
    activity = explanation.activity
    in_use = {end for flow in activity.flows for end in (flow.source, flow.target)}
    return [each for each in activity.memory.objects if each in in_use or each.storage is Storage.ARGUMENT]


def nodes_of(explanation: Explanation) -> list[Node]:
    """A pointer is left to the memory behind it, unless the user named it inside the function."""
    values = (value for function in explanation.activity.functions for value in values_of(function))
    memory = memory_of(explanation)
    names = {each.name for each in memory}
    return [*memory, *(v for v in values if v.type != PTR or (v.variable and v.variable not in names))]


def ir_name(explanation: Explanation, value: Value) -> str:
    name, _ = explanation.definitions.get(value, (f"%{value.name}", None))
    return name.replace('"', "")


def name_of(explanation: Explanation, node: Node) -> str:
    if isinstance(node, MemoryObject):
        return node.name
    return node.variable or ir_name(explanation, node)


def span_of(explanation: Explanation, node: Node) -> Span | None:
    if isinstance(node, MemoryObject):
        return node.span or (explanation.entry.span if node.param is not None else None)
    return explanation.span_of(node)


def entries(explanation: Explanation) -> list[ActivityEntry]:
    def entry(node: Node) -> ActivityEntry:
        span = span_of(explanation, node)
        line = span.line if span else None
        return ActivityEntry(name_of(explanation, node), line, explanation.activity.is_active(node))

    return [entry(node) for node in nodes_of(explanation)]


def why(explanation: Explanation, name: str) -> str:
    """The answer for each version of the variable `name`, or for the IR value of that name."""
    every = [*memory_of(explanation), *explanation.definitions]
    bare = name.strip().removeprefix("%").strip('"')
    named = [node for node in nodes_of(explanation) if name_of(explanation, node) == name.strip()]
    named = named or [n for n in every if isinstance(n, Value) and ir_name(explanation, n) == f"%{bare}"]
    if not named:
        return _why_missing(explanation, name)
    # Of the versions on one line, the last is the one that the line assigns.
    versions = {(span_of(explanation, n) or n, explanation.activity.is_active(n)): n for n in named}
    answers = list(dict.fromkeys(_why_node(explanation, node) for node in versions.values()))
    if len(answers) > MAX_VERSIONS:
        left_out = len(answers) - MAX_VERSIONS
        answers[MAX_VERSIONS - 1 : -1] = [f"({left_out} more values of {name}: ask by their IR names)"]
    return "\n\n".join(answers)


def _why_missing(explanation: Explanation, name: str) -> str:
    word = re.compile(rf"\b{re.escape(name)}\b")
    if name.isidentifier() and any(word.search(source.text) for source, _ in explanation.excerpts()):
        hint = " Try opt=0, which keeps more." * (explanation.derivative.request.options.opt > 0)
        return (
            f"{name} has no value of its own in the code that was differentiated: it is a constant, or "
            f"unused, or was merged into another value, so it needs no derivative.{hint}"
        )
    known = list(dict.fromkeys(entry.name for entry in entries(explanation)))
    close = get_close_matches(name, known, 3) or [each for each in known if not each.startswith("%")][:8]
    raise SignatureError(
        f"`{explanation.job.stages.name}` has no variable or IR value called `{name}`",
        hint=f"ask about one of {', '.join(close)}",
    )


def _why_node(explanation: Explanation, node: Node) -> str:
    activity = explanation.activity
    label = _label(explanation, node)
    if isinstance(node, Value) and node.variable and node.op:
        label += f", {ir_name(explanation, node)} in the IR,"
    if not activity.is_active(node):
        lines = [f"{label} is constant: it {activity.why_constant(node).text}."]
        if node in activity.cut_off:
            lines += [
                "  Its derivative stops on the way:",
                *_steps(explanation, blocked_chain(explanation, node)),
            ]
        return "\n".join(lines)
    if node not in activity.varied:
        return f"{label} is active: it points to active memory.\n\n" + "\n\n".join(
            _why_node(explanation, target) for target in active_pointees(explanation, node)
        )
    return "\n".join(
        [
            f"{label} is active.",
            "  From an input:",
            *_steps(explanation, chain(activity.varied, node)[::-1]),
            "  To the output:",
            *_steps(explanation, chain(activity.useful, node)),
        ]
    )


def active_pointees(explanation: Explanation, pointer: Node) -> list[MemoryObject]:
    activity = explanation.activity
    targets = activity.memory.pointees(pointer) if isinstance(pointer, Value) else ()
    return [target for target in targets if activity.is_active(target)]


def chain(reasons: Mapping[Node, Reason], start: Node) -> list[tuple[Node, Reason]]:
    steps: list[tuple[Node, Reason]] = []
    node: Node | None = start
    while node is not None and node in reasons:
        steps.append((node, reasons[node]))
        node = reasons[node].because
    return steps


def blocked_chain(explanation: Explanation, node: Node) -> list[tuple[Node, Reason]]:
    """From an input to `node`, through the step that has no derivative."""
    activity = explanation.activity
    return chain({**activity.cut_off, **activity.varied}, node)[::-1]


def _steps(explanation: Explanation, steps: list[tuple[Node, Reason]]) -> list[str]:
    return [f"    {_label(explanation, node)} {reason.text}" for node, reason in steps]


def _label(explanation: Explanation, node: Node) -> str:
    span = span_of(explanation, node)
    return name_of(explanation, node) + (f" (line {span.line})" if span else "")
