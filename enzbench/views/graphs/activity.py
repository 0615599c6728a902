"""The flow graph of the activity analysis, a function at a time, grouped by loop."""

from collections.abc import Iterator
from functools import partial
from itertools import count

from enzbench.analysis import flows
from enzbench.analysis.flows import is_opaque, opaque_effects
from enzbench.analysis.memory import MemoryObject
from enzbench.inspection.explain.activity import memory_of, name_of, span_of
from enzbench.inspection.explain.derivative import Explanation, title_of
from enzbench.ir.core import Function, Op, Region, Role, Value
from enzbench.ir.opcodes import LOOPS, Effect
from enzbench.ir.types import PTR, is_float
from enzbench.views.graphs.model import Edge, Graph, Group, Node, Part, loop_title
from enzbench.views.readable.expressions import definition


def activity_graphs(explanation: Explanation) -> list[Graph]:
    return [_Drawing(explanation, function).graph for function in explanation.activity.functions]


class _Drawing:
    def __init__(self, explanation: Explanation, function: Function) -> None:
        self.explanation, self.activity, self.function = explanation, explanation.activity, function
        self.flows = [
            flow for flow in self.activity.flows if explanation.function_of.get(flow.op) is function
        ]
        # An integer is drawn if it meets a float; the rest is bookkeeping of loops and addresses.
        self.wanted = {
            end
            for flow in self.flows
            if any(isinstance(end, MemoryObject) or is_float(end.type) for end in (flow.source, flow.target))
            for end in (flow.source, flow.target)
        }
        self.allocated = {each.site: each for each in memory_of(explanation) if each.site}
        self.nodes: dict[flows.Node, Node] = {}
        self.calls: dict[Op, Node] = {}
        self.graph = Graph(function.name, Group(title_of(function)))

        members = self.graph.root.members
        members += [self.value(param, "", Part.ARGUMENT) for param in function.params if param.type != PTR]
        self.add_region(function.body, self.graph.root)
        links = list(self.links())
        linked = {end for link in links for end in link[:2]}
        arguments = self.activity.memory.arguments.values() if function is explanation.entry else ()
        outer = (m for m in memory_of(explanation) if m not in self.nodes)
        members[:0] = [self.memory(m, Part.ARGUMENT) for m in outer if m in linked or m in arguments]
        self.add_edges(links)
        for value in function.body.yields:
            returned = self.activity.memory.pointees(value) if value.type == PTR else [value]
            for node in filter(None, map(self.nodes.get, returned)):
                node.is_result = True

    def add_region(self, region: Region, group: Group) -> None:
        for op in region.ops:
            if op.origin.role is Role.CHECK:
                continue
            if op.code in LOOPS:
                loop = Group(loop_title(op))
                loop.members += [self.loop_value(op, v) for v in op.body.params if self.is_drawn(v)]
                self.add_region(op.body, loop)
                group.members += [loop] if loop.members else []
            else:
                for inner in op.regions:
                    self.add_region(inner, group)
            if op in self.allocated:
                group.members.append(self.memory(self.allocated[op], Part.WORK))
            if op.code == "call" and not is_opaque(op, self.activity.memory):
                group.members.append(self.call(op))
            else:
                group.members += [self.result(op, v) for v in op.results if self.is_drawn(v)]

    def is_drawn(self, value: Value) -> bool:
        if value.type == PTR:
            return False
        is_counter = value.op is None and bool(value.variable)
        return is_float(value.type) or is_counter or value in self.wanted or self.activity.is_active(value)

    def loop_value(self, loop: Op, param: Value) -> Node:
        is_counter = loop.code == "for" and param is loop.body.params[0]
        return self.value(param, ", counter" if is_counter else ", carried", Part.PLUMBING)

    def result(self, op: Op, value: Value) -> Node:
        if op.regions:
            return self.value(value, f", after the {'branch' if op.code == 'if' else 'loop'}", Part.PLUMBING)
        return self.value(value, f" = {defined_as(self.explanation, value)}", Part.WORK)

    def value(self, value: Value, how: str, part: Part) -> Node:
        return self.node(value, f"{name_of(self.explanation, value)}{how}", "", part)

    def memory(self, target: MemoryObject, part: Part) -> Node:
        return self.node(target, f"{name_of(self.explanation, target)}[ ]", " memory", part)

    def node(self, thing: flows.Node, label: str, suffix: str, part: Part) -> Node:
        activity = self.activity
        ends = {"input": activity.varied.get(thing), "output": activity.useful.get(thing)}
        end = " and ".join(word for word, reason in ends.items() if reason and reason.because is None)
        kind = "active" if activity.is_active(thing) else "constant"
        lines, spans = (label, end) if end else (label,), (span_of(self.explanation, thing),)
        self.nodes[thing] = Node(lines, kind + suffix, (thing,), spans, part=part)
        return self.nodes[thing]

    def call(self, op: Op) -> Node:
        callee = self.explanation.derivative.primal.functions[op.attrs["callee"]]
        results = ", ".join(name_of(self.explanation, result) for result in op.results)
        outputs: list[flows.Node] = [*op.results, *self.effects(op, writes=True)]
        is_active = any(map(self.activity.is_active, outputs))
        label = f"{results}{' = ' * bool(results)}{title_of(callee)}(…)"
        kind = "active" if is_active else "constant"
        node = self.calls[op] = Node((label,), kind, (op, *op.results), (op.origin.span,), opens=callee.name)
        self.nodes |= dict.fromkeys(op.results, node)
        return node

    def effects(self, call: Op, *, writes: bool) -> list[MemoryObject]:
        return opaque_effects(call, self.activity.memory, Effect.CHANGES if writes else Effect.SEES)

    def links(self) -> Iterator[tuple[flows.Node | Op, flows.Node | Op, bool]]:
        """Each flow as (from, to, whether it is blocked). A call stands for all that happens inside it."""
        for flow in self.flows:
            if flow.op not in self.calls:
                yield flow.source, flow.target, flow.blocked
        for op in self.calls:
            yield from ((source, op, False) for source in op.operands)
            yield from ((source, op, False) for source in self.effects(op, writes=False))
            yield from ((op, target, False) for target in self.effects(op, writes=True))

    def add_edges(self, links: list[tuple[flows.Node | Op, flows.Node | Op, bool]]) -> None:
        drawn: dict[object, Node] = {**dict(self.nodes.items()), **dict(self.calls.items())}
        order = dict(zip(self.graph.root.nodes(), count()))
        for source, target, blocked in dict.fromkeys(links):
            if source in drawn and target in drawn:
                tail, head = drawn[source], drawn[target]
                is_active = not blocked and tail.kind.startswith("active") and head.kind.startswith("active")
                is_carried = order[head] < order[tail] and not isinstance(target, MemoryObject)
                self.graph.edges.append(
                    Edge(tail, head, "active" if is_active else "constant", upwards=is_carried)
                )


def defined_as(explanation: Explanation, value: Value | None) -> str:
    """How the primal computes `value`, as in "x[i]" or "sin(%mul)"; nothing if no one operation does."""
    if value is None or value.op is None or value.op.regions:
        return ""
    return definition(value.op, partial(name_of, explanation))
