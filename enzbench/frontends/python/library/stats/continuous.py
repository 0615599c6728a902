"""The continuous distributions, each in its standard form."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.special import (
    LOG_ROOT_TAU,
    betaln,
    expit,
    log_expit,
    log_gamma_ratio,
    log_ndtr,
    ndtr,
    xlog1py,
    xlogy,
)
from enzbench.frontends.python.library.stats.families import Continuous, Positive, Symmetric
from enzbench.frontends.python.library.stats.incomplete import (
    beta_fraction,
    beta_tails,
    gamma_tails,
    is_near_zero,
)


class Normal(Symmetric, name="norm"):
    def kernel(self, z: Any) -> Any:
        return -0.5 * z * z

    def log_total(self) -> Any:
        return LOG_ROOT_TAU

    def below(self, z: Any) -> Any:
        return ndtr(z)

    def log_below(self, z: Any) -> Any:
        return log_ndtr(z)


class HalfNormal(Positive, name="halfnorm"):
    def kernel(self, z: Any) -> Any:
        return -0.5 * z * z

    def log_total(self) -> Any:
        return LOG_ROOT_TAU - math.log(2)

    def tails(self, z: Any) -> Any:
        return math.erf(z * math.sqrt(0.5)), 2 * ndtr(-z)

    def log_above(self, z: Any) -> Any:
        return np.log1p(-self.below(z)) if z < 0.5 else math.log(2) + log_ndtr(-z)


class LogNormal(Positive, name="lognorm"):
    shapes, is_open = ("s",), True

    def kernel(self, z: Any, s: Any) -> Any:
        return -0.5 * (np.log(z) / s) ** 2 - np.log(z)

    def log_total(self, s: Any) -> Any:
        return LOG_ROOT_TAU + np.log(s)

    def tails(self, z: Any, s: Any) -> Any:
        return ndtr(np.log(z) / s), ndtr(-np.log(z) / s)

    def log_below(self, z: Any, s: Any) -> Any:
        return log_ndtr(np.log(z) / s)

    def log_above(self, z: Any, s: Any) -> Any:
        return log_ndtr(-np.log(z) / s)


class StudentT(Continuous, name="t"):
    shapes = ("df",)

    def kernel(self, z: Any, df: Any) -> Any:
        return -0.5 * select(df == math.inf, z * z, (df + 1) * np.log1p(z * z / df))

    def log_total(self, df: Any) -> Any:
        return LOG_ROOT_TAU if df == math.inf else np.log(math.pi * df) / 2 - log_gamma_ratio(df / 2, 0.5)

    def tails(self, z: Any, df: Any) -> Any:
        """As the incomplete beta function has them, but with no root of z * z, whose slope at 0 is lost."""
        if df == math.inf or abs(z) == math.inf:
            return ndtr(z), ndtr(-z)
        front, share = z * np.exp(self.kernel(z, df) - self.log_total(df)), z * z / (df + z * z)
        if is_near_zero(0.5, df / 2, share):
            middle = front * beta_fraction(0.5, df / 2, share) / 2
            return 0.5 + middle, 0.5 - middle
        far = abs(front) * beta_fraction(df / 2, 0.5, df / (df + z * z)) / 2
        return (far, 1 - far) if z < 0 else (1 - far, far)


class Cauchy(Symmetric, name="cauchy"):
    def kernel(self, z: Any) -> Any:
        return -np.log1p(z * z)

    def log_total(self) -> Any:
        return math.log(math.pi)

    def below(self, z: Any) -> Any:
        return math.atan2(1, -z) / math.pi


class HalfCauchy(Positive, name="halfcauchy"):
    def kernel(self, z: Any) -> Any:
        return -np.log1p(z * z)

    def log_total(self) -> Any:
        return math.log(math.pi / 2)

    def tails(self, z: Any) -> Any:
        return math.atan(z) / (math.pi / 2), math.atan2(1, z) / (math.pi / 2)


class Laplace(Symmetric, name="laplace"):
    def kernel(self, z: Any) -> Any:
        return -abs(z)

    def log_total(self) -> Any:
        return math.log(2)

    def below(self, z: Any) -> Any:
        return 0.5 * np.exp(z) if z < 0 else 1 - 0.5 * np.exp(-z)

    def log_below(self, z: Any) -> Any:
        return z - math.log(2) if z < 0 else np.log1p(-0.5 * np.exp(-z))


class Logistic(Symmetric, name="logistic"):
    def kernel(self, z: Any) -> Any:
        return log_expit(z) + log_expit(-z)

    def below(self, z: Any) -> Any:
        return expit(z)

    def log_below(self, z: Any) -> Any:
        return log_expit(z)


class Gumbel(Continuous, name="gumbel_r"):
    def kernel(self, z: Any) -> Any:
        return -z - np.exp(-z)

    def tails(self, z: Any) -> Any:
        return np.exp(-np.exp(-z)), -np.expm1(-np.exp(-z))

    def log_below(self, z: Any) -> Any:
        return -np.exp(-z)


class Uniform(Continuous, name="uniform"):
    support = 0.0, 1.0

    def kernel(self, z: Any) -> Any:
        return select(z == z, 0.0, math.nan)

    def tails(self, z: Any) -> Any:
        return z, 1 - z


class Exponential(Positive, name="expon"):
    def kernel(self, z: Any) -> Any:
        return -z

    def log_above(self, z: Any) -> Any:
        return -z


class Weibull(Positive, name="weibull_min"):
    shapes = ("c",)

    def kernel(self, z: Any, c: Any) -> Any:
        return xlogy(c - 1, z) - z**c

    def log_total(self, c: Any) -> Any:
        return -np.log(c)

    def log_above(self, z: Any, c: Any) -> Any:
        return -(z**c)


class Rayleigh(Positive, name="rayleigh"):
    is_open = True

    def kernel(self, z: Any) -> Any:
        return np.log(z) - 0.5 * z * z

    def log_above(self, z: Any) -> Any:
        return -0.5 * z * z


class Pareto(Continuous, name="pareto"):
    shapes, support = ("b",), (1.0, math.inf)

    def kernel(self, z: Any, b: Any) -> Any:
        return -(b + 1) * np.log(z)

    def log_total(self, b: Any) -> Any:
        return -np.log(b)

    def log_above(self, z: Any, b: Any) -> Any:
        return -b * np.log(z)


class Gamma(Positive, name="gamma"):
    shapes = ("a",)

    def kernel(self, z: Any, a: Any) -> Any:
        return xlogy(a - 1, z) - z

    def log_total(self, a: Any) -> Any:
        return math.lgamma(a)

    def tails(self, z: Any, a: Any) -> Any:
        return gamma_tails(a, z)


class InverseGamma(Gamma, name="invgamma"):
    is_open = True

    def kernel(self, z: Any, a: Any) -> Any:
        return -(a + 1) * np.log(z) - 1 / z

    def tails(self, z: Any, a: Any) -> Any:
        return gamma_tails(a, 1 / z)[::-1]


class ChiSquared(Positive, name="chi2"):
    shapes = ("df",)

    def kernel(self, z: Any, df: Any) -> Any:
        return xlogy(df / 2 - 1, z) - z / 2

    def log_total(self, df: Any) -> Any:
        return math.lgamma(df / 2) + df / 2 * math.log(2)

    def tails(self, z: Any, df: Any) -> Any:
        return gamma_tails(df / 2, z / 2)


class Beta(Continuous, name="beta"):
    shapes, support = ("a", "b"), (0.0, 1.0)

    def kernel(self, z: Any, a: Any, b: Any) -> Any:
        return xlogy(a - 1, z) + xlog1py(b - 1, -z)

    def log_total(self, a: Any, b: Any) -> Any:
        return betaln(a, b)

    def tails(self, z: Any, a: Any, b: Any) -> Any:
        return beta_tails(a, b, z)
