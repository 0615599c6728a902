"""Metadata: where an instruction comes from, which variable holds a value, and what type it had."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from enzbench.diagnostics import Source, Span
from enzbench.ir.core import Origin
from enzbench.ir.reader.syntax import unquote
from enzbench.ir.variables import Scope

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_ITEM = re.compile(r' ?((?:"[^"]*"|[^,}])+)')


@dataclass(frozen=True)
class Node:
    """`!DIKind(key: value, ...)`, or a tuple `!{...}` whose kind is empty."""

    kind: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    items: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Node":
        text = text.removeprefix("distinct ")
        if text.startswith("!{"):
            return cls(items=tuple(_ITEM.findall(text[2:])))
        return cls(text[1:].partition("(")[0], dict(_FIELD.findall(text)))

    def text(self, key: str) -> str:
        return unquote(self.fields.get(key, ""))

    def number(self, key: str) -> int:
        value = self.fields.get(key, "")
        return int(value) if value.lstrip("-").isdigit() else 0


class DebugInfo:
    """Nodes are parsed when first asked for: most describe types, which few need."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.sources = sources  # By file name in the debug information.
        self.metadata: dict[str, str] = {}  # What follows the `=`.
        self._nodes: dict[str, Node] = {}
        self._files: dict[str, Source | None] = {}
        self._origins: dict[str, Origin] = {}
        self._scopes: dict[tuple[str, str], Scope] = {}

    def node(self, number: str | None) -> Node:
        text = self.metadata.get(number or "", "")
        if text not in self._nodes:
            self._nodes[text] = Node.parse(text)
        return self._nodes[text]

    def child(self, node: Node, key: str) -> Node:
        return self.node(node.fields.get(key))

    def attached(self, line: str, kind: str = "dbg") -> Node:
        found = re.search(rf"!{kind} (!\d+)", line)
        return self.node(found[1] if found else None)

    def span(self, line: str) -> Span | None:
        """The user's place for an instruction, a global or a function's suffix."""
        node = self.attached(line)
        return self._place(self.child(node, "var") if node.kind == "DIGlobalVariableExpression" else node)

    def origin(self, location: str) -> Origin:
        if location not in self._origins:
            node = self._users_own(self.node(location))
            scope = self.scope(node.fields["scope"], node) if "scope" in node.fields else None
            self._origins[location] = Origin(self._place(node), scope=scope)
        return self._origins[location]

    def scope(self, number: str, location: Node) -> Scope:
        """The function or block `number`, in the inlined call that `location` lies in."""
        node, site = self.node(number), location.fields.get("inlinedAt", "")
        if (number, site) not in self._scopes:
            if not node.kind.startswith("DILexicalBlock"):
                call = self.origin(site)
                scope = Scope(node.text("name"), None, call.scope, call.span)
            elif (scope := self.scope(node.fields["scope"], location)) and node.kind == "DILexicalBlock":
                scope = replace(scope, enclosing=scope)
            self._scopes[number, site] = scope
        return self._scopes[number, site]

    def variable(self, number: str) -> str:
        """A variable's name, unless it belongs to a header or a library.

        That of a comprehension is in angle brackets here, as it shares the scope of the function around it.
        """
        node = self.node(number)
        return node.text("name").strip("<>") if self._source(node) else ""

    def _place(self, node: Node) -> Span | None:
        node = self._users_own(node)
        source = self._source(node)
        return Span(source, node.number("line"), node.number("column")) if source else None

    def _users_own(self, node: Node) -> Node:
        """The innermost location in the user's own text, through any inlined calls."""
        while node.kind and not (node.number("line") and self._source(node)):
            node = self.child(node, "inlinedAt")
        return node

    def _source(self, node: Node) -> Source | None:
        while node.kind and "file" not in node.fields:
            node = self.child(node, "scope")
        number = node.fields.get("file", "")
        if number not in self._files:
            name, folder = (self.node(number).text(key) for key in ("filename", "directory"))
            self._files[number] = self.sources.get(name) or self.sources.get(f"{folder}/{name}")
        return self._files[number]
