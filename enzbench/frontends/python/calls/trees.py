"""Trees of numbers and arrays, which is what derivatives are taken of and by."""

from collections.abc import Callable
from dataclasses import replace

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.types import nodes
from enzbench.frontends.python.values import arrays, boxes, lists, objects, operators, sequences
from enzbench.frontends.python.values.model import (
    NONE,
    Array,
    Group,
    Known,
    Lazy,
    List,
    Number,
    Stream,
    Tuple,
    Value,
    constant,
    in_words,
)


def _is_branch(value: Value) -> bool:
    """A list of numbers stands for an array."""
    if isinstance(value, Tuple) and value.type is list:
        return not all(isinstance(item, Number) for item in value.items)
    return isinstance(value, Group) and not isinstance(value, Stream)


def as_tree(cx: Context, value: Value) -> Value:
    """With its objects opened, and with its lists followed item by item unless they are as good as arrays."""
    tree = objects.plain(cx, cx.definite(value))
    for leaf in leaves(tree):
        if isinstance(leaf, Known) and nodes.entries_of(leaf.value) is not None:
            raise cx.refusal(  # The next attempt passes it whole, unless that is ruled out.
                f"this {type(leaf.value).__name__} is from outside, and cannot be used as a tree here",
                "pass it as an argument",
            )
        if isinstance(leaf, List) and not isinstance(item := lists.sample(cx, leaf), Number):
            refusal = cx.refusal(
                f"the length of this list, which holds {in_words(item)}, must be known when compiling",
                "use one array with another axis, or a dictionary or a tuple of such",
            )
            lists.follow(cx, leaf, None if _is_table(cx, item) else refusal)
    return tree


def _is_table(cx: Context, value: Value) -> bool:
    if isinstance(value, List):
        return _is_table(cx, lists.sample(cx, value))
    if isinstance(value, Tuple) and operators.is_list(value):
        return all(isinstance(item, Number) for item in value.items) or (
            len(set(map(cx.kind_of, value.items))) == 1 and _is_table(cx, value.items[0])
        )
    return isinstance(value, Number | Array)


def mapped(cx: Context, function: Callable[..., Value], tree: Value, *others: Value) -> Value:
    """Applies a function to each leaf and to what the other trees have in its place. None fits any tree."""
    tree = tree if isinstance(tree, Known) else objects.opened(cx, tree)
    if not (isinstance(tree, Group) and _is_branch(tree)):
        return arrays.settled(cx, function(tree, *others))
    rows = [(NONE,) * len(tree.items) if other == NONE else _children(cx, other, tree) for other in others]
    return replace(
        tree, items=tuple(mapped(cx, function, *row) for row in zip(tree.items, *rows, strict=True))
    )


def _children(cx: Context, value: Value, like: Group) -> tuple[Value, ...]:
    value, count = objects.opened(cx, cx.definite(value)), len(like.items)
    if isinstance(like, Tuple) and isinstance(value, Tuple) and not operators.is_list(value):
        if set(value.names) != set(like.names):
            raise cx.refusal(
                f"the entries {list(like.names)} are needed here, not {list(value.names)}",
                "give each entry; in a derivative, None stands for zeros",
            )
        return tuple(value.items[value.names.index(name)] for name in like.names)
    if isinstance(value, Number) or (isinstance(value, Group) and len(value.items) != count):
        raise cx.refusal(f"a tuple of {count} is needed here", "give one entry for each argument or result")
    return value.items if isinstance(value, Group) else sequences.unpack(cx, value, count)


def leaves(tree: Value) -> list[Value]:
    if isinstance(tree, Group) and _is_branch(tree):
        return [leaf for item in tree.items for leaf in leaves(item)]
    return [tree]


def is_numeric(leaf: Value) -> bool:
    return isinstance(leaf, Number | Array | Lazy) or operators.is_list(leaf)


def differentiable(cx: Context, argument: Value) -> Value:
    """The tree with None for each leaf that has no derivative.

    Integers are taken for floats in a tree without floats, and in tuples and lists unless that is refused.
    """
    tree = as_tree(cx, boxes.unboxed(cx, argument))

    def dtype_kind(leaf: Value) -> str:
        if isinstance(leaf, Tuple):
            return "f" if any(map(is_float, leaf.items)) else "i"
        item = leaf if not isinstance(leaf, List) else lists.sample(cx, leaf)
        return "f" if is_float(item) or not isinstance(item, Number | Array | Lazy) else "i"

    has_floats = any(is_numeric(leaf) and dtype_kind(leaf) == "f" for leaf in leaves(tree))

    def walk(node: Value, in_object: bool) -> Value:
        if isinstance(node, Tuple) and _is_branch(node):
            in_object = in_object or not issubclass(node.type, tuple | list)
            return replace(node, items=tuple(walk(item, in_object) for item in node.items))
        node = cx.definite(node)
        if not is_numeric(node):
            return NONE
        if dtype_kind(node) == "f" or not has_floats:
            return node
        if in_object or cx.unit.lessons.keeps_counts:
            return NONE
        cx.unit.has_floated_counts = True
        return node

    return walk(tree, False)


def is_float(value: Value) -> bool:
    """Whether it has a derivative. A complex number is two floats."""
    return isinstance(value, Number | Array | Lazy) and value.dtype.kind in "fc"


def packed(cx: Context, tree: Value) -> Value:
    """A copy in which every array is contiguous and has a block of its own."""

    def copy(leaf: Value) -> Value:
        leaf = cx.definite(boxes.unboxed(cx, leaf))
        leaf = operators.operand(cx, leaf) if operators.is_list(leaf) else leaf
        return arrays.copy(cx, leaf) if isinstance(leaf, Array | Lazy) else leaf

    return mapped(cx, copy, as_tree(cx, boxes.unboxed(cx, tree)))


def zeros_like(cx: Context, leaf: Value) -> Value:
    if isinstance(leaf, Array | Lazy):
        return arrays.new_array(cx, leaf.shape, leaf.dtype, zeroed=True)
    return constant(0, leaf.dtype, leaf.weak) if isinstance(leaf, Number) else NONE


def shaped_like(cx: Context, leaf: Value, given: Value) -> Value:
    """A tangent or cotangent that the user has given for `leaf`, checked and converted. None is zero."""
    if given == NONE or not is_float(leaf):
        return zeros_like(cx, leaf)
    return cx.apply("derivative for", leaf, given)
