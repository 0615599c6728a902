"""np.linalg and scipy.linalg."""

import math
from typing import Any, NamedTuple

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.custom import stop_gradient
from enzbench.frontends.python.library.mathematics import length
from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.primitives import (
    allocate,
    cast_to,
    fixed,
    float_type,
    is_fixed,
    operand,
    refuse,
    several,
    stored,
    strided,
)
from enzbench.frontends.python.library.products import converted, matmul, require_fit
from enzbench.frontends.python.library.reductions import over, reducing, total_of
from enzbench.frontends.python.library.routines import run_routine, shown_as, times_differentiated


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
        return np.sqrt(reducing(lambda axes: total_of(x * x, axes), x, axis, keepdims))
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
    if np.ndim(a) != 2:
        refuse("one matrix is needed here", "pass a 2-D array; for a stack of them, write a loop")
    a = converted(a, dtype)
    if a.shape[0] != a.shape[1]:
        raise np.linalg.LinAlgError(f"a matrix of {a.shape[0]} by {a.shape[1]} is not square")
    return a


def _system(a: Any, b: Any) -> Any:
    """The matrix, and a copy of the right side that will become the solution."""
    dtype = float_type(several(a), several(b))
    a, x = _square(a, dtype), stored(cast_to(b, dtype))
    if x.ndim > 2:
        refuse("the right side must be a vector or a matrix", "for a stack of them, write a loop")
    require_fit(len(a), len(x))
    return a, x


def _factors(a: Any) -> Any:
    factors, pivots = (
        shown_as(np.empty(a.shape, a.dtype), "LU"),
        shown_as(np.empty(len(a), a.dtype), "pivots"),
    )
    run_routine("lu_factor", factors.T, pivots, a)
    return factors.T, pivots


def _require_regular(triangle: Any) -> None:
    for i in range(len(triangle)):
        if triangle[i, i] == 0:
            raise np.linalg.LinAlgError("Singular matrix")


@implements(np.linalg.solve, "scipy.linalg.solve")
def solve(a: Any, b: Any) -> Any:
    a, x = _system(a, b)
    factors, pivots = _factors(a)
    _require_regular(factors)
    run_routine("lu_solve", x, a, factors, pivots)
    return x


@implements("scipy.linalg.solve_triangular")
def solve_triangular(a: Any, b: Any, *, lower: Any = False) -> Any:
    a, x = _system(a, b)
    _require_regular(a)
    if lower:
        run_routine("lower_solve", x, a)
    else:
        run_routine("upper_solve", x, a)
    return x


@implements(np.linalg.inv, "scipy.linalg.inv")
def inv(a: Any) -> Any:
    a = stored(a)
    return solve(a, np.eye(len(a), dtype=a.dtype))


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = _square(a, float_type(several(a)))
    factors, pivots = _factors(a)
    return _signed_log(a, factors, pivots)


def _signed_log(a: Any, factors: Any, pivots: Any) -> Any:
    sign, total = cast_to(1, a.dtype), allocate((1,), a.dtype)
    run_routine("log_determinant", strided(total, (len(a),), (0,)), a, factors, pivots)
    for i in range(len(a)):
        sign *= np.sign(factors[i, i] if pivots[i] == i else -factors[i, i])
    return SignedLog(sign, total[0])


@implements(np.linalg.det, "scipy.linalg.det")
def det(a: Any) -> Any:
    a = _square(a, float_type(several(a)))
    if len(a) > 4:
        factors, pivots = _factors(a)
        sizes, epsilon = stored(abs(np.diagonal(factors))), np.finfo(a.dtype).eps
        least, most = np.min(sizes), np.max(sizes)
        # Small pivots do no harm to det(A)·A⁻ᵀ (Stewart, 1998), but higher derivatives are lost in rounding.
        is_regular = least > most * epsilon**0.4
        if is_regular or times_differentiated() < 2:
            for i in range(len(a)):
                if sizes[i] == 0:
                    factors[i, i] = most * epsilon
            sign, logarithm = _signed_log(a, factors, pivots)
            value = sign * np.exp(logarithm)
            if is_regular or abs(value) > np.finfo(a.dtype).tiny:
                return value - stop_gradient(value) if least == 0 else value
    return _det_by_elimination(stored(a.copy()))


def _det_by_elimination(a: Any) -> Any:
    """Pivots are sought in every column, so that the derivatives are right for a singular matrix too."""
    product = 1
    for k in range(len(a)):
        rest = a[k:, k:]
        row, column = divmod(np.argmax(abs(rest)), len(rest))
        if rest[row, column] == 0:
            return cast_to(product * _det_of_zeros(rest), a.dtype)
        product *= _swap(rest, 0, row) * _swap(rest.T, 0, column) * rest[0, 0]
        for i in range(1, len(rest)):
            factor = rest[i, 0] / rest[0, 0]
            for j in range(1, len(rest)):
                rest[i, j] -= factor * rest[0, j]
    return cast_to(product, a.dtype)


def _swap(a: Any, i: Any, k: Any) -> Any:
    """Swaps two rows, and returns the sign that this gives a determinant."""
    if i == k:
        return 1
    for j in range(a.shape[1]):
        a[i, j], a[k, j] = a[k, j], a[i, j]
    return -1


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


@implements(np.linalg.cholesky)
def cholesky(a: Any, *, upper: Any = False) -> Any:
    if fixed(upper, "`upper`"):
        return cholesky(np.transpose(a)).T
    dtype = float_type(several(a))
    low = _square(cast_to(a, dtype), dtype)
    run_routine("cholesky", low)
    for i in range(len(low)):
        if not low[i, i] > 0:
            raise np.linalg.LinAlgError("Matrix is not positive definite")
    return low


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    a = stored(a)
    base = _square(cast_to(a, a.dtype), a.dtype)
    if n == 1:
        return a
    if n == 0:
        return np.eye(len(a), dtype=a.dtype)
    if n < 0:
        if a.dtype.kind != "f":
            raise ValueError("for a negative power, make the matrix one of floats")
        base = inv(a)
    # By squaring, from the highest bit of the exponent down.
    power, bit = base, 1
    while bit <= abs(n) // 2:
        bit *= 2
    while bit > 1:
        power, bit = matmul(power, power), bit // 2
        if abs(n) & bit:
            power = matmul(power, base)
    return power
