"""The distributions of vectors."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import elementwise
from enzbench.frontends.python.library.primitives import cast_to, refuse, stored
from enzbench.frontends.python.library.routines import run_routine
from enzbench.frontends.python.library.special import LOG_ROOT_TAU, xlogy
from enzbench.frontends.python.library.stats.families import Family, exp_of


class Multivariate(Family):
    logpdf: Any

    def pdf(self, x: Any, *parameters: Any) -> Any:
        return exp_of(self.logpdf(x, *parameters))


class Normal(Multivariate, name="multivariate_normal"):
    """The last axis of `x` holds a point, unless the mean and the covariance are single numbers."""

    defaults = ("mean", None), ("cov", 1), ("allow_singular", False)

    def logpdf(self, x: Any, mean: Any, cov: Any, allow_singular: Any) -> Any:
        x, cov = stored(cast_to(x, float)), stored(cast_to(cov, float))
        centre = stored(cast_to(0 if mean is None else mean, float))
        if centre.ndim > 1 or cov.ndim > 2:
            refuse("the mean is one vector, and the covariance one matrix", "for several, write a loop")
        if x.ndim == 0 or centre.ndim == cov.ndim == 0:
            x = stored(np.expand_dims(x, -1))
        n = x.shape[-1]
        for length in (*centre.shape, *cov.shape):
            if length != n:
                raise ValueError(f"the points have {n} components, but the distribution has {length}")
        offsets = stored(np.reshape(x - centre, (math.prod(x.shape[:-1]), n)))
        squares, log_volume = _whitened(offsets, cov, allow_singular)
        return np.reshape(-0.5 * squares - (log_volume + n * LOG_ROOT_TAU), x.shape[:-1])


def _whitened(offsets: Any, cov: Any, allow_singular: Any) -> Any:
    """The squared distance of each row, which is overwritten, and half the logarithm of the determinant."""
    if cov.ndim < 2:
        variances = np.broadcast_to(cov, offsets.shape[1])
        squares, deviations = np.sum(offsets * offsets / variances, 1), stored(np.sqrt(variances))
    else:
        low = stored(cov.copy())
        run_routine("cholesky", low)
        run_routine("lower_solve", offsets.T, low)
        squares, deviations = np.sum(offsets * offsets, 1), stored(np.diagonal(low).copy())
    if not np.all(deviations > 0):
        if allow_singular:
            raise np.linalg.LinAlgError("compiled code takes no singular covariance; add to its diagonal")
        raise np.linalg.LinAlgError("the covariance must be positive definite")
    return squares, np.sum(np.log(deviations))


@elementwise()
def _log_gamma(x: Any) -> Any:
    return math.lgamma(x)


class Dirichlet(Multivariate, name="dirichlet"):
    """The first axis of `x` holds a point."""

    shapes = ("alpha",)

    def logpdf(self, x: Any, alpha: Any) -> Any:
        x, alpha = stored(cast_to(x, float)), stored(cast_to(alpha, float))
        if alpha.ndim != 1 or x.ndim not in (1, 2):
            refuse("`alpha` is a vector, and `x` a vector or a matrix", "for several, write a loop")
        if len(x) == len(alpha) - 1:  # The last share may be left out.
            x = stored(np.concatenate((x, 1 - np.sum(x, 0, keepdims=True))))
        if len(x) != len(alpha) or not np.all(alpha > 0):
            raise ValueError("`alpha` must hold a positive number for each share")
        if not (np.all(x >= 0) and np.all(abs(np.sum(x, 0) - 1) <= 1e-9)):
            raise ValueError("the shares must not be negative, and their sum must be 1")
        log_total = np.sum(_log_gamma(alpha)) - math.lgamma(np.sum(alpha))
        return np.sum(xlogy(alpha - 1, x.T), -1) - log_total
