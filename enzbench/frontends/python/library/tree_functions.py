"""What the transforms in compiled code do with trees. `calls/trees.py` does the work."""

from dataclasses import replace
from typing import cast

from enzbench.frontends.python.calls import closures, nesting, trees
from enzbench.frontends.python.calls.registry import primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.values import arrays, objects, operators
from enzbench.frontends.python.values.model import NONE, Array, Tuple, Value, constant


@primitive()
def tree_map(cx: Context, function: Value, tree: Value, *others: Value) -> Value:
    """Leaves that are neither numbers nor arrays stay as they are."""

    def change(leaf: Value, *rest: Value) -> Value:
        return cx.call(function, [leaf, *rest]) if trees.is_numeric(leaf) else leaf

    return trees.mapped(cx, change, trees.as_tree(cx, tree), *others)


@primitive()
def tree_leaves(cx: Context, tree: Value) -> Value:
    """Its numbers and arrays."""
    return Tuple(tuple(filter(trees.is_numeric, trees.leaves(trees.as_tree(cx, tree)))))


@primitive()
def tree_like(cx: Context, tree: Value, leaves: Tuple) -> Value:
    """The opposite of `tree_leaves`, with None for the other leaves."""
    remaining = iter(leaves.items)
    return trees.mapped(cx, lambda leaf: next(remaining) if trees.is_numeric(leaf) else NONE, tree)


@primitive()
def differentiable(cx: Context, argument: Value) -> Value:
    return trees.differentiable(cx, argument)


@primitive()
def completed(cx: Context, argument: Value, floats: Value) -> Value:
    """The opposite of `differentiable`: a new argument with these floats."""

    def walk(own: Value, given: Value) -> Value:
        if isinstance(own, Tuple) and isinstance(given, Tuple):
            return replace(own, items=tuple(map(walk, own.items, given.items)))
        return own if given == NONE else given

    return objects.adopted(cx, walk(trees.as_tree(cx, argument), floats), is_given=True)


@primitive()
def as_objects(cx: Context, tree: Value) -> Value:
    """For a tree that the user's code gets, and may go on to change."""
    return objects.adopted(cx, tree)


@primitive()
def holds_floats(cx: Context, value: Value) -> Value:
    leaves = trees.leaves(trees.as_tree(cx, value))
    return constant(any(trees.is_float(leaf) or operators.is_list(leaf) for leaf in leaves))


@primitive()
def shaped_like(cx: Context, tree: Value, given: Value) -> Value:
    return trees.mapped(cx, lambda leaf, own: trees.shaped_like(cx, leaf, own), tree, given)


@primitive()
def snapshot(cx: Context, value: Value) -> Value:
    """A copy, of the arrays that a closure holds too."""

    def copy(leaf: Value) -> Value:
        return replace(arrays.copy(cx, leaf), is_list=leaf.is_list) if isinstance(leaf, Array) else leaf

    function, inputs = cast(Tuple, value).items
    return Tuple((objects.cloned(cx, closures.sealed(cx, function), copy), nesting.with_arrays(inputs, copy)))


@primitive()
def as_given(cx: Context, given: Value, converted: Value) -> Value:
    """A list from outside stays a list to the function that is differentiated."""
    is_list = isinstance(given, Array) and given.is_list and isinstance(converted, Array)
    return replace(cast(Array, converted), is_list=True) if is_list else converted
