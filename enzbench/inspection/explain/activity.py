"""The activity analysis, value by value, with its reasons put into words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from enzbench.analysis import naming
from enzbench.analysis.activity import Reason
from enzbench.analysis.flows import Node
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.diagnostics import SignatureError, Span
from enzbench.inspection.explain.derivative import Explanation
from enzbench.ir.core import Function, Op, Role, Value
from enzbench.ir.types import PTR

MAX_LISTED = 8  # Values of one line.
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
    """Its variable, or else its name in the primal IR."""
    if isinstance(node, MemoryObject):
        return naming.name_of(node)
    return naming.variable_name(node) or ir_name(explanation, node)


def span_of(explanation: Explanation, node: Node) -> Span | None:
    if isinstance(node, MemoryObject):
        return node.span or (explanation.entry.span if node.param is not None else None)
    return explanation.span_of(node)


def entries(explanation: Explanation) -> list[ActivityEntry]:
    def entry(node: Node) -> ActivityEntry:
        span = span_of(explanation, node)
        line = span.line if span else None
        return ActivityEntry(name_of(explanation, node), line, is_active(explanation, node))

    return [entry(node) for node in nodes_of(explanation)]


def is_active(explanation: Explanation, node: Node) -> bool:
    """To the user, a `std::vector` or a list is as active as the memory that it leads to."""
    return explanation.activity.is_active(node) or bool(active_pointees(explanation, node))


def active_pointees(explanation: Explanation, node: Node) -> list[MemoryObject]:
    """The active memory that a pointer leads to, or the pointers that a piece of memory holds."""
    activity, memory = explanation.activity, explanation.activity.memory
    if isinstance(node, Value) and node.type != PTR:
        return []
    first = list(memory.pointees(node)) if isinstance(node, Value) else [node]
    found = list(filter(activity.is_active, first)) or filter(activity.is_active, memory.closure(first))
    return [target for target in found if target is not node]


def why(explanation: Explanation, name: str | int) -> str:
    """The answer for each version of the variable `name`, for the IR value of that name, or for a line."""
    if not isinstance(name, str):
        return _why_line(explanation, Span(explanation.job.stages.span.source, name))
    name = re.sub(r"\['([^']*)'\]", r'["\1"]', name.strip())
    bare = name.removeprefix("%").strip('"')
    named = [node for node in nodes_of(explanation) if name_of(explanation, node) == name]
    named = named or [value for value in explanation.definitions if naming.version_name(value) == name]
    named = named or [value for value in explanation.definitions if ir_name(explanation, value) == f"%{bare}"]
    parts = (f"{name}.", f"{name}[")  # Of a tree or an instance.
    named = named or [node for node in nodes_of(explanation) if name_of(explanation, node).startswith(parts)]
    if not named:
        return _why_missing(explanation, name)
    # Of the versions on one line, the last is the one that the line assigns.
    versions = {
        (name_of(explanation, n), span_of(explanation, n) or n, is_active(explanation, n)): n for n in named
    }
    answers = list(dict.fromkeys(_why_node(explanation, node) for node in versions.values()))
    if len(answers) > MAX_VERSIONS:
        left_out = len(answers) - MAX_VERSIONS
        answers[MAX_VERSIONS - 1 : -1] = [f"({left_out} more values of {name}: ask about their lines)"]
    return "\n\n".join(answers)


def computed_on(explanation: Explanation, line: Span) -> list[Value]:
    """The values of a line, with those of the calls on it that were inlined."""

    def is_from_line(op: Op) -> bool:
        spans = filter(None, [op.origin.span, *op.origin.calls])
        return any(span.line == line.line and span.source == line.source for span in spans)

    ops = (op for op in explanation.function_of if op.origin.role is not Role.CHECK and is_from_line(op))
    return [value for op in ops for value in (op.results or op.operands[:1] * (op.code == "store"))]


def _why_line(explanation: Explanation, line: Span) -> str:
    text = line.source.line(line.line).strip()
    if not text:
        raise SignatureError(
            f"{line.source.name} has no code on line {line.line}", hint="give a number from the source"
        )
    values = [v for v in computed_on(explanation, line) if v in explanation.definitions]
    head = f"Line {line.line}, `{text}`,"
    if active := [value for value in values if is_active(explanation, value)]:
        floats = [value for value in active if value.type != PTR] or active
        return f"{head} is active: it works on {_listed(floats)}.\n\n{_why_node(explanation, floats[-1])}"
    if values:
        return f"{head} is constant: it works on {_listed(values)}.\n\n{_why_node(explanation, values[-1])}"
    return (
        f"{head} has no operation of its own: it only names a constant or another value, or nothing uses it."
    )


def _listed(values: Sequence[Value]) -> str:
    names = list(dict.fromkeys(map(naming.name_of, values)))
    return "; ".join(names[:MAX_LISTED]) + f"; and {len(names) - MAX_LISTED} more" * (len(names) > MAX_LISTED)


def _why_missing(explanation: Explanation, name: str) -> str:
    """For a variable that the optimiser dissolved, a line that sets it answers: an active one first."""
    word = rf"\b{re.escape(name)}\b"
    sets = word + r"(\[[^=;]*\])?(\s*[-+*/]?=(?!=)|\s*[({]|\.(append|assign|insert|push_|emplace_))"
    texts = {Span(source, n): source.line(n) for source, numbers in explanation.excerpts() for n in numbers}
    setting = [line for line, text in texts.items() if re.search(sets, text)]
    active = [at for at in setting if any(is_active(explanation, v) for v in computed_on(explanation, at))]
    lines = active or setting or [line for line, text in texts.items() if re.search(word, text)]
    if name.isidentifier() and lines:
        hint = " Try opt=0, which keeps more." * (explanation.derivative.request.options.opt > 0)
        head = f"{name} has no value of its own in the code that was differentiated.{hint}"
        return f"{head}\n{_why_line(explanation, lines[0])}"
    known = list(dict.fromkeys(entry.name for entry in entries(explanation)))
    close = get_close_matches(name, known, 3) or [each for each in known if not each.startswith("%")][:8]
    raise SignatureError(
        f"`{explanation.job.stages.name}` has no variable or IR value called `{name}`",
        hint=f"ask about one of {', '.join(close)}",
    )


def _why_node(explanation: Explanation, node: Node, name: str = "") -> str:
    activity, span = explanation.activity, span_of(explanation, node)
    name = name or (naming.version_name(node) if isinstance(node, Value) and node.variable else "")
    label = (name or naming.name_of(node)) + (f" (line {span.line})" if span else "")
    if not is_active(explanation, node):
        lines = [f"{label} is constant: it {activity.why_constant(node).text}."]
        if node in activity.cut_off:
            lines += [
                "  Its derivative stops on the way:",
                *_steps(explanation, blocked_chain(explanation, node)),
            ]
        return "\n".join(lines)
    if node not in activity.varied or node not in activity.useful:
        targets = active_pointees(explanation, node)[:MAX_VERSIONS]
        answers = "\n\n".join(_why_node(explanation, target) for target in targets)
        return f"{label} is active: it may point to active memory.\n\n{answers}"
    return "\n".join(
        [
            f"{label} is active.",
            "  From an input:",
            *_steps(explanation, chain(activity.varied, node)[::-1]),
            "  To the output:",
            *_steps(explanation, chain(activity.useful, node)),
        ]
    )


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
    return naming.name_of(node) + (f" (line {span.line})" if span else "")
