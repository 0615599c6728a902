"""Python's operators, and its ideas of truth and of an index, for every kind of value."""

import dataclasses
from collections.abc import Sized
from dataclasses import is_dataclass, replace
from functools import partial
from types import UnionType
from typing import Any, cast

import numpy as np

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.statements import flow, variables
from enzbench.frontends.python.types.shapes import BOOL, INT
from enzbench.frontends.python.values import arrays, boxes, classes, lists, objects, scalars, whole_numbers
from enzbench.frontends.python.values.arrays import Operand
from enzbench.frontends.python.values.model import (
    FALSE,
    NONE,
    ONE,
    TRUE,
    ZERO,
    Array,
    Either,
    Known,
    Lazy,
    List,
    Number,
    Range,
    Reference,
    Text,
    Tuple,
    Value,
    View,
    constant,
    in_words,
)

_SWAPPED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


def is_list(value: Value) -> bool:
    if isinstance(value, Tuple):
        return value.type in (tuple, list)
    return isinstance(value, List) or (isinstance(value, Array) and value.is_list)


def operand(cx: Context, value: Value) -> Operand:
    """A number or an array, as NumPy would see the value."""
    value = cx.definite(boxes.unboxed(cx, value))
    if isinstance(value, Array):
        return arrays.as_array(value)
    if isinstance(value, Number) and value.marks:
        return replace(value, marks=frozenset())
    if isinstance(value, Operand):
        return value
    if is_list(value := objects.as_list(cx, value)) or isinstance(value, Range):
        return cast(Operand, cx.apply(np.array, value))
    if value == NONE:
        cx.fail("TypeError", "this is None, where a number is needed", hint="test it with `is None` first")
    raise cx.refusal(
        f"{in_words(value)} is neither a number nor an array", "compute with numbers and NumPy arrays"
    )


def number(cx: Context, value: Value) -> Number:
    found = operand(cx, value)
    if not isinstance(found, Number):
        raise cx.refusal(
            f"one number is needed here, not {in_words(found)}", "for arrays, use NumPy's function"
        )
    return found


def integer(cx: Context, value: Value) -> Number:
    found = number(cx, value)
    if found.dtype.kind == "f":
        raise cx.refusal(
            "an integer is needed here, and this is a float",
            "use // for /, or int(...); a variable that is a float on any path is one on all of them",
        )
    return scalars.convert(cx, found, INT, weak=True)


def fixed(cx: Context, value: Value, what: str) -> Any:
    """The Python object behind a value that must be known when compiling."""
    match value:
        case Known(known):
            return known
        case Number(const=const) if const is not None:
            return const
        case Tuple(items) if value.type is not object:
            return tuple(fixed(cx, item, what) for item in items)
        case Reference() if value.type is list:
            return fixed(cx, objects.opened(cx, value), what)
        case Text(items, formats):
            return "".join(
                format(fixed(cx, item, what), spec) for item, spec in zip(items, formats, strict=True)
            )
    raise cx.needs_constant(f"{what} must be known when the function is compiled", "write it as a literal")


def truth(cx: Context, value: Value) -> Number:
    match value:
        case Number():
            return scalars.convert(cx, value, BOOL, weak=True)
        case Either():
            return cast(
                Number,
                flow.for_both(cx, value, partial(truth, cx)),
            )
        case _ if own := classes.special(cx, value, "__bool__") or classes.special(cx, value, "__len__"):
            return truth(cx, own)
        case Tuple(items) if value.type is not object:
            return constant(bool(items))
        case Reference() | View() if not classes.class_of(value):
            return truth(cx, cx.apply(len, value))
        case List():
            return cx.ints.compare("ne", lists.length(cx, value), ZERO)
        case Range() | Array(is_list=True):
            return truth(cx, cx.apply(len, value))
        case Array() | Lazy():
            size = cx.ints.product(value.shape)
            message = "the truth value of an array with {0} elements is ambiguous"
            hint = "use .any() or .all(), or np.where to choose elementwise"
            cx.require(cx.ints.compare("eq", size, ONE), "ValueError", message, size, hint=hint)
            return truth(cx, arrays.element(cx, value, (ZERO,) * len(value.shape)))
        case Known(known):
            can_change = isinstance(known, Sized) and not isinstance(known, str)
            return constant(variables.observed(cx, bool, known) if can_change else bool(known))
    return TRUE


