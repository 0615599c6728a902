"""Turns the flat results of native code into Python values."""

import ctypes
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from enzbench.api.parts import NDArray, Part, is_complex, join
from enzbench.frontends.signature import Argument, Array, Pointer, Scalar, Static


def read_result(result: Argument, parts: Sequence[Part], flat: Sequence[Any]) -> Any:
    """The returned value. Arrays are copied out, so the run must still be open."""
    value = join(result.shape, [_read_part(part, flat) for part in parts])
    if is_complex(result.shape) and "complex" in result.declared.lower():
        return complex(*value)
    return value.tolist() if result.declared == "list" and isinstance(value, np.ndarray) else value


def _read_part(part: Part, flat: Sequence[Any]) -> Any:
    match part.shape:
        case Scalar(dtype):
            return number_of(dtype, flat[part.position])
        case Array():
            return view_of(part, flat, flat[part.position]).copy()
        case Pointer(element):
            return _pointer_to(element, flat[part.position])
        case Static(value):
            return value


def number_of(dtype: np.dtype[Any], number: Any) -> Any:
    """A Python number, except that a float32 keeps its type."""
    if dtype.kind == "f":
        return float(number) if dtype.itemsize == 8 else np.float32(number)
    return number % (1 << 8 * dtype.itemsize) if dtype.kind == "u" else number


def view_of(part: Part, flat: Sequence[Any], address: int) -> NDArray:
    """The memory at `address`, laid out like the returned array `part`: that array, or a shadow of it."""
    assert isinstance(part.shape, Array)
    dtype, ndim = part.shape.dtype, part.shape.ndim
    lengths = flat[part.position + 1 : part.position + len(part.shape.leaves)]
    shape, strides = tuple(lengths[:ndim]), tuple(dtype.itemsize * step for step in lengths[ndim:])
    if 0 in shape:
        return np.empty(shape, dtype)
    layout = {"data": (address, False), "typestr": dtype.str, "shape": shape, "strides": strides or None}
    return np.asarray(SimpleNamespace(__array_interface__={"version": 3, **layout}))


def _pointer_to(element: np.dtype[Any] | None, address: int) -> Any:
    if not address:
        return None
    if element is None or element.kind not in "biuf":
        return ctypes.c_void_p(address)
    return ctypes.cast(address, ctypes.POINTER(np.ctypeslib.as_ctypes_type(element)))
