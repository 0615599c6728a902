"""The library on mpmath's numbers, from the definitions. NumPy itself serves where it takes objects."""

from types import SimpleNamespace

import mpmath as mp
import numpy as np


class Overlay(SimpleNamespace):
    def __getattr__(self, name):
        return getattr(self.under, name)


def _real_cube_root(x):
    return mp.sign(x) * mp.cbrt(abs(x))


def _fmod(a, b):
    return a - b * int(a / b)


def _log_gamma(x):
    return mp.loggamma(x).real


def _length(*components):
    return mp.sqrt(sum(x * x for x in components))


def _norm(x, ord=None, axis=None, keepdims=False):
    if np.ndim(x) == 2 and axis is None and ord in (1, np.inf):
        return abs(x).sum(int(ord != 1)).max()
    if ord in (np.inf, -np.inf):
        return max(abs(x), default=0) if ord > 0 else min(abs(x))
    power = 2 if ord in (None, "fro") else ord
    return np.sum(abs(x) ** power, axis, keepdims=keepdims) ** (mp.mpf(1) / power)


def _interp(x, xp, fp, right=None):
    def at(t):
        k = min(max(sum(t >= each for each in xp), 1), len(xp) - 1)
        share = min(max((t - xp[k - 1]) / mp.mpf(xp[k] - xp[k - 1]), 0), 1)
        return right if right is not None and t > xp[-1] else fp[k - 1] + share * (fp[k] - fp[k - 1])

    return [at(t) for t in x]


def _gradient(f, spacing=1, axis=0):
    return np.tensordot(np.gradient(np.eye(f.shape[axis]), spacing, axis=0), f, 1)


def _on_matrix(function):
    def on_array(a):
        result = function(mp.matrix(a.tolist()))
        return np.array(result.tolist()) if isinstance(result, mp.matrix) else result

    return on_array


def _logsumexp(a, axis=None, b=1, keepdims=False):
    return _log(np.sum(b * _exp(a), axis, keepdims=keepdims))


def _log_softmax(x, axis=None):
    return x - _logsumexp(x, axis, keepdims=True)


_exp, _log, _inv, _det = (
    np.vectorize(mp.exp),
    np.vectorize(mp.log),
    _on_matrix(mp.inverse),
    _on_matrix(mp.det),
)
_COMMON = {
    "cbrt": _real_cube_root,
    "exp2": lambda x: 2**x,
    "log2": lambda x: mp.log(x, 2),
    "fabs": abs,
    "fmod": _fmod,
    "hypot": _length,
    "copysign": lambda a, b: abs(a) * mp.sign(b),
}
_SAME = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
_LINALG = {
    "norm": _norm,
    "inv": _inv,
    "det": _det,
    "solve": lambda a, b: _inv(a) @ b,
    "solve_triangular": lambda a, b, lower: _inv(np.tril(a) if lower else np.triu(a)) @ b,
    "slogdet": lambda a: (mp.sign(_det(a)), mp.log(abs(_det(a)))),
    "cholesky": _on_matrix(mp.cholesky),
    "matrix_power": lambda a, n: np.linalg.matrix_power(_inv(a) if n < 0 else a, abs(n)),
}

NAMES = {
    "math": Overlay(
        under=mp,
        **_COMMON,
        pow=mp.power,
        lgamma=_log_gamma,
        remainder=lambda a, b: a - b * mp.nint(a / b),
        dist=lambda p, q: _length(*np.subtract(p, q)),
        modf=lambda x: (_fmod(x, 1), int(x)),
        prod=lambda items, start: start * mp.fprod(items),
    ),
    "np": Overlay(
        under=np,
        **_COMMON,
        **{
            name: getattr(mp, name)
            for name in [*_SAME, "expm1", "log10", "log1p", "sqrt", "degrees", "radians"]
        },
        **{f"arc{name}": getattr(mp, f"a{name}") for name in [*_SAME, "tan2"]},
        exp=mp.exp,
        log=mp.log,
        sinc=mp.sincpi,
        rad2deg=mp.degrees,
        deg2rad=mp.radians,
        float_power=mp.power,
        float64=mp.mpf,
        logaddexp=lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
        nan_to_num=lambda x, **_: x,
        std=lambda a: mp.sqrt(np.var(a)),
        linspace=lambda a, b, n: np.array(mp.linspace(a, b, n)),
        logspace=lambda a, b, n, base: base ** np.array(mp.linspace(a, b, n)),
        geomspace=lambda a, b, n: a * (b / a) ** np.array(mp.linspace(0, 1, n)),
        bincount=lambda places, weights: np.eye(max(places) + 1)[places].T @ weights,
        interp=_interp,
        gradient=_gradient,
        linalg=Overlay(under=np.linalg, **_LINALG),
    ),
    "special": Overlay(
        under=mp,
        **_COMMON,
        ndtr=mp.ncdf,
        log_ndtr=lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)),
        xlog1py=lambda x, y: x * mp.log1p(y),
        expit=lambda x: 1 / (1 + mp.exp(-x)),
        log_expit=lambda x: -mp.log1p(mp.exp(-x)),
        logit=lambda p: mp.log(p / (1 - p)),
        softplus=lambda x: mp.log1p(mp.exp(x)),
        entr=lambda x: -x * mp.log(x),
        xlogy=lambda x, y: x * mp.log(y),
        gammaln=_log_gamma,
        psi=mp.digamma,
        betaln=lambda a, b: _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b),
        logsumexp=_logsumexp,
        log_softmax=_log_softmax,
        softmax=lambda x, axis=None: _exp(_log_softmax(x, axis)),
    ),
    "linalg": SimpleNamespace(**_LINALG),
}
STEP = mp.mpf(2) ** -130
DIGITS = 200  # A second difference loses 80, and a tail may hide behind a 1.


@mp.workdps(DIGITS)
def derivatives(f, x, direction):
    """The gradient of the scalar `f`, and its Hessian times `direction`. None where `f` is not smooth."""
    exact = np.vectorize(mp.mpf, otypes=[object])
    centre, gradient, curvature = exact(x), np.zeros(x.shape), np.zeros(x.shape)
    try:
        for index in np.ndindex(x.shape):
            unit = np.zeros(x.shape)
            unit[index] = 1
            corners = [f(centre + exact(i * unit + j * direction) * STEP) for i in (1, -1) for j in (1, -1)]
            gradient[index] = float(np.dot(corners, [1, 1, -1, -1]) / (4 * STEP))
            curvature[index] = float(np.dot(corners, [1, -1, -1, 1]) / (4 * STEP**2))
            # At a kink, a jump or a pole, a difference is about 1 / STEP.
            size = abs(corners[0])
            if not size < 1e300 or max(abs(gradient[index]), abs(curvature[index])) > 1e24 * (1 + size):
                return None
    except (TypeError, ZeroDivisionError, OverflowError):  # A complex number, a pole, or far too large.
        return None
    return gradient, curvature
