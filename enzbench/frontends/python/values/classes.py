"""Instances of the user's classes: how Python finds an attribute, a method or an operator."""

from functools import cached_property
from itertools import pairwise
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from enzbench.frontends.python.calls.protocol import Described
from enzbench.frontends.python.calls.registry import implementation_of
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.statements import variables
from enzbench.frontends.python.values import objects
from enzbench.frontends.python.values.model import (
    Known,
    Namespace,
    Owner,
    Partial,
    Reference,
    Super,
    Tuple,
    Value,
    in_words,
)
from enzbench.frontends.signature import UNSET, Attributes

# Their attributes are constants. Those of any other module are read afresh at each call.
FIXED_PACKAGES = {
    "numpy",
    "scipy",
    "math",
    "operator",
    "functools",
    "itertools",
    "sys",
    "builtins",
    "enzbench",
}


def is_fixed(known: object) -> bool:
    module = (
        known.__name__
        if isinstance(known, ModuleType)
        else getattr(known, "__module__", type(known).__module__)
    )
    return str(module).partition(".")[0] in FIXED_PACKAGES


def class_of(value: Value) -> Any:
    """The class of an instance or a named tuple, unless it is one of Python's or NumPy's. Otherwise None."""
    match value:
        case Reference(type=kind) | Tuple(record=type() as kind):
            pass
        case Known(known) if not isinstance(known, type):
            kind = type(known)
        case _:
            return None
    return None if is_fixed(kind) or issubclass(kind, dict) else kind


def declaration(owner: type, name: str, after: type | None = None) -> tuple[type, Any]:
    """The first class in the order of inheritance that has the name, and what it has; else `UNSET`."""
    order = owner.__mro__[owner.__mro__.index(after) + 1 :] if after else owner.__mro__
    return next(((base, vars(base)[name]) for base in order if name in vars(base)), (owner, UNSET))


def is_generated(method: object) -> bool:
    """Whether `dataclasses` wrote it, so that it has no source."""
    return isinstance(method, FunctionType) and method.__code__.co_filename == "<string>"


def is_frozen(owner: type) -> bool:
    return is_generated(declaration(owner, "__setattr__")[1])


def _is_method(declared: object) -> bool:
    return isinstance(declared, FunctionType | Described) or hasattr(declared, "cache_info")


def _is_foreign_descriptor(declared: object) -> bool:
    is_known = _is_method(declared) or isinstance(declared, staticmethod | classmethod)
    return hasattr(type(declared), "__get__") and not is_known


def _relied_on(cx: Context, instance: Value, owner: type, name: str) -> None:
    if isinstance(instance, Known) and not isinstance(instance.value, type):
        variables.class_of(cx, instance.value)
    variables.class_attribute(cx, owner, name)


def attribute(cx: Context, instance: Value, name: str) -> Value:
    """`instance.name`, for an instance with a `class_of`."""
    owner = class_of(instance)
    declared = declaration(owner, name)[1]
    if name == "__class__":
        return Known(owner)
    if name == "__dict__" and declared is not UNSET and not isinstance(instance, Known):
        return Namespace((instance,))
    if isinstance(declared, property):
        return _from_class(cx, instance, owner, name, declared)
    is_slot = isinstance(declared, MemberDescriptorType)
    if name == "__dict__":
        raise cx.refusal(f"the `__dict__` of {in_words(instance)} cannot be used", "use getattr and setattr")
    if isinstance(instance, Known) and not is_slot and _is_foreign_descriptor(declared):
        return variables.capture(cx, Attributes(instance.value), name)  # Python itself can run it.
    return objects.get(cx, instance, name, lambda: _from_class(cx, instance, owner, name, declared))


def of_super(cx: Context, view: Super, name: str) -> Value:
    (instance,) = view.items
    owner, declared = declaration(class_of(instance) or getattr(instance, "value", object), name, view.after)
    if owner is object and name in ("__init__", "__setattr__"):
        return Partial((Known(declared), instance))
    return _from_class(cx, instance, owner, name, declared)


