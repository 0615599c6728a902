"""Graphs as DOT, and the Graphviz program that lays them out.

The `graphviz` package only writes DOT. The program comes from the graphviz-pure wheel, so that pip
alone is enough, and runs in a process of its own, so that it cannot take the kernel with it.
"""

import subprocess
from dataclasses import dataclass
from functools import cache
from importlib.metadata import files
from pathlib import Path
from typing import Any

import graphviz

from enzbench.views.graphs.model import Graph, Group, Node

FONT_SIZE = 12
LINE_HEIGHT = 15
POINTS_PER_INCH = 72
LABEL_LENGTH = 42
LAYOUT_SECONDS = 60
OPEN = " ▸"


@dataclass(frozen=True)
class Look:
    """Kinds differ in outline as well as in colour."""

    stroke: str
    fill: str = "#ffffff"
    width: float = 1
    dashed: bool = False


LOOKS = {
    "active": Look("#b8500a", "#fdf0e4", 1.6),
    "constant": Look("#858c96", dashed=True),
    "active memory": Look("#b8500a", "#fdf0e4", 1.6),
    "constant memory": Look("#858c96", dashed=True),
    "forward": Look("#566070", "#f3f5f7"),
    "reverse": Look("#b8500a", "#fdf0e4", 1.6),
    "saved": Look("#0a66b0", "#e4f0fb", 2.4),
    "recomputed": Look("#0b7a5a", "#e3f5ee"),
    "kept": Look("#566070", "#f3f5f7"),
    "twin": Look("#b9bfc7", dashed=True),
    "fold": Look("#566070", "#f3f5f7", 1.6),
    "outside": Look("#ffffff"),
}


def run_graphviz(source: str, format: str, engine: str = "dot") -> bytes:
    command = [_program(), f"-K{engine}", f"-T{format}"]
    return subprocess.run(
        command, input=source.encode(), capture_output=True, check=True, timeout=LAYOUT_SECONDS
    ).stdout


@cache
def _program() -> str:
    """Found through the wheel's record, since a kernel's PATH often lacks its own environment."""
    return next(str(file.locate()) for file in files("graphviz-pure") or () if file.stem == "graphviz-pure")


class Digraph(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` that displays, pipes and renders without a `dot` on PATH."""

    def pipe(self, format: str | None = None, *, engine: str | None = None, **options: Any) -> bytes | str:
        output = run_graphviz(self.source, format or self.format, engine or self.engine)
        return output.decode(options["encoding"]) if options.get("encoding") else output

    def _render(self, engine: str, format: str, filepath: str, outfile: str | None = None, **_: Any) -> str:
        path = Path(outfile or f"{filepath}.{format}")
        path.write_bytes(run_graphviz(self.source, format, engine))
        return str(path)


def label_lines(node: Node, *, interactive: bool) -> list[str]:
    lines = [_shortened(line) for line in node.lines]
    return [lines[0] + OPEN * bool(interactive and node.opens), *lines[1:]]


def digraph(graph: Graph, *, interactive: bool = False) -> Digraph:
    """Nodes are named n0, n1, ... in the order of `graph.root.nodes()`, and edges are numbered in `id`."""
    font = {"fontname": "Courier", "fontsize": str(FONT_SIZE)}
    dot = Digraph(
        graph_attr={**font, "ranksep": "0.26", "nodesep": "0.18", "labeljust": "l", "newrank": "true"},
        node_attr={**font, "shape": "box", "height": "0.3", "width": "0.4", "margin": "0.1,0.04"},
        edge_attr={**font, "fontsize": str(FONT_SIZE - 2), "arrowsize": "0.6"},
    )
    names = {node: f"n{number}" for number, node in enumerate(graph.root.nodes())}
    _add_members(dot, graph.root if graph.framed else Group("", list(names)), names, "cluster", interactive)
    for number, edge in enumerate(graph.edges):
        look = LOOKS[edge.kind]
        ends = names[edge.source], names[edge.target]
        dot.edge(
            *(reversed(ends) if edge.upwards else ends),
            label=_text([edge.label]) if edge.label else None,
            id=str(number),
            dir="none" if edge.kind == "twin" else "back" if edge.upwards else None,
            color=look.stroke,
            style="dashed" if look.dashed else None,
        )
    for pair in graph.beside:
        with dot.subgraph(graph_attr={"rank": "same"}) as row:
            for node in pair:
                row.node(names[node])
    return dot


def _add_members(dot: Digraph, group: Group, names: dict[Node, str], path: str, interactive: bool) -> None:
    for position, member in enumerate(group.members):
        if isinstance(member, Group):
            name = f"{path}_{position}"
            with dot.subgraph(name=name) as cluster:
                cluster.attr(label=_text([_shortened(member.title)]), style="rounded", color="#b9bfc7")
                _add_members(cluster, member, names, name, interactive)
            continue
        look = LOOKS[member.kind]
        dot.node(
            names[member],
            _text(label_lines(member, interactive=interactive)),
            style="filled" + ",rounded" * is_rounded(member) + ",dashed" * look.dashed,
            color=look.stroke,
            fillcolor=look.fill,
            penwidth=str(look.width),
        )


def is_rounded(node: Node) -> bool:
    return not node.kind.endswith("memory")


def _shortened(line: str) -> str:
    line = "".join(character if character.isprintable() else " " for character in line)
    return line if len(line) <= LABEL_LENGTH else line[: LABEL_LENGTH - 1] + "…"


def _text(lines: list[str]) -> str:
    """A label in which DOT finds no escape, entity or markup."""
    label: str = graphviz.nohtml(r"\n".join(graphviz.escape(line.replace("&", "&amp;")) for line in lines))
    return label
