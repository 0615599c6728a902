"""Functions that make arrays."""

import math
import operator
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.primitives import (
    allocate,
    as_shape,
    broadcast_shapes,
    cast_to,
    fixed,
    from_items,
    is_global_list,
    is_unrolled,
    operand,
    refuse,
    require_one_of,
    sample_item,
    stored,
    strided,
    strides_of,
    tabulate,
    unrolled,
)
from enzbench.frontends.python.values.model import Slice, Tuple, Value


@implements(np.array)
def array(object: Any, dtype: Any = None, *, copy: Any = True) -> Any:
    if not fixed(copy, "`copy`"):
        return asarray(object, dtype)
    if isinstance(object, (np.ndarray, np.generic, int, float, complex)) or is_global_list(object):
        return cast_to(object, operand(object).dtype if dtype is None else dtype)
    made = from_items(object)
    if made is None:
        made = _from_rows(object)
    return made if dtype is None or made.dtype == dtype else cast_to(made, dtype)


@implements(np.copy, "ndarray.copy")
def copy_(a: Any) -> Any:
    return array(a)


def _from_rows(rows: Any) -> Any:
    if isinstance(rows, range):
        return tabulate((len(rows),), lambda i: rows[i])
    if is_unrolled(rows):
        return np.stack(rows)
    if not isinstance(rows, list):
        refuse("this cannot be made into an array", "wrap it in list(...)")
    sample = sample_item(rows)
    if not isinstance(sample, (np.generic, int, float, complex)):
        return np.stack(rows)
    made = allocate((len(rows),), np.result_type(sample))
    for i, item in enumerate(rows):
        made[i] = item
    return made


@implements(np.asarray, np.asanyarray)
def asarray(a: Any, dtype: Any = None) -> Any:
    if isinstance(a, np.ndarray) and (dtype is None or a.dtype == dtype):
        return a
    return array(a, dtype)


