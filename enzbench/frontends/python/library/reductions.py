"""Functions that work along the axes of an array: sums, extremes, running totals, sorting."""

import math
import operator
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.primitives import (
    add_in_any_order,
    allocate,
    cast_to,
    fixed,
    float_type,
    is_fixed,
    operand,
    permuted,
    refuse,
    several,
    stored,
    sum_type,
    tabulate,
    unrolled,
)


def fold(step: Any, total: Any, a: Any) -> Any:
    """Combines all the elements, in one loop for each axis."""
    if a.ndim == 0:
        return step(total, a)
    for row in a:
        total = fold(step, total, row)
    return total


def axis_of(axis: Any, ndim: Any) -> Any:
    if not -ndim <= fixed(axis, "an axis") < ndim:
        refuse("the array has no such axis", "axes count from 0, or back from -1")
    return axis % ndim


def over(reduce: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    """Applies `reduce` to each part of `a` that lies along the axes."""
    if not is_fixed(axis):  # Then there is a loop for each axis that it may be.
        for candidate in unrolled(range(a.ndim)):
            if axis in (candidate, candidate - a.ndim):
                return over(reduce, a, candidate, keepdims)
        raise ValueError(f"the array has no axis {axis}")
    every = unrolled(range(a.ndim))
    gone = (
        every
        if axis is None
        else tuple(axis_of(k, a.ndim) for k in (axis if isinstance(axis, tuple) else (axis,)))
    )
    kept = tuple(k for k in every if k not in gone)
    if kept:
        moved = permuted(a, kept + gone)
        result = stored(tabulate(moved.shape[: len(kept)], lambda *index: reduce(moved[index])))
    else:
        result = reduce(a)
    if fixed(keepdims, "`keepdims`"):
        return np.reshape(result, tuple(1 if k in gone else a.shape[k] for k in every))
    return result


def total_of(a: Any) -> Any:
    """Floats are summed in double precision: NumPy's pairwise sum is as accurate."""
    dtype = sum_type(a)
    return cast_to(fold(add_in_any_order, cast_to(0, float if dtype.kind == "f" else dtype), a), dtype)


def _typed(a: Any, dtype: Any) -> Any:
    return operand(a) if dtype is None else cast_to(a, dtype)


@implements(np.sum, "ndarray.sum")
def sum_(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    return over(total_of, _typed(a, dtype), axis, keepdims)


@implements(np.nansum)
def nansum(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return sum_(np.where(np.isnan(a), 0, a), axis, keepdims=keepdims)


@implements(np.prod, "ndarray.prod")
def prod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    return over(
        lambda part: fold(operator.mul, cast_to(1, sum_type(part)), part), _typed(a, dtype), axis, keepdims
    )


@implements(np.mean, "ndarray.mean")
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    a = cast_to(a, float_type(operand(a).dtype) if dtype is None else dtype)
    return over(lambda part: total_of(part) / part.size, a, axis, keepdims)


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return mean(a, axis)
    a, weights = operand(a), stored(weights)
    if weights.ndim != a.ndim:
        return sum_(np.moveaxis(a, axis, -1) * weights, -1) / sum_(weights)
    return sum_(a * weights, axis) / sum_(weights, axis)


@implements(np.var, "ndarray.var")
def var(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return over(
        lambda part: total_of((part - mean(part)) ** 2) / max(part.size - ddof, 0), stored(a), axis, keepdims
    )


@implements(np.std, "ndarray.std")
def std(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return np.sqrt(var(a, axis, ddof=ddof, keepdims=keepdims))


def _first(a: Any) -> Any:
    if a.size == 0:
        raise ValueError("an empty array has no largest or smallest element")
    return a[(0,) * a.ndim] if a.ndim else a


def _extreme(pick: Any, worst: Any, a: Any) -> Any:
    first = _first(a)
    return fold(pick, cast_to(worst, a.dtype) if a.dtype.kind == "f" else first, a)


@implements(np.max, np.amax, "ndarray.max")
def max_(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return over(lambda part: _extreme(np.maximum, -math.inf, part), operand(a), axis, keepdims)


@implements(np.min, np.amin, "ndarray.min")
def min_(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return over(lambda part: _extreme(np.minimum, math.inf, part), operand(a), axis, keepdims)


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return over(lambda part: max_(part) - min_(part), stored(a), axis, keepdims)


def _place_of_extreme(is_better: Any, a: Any) -> Any:
    def step(state: Any, item: Any) -> Any:
        best, place, i = state
        wins = is_better(item, best) | (np.isnan(item) & ~np.isnan(best))
        return select(wins, item, best), select(wins, i, place), i + 1

    return np.int64(fold(step, (_first(a), 0, 0), a)[1])


@implements(np.argmax, "ndarray.argmax")
def argmax(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return over(lambda part: _place_of_extreme(operator.gt, part), operand(a), axis, keepdims)


@implements(np.argmin, "ndarray.argmin")
def argmin(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return over(lambda part: _place_of_extreme(operator.lt, part), operand(a), axis, keepdims)


@implements(np.any, "ndarray.any")
def any_(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return over(lambda part: fold(operator.or_, np.False_, part), cast_to(a, bool), axis, keepdims)


@implements(np.all, "ndarray.all")
def all_(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return over(lambda part: fold(operator.and_, np.True_, part), cast_to(a, bool), axis, keepdims)


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return sum_(cast_to(a, bool), axis, keepdims=keepdims)


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return bool(all_(np.isclose(a, b, rtol, atol)))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any) -> Any:
    return np.shape(a1) == np.shape(a2) and bool(all_(np.equal(a1, a2)))


def each_line(action: Any, *arrays: Any) -> None:
    """Calls `action` on the lines along the last axis."""
    if arrays[0].ndim == 1:
        action(*arrays)
    else:
        for i in range(len(arrays[0])):
            each_line(action, *(a[i] for a in arrays))


def along(action: Any, a: Any, axis: Any, dtype: Any) -> Any:
    """A new array, whose lines along the axis are filled by `action(line of it, line of a)`."""
    if axis is None:
        return along(action, operand(a) if np.ndim(a) == 1 else np.ravel(a), 0, dtype)
    a = several(a)
    result = allocate(a.shape, dtype)
    each_line(action, np.moveaxis(result, axis, -1), np.moveaxis(a, axis, -1))
    return result


def _running(step: Any, start: Any, a: Any, axis: Any) -> Any:
    def fill(into: Any, line: Any) -> None:
        total = cast_to(start, into.dtype)
        for i in range(len(line)):
            into[i] = total = step(total, line[i])

    return along(fill, a, axis, sum_type(a))


@implements(np.cumsum, "ndarray.cumsum")
def cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _running(operator.add, 0, _typed(a, dtype), axis)


@implements(np.cumprod, "ndarray.cumprod")
def cumprod(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _running(operator.mul, 1, _typed(a, dtype), axis)


@implements("maximum.accumulate")
def running_maximum(array: Any, axis: Any = 0) -> Any:
    return _running(np.maximum, -math.inf, operand(array), axis)


@implements("minimum.accumulate")
def running_minimum(array: Any, axis: Any = 0) -> Any:
    return _running(np.minimum, math.inf, operand(array), axis)


def _merge_sort(into: Any, keys: Any) -> None:
    """Fills `into` with the stable order of the keys, NaN last."""
    n = len(keys)
    order, merged, run = stored(np.arange(n)), np.zeros(n, int), 1
    while run < n:
        for start in range(0, n, 2 * run):
            left, right = start, min(start + run, n)
            middle, end = right, min(start + 2 * run, n)
            for k in range(start, end):
                if right < end and (left == middle or _is_before(keys[order[right]], keys[order[left]])):
                    merged[k], right = order[right], right + 1
                else:
                    merged[k], left = order[left], left + 1
        order, merged, run = merged, order, 2 * run
    into[:] = order


def _is_before(a: Any, b: Any) -> Any:
    return (a < b) | (np.isnan(b) & ~np.isnan(a))


@implements(np.argsort, "ndarray.argsort")
def argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return along(_merge_sort, stored(a), axis, int)


@implements(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    def fill(into: Any, line: Any) -> None:
        into[:] = line[argsort(line)]

    a = stored(a)
    return along(fill, a, axis, a.dtype)


@implements("ndarray.sort")
def sort_in_place(a: Any, axis: Any = -1, kind: Any = None) -> None:
    a[...] = sort(a, axis)


@implements(np.median)
def median(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    def middle(part: Any) -> Any:
        ordered = sort(part, None)
        n = len(ordered)
        if n == 0 or np.isnan(ordered[-1]):
            return math.nan
        return (ordered[(n - 1) // 2] + ordered[n // 2]) / 2

    return over(middle, operand(a), axis, keepdims)


@implements(np.nonzero, "ndarray.nonzero")
def nonzero(a: Any) -> Any:
    def note(count: Any, part: Any, index: Any) -> Any:
        if part.ndim:
            for i in range(len(part)):
                count = note(count, part[i], (*index, i))
        elif part:
            for place, i in zip(places, index, strict=True):
                place[count] = i
            count += 1
        return count

    a = several(a)
    places = tuple(allocate((a.size,), int) for _ in a.shape)
    count = note(0, a, ())
    return tuple(place[:count] for place in places)


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    return nonzero(np.ravel(a))[0]


@implements(np.searchsorted, "ndarray.searchsorted")
def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    def place(*index: Any) -> Any:
        wanted, low, high = v[index] if index else v, 0, len(a)
        while low < high:
            middle = (low + high) // 2
            if _is_before(a[middle], wanted) if side == "left" else not _is_before(wanted, a[middle]):
                low = middle + 1
            else:
                high = middle
        return low

    a, v = stored(a), operand(v)
    return stored(tabulate(v.shape, place))


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    def at(*index: Any) -> Any:
        t = x[index] if index else x
        k = searchsorted(xp, t, "right")
        if np.isnan(t):
            return math.nan
        if k == 0:
            return fp[0] if left is None else left
        if k == len(xp):
            return fp[-1] if right is None or t == xp[-1] else right
        return (fp[k] - fp[k - 1]) / (xp[k] - xp[k - 1]) * (t - xp[k - 1]) + fp[k - 1]

    x, xp, fp = operand(x), stored(xp), stored(fp)
    if len(xp) != len(fp) or len(xp) == 0:
        raise ValueError(f"np.interp was given {len(xp)} positions and {len(fp)} values")
    return stored(cast_to(tabulate(x.shape, at), float))


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    y = np.moveaxis(stored(y), axis, -1)
    if x is not None:
        dx = np.diff(x) if np.ndim(x) == 1 else np.diff(np.moveaxis(x, axis, -1))
    return sum_(dx * (y[..., 1:] + y[..., :-1]) / 2.0, -1)


@implements(np.bincount)
def bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    x = stored(x)
    if any_(x < 0):
        raise ValueError("np.bincount cannot count negative numbers")
    counts = np.zeros(max(max_(x) + 1 if len(x) else 0, minlength), int if weights is None else float)
    np.add.at(counts, x, 1 if weights is None else weights)
    return counts
