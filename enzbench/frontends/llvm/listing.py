"""A module as LLVM printed it, cut into lines that can be looked up and rewritten.

Front ends work on text because they must act before the optimiser, which reads nothing else.
"""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import count

from enzbench.diagnostics import Source, Span
from enzbench.frontends.llvm.syntax import (
    NAME,
    Call,
    Operand,
    bracketed,
    escaped,
    parse_type,
    result_type,
    spelled,
    split,
    unescaped,
    unspelled,
)
from enzbench.ir.types import Type

_SYMBOL = re.compile(rf'"[^"]*"|@({NAME})')  # The first branch skips strings, in which @ is just a character.
_LINKAGE = re.compile(
    r"\b(private|internal|available_externally|linkonce(_odr)?|weak(_odr)?|common|hidden|protected) "
)
_HOST_ATTRIBUTES = re.compile(r'"(target-cpu|target-features|tune-cpu|probe-stack)"="[^"]*" ')
_NODE = re.compile(r"!\d+")
_UNIT_LISTS = re.compile(r", (enums|retainedTypes|globals|imports): !\d+")
_RECORD = re.compile(r"tag: DW_TAG_(structure|class|union)_type")


def debug_file_name(source: Source) -> str:
    """Programs from several cells may be linked, and their lines are told apart by this name."""
    return f"cell-{hashlib.sha256(ascii((source, source.text)).encode()).hexdigest()[:8]}.{source.lang}"


def symbols_in(text: str) -> list[str]:
    return [unspelled(name) for name in _SYMBOL.findall(text) if name] if "@" in text else []


def renamed(text: str, names: Mapping[str, str]) -> str:
    def rename(found: re.Match[str]) -> str:
        name = unspelled(found[1] or "")
        return f"@{spelled(names[name])}" if name in names else found[0]

    return _SYMBOL.sub(rename, text) if "@" in text else text


@dataclass
class FunctionText:
    """A definition, or a declaration if it has no body."""

    name: str
    prefix: str  # Linkage, convention, the result's attributes and its type.
    parameters: str
    suffix: str  # Attributes and metadata.
    body: list[str] | None

    @classmethod
    def parse(cls, header: str) -> "FunctionText":
        found = re.match(rf"(define|declare) (.*?)@({NAME})\(", header)
        assert found, header
        parameters, suffix = bracketed(header[found.end() :])
        body: list[str] | None = [] if found[1] == "define" else None
        return cls(unspelled(found[3]), found[2], parameters, suffix.removesuffix(" {"), body)

    @property
    def params(self) -> list[Operand]:
        """A declaration's are unnamed, so they are given numbers."""
        parts = [part for part in split(self.parameters) if part != "..."]
        if self.body is None:
            parts = [f"{part} %{number}" for number, part in enumerate(parts)]
        return [Operand.parse(part) for part in parts]

    @property
    def variadic(self) -> bool:
        return self.parameters.endswith("...")

    @property
    def result(self) -> str:
        return result_type(self.prefix)

    @property
    def convention(self) -> str:
        """Its calling convention and a space, or nothing for C's."""
        return "".join(f"{word} " for word in self.prefix.split() if re.fullmatch(r"\w+cc", word))

    def set_linkage(self, linkage: str) -> None:
        self.prefix = f"{linkage} {_LINKAGE.sub('', self.prefix)}".lstrip()

    def calls(self) -> Iterator[tuple[int, Call]]:
        for position, line in enumerate(self.body or ()):
            if "@" in line and (call := Call.parse(line)):
                yield position, call

    def __str__(self) -> str:
        header = f"{self.prefix}@{spelled(self.name)}({self.parameters}){self.suffix}"
        return (
            f"declare {header}" if self.body is None else "\n".join([f"define {header} {{", *self.body, "}"])
        )


@dataclass(frozen=True)
class Node:
    """Metadata: `!DIKind(key: value, ...)`, or a tuple `!{...}` whose kind is empty."""

    id: str
    kind: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    items: tuple[str, ...] = ()

    def text(self, key: str) -> str:
        return unspelled(self.fields.get(key, ""))

    def number(self, key: str) -> int:
        value = self.fields.get(key, "")
        return int(value) if value.lstrip("-").isdigit() else 0


