"""The methods of `np.random.Generator`. Each takes NumPy's steps, so that it draws NumPy's numbers.

A draw has no derivative. So a location or a scale is applied here, where derivatives pass through it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import F, implements
from enzbench.frontends.python.library.generators import draw
from enzbench.frontends.python.library.primitives import (
    allocate,
    as_shape,
    broadcast_shapes,
    cast_to,
    fixed,
    operand,
    refuse,
    require_one_of,
    stored,
)
from enzbench.frontends.python.library.routines import shown_as
from enzbench.frontends.python.library.stacks import for_each_index


def method(function: F) -> F:
    register: Callable[[F], F] = implements(f"numpy.random.Generator.{function.__name__}")
    return register(function)


def _shape(size: Any, *parameters: Any) -> Any:
    shape = broadcast_shapes(*(np.shape(each) for each in parameters), ())
    if size is None:
        return shape
    wanted = as_shape(size)
    if len(shape) > len(wanted) or broadcast_shapes(shape, wanted) != wanted:
        raise ValueError("the parameters cannot be broadcast to this `size`")
    return wanted


def _filled(one: Any, dtype: Any, size: Any, *parameters: Any) -> Any:
    """`one(*parameters)` for each element, in C order."""

    def fill(index: Any) -> None:
        drawn[index] = one(*(each[index] if each.ndim else each for each in spread))

    shape = _shape(size, *parameters)
    if not shape:
        return one(*parameters)
    spread = tuple(np.broadcast_to(each, shape) if each.ndim else each for each in parameters)
    drawn = shown_as(allocate(shape, dtype), "drawn")
    for_each_index(shape, fill)
    return drawn


def _drawn(rng: Any, name: Any, size: Any, *parameters: Any, dtype: Any = float) -> Any:
    return _filled(lambda *given: draw(rng, name, dtype, *given), dtype, size, *parameters)


def _floats(given: Any) -> Any:
    given = operand(given)
    return stored(given if given.ndim and given.dtype == float else cast_to(given, float))


def _not_negative(given: Any) -> Any:
    given = _floats(given)
    if not np.all(given >= 0):
        raise ValueError("a scale, a rate or a shape cannot be negative or NaN")
    return given


def _positive(given: Any) -> Any:
    given = _floats(given)
    if not np.all(given > 0):
        raise ValueError("this parameter of the distribution must be positive")
    return given


def _probability(given: Any) -> Any:
    given = _floats(given)
    if not np.all((given >= 0) & (given <= 1)):
        raise ValueError("a probability lies between 0 and 1")
    return given


def _placed(rng: Any, name: Any, loc: Any, scale: Any, size: Any, *standard: Any) -> Any:
    loc, scale = _floats(loc), _not_negative(scale)
    return loc + scale * _drawn(rng, name, _shape(size, loc, scale), *standard)


def _in_precision(rng: Any, name: Any, size: Any, dtype: Any) -> Any:
    if np.result_type(dtype) == np.float32:
        return _drawn(rng, name + "_f", size, dtype=np.float32)
    if np.result_type(dtype) != np.float64:
        refuse("these numbers can be drawn as float64 or float32", "convert them afterwards, with .astype")
    return _drawn(rng, name, size)


@method
def random(self: Any, size: Any = None, dtype: Any = float) -> Any:
    return _in_precision(self, "standard_uniform", size, dtype)


@method
def uniform(self: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    low = _floats(low)
    width = stored(_floats(high) - low)
    if not np.all(np.isfinite(width)):
        raise OverflowError("high - low range exceeds valid bounds")
    return _placed(self, "standard_uniform", low, width, size)


@method
def standard_normal(self: Any, size: Any = None, dtype: Any = float) -> Any:
    return _in_precision(self, "standard_normal", size, dtype)


@method
def normal(self: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _placed(self, "standard_normal", loc, scale, size)


@method
def lognormal(self: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return np.exp(normal(self, mean, sigma, size))


@method
def laplace(self: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _placed(self, "laplace", loc, scale, size, 0.0, 1.0)


@method
def gumbel(self: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _placed(self, "gumbel", loc, scale, size, 0.0, 1.0)


@method
def logistic(self: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _placed(self, "logistic", loc, scale, size, 0.0, 1.0)


@method
def standard_exponential(self: Any, size: Any = None) -> Any:
    return _drawn(self, "standard_exponential", size)


@method
def exponential(self: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return _not_negative(scale) * standard_exponential(self, _shape(size, scale))


@method
def rayleigh(self: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return _not_negative(scale) * np.sqrt(2 * standard_exponential(self, _shape(size, scale)))


@method
def weibull(self: Any, a: Any, size: Any = None) -> Any:
    return standard_exponential(self, _shape(size, a)) ** (1 / _positive(a))


@method
def pareto(self: Any, a: Any, size: Any = None) -> Any:
    return np.expm1(standard_exponential(self, _shape(size, a)) / _positive(a))


@method
def standard_cauchy(self: Any, size: Any = None) -> Any:
    return _drawn(self, "standard_cauchy", size)


@method
def standard_t(self: Any, df: Any, size: Any = None) -> Any:
    return _drawn(self, "standard_t", size, _positive(df))


@method
def standard_gamma(self: Any, shape: Any, size: Any = None) -> Any:
    return _drawn(self, "standard_gamma", size, _not_negative(shape))


@method
def gamma(self: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return _not_negative(scale) * standard_gamma(self, shape, _shape(size, shape, scale))


@method
def chisquare(self: Any, df: Any, size: Any = None) -> Any:
    return 2 * standard_gamma(self, _positive(df) / 2, size)


@method
def beta(self: Any, a: Any, b: Any, size: Any = None) -> Any:
    return _drawn(self, "beta", size, _positive(a), _positive(b))


@method
def dirichlet(self: Any, alpha: Any, size: Any = None) -> Any:
    alpha = _not_negative(alpha)
    if alpha.ndim != 1:
        refuse("`alpha` must be a vector", "for several, write a loop")
    if np.max(alpha) < 0.1:
        raise ValueError("compiled code needs one `alpha` of 0.1 or more; draw these outside")
    shares = standard_gamma(self, alpha, (*_shape(size), len(alpha)))
    return shares * (1 / np.sum(shares, -1, keepdims=True))


@method
def multivariate_normal(self: Any, mean: Any, cov: Any, size: Any = None, *, method: Any = "svd") -> Any:
    require_one_of(method, ("svd", "eigh", "cholesky"))
    mean, cov = _floats(mean), _floats(cov)
    if mean.ndim != 1 or cov.shape != (len(mean), len(mean)):
        raise ValueError("the mean must be a vector, and the covariance a square matrix of its length")
    if method == "cholesky":
        factor = np.linalg.cholesky(cov)
    else:
        vectors, values = np.linalg.svd(cov, False)[:2] if method == "svd" else np.linalg.eigh(cov)[::-1]
        factor = stored(vectors * np.sqrt(abs(values)))
    return mean + standard_normal(self, (*_shape(size), len(mean))) @ factor.T


@method
def poisson(self: Any, lam: Any = 1.0, size: Any = None) -> Any:
    lam = _not_negative(lam)
    if np.any(lam > 9.2e18):
        raise ValueError("lam value too large")
    return _drawn(self, "poisson", size, lam, dtype=int)


@method
def binomial(self: Any, n: Any, p: Any, size: Any = None) -> Any:
    n = stored(cast_to(n, int))
    if np.any(n < 0):
        raise ValueError("n < 0")
    return _drawn(self, "binomial", size, n, _probability(p), dtype=int)


@method
def negative_binomial(self: Any, n: Any, p: Any, size: Any = None) -> Any:
    return _drawn(self, "negative_binomial", size, _positive(n), _positive(_probability(p)), dtype=int)


@method
def geometric(self: Any, p: Any, size: Any = None) -> Any:
    return _drawn(self, "geometric", size, _positive(_probability(p)), dtype=int)


@method
def integers(
    self: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: Any = False
) -> Any:
    def one(low: Any, high: Any) -> Any:
        most = high - int(not endpoint)
        if most < low or not np.iinfo(dtype).min <= low <= most <= np.iinfo(dtype).max:
            raise ValueError(f"there are no integers of this type from {low} up to {high}")
        return cast_to(low + np.int64(draw(self, "up_to", int, most - low)), dtype)

    if np.result_type(dtype) not in (np.int64, np.int32, np.uint32):
        refuse("integers can be drawn as int64, int32 or uint32", "convert them afterwards, with .astype")
    ends = (0, low) if high is None else (low, high)
    return _filled(one, dtype, size, *(stored(cast_to(end, int)) for end in ends))


def _shuffle(rng: Any, name: Any, order: Any, first: Any = 1) -> None:
    """Fisher and Yates's, from the end down to `first`."""
    for i in range(len(order) - 1, first - 1, -1):
        j = draw(rng, name, int, i)
        order[i], order[j] = order[j], order[i]


