"""The built-in functions, and those of `copy` and `dataclasses`, that work on instances."""

import copy
import dataclasses
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.reading import syntax
from enzbench.frontends.python.statements import flow, variables
from enzbench.frontends.python.values import arrays, attributes, classes, objects, operators, sequences
from enzbench.frontends.python.values.model import (
    TRUE,
    Array,
    Known,
    Lazy,
    List,
    Number,
    Reference,
    Super,
    Tuple,
    Value,
    constant,
    in_words,
)


@primitive(super)
def super_(cx: Context, after: Value | None = None, instance: Value | None = None) -> Value:
    if after is None or instance is None:
        after = variables.read(cx, "__class__")
        instance = variables.read(cx, syntax.parameters_of(cx.frame.code.node)[0].arg)
    return Super((instance,), operators.fixed(cx, after, "a class"))


@primitive(object.__init__)
def initialise(cx: Context, instance: Value) -> None:
    pass


@primitive(object.__setattr__)
def set_directly(cx: Context, instance: Value, name: Value, value: Value) -> None:
    classes.assign_directly(cx, instance, operators.fixed(cx, name, "a name"), value)


@primitive(setattr)
def set_attribute(cx: Context, instance: Value, name: Value, value: Value) -> None:
    classes.assign(cx, cx.definite(instance), operators.fixed(cx, name, "a name"), value)


@primitive(hasattr)
def has_attribute(cx: Context, value: Value, name: Value) -> Number:
    value, wanted = cx.definite(value), operators.fixed(cx, name, "a name")
    owner = classes.class_of(value)
    if owner is None and isinstance(value, Known):
        return constant(variables.observed(cx, lambda known: hasattr(known, wanted), value.value))
    if owner is None and len(answers := {hasattr(kind, wanted) for kind in _possible_classes(value)}) == 1:
        return constant(answers.pop())
    if owner is None or classes.has_special(value, "__getattr__"):
        raise cx.refusal(f"`hasattr` is not supported for {in_words(value)}", "use `isinstance`")
    is_slot = wanted in getattr(owner, "__slots__", ())
    return TRUE if hasattr(owner, wanted) and not is_slot else objects.has(cx, value, wanted)


def _possible_classes(value: Value) -> list[type]:
    match value:
        case Number(_, dtype, weak):
            return [dtype.type, *[type(dtype.type(0).item())] * weak, *[np.ndarray, int] * bool(value.marks)]
        case List() | Array(is_list=True):
            return [list, tuple]
        case Array() | Lazy():
            return [np.ndarray, *[list] * getattr(value, "may_be_list", False)]
        case Reference(type=kind) | Tuple(python_class=kind):
            return [kind]
    return []


@primitive(getattr)
def get_attribute(cx: Context, value: Value, name: Value, default: Value | None = None) -> Value:
    wanted = operators.fixed(cx, name, "a name")
    is_there = has_attribute.lower(cx, value, name) if default else TRUE
    return flow.choose(
        cx, is_there, lambda there: attributes.attribute(cx, value, wanted) if there else default or value
    )


@primitive(vars)
def vars_(cx: Context, instance: Value) -> Value:
    return attributes.attribute(cx, instance, "__dict__")


@primitive(type)
def type_(cx: Context, value: Value) -> Value:
    match value := cx.definite(value):
        case Reference(type=kind) | Tuple(python_class=kind):
            return Known(kind)
        case Array() | Lazy() if _possible_classes(value) == [np.ndarray]:
            return Known(np.ndarray)
        case Known(known):
            return Known(variables.class_of(cx, known))
    raise cx.refusal(f"`type` is not supported for {in_words(value)}", "use `isinstance`")


@primitive(iter)
def iter_(cx: Context, iterable: Value) -> Value:
    """The result of `__iter__` is used up at once, so there it may be the items themselves."""
    if cx.frame.code.name == "__iter__":
        return iterable
    return sequences.as_sequence(cx, iterable)


def _fields(cx: Context, record: Value) -> list[dataclasses.Field[Any]]:
    owner = (
        record.value
        if isinstance(record, Known) and isinstance(record.value, type)
        else classes.class_of(record)
    )
    if not dataclasses.is_dataclass(owner):
        raise cx.refusal(f"{in_words(record)} is not a dataclass", "use a dataclass")
    return list(dataclasses.fields(owner))


