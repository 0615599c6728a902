"""From a function object to its source and its syntax tree."""

import ast
import linecache
import sys
from functools import cached_property, lru_cache
from inspect import Parameter, Signature
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.frontends.python.reading import syntax
from enzbench.frontends.python.reading.syntax import FunctionNode, Names

LIBRARY = str(Path(__file__).parents[1] / "library")
KEPT_SOURCE = "__enzbench_source__"


class Code:
    """One `def` or `lambda`, with what is known about it before any call."""

    def __init__(self, node: FunctionNode, file: "File") -> None:
        self.node, self.file = node, file
        self.name = node.name if isinstance(node, ast.FunctionDef) else "lambda"
        self.body = syntax.body_of(node)

    @cached_property
    def locals(self) -> Names:
        return syntax.locals_of(self.node)

    @cached_property
    def free(self) -> Names:
        return syntax.free_in(self.node)

    @cached_property
    def shared(self) -> Names:
        """Its variables that a nested function assigns to."""
        return syntax.declared(ast.walk(self.node), ast.Nonlocal) & self.locals

    @cached_property
    def changed_in_place(self) -> Names:
        return syntax.changed_in_place(self.node)

    @cached_property
    def liveness(self) -> syntax.Liveness:
        return syntax.Liveness.of(self.node, self.body)

    @cached_property
    def signature(self) -> Signature:
        """Each default is its position among the function's defaults."""
        given = self.node.args
        positional = [*given.posonlyargs, *given.args]
        optional = positional[len(positional) - len(given.defaults) :]
        optional += [name for name, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value]
        kinds: dict[ast.arg | None, Any] = {
            **dict.fromkeys(given.posonlyargs, Parameter.POSITIONAL_ONLY),
            **dict.fromkeys(given.args, Parameter.POSITIONAL_OR_KEYWORD),
            **dict.fromkeys(given.kwonlyargs, Parameter.KEYWORD_ONLY),
            given.vararg: Parameter.VAR_POSITIONAL,
            given.kwarg: Parameter.VAR_KEYWORD,
        }
        defaults = {name: position for position, name in enumerate(optional)}
        return Signature(
            [
                Parameter(name.arg, kinds[name], default=defaults.get(name, Parameter.empty))
                for name in syntax.parameters_of(self.node)
            ]
        )

    @property
    def span(self) -> Span:
        return Span(self.file.source, self.node.lineno)


class File:
    """A module or a cell."""

    def __init__(self, path: str, source: Source, tree: ast.Module | None = None) -> None:
        self.path, self.source = path, source
        self.is_library = path.startswith(LIBRARY)
        self.lines = [""] * (source.first_line - 1) + source.text.split("\n")
        self.functions: dict[tuple[str, int], list[FunctionNode]] = {}
        self._codes: dict[FunctionNode, Code] = {}
        for node in ast.walk(tree or ast.parse(source.text)):
            if isinstance(node, ast.Lambda):
                self.functions.setdefault(("<lambda>", node.lineno), []).append(node)
            elif isinstance(node, ast.FunctionDef):
                first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                self.functions[node.name, first_line] = [node]

    def code(self, node: FunctionNode) -> Code:
        if node not in self._codes:
            self._codes[node] = Code(node, self)
        return self._codes[node]

    def column(self, line: int, offset: int) -> int:
        """The syntax tree counts bytes of UTF-8; people count characters."""
        return len(self.lines[line - 1].encode()[:offset].decode()) + 1

    def span(self, node: ast.expr | ast.stmt) -> Span:
        line = node.lineno
        end = node.end_col_offset if node.end_lineno == line else len(self.lines[line - 1].encode())
        return Span(self.source, line, self.column(line, node.col_offset), self.column(line, end or 0))


_parsed = lru_cache(maxsize=64)(File)


def code_of(function: FunctionType) -> Code:
    compiled = function.__code__
    source = _source_of(function)
    try:
        file = _parsed(compiled.co_filename, source) if source else None
    except SyntaxError:
        file = None
    candidates = file.functions.get((compiled.co_name, compiled.co_firstlineno)) if file else None
    if not file or not candidates:
        raise CompileError(
            f"the source of `{function.__name__}` cannot be found",
            hint="define it with a plain `def` in a file or a notebook cell, or pass its text to ez.compile",
        )
    return file.code(_the_one(candidates, compiled))


def _the_one(candidates: list[FunctionNode], compiled: CodeType) -> FunctionNode:
    """Of several lambdas on one line, the innermost whose body holds all the instructions."""
    if len(candidates) == 1:
        return candidates[0]
    places = [(line, start) for line, _, start, end in compiled.co_positions() if line and start and end]

    def holds(node: FunctionNode) -> bool:
        body = syntax.body_of(node)[0]
        start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
        return all(start <= place < end for place in places)

    holders = [node for node in candidates if holds(node)]
    if not places or not holders:
        raise CompileError("several lambdas share this one's line", hint="give it a line of its own")
    return max(holders, key=lambda node: node.col_offset)


def _source_of(function: FunctionType) -> Source | None:
    """The text is kept on the function, so that it survives an edit of the file, and pickling."""
    path = function.__code__.co_filename
    kept: dict[str, Source] = vars(function).setdefault(KEPT_SOURCE, {})
    if path not in kept:
        linecache.checkcache(path)
        if text := "".join(linecache.getlines(path, function.__globals__)):
            kept[path] = Source(_display_name(path), text)
    return kept.get(path)


def _display_name(path: str) -> str:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    cell = shell.compile.format_code_name(path) if shell else None
    return " ".join(cell) if cell else path.strip("<>") if path.startswith("<") else Path(path).name