def identical(cx: Context, a: Value, b: Value) -> Number:
    if isinstance(b, Either):
        a, b = b, a
    if isinstance(a, Either) and b == NONE:
        return cx.ints.negation(a.is_usual) if a.other == NONE else FALSE
    if isinstance(a, Known | Reference) and isinstance(b, Reference | Known):
        cx.unit.changes_arguments |= any(getattr(x, "is_given", False) for x in (a, b)) and NONE not in (a, b)
        return constant(a == b)
    if isinstance(a, Known) or isinstance(b, Known):
        return constant(a == b)
    if isinstance(a, Number) and isinstance(b, Number) and a.dtype == b.dtype == BOOL and a.weak and b.weak:
        return scalars.compare(cx, "eq", a, b)
    raise cx.refusal("`is` cannot tell whether these are one object", "compare values with ==")


def binary(cx: Context, operation: str, a: Value, b: Value, *, is_index: bool = False) -> Value:
    if not (isinstance(a, Operand) and isinstance(b, Operand)):
        if found := _on_objects(cx, operation, a, b):
            return found
        a, b = objects.as_list(cx, a), objects.as_list(cx, b)
    if operation == "matmul":
        return cx.apply(np.matmul, a, b)
    if isinstance(a, Number) and isinstance(b, Number):
        return whole_numbers.binary(cx, operation, a, b, is_index=is_index)
    if operation in ("eq", "ne") and (same := _equal_objects(cx, a, b)):
        return same if operation == "eq" else cx.ints.negation(same)
    if isinstance(a, Either) and isinstance(a.other, Number):
        return flow.for_both(cx, a, lambda value: binary(cx, operation, value, b))
    if isinstance(b, Either) and isinstance(b.other, Number):
        return flow.for_both(cx, b, lambda value: binary(cx, operation, a, value))
    a, b = cx.definite(a), cx.definite(b)
    if isinstance(a, Text) or (isinstance(a, Known) and isinstance(a.value, str)):
        return cx.apply(f"str {operation}", a, b)
    if cx.in_library:
        a, b = (arrays.as_array(x) if isinstance(x, Array) and x.may_be_list else x for x in (a, b))
    if _is_list_operation(operation, a, b):
        for value in (a, b):
            require_list_or_array(cx, value)
        return _on_sequences(cx, operation, a, b)
    if (is_list(a) or is_list(b)) and all(is_list(x) or (isinstance(x, Number) and x.weak) for x in (a, b)):
        raise cx.needs_array("lists and tuples have no such arithmetic")
    return arrays.mapped(cx, partial(scalars.binary, cx, operation), [operand(cx, a), operand(cx, b)])


def require_list_or_array(cx: Context, value: Value) -> None:
    """For what a list and an array do differently."""
    if isinstance(value, Array) and value.may_be_list and not cx.in_library:
        raise cx.refusal(
            "this is a list on one path and an array on another", "convert the list first, with np.array(...)"
        )


def _is_list_operation(operation: str, a: Value, b: Value) -> bool:
    """Whether Python has it for lists, should these be lists."""
    match [value for value in (a, b) if not (is_list(value) or getattr(value, "may_be_list", False))]:
        case []:
            return operation == "add" or operation in scalars.COMPARISONS
        case [Number(_, dtype, weak, const)] if operation in ("eq", "ne"):
            return weak and (const is not None or dtype.kind in "biu")  # A float may be one of NumPy's.
        case [Number(_, dtype) as count]:
            return operation == "mul" and dtype.kind in "biu" and not boxes.is_box(count)
    return False


def _on_objects(cx: Context, operation: str, a: Value, b: Value) -> Value | None:
    """The operators of instances, dictionaries and classes."""
    is_equality = operation in ("eq", "ne")  # It takes None too.
    if isinstance(a, Either) and classes.class_of(a.usual):
        if is_equality or (isinstance(a.other, Number) and operation != "matmul"):  # As in `sum`.
            return flow.for_both(cx, a, lambda value: binary(cx, operation, value, b))
        a = cx.definite(a)
    if isinstance(b, Either) and classes.class_of(b.usual):
        if is_equality:
            return flow.for_both(cx, b, lambda value: binary(cx, operation, a, value))
        b = cx.definite(b)
    if (classes.class_of(a) or classes.class_of(b)) and (found := _overloaded(cx, operation, a, b)):
        return found
    if operation == "or" and all(isinstance(getattr(x, "value", None), type | UnionType) for x in (a, b)):
        return Known(fixed(cx, a, "") | fixed(cx, b, ""))
    if operation == "or" and objects.is_dictionary(a) and objects.is_dictionary(b):
        return cx.apply("dict or", a, b)
    return None


