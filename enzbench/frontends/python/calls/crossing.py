"""How objects cross a call: their fields go in as one more argument, and the changed ones come back.

The callee numbers its objects from 0, so that one LLVM function serves all objects of one kind.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.values import fields, objects
from enzbench.frontends.python.values.fields import Field
from enzbench.frontends.python.values.model import Group, Reference, Value, owners

OBJECTS = "objects.fields"  # The name of that argument.


@dataclass(frozen=True)
class Fields(Group):
    """The values of these fields. As a result, it has one more item: what the function returns."""

    names: tuple[Field, ...] = ()


def _renumbered(value: Value, change: Callable[[Reference], Reference]) -> Value:
    if isinstance(value, Fields):
        value = replace(value, names=tuple(Field(change(field.owner), field.key) for field in value.names))
    return fields.with_references(value, change)


def outwards(cx: Context, arguments: Mapping[str, Value]) -> tuple[dict[str, Value], list[Reference]]:
    """Sealed arguments in the callee's terms, and the objects that they lead to, by the callee's numbers."""
    owned = fields.by_owner(cx.frame.variables)
    reached = [owner for owner in owned if owner.number < 0]  # Any function may use one from outside.
    reached += [found for value in arguments.values() for found in fields.references(value)]
    held: dict[Field, Value] = {}
    for owner in reached:
        for field in sorted(set(owned[owner]) - held.keys()):
            held[field] = closures.sealed(cx, cx.frame.variables[field])
            reached += fields.references(held[field])
    order = [owner for owner in dict.fromkeys(reached) if owner.number >= 0]

    def inside(owner: Reference) -> Reference:
        return owner if owner.number < 0 else replace(owner, number=order.index(owner))

    passed = {**arguments, **({OBJECTS: Fields(tuple(held.values()), tuple(held))} if held else {})}
    return {name: _renumbered(value, inside) for name, value in passed.items()}, order


def arrived(cx: Context, parameters: list[Value]) -> dict[str, Value]:
    """In the callee: takes the fields out of its parameters, and gives them."""
    if parameters and isinstance(passed := parameters[-1], Fields):
        cx.frame.variables.update(zip(passed.names, passed.items, strict=True))
        parameters.pop()
    return dict(cx.frame.variables)


def with_changes(cx: Context, result: Value, before: fields.Variables, *, is_recursive: bool) -> Value:
    """In the callee: its result, with the fields that are new or changed."""
    held = cx.frame.variables
    if is_recursive:
        result = fields.copied(cx, held, result)
        cx.frame.first_object = fields.next_number(before)
        forget(cx, fields.garbage(cx.frame))
    changed = tuple(fields.changed(held, before))
    if changed and is_recursive:
        raise cx.refusal(
            "a recursive function cannot assign to an object from outside", "return the new value instead"
        )
    return Fields((*(held[field] for field in changed), result), changed) if changed else result


def forget(cx: Context, unwanted: Sequence[Field]) -> None:
    for field in unwanted:
        cx.frame.loose += owners(cx.frame.variables.pop(field))


def returned(cx: Context, result: Value, order: Sequence[Reference]) -> Value:
    """In the caller: makes the changes, and gives what the function itself returned."""
    shift = fields.next_number(cx.frame.variables) - len(order)

    def outside(owner: Reference) -> Reference:
        if owner.number >= len(order):
            return replace(owner, number=owner.number + shift)
        return owner if owner.number < 0 else order[owner.number]

    result = _renumbered(result, outside)
    if not isinstance(result, Fields):
        return result
    for field, value in zip(result.names, result.items, strict=False):
        objects.set_field(cx, field, value)
    return result.items[-1]
