"""The activity graph at the level of the source: a node for each input and line, which unfolds into IR."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from enzbench.diagnostics import Span
from enzbench.views.graphs.model import PAGE_NODES, Edge, Graph, Group, Node, Part, merged_edges


def by_line(graph: Graph) -> list[Graph]:
    """The graph of `graph`'s lines; then all its IR, if that fits a page; then the IR behind each line."""
    inside: dict[Node, Group] = {}
    root = Group(graph.root.title, list(_members(graph.root, inside)))
    drawn_as = {node: drawn for drawn, group in inside.items() for node in group.nodes()}
    edges = [edge for edge in merged_edges(_direct(graph), drawn_as) if edge.source is not edge.target]
    if returned := [node for node in graph.root.nodes() if node.is_result]:
        root.members.append(result := Node(("result",), _kind_of(returned), returned[0].things))
        sources = dict.fromkeys(drawn_as[each] for node in returned for each in _makers(graph, node))
        edges += [Edge(source, result, _kind_of([source], within=result.kind)) for source in sources]
    linked = {end for edge in edges for end in (edge.source, edge.target)}
    root = _without(root, {node for node in inside if node.opens and node.kind == "constant"} - linked)
    whole = replace(graph, name=None, root=Group("all its IR", graph.root.members), depth=1)
    fits = sum(1 for _ in graph.root.nodes()) <= PAGE_NODES
    parts = [_part(graph, inside[node]) for node in root.nodes() if node.opens]
    return [Graph(graph.name, root, edges, in_column=True), *[whole] * fits, *parts]


def _members(group: Group, inside: dict[Node, Group]) -> Iterator[Node | Group]:
    """The group's arguments, lines and loops, in order. `inside` is given what each node stands for."""
    found: dict[Node | Group | Span | None, list[Node | Group]] = {}
    for member in group.members:
        if isinstance(member, Group):
            places = {_place(node) for node in member.nodes()}
            # A loop within one line is how an operation on arrays is done.
            found.setdefault(places.pop() if len(places) == 1 else member, []).append(member)
        elif member.part is not Part.PLUMBING:
            found.setdefault(member if member.part is Part.ARGUMENT else _place(member), []).append(member)
    for key, members in found.items():
        if isinstance(key, Group):
            yield Group(key.title, list(_members(key, inside)))
            continue
        part = Group("", members)
        if isinstance(key, Node):
            node = key
        else:
            part.title = f"line {key.line}" if key else "no line"
            text = f"{key.line}: {key.source.line(key.line).strip()}" if key else part.title
            node = Node((text,), _kind_of(list(part.nodes())), spans=(key,), opens=part)
        inside[node] = part
        yield node


def _place(node: Node) -> Span | None:
    return next((Span(span.source, span.line) for span in node.spans if span), None)


def _kind_of(nodes: Sequence[Node], within: str = "active") -> str:
    return within if any(node.kind.startswith("active") for node in nodes) else "constant"


def _direct(graph: Graph) -> Iterator[Edge]:
    """The edges as they would be if loops and branches handed values on without a node of their own."""
    for edge in graph.edges:
        if edge.target.part is not Part.PLUMBING:
            for source in _makers(graph, edge.source):
                yield Edge(source, edge.target, _kind_of([source], within=edge.kind))


def _makers(graph: Graph, node: Node) -> list[Node]:
    """Where the value of `node` was computed."""
    reached = [node]
    for each in reached:
        if each.part is Part.PLUMBING:
            sources = (edge.source for edge in graph.touching.get(each, ()) if edge.target is each)
            reached += [source for source in dict.fromkeys(sources) if source not in reached]
    return [each for each in reached if each.part is not Part.PLUMBING]


def _without(group: Group, unwanted: set[Node]) -> Group:
    kept = [_without(m, unwanted) if isinstance(m, Group) else m for m in group.members if m not in unwanted]
    return Group(group.title, [member for member in kept if isinstance(member, Node) or member.members])


def _part(graph: Graph, line: Group) -> Graph:
    edges = dict.fromkeys(edge for node in line.nodes() for edge in graph.touching.get(node, ()))
    return Graph(line, line, list(edges), in_column=True, depth=1)
