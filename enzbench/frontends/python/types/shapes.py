"""The shape of a run-time value: what a compiled program is specialised on."""

import sys
from dataclasses import replace
from typing import Any, cast

import numpy as np

from enzbench.diagnostics import SignatureError
from enzbench.frontends.python.types.nodes import children_of, entries_of
from enzbench.frontends.signature import Array, Layout, Record, Scalar, Shape, Static, complex_shape

BOOL, INT, FLOAT = np.dtype(np.bool_), np.dtype(np.int64), np.dtype(np.float64)
COMPLEX = np.dtype(np.complex128)
LARGE = 2**62  # From here on, adding a small integer may overflow.
UNROLLED = 4  # So few elements get no loop, which lets LLVM keep them in registers.
MAX_UNROLLED = 64  # Iterations of a loop whose body is compiled once for each.
LONG = 8  # An axis of this length is still longer than 1 when a stencil has taken its slices.


def is_supported(dtype: np.dtype[Any]) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype.char in "fdFD")


class _Cycle(Exception):
    """A node holds itself. The argument is its `id`."""


def shape_of(value: object, _around: tuple[int, ...] = ()) -> Shape:
    """A list of numbers is passed as `np.asarray(value)`, and a 0-d array as its one element.

    Any other node of a tree is a `Record`, unless it holds itself. The rest is `Static`.
    """
    if id(value) in _around:
        raise _Cycle(id(value))
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str):
        return _array_shape(value)
    if isinstance(value, int) and LARGE <= abs(value) <= 2**63:
        return Scalar(INT, "large")
    if isinstance(value, bool | int | float):
        return Scalar(BOOL if isinstance(value, bool) else INT if isinstance(value, int) else FLOAT)
    if isinstance(value, complex):
        return complex_shape(COMPLEX)
    if is_generator(value):
        return Array(np.dtype(np.uint64), 1, is_generator=True)
    if isinstance(value, list) and _is_table(value):
        shape = cast(Array, _array_shape(np.asarray(value)))
        hides = _classes_in(value) & ({tuple, int} if shape.dtype.kind == "f" else {tuple})
        return replace(shape, is_list=True, hides=frozenset(hides))
    try:
        return _node_shape(value, (*_around, id(value)))
    except _Cycle as cycle:
        if cycle.args != (id(value),):
            raise
        return Static(value)


def is_generator(value: Any) -> bool:
    """Whether it is one that compiled code can draw from. `np.random` is slow to load."""
    random = sys.modules.get("numpy.random")
    return (
        random is not None and type(value) is random.Generator and type(value.bit_generator) is random.PCG64
    )


def _node_shape(value: object, around: tuple[int, ...]) -> Shape:
    def entry_shape(item: object) -> Shape:
        try:
            return shape_of(item, around)
        except SignatureError:  # A table of settings may hold anything, as long as it is not used.
            return Static(item)

    if isinstance(value, tuple | list):
        names = getattr(value, "_fields", ())
        kind = type(value) if names else list if isinstance(value, list) else tuple
        return Record(tuple(shape_of(item, around) for item in value), names, kind)
    if (entries := entries_of(value)) is not None:
        return Record(tuple(map(entry_shape, entries.values())), tuple(entries), type(value))
    if hasattr(type(value), "__array__") and is_supported((array := np.asarray(value)).dtype):
        return _array_shape(array if array.ndim else array[()])
    return Static(value)


def _array_shape(value: np.ndarray[Any, Any] | np.generic) -> Shape:
    if not is_supported(value.dtype):
        usual = "complex" if value.dtype.kind == "c" else "float"
        raise SignatureError(
            f"values of type {value.dtype} are not supported", hint=f"convert them with .astype({usual})"
        )
    is_subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray  # `np.ma` is slow to load.
    if is_subclass and isinstance(value, np.matrix | np.ma.MaskedArray):
        raise SignatureError(
            f"a {type(value).__name__} has its own arithmetic", hint="convert it with np.asarray"
        )
    if value.ndim:
        return Array(value.dtype, value.ndim, value.flags.c_contiguous, layout=_layout_of(value))
    if value.dtype.kind == "c":
        return Array(value.dtype, 0) if isinstance(value, np.ndarray) else complex_shape(value.dtype)
    if isinstance(value, np.ndarray):
        return Scalar(value.dtype, "0-d array")
    return Scalar(value.dtype, "" if value.dtype.kind == "f" else "numpy")


