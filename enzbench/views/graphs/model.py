"""A graph to draw, and its folding into pages that each fit a screen."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from enzbench.diagnostics import Span
from enzbench.ir.core import Op

PAGE_NODES = 36  # More than this in one picture cannot be read without zooming.
PAGE_NEIGHBOURS = 8  # Nodes from outside an opened fold that are drawn with it.


class Part(Enum):
    """The part that a node plays in the source."""

    ARGUMENT = auto()  # Or a global.
    WORK = auto()  # Some line computes it.
    PLUMBING = auto()  # A loop or a branch only hands it on.


@dataclass(eq=False)
class Node:
    lines: tuple[str, ...]
    kind: str  # A key of `dot.LOOKS`.
    things: tuple[Hashable, ...] = ()
    spans: tuple[Span | None, ...] = ()
    opens: Hashable = None  # The page behind it: a called function's name, or a folded group.
    part: Part = Part.WORK
    is_result: bool = False


@dataclass(frozen=True)
class Edge:
    source: Node
    target: Node
    kind: str
    label: str = ""
    upwards: bool = False  # Its target belongs above its source.


@dataclass(eq=False)
class Group:
    """A loop, or a whole function."""

    title: str
    members: list[Node | Group] = field(default_factory=list)

    def nodes(self) -> Iterator[Node]:
        for member in self.members:
            yield from member.nodes() if isinstance(member, Group) else [member]


@dataclass
class Graph:
    name: Hashable  # What `Node.opens` calls it.
    root: Group
    edges: list[Edge] = field(default_factory=list)
    beside: list[tuple[Node, Node]] = field(default_factory=list)  # Pairs to draw at the same height.
    framed: bool = True  # Whether groups are drawn, or serve only for folding.
    in_column: bool = False  # Laid out as a listing, which needs no folding, and not by Graphviz.
    depth: int = 0  # How many folds were opened to reach it.

    @cached_property
    def touching(self) -> dict[Node, list[Edge]]:
        """The edges at each node, once the graph is complete."""
        found: dict[Node, list[Edge]] = {}
        for edge in self.edges:
            found.setdefault(edge.source, []).append(edge)
            found.setdefault(edge.target, []).append(edge)
        return found


def loop_title(loop: Op) -> str:
    counter = loop.body.params[0].variable if loop.code == "for" else ""
    span = loop.origin.span
    return (f"for {counter}" if counter else "loop") + (f", line {span.line}" if span else "")


def pages(graph: Graph) -> list[Graph]:
    """An overview in which what does not fit is folded, then a page for each fold."""

    def page_and_folds(name: Hashable, group: Group, depth: int) -> Iterator[Graph]:
        root, folds = (group, {}) if graph.in_column else _fold(group)
        drawn_as = {node: node for node in root.nodes() if node not in folds}
        drawn_as |= {node: fold for fold, inside in folds.items() for node in inside.nodes()}
        edges = [edge for node in drawn_as for edge in graph.touching.get(node, ())]
        root, neighbours = _with_neighbours(root, edges, drawn_as)
        beside = [pair for pair in graph.beside if all(drawn_as.get(node) is node for node in pair)]
        edges = merged_edges(edges, drawn_as | neighbours)
        yield replace(graph, name=name, root=root, edges=edges, beside=beside, depth=depth)
        for inside in folds.values():
            yield from page_and_folds(inside, inside, depth + 1)

    root = graph.root if graph.in_column else _in_runs(graph.root)
    return list(page_and_folds(graph.name, root, graph.depth))


def _in_runs(group: Group) -> Group:
    """A copy in which long straight code, which has no loop to fold by, is grouped into runs."""
    members = [_in_runs(member) if isinstance(member, Group) else member for member in group.members]
    while len(members) > PAGE_NODES:
        step = 2 * PAGE_NODES // 3
        runs = [Group("", members[start : start + step]) for start in range(0, len(members), step)]
        for number, run in enumerate(runs, 1):
            lines = [span.line for node in run.nodes() for span in node.spans if span]
            run.title = f"part {number}" + (f", lines {min(lines)}–{max(lines)}" if lines else "")
        members = list(runs)
    return Group(group.title, members)


def _fold(group: Group) -> tuple[Group, dict[Node, Group]]:
    """Opens the groups inside `group`, outermost first, while they fit. Each of the rest becomes a node."""
    root = Group(group.title, list(group.members))
    room = PAGE_NODES - len(root.members)
    folds: dict[Node, Group] = {}
    pending = deque([root])
    while pending:
        members = pending.popleft().members
        for position, member in enumerate(members):
            if isinstance(member, Node):
                continue
            if len(member.members) - 1 <= room:
                room -= len(member.members) - 1
                members[position] = opened = Group(member.title, list(member.members))
                pending.append(opened)
            else:
                members[position] = fold = _folded(member)
                folds[fold] = member
    return root, folds


def _folded(group: Group) -> Node:
    inside = list(group.nodes())
    things = tuple(thing for node in inside for thing in node.things)
    spans = tuple(span for node in inside for span in node.spans)
    return Node((group.title, f"{len(inside)} nodes"), "fold", things, spans, opens=group)


def _with_neighbours(
    root: Group, edges: list[Edge], inside: dict[Node, Node]
) -> tuple[Group, dict[Node, Node]]:
    """Adds the nodes of other pages that this one is joined to; past a few, one node stands for the rest."""
    ends = (node for edge in edges for node in (edge.source, edge.target))
    outside = list(dict.fromkeys(node for node in ends if node not in inside))
    if not outside:
        return root, {}
    drawn_as = {node: replace(node, lines=node.lines[:1], kind="outside") for node in outside}
    if rest := outside[PAGE_NEIGHBOURS:]:
        drawn_as |= dict.fromkeys(rest, Node((f"{len(rest)} more outside",), "outside"))
    sources = dict.fromkeys(drawn_as[edge.source] for edge in edges if edge.source in drawn_as)
    targets = dict.fromkeys(node for node in drawn_as.values() if node not in sources)
    return Group(root.title, [*sources, root, *targets]), drawn_as


def merged_edges(edges: Iterable[Edge], drawn_as: dict[Node, Node]) -> list[Edge]:
    """One edge for each pair of drawn nodes, leaving out those inside a fold."""
    merged: dict[tuple[Node, Node], Edge] = {}
    for edge in sorted(edges, key=lambda edge: edge.kind == "constant"):
        source, target = drawn_as[edge.source], drawn_as[edge.target]
        if source is not target or source is edge.source:
            merged.setdefault((source, target), replace(edge, source=source, target=target))
    return list(merged.values())
