"""The report as one piece of HTML that needs no kernel and no network.

It has to read well twice: with its styles and script, and as a notebook shows output that it does not
trust, which keeps little but text, tables, `<details>` and images.
"""

import gzip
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
from enzbench.inspection.explain_schedule import Schedule
from enzbench.views import tape
from enzbench.views.code import MARGINS, code_html
from enzbench.views.contents import Contents
from enzbench.views.graphs.model import Graph, pages
from enzbench.views.graphs.svg import draw
from enzbench.views.links import Links
from enzbench.views.prose import mathematics, sentence

SCRIPTS = ("panes", "selection", "why", "graph", "stepper", "report")

_TEMPLATES = Environment(
    loader=PackageLoader("enzbench.views", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Pictures:
    """The pages of a graph. Only the script can open any but the first, so those travel compressed."""

    titles: str  # As JSON.
    first: str  # A data URI.
    rest: str


def fragment(contents: Contents) -> str:
    """For a notebook's output area."""
    links = Links()

    def linked(things: Iterable[Hashable], *spans: Span | None) -> Markup:
        return Markup(links.attributes((thing for thing in things if thing is not None), spans))

    def data() -> Markup:
        """Called last, once every note has its number."""
        known = contents.data(links)
        notes = [(label, (mathematics if label == "Rule" else sentence)(text)) for label, text in links.notes]
        return _as_json(known | {"notes": notes})

    return _TEMPLATES.get_template(contents.template).render(
        report=contents,
        style=_asset("report.css"),
        script=Markup("\n").join(_asset(f"{name}.js") for name in SCRIPTS),
        start=links.line(contents.stages.span),
        data=data,
        schedule_image=_schedule_image,
        linked=linked,
        rows=partial(code_html, links=links, stepped=contents.stepped),
        pictures=partial(_pictures, links=links),
        sentence=sentence,
        cells=tape.cells,
        margins=MARGINS,
    )


def document(contents: Contents, body: str) -> str:
    """A page of its own around a `fragment`."""
    return _TEMPLATES.get_template("document.html").render(name=contents.name, body=Markup(body))


def _pictures(graphs: Sequence[Graph], links: Links) -> Pictures:
    every = [page for graph in graphs for page in pages(graph)]
    first, *rest = draw(every, links)
    titles = ["\N{EM SPACE}" * page.depth + page.root.title for page in every]
    packed = b64encode(gzip.compress(json.dumps(rest).encode(), 6, mtime=0)).decode()
    return Pictures(json.dumps(titles), _address("svg+xml", first.encode()), packed)


def _schedule_image(schedule: Schedule) -> str:
    from enzbench.views.schedule_plot import schedule_png  # noqa: PLC0415 - Matplotlib is slow to load.

    return _address("png", schedule_png(schedule))


def _address(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(image).decode()}"


def _as_json(data: dict[str, Any]) -> Markup:
    """With no "<" in it, nothing that a user wrote can end the script element."""
    return Markup(json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


@cache
def _asset(name: str) -> Markup:
    return Markup((files("enzbench.views") / "assets" / name).read_text(encoding="utf-8"))
