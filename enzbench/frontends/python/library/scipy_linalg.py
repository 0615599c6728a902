"""`scipy.linalg`: its spellings of what NumPy has, and its own functions."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.decompositions import eigen, least_squares, pseudo_inverses
from enzbench.frontends.python.library.linear_algebra import require_regular, solving
from enzbench.frontends.python.library.primitives import (
    allocate,
    fixed,
    refuse,
    require_one_of,
    stored,
    tabulate,
)
from enzbench.frontends.python.library.routines import run_routine
from enzbench.frontends.python.library.stacks import for_each_matrix, mirrored, squares

_GENERAL, _SYMMETRIC = (None, "gen", "general"), ("sym", "symmetric", "her", "hermitian")
_DEFINITE = ("pos", "positive definite")

# Those of the Padé approximant of degree 13 to the exponential, from the constant term up.
_PADE = tuple(math.comb(13, k) / math.perm(26, k) for k in range(14))
_PADE_REACH = 4.0  # Up to this norm, it and its derivative are exact in doubles (Al-Mohy and Higham, 2009).


def _given(a: Any, may_overwrite: Any, check_finite: Any) -> Any:
    """Overwriting is only a permission, which we never need."""
    a = stored(a)
    if check_finite and not np.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return a


@implements("scipy.linalg.solve")
def solve(
    a: Any,
    b: Any,
    lower: Any = False,
    overwrite_a: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
    assume_a: Any = None,
    transposed: Any = False,
) -> Any:
    require_one_of(assume_a, (*_GENERAL, *_SYMMETRIC, *_DEFINITE))
    a, b = _given(a, overwrite_a, check_finite), _given(b, overwrite_b, check_finite)
    if assume_a in _DEFINITE:
        return cho_solve((cholesky(a, lower, False, False), lower), b, False, False)
    if assume_a in _SYMMETRIC:
        return np.linalg.solve(mirrored(squares(a), lower), b)
    return np.linalg.solve(a.mT if transposed else a, b)


@implements("scipy.linalg.inv")
def inv(a: Any, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    return np.linalg.inv(_given(a, overwrite_a, check_finite))


@implements("scipy.linalg.det")
def det(a: Any, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    return np.linalg.det(_given(a, overwrite_a, check_finite))


def _substitute(a: Any, x: Any, is_lower: Any) -> None:
    if is_lower:
        run_routine("lower_solve", x, a)
    else:
        run_routine("upper_solve", x, a)


@implements("scipy.linalg.solve_triangular")
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: Any = False,
    unit_diagonal: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
) -> Any:
    def apply_inverse(a: Any, x: Any) -> None:
        require_regular(a)
        _substitute(a, x, lower)

    require_one_of(trans, (0, 1, 2, "N", "T", "C"))
    a = squares(_given(a, False, check_finite), np.result_type(stored(a)))
    if trans not in (0, "N"):
        a, lower = a.mT, not lower
    if fixed(unit_diagonal, "`unit_diagonal`"):
        a = np.where(np.eye(a.shape[-1], dtype=bool), 1, a)
    return solving(apply_inverse, a, _given(b, overwrite_b, check_finite))


@implements("scipy.linalg.cholesky")
def cholesky(a: Any, lower: Any = False, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    a = _given(a, overwrite_a, check_finite)
    return np.linalg.cholesky(a) if lower else np.linalg.cholesky(a, upper=True)


@implements("scipy.linalg.cho_factor")
def cho_factor(a: Any, lower: Any = False, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    """The other triangle is left as it was."""
    a = squares(a)
    factor, has_factor = cholesky(a, lower, overwrite_a, check_finite), np.tri(a.shape[-1], dtype=bool)
    return stored(np.where(has_factor if lower else has_factor.T, factor, a)), lower


@implements("scipy.linalg.cho_solve")
def cho_solve(c_and_lower: Any, b: Any, overwrite_b: Any = False, check_finite: Any = True) -> Any:
    def apply_inverse(factor: Any, x: Any) -> None:
        low = factor if lower else factor.T
        _substitute(low, x, True)
        _substitute(low.T, x, False)

    factor, lower = c_and_lower
    return solving(apply_inverse, _given(factor, False, check_finite), _given(b, overwrite_b, check_finite))


@implements("scipy.linalg.eigh")
def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: Any = True,
    eigvals_only: Any = False,
    overwrite_a: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
    subset_by_index: Any = None,
) -> Any:
    a = _given(a, overwrite_a, check_finite)
    if b is None:
        values, vectors = eigen("scipy_eigh" if fixed(lower, "`lower`") else "scipy_eigh_upper", a, lower)
    else:
        values, vectors = _generalised(squares(a), _given(b, overwrite_b, check_finite), lower)
    if subset_by_index is not None:
        first, last = subset_by_index
        if not 0 <= first <= last < a.shape[-1]:
            raise ValueError(f"there are no eigenvalues {first} to {last}")
        values, vectors = values[..., first : last + 1], vectors[..., first : last + 1]
    return values if fixed(eigvals_only, "`eigvals_only`") else (values, vectors)


def _generalised(a: Any, b: Any, lower: Any) -> Any:
    """With B = L·Lᵀ, the problem A·v = w·B·v is the plain one for L⁻¹·A·L⁻ᵀ."""

    def over_low(x: Any, trans: Any) -> Any:
        return solve_triangular(low, x, trans, True, check_finite=False)

    low = np.linalg.cholesky(b if fixed(lower, "`lower`") else b.mT)
    plain = over_low(over_low(mirrored(a, lower), "N").mT, "N")
    values, vectors = np.linalg.eigh(plain, "L" if lower else "U")
    return values, over_low(vectors, "T")


@implements("scipy.linalg.eigvalsh")
def eigvalsh(a: Any, b: Any = None, **options: Any) -> Any:
    return eigh(a, b, eigvals_only=True, **options)


@implements("scipy.linalg.svd")
def svd(
    a: Any,
    full_matrices: Any = True,
    compute_uv: Any = True,
    overwrite_a: Any = False,
    check_finite: Any = True,
) -> Any:
    return np.linalg.svd(_given(a, overwrite_a, check_finite), full_matrices, compute_uv)


@implements("scipy.linalg.svdvals")
def svdvals(a: Any, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    return svd(a, False, False, overwrite_a, check_finite)


@implements("scipy.linalg.qr")
def qr(a: Any, overwrite_a: Any = False, *, mode: Any = "full", check_finite: Any = True) -> Any:
    require_one_of(mode, ("full", "economic", "r"))
    q, r = np.linalg.qr(_given(a, overwrite_a, check_finite), "reduced" if mode == "economic" else "complete")
    return (r,) if mode == "r" else (q, r)


@implements("scipy.linalg.lstsq")
def lstsq(
    a: Any,
    b: Any,
    cond: Any = None,
    overwrite_a: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
) -> Any:
    """For a vector the residual is a number, which is NaN where SciPy's is an empty array."""
    a, b = _given(a, overwrite_a, check_finite), _given(b, overwrite_b, check_finite)
    x, residuals, rank, values = least_squares(a, b, -1 if cond is None else cond)
    if b.ndim == 1:
        return x, residuals[0] if len(residuals) else math.nan, rank, values
    return x, residuals, rank, values


