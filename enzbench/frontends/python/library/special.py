"""The functions of scipy.special that are not simply those of C."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import elementwise, implements
from enzbench.frontends.python.custom import stop_gradient
from enzbench.frontends.python.library.numbers import c, digamma, select
from enzbench.frontends.python.library.primitives import (
    add_in_any_order,
    broadcast_shapes,
    cast_to,
    float_type,
    operand,
    reduced,
    stored,
)
from enzbench.frontends.python.library.reductions import max_, reducing, with_axes
from enzbench.frontends.python.library.ufuncs import as_floats, logaddexp

LOG_ROOT_TAU = math.log(math.tau) / 2

elementwise("scipy.special.psi", "scipy.special.digamma")(digamma)


@elementwise("scipy.special.expit")
def expit(x: Any) -> Any:
    (x,) = as_floats(x)
    small = np.exp(select(x < 0, x, -x))  # It cannot overflow, and unlike abs it has a slope at 0.
    return select(x < 0, small, 1) / (1 + small)


@elementwise("scipy.special.logit")
def logit(p: Any) -> Any:
    """Near one half the quotient is near 1, and its logarithm would keep few digits."""
    (p,) = as_floats(p)
    return select(abs(p - 0.5) < 0.25, 2 * np.arctanh(2 * p - 1), np.log(p / (1 - p)))


@elementwise("scipy.special.log_expit")
def log_expit(x: Any) -> Any:
    return -logaddexp(0, -1.0 * x)


@elementwise("scipy.special.softplus")
def softplus(x: Any) -> Any:
    return logaddexp(0, x)


@elementwise("scipy.special.xlogy")
def xlogy(x: Any, y: Any) -> Any:
    """Zero is a special case only where the product is NaN, so that the slope by x survives."""
    x, y = as_floats(x, y)
    return select((x == 0) & ((y <= 0) | (y == math.inf)), 0.0, x * np.log(y))


@elementwise("scipy.special.xlog1py")
def xlog1py(x: Any, y: Any) -> Any:
    x, y = as_floats(x, y)
    return select((x == 0) & ((y <= -1) | (y == math.inf)), 0.0, x * np.log1p(y))


@elementwise("scipy.special.entr")
def entr(x: Any) -> Any:
    return select(x < 0, -math.inf, -xlogy(x, x))


@elementwise("scipy.special.ndtr")
def ndtr(x: Any) -> Any:
    return c("erfc", x * -math.sqrt(0.5)) / 2


@elementwise("scipy.special.log_ndtr")
def log_ndtr(x: Any) -> Any:
    """Far to the left ndtr underflows. Its asymptotic series has all its digits well before that."""
    dtype, x = float_type(x), float(x)
    if x < -12:
        inverse, series = 1 / (x * x), 1.0
        for odd in range(31, 0, -2):
            series = 1 - odd * inverse * series
        return cast_to(-0.5 * x * x - np.log(-x) - LOG_ROOT_TAU + np.log(series), dtype)
    tail = ndtr(select(x < 0, x, -x))
    return cast_to(np.log(tail) if x < 0 else np.log1p(-tail), dtype)


@elementwise("scipy.special.betaln")
def betaln(a: Any, b: Any) -> Any:
    dtype, a, b = float_type(a, b), float(a), float(b)
    large, small = select(a < b, b, a), select(a < b, a, b)
    if small <= 0 and small == np.floor(small):  # A pole, which one of Γ(a + b) may cancel.
        if large <= 0 or large != np.floor(large) or large + small > 0:
            return cast_to(math.inf, dtype)
        large, small = 1 - large - small, large
    return cast_to(c("lgamma", small) - log_gamma_ratio(large, small), dtype)


def log_gamma_ratio(a: Any, b: Any) -> Any:
    """log(Γ(a + b) / Γ(a)). For a large `a` the two logarithms cancel, so subtract Stirling's series."""
    if a == math.inf:
        return b * math.inf
    if a < 16 or a + b < 16:
        return c("lgamma", a + b) - c("lgamma", a)
    leading = (a - 0.5) * math.log1p(b / a) - b + b * math.log(a + b)
    return leading + (_stirling_tail(a + b) - _stirling_tail(a))


def _stirling_tail(x: Any) -> Any:
    inverse, total = 1 / x, 0.0
    for coefficient in (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12):
        total = total * inverse * inverse + coefficient
    return total * inverse


def _in_floats(a: Any) -> Any:
    a = stored(a)
    return a if a.dtype.kind == "f" else cast_to(a, float)


def _shift(largest: Any) -> Any:
    """What to subtract so that no exponential overflows. It cancels, so it needs no derivative."""
    return stop_gradient(np.where(np.isfinite(largest), largest, 0))


@elementwise()
def _whole_part(x: Any, shift: Any, weight: Any) -> Any:
    return weight * select(x == shift, 1.0, 0.0)


@elementwise()
def _other_part(x: Any, shift: Any, weight: Any) -> Any:
    one, term = select(x == shift, 1.0, 0.0), np.exp(x - shift)
    return select((weight == 0) & ~np.isfinite(term), 0, weight * (term - one))


@elementwise()
def _log_of_parts(ones: Any, rest: Any, is_weighted: Any) -> Any:
    total = ones + rest
    log = np.log1p(ones - 1 + rest) if not is_weighted or total > 0.5 else np.log(total)
    # An impossible event stays so whatever its terms do, and must not send NaN back to them.
    return select(total == 0, -math.inf, log)


def _log_of_sum(a: Any, b: Any, axes: Any) -> Any:
    """The ones that the largest terms add are summed apart, lest they round the smaller terms away."""
    shift = stored(_shift(max_(a, axes, initial=-math.inf, where=None if b is None else b != 0)))
    terms = a, with_axes(shift, a.ndim, axes) if shift.ndim else shift, 1 if b is None else b
    ones = reduced(add_in_any_order, np.float64(0), _whole_part(*terms), axes)
    rest = reduced(add_in_any_order, np.float64(0), _other_part(*terms), axes)
    return stored(cast_to(_log_of_parts(ones, rest, b is not None) + shift, a.dtype))


@implements("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: Any = False) -> Any:
    if b is None:
        a = _in_floats(np.atleast_1d(a))
    else:
        a, b = operand(a), operand(b)
        shape, dtype = broadcast_shapes(a.shape, b.shape, (1,)), float_type(a, b)
        a, b = cast_to(np.broadcast_to(a, shape), dtype), np.broadcast_to(b, shape)
    return reducing(lambda axes: _log_of_sum(a, b, axes), a, axis, keepdims)


@implements("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Any:
    x = _in_floats(x)
    shifted = x - stored(_shift(np.max(x, axis, keepdims=axis is not None)))
    return shifted - stored(np.log(np.sum(np.exp(shifted), axis, keepdims=axis is not None)))


@implements("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Any:
    x = _in_floats(x)
    weights = stored(np.exp(x - stored(stop_gradient(np.max(x, axis, keepdims=axis is not None)))))
    return weights / np.sum(weights, axis, keepdims=axis is not None)
