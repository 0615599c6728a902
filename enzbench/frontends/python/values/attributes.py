"""`value.name`: properties and methods of arrays and lists, and attributes of Python's own objects."""

from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implementation_of
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.statements import variables
from enzbench.frontends.python.values import arrays, boxes, classes, lists, objects
from enzbench.frontends.python.values.model import (
    Array,
    Either,
    Known,
    Lazy,
    List,
    Number,
    Partial,
    Reference,
    Stream,
    Super,
    Text,
    Tuple,
    Value,
    constant,
    in_words,
)
from enzbench.frontends.signature import Attributes

LIST_CHANGERS = {"append", "extend", "insert", "pop", "clear", "sort", "reverse"}


def attribute(cx: Context, value: Value, name: str) -> Value:
    value = cx.definite(boxes.unboxed(cx, value) if isinstance(value, Either) else value)
    family = ""
    if isinstance(value, Array) and cx.in_library and implementation_of(f"list.{name}") is None:
        value = arrays.as_array(value)
    match value:
        case Array(is_list=True) | List():
            if isinstance(value, Array) and name in LIST_CHANGERS:
                raise cx.refusal(
                    f"a list from outside the function has no `.{name}`", "use a copy, made with list(...)"
                )
            family = "list"
        case Number() | Array() | Lazy():
            if found := _array_property(cx, value, name):
                return found
            family = "ndarray"
        case Stream():
            family = "numpy.random.Generator"
        case Super():
            return classes.of_super(cx, value, name)
        case Tuple() if value.type is tuple and name in ("_replace", "_asdict"):
            family = "tuple"
        case _ if classes.class_of(value):
            return classes.attribute(cx, value, name)
        case Tuple(record=type() as kind):  # One of the library's own named tuples.
            if name in value.names:
                return value.items[value.names.index(name)]
            family = kind.__name__
        case _ if objects.is_dictionary(value):
            family = "dict"
        case Reference():
            if name in LIST_CHANGERS:
                return Partial((Known("change in place"), Known(name), value))
            value, family = objects.opened(cx, value), "list"
        case Tuple():
            if value.type is list and name in LIST_CHANGERS:
                lists.must_change(cx, value)
            family = "list"
        case Known(None):
            cx.fail("AttributeError", f"None has no attribute `{name}`")
        case Known(str()) | Text():
            if implementation_of(f"str.{name}") is None and hasattr(str, name):
                return Partial((Known("method of a string"), Known(name), value))
            family = "str"
        case Known(known):
            return _of_object(cx, known, name)
    if family == "list" and not hasattr(list, name) and hasattr(np.ndarray, name):
        raise cx.needs_array(f"{in_words(value)} has no `.{name}`")
    if implementation_of(f"{family}.{name}") is None:
        raise cx.refusal(
            f"`.{name}` of {in_words(value)} is not supported", "use a function of NumPy, or write a loop"
        )
    return Partial((Known(f"{family}.{name}"), value))


def _array_property(cx: Context, value: arrays.Operand, name: str) -> Value | None:
    shape = arrays.shape_of(value)
    match name:
        case "shape":
            return Tuple(shape)
        case "ndim":
            return constant(len(shape))
        case "size":
            return cx.ints.product(shape)
        case "dtype":
            return Known(value.dtype)
        case "real" | "imag" if value.dtype.kind == "c":
            return arrays.part(cx, value, int(name == "imag"))
        case "real":
            return value
        case "T" | "mT" | "flat" | "imag":
            return cx.apply(f"ndarray {name}", value)
    return None


def _of_object(cx: Context, known: Any, name: str) -> Value:
    if implementation_of(key := f"{getattr(known, '__name__', '')}.{name}") and classes.is_fixed(known):
        return Known(key)
    if not hasattr(known, name):
        raise cx.refusal(f"{in_words(Known(known))} has no attribute `{name}`", "check its spelling")
    if classes.is_fixed(known):
        return variables.from_python(cx, getattr(known, name))
    if name in getattr(known, "__dict__", ()) and not isinstance(known, type):
        return variables.capture(cx, vars(known), name)
    return variables.capture(cx, Attributes(known), name)