@implements("scipy.linalg.pinv")
def pinv(a: Any, *, atol: Any = None, rtol: Any = None, check_finite: Any = True) -> Any:
    is_chosen = atol is not None or rtol is not None
    return pseudo_inverses(_given(a, False, check_finite), rtol, 0 if atol is None else atol, is_chosen)


@implements("scipy.linalg.expm")
def expm(A: Any) -> Any:
    a = squares(A)
    return for_each_matrix(lambda a: (_exponential(a),), (a.shape[-2:],), a)[0]


def _exponential(a: Any) -> Any:
    """By scaling and squaring (Higham, 2005). The rules of products and solves give its derivatives."""

    def every_other_term(first: Any) -> Any:
        c = _PADE[first::2]
        high = sixth @ (c[6] * sixth + c[5] * fourth + c[4] * square)
        return stored(
            high + c[3] * sixth + c[2] * fourth + c[1] * square + c[0] * np.eye(len(a), dtype=a.dtype)
        )

    size = np.linalg.norm(a, 1)
    halvings = math.ceil(math.log2(size / _PADE_REACH)) if _PADE_REACH < size < math.inf else 0
    a = stored(a * math.ldexp(1.0, -halvings))
    square = a @ a
    fourth = square @ square
    sixth = fourth @ square
    even, odd = every_other_term(0), a @ every_other_term(1)
    power = np.linalg.solve(even - odd, even + odd)
    for _ in range(halvings):
        power = power @ power
    return power


@implements("scipy.linalg.block_diag")
def block_diag(*arrs: Any) -> Any:
    blocks = tuple(stored(np.atleast_2d(block)) for block in arrs)
    if not blocks or any(block.ndim > 2 for block in blocks):
        refuse("block_diag takes one or more matrices here", "for a stack of them, write a loop")
    shape = tuple(sum(block.shape[axis] for block in blocks) for axis in (0, 1))
    whole, i, j = allocate(shape, np.result_type(*blocks)), 0, 0
    for block in blocks:
        whole[i : i + len(block), j : j + block.shape[1]] = block
        i, j = i + len(block), j + block.shape[1]
    return whole


@implements("scipy.linalg.toeplitz")
def toeplitz(c: Any, r: Any = None) -> Any:
    column, row = stored(c), stored(c if r is None else r)
    if column.ndim != 1 or row.ndim != 1:
        refuse("toeplitz takes vectors here", "for a stack of them, write a loop")
    line = stored(np.concatenate((column[::-1], row[1:])))
    return tabulate((len(column), len(row)), lambda i, j: line[len(column) - 1 - i + j])
