"""Nested tuples of numbers and arrays, which is what derivatives are taken of and by."""

from collections.abc import Callable
from dataclasses import replace

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.values import arrays, boxes, operators, sequences
from enzbench.frontends.python.values.model import NONE, Array, Group, Lazy, Number, Tuple, Value, constant


def _is_branch(value: Value) -> bool:
    """A list of numbers stands for an array."""
    if isinstance(value, Tuple) and value.type is list:
        return not all(isinstance(item, Number) for item in value.items)
    return isinstance(value, Group)


def mapped(cx: Context, function: Callable[..., Value], tree: Value, *others: Value) -> Value:
    """Applies a function to each leaf and to what the other trees have in its place. None fits any tree."""
    if not (isinstance(tree, Group) and _is_branch(tree)):
        return arrays.settled(cx, function(tree, *others))
    count = len(tree.items)
    rows = [(NONE,) * count if other == NONE else _children(cx, other, count) for other in others]
    return replace(
        tree, items=tuple(mapped(cx, function, *row) for row in zip(tree.items, *rows, strict=True))
    )


def _children(cx: Context, value: Value, count: int) -> tuple[Value, ...]:
    if isinstance(value, Number) or (isinstance(value, Tuple) and len(value.items) != count):
        raise cx.refusal(f"a tuple of {count} is needed here", "give one entry for each argument or result")
    return value.items if isinstance(value, Tuple) else sequences.unpack(cx, value, count)


def leaves(tree: Value) -> list[Value]:
    if isinstance(tree, Group) and _is_branch(tree):
        return [leaf for item in tree.items for leaf in leaves(item)]
    return [tree]


def is_float(value: Value) -> bool:
    """Whether it has a derivative. A complex number is two floats."""
    return isinstance(value, Number | Array | Lazy) and value.dtype.kind in "fc"


def packed(cx: Context, tree: Value) -> Value:
    """A copy in which every array is contiguous and has a block of its own."""

    def copy(leaf: Value) -> Value:
        leaf = cx.definite(boxes.unboxed(cx, leaf))
        leaf = operators.operand(cx, leaf) if operators.is_list(leaf) else leaf
        return arrays.copy(cx, leaf) if isinstance(leaf, Array | Lazy) else leaf

    return mapped(cx, copy, cx.definite(boxes.unboxed(cx, tree)))


def zeros_like(cx: Context, leaf: Value) -> Value:
    if isinstance(leaf, Array | Lazy):
        return arrays.new_array(cx, leaf.shape, leaf.dtype, zeroed=True)
    return constant(0, leaf.dtype, leaf.weak) if isinstance(leaf, Number) else NONE


def shaped_like(cx: Context, leaf: Value, given: Value) -> Value:
    """A tangent or cotangent that the user has given for `leaf`, checked and converted. None is zero."""
    if given == NONE or not is_float(leaf):
        return zeros_like(cx, leaf)
    return cx.apply("derivative for", leaf, given)
