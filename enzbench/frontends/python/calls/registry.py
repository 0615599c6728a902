"""The table of library functions: what compiled code runs for `np.sum`, `len` or `x.reshape`.

A key is the function itself, or a name: "ndarray.sum" for a method, "scipy.special.erf" for a
function of a package that may not be installed.
"""

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from inspect import Signature, signature
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_TABLE: dict[object, Any] = {}


@dataclass(frozen=True)
class Primitive:
    """A function that runs while compiling: it takes the context and values, and emits code."""

    lower: Callable[..., Any]

    @cached_property
    def signature(self) -> Signature:
        return signature(self.lower)


@dataclass(frozen=True)
class Elementwise:
    """A function of numbers, which is mapped over arrays."""

    scalar: Any


def register(implementation: Any, *keys: object) -> Any:
    _TABLE.update(dict.fromkeys(keys, implementation))
    return implementation


def keys() -> list[object]:
    return list(_TABLE)


def primitive(*keys: object) -> Callable[[Callable[..., Any]], Any]:
    return lambda lower: register(Primitive(lower), *keys)


def implements(*keys: object) -> Callable[[F], F]:
    """Marks a function in the Python subset as the meaning of these."""
    return lambda function: register(function, *keys)


def elementwise(*keys: object) -> Callable[[Callable[..., Any]], Any]:
    return lambda scalar: register(Elementwise(scalar), *keys)


def implementation_of(function: Any) -> Any:
    """None if the library does not know it."""
    if isinstance(function, Primitive | Elementwise):
        return function
    if isinstance(function, Hashable) and not isinstance(function, tuple) and function in _TABLE:
        return _TABLE[function]
    name = getattr(function, "__name__", "")
    for package in ("scipy.special", "scipy.linalg"):
        if getattr(sys.modules.get(package), name, None) is function:
            return _TABLE.get(f"{package}.{name}")
    return None
