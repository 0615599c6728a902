"""A module as LLVM printed it, cut into lines that can be looked up and rewritten.

Front ends work on it because they must act before the optimiser, which reads nothing else.
"""

import re
from collections.abc import Container, Iterable, Mapping
from copy import copy
from dataclasses import replace
from itertools import count

from enzbench.diagnostics import Source, Span
from enzbench.ir.cfg import Graph
from enzbench.ir.core import Constant, Declaration, Global, Module, Value
from enzbench.ir.reader.debug import DebugInfo
from enzbench.ir.reader.lenient import LenientCursor, Names, symbol_in
from enzbench.ir.reader.listed import LINKAGE, SYMBOL, Call, FunctionText, renumbered, spelled, symbols_in
from enzbench.ir.reader.syntax import NAME, unquote
from enzbench.ir.types import Type
from enzbench.ir.writer.metadata import Metadata
from enzbench.ir.writer.module import write_addition, write_declaration, write_global

_VARIABLE = re.compile(r"((?:[\w()]+ )*?)(?:global|constant) ")
_HOST_ATTRIBUTES = re.compile(r'"(target-cpu|target-features|tune-cpu|probe-stack)"="[^"]*" ')
_NODE = re.compile(r"!\d+")
_UNIT_LISTS = re.compile(r", (enums|retainedTypes|globals|imports): !\d+")
_RECORD = re.compile(r"tag: DW_TAG_(structure|class|union)_type")


