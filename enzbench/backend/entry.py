"""Calls any function of a module from Python, under the guard.

Every function is reached through a *thunk*, `void thunk(ptr frame)`. A frame is a row of 8-byte slots:
the parameters, then room for the results. So one caller, in `runtime/guard/entry.c`, serves all signatures.
"""

import ctypes
import struct
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds

from enzbench import disk
from enzbench.backend import bridge, jit
from enzbench.backend.machine import Effort
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Function, Module, Origin, Region, Value
from enzbench.ir.failure import RAISE
from enzbench.ir.opcodes import COPIES, LOOPS
from enzbench.ir.routines import ROUTINES
from enzbench.ir.types import F32, F64, I1, I8, I16, I32, I64, PTR, Type

# A number, or for a pointer either an address or an array (whose extent the bounds checks then know).
Operand = Any

_SLOTS: dict[Type, str] = {
    I1: "?7x",
    I8: "b7x",
    I16: "h6x",
    I32: "i4x",
    I64: "q",
    F32: "f4x",
    F64: "d",
    PTR: "Q",
}
_SHORT_DEPTH = 3  # Calls nested deeper than this may multiply.


def thunk_name(function: str) -> str:
    return f"{function}.thunk"


def with_thunks(module: Module, functions: Sequence[str]) -> Module:
    module = module.copy()
    for name in functions:
        module.functions[thunk_name(name)] = _thunk(module.functions[name])
    return module


def _thunk(function: Function) -> Function:
    frame = Value(PTR, "frame")
    b = Builder(Region([frame]), Origin(function.span))

    def slot(number: int) -> Value:
        return b.gep(frame, index(number), I64)

    arguments = [b.load(slot(k), param.type, param.name) for k, param in enumerate(function.params)]
    for k, result in enumerate(b.call(function.name, arguments, function.result_types), len(arguments)):
        b.store(b.cast("zext", result, I8) if result.type == I1 else result, slot(k))
    return Function(thunk_name(function.name), b.region, function.span)


class Run:
    """A finished call. All that it allocated, a tape or a returned array, lives until it is closed."""

    def __init__(self, record: int, results: tuple[Any, ...], frees_heap: bool) -> None:
        self._record, self._frees_heap = record, frees_heap
        self._end = bridge.end  # Still at hand while the interpreter shuts down.
        self.results = results

    @property
    def tape_bytes(self) -> int:
        """What it still holds for the reverse sweep."""
        return bridge.tape_bytes(self._record)

    def close(self) -> None:
        record, self._record = self._record, 0
        if record:
            self._end(record, self._frees_heap)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    __del__ = close


class Prototype(NamedTuple):
    name: str
    params: list[Type]
    results: list[Type]
    may_run_long: bool

    @classmethod
    def of(cls, module: Module, name: str) -> Self:
        function = module.functions[name]
        params = [param.type for param in function.params]
        return cls(name, params, function.result_types, _may_run_long(module, function))


