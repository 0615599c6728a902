"""Functions that build an array from the parts of others: joining, repeating, shifting, padding."""

import itertools
import operator
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.manipulation import (
    atleast_1d,
    atleast_2d,
    expand_dims,
    isscalar,
    ndim,
    part_of,
    ravel,
    shape_of,
    with_item,
)
from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.primitives import (
    allocate,
    as_shape,
    cast_to,
    checked_index,
    fixed,
    float_type,
    is_fixed,
    is_unrolled,
    operand,
    refuse,
    require_one_of,
    reshaped,
    several,
    stored,
    tabulate,
    unrolled,
)
from enzbench.frontends.python.library.reductions import axis_of
from enzbench.frontends.python.library.shifts import bordered, remapped


def _join(prepare: Any, parts: Any, axis: Any) -> Any:
    if len(parts) == 0:
        raise ValueError("there are no arrays to join")
    first = several(prepare(parts[0]))
    axis = axis_of(axis, first.ndim)
    dtype = np.result_type(*(operand(p).dtype for p in parts)) if is_unrolled(parts) else first.dtype
    total = 0
    for part in parts:
        shape = prepare(part).shape
        if len(shape) != first.ndim:
            refuse("these arrays differ in their number of axes", "wrap a number in a list, or use np.hstack")
        for m, n in zip(with_item(shape, axis, 0), with_item(first.shape, axis, 0), strict=True):
            if m != n:
                raise ValueError(f"arrays of lengths {n} and {m} cannot be joined")
        total += shape[axis]
    if first.ndim == 1 and is_unrolled(parts):
        lazy = bordered(tuple(prepare(part) for part in parts), dtype)
        if lazy is not None:
            return lazy
    joined, start = allocate(with_item(first.shape, axis, total), dtype), 0
    for part in parts:
        block = prepare(part)
        part_of(joined, axis, slice(start, start + block.shape[axis]))[...] = block
        start += block.shape[axis]
    return joined


@implements(np.concatenate)
def concatenate(arrays: Any, axis: Any = 0) -> Any:
    return _join(ravel, arrays, 0) if axis is None else _join(several, arrays, axis)


@implements(np.stack)
def stack(arrays: Any, axis: Any = 0) -> Any:
    return _join(lambda part: expand_dims(part, axis), arrays, axis)


@implements(np.vstack)
def vstack(tup: Any) -> Any:
    return _join(atleast_2d, tup, 0)


@implements(np.hstack)
def hstack(tup: Any) -> Any:
    return _join(atleast_1d, tup, int(ndim(tup[checked_index(0, len(tup))]) > 1))


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return _join(lambda part: operand(part) if ndim(part) > 1 else atleast_1d(part)[:, None], tup, 1)


def _depth(nested: Any) -> Any:
    return 1 + _depth(nested[0]) if isinstance(nested, list) else 0


def _most_axes(nested: Any, depth: Any) -> Any:
    return max(tuple(_most_axes(item, depth - 1) for item in unrolled(nested))) if depth else ndim(nested)


@implements(np.block)
def block(arrays: Any) -> Any:
    """The innermost lists are joined along the last axis, and so on outwards."""

    def joined(nested: Any, depth: Any) -> Any:
        if depth == 0:
            return np.reshape(nested, (1,) * (axes - ndim(nested)) + shape_of(nested))
        return concatenate(tuple(joined(item, depth - 1) for item in unrolled(nested)), -depth)

    depth = _depth(arrays)
    axes = max(depth, _most_axes(arrays, depth))
    return joined(arrays, depth) if depth else np.array(arrays)


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate((arr, values), axis)


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any) -> Any:
    arr = ravel(arr)
    at = obj if obj == len(arr) else checked_index(obj, len(arr))
    return concatenate((arr[:at], cast_to(values, arr.dtype), arr[at:]), None)


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    if axis is None:
        return delete(ravel(arr), obj, 0)
    arr = several(arr)
    stays = stored(np.ones(arr.shape[axis], bool))
    stays[obj if isinstance(obj, slice) else _checked(obj, len(stays))] = False
    return part_of(arr, axis_of(axis, arr.ndim), stays)