class Listing(DebugInfo):
    def __init__(self, llvm: str, sources: Mapping[str, Source]) -> None:
        super().__init__(sources)
        self.names = Names()
        self.globals: dict[str, str] = {}  # What follows the `=`.
        self.functions: dict[str, FunctionText] = {}
        self.attributes: dict[str, str] = {}
        self._preamble: list[str] = []
        self._read(llvm)

    def _read(self, llvm: str) -> None:
        body: list[str] | None = None
        # Comdats only matter to a linker, and would tie each function to its linkage.
        for line in re.sub(r"\n +to label ", " to label ", llvm).split("\n"):
            if body is not None:
                if line == "}":
                    body = None
                else:
                    body.append(line)
            elif line.startswith(("define ", "declare ")):
                function = FunctionText.parse(re.sub(rf" comdat(\(\${NAME}\))?(?= )", "", line), self.names)
                body = function.body
                if body is not None or function.name not in self.functions:
                    self.functions[function.name] = function
            elif line and line[0] not in ";$":
                self._add_entity(line)

    def _add_entity(self, line: str) -> None:
        name, _, text = line.partition(" = ")
        if line.startswith("!"):
            self.metadata[name] = text
        elif line.startswith("@"):
            self.globals[unquote(name[1:])] = re.sub(rf", comdat(\(\${NAME}\))?(?=,|$)", "", text)
        elif line.startswith("%"):
            self.names.types[name[1:]] = text.removeprefix("type ")
        elif line.startswith("attributes "):
            # The JIT chooses the CPU. LLVM rejects a group that has become empty.
            kept = _HOST_ATTRIBUTES.sub("", text)
            self.attributes[name.removeprefix("attributes ")] = '{ "none" }' if kept == "{ }" else kept
        else:
            self._preamble.append(line)

    def __str__(self) -> str:
        return "\n".join(
            [
                *self._preamble,
                *(f"%{name} = type {text}" for name, text in self.names.types.items()),
                *(f"{spelled(name)} = {text}" for name, text in self.globals.items()),
                *(f"\n{function}" for function in self.functions.values()),
                "",
                *(f"attributes {name} = {text}" for name, text in self.attributes.items()),
                *(f"{name} = {text}" for name, text in self.metadata.items()),
                "",
            ]
        )

    def copy(self) -> "Listing":
        other = Listing("", self.sources)
        vars(other).update({name: copy(table) for name, table in vars(self).items()})
        other.functions = {name: replace(each, body=copy(each.body)) for name, each in self.functions.items()}
        return other

    def is_defined(self, name: str) -> bool:
        return name in self.functions and self.functions[name].body is not None

    def unused_name(self, wanted: str) -> str:
        name, suffix = wanted, 0
        while name in self.functions or name in self.globals:
            suffix += 1
            name = f"{wanted}.{suffix}"
        return name

    def reserve(self, wanted: str) -> str:
        """An unused name, which is held for a function that is yet to be added."""
        name = self.unused_name(wanted)
        self.functions[name] = FunctionText(self.names, name, "void ", "()", "", None)
        return name

    def add_function(self, module: Module, graph: Graph, like: FunctionText | None) -> FunctionText:
        """Adds any of the module's declarations that are new. The function stands at the line of `like`."""
        model, metadata, scope = self.attached(like.suffix if like else ""), Metadata(), ""
        if "unit" in model.fields:
            metadata = Metadata(1 + max(int(id[1:]) for id in self.metadata if id[1].isdigit()))
            file, type, unit = (model.fields.get(key, "null") for key in ("file", "type", "unit"))
            scope = metadata.function(model.text("name"), file, model.number("line"), type, unit)
        self._read(renumbered(write_addition(module, graph, metadata, scope, model.number("line"))))
        return self.functions[graph.function.name]

    def declare(self, declaration: Declaration) -> None:
        self._read(renumbered(write_declaration(declaration)))

    def add_global(self, variable: Global, linkage: str = "") -> None:
        """Replaces any other of that name."""
        self._read(renumbered(write_global(variable, f"{linkage} ".lstrip())))

    def attributes_of(self, owner: FunctionText | Call) -> str:
        group = re.search(r"#\d+", owner.suffix)
        return self.attributes.get(group[0], "")[1:-1] if group else ""

    def set_attributes(self, function: FunctionText, attributes: str) -> None:
        """Gives the function a group of its own."""
        group = next(id for n in count(len(self.attributes)) if (id := f"#{n}") not in self.attributes)
        self.attributes[group] = f"{{ {attributes} }}"
        others = re.sub(r" #\d+", "", function.suffix, count=1)
        function.suffix = re.sub(r"^( \w*unnamed_addr)?", rf"\g<0> {group}", others)

    def is_initialised(self, name: str) -> bool:
        """Whether it is a variable or a constant that is defined here."""
        found = _VARIABLE.match(self.globals.get(name, ""))
        return found is not None and not found[1].startswith("extern")

    def _content(self, name: str) -> LenientCursor | None:
        found = _VARIABLE.match(self.globals.get(name, ""))
        return LenientCursor(found.string[found.end() :], self.names) if found else None

    def global_type(self, name: str) -> Type | None:
        return cursor.type() if (cursor := self._content(name)) else None

    def initializer(self, name: str) -> Value | None:
        return cursor.typed() if self.is_initialised(name) and (cursor := self._content(name)) else None

    def global_linkage(self, name: str) -> str:
        return found[1] if (found := LINKAGE.match(self.globals[name])) else ""

    def set_global_linkage(self, name: str, linkage: str) -> None:
        kind = re.search(r"\b(global|constant|alias) ", self.globals[name])
        assert kind
        prefix, rest = self.globals[name][: kind.start()], self.globals[name][kind.start() :]
        self.globals[name] = f"{linkage} {LINKAGE.sub('', prefix)}{rest}".lstrip()

    def string(self, pointer: Value) -> str | None:
        """The C string that a constant pointer points to."""
        text = self.initializer(symbol_in(pointer))
        if not (isinstance(text, Constant) and isinstance(text.value, bytes)):
            return None
        return text.value.rstrip(b"\0").decode(errors="replace")

    def span_of(self, name: str) -> Span | None:
        """Where the user defines a function or a global."""
        return self.span(self.functions[name].suffix if name in self.functions else self.globals[name])

    def references(self, name: str) -> list[str]:
        """The symbols that a function's body or a global's initializer names."""
        function = self.functions.get(name)
        lines = [function.suffix, *(function.body or ())] if function else [self.globals.get(name, "")]
        return [symbol for line in lines for symbol in symbols_in(line)]

    def reachable(self, roots: Iterable[str]) -> set[str]:
        found, pending = set(), list(roots)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.references(name)
        return found

    def keep_only(self, names: Container[str], members: bool = True) -> None:
        """Drops other symbols, and the metadata that is left over: megabytes, for a few C++ headers."""
        self.globals = {name: text for name, text in self.globals.items() if name in names}
        self.functions = {name: text for name, text in self.functions.items() if name in names}
        code = "".join([*self.globals.values(), *map(str, self.functions.values())])
        pending = [*_NODE.findall(code), *(id for id in self.metadata if not id[1].isdigit())]
        kept: dict[str, str] = {}
        while pending:
            if (id := pending.pop()) in kept or id not in self.metadata:
                continue
            text = _UNIT_LISTS.sub("", self.metadata[id])
            if not members and _RECORD.search(text):
                text = re.sub(r", elements: !\d+", "", text)
            if not all(name in names for name in symbols_in(text)):
                text = SYMBOL.sub(lambda found: "null" if found[1] else found[0], text)
            kept[id] = text
            pending += _NODE.findall(text)
        self.metadata = kept
