"""Reading and binding names. Globals become hidden parameters, so that they are never stale."""

import builtins
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from types import CellType, FunctionType
from typing import Any, TypeVar

import numpy as np

from enzbench.diagnostics import SignatureError
from enzbench.frontends import signature
from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.statements import labels
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.kinds import ArrayKind, GroupKind, Kind, Leaf, NumberKind
from enzbench.frontends.python.types.nodes import entries_of
from enzbench.frontends.python.types.shapes import (
    BOOL,
    FLOAT,
    INT,
    holds_objects,
    is_generator,
    leaves_of,
    shape_of,
    with_fixed_integers,
    with_objects_closed,
)
from enzbench.frontends.python.values import arrays, layouts, lists, objects, whole_numbers
from enzbench.frontends.python.values.model import (
    UNBOUND,
    Box,
    Conflict,
    Generator,
    Known,
    Owner,
    Range,
    Sequence,
    Slice,
    Stream,
    Tuple,
    Value,
    Whole,
    constant,
    in_words,
    node_like,
    owners,
)

T = TypeVar("T")


def read(cx: Context, name: str) -> Value:
    home = closures.home_of(cx.frame, name)
    if home is None:
        return _read_global(cx, cx.frame.home, name)
    value = cx.bound(home.variables.get(name, UNBOUND), name)
    if isinstance(value, Conflict):
        raise cx.refusal(
            f"`{name}` is {value.first} on one path to here and {value.second} on another",
            "give it the same kind of value on both, or use two variables",
        )
    if variable := lists.as_variable(value):
        cx.require(lists.is_set(cx, variable), "UnboundLocalError", f"`{name}` is read before it has a value")
        return lists.read_variable(cx, variable)
    return value


def bind(cx: Context, name: str, value: Value, *, may_be_lazy: bool = False) -> None:
    frame = cx.frame
    if not cx.in_library:
        if isinstance(value, Sequence | Generator):
            raise cx.refusal(f"{in_words(value)} cannot be kept in a variable", "wrap it in list(...)")
        value = value if may_be_lazy else arrays.settled(cx, value)
    old = (closures.home_of(frame, name) or frame).variables.get(name, UNBOUND)
    if variable := lists.as_variable(old):
        lists.write_variable(cx, variable, value)
        return
    frame.loose += owners(old)
    frame.variables[name] = value
    labels.label(cx, name, value)


def _read_global(cx: Context, function: FunctionType, name: str) -> Value:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if name in cells and cells[name] != CellType():
        return capture(cx, cells[name], name)
    if name not in cells and name in function.__globals__:
        return (
            from_python(cx, function.__globals__[name])
            if cx.in_library
            else capture(cx, function.__globals__, name)
        )
    if name not in cells and hasattr(builtins, name):
        if not cx.in_library:
            relied_on(cx, function.__globals__, name)  # A global of this name would take its place.
        return from_python(cx, getattr(builtins, name))
    raise cx.refusal(f"`{name}` is not defined", "define or import it before the function is called")


def from_python(cx: Context, value: Any) -> Value:
    """A value that never changes."""
    whole_numbers.note_constant(cx, value)
    if type(value) is int and not -(2**63) <= value < 2**63:
        return replace(constant(value), marks=frozenset({Whole.TOO_LARGE}))
    if isinstance(value, bool | int | float | complex | np.number | np.bool_):
        return constant(value, value.dtype, weak=False) if isinstance(value, np.generic) else constant(value)
    if isinstance(value, tuple):
        items, names = tuple(from_python(cx, item) for item in value), getattr(value, "_fields", ())
        return Tuple(items, names=names, record=type(value) if names else None)
    is_object = not cx.in_library and entries_of(value) is not None
    if isinstance(value, np.ndarray | list) or is_object or is_generator(value):
        return capture(cx, cx.unit.lessons.holders.setdefault(id(value), {"default": value}), "default")
    return kinds.blank(kind_of_shape(signature.Static(value)))


def capture(cx: Context, holder: signature.Holder, name: Any) -> Value:
    key = _key(holder, name)
    if key not in cx.unit.lessons.captures:
        unknown = signature.Capture(name, holder, signature.Static(None))
        if cx.unit.lessons.fixes_numbers and isinstance(unknown.read(), int | float):
            return from_python(cx, relied_on(cx, holder, name))
        try:
            cx.unit.lessons.captures[key] = replace(unknown, shape=_shape_of_global(cx, key, unknown.read()))
        except SignatureError as error:
            raise cx.refusal(f"`{name}` cannot be used: {error.message}", error.hint) from None
    return captured(cx, cx.unit.lessons.captures[key])


def _shape_of_global(cx: Context, key: Hashable, value: object) -> signature.Shape:
    """A dictionary or a dataclass is known by its identity, so that only the entries in use are passed.

    But it is a tree if the program needs one, or if the variable has held another: it may do so at each call.
    """
    shape, lessons = shape_of(value), cx.unit.lessons
    if holds_objects(shape):
        is_replaced = cx.frames[0].code.objects_seen.setdefault(key, id(value)) != id(value)
        lessons.has_closed_objects = True
        if lessons.closes_objects or lessons.fixes_numbers or not (lessons.opens_objects or is_replaced):
            shape = with_objects_closed(shape, value)
    return layouts.assumed(cx, with_fixed_integers(shape, value) if lessons.fixes_integers else shape)


