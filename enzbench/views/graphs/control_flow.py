"""The derivative's basic blocks: the forward sweep runs down, and its reversed twin runs up beside it."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from enzbench.ir.core import Function, Op, Role
from enzbench.ir.opcodes import is_guard
from enzbench.ir.writer import Line
from enzbench.views.code import MARGINS, Subjects
from enzbench.views.graphs.model import Edge, Graph, Group, Node, loop_title

_TARGET = re.compile(r'label %("[^"]*"|[^\s,]+)')
_REVERSE_ROLES = (Role.ADJOINT, Role.TAPE_READ, Role.RECOMPUTED)


@dataclass(eq=False)
class Block:
    label: str
    owner: Op | None  # The loop or branch that it is the body, a side or the end of.
    lines: list[Line] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)

    @property
    def ops(self) -> list[Op]:
        return list(dict.fromkeys(line.op for line in self.lines if line.op and not line.op.regions))

    @property
    def is_reversed(self) -> bool:
        if self.owner:
            return self.owner.origin.role in _REVERSE_ROLES
        roles = {op.origin.role for op in self.ops}
        return self.label.startswith("invert") or (Role.PRIMAL not in roles and Role.ADJOINT in roles)


def control_flow_graph(
    name: str, title: str, lines: Sequence[Line], subjects: Subjects, opens: Callable[[Op], Hashable]
) -> Graph:
    """One graph of the functions in `lines`, which were all generated from the function `name`."""
    functions = dict.fromkeys(line.function for line in lines if line.function)
    blocks = [block for function in functions for block in _blocks(function, lines)]
    nodes = {block: _node(block, subjects, opens) for block in blocks}
    order = {block: position for position, block in enumerate(blocks)}
    graph = Graph(name, _grouped(title, list(functions), nodes), framed=False)
    for block in blocks:
        for successor in block.successors:
            is_back = order[successor] <= order[block]
            kind, upwards = nodes[successor].kind, is_back != successor.is_reversed
            graph.edges.append(Edge(nodes[block], nodes[successor], kind, upwards=upwards))
    graph.beside = [(nodes[forward], nodes[reverse]) for forward, reverse in _twins(blocks)]
    graph.edges += [Edge(*pair, "twin") for pair in graph.beside]
    return graph


def _blocks(function: Function, lines: Sequence[Line]) -> list[Block]:
    """The blocks as the writer printed them, except that a run-time check does not end one."""
    checks = {inner for op in function.body.walk() if is_guard(op) for inner in op.walk()}
    blocks: dict[str, Block] = {}
    targets: list[tuple[Block, str]] = []
    for line in lines:
        if line.function is not function or line.op in checks:
            continue
        if line.text.endswith(":"):
            block = blocks[line.text[:-1]] = Block(line.text[:-1].strip('"'), line.op)
        elif line.text.startswith(" "):
            block.lines.append(line)
            targets += [(block, label) for label in _TARGET.findall(line.text)]
    for block, label in targets:
        block.successors.append(blocks[label])
    return list(blocks.values())


def _node(block: Block, subjects: Subjects, opens: Callable[[Op], Hashable]) -> Node:
    ops = [op for op in block.ops if op.origin.role is not Role.CHECK]
    counts = Counter(op.origin.role.value for op in ops)
    summary = ", ".join(f"{counts[role]} {MARGINS[role] or role}" for role in MARGINS if role in counts)
    owners = [block.owner] if block.owner else []
    return Node(
        (block.label, summary) if summary else (block.label,),
        "reverse" if block.is_reversed else "forward",
        tuple(thing for op in [*owners, *ops] for thing in subjects(op)),
        tuple(op.origin.span for op in [*owners, *ops]),
        next(filter(None, map(opens, ops)), None),
    )


def _twins(blocks: Sequence[Block]) -> Iterator[tuple[Block, Block]]:
    """What leads into a loop or branch is undone by what follows its reversed copy, and the other way."""
    start: dict[Op, Block] = {}
    end: dict[Op, Block] = {}
    for block in blocks:
        start |= {line.op: block for line in block.lines if line.op and line.op not in start}
        if block.owner:
            end[block.owner] = block
    forward = {op.origin.primal: op for op in end if op.origin.role is Role.PRIMAL}
    couples = [(forward[op.origin.primal], op) for op in end if _reverses(op, forward)]
    pairs = [pair for ours, its in couples for pair in ((start[ours], end[its]), (end[ours], start[its]))]
    for ours, its in couples:
        for region, reverse in zip(ours.regions, its.regions, strict=False):
            firsts = [next((start[op] for op in r.ops if op in start), None) for r in (region, reverse)]
            pairs += [(firsts[0], firsts[1])] if firsts[0] and firsts[1] else []
    taken: set[Block] = set()
    for left, right in pairs:
        if right.is_reversed and not left.is_reversed and taken.isdisjoint((left, right)):
            taken |= {left, right}
            yield left, right


def _reverses(op: Op, forward: dict[Op | None, Op]) -> bool:
    return op.origin.role is Role.ADJOINT and op.origin.primal is not None and op.origin.primal in forward


def _grouped(title: str, functions: Sequence[Function], nodes: dict[Block, Node]) -> Group:
    """A loop and its reversed copy fold together."""
    root = Group(title)
    groups: dict[Op, Group] = {}
    home: dict[Op | None, Group] = {None: root}  # The group in which an operation starts and ends.

    def visit(ops: Sequence[Op], outer: Group) -> None:
        for op in ops:
            home[op] = inner = outer
            if op.code in ("for", "while"):
                if (primal := op.origin.primal or op) not in groups:
                    groups[primal] = Group(loop_title(op))
                    outer.members.append(groups[primal])
                inner = groups[primal]
            for region in op.regions:
                visit(region.ops, inner)

    for function in functions:
        visit(function.body.ops, root)
    last = {block.owner: block for block in nodes}
    for block, node in nodes.items():
        owner = block.owner
        inside = groups.get(owner.origin.primal or owner) if owner and last[owner] is not block else None
        (inside or home[owner]).members.append(node)
    return root