@method
def permutation(self: Any, x: Any, axis: Any = 0) -> Any:
    x = stored(x)
    if x.ndim:
        return np.take(x, permutation(self, x.shape[axis]), axis)
    order = stored(np.arange(operator.index(x)))
    _shuffle(self, "interval", order)
    return order


@method
def shuffle(self: Any, x: Any, axis: Any = 0) -> None:
    for i, item in enumerate(stored(permutation(self, x, axis))):
        x[i] = item


def _slot_for(key: Any, table: Any) -> Any:
    """In a hash table whose free slots hold -1."""
    slot = key % len(table)
    while table[slot] != key and table[slot] != -1:
        slot = (slot + 1) % len(table)
    return slot


def _distinct(rng: Any, n: Any, count: Any) -> Any:
    """NumPy shuffles the tail of a long range, and otherwise takes Floyd's steps."""
    if count > n:
        raise ValueError(f"{count} distinct items cannot be taken from {n}")
    if n > 10_000 and count > n // 50:
        order = stored(np.arange(n))
        _shuffle(rng, "up_to", order, max(n - count, 1))
        return stored(order[n - count :].copy())
    chosen, taken = allocate((count,), int), stored(np.full(2 * count, -1))
    for k in range(count):
        place = draw(rng, "up_to", int, n - count + k)
        chosen[k] = n - count + k if taken[_slot_for(place, taken)] == place else place
        taken[_slot_for(chosen[k], taken)] = chosen[k]
    _shuffle(rng, "up_to", chosen)
    return chosen


def _by_weights(rng: Any, n: Any, p: Any, size: Any) -> Any:
    running = stored(np.cumsum(_probability(p)))
    if len(running) != n or n == 0 or abs(running[-1] - 1) > math.sqrt(np.finfo(np.result_type(p, 1.0)).eps):
        raise ValueError(f"{n} items need as many probabilities, with a sum of 1")
    return np.searchsorted(running / running[-1], _drawn(rng, "share", size, running[-1]), "right")


@method
def choice(self: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None, axis: Any = 0) -> Any:
    a, shape = stored(a), _shape(size)
    n = a.shape[axis] if a.ndim else operator.index(a)
    if fixed(replace, "`replace`"):
        places = integers(self, n, None, shape) if p is None else _by_weights(self, n, stored(p), shape)
    else:
        if p is not None:
            refuse("compiled code cannot choose by weights without replacement", "draw these outside")
        places = np.reshape(_distinct(self, n, math.prod(shape)), shape)
    return np.take(a, places, axis) if a.ndim else places
