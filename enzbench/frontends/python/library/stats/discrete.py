"""The distributions of counts."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.special import (
    xlog1py,
    xlogy,
)
from enzbench.frontends.python.library.stats.families import Discrete
from enzbench.frontends.python.library.stats.incomplete import (
    beta_tails,
    gamma_tails,
)


def _is_probability(p: Any) -> Any:
    return (p >= 0) & (p <= 1)


class Poisson(Discrete, name="poisson"):
    shapes = ("mu",)

    def accepts(self, mu: Any) -> Any:
        return mu >= 0

    def log_mass(self, k: Any, mu: Any) -> Any:
        return xlogy(k, mu) - math.lgamma(k + 1) - mu

    def tails(self, k: Any, mu: Any) -> Any:
        return gamma_tails(np.floor(k) + 1, mu)[::-1]


class Bernoulli(Discrete, name="bernoulli"):
    shapes, support = ("p",), (0.0, 1.0)

    def accepts(self, p: Any) -> Any:
        return _is_probability(p)

    def log_mass(self, k: Any, p: Any) -> Any:
        return select(k == 1, np.log(p), np.log1p(-p))

    def tails(self, k: Any, p: Any) -> Any:
        return 1 - p, p


class Binomial(Discrete, name="binom"):
    shapes = "n", "p"

    def accepts(self, n: Any, p: Any) -> Any:
        return (n >= 0) & (n == np.floor(n)) & _is_probability(p)

    def log_mass(self, k: Any, n: Any, p: Any) -> Any:
        ways = math.lgamma(n + 1) - (math.lgamma(k + 1) + math.lgamma(n - k + 1))
        return select(k > n, -math.inf, ways + xlogy(k, p) + xlog1py(n - k, -p))

    def tails(self, k: Any, n: Any, p: Any) -> Any:
        return beta_tails(np.floor(k) + 1, n - np.floor(k), p)[::-1] if k < n else (1.0, 0.0)


class NegativeBinomial(Discrete, name="nbinom"):
    shapes = "n", "p"

    def accepts(self, n: Any, p: Any) -> Any:
        return (n > 0) & (p > 0) & (p <= 1)

    def log_mass(self, k: Any, n: Any, p: Any) -> Any:
        return math.lgamma(n + k) - math.lgamma(k + 1) - math.lgamma(n) + n * np.log(p) + xlog1py(k, -p)

    def tails(self, k: Any, n: Any, p: Any) -> Any:
        return beta_tails(n, np.floor(k) + 1, p)


class Geometric(Discrete, name="geom"):
    shapes, support = ("p",), (1.0, math.inf)

    def accepts(self, p: Any) -> Any:
        return (p > 0) & (p <= 1)

    def log_mass(self, k: Any, p: Any) -> Any:
        return xlog1py(k - 1, -p) + np.log(p)

    def log_above(self, k: Any, p: Any) -> Any:
        return np.floor(k) * np.log1p(-p)
