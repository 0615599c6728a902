"""The graph that the tape planner cuts: what the reverse sweep needs, and what that is computed from."""

from math import isinf

from enzbench.analysis.nesting import Nesting
from enzbench.inspection.explain.activity import name_of
from enzbench.inspection.explain.derivative import Explanation, title_of
from enzbench.ir.core import Function, Op, Value
from enzbench.plan.tape import Candidate, TapePlan
from enzbench.views.graphs.activity import defined_as
from enzbench.views.graphs.model import PAGE_NODES, Edge, Graph, Group, Node, loop_title


def cut_graphs(explanation: Explanation) -> list[Graph]:
    functions = explanation.derivative.primal.functions
    return [
        _graph(explanation, functions[name], plan)
        for name, plan in explanation.derivative.plans.items()
        if plan.cut
    ]


def _graph(explanation: Explanation, function: Function, plan: TapePlan) -> Graph:
    graph = Graph(function.name, Group(title_of(function)))
    nesting, kept = Nesting(function.body), set(plan.kept)
    groups: dict[Op, Group] = {}
    nodes: dict[Value, Node] = {}
    for candidate in sorted(plan.cut, key=lambda each: explanation.place_of(plan.primal_of.get(each.value))):
        primal = plan.primal_of.get(candidate.value)
        group = graph.root
        for loop in reversed(nesting.loops_around(primal)) if primal else ():
            if loop not in groups:
                groups[loop] = Group(loop_title(loop))
                group.members.append(groups[loop])
            group = groups[loop]
        nodes[candidate.value] = _node(explanation, candidate, primal, candidate.value in kept)
        group.members.append(nodes[candidate.value])
    for candidate in plan.cut:
        kind = "recomputed" if candidate.recomputed else "constant"
        sources = (nodes[operand] for operand in candidate.operands if operand in nodes)
        graph.edges += [Edge(source, nodes[candidate.value], kind) for source in sources]
    if len(plan.cut) < PAGE_NODES:  # In a larger graph, so many edges into one node would hide the rest.
        graph.root.members.append(sweep := Node(("reverse", "sweep"), "reverse"))
        graph.edges += [Edge(nodes[each.value], sweep, "reverse") for each in plan.cut if each.needed]
    return graph


def _node(explanation: Explanation, candidate: Candidate, primal: Value | None, is_kept: bool) -> Node:
    value = candidate.value
    is_copy = primal is not None and "'" not in value.name
    name = name_of(explanation, primal) if primal and is_copy else f"%{value.name}"
    how = defined_as(explanation, primal) if is_copy else ""
    redo = "cannot redo" if isinf(candidate.recompute_cost) else f"redo {_cost(candidate.recompute_cost)}"
    kind = "saved" if candidate.saved else "recomputed" if candidate.recomputed else "constant"
    costs = f"save {_cost(candidate.save_cost)}, {redo}" if candidate.save_cost else "outside every loop"
    lines = (f"{name} = {how}" if how and how != name else name, "stays in a register" if is_kept else costs)
    things, spans = ((primal,), (explanation.span_of(primal),)) if primal else ((), ())
    return Node(lines, "kept" if is_kept else kind, things, spans)


def _cost(cost: float) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if cost >= size:
            return f"{cost / size:.3g}{unit}"
    return f"{cost:.3g}"
