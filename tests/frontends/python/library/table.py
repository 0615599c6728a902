"""The library, as expressions. A function has a row if an expression here calls it.

Rows are separated by semicolons, and a group is compiled as one program. A row that starts with `!` has
its value compared but not its derivatives: it is a step, or another row runs the same code.
"""

import math

# ---- Functions of the numbers `a` and `b`

NUMBERS = {
    "numpy, trigonometric": """
        np.sin(a); np.cos(a); np.tan(a); np.arcsin(a); np.arccos(a); np.arctan(a); np.arctan2(a, b);
        np.sinh(a); np.cosh(a); np.tanh(a); np.arcsinh(a); np.arccosh(a); np.arctanh(a);
        np.sinc(np.fmod(a, 64.0));
        np.degrees(a); np.radians(a); np.rad2deg(a); np.deg2rad(a); np.hypot(a, b)""",
    "numpy, powers": """
        np.exp(a); np.exp2(a); np.expm1(a); np.log(a); np.log2(a); np.log10(a); np.log1p(a); np.sqrt(a);
        np.cbrt(a); np.square(a); np.power(a, b); np.float_power(a, b); np.logaddexp(a, b);
        np.reciprocal(a + (a == 0))""",
    "numpy, arithmetic": """
        np.add(a, b); np.subtract(a, b); np.multiply(a, b); np.divide(a, b); np.negative(a); np.positive(a);
        np.conj(a); np.abs(a); np.fabs(a); np.copysign(a, b); np.maximum(a, b); np.minimum(a, b);
        np.fmax(a, b); np.fmin(a, b); np.clip(a, 1, b); np.clip(a, max=b); np.fmod(a, b);
        np.mod(a, b + (b == 0)); !np.floor_divide(a, b + (b == 0)); np.where(a > b, a, b * b);
        np.nan_to_num(a); np.nan_to_num(a, nan=1, posinf=2, neginf=3)""",
    "numpy, steps": """
        !np.floor(a); !np.ceil(a); !np.trunc(a); !np.fix(a); !np.rint(a); !np.round(a); !np.round(a, 2);
        !np.around(a // 2, -1); !np.sign(a); !np.heaviside(a, b); !np.isnan(a); !np.isinf(a); !np.isfinite(a);
        !np.isclose(a, b); !np.isclose(a, b, 0.5, 1, equal_nan=True); !np.less(a, b); !np.less_equal(a, b);
        !np.greater(a, b); !np.greater_equal(a, b); !np.equal(a, b); !np.not_equal(a, b);
        !np.logical_and(a, b); !np.logical_or(a, b); !np.logical_xor(a, b); !np.logical_not(a)""",
    "scipy.special": """
        special.erf(a); special.erfc(a); special.ndtr(a); special.expit(a); special.log_expit(a);
        special.logit(a); special.softplus(a); special.entr(a); special.xlogy(a, b); special.gamma(a);
        special.gammaln(a); special.digamma(a); special.psi(a); special.betaln(a, b); special.cbrt(a);
        special.exp2(a); special.expm1(a); special.log1p(a); special.xlog1py(a, b); special.log_ndtr(a)""",
    "math, smooth": """
        math.sin(a); math.cos(a); math.tan(a); math.asin(a); math.acos(a); math.atan(a); math.atan2(a, b);
        math.sinh(a); math.cosh(a); math.tanh(a); math.asinh(a); math.acosh(a); math.atanh(a); math.exp(a);
        math.exp2(a); math.expm1(a); math.log(a); math.log(a, b); math.log2(a); math.log10(a); math.log1p(a);
        math.sqrt(a); math.cbrt(a); math.pow(a, b); math.erf(a); math.erfc(a); math.gamma(a); math.lgamma(a);
        math.degrees(a); math.radians(a)""",
    "math, others": """
        math.fabs(a); math.copysign(a, b); math.fmod(a, b); math.remainder(a, b); math.hypot(a, b);
        math.hypot(a, b, 1); math.dist((a, b), (b, 1)); math.ldexp(a, 3); !math.ldexp(a, -2050);
        !math.ldexp(a, 2**40); math.modf(a)[0]; !math.modf(a)[1]; math.fsum((a, b, 1e-30, -1.0 * a));
        math.prod((a, b), start=1.5); !math.isclose(a, b, rel_tol=0.5); !math.isnan(a); !math.isinf(a);
        !math.isfinite(a); !math.floor(a % 200); !math.ceil(a % 200); !math.trunc(float(a % 200));
        !round(float(a), 2); !round(float(a), -1); !round(float(a), 400); !round(a, 2)""",
}
INTEGERS = """
    np.bitwise_and(a, b); np.bitwise_or(a, b); np.bitwise_xor(a, b); np.invert(a); np.left_shift(a, b % 70);
    np.right_shift(a, b % 70); np.fmod(a, b); math.gcd(a, b); math.comb(a % 60, b); math.factorial(a % 21);
    math.isqrt(a); round(int(a) * 5, -1); round(int(a), 1)"""

