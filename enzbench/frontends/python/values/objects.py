"""Reads and changes what an instance or a dictionary holds.

The *holder* is a `Reference`, a `Tuple` that is a copy of one, or a `Known` object from outside. A field that
is changed after its object was copied lives on the heap instead, as a `nonlocal` variable does, so that the
object and its copies share it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from types import MemberDescriptorType
from typing import Any, NoReturn

from enzbench.frontends.python.context import Context, StartAgain
from enzbench.frontends.python.lessons import Assigned
from enzbench.frontends.python.statements import flow, labels, variables
from enzbench.frontends.python.types import nodes
from enzbench.frontends.python.values import arrays, fields, lists
from enzbench.frontends.python.values.fields import Field, Own
from enzbench.frontends.python.values.model import (
    FALSE,
    TRUE,
    UNBOUND,
    Conflict,
    Either,
    Generator,
    Group,
    Keys,
    Known,
    Namespace,
    Number,
    Owner,
    Reference,
    Sequence,
    Stream,
    Tuple,
    Value,
    in_words,
    owners,
)
from enzbench.frontends.signature import UNSET, Attributes, Capture, Holder, Static

CAPTURED = "captured"  # The site of a dictionary or a dataclass that is read from a global.
_NO_ATTRIBUTES: dict[str, Any] = {}


def is_dictionary(value: Value) -> bool:
    match value:
        case Reference(type=kind) | Tuple(type=kind):
            return issubclass(kind, dict)
    return isinstance(value, Namespace) or (isinstance(value, Known) and isinstance(value.value, dict))


def new(
    cx: Context, kind: type, entries: Mapping[Any, Value], *, is_given: bool = False, site: Any = None
) -> Reference:
    made = Reference(fields.next_number(cx.frame.variables), kind, is_given, site)
    cx.frame.variables[Field(made, Own.KEYS)] = Keys()
    shared = cx.unit.lessons.shared_fields.get(kind, [])
    cx.unit.changes_arguments |= is_given and bool(shared)
    for key in () if issubclass(kind, dict) else shared:  # A copy cannot be given it later.
        cx.frame.variables[Field(made, key)] = _shared_field(cx, key)
        cx.unit.lessons.attributes.setdefault(kind, {})[key] = None
    for key, value in entries.items():
        _store(cx, made, key, value)
    return made


def _shared_field(cx: Context, key: Any) -> Value:
    return lists.new_list(cx, (cx.path, cx.code.place[1], key), is_variable=True)


def _held(cx: Context, holder: Value, key: Any) -> Value:
    """What the field's variable holds; `UNBOUND` if there is no such field."""
    if isinstance(holder, Namespace):
        return _held(cx, holder.items[0], key)
    if isinstance(holder, Tuple):
        return holder.items[holder.names.index(key)] if key in holder.names else UNBOUND
    if isinstance(holder, Reference):
        return cx.frame.variables.get(Field(holder, key), UNBOUND)
    assert isinstance(holder, Known)
    assigned = cx.unit.lessons.assigned.get(id(holder.value))
    if not assigned or key not in assigned.names:
        return _from_outside(cx, holder.value, key)
    if Field(assigned.reference, key) not in cx.frame.variables:
        raise cx.refusal(
            f"`{key}` is assigned to in compiled code, so a function with a rule cannot use it",
            "pass its value as an argument",
        )
    return _held(cx, assigned.reference, key)


def _from_outside(cx: Context, target: Any, key: Any) -> Value:
    holder: Holder
    if isinstance(target, dict):
        holder = target
    elif isinstance(getattr(type(target), key, None), MemberDescriptorType):  # It is in `__slots__`.
        holder = Attributes(target)
    else:
        holder = getattr(target, "__dict__", _NO_ATTRIBUTES)
    if Capture(key, holder, Static(None)).read() is UNSET:
        variables.relied_on(cx, holder, key)
        return UNBOUND
    return variables.capture(cx, holder, key)


def is_assigned(cx: Context, known: object, key: Any) -> bool:
    """Whether the program assigns to this attribute of an object from outside."""
    assigned = cx.unit.lessons.assigned.get(id(known))
    return assigned is not None and key in assigned.names


def _presence(cx: Context, held: Value) -> tuple[Number, Value]:
    if isinstance(held, Either) and fields.may_be_missing(held):
        return held.is_usual, held.usual
    if variable := lists.as_variable(held):
        return lists.is_set(cx, variable), held
    return FALSE if held == UNBOUND else TRUE, held


def has(cx: Context, holder: Value, key: Any) -> Number:
    return _presence(cx, _held(cx, holder, key))[0]


def get(cx: Context, holder: Value, key: Any, otherwise: Callable[[], Value] | None = None) -> Value:
    is_there, held = _presence(cx, _held(cx, holder, key))
    if isinstance(held, Conflict):
        raise cx.refusal(
            f"`{key}` is {held.first} on one path to here and {held.second} on another",
            "give it the same kind of value on both",
        )

    def value(is_present: bool) -> Value:
        if not is_present:
            return otherwise() if otherwise else missing(cx, holder, key)
        return lists.read_variable(cx, variable) if (variable := lists.as_variable(held)) else held

    return flow.choose(cx, is_there, value)


