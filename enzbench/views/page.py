"""The report as one piece of HTML that needs no kernel and no network.

It has to read well twice. A notebook that does not trust it keeps little but text, tables, `<details>`
and images, so the HTML itself holds plain listings and pictures. All that only the script can use
(highlighted and linked rows, every page of each graph, reasons, the trace) travels in one compressed bundle.
"""

import gzip
import json
from base64 import b64encode
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from importlib.resources import files
from subprocess import SubprocessError
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from enzbench.diagnostics import Span
from enzbench.inspection.explain.schedule import Schedule
from enzbench.views import tape
from enzbench.views.code import MARGINS, PLAIN_ROWS, Code, code_html, code_text, shortened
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
_TEMPLATES.globals |= {"sentence": sentence, "cells": tape.cells, "margins": MARGINS}


def fragment(contents: Contents) -> str:
    """For a notebook's output area."""
    return _TEMPLATES.get_template(contents.template).render(
        report=contents,
        page=_Page(contents),
        style=_asset("report.css"),
        script=Markup("\n").join(_asset(f"{name}.js") for name in SCRIPTS),
    )


def document(contents: Contents, body: str) -> str:
    """A page of its own around a `fragment`."""
    return _TEMPLATES.get_template("document.html").render(name=contents.name, body=Markup(body))


class _Page:
    """What the templates call. It fills the bundle as they go; an element names its part by number."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self.links = contents, Links()
        self.parts: list[Any] = []

    def linked(self, things: Iterable[Hashable], *spans: Span | None) -> Markup:
        return Markup(self.links.attributes((thing for thing in things if thing is not None), spans))

    def add_code(self, code: Code) -> tuple[int, str]:
        """Returns the part's number, and the listing as plain text."""
        self.parts.append(code_html(code, self.links, self.contents.stepped))
        return len(self.parts) - 1, "\n".join(shortened(code_text(code), PLAIN_ROWS))

    def add_graphs(self, graphs: Sequence[Graph]) -> tuple[int, str] | None:
        """Returns the part's number, and the address of an image of its first page."""
        every = [page for graph in graphs for page in pages(graph)]
        try:
            pictures = draw(every, self.links)
        except SubprocessError:  # It crashed or ran out of time. The other views are still worth having.
            return None
        titles = ["\N{EM SPACE}" * page.depth + page.root.title for page in every]
        self.parts.append({"titles": titles, "pictures": pictures})
        return len(self.parts) - 1, _address("svg+xml", pictures[0].encode())

    def schedule_image(self, schedule: Schedule) -> str:
        from enzbench.views.schedule_plot import schedule_png  # noqa: PLC0415 - Matplotlib is slow to load.

        return _address("png", schedule_png(schedule))

    def bundle(self) -> str:
        """Called last, once every part and note has its number."""
        data = self.contents.data(self.links)
        notes = [
            (label, (mathematics if label == "Rule" else sentence)(text)) for label, text in self.links.notes
        ]
        text = json.dumps(data | {"notes": notes, "parts": self.parts}, separators=(",", ":"))
        return b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _address(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(image).decode()}"


@cache
def _asset(name: str) -> Markup:
    return Markup((files("enzbench.views") / "assets" / name).read_text(encoding="utf-8"))