# Each is tried as `a` with each as `b`.
EDGES = {
    "float64": "0 -0.0 1e-310 1e-200 1e-9 0.001 0.3 0.50000001 1 -1 2 -3 2.675 -7.5 25 50 -50 710 -745 1e13"
    " 1e200 -1e200 1e307 inf -inf nan",
    "float32": "0 1e-30 4e-4 0.3 1 -1 2.5 -3 20 -100 1e30 inf -inf nan",
    "uint8": "0 1 3 100 200 255",
    "int64": "0 1 2 -1 -3 7 12 1001",
}
# Where SciPy overflows or loses its digits, or has a convention of its own for what is undefined.
UNRELIABLE = {
    "special.gammaln(a)": lambda a, b: 0 < a < 1e-308 or a == -math.inf,
    "special.betaln(a, b)": lambda a, b: (
        min(a, b) > 1e100 or any(0 < t < 1e-308 or not t > -1e16 for t in (a, b))
    ),
}
# Relative; otherwise a few units in the last place.
TOLERANCES = {"special.betaln(a, b)": 1e-6, "special.log_ndtr(a)": 1e-11}
# Where derivatives are compared, unless the function has none there.
POINTS = [
    (0.0, 0.7),
    (1e-9, 2.0),
    (-4e-4, 3.0),
    (0.3, -1.7),
    (0.33, 0.0),
    (0.50000001, 1.3),
    (0.999999, 0.4),
    (-0.8, -2.6),
    (1.4616321, 30.0),
    (2.7, 2.1),
    (-20.5, 6.1),
    (50.5, 40.25),
    (-45.25, 0.35),
    (1e13, 2.3),
]

# ---- Functions of arrays: `A` is 2 by 3, `x` holds its six numbers, and `v` and `w` are its rows

