"""The shape of a run-time value: what a compiled program is specialised on."""

from typing import Any

import numpy as np

from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Array, Record, Scalar, Shape, Static

BOOL, INT, FLOAT = np.dtype(np.bool_), np.dtype(np.int64), np.dtype(np.float64)


def is_supported(dtype: np.dtype[Any]) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or (dtype.kind == "f" and dtype.itemsize in (4, 8)))


def shape_of(value: object) -> Shape:
    """A list of numbers is passed as `np.asarray(value)`, and a 0-d array as its one element.

    Any other list is a `Record`, like a tuple. What holds no numbers itself is `Static`.
    """
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str):
        return _array_shape(value)
    if isinstance(value, bool | int | float):
        return Scalar(BOOL if isinstance(value, bool) else INT if isinstance(value, int) else FLOAT)
    if isinstance(value, complex):
        raise SignatureError("complex numbers are not supported", hint="pass the two parts as floats")
    if isinstance(value, list) and _is_table(value):
        return _array_shape(np.asarray(value))
    if isinstance(value, tuple | list):
        return Record(tuple(map(shape_of, value)), getattr(value, "_fields", ()))
    return Static(value)


def _array_shape(value: np.ndarray[Any, Any] | np.generic) -> Shape:
    if not is_supported(value.dtype):
        raise SignatureError(
            f"values of type {value.dtype} are not supported", hint="convert them with .astype(float)"
        )
    if isinstance(value, np.matrix | np.ma.MaskedArray):
        raise SignatureError(
            f"a {type(value).__name__} has its own arithmetic", hint="convert it with np.asarray"
        )
    return Array(value.dtype, value.ndim, value.flags.c_contiguous) if value.ndim else Scalar(value.dtype)


def _is_table(rows: list[Any]) -> bool:
    """Whether a list holds numbers, or equally long lists of them. A list of arrays is no table."""
    if rows and all(isinstance(row, list | tuple) for row in rows):
        return len(set(map(len, rows))) == 1 and _is_table([item for row in rows for item in row])
    return all(isinstance(item, int | float | np.number | np.bool_) for item in rows)
