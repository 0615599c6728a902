"""np.linalg and scipy.linalg."""

import math
from typing import Any, NamedTuple

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.mathematics import length
from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.primitives import (
    cast_to,
    fixed,
    float_type,
    is_fixed,
    operand,
    refuse,
    several,
    stored,
)
from enzbench.frontends.python.library.products import inner_product, matmul, require_fit
from enzbench.frontends.python.library.reductions import over, total_of


class SignedLog(NamedTuple):
    sign: Any
    logabsdet: Any


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    def of(a: Any) -> Any:
        if a.ndim != 1:
            if a.ndim != 2 or ord not in (1, math.inf):
                refuse("this norm of a matrix is not supported", "use 'fro', 1 or np.inf")
            return np.max(np.sum(abs(a), 0), initial=0) if ord == 1 else np.max(np.sum(abs(a), 1), initial=0)
        if ord == 0:
            return total_of(cast_to(a != 0, a.dtype))
        if math.isinf(ord):
            return np.max(abs(a), initial=0) if ord > 0 else np.min(abs(a))
        if ord == 1:
            return total_of(abs(a))
        total = total_of(abs(a) ** ord)
        return select((total == 0) & (ord > 0), 0, total ** (1 / ord))  # Flat at zero, as sqrt is.

    x = cast_to(x, float_type(operand(x).dtype))
    if _is_euclidean(ord, x.ndim == 1 or isinstance(axis, int)):
        # The root comes last, where a square of the norm can be seen to undo it.
        return np.sqrt(over(lambda a: total_of(a * a), x, axis, keepdims))
    return over(of, x, axis, keepdims)


def _is_euclidean(ord: Any, of_vectors: Any) -> Any:
    return ord is None or ord == "fro" or (of_vectors and is_fixed(ord) and ord == 2)


@implements("scipy.linalg.norm")
def scaled_norm(a: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    """Unlike NumPy's, SciPy's length of one vector neither overflows nor underflows."""
    a = stored(a)
    if a.ndim == 1 and axis is None and not keepdims and _is_euclidean(ord, True):
        return length(a)
    return norm(a, ord, axis, keepdims)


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
    require_fit(len(a), len(x))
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
    """Pivots are sought in every column, so that the derivatives are right for a singular matrix too."""
    a, product = _square(a, float_type(several(a))), 1
    for k in range(len(a)):
        rest = a[k:, k:]
        row, column = divmod(np.argmax(abs(rest)), len(rest))
        if rest[row, column] == 0:
            return cast_to(product * _det_of_zeros(rest), a.dtype)
        product *= _swap(rest, 0, row) * _swap(rest.T, 0, column) * rest[0, 0]
        _reduce_below(rest, rest[:, :0], 0)
    return cast_to(product, a.dtype)


def _det_of_zeros(a: Any) -> Any:
    """Zero, but as a polynomial with no pivot to divide by: Faddeev and LeVerrier's recurrence.

    Its first derivative that is not zero has order `len(a)`. Nobody nests more than a dozen.
    """
    if len(a) > 12:
        return 0.0
    adjugate, value = np.zeros_like(a), 1.0
    for k in range(1, len(a) + 1):
        adjugate = a @ (value * np.eye(len(a), dtype=a.dtype) - adjugate)
        value = float(np.trace(adjugate)) / k
    return value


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
            rest = low[i, j] - inner_product(low[i, :j], low[j, :j])
            if j < i:
                low[i, j] = rest / low[j, j]
            elif rest > 0:
                low[i, i] = np.sqrt(rest)
            else:
                raise np.linalg.LinAlgError("Matrix is not positive definite")
    return low


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    a = stored(a)
    base = _square(a, a.dtype)
    if n == 1:
        return a
    if n < 0:
        if a.dtype.kind != "f":
            raise ValueError("for a negative power, make the matrix one of floats")
        base = inv(a)
    power = np.eye(len(a), dtype=a.dtype) if n == 0 else base
    for _ in range(abs(n) - 1):
        power = matmul(power, base)
    return power
