"""Elementwise functions of NumPy and scipy.special, each written for single numbers."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import elementwise, implements
from enzbench.frontends.python.custom import stop_gradient
from enzbench.frontends.python.library.numbers import c, digamma, select
from enzbench.frontends.python.library.primitives import cast_to, operand, stored


def _has_float(*numbers: Any) -> Any:
    return np.result_type(*numbers).kind == "f"


@elementwise(np.abs)
def absolute(x: Any) -> Any:
    return abs(x)


@elementwise(np.negative)
def negative(x: Any) -> Any:
    return -x


@elementwise(np.positive, np.conj, np.real, "ndarray.conj")
def positive(x: Any) -> Any:
    return x


@elementwise(np.square)
def square(x: Any) -> Any:
    return x * x


@elementwise(np.reciprocal)
def reciprocal(x: Any) -> Any:
    return cast_to(1 / x, x.dtype)


@elementwise(np.sign)
def sign(x: Any) -> Any:
    return cast_to(
        select(x > 0, 1, select(x < 0, -1, select(x == 0, 0, cast_to(math.nan, x.dtype)))), x.dtype
    )


@elementwise(np.heaviside)
def heaviside(x: Any, at_zero: Any) -> Any:
    return select(x == 0, at_zero, (sign(x) + 1) / 2)


@elementwise(np.maximum)
def maximum(a: Any, b: Any) -> Any:
    return c("maximum", a, b) if _has_float(a, b) else select(a > b, a, b)


@elementwise(np.minimum)
def minimum(a: Any, b: Any) -> Any:
    return c("minimum", a, b) if _has_float(a, b) else select(a < b, a, b)


@elementwise(np.fmax)
def fmax(a: Any, b: Any) -> Any:
    return c("maxnum", a, b) if _has_float(a, b) else maximum(a, b)


@elementwise(np.fmin)
def fmin(a: Any, b: Any) -> Any:
    return c("minnum", a, b) if _has_float(a, b) else minimum(a, b)


@implements(np.clip, "ndarray.clip")
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    raised = positive(a) if low is None else maximum(a, low)
    return raised if high is None else minimum(raised, high)


@elementwise(np.floor)
def floor(x: Any) -> Any:
    return c("floor", x) if _has_float(x) else x


@elementwise(np.ceil)
def ceil(x: Any) -> Any:
    return c("ceil", x) if _has_float(x) else x


@elementwise(np.trunc, np.fix)
def trunc(x: Any) -> Any:
    return c("trunc", x) if _has_float(x) else x


@elementwise(np.round, np.around, "ndarray.round")
def round_(a: Any, decimals: Any = 0) -> Any:
    scale = 10.0**decimals
    return cast_to(c("roundeven", a * scale) / scale, a.dtype)


@elementwise(np.fmod)
def fmod(a: Any, b: Any) -> Any:
    return c("fmod", a, b) if _has_float(a, b) else sign(a) * (abs(a) % abs(b))


@elementwise(np.isnan)
def isnan(x: Any) -> Any:
    return x != x


@elementwise(np.isinf)
def isinf(x: Any) -> Any:
    return abs(x) == math.inf


@elementwise(np.isfinite)
def isfinite(x: Any) -> Any:
    return abs(x) < math.inf


@elementwise(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return ((abs(a - b) <= atol + rtol * abs(b)) & isfinite(b)) | (a == b)


@elementwise(np.nan_to_num)
def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if not _has_float(x):
        return x
    x = select(x == math.inf, np.finfo(x.dtype).max if posinf is None else posinf, x)
    x = select(x == -math.inf, np.finfo(x.dtype).min if neginf is None else neginf, x)
    return select(x != x, nan, x)


@elementwise(np.logical_and)
def logical_and(a: Any, b: Any) -> Any:
    return bool(a) & bool(b)


@elementwise(np.logical_or)
def logical_or(a: Any, b: Any) -> Any:
    return bool(a) | bool(b)


@elementwise(np.logical_xor)
def logical_xor(a: Any, b: Any) -> Any:
    return bool(a) ^ bool(b)


@elementwise(np.logical_not)
def logical_not(x: Any) -> Any:
    return not x


@elementwise(np.invert)
def invert(x: Any) -> Any:
    return ~cast_to(x, x.dtype)


@elementwise(np.degrees, np.rad2deg)
def degrees(x: Any) -> Any:
    return x * (180 / math.pi)


@elementwise(np.radians, np.deg2rad)
def radians(x: Any) -> Any:
    return x * (math.pi / 180)


@elementwise(np.sinc)
def sinc(x: Any) -> Any:
    t = math.pi * x
    return select(abs(t) < 1e-3, 1 - t * t / 6 * (1 - t * t / 20), np.sin(t) / t)


@elementwise(np.logaddexp)
def logaddexp(a: Any, b: Any) -> Any:
    larger, smaller = select(a > b, a, b), select(a > b, b, a)
    return select(isinf(larger) & (a == b), larger, larger + np.log1p(np.exp(smaller - larger)))


@elementwise("scipy.special.expit")
def expit(x: Any) -> Any:
    small = np.exp(select(x < 0, x, -x))  # It cannot overflow, and unlike abs it has a slope at 0.
    return select(x < 0, small, 1) / (1 + small)


@elementwise("scipy.special.logit")
def logit(p: Any) -> Any:
    return np.log(p / (1 - p))


@elementwise("scipy.special.log_expit")
def log_expit(x: Any) -> Any:
    return -logaddexp(0, -x)


@elementwise("scipy.special.softplus")
def softplus(x: Any) -> Any:
    return logaddexp(0, x)


@elementwise("scipy.special.xlogy")
def xlogy(x: Any, y: Any) -> Any:
    return select((x == 0) & (y <= 0), 0.0, x * np.log(y))


@elementwise("scipy.special.entr")
def entr(x: Any) -> Any:
    return select(x < 0, -math.inf, -xlogy(x, x))


@elementwise("scipy.special.ndtr")
def ndtr(x: Any) -> Any:
    return c("erfc", -x * math.sqrt(0.5)) / 2


@elementwise("scipy.special.betaln")
def betaln(a: Any, b: Any) -> Any:
    return c("lgamma", a) + c("lgamma", b) - c("lgamma", a + b)


elementwise("scipy.special.psi", "scipy.special.digamma")(digamma)


def _shifted(a: Any, axis: Any) -> Any:
    largest = np.max(a, axis, keepdims=axis is not None)
    shift = stored(stop_gradient(np.where(isfinite(largest), largest, 0)))  # It cancels.
    return a - shift, shift


@implements("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = 1, keepdims: Any = False) -> Any:
    shifted, shift = _shifted(stored(a), axis)
    total = np.sum(operand(b) * np.exp(shifted), axis, keepdims=keepdims)
    return np.log(total) + np.reshape(shift, total.shape)


@implements("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Any:
    shifted = _shifted(stored(x), axis)[0]
    return shifted - stored(np.log(np.sum(np.exp(shifted), axis, keepdims=axis is not None)))


@implements("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Any:
    weights = stored(np.exp(_shifted(stored(x), axis)[0]))
    return weights / np.sum(weights, axis, keepdims=axis is not None)
