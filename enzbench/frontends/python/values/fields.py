"""Objects that change, at no cost: each attribute or item is a variable of its own.

A `Reference` says only which object is meant, so aliases agree. Its fields travel with the innermost frame,
and get phis and are freed as any variable is. That needs to know when compiling which object a reference
means. Where that cannot be known, as in a list that grows, a *copy* of the fields takes its place: a `Tuple`.
The copy is as good as the object unless one of them changes afterwards, and `objects.put` sees to that.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any, NoReturn, Self

from enzbench.frontends.python.context import Context, NeedsConstant, StartAgain
from enzbench.frontends.python.lessons import Lessons
from enzbench.frontends.python.types.nodes import suffix_for
from enzbench.frontends.python.values.model import (
    UNBOUND,
    Conflict,
    Either,
    Frame,
    Group,
    Keys,
    Number,
    Reference,
    Tuple,
    Value,
    components,
    node_like,
    parts,
)

Variables = dict[str, Value]


class Own(Enum):
    """The fields that are about the object itself."""

    KEYS = auto()  # Every object has this one.
    COPIED = auto()
    FACTORY = auto()  # Of a `defaultdict`.


_ON_SOME_PATH = Conflict("", "")  # As a mark, it survives every join and needs no register.


class Field(str):
    """The name of the variable that holds one attribute or item."""

    owner: Reference
    key: Any

    def __new__(cls, owner: Reference, key: Hashable) -> Self:
        is_whole = isinstance(key, int | float) and key % 1 == 0  # 1, 1.0 and True are one key.
        spelling = int(key) if is_whole else str(key) if isinstance(key, str) else key  # type: ignore[call-overload]
        made = super().__new__(cls, f"#{owner.number} {id(owner.type)} {spelling!r}")
        made.owner, made.key = owner, key
        return made


def among(variables: Iterable[str]) -> list[Field]:
    return [name for name in variables if type(name) is Field]


def changed(now: Variables, before: Variables) -> list[Field]:
    return [field for field in among(now) if now[field] is not before.get(field)]


def next_number(variables: Variables) -> int:
    return max([-1, *(field.owner.number for field in among(variables))]) + 1


def hand_over(source: Frame, target: Frame) -> None:
    """For when a frame is entered or left."""
    for field in among(source.variables):
        target.variables[field] = source.variables.pop(field)


def references(value: Value) -> list[Reference]:
    return [part for part in parts(value) if isinstance(part, Reference)]


def with_references(value: Value, change: Callable[[Reference], Value]) -> Value:
    match value:
        case Reference():
            return change(value)
        case Group(items) if references(value):
            return replace(value, items=tuple(with_references(item, change) for item in items))
        case Either(_, usual) if references(usual):
            return replace(value, usual=with_references(usual, change))
    return value


def by_owner(variables: Iterable[str]) -> dict[Reference, list[Field]]:
    found: dict[Reference, list[Field]] = {}
    for field in among(variables):
        found.setdefault(field.owner, []).append(field)
    return found


def garbage(frame: Frame) -> list[Field]:
    """The fields of the objects that this call has made, and that nothing refers to any more."""
    owned = by_owner(field for field in among(frame.variables) if field.owner.number >= frame.first_object)
    unseen = set(owned)
    if not unseen:
        return []
    pending = [v for name, v in frame.variables.items() if getattr(name, "owner", None) not in unseen]
    pending += frame.pinned
    for value in pending:
        for owner in unseen.intersection(references(value)):
            unseen.remove(owner)
            pending += [frame.variables[field] for field in owned[owner]]
    return [field for owner in unseen for field in owned[owner]]


def keys_of(cx: Context, variables: Variables, owner: Reference) -> tuple[Any, ...]:
    if not issubclass(owner.type, dict | list):
        names = cx.unit.lessons.attributes.get(owner.type, {})  # One order for all, so that copies can meet.
        return tuple(name for name in names if variables.get(Field(owner, name), UNBOUND) != UNBOUND)
    keys = variables[Field(owner, Own.KEYS)]
    if owner.type is list:
        if not isinstance(keys, Keys) or any(may_be_missing(variables[Field(owner, k)]) for k in keys.names):
            cannot_follow(cx, owner.site)
    elif not isinstance(keys, Keys):
        raise cx.refusal(
            "the keys of this dictionary, or their order, depend on the path to here",
            "give it all its keys where it is made",
        )
    return keys.names


def cannot_follow(cx: Context, site: Hashable) -> NoReturn:
    """For a list that `lists.follow` has made an object, but whose length is not known after all."""
    lessons = cx.unit.lessons
    if refusal := lessons.followed_lists.get(site):
        raise NeedsConstant(refusal.message, refusal.at, refusal.hint)
    unfollow(lessons, {site})
    raise StartAgain


def unfollow(lessons: Lessons, sites: set[Hashable]) -> None:
    for site in sites & lessons.followed_lists.keys():
        del lessons.followed_lists[site]
        lessons.unfollowed_lists.add(site)
        lessons.cells.clear()


def may_be_missing(value: Value) -> bool:
    return isinstance(value, Either) and value.other == UNBOUND


def as_tuple(owner: Reference, keys: tuple[Any, ...], items: Iterable[Value]) -> Tuple:
    made = node_like(owner.type, () if owner.type is list else keys, tuple(items))
    return replace(made, site=owner.site)


def copied(cx: Context, variables: Variables, value: Value, around: Sequence[Reference] = ()) -> Value:
    """The value with a copy in place of each object. No code is needed, and arrays are shared."""

    def copy(owner: Reference) -> Value:
        if owner in around:
            raise cx.refusal(
                f"this {owner.type.__name__} refers back to itself, so it cannot be chosen at run time",
                "pass the outer object to the methods that need it, in place of keeping it in an attribute",
            )
        keys = keys_of(cx, variables, owner)
        variables[Field(owner, Own.COPIED)] = _ON_SOME_PATH
        held = (variables[Field(owner, key)] for key in keys)
        return as_tuple(owner, keys, (copied(cx, variables, item, (*around, owner)) for item in held))

    return with_references(value, copy)


def is_copied(variables: Variables, owner: Reference) -> bool:
    return variables.get(Field(owner, Own.COPIED), UNBOUND) != UNBOUND


def copy_variables(cx: Context, variables: Variables, names: Iterable[str]) -> None:
    for name in sorted(variables.keys() & names):
        variables[name] = copied(cx, variables, variables[name])


def _differs(name: str, paths: Sequence[Variables]) -> bool:
    """Whether a variable means different objects on these paths."""
    first, *others = (path.get(name, UNBOUND) for path in paths)
    return any(other is not first and references(other) != references(first) for other in others)


def reconcile(cx: Context, paths: Sequence[Variables]) -> set[Field]:
    """Readies paths to meet. Gives the fields of the objects that exist on only some of them."""
    owners = [by_owner(path) for path in paths]
    if not any(owners):
        return set()
    common = set(owners[0]).intersection(*owners)
    names = {name for path in paths for name in path}
    differing = [name for name in names if _outlasts(name, common) and _differs(name, paths)]
    for path in paths:
        copy_variables(cx, path, differing)
    return {field for path in paths for field in among(path) if field.owner not in common}


def _outlasts(name: str, owners: Collection[Reference]) -> bool:
    return type(name) is not Field or name.owner in owners


def learn_loop(head: Variables, ends: Sequence[Variables], carried: set[str], renewed: set[str]) -> bool:
    """Adds the fields that an iteration changes, and the variables in which it leaves another object."""
    known, owners = len(carried) + len(renewed), by_owner(head)
    for end in (end for end in ends if owners or among(end)):
        lasting = owners.keys() & by_owner(end)
        for name in (name for name in head.keys() | end.keys() if _outlasts(name, lasting)):
            if type(name) is Field and end.get(name) is not head.get(name):
                carried.add(name)
            if _differs(name, (head, end)):
                renewed.add(name)
    return len(carried) + len(renewed) > known


def require_current(cx: Context, before: Variables, iterable: Value, item: Value) -> None:
    """A loop takes the items of a dictionary or a list at its start, so it must not change later ones."""
    now, looped = cx.frame.variables, references(iterable)[:1] if not isinstance(iterable, Tuple) else []
    for owner, own in by_owner(before).items():
        order = Field(owner, Own.KEYS)
        if not issubclass(owner.type, dict | list) or order not in now:
            continue
        kept = {id(before[field]) for field in own if now[field] is before[field]}
        stale = {id(before[field]) for field in own} - kept
        if any(id(part) in stale for part in parts(item)) or (
            owner in looped and now[order] != before[order]
        ):
            raise cx.refusal(
                f"this loop changes the {owner.type.__name__} that it runs over, beyond the current item",
                "loop over its keys, or over a copy made with list(...)",
            )


def spellings(
    variables: Variables, name: str, value: Value, seen: Sequence[Value] = ()
) -> Iterator[tuple[str, Value]]:
    """All that a variable holds, each part with the name that the user would write, such as `self.x`."""
    yield name, value
    kind: type
    inner: Iterable[tuple[Any, Value]] = ()
    if isinstance(value, Number) and value.dtype.kind == "c":
        kind, inner = complex, zip(("real", "imag"), components(value), strict=True)
    elif isinstance(value, Tuple):
        kind, inner = value.python_class, zip(value.keys, value.items, strict=True)
    elif isinstance(value, Reference) and value not in seen:
        own = (field for field in among(variables) if field.owner == value and not isinstance(field.key, Own))
        kind, inner, seen = value.type, [(field.key, variables[field]) for field in own], (*seen, value)
    for key, item in inner:
        yield from spellings(variables, name + suffix_for(kind, key), item, seen)


def names_for(variables: Variables, field: Field) -> list[str]:
    """Each way in which the user could write a field."""
    if isinstance(field.key, Own):
        return []
    roots = ((name, value) for name, value in variables.items() if name.isidentifier() and references(value))
    found = (name for root in roots for name, part in spellings(variables, *root) if part == field.owner)
    return [name + suffix_for(field.owner.type, field.key) for name in found]
