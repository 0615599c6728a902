"""Draws Graphviz's layouts as SVG that is small, linked to the other views, and open to theming."""

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from html import escape, unescape
from math import hypot
from typing import Any

from enzbench.views.graphs.column import column, one_line
from enzbench.views.graphs.dot import (
    FONT_SIZE,
    LINE_HEIGHT,
    LOOKS,
    OPEN,
    POINTS_PER_INCH,
    digraph,
    is_rounded,
    label_lines,
    run_graphviz,
)
from enzbench.views.graphs.model import Edge, Graph, Node
from enzbench.views.links import Links

Layout = Mapping[str, Any]  # An object of Graphviz's JSON output. Its y axis points up, and SVG's down.
MARGIN = 6
OPENER_WIDTH = 18


def draw(pages: Sequence[Graph], links: Links) -> list[str]:
    """A picture for each page. A node that opens another page holds that page's position."""
    positions = {page.name: position for position, page in enumerate(pages)}
    laid_out = _layouts([page for page in pages if not page.in_column])
    return [
        _picture(page, column(page) if page.in_column else next(laid_out), links, positions) for page in pages
    ]


def _layouts(pages: Sequence[Graph]) -> Iterator[Layout]:
    """One run of Graphviz lays out every page, and prints one JSON document after another."""
    source = "".join(digraph(page, interactive=True).source for page in pages)
    output, decoder, end = _laid_out(source), json.JSONDecoder(), 0
    for _ in pages:
        layout, end = decoder.raw_decode(output, output.index("{", end))
        yield layout


@lru_cache(maxsize=4)  # A report is drawn again as its measurements come in.
def _laid_out(source: str) -> str:
    return run_graphviz(source, "json0").decode()


def _picture(page: Graph, layout: Layout, links: Links, positions: Mapping[Hashable, int]) -> str:
    objects = {placed["name"]: placed for placed in layout.get("objects", ())}
    parts = [_frame(placed) for name, placed in objects.items() if name.startswith("cluster")]
    numbers = {node: number for number, node in enumerate(page.root.nodes())}
    edges = [(page.edges[int(placed["id"])], placed) for placed in layout.get("edges", ())]
    edges.sort(key=lambda each: each[0].kind != "constant")  # Where two share a lane, the active one shows.
    parts += [_edge(edge, placed, f"{numbers[edge.source]} {numbers[edge.target]}") for edge, placed in edges]
    for node, number in numbers.items():
        attributes = f' data-i="{number}"{links.attributes(node.things, node.spans)}'
        if node.opens in positions:
            attributes += f' data-open="{positions[node.opens]}"'
        parts.append(_node(node, objects[f"n{number}"], attributes, page.in_column))
    _, _, right, top = _numbers(layout["bb"])
    width, height = round(right) + 2 * MARGIN, round(top) + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{-MARGIN} {MARGIN - height} {width} {height}" font-family="monospace" '
        f'font-size="{FONT_SIZE}" text-anchor="middle">{_style(page)}{"".join(parts)}</svg>'
    )


def _style(page: Graph) -> str:
    """For the picture as an image. The page's script replaces this with the theme's colours."""
    kinds = {node.kind for node in page.root.nodes()} | {edge.kind for edge in page.edges}
    rules = [
        "svg{background:#fff}text{fill:#1d2530;stroke:none}path{fill:none!important}",
        ".ez-frame{fill:none;stroke:#b9bfc7;text-anchor:start}.ez-opener{display:none}",
    ]
    for kind, look in LOOKS.items():
        if kind in kinds:
            outline = f"stroke:{look.stroke};stroke-width:{look.width};stroke-dasharray:{4 * look.dashed}"
            rules.append(f".{_class(kind)}{{fill:{look.fill};{outline}}}")
    return f"<style>{''.join(rules)}</style>"


def _class(kind: str) -> str:
    return f"ez-{kind.split()[0]}"


def _frame(placed: Layout) -> str:
    left, bottom, right, top = map(round, _numbers(placed["bb"]))
    title = unescape(placed["label"]).replace("\\\\", "\\")
    return (
        f'<g class="ez-frame"><rect x="{left}" y="{-top}" width="{right - left}" height="{top - bottom}" '
        f'rx="8"/><text x="{left + 8}" y="{LINE_HEIGHT - top}">{escape(title)}</text></g>'
    )


def _node(node: Node, placed: Layout, attributes: str, in_column: bool) -> str:
    x, y = _point(placed["pos"])
    width, height = (round(float(placed[side]) * POINTS_PER_INCH) for side in ("width", "height"))
    left, corners = x - width // 2, ' rx="7"' if is_rounded(node) else ""
    box = f'<rect x="{left}" y="{y - height // 2}" width="{width}" height="{height}"{corners}/>'
    lines = [one_line(node)] if in_column else label_lines(node, interactive=True)
    lines = [line.removesuffix(OPEN) for line in lines]
    spacing = min(LINE_HEIGHT, (height - 4) // len(lines))
    baseline = y + FONT_SIZE // 3 - spacing * (len(lines) - 1) // 2
    middle = x - OPENER_WIDTH // 3 * bool(node.opens)
    across = f'x="{left + MARGIN}" text-anchor="start"' if in_column else f'x="{middle}"'
    for row, line in enumerate(lines):
        box += f'<text {across} y="{baseline + row * spacing}">{escape(line, quote=False)}</text>'
    box += _opener(left + width - OPENER_WIDTH - 1, y) if node.opens else ""
    return f'<g class="ez-node {_class(node.kind)}"{attributes}>{box}</g>'


def _opener(left: int, y: int) -> str:
    """The layout left room for this sign after the label, but it is a button of its own."""
    return (
        f'<g class="ez-opener"><rect x="{left}" y="{y - 9}" width="{OPENER_WIDTH}" height="18" rx="6"/>'
        f'<text x="{left + OPENER_WIDTH // 2}" y="{y + FONT_SIZE // 3}">{OPEN.strip()}</text></g>'
    )


def _edge(edge: Edge, placed: Layout, ends: str) -> str:
    """Graphviz gives a Bézier spline, after the tip of its arrow if it has one: "e,x,y" or "s,x,y"."""
    words = placed.get("pos", "").split(";")[0].split()
    curve = [_point(word) for word in words if word[0] not in "se"]
    if not curve:
        return ""
    path = "M{} {}C".format(*curve[0]) + " ".join(f"{x} {y}" for x, y in curve[1:])
    if words[0][0] in "se":
        path += _arrow(curve[0] if words[0][0] == "s" else curve[-1], _point(words[0][2:]))
    drawing = f'<path class="{_class(edge.kind)}" data-ends="{ends}" d="{path}"/>'
    if edge.label and "lp" in placed:
        x, y = _point(placed["lp"])
        drawing += f'<text x="{x}" y="{y + 3}" font-size="{FONT_SIZE - 2}">{escape(edge.label)}</text>'
    return drawing


def _arrow(base: tuple[int, int], tip: tuple[int, int]) -> str:
    dx, dy = tip[0] - base[0], tip[1] - base[1]
    scale = 3 / (hypot(dx, dy) or 1)
    left, right = (f"{base[0] + side * dy:.0f} {base[1] - side * dx:.0f}" for side in (scale, -scale))
    return f"M{base[0]} {base[1]} {tip[0]} {tip[1]}M{left} {tip[0]} {tip[1]} {right}"


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _point(text: str) -> tuple[int, int]:
    x, y = _numbers(text)
    return round(x), -round(y)
