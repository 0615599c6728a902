"""Sorting and searching, and what is built on them."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.primitives import (
    allocate,
    cast_to,
    float_type,
    operand,
    require_one_of,
    several,
    stored,
    tabulate,
)
from enzbench.frontends.python.library.reductions import along, over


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
    """Every kind is stable here."""
    require_one_of(kind, (None, "quicksort", "mergesort", "heapsort", "stable"))
    return along(_merge_sort, stored(a), axis, int)


@implements(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    def fill(into: Any, line: Any) -> None:
        into[:] = line[argsort(line, kind=kind, stable=stable)]

    a = stored(a)
    return along(fill, a, axis, a.dtype)


@implements("ndarray.sort")
def sort_in_place(a: Any, axis: Any = -1, kind: Any = None) -> None:
    a[...] = sort(a, axis, kind)


@implements(np.median)
def median(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    def middle(part: Any) -> Any:
        ordered = sort(part, None)
        n = len(ordered)
        if n == 0 or np.isnan(ordered[-1]):
            return math.nan
        return ordered[n // 2] if n % 2 else (ordered[n // 2 - 1] + ordered[n // 2]) / 2

    return over(middle, cast_to(a, float_type(operand(a).dtype)), axis, keepdims)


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

    require_one_of(side, ("left", "right"))
    a, v = stored(a), operand(v)
    return stored(tabulate(v.shape, place))


def _between(t: Any, x0: Any, x1: Any, y0: Any, y1: Any) -> Any:
    """A point on a line. An end that is infinite or missing does not spoil the other end itself."""
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (t - x0) + y0
    if not math.isnan(y):
        return y
    return y0 if t == x0 or y0 == y1 else slope * (t - x1) + y1


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    def at(*index: Any) -> Any:
        t = x[index] if index else x
        k = searchsorted(xp, t, "right")
        if np.isnan(t):
            return math.nan
        if k == 0:
            return float(fp[0] if left is None else left)
        if k == len(xp):
            return float(fp[-1]) if right is None or t == xp[-1] else float(right)
        return _between(t, float(xp[k - 1]), float(xp[k]), float(fp[k - 1]), float(fp[k]))

    x, xp, fp = cast_to(x, float), stored(xp), stored(fp)
    if len(xp) != len(fp) or len(xp) == 0:
        raise ValueError(f"np.interp was given {len(xp)} positions and {len(fp)} values")
    return stored(cast_to(tabulate(x.shape, at), float))