class Entry:
    """One function of a linked library, taking and returning flat values."""

    def __init__(self, library: jit.Library, prototype: Prototype, frees_heap: bool) -> None:
        name, self.params, self.results, self.may_run_long = prototype
        self.library = library
        self.thunk: int = library[thunk_name(name)]
        self.frees_heap = frees_heap  # Nothing can reach the blocks that a call leaves behind.
        self._pointers = [k for k, type in enumerate(self.params) if type == PTR]
        self._params = struct.Struct("=" + "".join(_SLOTS[type] for type in self.params))
        self._results = struct.Struct("=" + "".join(_SLOTS[type] for type in self.results))
        self._frame = ctypes.c_uint64 * (len(self.params) + len(self.results))

    def __call__(self, *operands: Operand) -> tuple[Any, ...]:
        with self.run(operands) as run:
            return run.results

    def run(self, operands: Sequence[Operand]) -> Run:
        frame, extents = self._pack(operands)
        record = _caller("enzbench_guarded", ctypes.c_bool)(self.thunk, frame, *_table(extents), True)
        return Run(record, self._results.unpack_from(frame, self._params.size), self.frees_heap)

    def seconds(self, operands: Sequence[Operand], count: int, restored: Sequence[Operand] = ()) -> float:
        """The time of `count` calls in a native loop, each of which finds `restored` as it is now."""
        frame, extents = self._pack(operands)
        spans = [_extent(array) for array in restored]
        saved = [ctypes.create_string_buffer(ctypes.string_at(start, size)) for start, size in spans]
        # A returned array is freed only when its call ends.
        rounds, calls = (count, 1) if self.frees_heap and PTR in self.results else (1, count)
        loop = [self.thunk, ctypes.addressof(frame), calls, len(spans)]
        for (start, size), contents in zip(spans, saved, strict=True):
            loop += [start, ctypes.addressof(contents), size]
        body, data = bridge.symbols()["enzbench_repeat"], (ctypes.c_uint64 * len(loop))(*loop)
        repeat = _caller("enzbench_rounds", ctypes.c_int64, ctypes.c_bool)
        started = time.perf_counter()
        try:
            repeat(body, data, *_table(extents), rounds, self.frees_heap)
            return time.perf_counter() - started
        finally:
            for (start, size), contents in zip(spans, saved, strict=True):
                ctypes.memmove(start, contents, size)

    def _pack(self, operands: Sequence[Operand]) -> tuple[ctypes.Array[ctypes.c_uint64], list[int]]:
        values, extents = list(operands), list[int]()
        for k in self._pointers:
            if isinstance(array := values[k], np.ndarray):
                values[k] = address = array.ctypes.data
                extents += (address, array.nbytes) if array.flags.c_contiguous else _extent(array)
        frame = self._frame()
        self._params.pack_into(frame, 0, *values)
        return frame, extents


def link_entries(
    module: Module,
    functions: Sequence[str],
    *,
    frees_heap: bool = True,
    fastmath: bool = False,
    exports: Sequence[str] = (),
    bind: Mapping[str, int] | None = None,
    runs_once: bool = False,
) -> list[Entry]:
    """Compiles `functions` into one library. `exports` and `bind` are the JIT's."""
    names = [*map(thunk_name, functions), *exports]
    least = Effort.NONE if runs_once else Effort.WITHOUT_PACKING
    library = jit.link(
        with_thunks(module, functions), names, roots=names, fastmath=fastmath, bind=bind, least=least
    )
    return [Entry(library, Prototype.of(module, name), frees_heap) for name in functions]


def kept_entries(
    key: Sequence[str], make: Callable[[], tuple[Module, Sequence[str]]], *, fastmath: bool
) -> list[Entry]:
    """As `link_entries(*make())`, but `make` is not called if its code is on disk under `key`."""

    @cache
    def written() -> tuple[jit.Code, list[Prototype], Sequence[Hashable]]:
        module, functions = make()
        names = list(map(thunk_name, functions))
        code, slots = jit.write(with_thunks(module, functions), names, roots=names, fastmath=fastmath)
        return code, [Prototype.of(module, name) for name in functions], slots

    code, prototypes = disk.kept(key, lambda: written()[:2])
    library = jit.load(code, [thunk_name(each.name) for each in prototypes], slots=lambda: written()[2])
    return [Entry(library, each, frees_heap=True) for each in prototypes]


def _may_run_long(module: Module, function: Function, callers: tuple[str, ...] = ()) -> bool:
    """Whether it loops, recurses or calls unknown code."""
    for op in function.body.walk():
        if op.code in LOOPS or op.code in (*COPIES, *ROUTINES, "call_indirect", "memset"):
            return True
        if op.code == "call" and (callee := op.attrs["callee"]) != RAISE.name:
            known = callee in module.functions and callee not in callers and len(callers) < _SHORT_DEPTH
            if not known or _may_run_long(module, module.functions[callee], (*callers, callee)):
                return True
    return False


@cache
def _caller(name: str, *last: type) -> Any:
    """PYFUNCTYPE keeps the GIL, as the guard expects, and raises the exception that a failure sets."""
    pointer = ctypes.c_void_p
    return bridge.function(name, pointer, pointer, pointer, ctypes.c_char_p, ctypes.c_int64, *last)


def _table(extents: list[int]) -> tuple[bytes, int]:
    return struct.pack(f"{len(extents)}Q", *extents), len(extents) // 2


def _extent(array: np.ndarray[Any, Any]) -> tuple[int, int]:
    low, high = byte_bounds(array)
    return low, high - low
