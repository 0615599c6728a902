"""What lies behind Numba's decorators. Numba is never imported: whoever has its objects has done that."""

import sys
from types import FunctionType
from typing import Any

import numpy as np

from enzbench.frontends.python.reading.annotations import without_annotations

STANDS_FOR = "__enzbench_stands_for__"


def _is(thing: object, module: str, name: str) -> bool:
    return isinstance(thing, getattr(sys.modules.get(f"numba.{module}"), name, ()))


def is_vectorized(thing: object) -> bool:
    return _is(thing, "np.ufunc.dufunc", "DUFunc")


def is_jit_class(thing: object) -> bool:
    return _is(thing, "experimental.jitclass.base", "JitClassType")


def python_function(thing: Any) -> FunctionType | None:
    """The function that `njit` or `vectorize` was given."""
    jitted = thing._dispatcher if is_vectorized(thing) else thing
    return jitted.py_func if jitted is not thing or _is(thing, "core.dispatcher", "Dispatcher") else None


def dtype_of(numba_type: Any) -> np.dtype[Any] | None:
    """That of a type of number, such as `numba.float64`."""
    is_number = _is(numba_type, "core.types", "Number") or _is(numba_type, "core.types", "Boolean")
    return np.dtype(numba_type.name) if is_number else None


def declared_signatures(jitted: Any) -> list[Any]:
    """Those that were given to the decorator. Numba then compiles for no others, but converts."""
    return [] if jitted._can_compile else jitted.nopython_signatures


def as_plain_function(thing: Any) -> FunctionType | None:
    """A plain function with its source and its parameters. If that means something else, it says what."""
    function = python_function(thing)
    if function and (is_vectorized(thing) or declared_signatures(thing) or thing.locals):
        function = without_annotations(function)
        function.__dict__ = {STANDS_FOR: thing}
    return function


def equivalent(thing: Any) -> Any:
    """What Python or NumPy has for one of Numba's helpers. Anything else as it is."""
    if (dtype := dtype_of(thing)) is not None:
        return dtype.type
    if thing is getattr(sys.modules.get("numba.typed"), "List", list):
        return list
    return tuple if thing is getattr(sys.modules.get("numba"), "literal_unroll", tuple) else thing
