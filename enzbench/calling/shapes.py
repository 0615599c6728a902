"""Which shapes a Python function is compiled for, and whether a compiled program still fits its globals."""

from collections.abc import Hashable
from dataclasses import replace
from types import MethodType
from typing import Any

import numpy as np

from enzbench.calling.aliasing import overlaps_itself
from enzbench.calling.trees import items_of
from enzbench.diagnostics import SignatureError
from enzbench.frontends.python import shape_of
from enzbench.frontends.signature import (
    Array,
    Capture,
    Pointer,
    Record,
    Scalar,
    Shape,
    Static,
    without_layouts,
)

_FLOAT = np.dtype(np.float64)


def floated(shape: Shape, value: Any, wanted: Any = True) -> Shape:
    """`shape` with floats for its integers, so that it can be differentiated.

    For a tuple, `wanted` may be a tuple too, with None for each item to leave alone.
    """
    match shape:
        case _ if wanted is None:
            return shape
        case Scalar(dtype) if dtype.kind != "f":
            return Scalar(_FLOAT, shape.form if shape.form == "0-d array" else "")
        case Array(dtype) if dtype.kind not in "fc":
            return replace(shape, dtype=_FLOAT, contiguous=True)
        case Array(dtype, ndim, False) if overlaps_itself(value):
            return Array(dtype, ndim)  # Each element needs a derivative of its own.
        case Record(fields, names):
            each = (
                wanted
                if isinstance(wanted, tuple | list) and len(wanted) == len(fields)
                else [True] * len(fields)
            )
            return Record(tuple(map(floated, fields, items_of("", shape, value), each)), names, shape.kind)
    return shape


def as_python(declared: Shape, value: Any) -> Shape:
    """The shape in which Python code takes `value`, to hand it on to a C parameter."""
    match declared:
        case Pointer(element) if value is not None:
            shape = shape_of(value)
            if not isinstance(shape, Array):
                return shape
            plain = element is not None and element.kind in "biuf"
            return Array(element if element is not None and plain else shape.dtype, shape.ndim)
        case Scalar(dtype) if isinstance(shape := shape_of(value), Array):
            return Array(dtype, shape.ndim)  # For `batch`, which maps the function over it.
        case Pointer():
            return Static(None)
        case Record(fields, names) if isinstance(value, tuple | list) and len(value) == len(fields):
            return Record(tuple(map(as_python, fields, value)), names)
    return declared


def key_of(shape: Shape) -> Hashable:
    """Equal for shapes that one program serves. Static values need not be hashable."""
    match shape:
        case Static(value):
            return value if isinstance(value, str | MethodType) else id(value)
        case Record(fields, names):
            return (names, shape.kind, *map(key_of, fields))
    return shape


def is_current(capture: Capture) -> bool:
    value = capture.read()
    if isinstance(capture.shape, Static):
        # A bound method is a new object at each use.
        return value is capture.shape.value or (type(value) is MethodType and value == capture.shape.value)
    try:
        shape = shape_of(value)
        return key_of(capture.shape) in (key_of(shape), key_of(without_layouts(shape)))
    except SignatureError:
        return False  # The front end will say why, at the line that uses it.
