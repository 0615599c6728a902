"""Any control-flow graph becomes nested `if` and `while` regions.

Blocks are emitted in order along the dominator tree. While emitting we keep the *pending* jumps: the
blocks that control may be heading for, each with a flag that says whether it is. A block that is the
only one pending follows inline; any other goes under an `if` on its flag. So a `break` or an early
`return` is a jump that stays pending until its loop or function ends, and no code is copied.
"""

from dataclasses import dataclass, replace

from enzbench.diagnostics import CompileError
from enzbench.ir.builder import Builder, constant, twin, undefined
from enzbench.ir.cfg import Block, Edge, Graph
from enzbench.ir.core import Function, Op, Origin, Region, Value
from enzbench.ir.types import I1
from enzbench.normalize.exports import export_hidden_values
from enzbench.normalize.flow import Flow
from enzbench.normalize.versions import merge_versions, number_versions

DEEPEST_BRANCH = 12  # Deeper branches follow one another under flags, so that no pass recurses far.
DEEPEST_LOOP = 48
TRUE, FALSE = constant(I1, 1), constant(I1, 0)


@dataclass(frozen=True)
class Jump:
    taken: Value
    arguments: list[Value]


Pending = dict[Block, Jump]  # Exactly one is taken, unless there are none.


def structure(graph: Graph) -> Function:
    function = graph.function
    emitter = _Emitter(Flow(graph), graph.exit, Builder(function.body, Origin(function.span)))
    function.body.label = graph.blocks[0].label
    pending = emitter.sequence(graph.blocks[0], [], None)
    nothing: list[Value] = [undefined(result.type) for result in graph.exit.params]
    function.body.yields = pending[graph.exit].arguments if pending else nothing
    number_versions(function)
    export_hidden_values(function.body)
    return function


def _flag(pending: Pending, target: Block) -> Value:
    return FALSE if target not in pending else TRUE if len(pending) == 1 else pending[target].taken


