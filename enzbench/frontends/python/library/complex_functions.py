"""Arithmetic and elementary functions of one complex number, in terms of its parts.

The engine differentiates these formulas as they stand. So each also holds around the point where it is used,
and none takes the sign or the size of a part that passes through zero there.
"""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements, on_complex, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.complex_parts import paired
from enzbench.frontends.python.library.numbers import c, select
from enzbench.frontends.python.library.primitives import cast_to, is_fixed
from enzbench.frontends.python.values.model import Value

_MOST_FACTORS = 100  # As in Python and NumPy, a smaller whole power is a product.


@implements("complex add")
def add(z: Any, w: Any) -> Any:
    return paired(z.real + w.real, z.imag + w.imag)


@implements("complex sub")
def subtract(z: Any, w: Any) -> Any:
    return paired(z.real - w.real, z.imag - w.imag)


@implements("complex mul")
def multiply(z: Any, w: Any) -> Any:
    return paired(z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real)


@implements("complex truediv")
def divide(z: Any, w: Any) -> Any:
    """Smith's method: both are multiplied by p − qi, which makes the divisor real and cannot overflow."""
    is_flat = (is_fixed(w.imag) and w.imag == 0) or abs(w.real) >= abs(w.imag)
    larger, smaller = select(is_flat, w.real, w.imag), select(is_flat, w.imag, w.real)
    ratio = smaller / select(larger == 0, 1, larger)
    p, q, scale = select(is_flat, 1, ratio), select(is_flat, ratio, 1), larger + smaller * ratio
    return paired((z.real * p + z.imag * q) / scale, (z.imag * p - z.real * q) / scale)


@implements("complex eq")
def equal(z: Any, w: Any) -> Any:
    return (z.real == w.real) & (z.imag == w.imag)


@implements("complex ne")
def unequal(z: Any, w: Any) -> Any:
    return (z.real != w.real) | (z.imag != w.imag)


@implements("complex pow")
def power(z: Any, w: Any) -> Any:
    n = w.real
    if w.dtype.kind != "c" and is_fixed(w):
        if n == 0.5:
            return sqrt(z)
        if abs(n) < _MOST_FACTORS and n == int(n):
            return _whole_power(z, int(n))
    # Zero has no logarithm. There a whole power is a product, and any other is flat or has no value.
    is_whole = (w.imag == 0) & (abs(n) < _MOST_FACTORS) & (n == np.floor(n))
    if is_whole & ((z == 0) | (w.dtype.kind not in ("f", "c"))):
        return _whole_power(z, int(n))
    if z == 0:
        return cast_to(select(n > 0, 0, complex(math.nan, math.nan)), z.dtype)
    return exp(w * log(z))


