"""Debug metadata: where an instruction comes from, and which variable holds a value."""

import re
from collections.abc import Mapping

from enzbench.diagnostics import Source, Span
from enzbench.ir.core import Origin
from enzbench.ir.reader.syntax import unquote

_NODE = re.compile(r"^(!\d+) = (?:distinct )?(!DI.*)", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')


class DebugInfo:
    """Nodes are parsed when first asked for: most describe types, which nobody needs."""

    def __init__(self, text: str, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self._texts: dict[str, str] = dict(_NODE.findall(text))
        self._nodes: dict[str, dict[str, str]] = {}
        self._files: dict[str, Source | None] = {}
        self._origins: dict[str, Origin] = {}

    def _node(self, number: str | None) -> dict[str, str]:
        if number not in self._texts:
            return {}
        if number not in self._nodes:
            self._nodes[number] = dict(_FIELD.findall(self._texts[number]))
        return self._nodes[number]

    def _source(self, node: dict[str, str]) -> Source | None:
        while node and "file" not in node:
            node = self._node(node.get("scope"))
        number = node.get("file", "")
        if number not in self._files:
            name, folder = (unquote(self._node(number).get(key, "")) for key in ("filename", "directory"))
            self._files[number] = self._sources.get(name) or self._sources.get(f"{folder}/{name}")
        return self._files[number]

    def span(self, number: str | None) -> Span | None:
        """The innermost place in the user's own text, through any inlined calls."""
        node = self._node(number)
        while node:
            if (line := int(node.get("line", 0))) and (source := self._source(node)):
                return Span(source, line, int(node.get("column", 0)))
            node = self._node(node.get("inlinedAt"))
        return None

    def origin(self, location: str) -> Origin:
        if location not in self._origins:
            self._origins[location] = Origin(self.span(location))
        return self._origins[location]

    def name(self, number: str | None) -> str:
        return unquote(self._node(number).get("name", ""))

    def is_argument(self, variable: str) -> bool:
        return "arg" in self._node(variable)

    def variable(self, number: str) -> str:
        """A variable's name, unless it belongs to a header or a library."""
        return self.name(number) if self._source(self._node(number)) else ""
