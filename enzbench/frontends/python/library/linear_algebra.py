"""Products and np.linalg. The innermost loops run along rows, where they can be vectorised."""

import math
from typing import Any, NamedTuple

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.primitives import (
    allocate,
    broadcast_shapes,
    cast_to,
    einsum_labels,
    fixed,
    float_type,
    is_contiguous,
    operand,
    refuse,
    several,
    stored,
    strided,
    strides_of,
    tabulate,
    unrolled,
)
from enzbench.frontends.python.library.reductions import over, total_of


class SignedLog(NamedTuple):
    sign: Any
    logabsdet: Any


def _require_fit(m: Any, n: Any) -> None:
    if m != n:
        raise ValueError(f"the inner lengths of this product differ: {m} and {n}")


def _inner(a: Any, b: Any) -> Any:
    return cast_to(total_of(tabulate(a.shape, lambda k: a[k] * b[k])), np.result_type(a, b))


def _multiply_into(result: Any, a: Any, b: Any) -> None:
    if result.ndim > 1:
        for i in range(len(result)):
            _multiply_into(result[i], a[i], b[i] if b.ndim > 2 else b)
    else:
        for k in range(len(b)):
            factor = a[k]
            for j in range(len(result)):
                result[j] += factor * b[k, j]


@implements(np.matmul)
def matmul(a: Any, b: Any) -> Any:
    a, b = several(a), several(b)
    _require_fit(a.shape[-1], b.shape[-2 if b.ndim > 1 else 0])
    if b.ndim == 1:
        if a.ndim > 1:
            b = stored(b)
        return stored(tabulate(a.shape[:-1], lambda *index: _inner(a[index], b)))
    b = stored(b)
    if b.ndim > 2:
        if a.ndim == 1:
            return matmul(a[None], b)[..., 0, :]
        stacked = broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = np.broadcast_to(a, stacked + a.shape[-2:]), np.broadcast_to(b, stacked + b.shape[-2:])
    elif a.ndim > 1 and not is_contiguous(b):
        b = stored(np.array(b))
    result = allocate((*a.shape[:-1], b.shape[-1]), np.result_type(a, b))
    _multiply_into(result, a, b)
    return result


@implements(np.dot, "ndarray.dot")
def dot(a: Any, b: Any) -> Any:
    a, b = operand(a), operand(b)
    if b.ndim > 2:
        refuse("np.dot takes a vector or a matrix on the right here", "use @ or np.einsum")
    return matmul(a, b) if a.ndim and b.ndim else a * b


@implements(np.vdot)
def vdot(a: Any, b: Any) -> Any:
    return matmul(np.ravel(a), np.ravel(b))


@implements(np.inner)
def inner(a: Any, b: Any) -> Any:
    return dot(a, np.transpose(b))


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = stored(a), stored(b)
    if not isinstance(axes, int):
        refuse("np.tensordot takes a number of axes here", "use np.einsum")
    rows, columns, shared = a.shape[: a.ndim - axes], b.shape[axes:], b.shape[:axes]
    for m, n in zip(a.shape[a.ndim - axes :], shared, strict=True):
        _require_fit(m, n)
    left, right = (
        a.reshape(math.prod(rows), math.prod(shared)),
        b.reshape(math.prod(shared), math.prod(columns)),
    )
    return matmul(left, right).reshape(rows + columns)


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

    p, x = stored(p), operand(x)
    return stored(tabulate(x.shape, horner))


@implements(np.linalg.norm, "scipy.linalg.norm")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    def of(a: Any) -> Any:
        if ord is None or ord == "fro":
            return np.sqrt(total_of(a * a))
        if a.ndim != 1:
            if ord not in (1, math.inf):
                refuse("this norm of a matrix is not supported", "use 'fro', 1 or np.inf")
            return np.max(np.sum(abs(a), 0)) if ord == 1 else np.max(np.sum(abs(a), 1))
        if ord == 2:
            return np.sqrt(total_of(a * a))
        if ord == 0:
            return total_of(cast_to(a != 0, a.dtype))
        if math.isinf(ord):
            return np.max(abs(a)) if ord > 0 else np.min(abs(a))
        return total_of(abs(a)) if ord == 1 else total_of(abs(a) ** ord) ** (1 / ord)

    return over(of, cast_to(x, float_type(operand(x).dtype)), axis, keepdims)


def _square(a: Any, dtype: Any) -> Any:
    """A copy to work on."""
    if np.ndim(a) != 2:
        refuse("one matrix is needed here", "pass a 2-D array; for a stack of them, write a loop")
    a = stored(cast_to(a, dtype))
    if a.shape[0] != a.shape[1]:
        raise np.linalg.LinAlgError(f"a matrix of {a.shape[0]} by {a.shape[1]} is not square")
    return a


def _swap(a: Any, i: Any, k: Any) -> Any:
    """Swaps two rows, and returns the sign that this gives a determinant."""
    if i == k:
        return 1
    for j in range(a.shape[1]):
        a[i, j], a[k, j] = a[k, j], a[i, j]
    return -1


