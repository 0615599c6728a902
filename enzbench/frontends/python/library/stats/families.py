"""What the distributions have in common.

A family gives formulas for one number inside its support. Its base class adds the location and the scale,
broadcasting, the edges of the support, and NaN for parameters that are not valid.
"""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import elementwise
from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.primitives import stored

FAMILIES: dict[str, "Family"] = {}


class Family:
    """Each subclass with a `name` is registered under that, which is SciPy's."""

    shapes: tuple[str, ...] = ()  # The parameters that have no defaults,
    defaults: tuple[tuple[str, Any], ...] = ()  # and those that have.
    variable = "x"

    def __init_subclass__(cls, name: str = "") -> None:
        FAMILIES.update({name: cls()} if name else {})


@elementwise()
def exp_of(logarithm: Any) -> Any:
    """Where a density is zero, the slope of its logarithm may be infinite, and must not come through."""
    return select(logarithm == -math.inf, 0.0, np.exp(logarithm))


def _log_of(share: Any, rest: Any) -> Any:
    """Of a probability. Near 1, only its complement still has digits."""
    return select(share < 0.5, np.log(share), np.log1p(-rest))


class Univariate(Family):
    """A family gives `tails`, the shares below and above a point inside its support, or else `log_above`.

    It may also give any of the four formulas itself, to keep more digits.
    """

    support = -math.inf, math.inf

    def accepts(self, *shapes: Any) -> Any:
        is_valid = True
        for shape in shapes:
            is_valid = is_valid & (shape > 0)
        return is_valid

    def tails(self, z: Any, *shapes: Any) -> Any:
        logarithm = self.log_above(z, *shapes)
        return -np.expm1(logarithm), np.exp(logarithm)

    def below(self, z: Any, *shapes: Any) -> Any:
        return self.tails(z, *shapes)[0]

    def above(self, z: Any, *shapes: Any) -> Any:
        return self.tails(z, *shapes)[1]

    def log_below(self, z: Any, *shapes: Any) -> Any:
        return _log_of(*self.tails(z, *shapes))

    def log_above(self, z: Any, *shapes: Any) -> Any:
        return _log_of(*self.tails(z, *shapes)[::-1])

    def cdf(self, x: Any, *parameters: Any) -> Any:
        return _tail(x, *parameters, family=self, formula=self.below, ends=(0.0, 1.0))

    def sf(self, x: Any, *parameters: Any) -> Any:
        return _tail(x, *parameters, family=self, formula=self.above, ends=(1.0, 0.0))

    def logcdf(self, x: Any, *parameters: Any) -> Any:
        return _tail(x, *parameters, family=self, formula=self.log_below, ends=(-math.inf, 0.0))

    def logsf(self, x: Any, *parameters: Any) -> Any:
        return _tail(x, *parameters, family=self, formula=self.log_above, ends=(0.0, -math.inf))


@elementwise()
def _tail(x: Any, *parameters: Any, family: Any, formula: Any, ends: Any) -> Any:
    z, shapes, is_valid = family.standardised(x, parameters)
    inside = select(z >= family.support[1], ends[1], formula(z, *shapes))
    return select(is_valid & (z == z), select(family.is_before(z), ends[0], inside), math.nan)


class Continuous(Univariate):
    """The logarithm of the density is `kernel(z, *shapes) - log_total(*shapes)`."""

    defaults = ("loc", 0), ("scale", 1)
    is_open = False  # The lower end is not part of the support.

    def log_total(self, *shapes: Any) -> Any:
        return 0.0

    def standardised(self, x: Any, parameters: Any) -> Any:
        *shapes, loc, scale = tuple(float(each) for each in parameters)
        return (float(x) - loc) / scale, shapes, self.accepts(*shapes) & (scale > 0)

    def is_before(self, z: Any) -> Any:
        return z <= self.support[0]

    def logpdf(self, x: Any, *parameters: Any) -> Any:
        # The total is worked out once for each set of parameters, and not once for each point.
        total = stored(_log_total(*parameters[:-2], parameters[-1], family=self))
        return _kernel(x, *parameters, family=self) - total

    def pdf(self, x: Any, *parameters: Any) -> Any:
        return exp_of(self.logpdf(x, *parameters))


@elementwise()
def _log_total(*parameters: Any, family: Any) -> Any:
    *shapes, scale = tuple(float(each) for each in parameters)
    return select(family.accepts(*shapes) & (scale > 0), family.log_total(*shapes) + np.log(scale), math.nan)


@elementwise()
def _kernel(x: Any, *parameters: Any, family: Any) -> Any:
    (z, shapes, _), (low, high) = family.standardised(x, parameters), family.support
    if low == -math.inf:
        return family.kernel(z, *shapes)
    is_outside = (z <= low if family.is_open else z < low) | (z > high)
    return select(is_outside, -math.inf, family.kernel(z, *shapes))


class Discrete(Univariate):
    defaults = (("loc", 0),)
    variable = "k"
    support = 0.0, math.inf

    def standardised(self, k: Any, parameters: Any) -> Any:
        *shapes, loc = tuple(float(each) for each in parameters)
        return float(k) - loc, shapes, self.accepts(*shapes)

    def is_before(self, k: Any) -> Any:
        return k < self.support[0]

    def logpmf(self, k: Any, *parameters: Any) -> Any:
        return _log_mass(k, *parameters, family=self)

    def pmf(self, k: Any, *parameters: Any) -> Any:
        return exp_of(self.logpmf(k, *parameters))


@elementwise()
def _log_mass(k: Any, *parameters: Any, family: Any) -> Any:
    k, shapes, is_valid = family.standardised(k, parameters)
    is_outside = family.is_before(k) | (k > family.support[1]) | (k > np.floor(k))
    return select(is_valid & (k == k), select(is_outside, -math.inf, family.log_mass(k, *shapes)), math.nan)


class Symmetric(Continuous):
    """It gives `below`."""

    def tails(self, z: Any, *shapes: Any) -> Any:
        return self.below(z, *shapes), self.below(-z, *shapes)

    def log_above(self, z: Any, *shapes: Any) -> Any:
        return self.log_below(-z, *shapes)


class Positive(Continuous):
    support = 0.0, math.inf
