"""What keeps the explorer in step with the notebook: functions found by name, and a watch on variables."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

from enzbench.api.function import Foreign, Function, as_function


class Functions:
    """The explored function and its neighbours, as they are defined at present."""

    def __init__(self, f: Any, options: Mapping[str, Any], namespace: Mapping[str, Any]) -> None:
        """`options` are for `f` alone."""
        self.first = as_function(f, options).__name__
        self._given, self._options, self._namespace = f, options, namespace
        names = [name for name, value in namespace.items() if value is f and is_public(name)]
        self._variable = self.first if self.first in names or not names else names[0]
        self._is_global = bool(names)
        self._module = next((name for name in namespace if self._in_module(name) is f), None)

    def current(self) -> dict[str, Function]:
        scope = self._scope()
        if not callable(scope.get(self._variable)) or isinstance(scope[self._variable], type):
            return {}
        first = as_function(scope[self._variable])
        return _neighbours(first, scope) | {self.first: first.with_options(self._options)}

    def _scope(self) -> Mapping[str, Any]:
        if self._is_global:
            return self._namespace
        if self._module is not None:
            return getattr(self._namespace.get(self._module), "__dict__", {})
        return {self._variable: self._given}

    def _in_module(self, name: str) -> Any:
        module = self._namespace[name]
        return vars(module).get(self.first) if isinstance(module, ModuleType) and is_public(name) else None


def is_public(name: str) -> bool:
    """IPython keeps its history in names such as `_` and `_3`."""
    return not name.startswith("_")


def _neighbours(function: Function, scope: Mapping[str, Any]) -> dict[str, Function]:
    """The other functions of its C module, or of its notebook."""
    origin = function.origin
    if isinstance(origin, Foreign):
        return {
            name: bound
            if isinstance(bound := scope.get(name), Function)
            else _sibling(function, origin, name)
            for name in origin.unit.definitions
        }
    if not isinstance(origin, FunctionType):
        return {}
    return {
        name: as_function(value)
        for name, value in origin.__globals__.items()
        if is_public(name)
        and (
            isinstance(value, Function)
            or (isinstance(value, FunctionType) and value.__globals__ is origin.__globals__)
        )
    }


def _sibling(function: Function, origin: Foreign, name: str) -> Function:
    sibling = Foreign(origin.unit, name)
    return function.remember(("sibling", name), lambda: Function(sibling, function.options))


class Watch:
    """Tells whether `read` still gives the objects that it gave at first, with the same contents."""

    def __init__(self, read: Callable[[], Iterable[Any]]) -> None:
        self._read = read
        self._held = list(read())  # While they live, nothing else can have their ids.
        self._states = _state(self._held)

    def has_changed(self) -> bool:
        return bool(_state(list(self._read())) != self._states)


def _state(value: Any, depth: int = 4) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, zlib.crc32(value.tobytes())
    if isinstance(value, int | float | complex | np.number):
        return type(value), value if isinstance(value, int) else repr(value)
    if isinstance(value, list | tuple | dict) and depth:
        return [_state(item, depth - 1) for item in (value.items() if isinstance(value, dict) else value)]
    return id(value)


class AfterEachCell:
    """Calls `action` after each later cell, until the cell that is running is run again."""

    def __init__(self, shell: InteractiveShell, action: Callable[[], None]) -> None:
        self._shell, self._action = shell, action
        self._own_cells: list[str | None] = []  # It is known only when it ends.
        shell.events.register("post_run_cell", self)

    def __call__(self, result: ExecutionResult | None) -> None:
        cell = result.info.cell_id if result and result.info else None
        if cell is not None and cell in self._own_cells:
            self.stop()
            return
        self._own_cells = self._own_cells or [cell]
        self._action()

    def stop(self) -> None:
        if self in self._shell.events.callbacks["post_run_cell"]:
            self._shell.events.unregister("post_run_cell", self)
