"""The report as one piece of HTML that needs no kernel and no network.

It has to read well twice: with its styles and script, and as a notebook shows output that it does not
trust, which keeps little but text, tables, `<details>` and images.
"""

import json
from base64 import b64encode
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from enzbench.diagnostics import Span
from enzbench.views import tape
from enzbench.views.code import MARGINS, code_html
from enzbench.views.contents import Contents
from enzbench.views.graphs.activity import defined_as
from enzbench.views.graphs.cut import cut_graphs
from enzbench.views.graphs.model import Graph, pages
from enzbench.views.graphs.svg import draw
from enzbench.views.links import Links
from enzbench.views.prose import mathematics, sentence
from enzbench.views.stepper import numbered_ops, stepper_data
from enzbench.views.why import facts

SCRIPTS = ("panes", "selection", "why", "graph", "stepper", "report")

_TEMPLATES = Environment(
    loader=PackageLoader("enzbench.views", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Picture:
    title: str
    address: str  # A data URI.


def fragment(contents: Contents) -> str:
    """For a notebook's output area."""
    links = Links()
    trace = contents.trace
    stepped = numbered_ops(trace) if trace else {}

    def linked(things: Iterable[Hashable], *spans: Span | None) -> Markup:
        return Markup(links.attributes((thing for thing in things if thing is not None), spans))

    def data() -> Markup:
        """Called last, once every note has its number."""
        explanation = contents.explanation
        known = facts(explanation, contents.shadow.rows, links)
        steps = trace and stepper_data(trace, explanation.shadow_listing, contents.derivative.entry, links)
        notes = [(label, (mathematics if label == "Rule" else sentence)(text)) for label, text in links.notes]
        return _as_json({"facts": known, "trace": steps, "notes": notes})

    return _TEMPLATES.get_template("report.html").render(
        report=contents,
        style=_asset("report.css"),
        script=Markup("\n").join(_asset(f"{name}.js") for name in SCRIPTS),
        data=data,
        linked=linked,
        rows=partial(code_html, links=links, stepped=stepped),
        pictures=partial(_pictures, links=links),
        cut_graphs=partial(cut_graphs, contents.explanation),
        primal_op=contents.explanation.primal_op,
        sentence=sentence,
        defined_as=partial(defined_as, contents.explanation),
        cells=tape.cells,
        margins=MARGINS,
    )


def document(contents: Contents, body: str) -> str:
    """A page of its own around a `fragment`."""
    return _TEMPLATES.get_template("document.html").render(name=contents.name, body=Markup(body))


def _pictures(graphs: Sequence[Graph], links: Links) -> list[Picture]:
    every = [page for graph in graphs for page in pages(graph)]
    return [
        Picture("\N{EM SPACE}" * page.depth + page.root.title, image_address(svg))
        for page, svg in zip(every, draw(every, links), strict=True)
    ]


def image_address(svg: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def _as_json(data: dict[str, Any]) -> Markup:
    """With no "<" in it, nothing that a user wrote can end the script element."""
    return Markup(json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


@cache
def _asset(name: str) -> Markup:
    return Markup((files("enzbench.views") / "assets" / name).read_text(encoding="utf-8"))
