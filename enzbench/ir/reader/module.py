"""A module's top level. Only what the roots reach is read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.ir.cfg import Graph
from enzbench.ir.core import Declaration, Function, Global, Module, Region, Symbol, Value
from enzbench.ir.reader.debug import DebugInfo
from enzbench.ir.reader.function import BodyReader, refusal
from enzbench.ir.reader.syntax import NAME, Cursor, Unsupported, unquote
from enzbench.ir.types import PTR, StructType, Type

_NAMED_TYPE = re.compile(rf"^%({NAME}) = type (.*)", re.MULTILINE)
_GLOBAL = re.compile(rf"^@({NAME}) = (.*)", re.MULTILINE)
_FUNCTION = re.compile(rf"^(?:define|declare) (?:[^@\"\n]|\"[^\"]*\")*@({NAME})\(.*", re.MULTILINE)
_ATTRIBUTES = re.compile(r"^attributes (#\d+) = \{ (.*) \}", re.MULTILINE)
_DECLARED = {"noreturn": "noreturn", "memory(none)": "readnone", "memory(read)": "readonly"}
_DECLARED["memory(argmem: read)"] = "readonly"


def read(text: str, roots: Iterable[str], sources: Mapping[str, Source]) -> tuple[Module, list[Graph]]:
    """The globals and declarations that `roots` reach, and a graph for each function among them."""
    return _ModuleReader(text, sources).read(roots)


@dataclass
class _Header:
    results: list[Type]
    params: Sequence[tuple[Type, Mapping[str, object], str]]  # With its attributes and its name.
    variadic: bool
    attributes: str
    subprogram: str | None


class _ModuleReader:
    def __init__(self, text: str, sources: Mapping[str, Source]) -> None:
        code = text.partition("\n!")[0]
        self._text, self._debug = code, DebugInfo(text[len(code) :], sources)
        self._type_texts: dict[str, str] = dict(_NAMED_TYPE.findall(code))
        self._global_texts = {unquote(name): rest for name, rest in _GLOBAL.findall(code)}
        self._headers = {unquote(match[1]): match for match in _FUNCTION.finditer(code)}
        self._attributes: dict[str, str] = dict(_ATTRIBUTES.findall(code))
        self._types: dict[str, Type] = {}
        self._symbols: dict[tuple[str, int], Symbol] = {}
        self._wanted: list[str] = []
        self._named_at: dict[str, Span | None] = {}  # Where each is first used.

    def read(self, roots: Iterable[str]) -> tuple[Module, list[Graph]]:
        module, graphs = Module(), {}
        for root in roots:
            if root not in self._headers and root not in self._global_texts:
                raise CompileError(f"there is no function called `{root}`")
            self.symbol(root)
        for name in self._wanted:  # It grows as we read.
            try:
                if name in self._global_texts:
                    module.globals[name] = self._global(name)
                elif self._headers[name][0].startswith("define"):
                    graphs[name] = self._function(name)
                elif not name.startswith("llvm."):
                    module.declarations[name] = self._declaration(name)
            except Unsupported as found:
                raise refusal(found, self._place(name)) from None
        return module, [graphs[name] for name in self._headers if name in graphs]

    def named_type(self, name: str) -> Type:
        if name not in self._types:
            text = self._type_texts[name]
            self._types[name] = StructType(()) if text == "opaque" else Cursor(text, self).type()
        return self._types[name]

    def symbol(self, name: str, offset: int = 0) -> Symbol:
        if (name, offset) not in self._symbols:
            if re.match(r"[\w ]*\balias ", self._global_texts.get(name, "")):
                return self._aliasee(name, offset)
            self._symbols[name, offset] = Symbol(PTR, name, offset=offset)
            if name not in self._named_at:
                self._named_at[name] = None
                self._wanted.append(name)
        return self._symbols[name, offset]

    def _aliasee(self, name: str, offset: int) -> Symbol:
        target = Cursor(self._global_texts[name].rpartition(", ptr ")[2], self).value(PTR)
        assert isinstance(target, Symbol)
        return self.symbol(target.name, target.offset + offset)

    def local(self, name: str, type: Type) -> Value:
        raise AssertionError("a global's initializer names no local value")

    def expression(self, code: str, operands: list[Value], type: Type) -> Value:
        if code == "ptrtoint" and isinstance(address := operands[0], Symbol):
            return Symbol(type, address.name, offset=address.offset)
        raise Unsupported("arithmetic on addresses in a global's initial value", "compute it in a function")

    def _place(self, name: str) -> Span | None:
        """The user's definition of `name`, or else the user's first use of it."""
        text = self._global_texts.get(name) or self._headers[name][0]
        described = re.search(r"!dbg (!\d+)", text)
        return (self._debug.span(described[1]) if described else None) or self._named_at[name]

    def _global(self, name: str) -> Global:
        cursor = Cursor(self._global_texts[name], self)
        words, type = cursor.words(), cursor.type()
        if "ifunc" in words:
            raise Unsupported("an `ifunc`")
        if name.startswith(".") and "constant" not in words:  # It would be exported, like a section's name.
            raise Unsupported(f"a variable called `{name}`", "choose a name that does not start with a dot")
        initializer = None if {"external", "extern_weak"} & set(words) else cursor.value(type)
        rest = cursor.tokens[cursor.position :]
        align = int(rest[rest.index("align") + 1]) if "align" in rest else type.align
        return Global(name, type, initializer, "constant" in words, align)

    def _header(self, name: str) -> _Header:
        cursor = Cursor(self._headers[name][0], self)
        cursor.words()
        results, params = cursor.result_types(), []
        cursor.take()
        cursor.expect("(")
        while cursor.next not in (")", "..."):
            type, marks = cursor.type(), cursor.attributes()
            params.append((type, marks, cursor.take()[1:] if cursor.next[0] == "%" else ""))
            cursor.accept(",")
        rest = cursor.tokens[cursor.position :]
        attributes = " ".join(self._attributes.get(token, "") for token in rest)
        subprogram = rest[rest.index("!dbg") + 1] if "!dbg" in rest else None
        return _Header(results, params, rest[0] == "...", f" {attributes} ", subprogram)

    def _declaration(self, name: str) -> Declaration:
        header = self._header(name)
        attrs = frozenset(ours for theirs, ours in _DECLARED.items() if f" {theirs} " in header.attributes)
        params = tuple(type for type, _, _ in header.params)
        return Declaration(name, params, tuple(header.results), header.variadic, attrs)

    def _function(self, name: str) -> Graph:
        header = self._header(name)
        function = Function(
            name,
            Region(
                [Value(type, "" if local.isdigit() else unquote(local)) for type, _, local in header.params]
            ),
            self._place(name),
            {word for word in ("noinline", "alwaysinline") if f" {word} " in header.attributes},
            {position for position, (_, marks, _) in enumerate(header.params) if "noalias" in marks},
            self._debug.name(header.subprogram),
        )
        start = self._headers[name].end() + 1
        body = self._text[start : self._text.index("\n}", start) + 1]
        locals_ = [local for _, _, local in header.params]
        graph = BodyReader(self, self._debug, function, locals_).read(body, header.results)
        for position, (_, marks, _) in enumerate(header.params):
            if isinstance(pointee := marks.get("byval"), Type):
                graph.byval[position] = pointee
        self._note_uses(graph)
        return graph

    def _note_uses(self, graph: Graph) -> None:
        for block in graph.blocks:
            for op in block.ops:
                if op.code == "call" and not self._named_at[op.attrs["callee"]]:
                    self._named_at[op.attrs["callee"]] = op.origin.span
        for name, span in self._named_at.items():
            self._named_at[name] = span or graph.function.span
