"""Calls of what was decorated for Numba: its Python is compiled, with the conversions that it declares."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enzbench.frontends.python.calls import dispatch
from enzbench.frontends.python.calls.registry import Elementwise, Primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.reading import numba_objects
from enzbench.frontends.python.reading.annotations import signature
from enzbench.frontends.python.reading.numba_objects import dtype_of
from enzbench.frontends.python.values import operators, scalars
from enzbench.frontends.python.values.model import Array, Known, Lazy, Number, Tuple, Value

Keywords = Mapping[str, Value]


def call(cx: Context, thing: Any, args: Sequence[Value], keywords: Keywords) -> Value | None:
    """None if it is nothing of Numba's that has Python behind it."""
    if numba_objects.is_jit_class(thing):
        _require_usual_types(cx, thing.__name__, thing.class_type.struct)
        return cx.call(Known(thing.__base__), args, keywords)
    function = numba_objects.python_function(thing)
    if function is None:
        return None
    if numba_objects.is_vectorized(thing):
        scalar = Primitive(lambda cx, *numbers: _one_element(cx, thing, numbers))
        return cx.call(Known(Elementwise(scalar)), args, keywords)
    _require_usual_types(cx, function.__name__, thing.locals)
    if not (declared := numba_objects.declared_signatures(thing)):
        return cx.call(Known(function), args, keywords)
    given = dispatch.bind(cx, signature(function), function.__name__, args, keywords)
    chosen = min(declared, key=lambda each: sum(map(_distance, given.values(), each.args)))
    types = dict(zip(signature(function).parameters, chosen.args, strict=False))
    args = [_converted(cx, value, types[name]) for name, value in zip(types, args, strict=False)]
    keywords = {name: _converted(cx, value, types[name]) for name, value in keywords.items()}
    return _converted(cx, cx.call(Known(function), args, keywords), chosen.return_type)


def _require_usual_types(cx: Context, name: str, declared: Mapping[str, Any]) -> None:
    for variable, numba_type in declared.items():
        if dtype_of(numba_type) in (np.float32, np.complex64):
            raise cx.refusal(
                f"`{name}` declares `{variable}` as {numba_type}, which compiled code would not round to",
                f"declare it with 64 bits, and write np.{numba_type}(...) where it should be rounded",
            )


def _distance(value: Value, numba_type: Any) -> int:
    """How badly an argument fits. Numba converts a number if it must, but never an array."""
    if isinstance(value, Array | Lazy):
        element = dtype_of(getattr(numba_type, "dtype", None))
        return 0 if element is not None and element == value.dtype else 100
    if not isinstance(value, Number):
        return 0
    wanted = dtype_of(numba_type)
    if wanted is None:
        return 100
    return 0 if wanted == value.dtype else 1 if np.can_cast(value.dtype, wanted) else 10


def _converted(cx: Context, value: Value, numba_type: Any) -> Value:
    if isinstance(value, Tuple) and hasattr(numba_type, "types"):
        pairs = zip(value.items, numba_type.types, strict=False)
        return replace(value, items=tuple(_converted(cx, *pair) for pair in pairs))
    dtype = dtype_of(numba_type)
    if dtype is None or not isinstance(value, Number) or value.dtype == dtype:
        return value
    return scalars.convert(cx, value, dtype, weak=False)


def _one_element(cx: Context, vectorized: Any, numbers: Sequence[Number]) -> Value:
    """With signatures, it is a ufunc with a loop for each, and NumPy chooses."""
    function = numba_objects.python_function(vectorized)
    if not vectorized._frozen:
        return cx.apply(function, *numbers)
    given = (type(n.dtype.type(0).item()) if n.weak and n.dtype.kind != "b" else n.dtype for n in numbers)
    try:
        *types, result = vectorized.ufunc.resolve_dtypes((*given, None))
    except TypeError:
        raise cx.refusal(
            f"`{vectorized.__name__}` has no signature for these arguments", f"it has {vectorized.types}"
        ) from None
    converted = (scalars.convert(cx, *pair, weak=False) for pair in zip(numbers, types, strict=True))
    return scalars.convert(cx, operators.number(cx, cx.apply(function, *converted)), result, weak=False)