SETUP = """
    x, v, w, k = A.ravel(), A[0], A[1], np.array([2, 0, -1, 2])
    M = np.outer(v, w) + np.diag(w + 3)
"""
ARRAYS = {
    "indexing": """
        x[::-2]; x[5:1:-1]; x[-100:100]; x[4:2]; A[1]; A[:, 1]; A[..., None]; A.T[1:]; x[k]; A[:, k];
        A[[0, 1], [2, 0]]; !A[A > 1]; !A[v[:2] > 1]; A[1, k]; x.reshape(1, 2, 3)[0, :, k]; (2 * x)[1:];
        A[-1, -2]; A * 2; A * 0.5; A + v; A / 3; A * np.ones(1); !~(A > 0) | (A > 1); !k // -2; 2.0 ** v""",
    "reshaping": """
        A.reshape(2, 3, 1); !A.reshape(1, 2, 1, 3); A.reshape(3, 2); np.reshape(A, -1); A.T.reshape(-1);
        !A.T.reshape(3, 1, 2); A[:, :2].reshape(4); A[:, ::2].reshape(2, 2, 1); !A[:, :1].reshape(2);
        !A[:0].reshape(3, 0); np.ravel(A); A.T.ravel(); !A[:1, :1].ravel(); A[:, 0].ravel(); A.flatten();
        np.squeeze(v[None]); A[:1].squeeze(0); np.expand_dims(v, 1); np.atleast_1d(v); np.atleast_2d(v)""",
    "views": """
        np.transpose(A); A.transpose(1, 0); A.mT; np.swapaxes(A, 0, 1); A.swapaxes(-1, 0); np.flip(A);
        np.flip(A, 1); np.flipud(A); np.fliplr(A); np.broadcast_to(v, (2, 3)); np.moveaxis(A[None], 0, -1);
        np.split(x, 3)[1]; np.split(A, [1], 1)[1]; np.diagonal(A); A.diagonal(1); np.diag(A, -1);
        np.einsum('ij->ji', A); np.einsum('ii->i', A[:, 1:]); np.einsum('i', v); np.real(A); A.conj();
        np.linalg.matrix_power(A[:, 1:], 1); np.diff(A, 0)""",
    "converting": """
        np.array(A); np.array(A, copy=None); np.copy(A); A.copy(); np.asarray(A); np.asanyarray(A);
        !np.asarray(A, float); np.ascontiguousarray(A); !A.astype(float); !np.astype(A, float, copy=False);
        !np.float64(A); !np.float32(A); !(k * 1.1).astype(int); !np.array(range(3)); np.array([v, w]);
        np.array([[x[0], 1.5], [2, x[1]]]); !np.fromiter((t for t in x), float); np.array(A.tolist());
        v[:1].item(); !np.shape(A); !np.size(A, 1); !np.ndim(A); !np.isscalar(v[0]); !np.finfo(float).eps;
        !np.iinfo(np.int8).max; !np.zeros(1, np.result_type(A, 1.5));
        !np.zeros(1, np.promote_types(int, bool)); !np.array([i + 2 * j for i, j in np.ndindex(A.shape)])""",
    "parts of real numbers": """
        !np.imag(A); !A.imag; !v[0].imag; A.conjugate(); !np.angle(A); !np.iscomplex(A); !np.isreal(A);
        !np.iscomplexobj(A); !np.isrealobj(A)""",
    "sums": """
        A.sum(); A.sum(0); A.sum(-1, keepdims=True); np.sum(A, (0, 1)); np.sum(A, ()); np.sum(A[:0], 0);
        !np.sum(A, where=A > 1); np.sum(A, 1, initial=2, where=v > 1); !np.sum(k * 50, dtype=np.int8);
        !np.sum(A > 0); np.nansum(A, 0); A.prod(1); np.prod(A, initial=2, where=A > 1); np.cumsum(A);
        A.cumsum(1); !np.cumsum(k * 50, 0, np.int8); A.cumprod(0); np.cumprod(v); np.trapezoid(v, w);
        np.trapezoid(A, dx=0.5, axis=0)""",
    "statistics": """
        A.mean(); np.mean(A, axis=(0, 1), keepdims=True); !np.mean(A, 1, where=A > 1); !k.mean();
        !np.mean(A, 0, float); np.var(x); A.var(0, keepdims=True); A.std(1, ddof=1); np.std(A);
        np.average(A); np.average(v, weights=w); np.average(A, 0, x[:2], keepdims=True); !np.median(x);
        np.median(A, 1); !np.gradient(x[:4]);
        !np.median(v[:2]); np.bincount(abs(k), x[:4]); !np.bincount(abs(k), minlength=5)""",
    "extremes": """
        A.max(1); np.max(A, keepdims=True); np.amax(A, initial=2); np.max(A, 0, initial=0, where=A < 2);
        !np.max(A[:0]); A.min(0); np.min(x); np.amin(A[:0], initial=1); np.ptp(A, 1); !np.argmax(A, 0);
        !A.argmax(); !x.argmin(); !np.argmin(A, 1, keepdims=True); np.maximum.accumulate(x);
        np.minimum.accumulate(A, 1); A.clip(1, 2); np.maximum(v, w); !A.round(1)""",
    "tests": """
        !np.any(x > 2); !A.any(0, where=A < 1); !(A > 0).all(1); !np.all(A > 1, where=A > 1);
        !np.count_nonzero(A, 1); !np.allclose(v, w); !np.allclose(A, A, equal_nan=True);
        !np.array_equal(v, v); !np.array_equal(v, x); !np.nonzero(A > 0)[1]; !v.nonzero()[0];
        !np.flatnonzero(A); !np.where(v)[0]; !arctangents(A)""",
    "sorting": """
        np.sort(x); np.sort(A, 0, kind='stable'); !np.sort(A, None); !np.argsort(A, stable=True);
        !x.argsort(kind='stable'); !np.searchsorted(np.sort(x), v); !np.sort(x).searchsorted(w[0], 'right');
        np.interp(x, [-1, 0, 2], v); np.interp([0, 0.5, 1, 2, 3], [0, 1, 2], v, right=7);
        !np.interp([0.5, 1, 2.5, 3.5, 4, 4.5], np.arange(6), x)""",
    "creation": """
        !np.zeros((2, 1)); !np.empty(0); !np.ones(3, int); np.full(2, x[0]); np.full((2, 3), v);
        !np.zeros_like(A); !np.empty_like(A, shape=0); !np.ones_like(k); !np.full_like(A, 3, float);
        !np.arange(1, 7, 2); !np.arange(0, 1, 0.3); !np.eye(2, 3, 1); !np.identity(2, int); !np.tri(2, 3, 1);
        np.tril(M); np.triu(A, 1); np.diag(v, 1); !np.tril_indices(3)[1]; !np.triu_indices(2, 1, 3)[1];
        !np.diag_indices(2)[0]; np.meshgrid(v, w[:2])[0]; np.meshgrid(v, w, indexing='ij')[1]; np.vander(v);
        np.vander(v, 2, True)""",
    "ranges": """
        np.linspace(1.0 * k[0], 3 + np.tanh(np.float64(x[1])), 4); !np.linspace(-3, 3, 5, dtype=int);
        !np.linspace(0, 1, 4, False, True)[1]; !np.linspace(0, 1, 1, retstep=True)[1];
        np.logspace(0, np.tanh(np.float64(x[0])), 3, base=2); !np.geomspace(1e-300, 1e300, 3);
        !np.geomspace(-1, -1000, 3, False); np.geomspace(1, 2 + np.tanh(np.float64(x[0])), 4)""",
    "joining": """
        np.concatenate([v, [1.0], w]); !np.concatenate((A, A), None); !np.concatenate([A]);
        np.stack([v, w], 1); np.vstack([A, v]); np.hstack([v, x[0]]); np.column_stack([v, w]);
        np.append(v, 2); !np.append(A, A, 1); np.delete(x, 1); np.delete(A, [0, -1], 1);
        np.insert(v, 1, x[5]); np.take(x, k); A.take(1, 1)""",
    "picking": """
        np.take_along_axis(A, k[None, :3] % 2 - 1, 0); np.take_along_axis(A, k[None], axis=-1);
        A[np.ix_(k % 2, k[:2])]; !np.indices((2, len(v))); !np.argwhere(A > 1); np.nanmean(A, 1);
        np.array([a * i * j for (i, j), a in np.ndenumerate(A)]); np.select([v > 1, w > 0], [v, w * w], -1.0);
        np.array_split(x, 4)[1]; np.hsplit(A, [1])[1]; !np.vsplit(A, [1])[1]; np.dstack((A, A * A));
        !np.dstack([v, w])""",
    "shifting": """
        np.roll(x, 2); np.roll(A, -1, 1); !np.roll(A, 0); np.pad(v, 1); !np.pad(v, (0, 1), constant_values=3);
        np.pad(A, ((1, 0), (0, 2)), 'edge'); np.pad(v, 4, 'reflect'); np.pad(v, 2, 'wrap'); np.diff(x, 2);
        np.diff(A, axis=0); np.diff(v, prepend=w); np.tile(v, 2); !np.tile(A, 1); np.repeat(v, 2);
        A.repeat([2, 1], 0); np.gradient(x); np.gradient(A, 0.5, axis=0)""",
    "writing": """
        written(A, lambda B: B.fill(x[1])); written(A, lambda B: np.copyto(B, w));
        written(A, lambda B: np.fill_diagonal(B, x[5])); written(A, lambda B: B.sort(0));
        written(v, lambda B: np.add.at(B, k, x[:4])); written(A, lambda B: np.multiply(A, v, out=B));
        written(A, lambda B: np.divide(v, A - x[1], out=B, where=A != x[1]))""",
    "exponential sums": """
        special.logsumexp(A); special.logsumexp(A, axis=1, keepdims=True); !special.logsumexp(x[:0]);
        special.logsumexp(A, 1, np.array([0, 0.5, 2])); special.logsumexp(v, b=w * w);
        !special.softmax(1.0 * x); special.softmax(1.0 * A, 0); special.log_softmax(1.0 * A, 1)""",
    "products": """
        A @ v; np.matmul(A, M); v[:2] @ A; v @ w; !A.T @ A; !np.dot(A, A.T); v.dot(2); !k @ k; np.vdot(A, A);
        np.inner(A, v); !x.reshape(2, 1, 3) @ M; A @ x.reshape(2, 3, 1); np.trace(M); A.trace(1);
        np.cross(v, w); !np.linalg.cross(A, A[::-1]); np.outer(v, w)""",
    "contractions": """
        np.einsum('ij,kj->ik', A, M); np.einsum('ii', M); np.einsum('ij->j', A, optimize=True);
        np.tensordot(A, M, 1); np.kron(v, w); np.kron(A, v); np.kron(2.0, v); np.convolve(x, v, 'same');
        !np.convolve(v, x, 'valid'); np.convolve(v, w); np.polyval(v, w); !np.polyval(v, 2);
        np.subtract.outer(v, w);
        np.add.outer(A, v)""",
    "norms": """
        np.linalg.norm(x); np.linalg.norm(A, axis=1); np.linalg.norm(v, 1); np.linalg.norm(v, np.inf);
        np.linalg.norm(v, -np.inf); np.linalg.norm(v[:0], np.inf); np.linalg.norm(A, 3, 0, True);
        !np.linalg.norm(v, 0); np.linalg.norm(A, 'fro'); np.linalg.norm(A, 1); np.linalg.norm(A, np.inf);
        np.linalg.norm(v, 2); linalg.norm(np.nan_to_num(v));
        !linalg.norm(np.nan_to_num(v * np.float64(1e200)) / 9); linalg.norm(np.nan_to_num(A), 1, 0)""",
}
# LAPACK makes no promises about infinities and NaN, so these see finite numbers only.
SOLVERS = """
    np.linalg.solve(M, v); np.linalg.det(M); np.linalg.inv(M); np.linalg.slogdet(M)[1];
    !np.linalg.slogdet(M).sign; np.linalg.cholesky(1.0 * A @ A.T);
    !np.linalg.cholesky(1.0 * A @ A.T, upper=True);
    np.linalg.matrix_power(M, 3); !np.linalg.matrix_power(1.0 * M, -2); !np.linalg.matrix_power(M, 0);
    !linalg.solve(M, A.T); !linalg.det(M); !linalg.inv(M); linalg.solve_triangular(M, v, lower=True)"""
