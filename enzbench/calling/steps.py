"""A Python callable that unpacks its arguments, runs an entry and packs the result, all natively.

It serves calls like one that has been seen, and hands any other to a Python function. Making one compiles
nothing: it is a table of small steps over 8-byte slots, which `runtime/guard/steps.c` follows. The steps
know objects only through CPython's stable ABI, and arrays through the buffer protocol.
"""

import ctypes
import struct
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import CellType, MethodType
from typing import Any

import numpy as np

from enzbench.backend import bridge
from enzbench.backend.entry import Entry
from enzbench.calling.parameters import Arity
from enzbench.frontends.python.types.shapes import LARGE
from enzbench.frontends.signature import UNSET, Attributes, Holder
from enzbench.ir import libc

_FASTCALL_WITH_KEYWORDS, _EQUALS, _WRITABLE, _C_CONTIGUOUS = 0x82, 2, 0x1, 0x38  # From `Python.h`.
_ALL_BITS = 2**64 - 1
_NAME = b"shortcut"


class _View(ctypes.Structure):
    """`Py_buffer`, which is part of the stable ABI."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("buf", "obj")),
        *((name, ctypes.c_ssize_t) for name in ("len", "itemsize")),
        *((name, ctypes.c_int) for name in ("readonly", "ndim")),
        *((name, ctypes.c_void_p) for name in ("format", "shape", "strides", "suboffsets", "internal")),
    )


class Uncommon(Exception):
    """There are no steps for this call."""


@dataclass(eq=False)
class Slot:
    initial: int = 0


@dataclass(frozen=True)
class ArraySlots:
    object: Slot
    dtype: np.dtype[Any]
    data: Slot
    bytes: Slot
    shape: list[Slot]


class Steps:
    """Collects the steps. Each method that *requires* something declines any call that differs."""

    def __init__(self, arity: Arity) -> None:
        self._arity = arity
        self.arguments = [Slot(id(default)) for default in arity.defaults]
        self._steps: list[tuple[str, tuple[Slot, ...]]] = []
        self._rows = dict.fromkeys(self.arguments)  # Slots that must stay in this order.
        self._releases: list[tuple[str, tuple[Slot, ...]]] = []  # These follow, even if a step has stopped.
        self._run = 0  # The number of the step that runs the entry.
        self._kept: list[object] = [arity]

    def _step(self, name: str, *operands: Slot | int) -> None:
        self._steps.append((name, _slots(operands)))

    def _value(self, name: str, *operands: Slot | int) -> Slot:
        self._step(name, result := Slot(), *operands)
        return result

    def _release(self, function: int, taken: Slot, *more: int) -> Slot:
        self._releases.append(("release", _slots((function, taken, *more))))
        return taken

    def _borrowed(self, function: str, *operands: Slot | int) -> Slot:
        return self._value("call", _c_function(function), *operands)

    def _new(self, function: str, *operands: Slot | int) -> Slot:
        return self._owned(self._borrowed(function, *operands))

    def _owned(self, reference: Slot) -> Slot:
        return self._release(_c_function("Py_DecRef"), reference)

    def _expect(self, expected: int, function: str, *operands: Slot | int) -> None:
        self._step("expect", expected, _c_function(function), *operands)

    def _require(self, word: Slot, wanted: Slot | int, mask: int = _ALL_BITS) -> None:
        self._step("either", word, wanted, wanted, mask)

    def constant(self, value: object) -> Slot:
        self._kept.append(value)
        return Slot(id(value))

    def double(self, value: float, dtype: np.dtype[Any]) -> Slot:
        return Slot(int.from_bytes(dtype.type(value).tobytes(), "little"))

    def variable(self, holder: Holder, name: str) -> Slot:
        """Requires that it is set."""
        if isinstance(holder, dict):
            return self._borrowed("PyDict_GetItem", self.constant(holder), self.constant(name))
        if isinstance(holder, CellType):
            holder, name = Attributes(holder), "cell_contents"
        if isinstance(holder, Attributes):
            return self._new(
                "PyObject_GetAttr", self.constant(holder.target), self.constant(sys.intern(name))
            )
        return self.called(holder)

    def require_variable(self, holder: Holder, name: str, value: object) -> None:
        if value is UNSET:
            self._expect(0, "PyDict_Contains", self.constant(holder), self.constant(name))
        elif isinstance(value, MethodType):  # It is a new object at each use.
            found = self.variable(holder, name)
            self._require_type(found, MethodType)
            self._expect(1, "PyObject_RichCompareBool", found, self.constant(value), _EQUALS)
        else:
            self.require_same(self.variable(holder, name), value)

    def held(self, given: Slot) -> Slot:
        """Keeps an object for the call, lest another thread rebind the variable that it came from."""
        return self._new("Py_NewRef", given)

    def require_same(self, given: Slot, value: object) -> None:
        self._require(given, self.constant(value))

    def _require_type(self, given: Slot, kind: type, alternative: type | None = None) -> None:
        found = self._new("PyObject_Type", given)
        self._step("either", found, self.constant(kind), self.constant(alternative or kind), _ALL_BITS)

    def items(self, given: Slot, example: tuple[Any, ...]) -> list[Slot]:
        """Requires a tuple like `example`."""
        self._require_type(given, type(example))
        self._expect(len(example), "PyTuple_Size", given)
        return [self._borrowed("PyTuple_GetItem", given, k) for k in range(len(example))]

    def number(self, given: Slot, example: Any, dtype: np.dtype[Any]) -> Slot:
        """Requires a number like `example`, and converts it to `dtype`."""
        kind = type(example)
        if kind is np.bool_:
            self._require_type(given, kind)
            return self.number(self.called(bool, given), True, dtype)
        if kind in (float, np.float64, np.float32) and dtype.kind == "f":
            self._require_type(given, *((kind,) if kind is np.float32 else (float, np.float64)))
        elif kind is bool or ((kind is int or isinstance(example, np.integer)) and dtype.kind != "b"):
            self._require_type(given, kind)
            limits = np.iinfo(dtype if dtype.kind in "iu" else np.int64)
            most = LARGE - 1 if abs(int(example)) < LARGE else 2**63 - 1  # Large ones have their own program.
            number = self._value("integer", given, max(limits.min, -most - 1), min(limits.max, most))
            if dtype.kind != "f":
                return number
        else:
            raise Uncommon
        number = self._value("double", given)
        return number if dtype.itemsize == 8 else self._value("narrow", number)

    def array(self, given: Slot, example: np.ndarray[Any, Any]) -> ArraySlots:
        """Requires an aligned, contiguous array with the type and the rank of `example`, and as writable."""
        self._require_type(given, np.ndarray)
        # This is quicker than to have NumPy spell out the buffer's format.
        dtype = self._new("PyObject_GetAttr", given, self.constant("dtype"))
        self._expect(1, "PyObject_RichCompareBool", dtype, self.constant(example.dtype), _EQUALS)
        view = self._view(given, _C_CONTIGUOUS | _WRITABLE * example.flags.writeable)
        shift = 8 * (_View.ndim.offset % 8)
        self._require(view["ndim"], example.ndim << shift, (2**32 - 1) << shift)
        self._require(view["buf"], 0, example.dtype.alignment - 1)
        shape = [self._value("load", view["shape"], 8 * axis) for axis in range(example.ndim)]
        return ArraySlots(given, example.dtype, view["buf"], view["len"], shape)

    def _view(self, array: Slot, flags: int) -> dict[str, Slot]:
        """The slot of each field of a `Py_buffer`. To release one that was never filled does nothing."""
        row = self._row([Slot() for _ in range(ctypes.sizeof(_View) // 8)])
        address = self._release(_c_function("PyBuffer_Release"), self._value("address", row[0]))
        self._expect(0, "PyObject_GetBuffer", array, address, flags)
        return {name: row[getattr(_View, name).offset // 8] for name, *_ in _View._fields_}

    def _own(self, array: Slot, dtype: np.dtype[Any], shape: list[Slot]) -> ArraySlots:
        """An array that these steps have made."""
        view = self._view(array, _WRITABLE)
        return ArraySlots(array, dtype, view["buf"], view["len"], shape)

    def _bytes(self, dtype: np.dtype[Any], shape: Sequence[Slot]) -> Slot:
        size = Slot(dtype.itemsize)
        for length in shape:
            size = self._value("multiply_add", size, length, 0)
        return size

    def rows(self, array: ArraySlots, count: int) -> list[ArraySlots]:
        """The slices along the leading axis, which has length `count`."""
        shape = array.shape[1:]
        size = self._bytes(array.dtype, shape)
        starts = [self._value("multiply_add", size, row, array.data) for row in range(count)]
        return [ArraySlots(array.object, array.dtype, start, size, shape) for start in starts]

    def element(self, array: ArraySlots) -> Slot:
        """The first element of an array of 8-byte numbers."""
        return self._value("load", array.data, 0)

    def require_shape(self, array: ArraySlots, shape: Sequence[Slot]) -> None:
        for length, wanted in zip(array.shape, shape, strict=True):
            self._require(length, wanted)

    def require_lengths(self, array: ArraySlots, choices: Sequence[range]) -> None:
        for length, among in zip(array.shape, choices, strict=True):
            self._step("within", length, among.start, among.stop)

    def require_apart(self, one: ArraySlots, other: ArraySlots) -> None:
        self._step("apart", one.data, one.bytes, other.data, other.bytes)

    def copy(self, array: ArraySlots) -> ArraySlots:
        return self._own(self.called(np.ndarray.copy, array.object), array.dtype, array.shape)

    def zeros(self, dtype: np.dtype[Any], shape: list[Slot]) -> ArraySlots:
        return self._allocate(np.zeros, dtype, shape)

    def _allocate(self, function: Callable[..., Any], dtype: np.dtype[Any], shape: list[Slot]) -> ArraySlots:
        lengths = tuple(self._new("PyLong_FromLongLong", length) for length in shape)
        size = lengths[0] if len(lengths) == 1 else self.packed(lengths)
        return self._own(self.called(function, size, self.constant(dtype)), dtype, shape)

    def _row(self, words: Sequence[Slot]) -> list[Slot]:
        """Adjacent slots with the contents of `words`. A slot that has its place already is copied."""
        start = len(self._rows)
        for word in words:
            self._rows[self._value("multiply_add", word, 1, 0) if word in self._rows else word] = None
        return list(self._rows)[start:]

    def run(self, entry: Entry, operands: Sequence[Slot | ArraySlots]) -> list[Slot]:
        """Calls `entry` under the guard, and returns its flat results. Nothing may be required after this."""
        arrays = [operand for operand in operands if isinstance(operand, ArraySlots)]
        params = [operand.data if isinstance(operand, ArraySlots) else operand for operand in operands]
        results = [Slot() for _ in entry.results]
        frame = self._row([*params, *results, Slot()])
        extents = self._row([*(word for array in arrays for word in (array.data, array.bytes)), Slot()])
        self._run = len(self._steps)
        record = self._value("run", entry.thunk, frame[0], extents[0], len(arrays), entry.may_run_long)
        self._release(bridge.symbols()["enzbench_end"], record, entry.frees_heap)
        self._kept.append(entry)
        return results

    def boxed(self, number: Slot, dtype: np.dtype[Any]) -> Slot:
        """A Python number, except that a float32 keeps its type."""
        if dtype.kind == "f" and dtype.itemsize == 8:
            return self._owned(self._value("float", number))
        if dtype.kind == "f":
            wide = self._owned(self._value("float", self._value("widen", number)))
            return self.called(np.float32, wide)
        if dtype.kind == "i":
            return self._new("PyLong_FromLongLong", self._value("extend", number, 64 - 8 * dtype.itemsize))
        return self._new("PyBool_FromLong" if dtype.kind == "b" else "PyLong_FromUnsignedLongLong", number)

    def copied_out(self, data: Slot, shape: list[Slot], dtype: np.dtype[Any]) -> Slot:
        """A new array with the contents of a returned one."""
        array = self._allocate(np.empty, dtype, shape)
        self._borrowed("memmove", array.data, data, array.bytes)
        return array.object

    def tangents(
        self, primal: Slot, lanes: Sequence[Slot], shape: list[Slot], dtype: np.dtype[Any], batched: bool
    ) -> Slot:
        """A new array of a result's shadows: numbers, if `shape` is empty. `batched` adds an axis."""
        array = self._allocate(np.empty, dtype, [Slot(len(lanes))] * batched + shape)
        for row, lane in zip(self.rows(array, len(lanes)) if batched else [array], lanes, strict=True):
            self._step(
                "copy_shadow", row.data, lane if shape else self._value("address", lane), primal, row.bytes
            )
        return array.object

    def called(self, function: Callable[..., Any], *arguments: Slot) -> Slot:
        row = self._value("address", self._row([*arguments, Slot()])[0])
        return self._new("PyObject_Vectorcall", self.constant(function), row, len(arguments), 0)

    def packed(self, tree: Any) -> Slot:
        """The object for a slot, None, or a tuple of such."""
        if not isinstance(tree, tuple):
            return self.constant(None) if tree is None else tree
        items = [self.packed(item) for item in tree]
        made = self._new("PyTuple_New", len(items))
        for k, item in enumerate(items):
            self._expect(0, "PyTuple_SetItem", made, k, self._borrowed("Py_NewRef", item))
        return made

    def finish(self, result: Slot, fallback: Callable[..., Any]) -> Callable[..., Any]:
        result = self._borrowed("Py_NewRef", result)
        steps = [*self._steps, *reversed(self._releases)]
        slots = list(dict.fromkeys([*self._rows, *(slot for _, operands in steps for slot in operands)]))
        number = {slot: k for k, slot in enumerate(slots)}
        words = [self._arity.fewest, self._arity.most, len(slots), number[result]]
        words += [self._run, len(self._steps), len(steps), id(fallback)]
        words += [slot.initial & _ALL_BITS for slot in slots]
        for name, operands in steps:
            action = bridge.symbols()[f"enzbench_step_{name}"]
            words += [action, *map(number.__getitem__, operands), *[0] * (6 - len(operands))]
        new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
        state = (struct.pack(f"{len(words)}Q", *words), fallback, self._kept, _definition())
        function: Callable[..., Any] = new(_c_function("PyCFunction_NewEx"))(_definition(), state, None)
        return function


def _slots(operands: Sequence[Slot | int]) -> tuple[Slot, ...]:
    return tuple(each if isinstance(each, Slot) else Slot(each) for each in operands)


@cache
def _c_function(name: str) -> int:
    return libc.address_of(name)


@cache
def _definition() -> ctypes.Array[ctypes.c_void_p]:
    """The `PyMethodDef` of every shortcut."""
    name = ctypes.cast(ctypes.c_char_p(_NAME), ctypes.c_void_p)
    return (ctypes.c_void_p * 4)(name, bridge.symbols()["enzbench_shortcut"], _FASTCALL_WITH_KEYWORDS)
