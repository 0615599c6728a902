"""Where the floats are in a type."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from enzbench.frontends.signature import Array, Pointer, Record, Scalar, Shape


def scalars_in(dtype: np.dtype[Any], offset: int = 0) -> Sequence[tuple[int, np.dtype[Any]]]:
    """The numbers in one element of a structured array, each with its byte offset."""
    if dtype.subdtype:
        item = dtype.base
        starts = range(offset, offset + dtype.itemsize, item.itemsize or 1)
        return [scalar for start in starts for scalar in scalars_in(item, start)]
    if dtype.fields is not None:
        return [
            scalar for field in dtype.fields.values() for scalar in scalars_in(field[0], offset + field[1])
        ]
    return [(offset, dtype)]


def dtype_holds_floats(dtype: np.dtype[Any]) -> bool:
    if dtype.base.fields is None:
        return dtype.base.kind in "fc"
    return any(dtype_holds_floats(field[0]) for field in dtype.base.fields.values())


def holds_floats(shape: Shape) -> bool:
    """Whether it may have a derivative. A pointer may if its source does not say what it points to."""
    match shape:
        case Scalar(dtype) | Array(dtype):
            return dtype.kind in "fc"
        case Pointer(element, _, holds_pointers):
            return element is None or holds_pointers or dtype_holds_floats(element)
        case Record(fields):
            return any(map(holds_floats, fields))
    return False


def may_carry_floats(shape: Shape) -> bool:
    """Whether it is memory that active data could pass through. C programs lend bytes for any purpose."""
    if isinstance(shape, Pointer) and shape.element is not None and shape.element.itemsize == 1:
        return True
    return isinstance(shape, Pointer | Array) and holds_floats(shape)
