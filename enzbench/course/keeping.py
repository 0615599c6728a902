"""Keeps what the given cells define, so that a check sees it as the teacher wrote it.

A notebook has one namespace. A student who calls a helper `rates`, or sorts `items` in place, changes the
exercise without meaning to. So we copy what each given cell binds, and a check asks for `given.items`.
"""

import builtins
import re
from contextlib import suppress
from copy import copy, deepcopy
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

from enzbench.api.function import Function
from enzbench.course.names import bound
from enzbench.frontends.python.custom import RULES, rule_holder
from enzbench.frontends.python.reading.annotations import has_readable_annotations

# The last line of a given cell, which is how a kernel knows one.
MARK = re.compile(r"^(?:#|//|;) Given cell (\d+)\.\s*\Z", re.M)


def marked(source: str, number: int) -> str:
    language = re.match(r"\s*%%enzyme.*--lang[ =](\S+)", source)
    comment = {"python": "#", "llvm": ";"}.get(language[1] if language else "python", "//")
    return f"{source}\n{comment} Given cell {number}."


class Keeper:
    def __init__(self, shell: InteractiveShell | None) -> None:
        self.notebook: dict[str, Any] = shell.user_ns if shell else {}
        self.cells: dict[str, str] = {}  # By number.
        self.values: dict[str, Any] = {}
        self.twins: dict[FunctionType, FunctionType] = {}
        self.scope: dict[str, Any] = {}  # The twins' globals.
        if shell:
            shell.events.register("pre_run_cell", self.before)
            shell.events.register("post_run_cell", self.after)

    def is_given(self, cell: str) -> bool:
        """A copy that a student has pasted and changed is not."""
        mark = MARK.search(cell)
        return mark is not None and self.cells.setdefault(mark[1], cell) == cell

    def before(self, info: ExecutionInfo) -> None:
        if self.is_given(info.raw_cell or ""):
            self.notebook |= {k: value for k, value in self.values.items() if isinstance(value, ModuleType)}

    def after(self, result: ExecutionResult | None) -> None:
        cell = result.info.raw_cell or "" if result and result.info else ""
        if self.is_given(cell):
            names = bound(cell) & self.notebook.keys()
            self.values |= {name: self.kept(self.notebook[name]) for name in names}

    def kept(self, value: Any) -> Any:
        """For a function of the notebook's, a twin that looks its globals up in `scope`."""
        if isinstance(value, Function) and isinstance(value.origin, FunctionType):
            return Function(self.kept(value.origin), value.options)
        if not isinstance(value, FunctionType) or value.__globals__ is not self.notebook:
            return _unshared(value)
        if value not in self.twins:
            twin = FunctionType(
                value.__code__, self.scope, value.__name__, value.__defaults__, value.__closure__
            )
            twin.__kwdefaults__ = copy(value.__kwdefaults__)
            twin.__annotations__ = value.__annotations__ if has_readable_annotations(value) else {}
            self.twins[value] = twin
        return self.twins[value]

    def look_up(self, name: str) -> Any:
        """A name that no given cell binds is the notebook's, but for `len`, `max` and their like."""
        self.scope |= {k: value for k, value in self.notebook.items() if k not in vars(builtins)}
        self.scope |= {k: _unshared(value) for k, value in self.values.items()}
        for original, twin in self.twins.items():  # An exercise may be to give a function a rule.
            rule_holder(twin)[RULES] = rule_holder(original)[RULES]
        if name not in self.scope:
            raise AttributeError(f"`{name}` is not defined yet: run the cells above this one first")
        return self.scope[name]


def _unshared(value: Any) -> Any:
    if isinstance(value, np.ndarray | list | tuple | dict | set):
        with suppress(TypeError):  # It holds a module, say.
            return deepcopy(value)
    return value


class Given:
    """`given.f` is `f` as its given cell left it, whatever has been done to that name since."""

    def __getattr__(self, name: str) -> Any:
        return _keeper.look_up(name)


_keeper = Keeper(get_ipython())
given = Given()
