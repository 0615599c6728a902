"""Functions that pick, split or list the places of an array. Each is a few words in terms of indexing."""

from typing import Any

import numpy as np

from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.calls.registry import implements, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.manipulation import isscalar, with_item
from enzbench.frontends.python.library.primitives import (
    as_shape,
    broadcast_shapes,
    checked_index,
    fixed,
    refuse,
    several,
    stored,
    tabulate,
    unrolled,
)
from enzbench.frontends.python.library.reductions import axis_of
from enzbench.frontends.python.values import sequences
from enzbench.frontends.python.values.model import Sequence, Value


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    if axis is None:
        return take_along_axis(np.ravel(arr), indices, 0)
    arr, indices = stored(arr), stored(indices)
    if arr.ndim != indices.ndim:
        refuse(
            "the array and its indices differ in their number of axes", "add one, as in indices[..., None]"
        )
    axis = axis_of(axis, arr.ndim)
    places = np.broadcast_to(indices, broadcast_shapes(with_item(arr.shape, axis, 1), indices.shape))
    source = np.broadcast_to(arr, with_item(places.shape, axis, arr.shape[axis]))
    return stored(
        tabulate(
            places.shape, lambda *at: source[with_item(at, axis, checked_index(places[at], arr.shape[axis]))]
        )
    )


@implements(np.indices)
def indices_(dimensions: Any) -> Any:
    shape = as_shape(dimensions)
    return tabulate((len(shape), *shape), lambda axis, *at: at[axis])


@implements(np.ix_)
def ix_(*args: Any) -> Any:
    rows = tuple(np.flatnonzero(row) if several(row).dtype == bool else np.asarray(row) for row in args)
    return tuple(np.reshape(row, with_item((1,) * len(rows), k, len(row))) for k, row in enumerate(rows))


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    return np.stack(np.nonzero(a), 1)


@implements(np.ndenumerate)
def ndenumerate(arr: Any) -> Any:
    arr = stored(arr)
    places = np.ndindex(arr.shape)
    return lazily(lambda at: (at, arr[at]), places)


@implements(np.select)
def select_(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    chosen = default
    for condition, choice in zip(reversed(unrolled(condlist)), reversed(unrolled(choicelist)), strict=True):
        chosen = np.where(condition, choice, chosen)
    return chosen


@implements(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    ary, cuts = stored(ary), indices_or_sections
    if isscalar(cuts):
        each, extra = divmod(ary.shape[axis], fixed(cuts, "the number of sections"))
        return np.split(ary, tuple(k * each + min(k, extra) for k in range(1, cuts)), axis)
    return np.split(ary, cuts, axis)


@implements(np.hsplit)
def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    return np.split(ary, indices_or_sections, min(several(ary).ndim - 1, 1))


@implements(np.vsplit)
def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    return np.split(ary, indices_or_sections, 0)


@implements(np.dstack)
def dstack(tup: Any) -> Any:
    return np.concatenate([part if np.ndim(part) > 2 else np.atleast_2d(part)[..., None] for part in tup], 2)


@implements(np.nanmean)
def nanmean(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = stored(a)
    return np.mean(a, axis, keepdims=keepdims, where=~np.isnan(a))


@primitive()
def lazily(cx: Context, function: Value, items: Value) -> Value:
    """`map`, but each item is computed when a loop comes to it."""
    inner, function = sequences.as_sequence(cx, items), closures.sealed(cx, function)
    return Sequence(inner.length, lambda i: cx.call(function, [inner.item(i)]), (inner, function))