def _from_class(cx: Context, instance: Value, owner: type, name: str, declared: Any) -> Value:
    if declared is UNSET and (found := special(cx, instance, "__getattr__", Known(name))):
        return found
    if declared is UNSET or isinstance(declared, MemberDescriptorType):
        objects.missing(cx, instance, name)
    if not hasattr(type(declared), "__get__"):
        return variables.capture(cx, Attributes(owner), name)
    _relied_on(cx, instance, owner, name)
    if _is_method(declared):
        if implementation_of(f"ndarray.{name}") and name not in cx.unit.lessons.own_methods:
            cx.unit.lessons.own_methods.add(name)  # Earlier code has taken a call of it for harmless.
            cx.unit.outdated = True
        return Partial((Known(declared), instance))
    match declared:
        case staticmethod():
            return Known(declared.__func__)
        case classmethod():
            return Partial(
                (Known(declared.__func__), Known(class_of(instance) or getattr(instance, "value", None)))
            )
        case property():
            return _implicitly(cx, declared.fget, instance)
        case cached_property():
            objects.put(cx, instance, name, _implicitly(cx, declared.func, instance))
            return objects.get(cx, instance, name)
    raise cx.refusal(f"`{name}` is a {type(declared).__name__}, which is not supported", "make it a property")


def assign(cx: Context, instance: Value, name: str, value: Value) -> None:
    """`instance.name = value`"""
    owner = class_of(instance)
    if owner is None or issubclass(owner, tuple) or isinstance(getattr(instance, "value", None), ModuleType):
        hint = (
            "use `._replace`"
            if owner and issubclass(owner, tuple)
            else "keep the value in a variable or an instance"
        )
        raise cx.refusal(f"an attribute of {in_words(instance)} cannot be assigned to", hint)
    if is_frozen(owner):
        raise cx.refusal(f"{in_words(instance)} is frozen", "make another, with dataclasses.replace")
    if special(cx, instance, "__setattr__", Known(name), value) is None:
        assign_directly(cx, instance, name, value)


def only_stores(instance: Value, name: str) -> bool:
    """Whether assigning to the attribute the object that it holds already does nothing."""
    owner = class_of(instance)
    declared = declaration(owner, name)[1] if owner else None
    return (declared is UNSET or isinstance(declared, MemberDescriptorType)) and not has_special(
        instance, "__setattr__"
    )


def assign_directly(cx: Context, instance: Value, name: str, value: Value) -> None:
    """As `object.__setattr__` does."""
    owner = class_of(instance)
    declared = declaration(owner, name)[1]
    if isinstance(declared, property) and declared.fset:
        _relied_on(cx, instance, owner, name)
        _implicitly(cx, declared.fset, instance, value)
    elif hasattr(type(declared), "__set__") and not isinstance(declared, MemberDescriptorType):
        raise cx.refusal(f"`{name}` cannot be assigned to", "give it a setter, or use another name")
    else:
        objects.put(cx, instance, name, value)


def has_special(value: Value, name: str) -> bool:
    owner = class_of(value)
    declared = declaration(owner, name)[1] if owner else None
    return _is_method(declared) and not is_generated(declared)


def special(cx: Context, value: Value, name: str, *args: Value) -> Value | None:
    """The result of a method such as `__add__`. None if the user has not written one, or if it declines."""
    if not has_special(value, name):
        return None
    _relied_on(cx, value, class_of(value), name)
    result = _implicitly(cx, declaration(class_of(value), name)[1], value, *args)
    return None if result == Known(NotImplemented) else result


def _implicitly(cx: Context, function: object, *args: Value) -> Value:
    """A call that the syntax does not show, so that a lazy array may have been left pending across it."""
    since, now = len(cx.written), Owner().age
    with cx.within(cx.code.place[1]):
        result = cx.apply(function, *args)
    lessons = cx.unit.lessons
    if not lessons.hides_writes and any(not (w.fresh and w.age > now) for w in cx.written[since:]):
        lessons.hides_writes = cx.unit.outdated = True
    return result


def mangled(cx: Context, name: str) -> str:
    """Within a class, `__x` stands for `_Class__x`."""
    if not name.startswith("__") or name.endswith("__"):
        return name
    around = cx.frame.home.__code__.co_qualname.split(".")
    classes = [outer for outer, inner in pairwise(around) if "<locals>" not in (outer, inner)]
    return f"_{classes[-1].lstrip('_')}{name}" if classes else name