@implements(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return np.ravel(asarray(a, dtype)).reshape(np.shape(a) if np.ndim(a) else 1)


@implements("ndarray.astype", np.astype)
def astype(a: Any, dtype: Any, *, copy: Any = True) -> Any:
    return cast_to(a, dtype) if copy else asarray(a, dtype)


@implements(np.fromiter)
def fromiter(iterable: Any, dtype: Any) -> Any:
    return array(list(iterable), dtype)


@implements(np.zeros, np.empty, np.ndarray)
def zeros(shape: Any, dtype: Any = float) -> Any:
    return allocate(as_shape(shape), float if dtype is None else dtype)


@implements(np.ones)
def ones(shape: Any, dtype: Any = None) -> Any:
    return full(shape, 1.0, dtype)


@implements(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    value = stored(array(fill_value, dtype))
    if value.ndim:
        return array(broadcast_to(value, shape))
    return tabulate(as_shape(shape), lambda *index: value)


@implements(np.zeros_like, np.empty_like)
def zeros_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    a = operand(a)
    return allocate(a.shape if shape is None else as_shape(shape), a.dtype if dtype is None else dtype)


@implements(np.ones_like)
def ones_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 1, dtype)


@implements(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    a = operand(a)
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype)


@implements(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> Any:
    shape, a = as_shape(shape), stored(np.atleast_1d(array))
    if a.ndim > len(shape) or broadcast_shapes(a.shape, shape) != shape:
        raise ValueError("the array cannot be broadcast to this shape")
    own = tuple(select(n == 1, 0, stride) for n, stride in zip(a.shape, strides_of(a), strict=True))
    return strided(a, shape, (0,) * (len(shape) - a.ndim) + own)


@implements(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    if step == 0:
        raise ZeroDivisionError("the step of np.arange cannot be zero")
    if (start + stop + step).dtype.kind == "f":
        count = max(math.ceil((stop - start) / step), 0)
        first, step = float(start), float(start + step) - start
    else:
        first, count = start, len(range(start, stop, step))
    return asarray(tabulate((count,), lambda i: first + i * step), dtype)


@implements(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: Any = None
) -> Any:
    if np.ndim(start) or np.ndim(stop):
        refuse("np.linspace needs numbers for its ends", "scale np.linspace(0, 1, n) by the arrays")
    (count,) = as_shape(num)
    intervals = count - int(endpoint)
    start, stop = start * 1.0, stop * 1.0
    step = (stop - start) / float(max(intervals, 1))
    last = select(intervals > 0, intervals, -1)
    points = tabulate((count,), lambda i: select(i == last, stop, i * step + start))
    if dtype is not None:
        points = cast_to(points if np.result_type(dtype).kind in ("f", "c") else np.floor(points), dtype)
    return (points, select(intervals > 0, step, math.nan)) if retstep else points


@implements(np.logspace)
def logspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0) -> Any:
    return float(base) ** linspace(start, stop, num, endpoint)


@implements(np.geomspace)
def geomspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True) -> Any:
    """The ends are exact, and their quotient may be beyond the range of floats."""
    first, last = float(start), float(stop)
    if first == 0 or last == 0:
        raise ValueError("a geometric sequence cannot include zero")
    sign = math.copysign(1, first)
    points = stored(sign * logspace(math.log10(sign * first), math.log10(sign * last), num, endpoint))
    if endpoint:
        points[-1:] = last
    points[:1] = first
    return points


@implements(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    return cast_to(tabulate(as_shape((N, N if M is None else M)), lambda i, j: i + k == j), dtype)


@implements(np.identity)
def identity(n: Any, dtype: Any = float) -> Any:
    return eye(n, dtype=dtype)


@implements(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    return cast_to(tabulate(as_shape((N, N if M is None else M)), lambda i, j: j <= i + k), dtype)


@implements(np.tril)
def tril(m: Any, k: Any = 0) -> Any:
    m = operand(m)
    return np.where(tri(m.shape[-2], m.shape[-1], k, bool), m, cast_to(0, m.dtype))


@implements(np.triu)
def triu(m: Any, k: Any = 0) -> Any:
    m = operand(m)
    return np.where(tri(m.shape[-2], m.shape[-1], k - 1, bool), cast_to(0, m.dtype), m)


@implements(np.tril_indices)
def tril_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(tri(n, m, k, bool))


@implements(np.triu_indices)
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(~tri(n, m, k - 1, bool))


@implements(np.diag_indices)
def diag_indices(n: Any) -> Any:
    return arange(n), arange(n)


@implements(np.diag_indices_from)
def diag_indices_from(arr: Any) -> Any:
    if arr.ndim != 2 or arr.shape[0] != arr.shape[1]:
        raise ValueError("the array must be a square matrix")
    return diag_indices(len(arr))


@implements(np.tril_indices_from)
def tril_indices_from(arr: Any, k: Any = 0) -> Any:
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


@implements(np.triu_indices_from)
def triu_indices_from(arr: Any, k: Any = 0) -> Any:
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


@implements(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    v = operand(v)
    if v.ndim != 1:
        return np.diagonal(v, k)
    made = allocate((len(v) + abs(k),) * 2, v.dtype)
    for i in range(len(v)):
        made[i + max(-k, 0), i + max(k, 0)] = v[i]
    return made


@implements(np.vander)
def vander(x: Any, N: Any = None, increasing: Any = False) -> Any:
    x = stored(x)
    powers = arange(len(x) if N is None else operator.index(N))
    return x[:, None] ** (powers if increasing else powers[::-1])


@implements(np.meshgrid)
def meshgrid(*axes: Any, indexing: Any = "xy") -> Any:
    require_one_of(indexing, ("xy", "ij"))
    lines = tuple(stored(np.ravel(axis)) for axis in axes)
    places = unrolled(range(len(lines)))
    if indexing == "xy" and len(lines) > 1:
        places = (1, 0, *places[2:])
    shape = tuple(len(lines[place]) for place in places)
    return tuple(_along(line, place, shape) for line, place in zip(lines, places, strict=True))


def _along(line: Any, axis: Any, shape: Any) -> Any:
    return tabulate(shape, lambda *index: line[index[axis]])


def _grid_line(key: Any) -> Any:
    """A step such as `5j` is a number of points, with both ends among them."""
    start, stop, step = ends_of(key)
    start = 0 if start is None else start
    if step is not None and np.result_type(step).kind == "c":
        return linspace(start, stop, int(abs(step)))
    return arange(start, stop, 1 if step is None else step)


def _grid_lines(key: Any) -> Any:
    lines = tuple(stored(_grid_line(each)) for each in key)
    return tuple(asarray(line, np.result_type(*lines)) for line in lines)


@implements("MGridClass[]")
def mgrid(key: Any) -> Any:
    return np.stack(meshgrid(*_grid_lines(key), indexing="ij")) if isinstance(key, tuple) else _grid_line(key)


@implements("OGridClass[]")
def ogrid(key: Any) -> Any:
    if not isinstance(key, tuple):
        return _grid_line(key)
    axes = unrolled(range(len(key)))
    return tuple(
        line[tuple(slice(None) if k == axis else None for k in axes)]
        for axis, line in zip(axes, _grid_lines(key), strict=True)
    )


@implements("RClass[]")
def joined_rows(key: Any) -> Any:
    parts = key if isinstance(key, tuple) else (key,)
    return np.concatenate(tuple(_grid_line(p) if isinstance(p, slice) else np.atleast_1d(p) for p in parts))


@implements("CClass[]")
def joined_columns(key: Any) -> Any:
    parts = key if isinstance(key, tuple) else (key,)
    return np.column_stack(tuple(_grid_line(p) if isinstance(p, slice) else p for p in parts))


@primitive()
def ends_of(cx: Context, key: Value) -> Value:
    if not isinstance(key, Slice):
        raise cx.refusal("a grid is indexed by slices", "write each axis as start:stop:step")
    return Tuple(key.items)
