"""Eigenvalues, singular values, QR, and what is built on them, as `np.linalg` has them."""

import math
from typing import Any, NamedTuple

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.custom import stop_gradient
from enzbench.frontends.python.library.linear_algebra import cholesky, norm
from enzbench.frontends.python.library.primitives import (
    allocate,
    fixed,
    float_type,
    refuse,
    require_one_of,
    several,
    stored,
)
from enzbench.frontends.python.library.products import converted, require_fit
from enzbench.frontends.python.library.routines import run_routine, shown_as
from enzbench.frontends.python.library.stacks import for_each_matrix, matrices, mirrored, squares

_PINV_CUTOFF = 1e-15


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


def _room(name: Any, like: Any, *shape: Any) -> Any:
    return shown_as(allocate(shape, like.dtype), name)


def eigen(routine: Any, a: Any, is_lower: Any) -> Any:
    def of_one(a: Any) -> Any:
        values, vectors = _room("eigenvalues", a, n), _room("eigenvectors", a, n, n)
        run_routine(routine, values, vectors, shown_as(stored(mirrored(a, is_lower)), "symmetric"))
        if np.isnan(values).any():
            raise np.linalg.LinAlgError("Eigenvalues did not converge")
        return values, vectors

    a = squares(a)
    n = a.shape[-1]
    return EighResult(*for_each_matrix(of_one, ((n,), (n, n)), a))


@implements(np.linalg.eigh)
def eigh(a: Any, UPLO: Any = "L") -> Any:
    require_one_of(UPLO, ("L", "U", "l", "u"))
    return eigen("eigh", a, True) if UPLO in ("L", "l") else eigen("eigh_upper", a, False)