class Listing:
    def __init__(self, llvm: str, sources: Mapping[str, Source]) -> None:
        self.sources = sources  # By file name in the debug information.
        self.types: dict[str, str] = {}
        self.globals: dict[str, str] = {}  # What follows the `=`.
        self.functions: dict[str, FunctionText] = {}
        self.attributes: dict[str, str] = {}
        self.metadata: dict[str, str] = {}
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
                function = FunctionText.parse(re.sub(rf" comdat(\(\${NAME}\))?(?= )", "", line))
                self.functions[function.name], body = function, function.body
            elif line and line[0] not in ";$":
                self._add_entity(line)

    def _add_entity(self, line: str) -> None:
        name, _, text = line.partition(" = ")
        if line.startswith("!"):
            self.metadata[name] = text
        elif line.startswith("@"):
            self.globals[unspelled(name[1:])] = re.sub(rf", comdat(\(\${NAME}\))?(?=,|$)", "", text)
        elif line.startswith("%"):
            self.types[name] = text.removeprefix("type ")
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
                *(f"{name} = type {text}" for name, text in self.types.items()),
                *(f"@{spelled(name)} = {text}" for name, text in self.globals.items()),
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

    def type(self, text: str) -> Type:
        return parse_type(text, self.types)

    def is_defined(self, name: str) -> bool:
        return name in self.functions and self.functions[name].body is not None

    def unused_name(self, wanted: str) -> str:
        name, suffix = wanted, 0
        while name in self.functions or name in self.globals:
            suffix += 1
            name = f"{wanted}.{suffix}"
        return name

    def declare(self, declaration: str) -> None:
        function = FunctionText.parse(f"declare {declaration}")
        self.functions.setdefault(function.name, function)

    def attributes_of(self, function: FunctionText) -> str:
        group = re.search(r"#\d+", function.suffix)
        return self.attributes.get(group[0], "")[1:-1] if group else ""

    def set_attributes(self, function: FunctionText, attributes: str) -> None:
        """Gives the function a group of its own."""
        group = _unused("#", self.attributes)
        self.attributes[group] = f"{{ {attributes} }}"
        words = [word for word in split(function.suffix, " ") if not word.startswith("#")]
        position = int(bool(words) and words[0].endswith("unnamed_addr"))
        function.suffix = " ".join(["", *words[:position], group, *words[position:]])

    def initializer(self, name: str) -> Operand | None:
        found = re.match(r"[\w ()]*?\b(?:global|constant) (.*)", self.globals.get(name, ""))
        definition = split(found[1])[0] if found else ""
        return Operand.parse(definition) if len(split(definition, " ")) > 1 else None

    def set_global_linkage(self, name: str, linkage: str) -> None:
        kind = re.search(r"\b(global|constant|alias) ", self.globals[name])
        assert kind
        prefix, rest = self.globals[name][: kind.start()], self.globals[name][kind.start() :]
        self.globals[name] = f"{linkage} {_LINKAGE.sub('', prefix)}{rest}".lstrip()

    def string(self, pointer: Operand) -> str | None:
        """The C string that a constant pointer points to."""
        text = self.initializer(pointer.symbol or "")
        if text is None or not text.value.startswith('c"'):
            return None
        return unescaped(text.value[2:-1]).rstrip(b"\0").decode(errors="replace")

    def add_string(self, data: bytes) -> str:
        name = self.unused_name(".message")
        self.globals[name] = f'private unnamed_addr constant [{len(data)} x i8] c"{escaped(data)}"'
        return f"@{name}"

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
                text = _SYMBOL.sub(lambda found: "null" if found[1] else found[0], text)
            kept[id] = text
            pending += _NODE.findall(text)
        self.metadata = kept

    def node(self, id: str | None) -> Node:
        text = self.metadata.get(id or "", "").removeprefix("distinct ")
        if text.startswith("!{"):
            return Node(id or "", items=tuple(split(text[2:])))
        kind, _, inside = text[1:].partition("(")
        pairs = (part.partition(": ") for part in split(inside))
        return Node(id or "", kind, {key: value for key, _, value in pairs})

    def child(self, node: Node, key: str) -> Node:
        return self.node(node.fields.get(key))

    def attached(self, line: str, kind: str = "dbg") -> Node:
        found = re.search(rf"!{kind} (!\d+)", line)
        return self.node(found[1] if found else None)

    def add_node(self, text: str) -> str:
        id = _unused("!", self.metadata)
        self.metadata[id] = text
        return id

    def span(self, line: str) -> Span | None:
        """The user's place for an instruction, a global or a function's suffix."""
        node = self.attached(line)
        if node.kind == "DIGlobalVariableExpression":
            node = self.child(node, "var")
        while node.kind:
            scope = self.child(node, "scope") if node.kind == "DILocation" else node
            source = self.sources.get(self.child(scope, "file").text("filename"))
            if source and node.number("line"):
                return Span(source, node.number("line"), node.number("column"))
            node = self.child(node, "inlinedAt")
        return None


def _unused(sign: str, table: Mapping[str, str]) -> str:
    return next(id for number in count(len(table)) if (id := f"{sign}{number}") not in table)
