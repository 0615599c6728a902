"""A whole module: globals, functions, declarations and metadata."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from enzbench.diagnostics import Source
from enzbench.ir import libm
from enzbench.ir.cfg import Graph
from enzbench.ir.core import Declaration, Global, Module, Symbol
from enzbench.ir.references import reachable
from enzbench.ir.writer.control import write_function
from enzbench.ir.writer.graphs import GraphText
from enzbench.ir.writer.metadata import Metadata, on_function, on_instruction
from enzbench.ir.writer.spelling import identifier, literal, result_type
from enzbench.ir.writer.text import FunctionText, Line, ModuleText

_LIBRARY_NAMES = {"memcpy", "memmove", "memset"} | {
    name + suffix for name in (*libm.SIGNATURES, "frexp", "sincos") for suffix in libm.SUFFIXES.values()
}
_SPARE_NODES = 1_000_000  # From here on, no listing has metadata of its own.
_ATTRIBUTES = {
    "nobuiltin": "nobuiltin",
    "speculatable": "speculatable",
    "noreturn": "noreturn cold",
    "readnone": "memory(none)",
    "readonly": "memory(read)",
}
_ATTRIBUTES |= {
    "willreturn": "willreturn",
    "nomerge": "nomerge",
    "marker": "memory(inaccessiblemem: readwrite)",
}
_Place = TypeVar("_Place")


def write(module: Module, *, roots: Iterable[str] | None = None, fastmath: bool = False) -> str:
    """LLVM text for `module`, without a target triple or data layout.

    With `roots` (functions or globals), only what they reach is written, and only they are visible
    from outside. `fastmath` lets LLVM reassociate, but NaN and infinity are still honoured.
    """
    return _joined(listing(module, roots=roots, fastmath=fastmath))


def listing(module: Module, *, roots: Iterable[str] | None = None, fastmath: bool = False) -> list[Line]:
    """The lines of `write`, each with the function and operation that it belongs to."""
    everything = [*module.globals, *module.functions, *module.declarations]
    exported = set(everything if roots is None else roots)
    kept = exported if roots is None else reachable(module, exported)
    return _module_lines(ModuleText(module, fastmath), kept, exported)


def write_graphs(
    module: Module, graphs: Sequence[Graph], roots: Collection[str], files: Mapping[Source, str]
) -> str:
    """A front end's program, with as much of `module` as it needs. `files` names each source."""
    shared, used, functions = ModuleText(module, fastmath=False), set(roots), []
    for graph in graphs:
        for op in (op for block in graph.blocks for op in block.ops if op.code.startswith("call")):
            used |= {op.attrs.get("callee", ""), *(v.name for v in op.operands if isinstance(v, Symbol))}
        linkage = "" if graph.function.name in roots else f"{graph.linkage} "
        functions.append(GraphText(shared, graph, files).definition(linkage))
    return _joined(_module_lines(shared, reachable(module, used), roots, functions))


def write_addition(module: Module, graph: Graph, metadata: Metadata, scope: str = "", line: int = 0) -> str:
    """One function and its declarations, to join existing text. With a `scope`, it all stands at `line`."""
    shared = ModuleText(module, fastmath=False, metadata=metadata)
    out = GraphText(shared, graph, {})
    if scope:
        out.stand_in(scope, line)
    function = out.definition(f"{graph.linkage} ".lstrip())
    return _joined(_module_lines(shared, set(module.declarations), (), [function]))


def with_numbered_places(lines: Iterable[Line], places: Iterable[_Place | None]) -> tuple[str, list[_Place]]:
    """The text of a `listing` in which each instruction's debug line is the number of its place, from 1."""
    metadata = Metadata(_SPARE_NODES, "LineTablesOnly")
    numbers: dict[_Place, int] = {}
    text, scope = [], ""
    for line, place in zip(lines, places, strict=True):
        if line.text.startswith("define"):
            scope = metadata.function("f", metadata.file("spans"), 0)
            text.append(f"{line.text.removesuffix(' {')}{on_function(scope)} {{")
        elif line.text.startswith("  "):
            number = numbers.setdefault(place, len(numbers) + 1) if place else 0
            text.append(line.text + on_instruction(metadata.location(scope, number)))
        else:
            text.append(line.text)
    return "\n".join([*text, *metadata.lines()]), list(numbers)


def _joined(lines: Iterable[Line]) -> str:
    return "".join([line.text + "\n" for line in lines])


def _module_lines(
    shared: ModuleText, kept: set[str], exported: Collection[str], written: Sequence[list[Line]] = ()
) -> list[Line]:
    """What is `kept` of the module, around any functions that are already `written`."""
    module = shared.module
    for name, declaration in module.declarations.items():
        if name in kept:
            shared.declarations[name] = write_declaration(declaration)

    def linkage(name: str) -> str:
        """A private name is no symbol, so it cannot be mistaken for libm's `cos` or the section `.text`."""
        reserved = name in _LIBRARY_NAMES or name.startswith(".")
        return "" if name in exported else "private " if reserved else "internal "

    functions = [
        write_function(FunctionText(shared, function), linkage(name))
        for name, function in module.functions.items()
        if name in kept
    ]
    data = [
        write_global(variable, linkage(name)) for name, variable in module.globals.items() if name in kept
    ]
    defined = kept & module.functions.keys()
    declared = [text for name, text in shared.declarations.items() if name not in defined]
    sections = [
        [*map(Line, data)],
        *written,
        *functions,
        [*map(Line, declared)],
        [*map(Line, shared.metadata.lines())],
    ]
    return [line for section in sections if section for line in (Line(""), *section)][1:]


def write_global(variable: Global, linkage: str) -> str:
    kind = f"{'constant' if variable.constant else 'global'} {variable.type}"
    if variable.initializer is None:
        return f"@{identifier(variable.name)} = external {kind}"
    content = literal(variable.initializer)
    return f"@{identifier(variable.name)} = {linkage}{kind} {content}, align {variable.align}"


def write_declaration(declaration: Declaration) -> str:
    params = ", ".join([*map(str, declaration.params), *["..."] * declaration.variadic])
    attributes = [text for name, text in _ATTRIBUTES.items() if name in declaration.attrs]
    if {"readnone", "readonly"} <= declaration.attrs:
        attributes.pop()
    result = "noalias " * ("noalias" in declaration.attrs) + result_type(declaration.results)
    head = f"declare {result} @{identifier(declaration.name)}({params})"
    return " ".join([head, *attributes, "nounwind"])
