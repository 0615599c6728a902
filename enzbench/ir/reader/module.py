"""A module's top level. Only what the roots reach is read."""

import re
from collections.abc import Iterable, Mapping

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.ir.cfg import Graph
from enzbench.ir.core import Declaration, Function, Global, Module, Region, Symbol, Value
from enzbench.ir.reader.function import BodyReader, displayed, refusal
from enzbench.ir.reader.listed import FunctionText
from enzbench.ir.reader.listing import Listing
from enzbench.ir.reader.syntax import Cursor, Unsupported
from enzbench.ir.types import PTR, StructType, Type

_DECLARED = {"noreturn": "noreturn", "memory(none)": "readnone", "memory(read)": "readonly"}
_DECLARED["memory(argmem: read)"] = "readonly"


def read(text: str, roots: Iterable[str], sources: Mapping[str, Source]) -> tuple[Module, list[Graph]]:
    """The globals and declarations that `roots` reach, and a graph for each function among them."""
    return _ModuleReader(text, sources).read(roots)


class _ModuleReader:
    def __init__(self, text: str, sources: Mapping[str, Source]) -> None:
        self._listing = Listing(text, sources)
        self._global_texts, self._functions = self._listing.globals, self._listing.functions
        self._types: dict[str, Type] = {}
        self._symbols: dict[tuple[str, int], Symbol] = {}
        self._wanted: list[str] = []
        self._named_at: dict[str, Span | None] = {}  # Where each is first used.

    def read(self, roots: Iterable[str]) -> tuple[Module, list[Graph]]:
        module, graphs = Module(), {}
        for root in roots:
            if root not in self._functions and root not in self._global_texts:
                raise CompileError(f"there is no function called `{root}`")
            self.symbol(root)
        for name in self._wanted:  # It grows as we read.
            try:
                if name in self._global_texts:
                    module.globals[name] = self._global(name)
                elif self._listing.is_defined(name):
                    graphs[name] = self._function(self._functions[name])
                elif not name.startswith("llvm."):
                    module.declarations[name] = self._declaration(self._functions[name])
            except Unsupported as found:
                raise refusal(found, self._place(name)) from None
        return module, [graphs[name] for name in self._functions if name in graphs]

    def named_type(self, name: str) -> Type:
        if name not in self._types:
            text = self._listing.names.types[name]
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
        return self._listing.span_of(name) or self._named_at[name]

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

    def _declaration(self, text: FunctionText) -> Declaration:
        header, attributes = Cursor(text.head, self).header(), self._listing.attributes_of(text)
        attrs = frozenset(ours for theirs, ours in _DECLARED.items() if f" {theirs} " in attributes)
        params = tuple(param.type for param in header.params)
        return Declaration(text.name, params, tuple(header.results), header.variadic, attrs)

    def _function(self, text: FunctionText) -> Graph:
        (results, params, _), listing = Cursor(text.head, self).header(), self._listing
        names = [param.value.name[1:] for param in params]
        function = Function(
            text.name,
            Region([Value(param.type, displayed(name)) for param, name in zip(params, names, strict=True)]),
            self._place(text.name),
            {word for word in ("noinline", "alwaysinline") if f" {word} " in listing.attributes_of(text)},
            {position for position, param in enumerate(params) if "noalias" in param.marks},
            listing.attached(text.suffix).text("name"),
        )
        graph = BodyReader(self, listing, function, names).read("\n".join([*(text.body or ()), ""]), results)
        graph.byval = {at: type for at, param in enumerate(params) if (type := param.pointee("byval"))}
        self._note_uses(graph)
        return graph

    def _note_uses(self, graph: Graph) -> None:
        for block in graph.blocks:
            for op in block.ops:
                if op.code == "call" and not self._named_at[op.attrs["callee"]]:
                    self._named_at[op.attrs["callee"]] = op.origin.span
        for name, span in self._named_at.items():
            self._named_at[name] = span or graph.function.span