def _key(holder: signature.Holder, name: Any) -> Hashable:
    return (
        (id(holder.target), "attribute", name)
        if isinstance(holder, signature.Attributes)
        else (id(holder), name)
    )


def relied_on(cx: Context, holder: signature.Holder, name: str) -> Any:
    """The object in a variable. The program is stale once the variable holds another."""
    found = signature.Capture(name, holder, signature.Static(None))
    value = found.read()
    cx.unit.lessons.captures["same", _key(holder, name)] = replace(found, shape=signature.Static(value))
    return value


def observed(cx: Context, question: Callable[[Any], T], subject: object) -> T:
    """`question(subject)`, for an object that can change. The program is stale once the answer differs."""
    answer = question(subject)
    is_same = signature.Capture("", lambda: question(subject) == answer, signature.Static(True))
    cx.unit.lessons.captures[question, id(subject)] = is_same
    return answer


def rely_on_function(cx: Context, function: FunctionType) -> None:
    """A function can be changed in place, which is how IPython reloads a module."""
    relied_on(cx, signature.Attributes(function), "__code__")
    if function.__defaults__:
        relied_on(cx, signature.Attributes(function), "__defaults__")
    if function.__kwdefaults__:
        for name in relied_on(cx, signature.Attributes(function), "__kwdefaults__"):
            relied_on(cx, function.__kwdefaults__, name)


def class_attribute(cx: Context, owner: type, name: str) -> Any:
    """A method or a property, which can be replaced."""
    return relied_on(cx, signature.Attributes(owner), name)


def class_of(cx: Context, instance: object) -> type:
    """Reloading a module gives each instance the new class."""
    relied_on(cx, signature.Attributes(instance), "__class__")
    return type(instance)


def captured(cx: Context, found: signature.Capture) -> Value:
    if isinstance(found.shape, signature.Static):
        return kinds.blank(kind_of_shape(found.shape))
    if found not in cx.captured:
        cx.captured[found] = given(cx, str(found.name), found.shape, cx.hidden.setdefault(found, []))
    return cx.captured[found]


def given(cx: Context, name: str, shape: signature.Shape, into: list[Leaf], site: Hashable = None) -> Value:
    """A new parameter, for a value that Python passes in."""
    for leaf in leaves_of(shape):
        if isinstance(leaf, signature.Scalar) and leaf.form == "large":
            whole_numbers.expect_large(cx)
        elif isinstance(leaf, signature.Array) and leaf.is_list:
            cx.unit.lessons.hidden_classes |= leaf.hides
    return layouts.applied(cx, parameter(cx, name, kind_of_shape(shape, site), into), shape)


def kind_of_shape(shape: signature.Shape, site: Hashable = None) -> Kind:
    """`site` is the name of an argument, or None for a captured variable."""
    match shape:
        case signature.Scalar(dtype, "0-d array"):
            return NumberKind(dtype, weak=False, marks=frozenset({Box(site)}))
        case signature.Scalar(dtype, form):
            return NumberKind(dtype, weak=dtype in (BOOL, INT, FLOAT) and form != "numpy")
        case signature.Array(dtype, is_generator=True):
            return GroupKind(Stream(()), (ArrayKind(dtype, (None,)),))
        case signature.Array(dtype, ndim, contiguous, is_list):
            return ArrayKind(dtype, (None,) * ndim, contiguous, is_list, is_global=is_list and site is None)
        case signature.Record((signature.Scalar(dtype), _), kind=builtins.complex):
            return NumberKind(np.promote_types(dtype, np.complex64), weak=dtype == FLOAT)
        case signature.Record(fields, names, kind):
            shell = node_like(kind, names)
            if site is None and shell.type in (dict, object):
                shell = replace(shell, site=objects.CAPTURED)
            return GroupKind(shell, tuple(kind_of_shape(field, site) for field in fields))
        case signature.Static(int(value)) if type(value) in (int, bool):
            return NumberKind(constant(value).dtype, natural=type(value) is int and value >= 0, const=value)
        case signature.Static(slice() | range() as span) if all(
            isinstance(n, int | np.integer | None) for n in _ends(span)
        ):
            ends = (signature.Static(n if n is None else int(n)) for n in _ends(span))
            return GroupKind(
                Slice(()) if isinstance(span, slice) else Range(()), tuple(map(kind_of_shape, ends))
            )
        case signature.Static(value):
            return Known(value)
    raise SignatureError("a Python function cannot take a raw pointer", hint="pass a NumPy array")


def _ends(span: slice | range) -> tuple[Any, ...]:
    return span.start, span.stop, span.step


def parameter(cx: Context, name: str, kind: Kind, into: list[Leaf], *, owned: bool = False) -> Value:
    """A new parameter, whose registers are added to `into`. Unless it is `owned`, its owners are null."""

    def leaves() -> Iterator[Leaf]:
        for slot in kinds.slots(kind):
            if slot.is_owner and not owned:
                yield Owner()
                continue
            into.append(cx.leaf(slot, cx.code.parameter(slot.type, name + slot.suffix)))
            yield into[-1]

    return kinds.assemble(kind, iter(list(leaves())))
