"""Lays a graph out as a listing: one node in each row, and the edges in lanes down the left margin.

Graphviz spreads fifty lines of source over several screens' width. This is never wider than a pane, and it
has the form of Graphviz's JSON, in which y points up, so that `svg.py` draws both.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from enzbench.views.graphs.dot import FONT_SIZE, POINTS_PER_INCH, label_lines
from enzbench.views.graphs.model import Edge, Graph, Group, Node

ROW, NODE_HEIGHT, TITLE_HEIGHT = 24, 20, 20
INDENT = 10  # For each loop around a node.
LANE, ARROW, BEND = 9, 6, 4
CHARACTER = 0.61 * FONT_SIZE


def column(page: Graph) -> dict[str, Any]:
    nodes = list(page.root.nodes())
    lanes = _lanes(page, {node: row for row, node in enumerate(nodes)})
    margin = LANE * (max(lanes.values(), default=0) + 1) + 2 * ARROW
    longest = max((len(one_line(node)) for node in nodes), default=0)
    width = round(longest * CHARACTER) + 2 * INDENT
    corners: dict[Node, tuple[int, int]] = {}  # The middle of each node's left side.
    frames: list[tuple[str, int, int, int]] = []

    def place(group: Group, left: int, top: int) -> int:
        for member in group.members:
            if isinstance(member, Node):
                corners[member], top = (left, top - ROW // 2), top - ROW
            else:
                bottom = place(member, left + INDENT, top - 2 - TITLE_HEIGHT) - 2
                frames.append((member.title, left, bottom, top - 2))
                top = bottom - 2
        return top

    height = -place(page.root, margin, 0)
    right = max((left for left, _ in corners.values()), default=0) + width + INDENT
    objects: list[dict[str, Any]] = [
        {
            "name": f"cluster_{number}",
            "label": title,
            "bb": f"{left},{height + bottom},{right},{height + top}",
        }
        for number, (title, left, bottom, top) in enumerate(frames)
    ]
    corners = {node: (left, height + y) for node, (left, y) in corners.items()}
    size = {"width": width / POINTS_PER_INCH, "height": NODE_HEIGHT / POINTS_PER_INCH}
    objects += [
        {"name": f"n{number}", "pos": f"{left + width / 2},{y}", **size}
        for number, (left, y) in enumerate(corners.values())
    ]
    edges = [
        {
            "id": number,
            "pos": " ".join(_spline(edge, corners, margin - 2 * ARROW - LANE * lanes[edge.source])),
        }
        for number, edge in enumerate(page.edges)
    ]
    return {"bb": f"0,0,{right},{height}", "objects": objects, "edges": edges}


def one_line(node: Node) -> str:
    return ": ".join(label_lines(node, interactive=True))


def _lanes(page: Graph, rows: Mapping[Node, int]) -> dict[Node, int]:
    """All the edges from one node share a lane. The shortest are nearest to the nodes."""
    ends: dict[Node, list[int]] = {}
    for edge in page.edges:
        ends.setdefault(edge.source, [rows[edge.source]]).append(rows[edge.target])
    taken: list[set[int]] = [set() for _ in ends]
    lanes = {}
    for source in sorted(ends, key=lambda node: max(ends[node]) - min(ends[node])):
        passed = range(min(ends[source]), max(ends[source]) + 1)
        lanes[source] = next(lane for lane, used in enumerate(taken) if used.isdisjoint(passed))
        taken[lanes[source]].update(passed)
    return lanes


def _spline(edge: Edge, corners: Mapping[Node, tuple[int, int]], lane: int) -> Iterator[str]:
    """Out of the lower half of one node, along the lane, and into the upper half of the other."""
    (start, leaves), (end, enters) = corners[edge.source], corners[edge.target]
    leaves, enters = leaves - BEND, enters + BEND
    turn = BEND if enters > leaves else -BEND
    yield f"e,{end},{enters} {start},{leaves}"
    for x, y in (
        *[(lane + BEND, leaves)] * 3,
        *[(lane, leaves), (lane, leaves), (lane, leaves + turn)],
        *[(lane, enters - turn)] * 3,
        *[(lane, enters), (lane, enters), (lane + BEND, enters)],
        *[(end - ARROW, enters)] * 3,
    ):
        yield f"{x},{y}"
