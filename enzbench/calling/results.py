"""Puts the results of native code together again, as Python values."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from enzbench.calling.call import Call
from enzbench.calling.trees import NDArray, Part, complex_of, join
from enzbench.frontends.signature import Array, Pointer, Scalar, Static


class Answer(ABC):
    """The trees that a call can return. A subclass supplies their leaves: values, or slots of a shortcut.

    A derivative that is `batched` keeps its leading axis of lanes. What has no derivative has None.
    """

    call: Call[Any]

    def value(self) -> Any:
        result, parts = self.call.callee.result, self.call.callee.result_parts
        tree = join(result.shape, map(self._result, parts), apply=self._apply)
        if result.is_complex:
            return self._apply(complex_of, tree)
        is_list = result.declared == "list" and isinstance(result.shape, Array)
        return self._apply(np.ndarray.tolist, tree) if is_list else tree

    def tangent(self, *, batched: bool = False) -> Any:
        callee = self.call.callee
        leaves = [self._derivative(part, batched) for part in callee.result_parts]
        return join(callee.result.shape, leaves, apply=self._apply)

    def adjoint(self, argnum: int, *, batched: bool = False) -> Any:
        callee = self.call.callee
        leaves = [self._derivative(part, batched) for part in callee.input_parts[argnum]]
        return join(callee.arguments[argnum].shape, leaves, self.call.values[argnum], self._apply)

    @abstractmethod
    def _result(self, part: Part) -> Any: ...

    @abstractmethod
    def _derivative(self, part: Part, batched: bool) -> Any: ...

    @abstractmethod
    def _apply(self, function: Callable[[Any], Any], tree: Any) -> Any: ...


@dataclass
class Outcome(Answer):
    """What one run gave."""

    call: Call[Any]
    results: Mapping[Part, Any]
    derivatives: Mapping[Part, NDArray]  # Each has a leading axis of lanes.
    flat: Sequence[Any]  # As native code returned them.

    def _result(self, part: Part) -> Any:
        return self.results[part]

    def _derivative(self, part: Part, batched: bool) -> Any:
        lanes = self.derivatives.get(part)
        if lanes is None or batched:
            return lanes
        if not part.is_memory:
            return number_of(part.dtype, lanes[0])
        return self.call.buffers[part].dress(lanes[0, ...]) if part in self.call.buffers else lanes[0]

    def _apply(self, function: Callable[[Any], Any], tree: Any) -> Any:
        return function(tree)


def read(part: Part, words: Sequence[Any]) -> Any:
    """One part of the value. An array is copied out, so the run must still be open."""
    match part.shape:
        case Scalar(dtype):
            return number_of(dtype, words[0])
        case Array():
            return view_of(part.shape, words).copy()
        case Pointer(element):
            return _pointer_to(element, words[0])
        case Static(value):
            return value


def number_of(dtype: np.dtype[Any], number: Any) -> Any:
    """A Python number, except that a float32 keeps its type, and so does a complex64."""
    if dtype.kind == "c":
        return complex(number) if dtype.itemsize == 16 else np.complex64(number)
    if dtype.kind == "f":
        return float(number) if dtype.itemsize == 8 else np.float32(number)
    return number % (1 << 8 * dtype.itemsize) if dtype.kind == "u" else number


def view_of(array: Array, words: Sequence[int]) -> NDArray:
    """A returned array, where native code left it."""
    address, *sizes = words
    shape = tuple(sizes[: array.ndim])
    if 0 in shape:
        return np.empty(shape, array.dtype)
    strides = tuple(array.dtype.itemsize * step for step in sizes[array.ndim :])
    layout = {
        "data": (address, False),
        "typestr": array.dtype.str,
        "shape": shape,
        "strides": strides or None,
    }
    return np.asarray(SimpleNamespace(__array_interface__={"version": 3, **layout}))


def returned_shadow(part: Part, words: Sequence[int], address: int) -> NDArray:
    """One lane of a returned array's shadow. A constant array is its own shadow, which stands for zeros."""
    assert isinstance(part.shape, Array)
    shadow = view_of(part.shape, [address, *words[1:]])
    return np.zeros_like(shadow) if address == words[0] else shadow


def _pointer_to(element: np.dtype[Any] | None, address: int) -> Any:
    if not address:
        return None
    if element is None or element.kind not in "biuf":
        return ctypes.c_void_p(address)
    return ctypes.cast(address, ctypes.POINTER(np.ctypeslib.as_ctypes_type(element)))