def _checked(indices: Any, length: Any) -> Any:
    indices = operand(indices)
    if indices.dtype == bool:
        return indices
    return tabulate(indices.shape, lambda *at: checked_index(indices[at] if at else indices, length))


@implements(np.take, "ndarray.take")
def take(a: Any, indices: Any, axis: Any = None) -> Any:
    if axis is None:
        return take(ravel(a), indices, 0)
    a = several(a)
    return np.array(part_of(a, axis_of(axis, a.ndim), _checked(cast_to(indices, int), a.shape[axis])))


@implements("add.at")
def add_at(a: Any, indices: Any, b: Any) -> None:
    keys = indices if isinstance(indices, tuple) else (indices,)
    if any(operand(key).dtype == bool or ndim(key) != 1 for key in keys):
        refuse("np.add.at takes 1-D arrays of integers here", "write a loop with +=")
    places = tuple(
        stored(np.broadcast_to(_checked(key, n), shape_of(keys[0])))
        for key, n in zip(keys, a.shape, strict=False)
    )
    terms = np.broadcast_to(np.array(b), (len(places[0]), *a.shape[len(places) :]))
    for i in range(len(terms)):
        a[tuple(place[i] for place in places)] += terms[i]


@implements(np.split)
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    ary, cuts = stored(ary), indices_or_sections
    n = ary.shape[axis]
    if isscalar(cuts):
        if n % fixed(cuts, "the number of sections"):
            raise ValueError(f"a length of {n} cannot be split into {cuts} equal parts")
        return split(ary, tuple(k * (n // cuts) for k in range(1, cuts)), axis)
    ends = (0, *cuts, n)
    return [part_of(ary, axis_of(axis, ary.ndim), slice(*pair)) for pair in itertools.pairwise(ends)]


def _wrapped(i: Any, by: Any, n: Any) -> Any:
    """`(i - by) % n` without a division, for a step that is shorter than `n`."""
    return i - by + select((by > 0) & (i < by), n, 0) - select((by < 0) & (i - by >= n), n, 0)


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = several(a)
    if axis is None:
        return roll(a, shift, 0) if a.ndim == 1 else reshaped(roll(ravel(a), shift, 0), a.shape)
    if isinstance(axis, tuple):
        for k, one in enumerate(axis):
            a = roll(a, shift[k] if isinstance(shift, tuple) else shift, one)
        return a
    axis, n, shift = axis_of(axis, a.ndim), a.shape[axis], operator.index(shift)
    if axis == a.ndim - 1 and not is_fixed(shift):  # Two copies are quicker than one gather.
        cut = n - shift % max(n, 1)
        return concatenate((a[..., cut:], a[..., :cut]), axis)
    by = shift % max(n, 1) if n <= abs(shift) else shift
    return remapped(a, axis, n, lambda i: _wrapped(i, by, n), (shift, 0))


@implements(np.repeat, "ndarray.repeat")
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    if axis is None:
        return repeat(ravel(a), repeats, 0)
    a = stored(a)
    if not isscalar(repeats):
        counts = np.broadcast_to(repeats, a.shape[axis])
        return take(a, [i for i, count in enumerate(counts) for _ in range(count)], axis)
    (count,) = as_shape(repeats)
    return remapped(a, axis_of(axis, a.ndim), a.shape[axis] * count, lambda i: i // count)


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    counts, a = as_shape(reps), stored(atleast_1d(A))
    a = a[(*(None,) * (len(counts) - a.ndim), ...)]
    counts = (1,) * (a.ndim - len(counts)) + counts
    shape = tuple(n * count for n, count in zip(a.shape, counts, strict=True))
    return tabulate(shape, lambda *index: a[tuple(i % n for i, n in zip(index, a.shape, strict=True))])


def _pad_source(mode: Any, i: Any, n: Any) -> Any:
    if mode == "edge":
        return min(max(i, 0), n - 1)
    if mode == "wrap":
        return i % n
    period = max(2 * n - 2, 1) if mode == "reflect" else 2 * n
    k = i % period
    return select(k < n, k, period - k - int(mode == "symmetric"))


def _pairs(given: Any, axes: Any) -> Any:
    """One for the two ends of each axis. Numbers that are known when compiling stay so."""
    if isscalar(given):
        return ((given, given),) * axes
    if is_unrolled(given) and len(given) == 2 and isscalar(given[0]) and isscalar(given[1]):
        return (unrolled(given),) * axes
    if is_unrolled(given) and len(given) == axes and not isscalar(given[0]):
        return tuple(_pairs(pair, 1)[0] for pair in given)
    table = np.broadcast_to(given, (axes, 2))
    return tuple((table[axis, 0], table[axis, 1]) for axis in unrolled(range(axes)))


def _pad_with(values: Any, a: Any, widths: Any) -> Any:
    if a.ndim == 1:
        (before, after), (first, last) = widths[0], values[0]
        return concatenate((np.full(before, first, a.dtype), a, np.full(after, last, a.dtype)))
    spans = tuple((before, n, after) for (before, after), n in unrolled(zip(widths, a.shape, strict=True)))
    padded = allocate(tuple(before + n + after for before, n, after in spans), a.dtype)
    padded[tuple(slice(before, before + n) for before, n, _ in spans)] = a
    for axis in unrolled(range(a.ndim)):
        (before, n, _), (first, last) = spans[axis], values[axis]
        part_of(padded, axis, slice(before))[...] = first
        part_of(padded, axis, slice(before + n, None))[...] = last
    return padded


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    require_one_of(mode, ("constant", "edge", "wrap", "reflect", "symmetric"))
    a = several(array)
    widths = tuple(as_shape(pair) for pair in _pairs(pad_width, a.ndim))
    if mode == "constant":
        return _pad_with(_pairs(constant_values, a.ndim), a, widths)
    for axis in unrolled(range(a.ndim)):
        (before, after), n = widths[axis], a.shape[axis]
        if n == 0:
            raise ValueError("an empty axis can only be padded with constants")
        shift = before, before + after
        a = remapped(a, axis, before + n + after, lambda i: _pad_source(mode, i - before, n), shift)  # noqa: B023
    return a


@implements(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    a = stored(a)
    axis = axis_of(axis, a.ndim)
    if prepend is not None or append is not None:
        parts = tuple(part for part in (prepend, a, append) if part is not None)
        a = concatenate(tuple(p if ndim(p) else np.full(with_item(a.shape, axis, 1), p) for p in parts), axis)
    for _ in unrolled(range(fixed(n, "the order of np.diff"))):
        a = stored(a)
        later, earlier = part_of(a, axis, slice(1, None)), part_of(a, axis, slice(-1))
        a = later != earlier if a.dtype == bool else later - earlier
    return a


@implements(np.gradient)
def gradient(f: Any, spacing: Any = 1.0, *, axis: Any = None) -> Any:
    f = stored(f)
    dtype = float_type(f)
    if ndim(spacing):
        refuse("np.gradient takes one number for the spacing here", "use np.diff for uneven points")
    if axis is None:
        return (
            gradient(f, spacing, axis=0)
            if f.ndim == 1
            else tuple(gradient(f, spacing, axis=k) for k in range(f.ndim))
        )
    axis, n = axis_of(axis, f.ndim), f.shape[axis]
    if n < 2:
        raise ValueError("np.gradient needs two points or more")

    later = remapped(f, axis, n, lambda i: min(i + 1, n - 1), (-1, 0))
    earlier = remapped(f, axis, n, lambda i: max(i - 1, 0), (1, 0))
    steps = tabulate(
        f.shape, lambda *at: cast_to(select((at[axis] == 0) | (at[axis] == n - 1), 1.0, 2.0) * spacing, dtype)
    )
    return (cast_to(later, dtype) - earlier) / steps