@primitive(dataclasses.fields)
def fields_(cx: Context, record: Value) -> Value:
    return Tuple(tuple(map(Known, _fields(cx, cx.definite(record)))))


@primitive(dataclasses.replace)
def replaced(cx: Context, record: Value, /, **changes: Value) -> Value:
    record = cx.definite(record)
    names = [field.name for field in _fields(cx, record) if field.init]
    kept = {name: classes.attribute(cx, record, name) for name in names if name not in changes}
    return cx.call(Known(classes.class_of(record)), [], kept | changes)


def _converted(cx: Context, value: Value, make: Callable[[dict[str, Value]], Value]) -> Value:
    """With `make(fields)` for each dataclass in a tree, and with a copy of all else."""
    if dataclasses.is_dataclass(classes.class_of(value)):
        names = [field.name for field in _fields(cx, value)]
        return make({name: _converted(cx, classes.attribute(cx, value, name), make) for name in names})
    if isinstance(inside := objects.opened(cx, value), Tuple) and inside.type is not object:
        return replace(inside, items=tuple(_converted(cx, item, make) for item in inside.items))
    return cx.apply(deep_copy, value)


@primitive(dataclasses.asdict)
def as_entries(cx: Context, record: Value) -> Value:
    return objects.adopted(
        cx, _converted(cx, record, lambda own: Tuple(tuple(own.values()), dict, tuple(own)))
    )


@primitive(dataclasses.astuple)
def as_items(cx: Context, record: Value) -> Value:
    return objects.adopted(cx, _converted(cx, record, lambda own: Tuple(tuple(own.values()))))


@primitive("tuple._replace")
def replaced_items(cx: Context, record: Tuple, /, **changes: Value) -> Value:
    if not set(changes) <= set(record.names):
        raise cx.refusal(f"{in_words(record)} does not have these fields", "check their spelling")
    items = (changes.get(name, item) for name, item in zip(record.names, record.items, strict=True))
    return replace(record, items=tuple(arrays.settled(cx, item) for item in items))


@primitive("tuple._asdict")
def as_dictionary(cx: Context, record: Tuple) -> Value:
    return objects.new(cx, dict, dict(zip(record.names, record.items, strict=True)))


def _contents(cx: Context, value: Value) -> Value:
    """An instance from outside, as one whose attributes are all known."""
    if isinstance(value, Known) and classes.class_of(value) and hasattr(value.value, "__dict__"):
        assigned = cx.unit.lessons.assigned.get(id(value.value))
        names = dict.fromkeys(
            [*variables.observed(cx, _attribute_names, value.value), *getattr(assigned, "names", ())]
        )
        return Tuple(
            tuple(objects.get(cx, value, name) for name in names), object, tuple(names), type(value.value)
        )
    return objects.opened(cx, value)


def _attribute_names(instance: object) -> tuple[str, ...]:
    return tuple(vars(instance))


@primitive(copy.copy)
def shallow_copy(cx: Context, value: Value) -> Value:
    if own := classes.special(cx, value := cx.definite(value), "__copy__"):
        return own
    match inside := _contents(cx, value):
        case Tuple(type=kind) if kind in (dict, object):
            return objects.new(cx, inside.python_class, dict(zip(inside.names, inside.items, strict=True)))
        case Tuple(type=kind) if kind is tuple:
            return inside
        case Tuple() | List() | Array(is_list=True):
            return cx.apply(list, inside)
    return arrays.copy(cx, value) if isinstance(value, Array | Lazy) else value


@primitive(copy.deepcopy)
def deep_copy(cx: Context, value: Value) -> Value:
    made: dict[Value, Value] = {}  # An array that is there twice is copied once.

    def leaf(part: Value) -> Value:
        if isinstance(part, List) or classes.has_special(part, "__deepcopy__"):
            raise cx.refusal(f"a deep copy of {in_words(part)} is not supported", "copy it item by item")
        if isinstance(inside := _contents(cx, part), Tuple):
            made[part] = made.get(part) or objects.cloned(cx, inside, leaf)
        return made.get(part) or made.setdefault(part, shallow_copy.lower(cx, part))

    if classes.has_special(value := cx.definite(value), "__deepcopy__"):
        return leaf(value)
    return objects.cloned(cx, value, leaf)
