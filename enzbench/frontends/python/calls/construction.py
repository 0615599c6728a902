"""Calling a class: a named tuple is only its items, and any other class runs `__init__` on a new object."""

import dataclasses
from collections.abc import Mapping, Sequence
from inspect import isabstract
from types import FunctionType, SimpleNamespace
from typing import Any

from enzbench.frontends.python.calls import dispatch
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.reading.annotations import signature
from enzbench.frontends.python.statements import variables
from enzbench.frontends.python.values import arrays, classes, objects
from enzbench.frontends.python.values.model import NONE, Known, Value, node_like
from enzbench.frontends.signature import UNSET

Keywords = Mapping[str, Value]


def construct(cx: Context, kind: Any, args: Sequence[Value], keywords: Keywords) -> Value:
    if hasattr(kind, "_fields") and "_fields" in vars(classes.declaration(kind, "__new__")[0]):
        variables.class_attribute(cx, kind, "__new__")
        wanted = signature(kind)
        bound = dispatch.bind(cx, wanted, kind.__name__, args, keywords)
        given = (
            bound.get(key) or variables.from_python(cx, wanted.parameters[key].default)
            for key in kind._fields
        )
        return node_like(kind, kind._fields, tuple(arrays.settled(cx, item) for item in given))
    if kind is SimpleNamespace and not args:
        return objects.new(cx, kind, keywords)
    if (why := _why_not(kind)) is not None:
        raise cx.refusal(
            f"a `{kind.__name__}` cannot be made in compiled code{why}",
            "use a class that only has attributes and methods, or make it outside",
        )
    made, initialiser = objects.new(cx, kind, {}), variables.class_attribute(cx, kind, "__init__")
    cx.call(Known(initialiser), [made, *args], keywords)
    return made


def _why_not(kind: type) -> str | None:
    if classes.is_fixed(kind):
        return ""
    if isabstract(kind):
        return ", because it is abstract"
    if type(kind).__call__ is not type.__call__:
        return f", because its metaclass is {type(kind).__name__}"
    for name in ("__new__", "__getattribute__", "__del__"):
        base, declared = classes.declaration(kind, name)
        if declared is not UNSET and base is not object:
            return f", because {base.__name__} has a `{name}`"
    return None


def initialise(cx: Context, method: FunctionType, args: Sequence[Value], keywords: Keywords) -> Value:
    """What the `__init__` that `dataclasses` generates would do."""
    instance = args[0]
    kind = next(base for base in classes.class_of(instance).__mro__ if vars(base).get("__init__") is method)
    wanted = signature(method)
    bound = dispatch.bind(cx, wanted, kind.__name__, args, keywords)
    for field in dataclasses.fields(kind):
        with cx.within(field.name):
            if field.name in bound:
                value = bound[field.name]
            elif field.default_factory is not dataclasses.MISSING:
                value = cx.apply(field.default_factory)
            elif field.default is not dataclasses.MISSING:
                value = variables.from_python(cx, field.default)
            else:
                continue
            assign = classes.assign_directly if classes.is_frozen(kind) else classes.assign
            assign(cx, instance, field.name, value)
    if hasattr(kind, "__post_init__"):
        stored = {field.name for field in dataclasses.fields(kind)}
        others = [parameter for name, parameter in list(wanted.parameters.items())[1:] if name not in stored]
        given = [bound.get(each.name) or variables.from_python(cx, each.default) for each in others]
        cx.call(classes.attribute(cx, instance, "__post_init__"), given)
    return NONE
