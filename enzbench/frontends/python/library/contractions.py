"""`einsum` and `tensordot`, as matrix products wherever a contraction is one."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from enzbench.frontends.python.calls.registry import implements, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.primitives import (
    broadcast_shapes,
    fixed,
    operand,
    refuse,
    stored,
    strided,
    strides_of,
    unrolled,
)
from enzbench.frontends.python.library.products import converted, matmul, require_fit
from enzbench.frontends.python.library.reductions import axis_of
from enzbench.frontends.python.values import operators
from enzbench.frontends.python.values.model import Tuple, Value, constant

Labels = tuple[int, ...]


class _Pair(NamedTuple):
    """Two terms become a new one, whose labels are `stacked + rows + columns`."""

    left: int
    right: int
    stacked: Labels  # Both have these, and so has what is left to do.
    rows: Labels  # Only the left has these, of the two.
    columns: Labels
    shared: Labels  # Both have these, and nothing else has: they are summed over.

    @property
    def kept(self) -> Labels:
        return self.stacked + self.rows + self.columns

    @property
    def is_product(self) -> bool:
        return bool(self.shared and (self.rows or self.columns))


def _pair(terms: dict[int, Labels], one: int, other: int, result: Labels) -> _Pair:
    wanted = {*result, *(label for k, own in terms.items() if k not in (one, other) for label in own)}
    left, right = set(terms[one]), set(terms[other])
    groups = left & right & wanted, (left - right) & wanted, (right - left) & wanted, (left & right) - wanted
    stacked, rows, columns, shared = (tuple(sorted(group)) for group in groups)
    if rows and columns and columns < rows:
        return _Pair(other, one, stacked, columns, rows, shared)
    return _Pair(one, other, stacked, rows, columns, shared)


def _pairs(inputs: Sequence[Labels], result: Labels) -> Iterator[_Pair]:
    """Greedily, and since lengths are not known yet, by the fewest axes: first kept, and then visited."""
    terms = dict(enumerate(inputs))
    for new in range(len(inputs), 2 * len(inputs) - 1):
        candidates = (_pair(terms, *both, result) for both in combinations(terms, 2))
        best = min(candidates, key=lambda pair: (len(pair.kept), len(pair.shared)))
        del terms[best.left], terms[best.right]
        terms[new] = best.kept
        yield best


def _as_value(item: Any) -> Value:
    return Tuple(tuple(map(_as_value, item))) if isinstance(item, tuple | list) else constant(item)


@primitive()
def einsum_plan(cx: Context, subscripts: Value, ranks: Value) -> Value:
    """Numbers the letters, the result's first. Gives each operand's, the result's, all, and the pairs.

    There are no pairs unless one of them is a product.
    """
    left, arrow, result = operators.fixed(cx, subscripts, "the subscripts").replace(" ", "").partition("->")
    letters = left.replace(",", "")
    result = result if arrow else "".join(sorted(x for x in letters if letters.count(x) == 1))
    if not letters.isalpha() or not set(result) <= set(letters) or len(set(result)) < len(result):
        raise cx.refusal(
            "these subscripts are not supported", "name every axis with a letter, without an ellipsis"
        )
    order = list(dict.fromkeys(result + letters))
    inputs, kept = [tuple(map(order.index, own)) for own in left.split(",")], tuple(range(len(result)))
    if tuple(map(len, inputs)) != operators.fixed(cx, ranks, ""):
        raise cx.refusal("the subscripts do not fit the operands", "give one letter for each axis")
    pairs = list(_pairs(inputs, kept))
    return _as_value((inputs, kept, [*range(len(order))], pairs * any(pair.is_product for pair in pairs)))


@primitive()
def others(cx: Context, items: Value, excluded: Value) -> Value:
    """The integers of one fixed tuple that are not in another, once each."""
    given, unwanted = (operators.fixed(cx, each, "the axes") for each in (items, excluded))
    return _as_value([item for item in dict.fromkeys(given) if item not in unwanted])


@implements(np.einsum)
def einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    inputs, kept, labels, pairs = einsum_plan(subscripts, tuple(np.ndim(a) for a in operands))
    terms = tuple(stored(a) for a in operands)
    if not pairs:
        product = _labelled(terms[0], inputs[0], labels)  # If that is all, NumPy too gives a view.
        for own, a in zip(inputs[1:], terms[1:], strict=True):
            product = product * _labelled(a, own, labels)
        return _summed(product, len(kept))
    dtype = np.result_type(*terms)
    for left, right, stacked, rows, columns, shared in pairs:
        a = _arranged(converted(terms[left], dtype), inputs[left], stacked + rows + shared)
        b = _arranged(converted(terms[right], dtype), inputs[right], stacked + shared + columns)
        terms += (_contracted(a, b, len(stacked), len(shared)),)
        inputs += (stacked + rows + columns,)
    return _labelled(terms[-1], inputs[-1], kept)


def _summed(a: Any, kept: Any) -> Any:
    return a if kept == np.ndim(a) else np.sum(a, unrolled(range(kept, a.ndim)), a.dtype)


def _arranged(a: Any, own: Any, labels: Any) -> Any:
    """With these axes, and summed over its others."""
    return stored(_summed(_labelled(a, own, labels + others(own, labels)), len(labels)))


def _labelled(a: Any, own: Any, labels: Any) -> Any:
    """A view with one axis for each label: of length 1 if `a` lacks it, a diagonal if it has it twice."""
    if not own or own == labels:
        return a
    shape: Any = ()
    strides: Any = ()
    for label in labels:
        axes = tuple(axis for axis in range(a.ndim) if own[axis] == label)
        for axis in axes:
            require_fit(a.shape[axis], a.shape[axes[0]])
        shape += (a.shape[axes[0]] if axes else 1,)
        strides += (sum(strides_of(a)[axis] for axis in axes),)
    return strided(a, shape, strides)


def _contracted(a: Any, b: Any, stacked: Any, shared: Any) -> Any:
    """The axes of `a` are stacked, rows and shared; those of `b` are stacked, shared and columns."""
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return stored(a * b)
    front, columns = a.shape[: a.ndim - shared], b.shape[stacked + shared :]
    rows = front[stacked:]
    if not shared or not (rows or columns):
        spread = b[(*(slice(None),) * stacked, *(None,) * len(rows))]
        return stored(_summed(a[(..., *(None,) * len(columns))] * spread, len(front) + len(columns)))
    inner = broadcast_shapes(a.shape[len(front) :], b.shape[stacked : stacked + shared])
    a, b = np.broadcast_to(a, front + inner), np.broadcast_to(b, b.shape[:stacked] + inner + columns)
    product = matmul(_matrices(a, stacked, rows, inner), _matrices(b, stacked, inner, columns))
    return product.reshape(product.shape[:stacked] + rows + columns)


def _matrices(a: Any, stacked: Any, rows: Any, columns: Any) -> Any:
    """Merges the axes of the rows, and those of the columns."""
    if len(rows) > 1 or len(columns) > 1:
        return a.reshape((*a.shape[:stacked], math.prod(rows), math.prod(columns)))
    return a if rows and columns else a[..., None] if rows else a[..., None, :]


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = stored(a), stored(b)
    if isinstance(fixed(axes, "`axes`"), int):
        axes = unrolled(range(a.ndim - axes, a.ndim)), unrolled(range(axes))
    left, right = _axes(axes[0], a.ndim), _axes(axes[1], b.ndim)
    if len(left) != len(right):
        refuse("these axes do not come in pairs", "name as many for the one array as for the other")
    a = np.transpose(a, others(unrolled(range(a.ndim)), left) + left)
    b = np.transpose(b, right + others(unrolled(range(b.ndim)), right))
    rows, columns, shared = a.shape[: a.ndim - len(left)], b.shape[len(right) :], b.shape[: len(right)]
    for m, n in zip(a.shape[len(rows) :], shared, strict=True):
        require_fit(m, n)
    size = math.prod(shared)
    return matmul(a.reshape(math.prod(rows), size), b.reshape(size, math.prod(columns))).reshape(
        rows + columns
    )


def _axes(given: Any, ndim: Any) -> Any:
    return (axis_of(given, ndim),) if isinstance(given, int) else tuple(axis_of(axis, ndim) for axis in given)


@implements(np.dot, "ndarray.dot")
def dot(a: Any, b: Any) -> Any:
    a, b = operand(a), operand(b)
    if not (a.ndim and b.ndim):
        return np.array(a) * np.array(b)
    return tensordot(a, b, (-1, -2)) if b.ndim > 2 else matmul(a, b)


@implements(np.inner)
def inner(a: Any, b: Any) -> Any:
    return dot(a, np.swapaxes(b, -1, -2) if np.ndim(b) > 1 else b)