# Their derivatives are in tests/rules/test_decompositions.py, or follow from those of the rows above.
FINITE = {
    "solvers": SOLVERS,
    "stacks": """
        !np.linalg.solve(np.stack((M, M.T)), v); !np.linalg.solve(M, np.stack((A.T, -A.T)));
        !np.linalg.slogdet(np.stack((M, -M)))[0]; !np.linalg.det(M[None, None]);
        !np.linalg.cholesky((M @ M.T)[None], upper=True); !np.linalg.eigvalsh(np.stack((M, M.T)), 'U');
        !np.linalg.svdvals(np.stack((A, A * A))); !np.linalg.qr(A[None], 'r');
        !linalg.expm(M[None]).copy()""",
    "decompositions": """
        !np.linalg.eigh(M).eigenvectors; !np.linalg.svd(A).Vh; !np.linalg.qr(A[:1].T, 'complete').Q;
        !np.linalg.pinv(A); !np.linalg.lstsq(A.T, v * v)[1]; !np.polyfit(v, w, 1); !np.linalg.matrix_rank(A);
        !np.linalg.cond(M); !np.linalg.norm(A, 'nuc'); !np.linalg.multi_dot([A, M, v])""",
    "scipy.linalg": """
        !linalg.eigh(M, lower=False)[1]; !linalg.eigvalsh(M, M @ M.T, subset_by_index=[1, 2]);
        !linalg.svd(A, False)[0]; !linalg.svdvals(A); !linalg.qr(A.T, mode='economic')[1];
        !linalg.lstsq(A.T, v * v)[1]; !linalg.pinv(A); !np.triu(linalg.cho_factor(A @ A.T)[0]);
        !linalg.cho_solve((M, True), v); !linalg.cholesky(A @ A.T); !linalg.solve(M, v, assume_a='sym');
        !linalg.solve_triangular(M, v, 'T', unit_diagonal=True); !linalg.block_diag(A, v);
        !linalg.toeplitz(v, x)""",
    "summaries": """
        !np.cov(A); !np.cov(v, w, ddof=0, aweights=v * v); !np.corrcoef(A, rowvar=False); !np.histogram(A)[0];
        !np.histogram(A, 2, (-1, 2), True, A * A)[0]; !np.quantile(A, 0.3); !np.percentile(A, [10, 100], 1);
        !np.mgrid[0:2, 1:2:3j]; !np.ogrid[:2, 1:2:0.25][1]; !np.r_[1.0, v, 0:2]; !np.c_[v, w];
        !np.ndarray((2, 0), np.float32); !np.block([[A, A], [v, w]]); !np.diag_indices_from(M)[0];
        !np.tril_indices_from(A)[1]; !np.triu_indices_from(A, 1)[1]""",
}

ORDINARY = [[0.7, -1.3, 0.4], [2.1, -0.6, 1.5]]
BYTES = [[200, 100, 3], [255, 7, 130]]
AWKWARD = [
    [[0, -50, -700], [1e100, 1e100, -1e100]],
    [["-inf", 1, 2], ["-inf", "-inf", "-inf"]],
    [[4, 6, "nan"], [3, "inf", 0]],
    [[0, 0, 0], [0, 0, 0]],
]
# Every group is run on float64 arrays in C order. These are also run on others.
ALSO = {
    "strided": ("reshaping", "views", "converting"),
    "float32": ("sums", "statistics", "exponential sums"),
    "uint8": ("sums", "statistics", "extremes", "contractions"),
}