def _overloaded(cx: Context, operation: str, a: Value, b: Value) -> Value | None:
    reflected = _SWAPPED.get(operation, f"r{operation}")
    attempts = [(a, f"__{operation}__", b), (b, f"__{reflected}__", a)]
    left, right = classes.class_of(a), classes.class_of(b)
    if left and right and left is not right and issubclass(right, left):
        is_overridden = getattr(right, attempts[1][1], None) is not getattr(left, attempts[1][1], None)
        attempts = attempts[::-1] if is_overridden or operation in _SWAPPED else attempts
    defers = getattr(right, "__array_ufunc__", True) is None or hasattr(right, "__array_priority__")
    if (
        isinstance(a, Array | Lazy)
        and not (is_list(a) or defers)
        and classes.has_special(b, f"__{reflected}__")
    ):
        raise cx.refusal(
            f"NumPy would combine {in_words(b)} with each element of this array",
            "put the instance first, or give its class `__array_ufunc__ = None`",
        )
    for own, name, other in attempts:
        if found := classes.special(cx, own, name, other):
            return found
    if operation == "ne" and (same := _overloaded(cx, "eq", a, b)):
        return cx.ints.negation(truth(cx, same))
    return None


def _equal_objects(cx: Context, a: Value, b: Value) -> Number | None:
    """== for what is not compared as numbers."""
    if isinstance(a, Text) or isinstance(b, Text):
        a, b = (Known(fixed(cx, x, "a string")) if isinstance(x, Text) else x for x in (a, b))
    if isinstance(a, Known) and isinstance(b, Known):
        return constant(bool(a.value == b.value))
    if objects.is_dictionary(a) and objects.is_dictionary(b):
        return truth(cx, cx.apply("dict eq", a, b))
    owner = classes.class_of(a) or classes.class_of(b)
    if owner and not issubclass(owner, tuple):
        if not (is_dataclass(owner) and classes.is_generated(owner.__eq__)):
            return identical(cx, a, b)
        if classes.class_of(a) is not classes.class_of(b):
            return FALSE
        names = [field.name for field in dataclasses.fields(owner) if field.compare]
        a, b = (Tuple(tuple(classes.attribute(cx, x, name) for name in names)) for x in (a, b))
    if isinstance(a, Known) or isinstance(b, Known):
        return identical(cx, a, b)
    if isinstance(a, Tuple) and isinstance(b, Tuple):
        if len(a.items) != len(b.items) or a.type is not b.type:
            return FALSE
        same = TRUE
        for pair in zip(a.items, b.items, strict=True):
            same = cx.ints.both(same, truth(cx, binary(cx, "eq", *pair)))
        return same
    return None


def _on_sequences(cx: Context, operation: str, a: Value, b: Value) -> Value:
    site = cx.path, cx.code.place[1], operation
    if operation == "mul" and isinstance(a, Number):
        a, b = b, a
    if operation == "add" and is_list(a) and is_list(b):
        if not (isinstance(a, Tuple) and isinstance(b, Tuple)):
            return cx.apply("list add", a, b)
        items = a.items + b.items
    elif operation == "mul" and isinstance(b, Number):
        count = integer(cx, b)
        if not isinstance(a, Tuple) or (a.type is list and (count.const is None or count.const > 8)):
            return cx.apply("list mul", a, count)
        items = a.items * fixed(cx, count, "the length of a tuple")
    elif operation in ("eq", "ne"):
        same = truth(cx, cx.apply("list eq", a, b)) if is_list(a) and is_list(b) else FALSE
        return same if operation == "eq" else cx.ints.negation(same)
    else:
        raise cx.refusal("lists and tuples cannot be ordered", "compare their items, or use np.array(...)")
    return Tuple(items) if a.type is tuple else lists.display(cx, items, site)