def _reduce_below(a: Any, b: Any, k: Any) -> None:
    for i in range(k + 1, len(a)):
        factor = a[i, k] / a[k, k]
        for j in range(k + 1, len(a)):
            a[i, j] -= factor * a[k, j]
        for j in range(b.shape[1]):
            b[i, j] -= factor * b[k, j]


def _eliminate(a: Any, b: Any) -> Any:
    """Gaussian elimination with partial pivoting, applied to `b` too. Returns the sign of the swaps."""
    sign = 1
    for k in range(len(a)):
        pivot = k + np.argmax(abs(a[k:, k]))
        sign *= _swap(a, k, pivot)
        _swap(b, k, pivot)
        if a[k, k] != 0:
            _reduce_below(a, b, k)
    return sign


def _substitute(a: Any, b: Any) -> None:
    """Solves in place with the upper triangle of `a`."""
    for i in reversed(range(len(a))):
        if a[i, i] == 0:
            raise np.linalg.LinAlgError("Singular matrix")
        for j in range(b.shape[1]):
            total = b[i, j]
            for k in range(i + 1, len(a)):
                total -= a[i, k] * b[k, j]
            b[i, j] = total / a[i, i]


def _system(a: Any, b: Any) -> Any:
    dtype = float_type(several(a), several(b))
    a, x = _square(a, dtype), stored(cast_to(b, dtype))
    if x.ndim > 2:
        refuse("the right side must be a vector or a matrix", "for a stack of them, write a loop")
    _require_fit(len(a), len(x))
    return a, x, x if x.ndim == 2 else x[:, None]


@implements(np.linalg.solve, "scipy.linalg.solve")
def solve(a: Any, b: Any) -> Any:
    a, x, columns = _system(a, b)
    _eliminate(a, columns)
    _substitute(a, columns)
    return x


@implements("scipy.linalg.solve_triangular")
def solve_triangular(a: Any, b: Any, *, lower: Any = False) -> Any:
    a, x, columns = _system(a, b)
    if lower:
        _substitute(a[::-1, ::-1], columns[::-1])
    else:
        _substitute(a, columns)
    return x


@implements(np.linalg.inv, "scipy.linalg.inv")
def inv(a: Any) -> Any:
    a = stored(a)
    return solve(a, np.eye(len(a), dtype=a.dtype))


@implements(np.linalg.det, "scipy.linalg.det")
def det(a: Any) -> Any:
    """Pivots are sought in every column, so that the derivative is right for a singular matrix too."""
    a, product = _square(a, float_type(several(a))), 1
    for k in range(len(a)):
        rest = a[k:, k:]
        row, column = divmod(np.argmax(abs(rest)), len(rest))
        product *= _swap(rest, 0, row) * _swap(rest.T, 0, column) * rest[0, 0]
        if rest[0, 0] != 0:
            _reduce_below(rest, rest[:, :0], 0)
    return cast_to(product, a.dtype)


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = _square(a, float_type(several(a)))
    sign = _eliminate(a, a[:, :0])
    return SignedLog(sign * np.prod(np.sign(np.diagonal(a))), np.sum(np.log(abs(np.diagonal(a)))))


@implements(np.linalg.cholesky)
def cholesky(a: Any, *, upper: Any = False) -> Any:
    if fixed(upper, "`upper`"):
        return cholesky(np.transpose(a)).T
    low = _square(np.tril(a), float_type(several(a)))
    for i in range(len(low)):
        for j in range(i + 1):
            rest = low[i, j] - _inner(low[i, :j], low[j, :j])
            if j < i:
                low[i, j] = rest / low[j, j]
            elif rest > 0:
                low[i, i] = np.sqrt(rest)
            else:
                raise np.linalg.LinAlgError("Matrix is not positive definite")
    return low


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    if n < 0:
        raise ValueError("for a negative power, invert the matrix first")
    a = _square(a, operand(a).dtype)
    power = np.eye(len(a), dtype=a.dtype)
    for _ in range(n):
        power = matmul(power, a)
    return power


@implements(np.einsum)
def einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    inputs, labels, kept = einsum_labels(subscripts)
    if tuple(len(own) for own in inputs) != tuple(np.ndim(a) for a in operands):
        refuse("the subscripts do not fit the operands", "give one letter for each axis")
    product = 1
    for own, a in zip(inputs, operands, strict=True):
        product = product * _labelled(stored(a), own, labels)
    return np.sum(product, unrolled(range(kept, labels)))


def _labelled(a: Any, own: Any, labels: Any) -> Any:
    """A view with one axis for each label: of length 1 if `a` lacks it, a diagonal if it has it twice."""
    if not own:
        return a
    shape: Any = ()
    strides: Any = ()
    for label in unrolled(range(labels)):
        axes = tuple(axis for axis in range(a.ndim) if own[axis] == label)
        for axis in axes:
            _require_fit(a.shape[axis], a.shape[axes[0]])
        shape += (a.shape[axes[0]] if axes else 1,)
        strides += (sum(strides_of(a)[axis] for axis in axes),)
    return strided(a, shape, strides)
