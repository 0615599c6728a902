"""From a function object to its source and its syntax tree."""

import ast
from collections.abc import Hashable
from functools import cached_property, lru_cache
from inspect import Parameter, Signature
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, cast
from weakref import WeakKeyDictionary

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.frontends.python.reading import bytecode, syntax, texts
from enzbench.frontends.python.reading.syntax import FunctionNode, Names

LIBRARY = str(Path(__file__).parents[1] / "library")


class Code:
    """One `def` or `lambda`, with what is known about it before any call."""

    def __init__(self, node: FunctionNode, file: "File", optional: tuple[str, ...]) -> None:
        """`optional` names the parameters that have defaults."""
        self.node, self.file, self.optional = node, file, optional
        self.name = node.name if isinstance(node, ast.FunctionDef) else "lambda"
        self.body = syntax.body_of(node)
        self.objects_seen: dict[Hashable, int] = {}  # The `id` of what each global tree first was.

    @cached_property
    def locals(self) -> Names:
        return syntax.locals_of(self.node)

    @cached_property
    def free(self) -> Names:
        return syntax.free_in(self.node)

    @cached_property
    def shared(self) -> Names:
        """Its variables that a nested function assigns to."""
        return syntax.declared(syntax.walk(self.node), ast.Nonlocal) & self.locals

    @cached_property
    def rebound(self) -> Names:
        return syntax.rebound_in(self.node)

    @cached_property
    def changed_in_place(self) -> Names:
        return syntax.changed_in_place(self.node)

    @cached_property
    def following(self) -> dict[ast.stmt, list[ast.stmt]]:
        """For each statement, the rest of its block."""
        blocks = [getattr(node, part, None) for node in syntax.walk(self.node) for part in ("body", "orelse")]
        return {s: block[k + 1 :] for block in blocks if isinstance(block, list) for k, s in enumerate(block)}

    @cached_property
    def liveness(self) -> syntax.Liveness:
        return syntax.Liveness.of(self.node, self.body)

    @cached_property
    def signature(self) -> Signature:
        """Each default is its position among the function's defaults."""
        given = self.node.args
        kinds: dict[ast.arg | None, Any] = {
            **dict.fromkeys(given.posonlyargs, Parameter.POSITIONAL_ONLY),
            **dict.fromkeys(given.args, Parameter.POSITIONAL_OR_KEYWORD),
            **dict.fromkeys(given.kwonlyargs, Parameter.KEYWORD_ONLY),
            given.vararg: Parameter.VAR_POSITIONAL,
            given.kwarg: Parameter.VAR_KEYWORD,
        }
        defaults = {name: position for position, name in enumerate(self.optional)}
        return Signature(
            [
                Parameter(name.arg, kinds[name], default=defaults.get(name.arg, Parameter.empty))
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
        self._tree = tree or (None if self.is_library else ast.parse(source.text))
        self._codes: dict[tuple[FunctionNode, tuple[str, ...]], Code] = {}
        self._nodes: WeakKeyDictionary[CodeType, FunctionNode | None] = WeakKeyDictionary()

    @cached_property
    def functions(self) -> dict[str, list[FunctionNode]]:
        found: dict[str, list[FunctionNode]] = {}
        for node in syntax.walk(self._tree or ast.parse(self.source.text)):
            if isinstance(node, FunctionNode):
                found.setdefault(getattr(node, "name", "<lambda>"), []).append(node)
        return found

    def code(self, node: FunctionNode, optional: tuple[str, ...] | None = None) -> Code:
        key = node, syntax.optional_parameters(node) if optional is None else optional
        if key not in self._codes:
            self._codes[key] = Code(node, self, key[1])
        return self._codes[key]

    def node_for(self, compiled: CodeType) -> FunctionNode | None:
        """The syntax that gives this code, wherever an edit has moved it."""
        if compiled not in self._nodes and self.is_library and compiled.co_qualname.isidentifier():
            self._nodes[compiled] = self._definition_at(compiled.co_firstlineno)
        if compiled not in self._nodes:
            named = self.functions.get(compiled.co_name, [])
            in_place = [node for node in named if _first_line(node) == compiled.co_firstlineno]
            is_trusted = len(in_place) == 1 and (self.is_library or bytecode.is_instrumented(compiled))
            found = (
                node for node in (*in_place, *named) if is_trusted or bytecode.is_source_of(node, compiled)
            )
            self._nodes[compiled] = next(found, None)
        return self._nodes[compiled]

    def _definition_at(self, line: int) -> ast.FunctionDef:
        """A program needs little of the library, in which two blank lines end each outer function."""
        text = "\n".join(self.lines[line - 1 :]).partition("\n\n\n")[0]
        return cast(ast.FunctionDef, ast.parse("\n" * (line - 1) + text).body[0])

    def column(self, line: int, offset: int) -> int:
        """The syntax tree counts bytes of UTF-8; people count characters."""
        return len(self.lines[line - 1].encode()[:offset].decode()) + 1

    def span(self, node: ast.expr | ast.stmt) -> Span:
        line = node.lineno
        end = node.end_col_offset if node.end_lineno == line else len(self.lines[line - 1].encode())
        return Span(self.source, line, self.column(line, node.col_offset), self.column(line, end or 0))


@lru_cache(maxsize=64)
def _parsed(path: str, source: Source) -> File | None:
    try:
        return File(path, source)
    except SyntaxError:
        return None


def defaults_of(function: FunctionType) -> dict[str, Any]:
    """The function's own, which may have been replaced since its `def` ran."""
    compiled, keywords = function.__code__, function.__kwdefaults__ or {}
    names = reversed(compiled.co_varnames[: compiled.co_argcount])
    positional = list(zip(names, reversed(function.__defaults__ or ()), strict=False))
    return dict(reversed(positional)) | keywords


def code_of(function: FunctionType) -> Code:
    """The syntax of the code that Python would run. A text in which it is still at its line is best."""
    compiled, is_named = function.__code__, False
    best: tuple[File, FunctionNode] | None = None
    for source in texts.texts_for(function):
        file = _parsed(compiled.co_filename, source)
        if file and (node := file.node_for(compiled)):
            best = file, node
            if _first_line(node) == compiled.co_firstlineno or texts.is_from_magic(function):
                break
        else:
            is_named |= file is None or compiled.co_name in file.functions
    if best is None:
        raise _unreadable(function, is_named)
    texts.keep(function, best[0].source)
    return best[0].code(best[1], tuple(defaults_of(function)))


def _unreadable(function: FunctionType, is_named: bool) -> CompileError:
    path = Path(function.__code__.co_filename)
    if is_named and path.suffix == ".py":
        return CompileError(
            f"`{function.__name__}` in {path.name} is not the function that Python has loaded",
            hint="the file has changed: reload its module with importlib.reload, or restart Python",
        )
    return CompileError(
        f"the source of `{function.__name__}` cannot be found",
        hint="define it with a plain `def` in a file or a notebook cell, or pass its text to ez.compile",
    )


def _first_line(node: FunctionNode) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
