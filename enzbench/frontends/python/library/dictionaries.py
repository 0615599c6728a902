"""Dictionaries, whose keys are known when compiling. Python's own dictionary and list do the work."""

from collections import OrderedDict, defaultdict
from typing import Any

from enzbench.frontends.python.calls.registry import implements, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.instances import shallow_copy
from enzbench.frontends.python.statements import loops, variables
from enzbench.frontends.python.values import arrays, fields, lists, objects, operators, sequences
from enzbench.frontends.python.values.model import (
    NONE,
    Generator,
    Known,
    Reference,
    Slice,
    Tuple,
    Value,
    View,
)


def _pairs(cx: Context, given: Value, more: dict[str, Value]) -> dict[Any, Value]:
    if objects.is_dictionary(given := cx.definite(given)):
        return objects.entries_of(cx, given) | more
    fixed = loops.fixed_comprehension(cx, given) if isinstance(given, Generator) else None
    if fixed is None and not isinstance(given, Generator):
        fixed = sequences.unpack(cx, given)
    if fixed is None:
        return objects.entries_of(cx, cx.apply("fill a dictionary", given)) | more
    pairs = (sequences.unpack(cx, pair, 2) for pair in fixed)
    return {sequences.key_of(cx, key): value for key, value in pairs} | more


@implements("fill a dictionary")
def filled(pairs: Any) -> Any:
    entries = {}
    for key, value in pairs:
        entries[key] = value
    return entries


@primitive("dict.copy")
def copy(cx: Context, entries: Value) -> Value:
    return cx.apply(shallow_copy, entries)


@primitive(dict)
def dict_(cx: Context, given: Value = Tuple(()), /, **more: Value) -> Value:  # noqa: B008
    return objects.new(cx, dict, _pairs(cx, given, more))


@primitive(OrderedDict)
def ordered(cx: Context, given: Value = Tuple(()), /, **more: Value) -> Value:  # noqa: B008
    return objects.new(cx, OrderedDict, _pairs(cx, given, more))


@primitive(defaultdict)
def with_default(cx: Context, factory: Value, given: Value = Tuple(()), /, **more: Value) -> Value:  # noqa: B008
    made = objects.new(cx, defaultdict, _pairs(cx, given, more))
    objects.set_field(cx, fields.Field(made, fields.Own.FACTORY), factory)
    return made


@primitive("dict.update")
def update(cx: Context, entries: Value, given: Value = Tuple(()), /, **more: Value) -> None:  # noqa: B008
    for key, value in _pairs(cx, given, more).items():
        objects.put(cx, entries, key, value)


@primitive("dict.pop")
def pop(cx: Context, entries: Value, key: Value, default: Value | None = None) -> Value:
    rest, name = objects.entries_of(cx, entries), sequences.key_of(cx, key)
    if name not in rest:
        return default or objects.missing(cx, entries, name)
    found = rest.pop(name)
    objects.refill(cx, entries, rest.items())
    return found


@primitive("dict.clear")
def clear(cx: Context, entries: Value) -> None:
    objects.refill(cx, entries, ())


for _part in ("keys", "values", "items"):
    primitive(f"dict.{_part}")(lambda cx, entries, part=_part: View((entries,), part))


@implements("dict.get")
def get(entries: Any, key: Any, default: Any = None) -> Any:
    return entries[key] if key in entries else default  # noqa: SIM401


@implements("dict.setdefault")
def setdefault(entries: Any, key: Any, default: Any = None) -> Any:
    if key not in entries:
        entries[key] = default
    return entries[key]


@implements("dict.fromkeys")
def fromkeys(keys: Any, value: Any = None) -> Any:
    (shared,) = (value,)  # One array, not a recipe for many.
    return {key: shared for key in keys}  # noqa: C420


@implements("dict or")
def merged(first: Any, second: Any) -> Any:
    return {**first, **second}


@implements("dict eq")
def equal(first: Any, second: Any) -> Any:
    return len(first) == len(second) and all(key in second and first[key] == second[key] for key in first)


@primitive("change in place")
def change_list(cx: Context, method: Known, items: Reference, *args: Value, **keywords: Value) -> Value:
    """A method of a list that is followed item by item."""
    held, name = list(sequences.unpack(cx, items)), method.value
    indices = {"insert": 1, "pop": 1, "__setitem__": 1}.get(name, 0)
    if name == "sort" or keywords or any(getattr(index, "const", None) is None for index in args[:indices]):
        fields.cannot_follow(cx, items.site)
    given: list[Any] = [operators.fixed(cx, index, "an index") for index in args[:indices]]
    rest = [arrays.settled(cx, value) for value in args[indices:]]
    given += [sequences.unpack(cx, value) for value in rest] if name == "extend" else rest
    try:
        found = getattr(held, name)(*given)
    except IndexError as error:
        cx.fail("IndexError", str(error))
    except TypeError as error:
        raise cx.refusal(f"the call of `{name}` does not fit: {error}", "check its arguments") from None
    objects.refill(cx, items, enumerate(held))
    return found or NONE


@primitive("method of a string")
def string_method(cx: Context, method: Known, *args: Value) -> Value:
    def known(value: Value) -> Any:
        if isinstance(value, Slice):
            return slice(*map(known, value.items))
        return operators.fixed(cx, value, "a string, and what is done with it,")

    text, *given = map(known, args)
    try:
        found = getattr(text, method.value)(*given)
    except (LookupError, TypeError, ValueError) as error:
        raise cx.refusal(f"this fails for {text!r}: {error}", "check the arguments") from None
    if isinstance(found, list):
        return lists.display(cx, tuple(map(Known, found)), cx.path)
    return variables.from_python(cx, found)
