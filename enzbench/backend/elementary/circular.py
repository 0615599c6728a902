"""Sines, cosines and tangents, which reduce x to k·π/2 + r with |r| < 0.786; and their inverses."""

import math

from enzbench.backend.elementary.lanes import (
    ROUNDER,
    Lanes,
    Partly,
    call,
    economised,
    exact_sum,
    fma,
    polynomial,
    where,
)

_HALF_PI = (
    math.pi / 2,
    6.12323399409214e-17,
    1.6446256936324258e-26,
)  # The second has 30 bits, so k times it is exact.
_REDUCIBLE = 2.0**23  # A larger argument needs more bits of π than that.

Pair = tuple[Lanes, Lanes]  # A number as a sum of a leading part and a small one.


def _series(first: int) -> list[float]:
    """1/first! − z/(first + 2)! + ..., for z = r²."""
    return economised([(-1) ** n / math.factorial(first + 2 * n) for n in range(10)], 0.617, 6)


def _in_quadrant(x: Lanes) -> tuple[Lanes, Pair, Pair]:
    """k, sin r and cos r. A loop that needs both functions computes this once."""
    rounded = fma(x, 2 / math.pi, ROUNDER)
    k = rounded - ROUNDER
    r, r_low = exact_sum(fma(k, -_HALF_PI[0], x), k * -_HALF_PI[1])
    r_low, square = fma(k, -_HALF_PI[2], r_low), r * r
    cosine = fma(square, -0.5, 1.0)
    cosine_low = fma(r * -0.5, r, 1.0 - cosine)
    cosine_low = fma(square * square, polynomial(square, _series(4)), fma(-r, r_low, cosine_low))
    sine_low = fma(-r * square, polynomial(square, _series(3)), r_low * cosine)
    return rounded.bits(), (r, sine_low), (cosine, cosine_low)


def _turned(x: Lanes, quarters: int) -> Lanes:
    """sin(x + quarters·π/2)."""
    k, sine, cosine = _in_quadrant(x)
    k = k + quarters
    size = where(k.cast("trunc", "i1"), cosine[0] + cosine[1], sine[0] + sine[1])
    return (size.bits() ^ ((k & 2) << 62)).as_double()


def sin(x: Lanes) -> Partly:
    return Partly(abs(x) < _REDUCIBLE, where(x.equals(0.0), x, _turned(x, 0)))  # A zero keeps its sign.


def cos(x: Lanes) -> Partly:
    return Partly(abs(x) < _REDUCIBLE, _turned(x, 1))


def tan(x: Lanes) -> Partly:
    k, sine, cosine = _in_quadrant(x)
    is_odd = k.cast("trunc", "i1")
    above, above_low = exact_sum(*(where(is_odd, -c, s) for s, c in zip(sine, cosine, strict=True)))
    below, below_low = exact_sum(*(where(is_odd, s, c) for s, c in zip(sine, cosine, strict=True)))
    inverse = 1.0 / below
    ratio = above * inverse
    remainder = fma(-ratio, below_low, fma(-ratio, below, above) + above_low)
    return Partly(abs(x) < _REDUCIBLE, where(x.equals(0.0), x, fma(remainder, inverse, ratio)))


def _odd_series(right_angles: Lanes, t: Lanes, square: Lanes, coefficients: list[float]) -> Lanes:
    """right_angles·π/2 + t + t·(c₀·square + c₁·square² + ...), for a square of at most 1/4."""
    leading, lost = exact_sum(right_angles * _HALF_PI[0], t)
    lost = fma(right_angles, _HALF_PI[1] + _HALF_PI[2], lost)
    return leading + fma(t * square, polynomial(square, economised(coefficients, 0.25, 13)), lost)


def _arcsine(x: Lanes, start: float, sign: float) -> Lanes:
    """start·π/2 + sign·asin x. Beyond 1/2, asin x is π/2 − 2·asin √((1 − x)/2)."""
    is_far, direction = abs(x) > 0.5, call("copysign", 1.0, x) * sign
    square = where(is_far, fma(abs(x), -0.5, 0.5), x * x)
    t = where(is_far, -2.0 * call("sqrt", square), abs(x)) * direction
    series = [math.comb(2 * n, n) / 4**n / (2 * n + 1) for n in range(1, 30)]
    return _odd_series(where(is_far, direction + start, start), t, square, series)


def asin(x: Lanes) -> Lanes:
    return call("copysign", _arcsine(x, 0.0, 1.0), x)


def acos(x: Lanes) -> Lanes:
    return _arcsine(x, 1.0, -1.0)


def _angle(y: Lanes, x: Lanes) -> Lanes:
    """Reflections and a turn by π/4 bring the tangent down to 1/2."""
    height, width = abs(y), abs(x)
    is_steep = height > width
    small, large = where(is_steep, width, height), where(is_steep, height, width)
    is_turned = small + small > large
    t = where(is_turned, small - large, small) / where(is_turned, small + large, large)
    right_angles = where(is_turned, 0.5, 0.0)
    for is_reflected, mirror in ((is_steep, 1.0), (x < 0.0, 2.0)):
        right_angles, t = where(is_reflected, mirror - right_angles, right_angles), where(is_reflected, -t, t)
    series = [(-1) ** n / (2 * n + 1) for n in range(1, 30)]
    return call("copysign", _odd_series(right_angles, t, t * t, series), y)


def atan(x: Lanes) -> Lanes:
    return _angle(x, x.code.constant(1.0))


def atan2(y: Lanes, x: Lanes) -> Partly:
    size = abs(x) + abs(y)
    return Partly((size > 0.0) & (size < math.inf), _angle(y, x))


def hypot(x: Lanes, y: Lanes) -> Lanes:
    """Scales by a power of two where a square would overflow or vanish."""
    size = abs(x) + abs(y)
    is_huge, is_tiny = size > 1e150, size < 1e-150
    scale, back = (where(is_huge, 2.0**-n, where(is_tiny, 2.0**n, 1.0)) for n in (600, -600))
    a, b = x * scale, y * scale
    is_infinite = abs(x).equals(math.inf) | abs(y).equals(math.inf)
    return where(is_infinite, math.inf, call("sqrt", fma(a, a, b * b)) * back)
