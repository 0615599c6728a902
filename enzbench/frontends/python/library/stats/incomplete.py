"""The incomplete gamma and beta functions, each as its two tails. The formulas are in DLMF 8.7, 8.9 and 8.17.

A continued fraction is worked from its far end, at a depth that is fixed beforehand. A test for convergence
would stop at a whole shape, where the fraction ends but its derivative by the shape goes on.
"""

import math
from typing import Any

from enzbench.frontends.python.library.special import betaln

_LARGEST_SHAPE = 1e12  # The work grows with the root of a shape, and the error with the shape itself.


def _power_times_exp(x: Any, a: Any, rest: Any) -> Any:
    """x**a * exp(rest), without overflow, and with its slope at x = 0."""
    return math.exp(a * math.log(x) + rest) if x > 0 else x**a * math.exp(min(rest, 700.0))


def gamma_tails(a: Any, x: Any) -> Any:
    if x == math.inf:
        return 1.0, 0.0
    if not (0 < a < _LARGEST_SHAPE and x >= 0):
        return math.nan, math.nan
    front = _power_times_exp(x, a, -x - math.lgamma(a))
    if x < a + 1:
        rest = 1.0
        for n in range(30 + int(11 * math.sqrt(a)), 0, -1):
            rest = 1 + rest * x / (a + n)
        return front * rest / a, 1 - front * rest / a
    rest = 0.0
    for n in range(12 + int(130 / x + 6 * math.sqrt(a)), 0, -1):
        rest = n * (a - n) / (x - a + 2 * n + 1 + rest)
    upper = front / (x - a + 1 + rest)
    return 1 - upper, upper


def beta_fraction(a: Any, b: Any, x: Any) -> Any:
    """The lower tail over x**a * (1 - x)**b / B(a, b). It is for an `x` that `is_near_zero`."""
    if not (0 < a < _LARGEST_SHAPE and 0 < b < _LARGEST_SHAPE):
        return math.nan
    rest = 1.0
    for m in range(25 + int(8 * math.sqrt(max(a, b))), 0, -1):
        rest = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m) * rest)
        rest = 1 - (a + (m - 1)) * (a + b + (m - 1)) * x / ((a + (2 * m - 2)) * (a + 2 * m - 1) * rest)
    return 1 / (a * rest)


def is_near_zero(a: Any, b: Any, x: Any) -> Any:
    return x * (a + b + 2) < a + 1


def beta_tails(a: Any, b: Any, x: Any) -> Any:
    is_lower, y = is_near_zero(a, b, x), 1 - x
    if not is_lower:
        a, b, x, y = b, a, y, x
    near = _power_times_exp(x, a, b * math.log(y) - betaln(a, b)) * beta_fraction(a, b, x)
    return (near, 1 - near) if is_lower else (1 - near, near)
