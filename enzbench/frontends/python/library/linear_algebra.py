"""Norms, solves and determinants."""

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
    unrolled,
)
from enzbench.frontends.python.library.products import matmul, require_fit
from enzbench.frontends.python.library.reductions import over, reducing, total_of
from enzbench.frontends.python.library.routines import run_routine, shown_as, times_differentiated
from enzbench.frontends.python.library.stacks import for_each_index, for_each_matrix, squares


class SignedLog(NamedTuple):
    sign: Any
    logabsdet: Any


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    def of(a: Any) -> Any:
        if a.ndim != 1:
            return _matrix_norm(a, ord)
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


def _matrix_norm(a: Any, ord: Any) -> Any:
    if a.ndim != 2 or fixed(ord, "the norm of a matrix") not in (1, 2, -2, "nuc", math.inf):
        refuse("this norm of a matrix is not supported", "use 'fro', 'nuc', 1, 2, -2 or np.inf")
    if ord in (1, math.inf):
        return np.max(np.sum(abs(a), int(ord != 1)), initial=0)
    values = np.linalg.svdvals(a)
    return np.sum(values) if ord == "nuc" else np.max(values, initial=0) if ord == 2 else np.min(values)


def _is_euclidean(ord: Any, of_vectors: Any) -> Any:
    return ord is None or ord == "fro" or (of_vectors and is_fixed(ord) and ord == 2)


@implements("scipy.linalg.norm")
def scaled_norm(a: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    """Unlike NumPy's, SciPy's length of one vector neither overflows nor underflows."""
    a = stored(a)
    if a.ndim == 1 and axis is None and not keepdims and _is_euclidean(ord, True):
        return length(a)
    return norm(a, ord, axis, keepdims)


def _factors(a: Any) -> Any:
    factors, pivots = (
        shown_as(np.empty(a.shape, a.dtype), "LU"),
        shown_as(np.empty(len(a), a.dtype), "pivots"),
    )
    run_routine("lu_factor", factors.T, pivots, a)
    return factors.T, pivots


def require_regular(triangle: Any) -> None:
    for i in range(len(triangle)):
        if triangle[i, i] == 0:
            raise np.linalg.LinAlgError("Singular matrix")


def solving(apply_inverse: Any, a: Any, b: Any) -> Any:
    """`apply_inverse(matrix, x)` turns a copy of the right side into the solution."""

    def of_one(a: Any, b: Any) -> Any:
        x = stored(cast_to(b, dtype))
        apply_inverse(a, x)
        return (x,)

    dtype = float_type(several(a), several(b))
    a, b = squares(a, dtype), several(b)
    require_fit(a.shape[-1], b.shape[-2 if b.ndim > 1 else 0])
    if b.ndim == 1:
        return for_each_matrix(lambda a: of_one(a, b), (b.shape,), a)[0]
    return for_each_matrix(of_one, (b.shape[-2:],), a, b)[0]


def _apply_inverse(a: Any, x: Any) -> None:
    factors, pivots = _factors(a)
    require_regular(factors)
    run_routine("lu_solve", x, a, factors, pivots)


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    return solving(_apply_inverse, a, b)


@implements(np.linalg.inv)
def inv(a: Any) -> Any:
    a = squares(a)
    return solve(a, np.eye(a.shape[-1], dtype=a.dtype))


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    return SignedLog(*for_each_matrix(lambda a: _signed_log(a, *_factors(a)), ((), ()), squares(a)))


def _signed_log(a: Any, factors: Any, pivots: Any) -> Any:
    sign, total = cast_to(1, a.dtype), allocate((1,), a.dtype)
    run_routine("log_determinant", strided(total, (len(a),), (0,)), a, factors, pivots)
    for i in range(len(a)):
        sign *= np.sign(factors[i, i] if pivots[i] == i else -factors[i, i])
    return SignedLog(sign, total[0])


@implements(np.linalg.det)
def det(a: Any) -> Any:
    return for_each_matrix(lambda a: (_det(a),), ((),), squares(a))[0]


def _det(a: Any) -> Any:
    if len(a) > 4 and a.dtype.kind != "c":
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
        value = np.trace(adjugate).item() / k
    return value


@implements(np.linalg.cholesky)
def cholesky(a: Any, *, upper: Any = False) -> Any:
    a = several(a)
    if fixed(upper, "`upper`"):
        return cholesky(a.mT).mT
    low = squares(cast_to(a, float_type(a)))
    for_each_index(low.shape[:-2], lambda index: _factor_in_place(low[index]))
    return low


def _factor_in_place(low: Any) -> None:
    run_routine("cholesky", low)
    for i in range(len(low)):
        if not low[i, i] > 0:
            raise np.linalg.LinAlgError("Matrix is not positive definite")


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    a = stored(a)
    base = squares(cast_to(a, a.dtype), a.dtype)
    if n == 1:
        return a
    if n == 0:
        return np.array(np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape))
    if n < 0:
        if a.dtype.kind not in ("f", "c"):
            raise ValueError("for a negative power, make the matrix one of floats")
        base = np.linalg.inv(a)
    # By squaring, from the highest bit of the exponent down.
    power, bit = base, 1
    while bit <= abs(n) // 2:
        bit *= 2
    while bit > 1:
        power, bit = matmul(power, power), bit // 2
        if abs(n) & bit:
            power = matmul(power, base)
    return power


@implements(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Any:
    """From the end that is a vector, if one is."""
    parts = unrolled(arrays)
    if len(parts) == 1:
        return parts[0]
    if np.ndim(parts[-1]) == 1:
        return matmul(parts[0], multi_dot(parts[1:]))
    return matmul(multi_dot(parts[:-1]), parts[-1])