class _Emitter:
    def __init__(self, flow: Flow, exit: Block, builder: Builder) -> None:
        self.flow, self.exit, self.builder = flow, exit, builder
        self.arguments: dict[Value, Value] = {}  # What each block's parameter stands for.
        self.branches = self.loops = 0  # How deep we are.

    def sequence(self, start: Block, arguments: list[Value], loop: Block | None) -> Pending:
        """Emits `start` and the blocks of `loop` that it dominates. Returns the jumps to any others."""
        pending = self._block(start, arguments, loop) if start is loop else self._node(start, arguments, loop)
        while self.branches < DEEPEST_BRANCH:
            ours = [
                block
                for block in pending
                if block is not self.exit
                and self.flow.level[block] is loop
                and self.flow.dominates(start, block)
            ]
            if not ours:
                break
            block = min(ours, key=self.flow.order.__getitem__)
            jump = pending.pop(block)
            if pending:
                self.builder.origin = replace(block.ops[0].origin, point=None) if block.ops else block.origin
                region, inner = self._nested(block, jump.arguments, loop)
                pending |= self._join(jump.taken, (region, inner), (Region(), pending), [*inner])
            else:
                pending = self._node(block, jump.arguments, loop)
        ops = self.builder.region.ops
        if not pending and not (ops and ops[-1].code == "unreachable"):
            self.builder.emit("unreachable", [])
        return pending

    def _nested(
        self, start: Block, arguments: list[Value], loop: Block | None, deeper: int = 1
    ) -> tuple[Region, Pending]:
        self.branches += deeper
        label = (
            start.label if start is loop or start not in self.flow.headers else ""
        )  # A loop takes its own.
        with self.builder.inside(Region(label=label)) as region, self.builder.at(self.builder.origin):
            pending = self.sequence(start, arguments, loop)
        self.branches -= deeper
        return region, pending

    def _node(self, block: Block, arguments: list[Value], loop: Block | None) -> Pending:
        """One block, or the whole loop that it heads."""
        if block not in self.flow.headers:
            return self._block(block, arguments, loop)
        if self.loops == DEEPEST_LOOP:
            message = f"loops are nested more than {DEEPEST_LOOP} deep"
            raise CompileError(message, block.origin.span, "move the inner loops into a function")
        outer, self.branches, self.loops = (
            self.branches,
            min(self.branches, DEEPEST_BRANCH - 2),
            self.loops + 1,
        )
        params = [twin(param) for param in block.params]
        body, pending = self._nested(block, params, block, deeper=0)
        self.branches, self.loops = outer, self.loops - 1
        body.params = params
        body.yields = [_flag(pending, block), *pending.pop(block).arguments]
        results = [twin(param) for param in params]
        self.builder.region.ops.append(
            Op("while", arguments, results, self.flow.loop_origin(block), {}, [body])
        )
        return pending

    def _block(self, block: Block, arguments: list[Value], loop: Block | None) -> Pending:
        for param, argument in zip(block.params, arguments, strict=True):
            self.arguments[param] = argument
            merge_versions(param, argument)
        for op in block.ops:
            op.operands = self._current(op.operands)
        self.builder.region.ops += block.ops
        self.builder.origin = block.origin
        if block.condition is None:
            return {edge.target: self._jump(edge) for edge in block.edges}
        (condition,) = self._current([block.condition])
        then, otherwise = block.edges
        dead_ends = [
            edge for edge in block.edges if self.flow.is_dead_end(edge.target) and edge.target is not loop
        ]
        if dead_ends:
            return self._guard(
                condition, block.edges, min(dead_ends, key=lambda edge: self.flow.size[edge.target])
            )
        sides = self._side(then, loop), self._side(otherwise, loop)
        return self._join(condition, *sides, [*{**sides[0][1], **sides[1][1]}])

    def _current(self, values: list[Value]) -> list[Value]:
        return [self.arguments.get(value, value) for value in values]

    def _jump(self, edge: Edge) -> Jump:
        return Jump(TRUE, self._current(edge.arguments))

    def _side(self, edge: Edge, loop: Block | None) -> tuple[Region, Pending]:
        target = edge.target
        if target is self.exit or len(self.flow.entrances[target]) > 1 or self.flow.level[target] is not loop:
            return Region(), {target: self._jump(edge)}
        if self.branches >= DEEPEST_BRANCH:
            return Region(), {target: self._jump(edge)}
        return self._nested(target, self._current(edge.arguments), loop)

    def _guard(self, condition: Value, edges: list[Edge], failing: Edge) -> Pending:
        """The dead end goes inside an `if`, and the normal path carries on after it."""
        outer, self.branches = self.branches, min(self.branches, DEEPEST_BRANCH - 2)
        dead_end, _ = self._nested(failing.target, self._current(failing.arguments), None)
        self.branches = outer
        self.builder.structured(
            "if", [condition], [dead_end if edge is failing else Region() for edge in edges]
        )
        return {edge.target: self._jump(edge) for edge in edges if edge is not failing}

    def _join(
        self,
        condition: Value,
        then: tuple[Region, Pending],
        otherwise: tuple[Region, Pending],
        targets: list[Block],
    ) -> Pending:
        """Emits an `if` that merges what is pending for `targets` at the ends of its two sides."""
        (left, first), (right, second) = then, otherwise
        op = Op("if", [condition], [], self.builder.origin, {}, [left, right])

        def either(a: Value, b: Value, model: Value) -> Value:
            if a is b:
                return a
            if (a, b) == (TRUE, FALSE):
                return condition
            if (a, b) == (FALSE, TRUE):
                return self.builder.op("xor", condition, TRUE, name="not")
            left.yields.append(a)
            right.yields.append(b)
            op.results.append(Value(model.type, model.name, op, model.variable))
            return op.results[-1]

        merged = {}
        for target in targets:
            flag = Value(I1, f"to.{target.label or 'block'}")
            jumps = first.get(target) or second[target], second.get(target) or first[target]
            arguments = list(map(either, jumps[0].arguments, jumps[1].arguments, target.params))
            merged[target] = Jump(either(_flag(first, target), _flag(second, target), flag), arguments)
        if left.ops or right.ops or op.results:
            self.builder.region.ops.append(op)
        return merged
