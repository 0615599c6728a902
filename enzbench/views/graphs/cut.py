"""The graph that the tape planner cuts: what the reverse sweep needs, and what that is computed from."""

from math import isinf

from enzbench.analysis.nesting import Nesting
from enzbench.inspection.explain import Explanation, title_of
from enzbench.inspection.explain_activity import name_of
from enzbench.ir.core import Function, Op, Value
from enzbench.plan.tape import Candidate, TapePlan
from enzbench.views.graphs.activity import defined_as
from enzbench.views.graphs.model import Edge, Graph, Group, Node, loop_title


def cut_graphs(explanation: Explanation) -> list[Graph]:
    functions = explanation.derivative.primal.functions
    return [
        _graph(explanation, functions[name], plan)
        for name, plan in explanation.derivative.plans.items()
        if plan.cut
    ]


def _graph(explanation: Explanation, function: Function, plan: TapePlan) -> Graph:
    graph = Graph(function.name, Group(title_of(function)), sideways=True)
    nesting = Nesting(function.body)
    kept = set(plan.kept)
    groups: dict[Op, Group] = {}
    nodes: dict[Value, Node] = {}
    for candidate in plan.cut:
        primal = plan.primal_of.get(candidate.value)
        group = graph.root
        for loop in reversed(nesting.loops_around(primal)) if primal else ():
            if loop not in groups:
                groups[loop] = Group(loop_title(loop))
                group.members.append(groups[loop])
            group = groups[loop]
        nodes[candidate.value] = _node(explanation, candidate, primal, candidate.value in kept)
        group.members.append(nodes[candidate.value])
    sweep = Node(("reverse", "sweep"), "reverse")
    graph.root.members.append(sweep)
    for candidate in plan.cut:
        node = nodes[candidate.value]
        for operand in filter(nodes.__contains__, candidate.operands):
            graph.edges.append(
                Edge(nodes[operand], node, "recomputed" if candidate.recomputed else "constant")
            )
        if candidate.needed:
            graph.edges.append(Edge(node, sweep, "reverse"))
    return graph


def _node(explanation: Explanation, candidate: Candidate, primal: Value | None, is_kept: bool) -> Node:
    value = candidate.value
    name = name_of(explanation, primal) if primal and "'" not in value.name else f"%{value.name}"
    how = "" if "'" in value.name else defined_as(explanation, primal)
    redo = "cannot redo" if isinf(candidate.recompute_cost) else f"redo {_cost(candidate.recompute_cost)}"
    kind = "saved" if candidate.saved else "recomputed" if candidate.recomputed else "constant"
    span = explanation.span_of(primal) if primal else value.op and value.op.origin.span
    lines = (
        f"{name} = {how}" if how else name,
        "stays in a register" if is_kept else f"save {_cost(candidate.save_cost)}, {redo}",
    )
    return Node(lines, "kept" if is_kept else kind, (primal,) if primal else (), (span,))


def _cost(cost: float) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if cost >= size:
            return f"{cost / size:.3g}{unit}"
    return f"{cost:.3g}"
