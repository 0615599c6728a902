"""The table of library functions: what compiled code runs for `np.sum`, `len` or `x.reshape`.

A key is the function itself, or a name: "ndarray.sum" for a method, "scipy.special.erf" for a
function of a package that may not be installed.
"""

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from inspect import Signature, signature
from types import MethodType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_TABLE: dict[object, Any] = {}
# Those with names for keys.
_PACKAGES = (
    "scipy.special",
    "scipy.linalg",
    "scipy.fft",
    "numpy.fft",
    "numpy.random",
    "numba",
)
_ON_COMPLEX: dict[object, Any] = {}  # By the same keys. None stands for the usual implementation.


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


def on_complex(*keys: object) -> Callable[[F], F]:
    """Marks what these mean for complex arguments. It is elementwise if they are."""

    def enter(function: F) -> F:
        _ON_COMPLEX.update(dict.fromkeys(keys, function))
        return function

    return enter


def take_complex(*keys: object) -> None:
    """Says that these are right for complex arguments as they stand."""
    _ON_COMPLEX.update(dict.fromkeys(keys))


@cache
def complex_versions() -> dict[Any, Any]:
    """What runs in place of each implementation that has a meaning for complex arguments."""
    pairs = ((_TABLE[key], own) for key, own in _ON_COMPLEX.items())
    return {
        usual: Elementwise(own) if own and isinstance(usual, Elementwise) else own or usual
        for usual, own in pairs
    }


def implementation_of(function: Any) -> Any:
    """None if the library does not know it."""
    if isinstance(function, Primitive | Elementwise):
        return function
    if isinstance(function, Hashable) and not isinstance(function, tuple) and function in _TABLE:
        return _TABLE[function]
    name = getattr(function, "__name__", "")
    for package in _PACKAGES:
        if getattr(sys.modules.get(package), name, None) is function:
            return _TABLE.get(f"{package}.{name}")
    owner, name = (function.__self__, name) if isinstance(function, MethodType) else (function, "__call__")
    if type(owner).__module__.startswith("scipy.stats."):  # Its distributions are objects.
        return Primitive(partial(_TABLE["method of a distribution"], owner, name))
    return None
