"""Exponentials. With x = k·ln 2 + r, exp x is 2ᵏ·(1 + r + r²/2 + ...), and |r| < 0.347."""

import math
from typing import NamedTuple

from enzbench.backend.elementary.lanes import (
    ROUNDER,
    Lanes,
    Partly,
    bits_of,
    call,
    clamped,
    exact_product,
    exact_sum,
    fma,
    polynomial,
    where,
)
from enzbench.backend.elementary.logarithmic import LN2, long_log

_LN2_ROUNDING = 2.3190468138462996e-17  # What math.log(2) lacks.
_FINITE = 709.0  # Up to here, exp does not overflow.


class _Power(NamedTuple):
    """2ᵏ·(leading + rest)."""

    rounded: Lanes  # k + ROUNDER.
    leading: Lanes
    rest: Lanes

    def value(self) -> Lanes:
        """2ᵏ is applied in two halves, since it may be out of range where the result is not."""
        biased = self.rounded.bits() + (2 * 1023 - bits_of(ROUNDER))
        half = biased >> 1
        return (self.leading + self.rest) * (half << 52).as_double() * ((biased - half) << 52).as_double()

    def half(self) -> tuple[Lanes, Lanes]:
        """Half of the value, in two parts."""
        scale = ((self.rounded.bits() + (1022 - bits_of(ROUNDER))) << 52).as_double()
        return self.leading * scale, self.rest * scale


def _reduced(rounded: Lanes, high: Lanes, low: Lanes, factor: float = 1.0) -> _Power:
    """For r = high + low·factor."""
    r, (leading, lost) = fma(low, factor, high), exact_sum(1.0, high)
    series = polynomial(r, [1 / math.factorial(n) for n in range(2, 14)])
    return _Power(rounded, leading, fma(r * r, series, fma(low, factor, lost)))


def _exp(x: Lanes, x_low: Lanes | None = None) -> _Power:
    rounded = fma(x, 1 / math.log(2), ROUNDER)
    k = rounded - ROUNDER
    high = fma(k, -LN2[0], x)
    return _reduced(rounded, high, fma(k, -LN2[1], x_low)) if x_low else _reduced(rounded, high, k, -LN2[1])


def exp(x: Lanes) -> Lanes:
    return _exp(clamped(x, -746.0, 710.0)).value()


def exp2(x: Lanes) -> Lanes:
    x = clamped(x, -1076.0, 1025.0)
    rounded = x + ROUNDER
    fraction = x - (rounded - ROUNDER)
    high, low = exact_product(fraction, math.log(2))
    return _reduced(rounded, high, fma(fraction, _LN2_ROUNDING, low)).value()


def expm1(x: Lanes) -> Lanes:
    leading, rest = _exp(clamped(x, -40.0, 710.0)).half()
    is_negative = x < 0.0
    total, lost = exact_sum(where(is_negative, -0.5, leading), where(is_negative, leading, -0.5))
    return where(abs(x) < 2.0**-54, x, 2.0 * (total + (lost + rest)))


def power(x: Lanes, y: Lanes) -> Partly:
    logarithm, logarithm_low = long_log(x)
    exponent, lost = exact_product(logarithm, y)
    is_usual = (x > 0.0) & (x < math.inf) & (abs(exponent) < _FINITE)
    return Partly(is_usual, _exp(exponent, fma(logarithm_low, y, lost)).value())


def _half_sum(size: Lanes, sign: float) -> Lanes:
    """(exp x ± exp −x)/2."""
    half, lost = exact_sum(*_exp(size).half())
    return half + (lost + sign * 0.25 / half)


def cosh(x: Lanes) -> Partly:
    return Partly(abs(x) < _FINITE, _half_sum(abs(x), 1.0))


def sinh(x: Lanes) -> Partly:
    """The difference cancels near zero, where the series serves."""
    size, square = abs(x), x * x
    near = fma(size * square, polynomial(square, [1 / math.factorial(n) for n in range(3, 21, 2)]), size)
    return Partly(size < _FINITE, call("copysign", where(size < 1.0, near, _half_sum(size, -1.0)), x))


def tanh(x: Lanes) -> Lanes:
    """1 − 2/(1 + exp(2x)) cancels near zero. There it is x − x³·p/q, from Lambert's continued fraction."""
    size = abs(x)
    size = where(size > 20.0, 20.0, size)
    square, is_near = size * size, size < 0.625
    p = polynomial(square, [11486475.0, 810810.0, 12870.0, 44.0])
    q = polynomial(square, [34459425.0, 16216200.0, 945945.0, 13860.0, 45.0])
    above, below = where(is_near, size * square * p, 2.0), where(is_near, q, exp(size + size) + 1.0)
    return call("copysign", where(is_near, size, 1.0) - above / below, x)
