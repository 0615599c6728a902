"""Products."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.complex_parts import as_complex, as_floats, paired
from enzbench.frontends.python.library.primitives import (
    allocate,
    broadcast_shapes,
    cast_to,
    is_contiguous,
    operand,
    refuse,
    require_one_of,
    several,
    stored,
    tabulate,
)
from enzbench.frontends.python.library.reductions import total_of
from enzbench.frontends.python.library.routines import is_short, is_stored, run_routine


def require_fit(m: Any, n: Any) -> None:
    if m != n:
        raise ValueError(f"the inner lengths of this product differ: {m} and {n}")


def inner_product(a: Any, b: Any) -> Any:
    return cast_to(total_of(tabulate(a.shape, lambda k: a[k] * b[k])), np.result_type(a, b))


def converted(a: Any, dtype: Any) -> Any:
    """In memory, and copied only if it must be."""
    return stored(a if operand(a).dtype == dtype else cast_to(a, dtype))


@implements(np.matmul)
def matmul(a: Any, b: Any) -> Any:
    a, b = several(a), several(b)
    require_fit(a.shape[-1], b.shape[-2 if b.ndim > 1 else 0])
    dtype, by_loops = np.result_type(a, b), _suits_loops(a, b)
    # A lazy matrix that meets a vector is computed on the way, since each element is needed once.
    if b.ndim == 1 and (by_loops or not is_stored(a) or a.dtype != dtype):
        if a.ndim > 1:
            b = stored(b)
        return stored(tabulate(a.shape[:-1], lambda *index: inner_product(a[index], b)))
    if dtype.kind == "c" and not by_loops:
        return _complex_product(a, cast_to(b, dtype))
    b = converted(b, dtype)
    if not by_loops:
        a = converted(a, dtype)
    elif dtype.kind != "f" and a.ndim > 1 and b.ndim == 2 and not is_contiguous(b):
        b = stored(np.array(b))  # The loops run along its rows, many times.
    if b.ndim > 2:
        if a.ndim == 1:
            return matmul(a[None], b)[..., 0, :]
        stacked = broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = np.broadcast_to(a, stacked + a.shape[-2:]), np.broadcast_to(b, stacked + b.shape[-2:])
    result = allocate(a.shape[:-1] + b.shape[-1:] if b.ndim > 1 else a.shape[:-1], dtype)
    if by_loops:
        _multiply_by_loops(result, a, b)
    elif a.ndim == 1:
        run_routine("matrix_product", result, b.T, a, 1.0)
    else:
        _multiply_by_routine(result, a, b)
    return result


def _suits_loops(a: Any, b: Any) -> Any:
    """Integers do, complex vectors, and products in which one loop at most can be long."""
    has_few_rows = a.ndim == 1 or is_short(a.shape[-2])
    has_few_columns = b.ndim == 1 or is_short(b.shape[-1])
    has_few_terms = is_short(a.shape[-1], b.shape[-2 if b.ndim > 1 else 0])
    is_small = (has_few_rows and has_few_columns) or (has_few_terms and (has_few_rows or has_few_columns))
    kind = np.result_type(a, b).kind
    return is_small or (1 in (a.ndim, b.ndim) if kind == "c" else kind != "f")


def _complex_product(a: Any, b: Any) -> Any:
    """One real product. Real parts of `a` multiply the rows of `b`, and imaginary ones those of i·b."""
    if a.dtype.kind == "c":
        b = stored(b)
        rows = allocate((*b.shape[:-1], 2, b.shape[-1]), b.dtype)
        rows[..., 0, :] = b
        rows[..., 1, :] = paired(-b.imag, b.real)
        a, b = as_floats(converted(a, b.dtype)), rows.reshape((*b.shape[:-2], 2 * b.shape[-2], b.shape[-1]))
    return as_complex(matmul(converted(a, b.real.dtype), as_floats(b)))


def _multiply_by_loops(result: Any, a: Any, b: Any) -> None:
    """The innermost loop runs along rows, where it can be vectorised."""
    if result.ndim > 1:
        for i in range(len(result)):
            _multiply_by_loops(result[i], a[i], b[i] if b.ndim > 2 else b)
    else:
        for k in range(len(b)):
            factor = a[k]
            for j in range(len(result)):
                result[j] += factor * b[k, j]


def _multiply_by_routine(result: Any, a: Any, b: Any) -> None:
    if a.ndim == 2:
        run_routine("matrix_product", result, a, b, 1.0)
    elif b.ndim <= 2 and is_contiguous(a):
        rows = math.prod(a.shape[:-1])  # The stack is one tall matrix.
        _multiply_by_routine(result.reshape((rows, *b.shape[1:])), a.reshape(rows, len(b)), b)
    else:
        for i in range(len(result)):
            _multiply_by_routine(result[i], a[i], b[i] if b.ndim > 2 else b)


@implements(np.vdot)
def vdot(a: Any, b: Any) -> Any:
    return matmul(np.ravel(a).conj(), np.ravel(b))


@implements(np.outer)
def outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@implements("subtract.outer")
def outer_difference(a: Any, b: Any) -> Any:
    return stored(a)[(..., *(None,) * np.ndim(b))] - stored(b)


@implements("add.outer")
def outer_sum(a: Any, b: Any) -> Any:
    return stored(a)[(..., *(None,) * np.ndim(b))] + stored(b)


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.array(a) * np.array(b)
    if np.ndim(a) == 1 and np.ndim(b) == 1:
        return np.ravel(outer(a, b))
    a, b = stored(np.atleast_2d(a)), stored(np.atleast_2d(b))
    if a.ndim > 2 or b.ndim > 2:
        refuse("np.kron takes vectors and matrices here", "use broadcasting and reshape")
    return np.reshape(a[:, None, :, None] * b[:, None, :], (len(a) * len(b), a.shape[1] * b.shape[1]))


@implements(np.cross, np.linalg.cross)
def cross(a: Any, b: Any) -> Any:
    a, b = stored(a), stored(b)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError("a cross product needs vectors of length 3")
    result = allocate((*broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3), np.result_type(a, b))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        result[..., i] = a[..., j] * b[..., k] - a[..., k] * b[..., j]
    return result


@implements(np.trace, "ndarray.trace")
def trace(a: Any, offset: Any = 0) -> Any:
    return np.sum(np.diagonal(a, offset))


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    require_one_of(mode, ("full", "same", "valid"))
    a, v = stored(np.atleast_1d(a)), stored(np.atleast_1d(v))
    short, long = min(len(a), len(v)), max(len(a), len(v))
    if short == 0:
        raise ValueError("an empty array cannot be convolved")
    full = allocate((long + short - 1,), np.result_type(a, v))
    for k in range(len(v)):
        for i in range(len(a)):
            full[k + i] += v[k] * a[i]
    start, count = {
        "full": (0, len(full)),
        "same": ((short - 1) // 2, long),
        "valid": (short - 1, long - short + 1),
    }[mode]
    return full[start : start + count]


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    def horner(*index: Any) -> Any:
        t, total = x[index] if index else x, 0
        for coefficient in p:
            total = total * t + coefficient
        return total

    p, x = stored(p), np.asarray(x)
    return stored(tabulate(x.shape, horner))
