"""The left side of an assignment."""

import ast
from typing import cast

import numpy as np

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.statements import assignment, flow, variables
from enzbench.frontends.python.values import (
    arrays,
    attributes,
    boxes,
    classes,
    fields,
    lists,
    objects,
    operators,
    sequences,
)
from enzbench.frontends.python.values.model import (
    Array,
    Either,
    Known,
    Lazy,
    List,
    Number,
    Reference,
    Tuple,
    Value,
    constant,
)


def index_of(cx: Context, node: ast.expr) -> Value:
    """Evaluates a subscript. One that overflowed would be out of bounds, so it is not tested for that."""
    outer, cx.in_index = cx.in_index, cx.frame
    try:
        return cx.evaluate(node)
    finally:
        cx.in_index = outer


def assign(cx: Context, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            variables.bind(cx, name, value)
        case ast.Tuple(elts) | ast.List(elts):
            for element, item in zip(elts, _distribute(cx, elts, value), strict=True):
                assign(cx, element.value if isinstance(element, ast.Starred) else element, item)
        case ast.Subscript(container, key):
            if isinstance(value, Lazy) and cx.may_write(target):
                value = arrays.settled(cx, value)
            with cx.at(target):
                sequences.set_item(cx, cx.evaluate(container), index_of(cx, key), value)
        case ast.Attribute(owner, name):
            value = arrays.settled(cx, value)
            with cx.at(target):
                _set_attribute(cx, cx.definite(cx.evaluate(owner)), classes.mangled(cx, name), value)


def _set_attribute(cx: Context, owner: Value, name: str, value: Value) -> None:
    if isinstance(owner, Array | Lazy) and owner.dtype.kind == "c" and name in ("real", "imag"):
        part = attributes.attribute(cx, arrays.in_memory(cx, owner), name)
        sequences.set_item(cx, part, Known(Ellipsis), value)
    else:
        classes.assign(cx, owner, name, value)


def _distribute(cx: Context, targets: list[ast.expr], value: Value) -> tuple[Value, ...]:
    value = arrays.settled(cx, sequences.iterated(cx, value))
    value = Tuple(items) if (items := sequences.fixed_items(cx, value)) is not None else value
    star = next((k for k, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is None:
        return sequences.unpack(cx, value, len(targets))
    sequence, named = sequences.as_sequence(cx, value), constant(len(targets) - 1)
    length = sequence.length()
    message = "{0} values are too few for {1} names"
    cx.require(cx.ints.compare("sle", named, length), "ValueError", message, length, named)
    count = cx.ints.sub(length, named)
    rest: Value
    if isinstance(value, Tuple):
        rest = lists.display(cx, value.items[star : star + count.const], (cx.path, targets[star]))
    else:
        rest = cx.apply("list slice", value, constant(star), count, constant(1))
    before = [sequence.item(constant(k)) for k in range(star)]
    return (
        *before,
        rest,
        *(sequence.item(cx.ints.add(count, constant(k))) for k in range(star, named.const)),
    )


def update(cx: Context, target: ast.expr, operation: str, right: ast.expr) -> None:
    """`target += right` and the like."""
    if isinstance(target, ast.Subscript):
        container, key = cx.evaluate(target.value), arrays.settled(cx, index_of(cx, target.slice))
        with cx.at(target):
            old = sequences.get_item(cx, container, key)
        old = arrays.settled(cx, old)
        new = in_place(cx, operation, old, cx.evaluate(right))
        is_view = isinstance(old, Array) and old.owner is getattr(container, "owner", None)
        if not (new is old and (is_view or objects.is_dictionary(container))):
            with cx.at(target):
                sequences.set_item(cx, container, key, new)
    elif isinstance(target, ast.Attribute):
        with cx.at(target):
            owner, name = cx.definite(cx.evaluate(target.value)), classes.mangled(cx, target.attr)
            old = arrays.settled(cx, attributes.attribute(cx, owner, name))
        new = arrays.settled(cx, in_place(cx, operation, old, cx.evaluate(right)))
        with cx.at(target):
            if new is not old or not classes.only_stores(owner, name):
                _set_attribute(cx, owner, name, new)
    else:
        assign(
            cx,
            target,
            in_place(cx, operation, variables.read(cx, cast(ast.Name, target).id), cx.evaluate(right)),
        )


def in_place(cx: Context, operation: str, old: Value, right: Value) -> Value:
    if isinstance(old, Either) and isinstance(old.other, Number):
        return flow.for_both(cx, old, lambda value: in_place(cx, operation, value, right))
    old = cx.definite(old)
    if own := classes.special(cx, old, f"__i{operation}__", right):
        return own
    if objects.is_dictionary(old) and operation == "or":
        cx.apply("dict.update", old, right)
        return old
    if isinstance(old, Reference) and old.type is list:
        if operation != "add" or isinstance(right, Array | Lazy):
            fields.cannot_follow(cx, old.site)
        cx.apply("change in place", Known("extend"), old, right)
        return old
    boxes.require_memory(cx, old)
    if operators.is_list(old) and isinstance(right, Array | Lazy) and not operators.is_list(right):
        return operators.binary(cx, operation, old, right)  # The array's own operator comes first.
    if isinstance(old, List | Array) and operators.is_list(old):
        is_repeat = operation == "mul" and isinstance(right, Number) and right.dtype.kind in "biu"
        if not is_repeat and (operation != "add" or isinstance(right, Number)):
            raise cx.needs_array("lists have no such arithmetic")
    if operation == "add" and not isinstance(right, Number):
        operators.require_list_or_array(cx, old)
    if isinstance(old, Tuple) and old.type is list:
        lists.must_change(cx, old)
    if isinstance(old, List | Array) and operators.is_list(old):
        if operation != "add" or isinstance(old, Array):
            raise cx.refusal("this list cannot be changed in place", "assign a new one, as in a = a + b")
        cx.apply("list.extend", old, right)
        return old
    new = operators.binary(cx, operation, old, right)
    if not isinstance(old, Array):
        return new
    new = operators.operand(cx, new)
    if not np.can_cast(new.dtype, old.dtype, "same_kind"):
        wider = "complex" if new.dtype.kind == "c" else "float"
        raise cx.refusal(
            f"NumPy cannot put a result of type {new.dtype} back into an array of {old.dtype}",
            f"make the array with dtype={wider}, or convert it with .astype({wider})",
        )
    assignment.fill(cx, old, new)
    return old
