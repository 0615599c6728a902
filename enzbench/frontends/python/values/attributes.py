"""`value.name`: properties and methods of arrays and lists, and attributes of Python's own objects."""

from inspect import getattr_static
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implementation_of
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.statements import variables
from enzbench.frontends.python.values import arrays, boxes, lists
from enzbench.frontends.python.values.model import (
    Array,
    Either,
    Known,
    Lazy,
    List,
    Number,
    Partial,
    Tuple,
    Value,
    constant,
    in_words,
)
from enzbench.frontends.signature import Attributes

# Their attributes are constants. Those of any other module are read afresh at each call.
FIXED_PACKAGES = {
    "numpy",
    "scipy",
    "math",
    "cmath",
    "operator",
    "functools",
    "itertools",
    "sys",
    "builtins",
    "enzbench",
}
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
        case Tuple() if value.type is tuple and name in value.names:
            return value.items[value.names.index(name)]
        case Tuple() if value.record and name != "_replace" and hasattr(value.record, name):
            declared = getattr_static(value.record, name)
            if isinstance(declared, property | FunctionType):
                variables.class_attribute(cx, value.record, name)
            if isinstance(declared, property):
                return cx.apply(declared.fget, value)
            is_method = isinstance(declared, FunctionType)
            return Partial((Known(declared), value)) if is_method else _of_object(cx, value.record, name)
        case Tuple():
            if value.type is list and name in LIST_CHANGERS:
                lists.must_change(cx, value)
            family = "dict" if value.type is dict else "list"
        case Known(None):
            cx.fail("AttributeError", f"None has no attribute `{name}`")
        case Known(dict() | str() as known):
            family = "dict" if isinstance(known, dict) else "str"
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


def is_fixed(known: object) -> bool:
    module = (
        known.__name__
        if isinstance(known, ModuleType)
        else getattr(known, "__module__", type(known).__module__)
    )
    return str(module).partition(".")[0] in FIXED_PACKAGES


def _of_object(cx: Context, known: Any, name: str) -> Value:
    if implementation_of(key := f"{getattr(known, '__name__', '')}.{name}") and is_fixed(known):
        return Known(key)
    if not hasattr(known, name):
        raise cx.refusal(f"{in_words(Known(known))} has no attribute `{name}`", "check its spelling")
    if is_fixed(known):
        return variables.from_python(cx, getattr(known, name))
    if name in getattr(known, "__dict__", ()) and not isinstance(known, type):
        return variables.capture(cx, vars(known), name)
    if isinstance(getattr_static(known, name, None), property) and not isinstance(known, type):
        declared = variables.class_attribute(cx, variables.class_of(cx, known), name)
        return cx.apply(declared.fget, Known(known))
    return variables.capture(cx, Attributes(known), name)
