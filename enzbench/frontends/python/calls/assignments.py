"""What a call from Python has assigned to its caller's objects. `calling/assignments.py` repeats it there."""

from collections.abc import Callable
from dataclasses import replace

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.values import fields, lists, objects
from enzbench.frontends.python.values.fields import Field, Own, Variables
from enzbench.frontends.python.values.model import (
    TRUE,
    UNBOUND,
    Either,
    Known,
    List,
    Number,
    Reference,
    Tuple,
    Value,
    parts,
)
from enzbench.frontends.signature import UNSET, GivenObject

Body = Callable[[Context, list[Value]], Value]


def made_since(cx: Context, before: Variables) -> list[Field]:
    held = cx.frame.variables
    given = (field for field in fields.among(held) if field.owner.is_given and not isinstance(field.key, Own))
    return [
        field for field in given if held[field] is not before.get(field) or lists.as_variable(held[field])
    ]


def returned_too(body: Body) -> Body:
    """The function returns its result and its assignments, which then count as not yet made."""

    def with_assignments(cx: Context, arguments: list[Value]) -> Value:
        before = dict(cx.frame.variables)
        result = body(cx, arguments)
        made = tuple(each for field in made_since(cx, before) for each in _assignments(cx, field))
        whole = objects.plain(cx, Tuple((result, Tuple(made))))
        for field in made_since(cx, before):
            del cx.frame.variables[field]
        return whole

    return with_assignments


def _assignments(cx: Context, field: Field) -> list[Value]:
    def stand_in(owner: Reference) -> Value:
        if not owner.is_given:
            inside = objects.opened(cx, owner)
            assert isinstance(inside, Tuple)
            return replace(
                inside, items=tuple(fields.with_references(item, stand_in) for item in inside.items)
            )
        outside = (each.target for each in cx.unit.lessons.assigned.values() if each.reference == owner)
        return Known(GivenObject(owner.number, next(outside, None)))

    return [
        Tuple((holds, stand_in(field.owner), Known(field.key), fields.with_references(value, stand_in)))
        for holds, value in _cases(cx, TRUE, objects.get(cx, field.owner, field.key, lambda: UNBOUND))
    ]


def _cases(cx: Context, holds: Number, value: Value) -> list[tuple[Number, Value]]:
    """Python can be handed one kind of value only. So it gets each, with the condition for it."""
    if not isinstance(value, Either):
        return [(holds, Known(UNSET) if value == UNBOUND else value)]
    if any(isinstance(part, List) for part in parts(value)):  # Where it does not hold, it cannot be read.
        return [(holds, value)]
    usual, other = (cx.ints.both(holds, test) for test in (value.is_usual, cx.ints.negation(value.is_usual)))
    return [*_cases(cx, usual, value.usual), *_cases(cx, other, value.other)]
