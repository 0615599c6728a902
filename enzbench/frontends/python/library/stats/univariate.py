"""The distributions of one variable, each in its standard form."""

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
from enzbench.frontends.python.library.stats.families import Continuous, Discrete, Positive, Symmetric, log_of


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

    def below(self, z: Any) -> Any:
        return math.erf(z * math.sqrt(0.5))

    def log_above(self, z: Any) -> Any:
        return np.log1p(-self.below(z)) if z < 0.5 else math.log(2) + log_ndtr(-z)


class LogNormal(Positive, name="lognorm"):
    shapes, is_open = ("s",), True

    def kernel(self, z: Any, s: Any) -> Any:
        return -0.5 * (np.log(z) / s) ** 2 - np.log(z)

    def log_total(self, s: Any) -> Any:
        return LOG_ROOT_TAU + np.log(s)

    def below(self, z: Any, s: Any) -> Any:
        return ndtr(np.log(z) / s)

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

    def below(self, z: Any) -> Any:
        return math.atan(z) / (math.pi / 2)

    def log_above(self, z: Any) -> Any:
        return log_of(math.atan2(1, z) / (math.pi / 2), self.below(z))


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

    def below(self, z: Any) -> Any:
        return np.exp(-np.exp(-z))

    def log_below(self, z: Any) -> Any:
        return -np.exp(-z)

    def log_above(self, z: Any) -> Any:
        return log_of(-np.expm1(-np.exp(-z)), self.below(z))


class Uniform(Continuous, name="uniform"):
    support = 0.0, 1.0

    def kernel(self, z: Any) -> Any:
        return select(z == z, 0.0, math.nan)

    def below(self, z: Any) -> Any:
        return z

    def log_above(self, z: Any) -> Any:
        return np.log1p(-z)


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


class InverseGamma(Gamma, name="invgamma"):
    is_open = True

    def kernel(self, z: Any, a: Any) -> Any:
        return -(a + 1) * np.log(z) - 1 / z


class ChiSquared(Positive, name="chi2"):
    shapes = ("df",)

    def kernel(self, z: Any, df: Any) -> Any:
        return xlogy(df / 2 - 1, z) - z / 2

    def log_total(self, df: Any) -> Any:
        return math.lgamma(df / 2) + df / 2 * math.log(2)


class Beta(Continuous, name="beta"):
    shapes, support = ("a", "b"), (0.0, 1.0)

    def kernel(self, z: Any, a: Any, b: Any) -> Any:
        return xlogy(a - 1, z) + xlog1py(b - 1, -z)

    def log_total(self, a: Any, b: Any) -> Any:
        return betaln(a, b)


def _is_probability(p: Any) -> Any:
    return (p >= 0) & (p <= 1)


class Poisson(Discrete, name="poisson"):
    shapes = ("mu",)

    def accepts(self, mu: Any) -> Any:
        return mu >= 0

    def log_mass(self, k: Any, mu: Any) -> Any:
        return xlogy(k, mu) - math.lgamma(k + 1) - mu


class Bernoulli(Discrete, name="bernoulli"):
    shapes, support = ("p",), (0.0, 1.0)

    def accepts(self, p: Any) -> Any:
        return _is_probability(p)

    def log_mass(self, k: Any, p: Any) -> Any:
        return select(k == 1, np.log(p), np.log1p(-p))

    def below(self, k: Any, p: Any) -> Any:
        return 1 - p

    def above(self, k: Any, p: Any) -> Any:
        return p

    def log_above(self, k: Any, p: Any) -> Any:
        return np.log(p)


class Binomial(Discrete, name="binom"):
    shapes = "n", "p"

    def accepts(self, n: Any, p: Any) -> Any:
        return (n >= 0) & (n == np.floor(n)) & _is_probability(p)

    def log_mass(self, k: Any, n: Any, p: Any) -> Any:
        ways = math.lgamma(n + 1) - (math.lgamma(k + 1) + math.lgamma(n - k + 1))
        return select(k > n, -math.inf, ways + xlogy(k, p) + xlog1py(n - k, -p))


class NegativeBinomial(Discrete, name="nbinom"):
    shapes = "n", "p"

    def accepts(self, n: Any, p: Any) -> Any:
        return (n > 0) & (p > 0) & (p <= 1)

    def log_mass(self, k: Any, n: Any, p: Any) -> Any:
        return math.lgamma(n + k) - math.lgamma(k + 1) - math.lgamma(n) + n * np.log(p) + xlog1py(k, -p)


class Geometric(Discrete, name="geom"):
    shapes, support = ("p",), (1.0, math.inf)

    def accepts(self, p: Any) -> Any:
        return (p > 0) & (p <= 1)

    def log_mass(self, k: Any, p: Any) -> Any:
        return xlog1py(k - 1, -p) + np.log(p)

    def log_above(self, k: Any, p: Any) -> Any:
        return np.floor(k) * np.log1p(-p)
