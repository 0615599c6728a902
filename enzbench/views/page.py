"""The report as one piece of HTML that needs no kernel and no network.

It holds the report twice. The live one keeps its bulk (linked rows, every page of each graph, reasons,
the trace) in one compressed bundle. Where scripts are removed, a plain copy of text and images remains.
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
from enzbench.views.code import MARGINS, PLAIN_ROWS, Code, code_html
from enzbench.views.contents import Contents
from enzbench.views.graphs.model import Graph, pages
from enzbench.views.graphs.svg import draw
from enzbench.views.highlight import lexer
from enzbench.views.links import Links
from enzbench.views.prose import mathematics, sentence
from enzbench.views.text import as_text

STYLES = ("report", "views")
SCRIPTS = ("elements", "workspace", "selection", "source", "why", "graph", "stepper", "report")

_TEMPLATES = Environment(
    loader=PackageLoader("enzbench.views", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"sentence": sentence, "cells": tape.cells, "margins": MARGINS}


def fragment(contents: Contents, *, is_busy: bool = False) -> str:
    """For a notebook's output area. `is_busy` says that what is waiting is being measured."""
    page = _Page(contents)
    live = _TEMPLATES.get_template(contents.template).render(
        report=contents,
        is_busy=is_busy,
        page=page,
        style=_assets(STYLES, "css"),
        script=_assets(SCRIPTS, "js"),
    )
    pictures = [*page.pictures, contents.timing_picture]
    return _TEMPLATES.get_template("output.html").render(
        live=Markup(live), text=as_text(contents, PLAIN_ROWS), pictures=pictures
    )


def warm_up() -> None:
    """Builds the templates and lexers, which the first report would otherwise wait for."""
    for name in _TEMPLATES.list_templates(["html"]):
        _TEMPLATES.get_template(name)
    for lang in ("llvm", "python"):
        lexer(lang)


def render(template: str, **values: Any) -> str:
    """A view that stands alone."""
    return _TEMPLATES.get_template(template).render(values)


def document(contents: Contents, body: str) -> str:
    """A page of its own around a `fragment`."""
    return _TEMPLATES.get_template("document.html").render(name=contents.name, body=Markup(body))


class _Page:
    """What the templates call. It fills the bundle as they go; an element names its part by number."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self.links = contents, Links()
        self.parts: list[Any] = []
        self.pictures: list[Markup] = []  # For the plain copy.

    def linked(self, things: Iterable[Hashable], *spans: Span | None) -> Markup:
        return Markup(self.links.attributes((thing for thing in things if thing is not None), spans))

    def add_code(self, code: Code) -> int:
        return self._add(code_html(code, self.links, self.contents.stepped))

    def add_graphs(self, graphs: Sequence[Graph], caption: str = "") -> int | None:
        """With a `caption`, the plain copy has the first page too."""
        every = [page for graph in graphs for page in pages(graph)]
        try:
            pictures = draw(every, self.links)
        except SubprocessError:  # It crashed or ran out of time. The other views are still worth having.
            return None
        titles = ["\N{EM SPACE}" * page.depth + page.root.title for page in every]
        if caption:
            self._add_picture("svg+xml", pictures[0].encode(), caption)
        return self._add({"titles": titles, "pictures": pictures})

    def schedule_image(self, schedule: Schedule) -> str:
        from enzbench.views.schedule_plot import schedule_png  # noqa: PLC0415 - Matplotlib is slow to load.

        return self._add_picture("png", schedule_png(schedule), "Plot of the checkpoint schedule")

    def _add(self, part: Any) -> int:
        self.parts.append(part)
        return len(self.parts) - 1

    def _add_picture(self, kind: str, image: bytes, caption: str) -> str:
        address = f"data:image/{kind};base64,{b64encode(image).decode()}"
        self.pictures.append(Markup('<img src="{}" alt="{}">').format(address, caption))
        return address

    def bundle(self) -> str:
        """Called last, once every part and note has its number."""
        data = self.contents.data(self.links)
        notes = [
            (label, (mathematics if label == "Rule" else sentence)(text)) for label, text in self.links.notes
        ]
        text = json.dumps(data | {"notes": notes, "parts": self.parts}, separators=(",", ":"))
        return b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


@cache
def _assets(names: tuple[str, ...], suffix: str) -> Markup:
    folder = files("enzbench.views") / "assets"
    return Markup("\n".join((folder / f"{name}.{suffix}").read_text(encoding="utf-8") for name in names))
