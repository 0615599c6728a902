"""Which values and memory need derivatives, and why.

A node is *varied* if it depends on a differentiated input, and *useful* if it reaches a differentiated
output. It is *active* if it is both. Each is one breadth-first search of the flow graph, so following
`Reason.because` gives a shortest chain.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from enzbench.analysis.flows import Flow, Node, flows_of, transparent_functions
from enzbench.analysis.kinds import Kind, Kinds
from enzbench.analysis.memory import Memory, MemoryObject, Storage, analyse_memory
from enzbench.analysis.naming import name_of
from enzbench.analysis.nesting import is_literal
from enzbench.analysis.request import Mode, Request, Use
from enzbench.ir.core import Function, Module, Op, Value
from enzbench.ir.types import PTR, is_float


@dataclass(frozen=True)
class Reason:
    text: str  # Completes a sentence about the node: "is loaded from x".
    because: Node | None = None  # One step nearer to the input (varied) or to the output (useful).
    op: Op | None = None


@dataclass(frozen=True)
class Activity:
    memory: Memory
    kinds: Kinds
    functions: Sequence[Function]  # Those whose bodies are analysed, the entry first.
    flows: Sequence[Flow]  # Blocked ones too.
    varied: Mapping[Node, Reason]
    useful: Mapping[Node, Reason]
    # Nodes that would be varied but for a blocked flow, with chains that lead back to it.
    cut_off: Mapping[Node, Reason]
    shadowless: frozenset[MemoryObject]  # Memory that can have no shadow, such as a constant argument.

    def is_active(self, node: Node) -> bool:
        """A pointer is active if it may point to active memory."""
        if isinstance(node, Value) and node.type == PTR:
            return any(map(self.is_active, self.memory.pointees(node)))
        return node in self.varied and node in self.useful

    @cached_property
    def active_ops(self) -> frozenset[Op]:
        """The operations through which a derivative flows."""
        smooth = (flow for flow in self.flows if not flow.blocked)
        return frozenset(
            flow.op for flow in smooth if self.is_active(flow.source) and self.is_active(flow.target)
        )

    def why_constant(self, node: Node) -> Reason:
        if node in self.varied:
            return Reason("depends on a differentiated input, but reaches no differentiated output smoothly")
        if node in self.cut_off:
            return self.cut_off[node]
        if node in self.shadowless:
            return Reason("is constant memory, with no shadow")
        if isinstance(node, Value) and node.type == PTR:
            return Reason("points to no active memory")
        if isinstance(node, Value) and not is_float(node.type):
            return Reason("is an integer")
        if node in self.functions[0].params or node in self.memory.arguments.values():
            return Reason("is an argument that is not differentiated")
        return Reason("depends on no differentiated input")

    def lost_stores(self) -> list[Flow]:
        """Stores of varied data into shadowless memory from which it goes on to the output."""
        return [
            flow
            for flow in self.flows
            if not flow.blocked and flow.source in self.varied
            if flow.target in self.shadowless and flow.target in self.useful
        ]


def analyse_activity(module: Module, request: Request) -> Activity:
    memory = analyse_memory(module, request.function, request.disjoint)
    kinds = Kinds(memory, request.elements)
    functions = transparent_functions(memory)
    ops = (
        op for function in functions if function.name not in module.inactive for op in function.body.walk()
    )
    flows = [flow for op in ops for flow in flows_of(op, memory, kinds)]
    shadowless = frozenset(
        target for target in memory.objects if not _can_have_shadow(target, memory, kinds, request)
    )
    smooth = [flow for flow in flows if not flow.blocked]
    inputs, outputs = _ends(memory, request)
    varied = _search(inputs, (flow for flow in smooth if flow.target not in shadowless), _forwards)
    useful = _search(outputs, smooth, _backwards)
    stops = {
        flow.target: _forwards(flow)[2]()
        for flow in flows
        if flow.source in varied and flow.target not in varied
    }
    cut_off = _search(stops, (flow for flow in flows if flow.target not in varied), _forwards)
    return Activity(memory, kinds, functions, flows, varied, useful, cut_off, shadowless)


def _can_have_shadow(target: MemoryObject, memory: Memory, kinds: Kinds, request: Request) -> bool:
    if target.param is not None:
        return request.params[target.param] is not Use.CONSTANT
    if target.storage is Storage.GLOBAL:
        defined = memory.module.globals[target.name].initializer is not None
        return (defined or target.name in memory.module.shadows) and target.name not in memory.module.inactive
    if target.storage is Storage.EARLIER:
        # Its shadows are made on entry: one pointer deep, and for one reverse sweep.
        return Kind.POINTER not in kinds.inside(target) and request.mode is not Mode.SPLIT
    return target.is_local


def _ends(memory: Memory, request: Request) -> tuple[dict[Node, Reason], dict[Node, Reason]]:
    """Where derivatives enter and leave."""
    entry = memory.functions[0]
    inputs: list[Node] = []
    outputs: list[Node] = []
    for k, (param, use) in enumerate(zip(entry.params, request.params, strict=True)):
        if use not in {Use.CONSTANT, Use.SCRATCH}:
            inputs += [memory.arguments[k], memory.reached[k]] if param.type == PTR else [param]
        if use in {Use.ACTIVE, Use.NO_NEED} and param.type == PTR:
            outputs += memory.closure([memory.arguments[k]])
    for result, use in zip(entry.body.yields, request.results, strict=True):
        if use is not Use.CONSTANT:
            is_pointer = result.type == PTR
            outputs += (
                memory.closure(memory.pointees(result)) if is_pointer else [result][is_literal(result) :]
            )
    given = [target for name, target in memory.globals.items() if name in memory.module.shadows]
    return (
        dict.fromkeys([*inputs, *given], Reason("is a differentiated input")),
        dict.fromkeys([*outputs, *given], Reason("is a differentiated output")),
    )


# A flow as (from, to, the reason to record).
_Step = tuple[Node, Node, Callable[[], Reason]]


def _forwards(flow: Flow) -> _Step:
    return (
        flow.source,
        flow.target,
        lambda: Reason(flow.how.format(name_of(flow.source)), flow.source, flow.op),
    )


def _backwards(flow: Flow) -> _Step:
    def reason() -> Reason:
        return Reason(f"reaches {name_of(flow.target)}, which {flow.how.format('it')}", flow.target, flow.op)

    return flow.target, flow.source, reason


def _search(
    starts: Mapping[Node, Reason], flows: Iterable[Flow], direction: Callable[[Flow], _Step]
) -> dict[Node, Reason]:
    steps: dict[Node, list[_Step]] = defaultdict(list)
    for step in map(direction, flows):
        steps[step[0]].append(step)
    found = dict(starts)
    pending = deque(starts)
    while pending:
        for _, node, reason in steps[pending.popleft()]:
            if node not in found:
                found[node] = reason()
                pending.append(node)
    return found
