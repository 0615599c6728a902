"""The texts that a function may have come from: its file, its cell, or the argument of a magic."""

import ast
import linecache
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

from enzbench.diagnostics import Source

# The text is kept on the function, so that it survives an edit of the file, and pickling.
KEPT_SOURCE = "__enzbench_source__"

_MAGIC_FILES = ("<timed ", "<magic-timeit", "<string>")  # Of %time, %timeit and %prun.
_MOST_OPTIONS = 8  # Words between the name of a line magic and its statement.


def texts_for(function: FunctionType) -> Iterator[Source]:
    path = function.__code__.co_filename
    yield from list(vars(function).get(KEPT_SOURCE, {}).values())
    if is_from_magic(function):
        yield from _in_magics()
        return
    for _ in ("as it was last read", "as it is"):
        if text := "".join(linecache.getlines(path, function.__globals__)):
            yield Source(_display_name(path), text)
        linecache.checkcache(path)


def keep(function: FunctionType, source: Source) -> None:
    vars(function).setdefault(KEPT_SOURCE, {})[function.__code__.co_filename] = source


def is_from_magic(function: FunctionType) -> bool:
    return function.__code__.co_filename.startswith(_MAGIC_FILES) and _shell() is not None


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _display_name(path: str) -> str:
    cell = shell.compile.format_code_name(path) if (shell := _shell()) else None
    return " ".join(cell) if cell else path.strip("<>") if path.startswith("<") else Path(path).name


def _in_magics() -> Iterator[Source]:
    """IPython keeps no text for what a magic compiles, but it keeps the cell that called the magic."""
    for path in reversed(list(linecache.cache)):
        if _shell().compile.format_code_name(path):
            for text in _magic_arguments("".join(linecache.getlines(path))):
                yield Source(_display_name(path), text)


def _magic_arguments(cell: str) -> Iterator[str]:
    """The Python in the magics of a cell that IPython has translated, each at its own line."""
    tree = _parsed(cell) if "_magic(" in cell else None
    for node in ast.walk(tree) if tree else ():
        match node:
            case ast.Call(
                ast.Attribute(_, "run_line_magic" | "run_cell_magic"), [_, *arguments], lineno=line
            ):
                for offset, argument in enumerate(arguments):
                    if text := _statements(str(getattr(argument, "value", ""))):
                        text = "\n" * (line - 1 + offset) + text
                        yield text
                        yield from _magic_arguments(text)


def _statements(argument: str) -> str:
    """What is left of a magic's argument without the options before it."""
    endings = (argument.split(None, count)[-1] for count in range(1, _MOST_OPTIONS + 1))
    for text in (argument, *endings) if argument.strip() else ():
        if _parsed(python := _shell().transform_cell(text)):
            return str(python)
    return ""


def _parsed(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except SyntaxError:
        return None
