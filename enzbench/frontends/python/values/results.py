"""A function's result, in a form that Python can be handed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from enzbench.frontends import signature
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.values import arrays
from enzbench.frontends.python.values.model import (
    Array,
    Known,
    Lazy,
    List,
    Number,
    Range,
    Tuple,
    Value,
    in_words,
)
from enzbench.frontends.signature import Shape


def exported(cx: Context, value: Value) -> Value:
    value = cx.definite(value)
    match value:
        case Tuple(items) if value.type is list and items and all(isinstance(item, Number) for item in items):
            return exported(cx, cx.apply(np.array, value))
        case Tuple(items) if value.site in cx.unit.lessons.followed_lists and _have_one_shape(cx, items):
            return exported(cx, cx.apply(np.array, value))
        case Tuple(items):
            return replace(value, items=tuple(exported(cx, item) for item in items))
        case List() | Range():
            return exported(cx, cx.apply(np.array, value))
        case Array() | Lazy():
            return arrays.in_memory(cx, value)
        case Number() | Known():
            return value
    raise cx.refusal(
        f"{in_words(value)} cannot be returned to Python", "return numbers, arrays or a tree of them"
    )


def _have_one_shape(cx: Context, items: Sequence[Value]) -> bool:
    shapes = [item.shape for item in items if isinstance(item, Array)]
    return len(shapes) == len(items) > 0 and all(
        len(shape) == len(shapes[0]) and all(map(cx.ints.same, shape, shapes[0])) for shape in shapes
    )


def shape_of(value: Value) -> Shape:
    match value:
        case Number(_, dtype):
            return signature.complex_shape(dtype) if dtype.kind == "c" else signature.Scalar(dtype)
        case Array():
            return signature.Array(value.dtype, len(value.shape), value.strides is None)
        case Tuple():
            return signature.Record(tuple(map(shape_of, value.items)), value.names, value.python_class)
    return signature.Static(cast(Known, value).value)