def _whole_power(z: Any, n: Any) -> Any:
    if is_fixed(n) and n > 0:
        half = z if n == 1 else _whole_power(z, n // 2)
        return z if n == 1 else half * half * z if n % 2 else half * half
    if is_fixed(n) and n < 0:
        return 1 / _whole_power(z, -n)
    product = 1
    for _ in range(abs(n)):
        product *= z
    return 1 / product if n < 0 else product


def _swapped(z: Any) -> Any:
    """Swapping the parts before and after turns a circular function into its hyperbolic twin, and back."""
    return paired(z.imag, z.real)


@on_complex(abs)
def absolute(z: Any) -> Any:
    return np.abs(z) if isinstance(z, (np.ndarray, list)) else c("hypot", z.real, z.imag)


@on_complex(np.sign)
def sign(z: Any) -> Any:
    size = select(z == 0, 1, abs(z))
    return paired(z.real / size, z.imag / size)


@on_complex(np.exp)
def exp(z: Any) -> Any:
    size = np.exp(z.real)
    return paired(size * np.cos(z.imag), select(np.isinf(size) & (z.imag == 0), 0, size) * np.sin(z.imag))


@on_complex(np.exp2)
def exp2(z: Any) -> Any:
    return exp(z * math.log(2))


@on_complex(np.expm1)
def expm1(z: Any) -> Any:
    real = np.expm1(z.real) * np.cos(z.imag) - 2 * np.sin(z.imag / 2) ** 2
    return paired(real, np.exp(z.real) * np.sin(z.imag))


@on_complex(np.log)
def log(z: Any) -> Any:
    return paired(np.log(abs(z)), np.arctan2(z.imag, z.real))


def _log_in_base(z: Any, base: Any) -> Any:
    found = log(z)
    return paired(found.real / math.log(base), found.imag / math.log(base))


@on_complex(np.log2)
def log2(z: Any) -> Any:
    return _log_in_base(z, 2)


@on_complex(np.log10)
def log10(z: Any) -> Any:
    return _log_in_base(z, 10)


@on_complex(np.log1p)
def log1p(z: Any) -> Any:
    return log(paired(1 + z.real, z.imag))


@on_complex(np.sqrt)
def sqrt(z: Any) -> Any:
    """Zero has the derivative zero, as for the real root."""
    larger = np.sqrt(abs(z) / 2 + select(z.real < 0, -z.real, z.real) / 2)
    smaller, side = z.imag / (2 * select(z == 0, math.inf, larger)), c("copysign", 1, z.imag)
    return select(z.real < 0, paired(side * smaller, side * larger), paired(larger, smaller))


@on_complex(np.sinh)
def sinh(z: Any) -> Any:
    return paired(np.sinh(z.real) * np.cos(z.imag), np.cosh(z.real) * np.sin(z.imag))


@on_complex(np.cosh)
def cosh(z: Any) -> Any:
    return paired(np.cosh(z.real) * np.cos(z.imag), np.sinh(z.real) * np.sin(z.imag))


@on_complex(np.tanh)
def tanh(z: Any) -> Any:
    """In terms that stay finite where sinh and cosh overflow."""
    t, s, e = np.tanh(z.real), np.tan(z.imag), np.exp(select(z.real < 0, 2, -2) * z.real)
    scale = 1 + (t * s) ** 2
    return cast_to(paired(t * (1 + s * s) / scale, 4 * s * e / ((1 + e) ** 2 * scale)), z.dtype)


@on_complex(np.sin)
def sin(z: Any) -> Any:
    return _swapped(sinh(_swapped(z)))


@on_complex(np.cos)
def cos(z: Any) -> Any:
    return cosh(paired(-z.imag, z.real))


@on_complex(np.tan)
def tan(z: Any) -> Any:
    return _swapped(tanh(_swapped(z)))


# The inverses are Kahan's ("Branch cuts for complex elementary functions", 1987).


def _roots_about_one(z: Any) -> Any:
    return sqrt(paired(1 - z.real, -z.imag)), sqrt(paired(1 + z.real, z.imag))


@on_complex(np.arcsin)
def asin(z: Any) -> Any:
    below, above = _roots_about_one(z)
    return paired(np.arctan2(z.real, (below * above).real), np.arcsinh((below.conjugate() * above).imag))


@on_complex(np.arccos)
def acos(z: Any) -> Any:
    below, above = _roots_about_one(z)
    return paired(2 * np.arctan2(below.real, above.real), np.arcsinh((above.conjugate() * below).imag))


@on_complex(np.arccosh)
def acosh(z: Any) -> Any:
    below, above = sqrt(paired(z.real - 1, z.imag)), sqrt(paired(z.real + 1, z.imag))
    return paired(np.arcsinh((below.conjugate() * above).real), 2 * np.arctan2(below.imag, above.real))


@on_complex(np.arctanh)
def atanh(z: Any) -> Any:
    side = c("copysign", 1, z.real)
    x, y = side * z.real, z.imag
    real = side * np.log1p(4 * x / ((1 - x) ** 2 + y * y)) / 4
    return paired(real, np.arctan2(2 * y, (1 - x) * (1 + x) - y * y) / 2)


@on_complex(np.arcsinh)
def asinh(z: Any) -> Any:
    return _swapped(asin(_swapped(z)))


@on_complex(np.arctan)
def atan(z: Any) -> Any:
    return _swapped(atanh(_swapped(z)))


@on_complex(np.isinf)
def isinf(z: Any) -> Any:
    return np.isinf(z.real) | np.isinf(z.imag)


@on_complex(np.isfinite)
def isfinite(z: Any) -> Any:
    return np.isfinite(z.real) & np.isfinite(z.imag)


@on_complex(np.round)
def round_(a: Any, decimals: Any = 0) -> Any:
    return paired(np.round(a.real, decimals), np.round(a.imag, decimals))


@on_complex(np.nan_to_num)
def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    return paired(*(np.nan_to_num(part, nan=nan, posinf=posinf, neginf=neginf) for part in (x.real, x.imag)))


# `cmath` takes any number, and gives Python's own.


def _in_cmath(function: Callable[[Any], Any], result: type = complex) -> None:
    def lower(cx: Context, z: Value, /) -> Value:
        return cx.apply(result, cx.apply(function, cx.apply(complex, z)))

    primitive(getattr(cmath, function.__name__))(lower)


for _function in (exp, log10, sqrt, sin, cos, tan, sinh, cosh, tanh, asin, acos, atan, asinh, acosh, atanh):
    _in_cmath(_function)
for _test in (isinf, isfinite, np.isnan):
    _in_cmath(_test, bool)


@implements(cmath.log)
def logarithm(z: Any, base: Any = None) -> Any:
    return complex(log(complex(z)) if base is None else log(complex(z)) / log(complex(base)))


@implements(cmath.phase)
def phase(z: Any) -> Any:
    return math.atan2(z.imag, z.real)


@implements(cmath.polar)
def polar(z: Any) -> Any:
    return abs(complex(z)), phase(z)


@implements(cmath.rect)
def rect(r: Any, phi: Any) -> Any:
    return complex(r * math.cos(phi), r * math.sin(phi))


@implements(cmath.isclose)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b = complex(a), complex(b)
    return a == b or (cmath.isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))
