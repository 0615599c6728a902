"""Functions that work along the axes of an array: sums, extremes, running totals."""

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
    in_order,
    is_fixed,
    operand,
    permuted,
    reduced,
    refuse,
    several,
    stored,
    sum_type,
    tabulate,
    unrolled,
)


def fold(step: Any, total: Any, a: Any) -> Any:
    """Combines all the elements in C order, in one loop for each axis."""
    if a.ndim == 0:
        return step(total, a)
    for i in range(len(a)):
        total = fold(step, total, a[i])
    return total


def axis_of(axis: Any, ndim: Any) -> Any:
    if not -ndim <= fixed(axis, "an axis") < ndim:
        refuse("the array has no such axis", "axes count from 0, or back from -1")
    return axis % ndim


def reducing(reduce: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    """The result of `reduce(axes)`, which takes those axes away from `a`."""
    if not is_fixed(axis):  # Then there is a loop for each axis that it may be.
        for candidate in unrolled(range(a.ndim)):
            if axis in (candidate, candidate - a.ndim):
                return reducing(reduce, a, candidate, keepdims)
        raise ValueError(f"the array has no axis {axis}")
    every = unrolled(range(a.ndim))
    gone = (
        every
        if axis is None
        else tuple(axis_of(k, a.ndim) for k in (axis if isinstance(axis, tuple) else (axis,)))
    )
    result = reduce(gone)
    return with_axes(result, a.ndim, gone) if fixed(keepdims, "`keepdims`") else result


def with_axes(result: Any, ndim: Any, gone: Any) -> Any:
    """Puts back the axes that were reduced, with length 1."""
    if len(gone) == ndim:
        return np.reshape(result, (1,) * ndim)
    return result[tuple(None if k in gone else slice(None) for k in unrolled(range(ndim)))]


def over(reduce: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    """Applies `reduce` to each part of `a` that lies along the axes."""

    def of(gone: Any) -> Any:
        kept = tuple(k for k in unrolled(range(a.ndim)) if k not in gone)
        moved = permuted(a, kept + gone)
        return (
            stored(tabulate(moved.shape[: len(kept)], lambda *at: reduce(moved[at])))
            if kept
            else reduce(moved)
        )

    return reducing(of, a, axis, keepdims)


def _combined(step: Any, start: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    return reducing(lambda gone: reduced(step, start, a, gone), a, axis, keepdims)


def _count(a: Any, axes: Any) -> Any:
    count = 1
    for axis in axes:
        count *= a.shape[axis]
    return count


def _in_type(a: Any, dtype: Any) -> Any:
    return a if a.dtype == dtype else cast_to(a, dtype)


def total_of(a: Any, axes: Any = None) -> Any:
    """Floats are summed in double precision: NumPy's pairwise sum is as accurate."""
    dtype, gone = sum_type(a), unrolled(range(a.ndim)) if axes is None else axes
    wide = np.result_type(dtype, float) if dtype.kind in ("f", "c") else dtype
    return _in_type(reduced(add_in_any_order, cast_to(0, wide), a, gone), dtype)


def _typed(a: Any, dtype: Any) -> Any:
    return operand(a) if dtype is None else cast_to(a, dtype)


def _masked(a: Any, where: Any, neutral: Any) -> Any:
    """`neutral` in place of the elements that `where=` leaves out."""
    a = operand(a)
    return a if where is None else np.where(where, a, cast_to(neutral, a.dtype))


@implements(np.sum, "ndarray.sum")
def sum_(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = None,
) -> Any:
    def of(gone: Any) -> Any:
        total = total_of(terms, gone)
        return _typed(total if initial is None else total + cast_to(initial, total.dtype), dtype)

    terms = _masked(_typed(a, dtype), where, 0)
    return reducing(of, terms, axis, keepdims)


@implements(np.nansum)
def nansum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    return sum_(a, axis, dtype, keepdims=keepdims, where=~np.isnan(a))


@implements(np.prod, "ndarray.prod")
def prod(
    a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False, initial: Any = 1, where: Any = None
) -> Any:
    factors = _masked(_typed(a, dtype), where, 1)
    return _typed(
        _combined(operator.mul, cast_to(initial, sum_type(factors)), factors, axis, keepdims), dtype
    )


@implements(np.mean, "ndarray.mean")
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False, where: Any = None) -> Any:
    a = cast_to(a, float_type(operand(a).dtype) if dtype is None else dtype)
    if where is None:
        return reducing(
            lambda gone: stored(cast_to(total_of(a, gone) / _count(a, gone), a.dtype)), a, axis, keepdims
        )
    counts = count_nonzero(np.broadcast_to(where, a.shape), axis, keepdims=keepdims)
    return cast_to(sum_(a, axis, keepdims=keepdims, where=where) / counts, a.dtype)


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False) -> Any:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    a, weights = operand(a), stored(weights)
    weights = cast_to(weights, np.result_type(float_type(a), weights))
    if weights.ndim != a.ndim:
        if weights.ndim != 1 or axis is None:
            refuse("these weights do not fit", "give one for each element, or a vector of them and an axis")
        weights = np.moveaxis(weights[(*(None,) * (a.ndim - 1), ...)], -1, axis)
    total = sum_(weights, axis, keepdims=keepdims)
    if any_(total == 0):
        raise ZeroDivisionError("the weights of np.average sum to zero")
    return sum_(a * weights, axis, keepdims=keepdims) / total


def _squared_size(a: Any) -> Any:
    return (abs(a) if a.dtype.kind == "c" else a) ** 2


@implements(np.var, "ndarray.var")
def var(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    def of(gone: Any) -> Any:
        centre = mean(a, gone, keepdims=len(gone) < a.ndim)
        return total_of(_squared_size(a - centre), gone) / max(_count(a, gone) - ddof, 0)

    a = stored(a)
    return reducing(of, a, axis, keepdims)


@implements(np.std, "ndarray.std")
def std(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return np.sqrt(var(a, axis, ddof=ddof, keepdims=keepdims))


def _first(a: Any) -> Any:
    if a.size == 0:
        raise ValueError("an empty array has no largest or smallest element")
    return a[(0,) * a.ndim] if a.ndim else a


def _limit(dtype: Any, infinity: Any) -> Any:
    """The number of this type that is nearest to an infinity."""
    if dtype.kind == "f":
        return infinity
    if dtype.kind == "u" or dtype.kind == "b":
        return ~cast_to(0, dtype) if infinity > 0 else 0
    return np.iinfo(dtype).max if infinity > 0 else np.iinfo(dtype).min


def _extreme(pick: Any, worst: Any, a: Any, axis: Any, keepdims: Any, initial: Any, where: Any) -> Any:
    def of(gone: Any) -> Any:
        if initial is None and _count(a, gone) == 0:
            raise ValueError("an empty array has no largest or smallest element")
        start = _limit(a.dtype, worst) if initial is None else initial
        return reduced(pick, cast_to(start, a.dtype), a, gone)

    if where is not None and initial is None:
        refuse("with `where` there may be no element to take", "give `initial` too, as NumPy requires")
    a = in_order(_masked(a, where, initial))  # The order decides which of two equals gets the derivative.
    return reducing(of, a, axis, keepdims)


@implements(np.max, np.amax, "ndarray.max")
def max_(a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = None, where: Any = None) -> Any:
    return _extreme(np.maximum, -math.inf, a, axis, keepdims, initial, where)


@implements(np.min, np.amin, "ndarray.min")
def min_(a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = None, where: Any = None) -> Any:
    return _extreme(np.minimum, math.inf, a, axis, keepdims, initial, where)


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = stored(a)
    return max_(a, axis, keepdims=keepdims) - min_(a, axis, keepdims=keepdims)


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
def any_(a: Any, axis: Any = None, *, keepdims: Any = False, where: Any = None) -> Any:
    truths = _masked(cast_to(a, bool), where, False)
    return _combined(operator.or_, np.False_, truths, axis, keepdims)


@implements(np.all, "ndarray.all")
def all_(a: Any, axis: Any = None, *, keepdims: Any = False, where: Any = None) -> Any:
    truths = _masked(cast_to(a, bool), where, True)
    return _combined(operator.and_, np.True_, truths, axis, keepdims)


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return sum_(cast_to(a, bool), axis, keepdims=keepdims)


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    return bool(all_(np.isclose(a, b, rtol, atol, equal_nan)))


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


def _running(step: Any, start: Any, a: Any, axis: Any, dtype: Any) -> Any:
    def fill(into: Any, line: Any) -> None:
        total = cast_to(start, into.dtype)
        for i in range(len(line)):
            into[i] = total = step(total, line[i])

    def advance(into: Any, before: Any, row: Any) -> None:
        for j in range(len(row)):
            into[j] = step(before[j], row[j])

    a, dtype = _typed(a, dtype), sum_type(a) if dtype is None else dtype
    if axis is None or a.ndim < 2 or axis_of(axis, a.ndim) == a.ndim - 1:
        return along(fill, a, axis, dtype)
    result = allocate(a.shape, dtype)  # Row after row, so that no loop walks down a column.
    totals, rows = np.moveaxis(result, axis, 0), np.moveaxis(a, axis, 0)
    totals[:1] = rows[:1]
    for i in range(1, len(rows)):
        each_line(advance, totals[i], totals[i - 1], rows[i])
    return result


@implements(np.cumsum, "ndarray.cumsum")
def cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _running(operator.add, 0, a, axis, dtype)


@implements(np.cumprod, "ndarray.cumprod")
def cumprod(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _running(operator.mul, 1, a, axis, dtype)


@implements("maximum.accumulate")
def running_maximum(array: Any, axis: Any = 0) -> Any:
    return _running(np.maximum, -math.inf, array, axis, operand(array).dtype)


@implements("minimum.accumulate")
def running_minimum(array: Any, axis: Any = 0) -> Any:
    return _running(np.minimum, math.inf, array, axis, operand(array).dtype)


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
    counts = np.zeros(max(int(max_(x)) + 1 if len(x) else 0, minlength), int if weights is None else float)
    np.add.at(counts, x, 1 if weights is None else weights)
    return counts