def missing(cx: Context, holder: Value, key: Any) -> NoReturn:
    name = repr(key).replace("{", "{{").replace("}", "}}")
    if is_dictionary(holder):
        cx.fail("KeyError", f"the dictionary has no key {name}", hint="check its spelling, or use .get")
    hint = "check its spelling, or set it in __init__"
    cx.fail("AttributeError", f"{in_words(holder)} has no attribute {name}", hint=hint)


def keys_of(cx: Context, holder: Value) -> tuple[Any, ...]:
    if isinstance(holder, Known):
        return variables.observed(cx, tuple, holder.value)
    if isinstance(holder, Namespace):
        keys = tuple(key for key in keys_of(cx, holder.items[0]) if has(cx, holder, key).const is not False)
    elif isinstance(holder, Tuple):
        keys = holder.names
    else:
        assert isinstance(holder, Reference)
        keys = fields.keys_of(cx, cx.frame.variables, holder)
    for key in keys if is_dictionary(holder) else ():
        message = "compiled code needs all the keys of this dictionary, but this run has not set them all"
        cx.require(has(cx, holder, key), "ValueError", message, hint="give it all its keys where it is made")
    return keys


def opened(cx: Context, value: Value) -> Value:
    """An object as a `Tuple` of what it holds now, which is for reading at once. Anything else as it is."""
    if not (isinstance(value, Reference) or is_dictionary(value) or getattr(value, "type", None) is object):
        return value
    keys = keys_of(cx, value)
    items = tuple(get(cx, value, key) for key in keys)
    if isinstance(value, Reference):
        return fields.as_tuple(value, keys, items)
    return replace(value, items=items) if isinstance(value, Tuple) else Tuple(items, dict, keys)


def entries_of(cx: Context, value: Value) -> dict[Any, Value]:
    if not is_dictionary(value := cx.definite(value)):
        raise cx.refusal(f"a dictionary is needed here, not {in_words(value)}", "make one, with dict(...)")
    return {key: get(cx, value, key) for key in keys_of(cx, value)}


def as_list(cx: Context, value: Value) -> Value:
    """As `opened`, but for a list only."""
    return opened(cx, value) if isinstance(value, Reference) and value.type is list else value


def plain(cx: Context, value: Value, around: tuple[Value, ...] = ()) -> Value:
    """With every object in it opened, for a function that cannot change them."""
    if isinstance(value, Reference) and value in around:
        raise cx.refusal(
            f"{in_words(value)} that refers back to itself is no tree", "leave out that attribute"
        )
    around = (*around, value) if isinstance(value, Reference) else around
    if isinstance(value, Either):
        return replace(value, usual=fields.copied(cx, cx.frame.variables, value.usual))
    if isinstance(value := value if isinstance(value, Known) else opened(cx, value), Group):
        return replace(value, items=tuple(plain(cx, item, around) for item in value.items))
    return value


def adopted(cx: Context, tree: Value, *, is_given: bool = False) -> Value:
    """The opposite of `plain`: with a new object for each dictionary and instance."""
    if not isinstance(tree, Tuple):
        return tree
    items = []
    for position, item in enumerate(tree.items):
        with cx.within(position):
            items.append(adopted(cx, item, is_given=is_given))
    if tree.type in (tuple, list):
        return replace(tree, items=tuple(items))
    return new(cx, tree.python_class, dict(zip(tree.names, items, strict=True)), is_given=is_given)


def put(cx: Context, holder: Value, key: Any, value: Value) -> None:
    holder = holder.items[0] if isinstance(holder, Namespace) else holder
    if variable := None if isinstance(holder, Known) else lists.as_variable(_held(cx, holder, key)):
        lists.write_variable(cx, variable, value)
    elif isinstance(holder, Known):
        _put_outside(cx, holder.value, key, value)
    elif value is not _held(cx, holder, key):  # After `self.x += v`, it is the same array.
        _store(cx, _changeable(cx, holder, key), key, value)


def _store(cx: Context, owner: Reference, key: Any, value: Value) -> None:
    if isinstance(value, Sequence | Generator):
        raise cx.refusal(f"{in_words(value)} cannot be kept", "wrap it in list(...)")
    held, order = cx.frame.variables, Field(owner, Own.KEYS)
    if not issubclass(owner.type, dict | list):
        cx.unit.lessons.attributes.setdefault(owner.type, {})[key] = None
    elif has(cx, owner, key).const is not True:
        held[order] = _with_key(cx, owner, held[order], key)
    if key in cx.unit.lessons.shared_fields.get(owner.type, ()):
        variable = lists.as_variable(_held(cx, owner, key)) or lists.as_variable(_shared_field(cx, key))
        assert variable is not None
        lists.write_variable(cx, variable, value)
        value = variable
    set_field(cx, Field(owner, key), arrays.settled(cx, value))