def _layout_of(array: np.ndarray[Any, Any] | np.generic) -> Layout:
    """There are few layouts, so that a new length seldom needs a new program."""

    def like(n: int, is_row: bool) -> range:
        if n < 2 or (is_row and n <= UNROLLED):
            return range(n, n + 1)
        return range(2, LONG) if n < LONG else range(LONG, LARGE)

    lengths = tuple(like(n, 0 < axis == array.ndim - 1) for axis, n in enumerate(array.shape))
    is_in_place = array.flags.aligned and not any(stride % array.itemsize for stride in array.strides)
    if array.flags.c_contiguous or not is_in_place or array.itemsize not in array.strides:
        return Layout(lengths)
    return Layout(lengths, array.strides.index(array.itemsize))


def without_lists(shape: Shape) -> Shape:
    """With an array for each list of numbers, and a tuple for any other list."""
    if isinstance(shape, Record):
        kind = tuple if shape.kind is list else shape.kind
        return Record(tuple(map(without_lists, shape.fields)), shape.names, kind)
    return replace(shape, is_list=False) if isinstance(shape, Array) else shape


def holds_objects(shape: Shape) -> bool:
    """Whether there is a dictionary or a dataclass in it."""
    return isinstance(shape, Record) and (
        not issubclass(shape.kind, tuple | list | complex) or any(map(holds_objects, shape.fields))
    )


def with_objects_closed(shape: Shape, value: Any) -> Shape:
    """With each dictionary and dataclass known by its identity, as an instance of any other class is."""
    if not isinstance(shape, Record) or shape.kind is complex:
        return shape
    if entries_of(value) is not None:
        return Static(value)
    return replace(shape, fields=tuple(map(with_objects_closed, shape.fields, value)))


def with_fixed_integers(shape: Shape, value: Any) -> Shape:
    """For a program that needs Python's integers, and short lists of them, when it is compiled."""
    if isinstance(shape, Record) and shape.kind is not complex:
        children = (children_of(value) or {}).values()
        return replace(shape, fields=tuple(map(with_fixed_integers, shape.fields, children)))
    if isinstance(shape, Array) and shape.is_list and shape.dtype == INT and len(value) <= MAX_UNROLLED:
        rows = Record(tuple(map(shape_of, value)), kind=list)
        return with_fixed_integers(rows, value)
    return Static(value) if shape in (Scalar(INT), Scalar(BOOL)) else shape


def _classes_in(table: list[Any]) -> set[type]:
    if table and isinstance(table[0], list | tuple):
        rows = {tuple if isinstance(row, tuple) else list for row in table}
        return rows | _classes_in([item for row in table for item in row])
    return set(map(type, table))


def _is_table(rows: list[Any]) -> bool:
    """Whether a list holds numbers, or equally long lists of them. A list of arrays is no table."""
    if rows and all(isinstance(row, list | tuple) for row in rows):
        return len(set(map(len, rows))) == 1 and _is_table([item for row in rows for item in row])
    return all(isinstance(item, int | float | complex | np.number | np.bool_) for item in rows)


def leaves_of(shape: Shape) -> list[Shape]:
    return (
        [leaf for field in shape.fields for leaf in leaves_of(field)]
        if isinstance(shape, Record)
        else [shape]
    )


def with_real_arrays(shape: Shape) -> Shape:
    """With each 0-d array passed as an array, so that it can be changed."""
    if isinstance(shape, Record):
        return replace(shape, fields=tuple(map(with_real_arrays, shape.fields)))
    return Array(shape.dtype, 0) if isinstance(shape, Scalar) and shape.form == "0-d array" else shape