@implements(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    return eigh(a, UPLO).eigenvalues


def _thin_svd(a: Any) -> Any:
    (m, n), k = a.shape, min(a.shape)
    u, values, vh = _room("U", a, m, k), _room("S", a, k), _room("Vh", a, k, n)
    if not np.isfinite(a).all():  # LAPACK might never return.
        raise np.linalg.LinAlgError("SVD did not converge")
    run_routine("svd", values, u, vh.T, a)
    if np.isnan(values).any():
        raise np.linalg.LinAlgError("SVD did not converge")
    return u, values, vh


def _completed(thin: Any, square: Any) -> Any:
    """`square`, whose other columns follow the `thin` ones by turning as little as they can."""
    k = thin.shape[1]
    if k == len(thin):
        return thin
    others = stored(square[:, k:] - thin @ (thin.T @ square[:, k:]))
    run_routine("lower_solve", others.T, cholesky(others.T @ others))
    run_routine("any_basis", others, allocate((len(thin) - k,), thin.dtype))
    return stored(np.hstack((thin, others)))


def _full_svd(a: Any) -> Any:
    (u, values, vh), (m, n) = _thin_svd(a), a.shape
    if m == n:
        return u, values, vh
    left, right = stored(np.eye(m, dtype=a.dtype)), stored(np.eye(n, dtype=a.dtype))
    run_routine("svd_bases", left, right, a)
    return _completed(u, left), values, _completed(vh.T, right).T.copy()


@implements(np.linalg.svd)
def svd(a: Any, full_matrices: Any = True, compute_uv: Any = True) -> Any:
    a = matrices(a)
    (m, n), k = a.shape[-2:], min(a.shape[-2:])
    if not fixed(compute_uv, "`compute_uv`"):
        return for_each_matrix(lambda a: (_thin_svd(a)[1],), ((k,),), a)[0]
    if fixed(full_matrices, "`full_matrices`"):
        return SVDResult(*for_each_matrix(_full_svd, ((m, m), (k,), (n, n)), a))
    return SVDResult(*for_each_matrix(_thin_svd, ((m, k), (k,), (k, n)), a))


@implements(np.linalg.svdvals)
def svdvals(x: Any) -> Any:
    return svd(x, compute_uv=False)


def _thin_qr(a: Any) -> Any:
    """The columns beyond a square have no say in Q."""
    (m, n), k = a.shape, min(a.shape)
    q, r = _room("Q", a, m, k), _room("R", a, k, k)
    run_routine("qr", q, r, a[:, :k])
    return q, r if k == n else stored(np.hstack((r, q.T @ a[:, k:])))


def _full_qr(a: Any) -> Any:
    (q, r), (m, n) = _thin_qr(a), a.shape
    if m <= n:
        return q, r
    square = stored(np.eye(m, dtype=a.dtype))
    run_routine("qr_basis", square, a)
    return _completed(q, square), stored(np.vstack((r, allocate((m - n, n), a.dtype))))


@implements(np.linalg.qr)
def qr(a: Any, mode: Any = "reduced") -> Any:
    require_one_of(mode, ("reduced", "complete", "r"))
    a = matrices(a)
    (m, n), k = a.shape[-2:], min(a.shape[-2:])
    if mode == "complete":
        return QRResult(*for_each_matrix(_full_qr, ((m, m), (m, n)), a))
    q, r = for_each_matrix(_thin_qr, ((m, k), (k, n)), a)
    return r if mode == "r" else QRResult(q, r)


def usual_cutoff(a: Any) -> Any:
    return max(a.shape[-2:]) * np.finfo(a.dtype).eps


def pseudo_inverse(a: Any, relative: Any, absolute: Any = 0, *, is_chosen: Any) -> Any:
    """With the rank and the singular values. The rule for a constant rank does not mind if values repeat.

    If the cutoff `is_chosen` by the user, what it cuts off may be more than rounding.
    """

    def inverted(u: Any, values: Any, vh: Any) -> Any:
        return (vh[:rank].T / values[:rank]) @ u[:, :rank].T

    u, values, vh = _thin_svd(a)
    largest, k = np.max(values, initial=0), len(values)
    rank = np.count_nonzero(values > absolute + relative * largest)
    x = inverted(*stop_gradient((u, values, vh)))
    if is_chosen and rank < k and values[rank] > 8 * usual_cutoff(a) * largest:
        u, _, _ = _thin_svd(a)  # Without values that are used, only a tie at the cutoff matters.
        a = u[:, :rank] @ (u[:, :rank].T @ a)
    inverse, tall = (x, a) if len(a) >= len(x) else (x.T, a.T)
    run_routine("pseudo_inverse", inverse, _room("G", a, k, k), tall)
    return x, rank, values


def pseudo_inverses(a: Any, cutoff: Any, absolute: Any, is_chosen: Any) -> Any:
    def of_one(a: Any) -> Any:
        return pseudo_inverse(
            a, usual_cutoff(a) if cutoff is None else cutoff, absolute, is_chosen=is_chosen
        )[:1]

    a = matrices(a)
    return for_each_matrix(of_one, (a.mT.shape[-2:],), a)[0]


@implements(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, *, rtol: Any = _PINV_CUTOFF) -> Any:
    cutoff = rtol if rcond is None else rcond
    return pseudo_inverses(a, cutoff, 0, cutoff is not None and cutoff > _PINV_CUTOFF)


def least_squares(a: Any, b: Any, cutoff: Any) -> Any:
    """A negative cutoff stands for the type's precision."""
    a, b = several(a), several(b)
    if a.ndim != 2 or b.ndim > 2:
        refuse(
            "least squares takes one matrix, and a vector or a matrix", "for a stack of them, write a loop"
        )
    a, b = converted(a, float_type(a, b)), converted(b, float_type(a, b))
    require_fit(len(a), len(b))
    relative = usual_cutoff(a) if cutoff is None else np.finfo(a.dtype).eps if cutoff < 0 else cutoff
    inverse, rank, values = pseudo_inverse(a, relative, is_chosen=cutoff is not None and cutoff > 0)
    x = inverse @ b
    residuals = stored(np.atleast_1d(np.sum((a @ x - b) ** 2, 0)))
    return x, residuals[: len(residuals) * int(rank == len(x) < len(a))], rank, values


@implements(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    return least_squares(a, b, rcond)


@implements(np.polyfit)
def polyfit(x: Any, y: Any, deg: Any) -> Any:
    powers = stored(np.vander(1.0 * x, deg + 1))
    sizes = stored(stop_gradient(norm(powers, axis=0)))  # Columns of one length are better conditioned.
    return (lstsq(powers / sizes, y)[0].T / sizes).T


@implements(np.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Any = None) -> Any:
    a = matrices(A)
    values = svdvals(a)
    least = np.max(values, -1, keepdims=True, initial=0) * usual_cutoff(a) if tol is None else tol
    return np.count_nonzero(values > least, -1)


@implements(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    if p is not None and fixed(p, "the norm") != 2:
        return norm(x, p, (-2, -1)) * norm(np.linalg.inv(x), p, (-2, -1))
    values = svdvals(x)
    least = np.min(values, -1)
    return np.where(least == 0, math.inf, np.max(values, -1) / least)