def _with_key(cx: Context, owner: Reference, keys: Value, key: Any) -> Value:
    """The order is certain only if all the keys before this one are there on every path."""
    if not isinstance(keys, Keys):
        return keys
    names = keys.names if key in keys.names else (*keys.names, key)
    earlier = (_held(cx, owner, name) for name in names[: names.index(key)])
    is_certain = not any(map(fields.may_be_missing, earlier))
    return Keys(names) if is_certain else Conflict("", "")


def set_field(cx: Context, field: Field, value: Value) -> None:
    cx.frame.loose += owners(cx.frame.variables.get(field, UNBOUND))
    cx.frame.variables[field] = value
    labels.label(cx, field, value)


def refill(cx: Context, holder: Value, entries: Iterable[tuple[Any, Value]]) -> None:
    """Replaces all that a dictionary or a list holds."""
    owner = _changeable(cx, holder, UNSET)
    for key in keys_of(cx, owner):
        set_field(cx, Field(owner, key), UNBOUND)
    cx.frame.variables[Field(owner, Own.KEYS)] = Keys()
    for key, value in entries:
        _store(cx, owner, key, value)


def _changeable(cx: Context, holder: Value, key: Any) -> Reference:
    """The object, if the change can be made to its variables. Otherwise compiling starts again, wiser."""
    lessons = cx.unit.lessons
    if isinstance(holder, Reference) and not fields.is_copied(cx.frame.variables, holder):
        cx.unit.changes_arguments |= holder.is_given
        return holder
    if isinstance(holder, Known | Namespace):
        raise cx.refusal(
            "this dictionary belongs to something else, so it cannot gain or lose keys",
            "change a copy, made with dict(...)",
        )
    assert isinstance(holder, Reference | Tuple)
    if holder.type is list:
        fields.cannot_follow(cx, holder.site)
    shared = lessons.shared_fields.setdefault(getattr(holder, "python_class", holder.type), [])
    if holder.site == CAPTURED and not lessons.closes_objects:
        _close_objects(cx)
    elif is_dictionary(holder) and _held(cx, holder, key) == UNBOUND:
        raise cx.refusal(
            "a dictionary cannot gain or lose keys once it has been in a list or been chosen at run time",
            "give it all its keys where it is made, or change a copy, made with dict(...)",
        )
    elif key in shared:
        raise cx.refusal(f"{in_words(holder)} cannot be changed here", "change a copy, made with copy.copy")
    else:
        shared.append(key)
    lessons.cells.clear()
    raise StartAgain


def _close_objects(cx: Context) -> None:
    """One that is changed must not also be passed as a tree, by this or another name."""
    lessons = cx.unit.lessons
    lessons.closes_objects = True
    lessons.captures.clear()
    lessons.shared_captures.clear()


def _put_outside(cx: Context, target: Any, key: Any, value: Value) -> None:
    """The field must be a variable from the start of the program, which `start_outside` sees to."""
    if not is_assigned(cx, target, key):
        if isinstance(target, dict) and key not in target:
            _changeable(cx, Known(target), key)
        if nodes.entries_of(target) is not None:
            _close_objects(cx)
        known = cx.unit.lessons.assigned
        reference = Reference(-1 - len(known), type(target), is_given=True)
        known.setdefault(id(target), Assigned(target, reference)).names.append(key)
        raise StartAgain
    if value is not _held(cx, Known(target), key):
        cx.unit.changes_arguments = True
        cx.note_write(Owner())  # Through np.vectorize, a lazy array may read it.
        set_field(cx, Field(cx.unit.lessons.assigned[id(target)].reference, key), arrays.settled(cx, value))


def start_outside(cx: Context) -> None:
    for assigned in cx.unit.lessons.assigned.values():
        for key in assigned.names:
            cx.frame.variables[Field(assigned.reference, key)] = _from_outside(cx, assigned.target, key)


def cloned(cx: Context, value: Value, leaf: Callable[[Value], Value]) -> Value:
    """With new objects that refer to each other as the old ones do, and with `leaf` applied to the rest."""
    made: dict[Reference, Reference] = {}

    def clone(part: Value) -> Value:
        if isinstance(part, Reference) and part in made:
            return made[part]
        if isinstance(part, Known | Stream) or not isinstance(inside := opened(cx, part), Group):
            return leaf(part)
        if not (isinstance(inside, Tuple) and (isinstance(part, Reference) or inside.type in (dict, object))):
            return replace(inside, items=tuple(map(clone, inside.items)))
        with cx.within(len(made)):
            copy = new(cx, inside.python_class, {}, site=inside.site if inside.type is list else None)
            made[part if isinstance(part, Reference) else copy] = copy
            for key, item in zip(inside.keys, inside.items, strict=True):
                _store(cx, copy, key, clone(item))
        return copy

    return clone(value)
