"""Each expression gives NumPy's value, and the gradient of all the floats in a group is right."""

import numpy as np
import pytest

from tests.frontends.python.reference import check

SETUP = """
import scipy.linalg, scipy.special as sp
def f(x):
    A, v, w = x.reshape(2, 3), x[:3], x[3:]
    M = np.outer(v, w) + np.diag(w + 3)
    k = np.array([2, 0, -1, 2])
"""
GROUPS = {
    "indexing": """
        x[::-2]; x[5:1:-1]; x[-100:100]; x[4:2]; A[1]; A[:, 1]; A[..., None]; A.T[1:]; x[k]; A[:, k];
        A[[0, 1], [2, 0]]; A[A > 0]; A[v[:2] > 0]; A[1, k]; x.reshape(1, 2, 3)[0, :, k]; (2 * x)[1:];
        A[-1, -2]""",
    "shapes": """
        A.T.reshape(-1); A.T.ravel(); x[::2].reshape(3, 1); A.flatten(); A.shape; x.size; A.ndim;
        np.swapaxes(A, 0, 1); np.expand_dims(v, 1); np.squeeze(v[None]); np.flip(A); np.atleast_2d(v);
        np.broadcast_to(v, (2, 3)); np.moveaxis(x.reshape(1, 2, 3), 0, -1); np.split(x, 3)[1]""",
    "sums": """
        A.sum(0); A.sum(-1, keepdims=True); np.mean(A, axis=(0, 1)); A.prod(1); np.var(x);
        A.std(1, ddof=1); np.cumsum(A); A.cumprod(0); np.sum(x > 0); np.average(v, weights=w);
        np.trapezoid(v, w); k.mean()""",
    "extremes": """
        A.max(1); np.min(x); np.argmax(A, 0); x.argmin(); np.ptp(x); np.any(x > 2); (A > 0).all(1);
        np.clip(x, -1, 1); np.maximum(v, w); np.count_nonzero(k); np.allclose(v, w);
        np.maximum.accumulate(x)""",
    "sorting": """
        np.sort(x); np.argsort(A); np.median(x); np.searchsorted(np.sort(x), 0.5); np.nonzero(A > 0)""",
    "creation": """
        np.zeros((2, 1)); np.ones(3, int); np.full(2, x[0]); np.arange(1, 7, 2); np.arange(0, 1, 0.3);
        np.linspace(x[0], x[1], 4); np.eye(2, 3, 1); np.array([[x[0], 1], [2, x[1]]]); np.array([v, w]);
        np.ones_like(k); np.tril(M); np.triu(M, 1); np.meshgrid(v, w[:2]); np.vander(v);
        np.array(range(3))""",
    "joining": """
        np.concatenate([v, [1.0], w]); np.stack([v, w], 1); np.vstack([A, v]); np.hstack([v, x[0]]);
        np.column_stack([v, w]); np.append(v, 2); np.delete(x, 1); np.insert(v, 1, x[5]); np.take(x, k)""",
    "shifting": """
        np.roll(x, 2); np.roll(A, -1, 1); np.pad(v, 1); np.pad(A, ((1, 0), (0, 2)), 'edge');
        np.pad(v, 4, 'reflect'); np.diff(x, 2); np.diff(A, axis=0); np.tile(v, 2); np.repeat(v, 2);
        np.gradient(x)""",
    "ufuncs": """
        np.tanh(x); np.log1p(x * x); np.arctan2(v, w); np.hypot(v, 2); np.sign(x); np.abs(x);
        np.square(x); np.logaddexp(v, w); np.floor(x); x % 0.45; x // 0.45; np.round(x / 3, 1);
        np.isnan(x); np.sinc(x); np.where(x > 0, x, 0); ~(x > 0) | (x > 1); 2 ** x; k ** 2; k // -2;
        k / 2; (x * 1.1).astype(int); np.sqrt(k * k)""",
    "special": """
        sp.expit(x); sp.erf(x); sp.gammaln(x * x); sp.logsumexp(A, axis=1); sp.softmax(x);
        sp.digamma(x * x); sp.log_softmax(A, 0); sp.xlogy(v, w * w)""",
    "products": """
        A @ v; A @ M; v[:2] @ A; v @ w; A.T @ A; np.dot(A, A.T); np.trace(M); np.cross(v, w); k @ k;
        x.reshape(2, 1, 3) @ M; A @ x.reshape(2, 3, 1)""",
    "contractions": """
        np.einsum('ij,kj->ik', A, M); np.einsum('ii', M); np.kron(v, w); np.convolve(x, v, 'same');
        np.polyval(v, w); np.interp(x, [-1, 0, 2], v); np.subtract.outer(v, w);
        np.bincount(abs(k), x[:4])""",
    "norms": """
        np.linalg.norm(x); np.linalg.norm(A, axis=1); np.linalg.norm(v, 1); np.linalg.norm(v, np.inf)""",
    "solvers": """
        np.linalg.solve(M, v); np.linalg.det(M); np.linalg.cholesky(M @ M.T); np.linalg.inv(M)""",
}


@pytest.mark.parametrize("group", GROUPS)
def test_values(group):
    check(f"{SETUP}    return ({GROUPS[group].replace(';', ',')})", gradient=False)


@pytest.mark.parametrize("group", GROUPS)
def test_gradients(group):
    terms = GROUPS[group].split(";")
    total = " + ".join(f"np.sum(np.sin(np.asarray({term}) + {k}))" for k, term in enumerate(terms))
    check(f"{SETUP}    return ({total})")


@pytest.mark.parametrize(
    "x",
    [
        np.arange(6, dtype=np.float32),
        np.arange(6, dtype=np.int32),
        np.arange(6) % 2 == 0,
        np.arange(24.0).reshape(4, 6).T[::-1, 1::2],
    ],
    ids=["float32", "int32", "bool", "strided"],
)
def test_types_follow_numpy(x):
    source = (
        "def f(x): return x * 2, x * 0.5, x + x, x / 3, x.sum(), x.mean(), x > 1, x * np.ones(1), x.max(0)"
    )
    check(source, x, gradient=False)
