"""Which shapes a Python function is compiled for, and whether a compiled program still fits its globals."""

from collections.abc import Hashable
from dataclasses import replace
from types import MethodType
from typing import Any

import numpy as np

from enzbench.calling.aliasing import overlaps_itself
from enzbench.calling.floats import holds_floats
from enzbench.calling.trees import items_of
from enzbench.diagnostics import SignatureError
from enzbench.frontends.python import shape_of
from enzbench.frontends.python.types.nodes import children_of
from enzbench.frontends.python.types.shapes import holds_objects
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
_BY_VALUE = (str, int, MethodType)  # A bound method is a new object at each use.


def floated(shape: Shape, value: Any, wanted: Any = True, *, keeps_counts: bool = False) -> Shape:
    """`shape` with floats for its integers, so that it can be differentiated.

    `wanted` may be a tangent, with None for each item to leave alone. Where a tree has floats, its integers
    are counts and stay so, if it holds a dictionary or a dataclass or if `keeps_counts` says so.
    """
    keeps_counts = holds_floats(shape) and (keeps_counts or holds_objects(shape))

    def walk(shape: Shape, value: Any, wanted: Any) -> Shape:
        match shape:
            case _ if wanted is None or getattr(shape, "is_generator", False):
                return shape
            case Scalar(dtype) | Array(dtype) if dtype.kind in "biu":
                if keeps_counts and (wanted is True or not np.any(wanted)):
                    return shape
                if isinstance(shape, Array):
                    return replace(shape, dtype=_FLOAT, contiguous=True)
                return Scalar(_FLOAT, shape.form if shape.form == "0-d array" else "")
            case Array(dtype, ndim, False) if overlaps_itself(np.asarray(value)):
                return Array(dtype, ndim)  # Each element needs a derivative of its own.
            case Record(fields):
                try:
                    each = items_of("", shape, wanted)
                except SignatureError:  # A tangent that does not fit is refused later, by name.
                    each = [True] * len(fields)
                return replace(shape, fields=tuple(map(walk, fields, items_of("", shape, value), each)))
        return shape

    return walk(shape, value, wanted)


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
            return (id(type(value)), value) if isinstance(value, _BY_VALUE) else id(value)
        case Record(fields, names):
            return (names, shape.kind, *map(key_of, fields))
    return shape


def is_current(capture: Capture) -> bool:
    return _fits(capture.shape, capture.read())


def _fits(shape: Shape, value: Any) -> bool:
    if isinstance(shape, Static):
        return key_of(Static(value)) == key_of(shape)
    if isinstance(shape, Record) and shape.kind is not complex:
        children = children_of(value) or {}
        return (
            (type(value) is shape.kind or (shape.kind in (tuple, list) and isinstance(value, shape.kind)))
            and tuple(children) == shape.keys
            and all(map(_fits, shape.fields, children.values()))
        )
    try:
        found = shape_of(value)
    except SignatureError:
        return False  # The front end will say why, at the line that uses it.
    return shape in (found, without_layouts(found))
