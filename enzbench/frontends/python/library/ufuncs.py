"""Elementwise functions of NumPy, each written for single numbers."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import elementwise, implements
from enzbench.frontends.python.library.numbers import c, select
from enzbench.frontends.python.library.primitives import cast_to, float_type


def _has_float(*numbers: Any) -> Any:
    return np.result_type(*numbers).kind == "f"


def as_floats(*numbers: Any) -> Any:
    """In their common float type, in which a difference of small integers cannot wrap round."""
    return tuple(cast_to(x, float_type(*numbers)) for x in numbers)


@elementwise(np.abs)
def absolute(x: Any) -> Any:
    return abs(x)


@elementwise(np.negative)
def negative(x: Any) -> Any:
    return -x


@elementwise(np.positive)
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
    scale = 10.0 ** abs(decimals)
    if decimals < 0:
        return cast_to(c("roundeven", a / scale) * scale, a.dtype)
    return c("roundeven", a * scale) / scale if _has_float(a) else a


@elementwise(np.fmod)
def fmod(a: Any, b: Any) -> Any:
    if _has_float(a, b):
        return c("fmod", a, b)
    rest = a % select(b == 0, 1, b)
    return select((rest != 0) & ((a < 0) != (b < 0)), rest - b, rest)


@elementwise(np.float_power)
def float_power(a: Any, b: Any) -> Any:
    return c("pow", float(a), float(b))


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
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    a, b = as_floats(a, b)
    is_near = (abs(a - b) <= atol + rtol * abs(b)) & isfinite(b)
    return is_near | (a == b) | (bool(equal_nan) & isnan(a) & isnan(b))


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
    """Near the peak each derivative of sin(t) / t cancels more digits, so the series takes over early."""
    t = math.pi * x
    series = 1.0
    for k in (22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2):
        series = 1 - t * t * (1 / (k * (k + 1))) * series
    return select(abs(t) < 1, series, np.sin(t) / t)


@elementwise(np.logaddexp)
def logaddexp(a: Any, b: Any) -> Any:
    a, b = as_floats(a, b)
    larger, smaller = select(a > b, a, b), select(a > b, b, a)
    return select(isinf(larger) & (a == b), larger, larger + np.log1p(np.exp(smaller - larger)))
