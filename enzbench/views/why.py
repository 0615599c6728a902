"""What the page's "why?" panel can say about each value, piece of memory and tape slot."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from enzbench.analysis import naming
from enzbench.analysis.activity import Reason
from enzbench.analysis.flows import Node
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.diagnostics import Span
from enzbench.inspection.explain.activity import active_pointees, computed_on, is_active, name_of, span_of
from enzbench.inspection.explain.derivative import Explanation
from enzbench.ir.core import Op, Role
from enzbench.ir.types import PTR
from enzbench.ir.writer import Line
from enzbench.plan.tape import Slot, TapePlan
from enzbench.views.code import Row
from enzbench.views.highlight import plain_llvm
from enzbench.views.links import Links
from enzbench.views.prose import sentence

Fact = dict[str, Any]
Detail = tuple[str, str, int | None]  # A label, a text, and the key of something to link to.


def facts(explanation: Explanation, shadow_rows: Sequence[Row], links: Links) -> dict[int, Fact]:
    """By key. A fact's "from" and "to" are the analysis's own links, which the page follows."""
    found: dict[int, Fact] = {}
    analysed = set(explanation.activity.functions)
    for target in explanation.activity.memory.objects:
        found[links.key(target)] = _about_node(
            explanation, target, f"{naming.name_of(target)}: {target.storage.value} memory", links
        )
    for line in explanation.primal_listing:
        for value, _ in line.defines:
            text = _text(line) if line.op else f"{value.type} {name_of(explanation, value)}"
            found[links.key(value)] = _about_node(explanation, value, text, links)
            if line.function not in analysed:
                found[links.key(value)] |= {
                    "rows": [("Reason", "A custom rule stands in for this function.", None)]
                }
        if line.op and links.key(line.op) not in found and not line.text.endswith(":"):
            found[links.key(line.op)] = _about_operation(explanation, line.op, _text(line), links)
    for call in dict.fromkeys(call for op in explanation.function_of for call in op.origin.calls):
        found[links.key(call)] = _about_inlined_call(explanation, call, links)
    for row in shadow_rows:
        if row.is_rule and row.things and (fact := found.get(links.key(row.things[0]))):
            fact["rules"] = list(dict.fromkeys([*fact.get("rules", ()), links.note("Rule", row.note)]))
    for plan in explanation.derivative.plans.values():
        _add_plan(explanation, plan, found, links)
    for fact in found.values():
        fact["rows"] = [(label, sentence(text), other) for label, text, other in fact["rows"]]
    return found


def _text(line: Line) -> str:
    return plain_llvm(line.text).strip()


def new_fact(name: str, text: str, kind: str, span: Span | None, links: Links) -> Fact:
    place = {"line": links.line(span), "where": f"line {span.line}"} if span else {}
    return {"name": name, "text": text, "kind": kind, "rows": [], **place}


def _about_node(explanation: Explanation, node: Node, text: str, links: Links) -> Fact:
    activity = explanation.activity
    kind = "active" if is_active(explanation, node) else "constant"
    name = naming.name_of(node)
    name += "[ ]" * (isinstance(node, MemoryObject) and name.isidentifier())
    fact = new_fact(name, text, kind, span_of(explanation, node), links)
    fact["verdict"] = kind
    if isinstance(node, MemoryObject):
        is_named = node.storage is Storage.ARGUMENT or (node.site and node.site.result.variable)
        fact |= {"variable": 1} if is_named else {}
    elif node.op and node.op.origin.role is Role.CHECK:
        fact["verdict"] = "check"
    elif node.variable and node.type != PTR:
        fact["variable"] = 1
        if (in_rules := naming.version_name(node)) != name:
            fact["rows"].append(("In rules", f"This value of `{name}` is written `{in_rules}`.", None))

    def link(reason: Reason) -> tuple[str, int | None]:
        return reason.text, None if reason.because is None else links.key(reason.because)

    if reason := activity.varied.get(node) or activity.cut_off.get(node):
        fact["from"] = link(reason)
    if reason := activity.useful.get(node):
        fact["to"] = link(reason)
    if kind == "constant":
        fact["rows"].append(("Reason", f"It {activity.why_constant(node).text}.", None))
    else:
        fact["rows"] += [("Points to", "", links.key(each)) for each in active_pointees(explanation, node)]
    return fact


def _about_inlined_call(explanation: Explanation, call: Span, links: Links) -> Fact:
    """The line of a call may have no operation left, as all lie on the lines of the callee."""
    values = [value for value in computed_on(explanation, call) if value in explanation.definitions]
    active = [value for value in values if value.type != PTR and is_active(explanation, value)]
    kind = "active" if active else "constant"
    fact = new_fact(call.subject, call.subject, kind, call, links)
    fact["verdict"] = kind
    fact["rows"].append(("Reason", "This call was inlined: its operations are on the callee's lines.", None))
    fact["rows"] += [("Its last value", "", links.key(value)) for value in (active or values)[-1:]]
    return fact


def _about_operation(explanation: Explanation, op: Op, text: str, links: Links) -> Fact:
    """A loop, a branch, or something without a result, such as a store."""
    name = {"for": "loop", "while": "loop", "if": "branch"}.get(op.code, op.code)
    fact = new_fact(name, f"The {name}" if op.regions else text, "primal", op.origin.span, links)
    for value in op.results:
        fact["rows"].append(("Gives", "", links.key(value)))
    if op.code == "store":
        stored, pointer = op.operands
        fact["rows"] += [("Stores", "", links.key(stored))] * (stored in explanation.definitions)
        fact["rows"] += [
            ("Into", "", links.key(each)) for each in explanation.activity.memory.pointees(pointer)
        ]
    return fact


def _add_plan(explanation: Explanation, plan: TapePlan, found: dict[int, Fact], links: Links) -> None:
    def add(thing: Hashable, detail: Detail) -> None:
        if thing is not None and (fact := found.get(links.key(thing))) and detail not in fact["rows"]:
            fact["rows"].append(detail)

    for slot in plan.slots:
        fact = new_fact(f"tape: {slot.name}", f"{slot.name}: {slot.size} bytes", "saved", slot.span, links)
        found[links.key(slot)] = fact | {
            "verdict": "on the tape",
            "rows": list(_details(explanation, slot, links)),
        }
        if needer := found.get(links.key(explanation.primal_op(slot.needed_by))):
            found[links.key(slot)]["rules"] = needer.get("rules", [])
        if not slot.bookkeeping:
            add(plan.primal_of.get(slot.value), ("Saved", slot.reason, links.key(slot)))
            add(explanation.primal_op(slot.destroyed_by), ("Overwrites", "", links.key(slot)))
    for recomputed in plan.recomputed:
        add(plan.primal_of.get(recomputed.value), ("Recomputed", recomputed.reason, None))
    for value in plan.kept:
        add(plan.primal_of.get(value), ("Kept", "It stays in a register until the reverse sweep.", None))


def _details(explanation: Explanation, slot: Slot, links: Links) -> Iterator[Detail]:
    yield "Reason", slot.reason, None
    for label, op in (("Needed by", slot.needed_by), ("Overwritten by", slot.destroyed_by)):
        if primal := explanation.primal_op(op):
            span = primal.origin.span
            yield (
                label,
                f"line {span.line}: {span.source.line(span.line).strip()}" if span else "",
                links.key(primal),
            )
    if slot.alternative:
        yield "Otherwise", slot.alternative, None
