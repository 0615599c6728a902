"""Functions that give another view of an array."""

import itertools
import math
import operator
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.primitives import (
    as_shape,
    is_contiguous,
    is_fixed,
    operand,
    permuted,
    refuse,
    reshaped,
    several,
    stored,
    strided,
    strides_of,
    unrolled,
)
from enzbench.frontends.python.library.reductions import axis_of


def with_item(items: Any, position: Any, item: Any) -> Any:
    return (*items[:position], item, *items[position + 1 :])


def part_of(a: Any, axis: Any, key: Any) -> Any:
    return a[(*(slice(None),) * axis, key)]


def _as_tuple(value: Any) -> Any:
    return unrolled(value) if isinstance(value, (tuple, list, np.ndarray)) else (value,)


@implements(np.shape)
def shape_of(a: Any) -> Any:
    return operand(a).shape


@implements(np.ndim)
def ndim(a: Any) -> Any:
    return operand(a).ndim


@implements(np.size)
def size(a: Any, axis: Any = None) -> Any:
    return operand(a).size if axis is None else operand(a).shape[axis]


@implements(np.isscalar)
def isscalar(element: Any) -> Any:
    return isinstance(element, (int, float, complex, np.generic))


@implements(np.reshape)
def reshape(a: Any, shape: Any) -> Any:
    a, wanted = operand(a), tuple(operator.index(n) for n in _as_tuple(shape))
    known, unknowns = math.prod(select(n < 0, 1, n) for n in wanted), sum(n < 0 for n in wanted)
    rest = a.size // max(known, 1)
    if unknowns > 1 or (known == 0 and unknowns) or known * select(unknowns, rest, 1) != a.size:
        raise ValueError(
            f"an array of size {a.size} does not fit a shape whose given lengths multiply to {known}"
        )
    return reshaped(a, as_shape(tuple(select(n < 0, rest, n) for n in wanted)))


@implements("strided reshape")
def strided_reshape(a: Any, shape: Any) -> Any:
    """The axes of `a` form runs that are evenly spaced. There is a view if no new axis straddles two runs."""
    spans = tuple(math.prod(shape[k + 1 :]) for k in range(len(shape)))  # Elements in one step of each axis.
    fits, strides, span, even = True, spans, 1, 1
    for n, stride in unrolled(zip(a.shape[::-1], strides_of(a)[::-1], strict=True)):
        starts_run = (n > 1) & (stride != even)
        fits &= (not starts_run) | (sum(own == span for own in spans) > 0)
        strides = tuple(
            select(starts_run & (own >= span), own // max(span, 1) * stride, old)
            for own, old in zip(spans, strides, strict=True)
        )
        span, even = span * n, select(n > 1, n * stride, even)
    return strided(a, shape, strides) if fits else strided(np.array(a), shape, None)


@implements("ndarray.reshape")
def reshape_method(a: Any, *shape: Any) -> Any:
    return reshape(a, shape[0] if len(shape) == 1 else shape)


@implements(np.ravel, "ndarray.ravel")
def ravel(a: Any) -> Any:
    """Unlike `reshape`, it copies whatever is not contiguous."""
    a = stored(a)
    if a.ndim == 0:
        return reshaped(a, (1,))
    is_packed, span = True, 1
    for n, stride in (
        () if is_contiguous(a) else unrolled(zip(a.shape[::-1], strides_of(a)[::-1], strict=True))
    ):
        is_packed, span = is_packed & ((n == 1) | (stride == span)), span * n
    return strided(a if is_packed else np.array(a), (a.size,), None)


@implements("ndarray.flatten")
def flatten(a: Any) -> Any:
    return reshaped(np.array(a), (a.size,))


@implements("ndarray flat")
def flat(a: Any) -> Any:
    refuse("`.flat` is not supported", "use .ravel()")


@implements(np.transpose, "ndarray T")
def transpose(a: Any, axes: Any = None) -> Any:
    a = operand(a)
    return permuted(a, unrolled(range(a.ndim))[::-1] if axes is None else axes)


@implements("ndarray.transpose")
def transpose_method(a: Any, *axes: Any) -> Any:
    return transpose(a, None if not axes else axes[0] if isinstance(axes[0], tuple) else axes)


@implements(np.swapaxes, "ndarray.swapaxes", "ndarray mT")
def swapaxes(a: Any, axis1: Any = -1, axis2: Any = -2) -> Any:
    a = several(a)
    first, second = axis_of(axis1, a.ndim), axis_of(axis2, a.ndim)
    return permuted(a, with_item(with_item(unrolled(range(a.ndim)), first, second), second, first))


@implements(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    a = several(a)
    source, destination = axis_of(source, a.ndim), axis_of(destination, a.ndim)
    others = tuple(axis for axis in range(a.ndim) if axis != source)
    return permuted(a, (*others[:destination], source, *others[destination:]))


@implements(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    a = operand(a)
    return part_of(a, axis_of(axis, a.ndim + 1), None) if a.ndim else reshaped(a, (1,))


@implements(np.squeeze, "ndarray.squeeze")
def squeeze(a: Any, axis: Any = None) -> Any:
    a = operand(a)
    if axis is not None:
        if a.shape[axis] != 1:
            raise ValueError(f"an axis of length {a.shape[axis]} cannot be squeezed out")
        return part_of(a, axis_of(axis, a.ndim), 0)
    kept = tuple(n for n in a.shape if not (is_fixed(n) and n == 1))
    if any(n == 1 for n in kept):
        raise ValueError("name the axis to squeeze out: its length was not known when compiling")
    return reshaped(a, kept)


@implements(np.atleast_1d)
def atleast_1d(a: Any) -> Any:
    return operand(a) if ndim(a) else reshaped(a, (1,))


@implements(np.atleast_2d)
def atleast_2d(a: Any) -> Any:
    return operand(a) if ndim(a) > 1 else atleast_1d(a)[None]


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = several(m)
    backward = slice(None, None, -1)
    return m[(backward,) * m.ndim] if axis is None else part_of(m, axis_of(axis, m.ndim), backward)


@implements(np.flipud)
def flipud(m: Any) -> Any:
    return flip(m, 0)


@implements(np.fliplr)
def fliplr(m: Any) -> Any:
    return flip(m, 1)


@implements(np.diagonal, "ndarray.diagonal")
def diagonal(a: Any, offset: Any = 0) -> Any:
    a = stored(a)
    if a.ndim != 2:
        refuse("only a matrix has a diagonal here", "index the other axes first")
    corner = a[max(-offset, 0) :, max(offset, 0) :]
    return strided(corner, (min(*corner.shape),), (sum(strides_of(a)),))


@implements("ndarray.fill", np.copyto)
def fill(a: Any, value: Any) -> None:
    a[...] = value


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any) -> None:
    diagonal(a)[...] = val


@implements("ndarray.item")
def item(a: Any) -> Any:
    if a.size != 1:
        raise ValueError(f"an array of size {a.size} is not one number")
    value = reshaped(a, ())
    if a.dtype.kind == "c":
        return complex(value)
    return float(value) if a.dtype.kind == "f" else bool(value) if a.dtype == bool else int(value)


@implements("ndarray.tolist")
def tolist(a: Any) -> Any:
    return [tolist(row) for row in a] if a.ndim else item(a)


@implements(np.ndindex)
def ndindex(*shape: Any) -> Any:
    return itertools.product(*(range(n) for n in as_shape(shape[0] if len(shape) == 1 else shape)))
