"""Logarithms. With x = 2ᵏ·(1 + f) and s = f/(2 + f), log x is k·ln 2 + 2·atanh s, and |s| < 0.172."""

import math

from enzbench.backend.elementary.lanes import (
    Lanes,
    bits_of,
    call,
    exact_product,
    exact_sum,
    fma,
    polynomial,
    where,
)

# Each in two parts. The first part of ln 2 times an exponent is exact.
LN2 = 0.6931471803691238, 1.9082149292705877e-10
_LOG2_E = 1.4426950408889634, 2.0355273740931033e-17
_LOG10_E = 0.4342944819032518, 1.098319650216765e-17
_TWO_THIRDS = 2 / 3, 2.0**-53 / 3
_HUGE = 2.0**28  # From here on, x² + 1 is x².


def _exponent_and_mantissa(x: Lanes) -> tuple[Lanes, Lanes]:
    is_subnormal = x < 2.0**-1022
    bits = where(is_subnormal, x * 2.0**54, x).bits()
    exponent = (bits - bits_of(math.sqrt(0.5))).signed_shift(52)
    mantissa = (bits - (exponent << 52)).as_double()
    return exponent.cast("trunc", "i32").cast("sitofp", "double") - where(is_subnormal, 54.0, 0.0), mantissa


def _in_two_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """2·atanh s is f − f²/2 + s·(f²/2 + 2s²/3 + ...), whose largest term is exact."""
    k, mantissa = _exponent_and_mantissa(x)
    f = mantissa - 1.0
    s, half_square = f / (mantissa + 1.0), f * 0.5 * f
    series = polynomial(s * s, [half_square, *(2 / n for n in range(3, 23, 2))])
    leading, lost = exact_sum(k * LN2[0], f)
    return leading, fma(s, series, fma(k, LN2[1], lost) - half_square)


def long_log(x: Lanes) -> tuple[Lanes, Lanes]:
    """To 64 bits, since a power multiplies the error by up to 700. So s and 2s³/3 have two parts too."""
    k, mantissa = _exponent_and_mantissa(x)
    f = mantissa - 1.0
    inverse = 1.0 / (mantissa + 1.0)
    s = f * inverse
    s_low = fma(-s, f, fma(s, -2.0, f)) * inverse
    square, square_low = exact_product(s, s)
    cube, cube_low = exact_product(square, s)
    term, term_low = exact_product(cube, _TWO_THIRDS[0])
    rest = fma(fma(square_low, s, cube_low), _TWO_THIRDS[0], fma(cube, _TWO_THIRDS[1], term_low))
    rest = fma(s_low, fma(fma(square, square, square), 2.0, 2.0), rest)  # The slope is 2/(1 − s²).
    rest = fma(cube * square, polynomial(square, [2 / n for n in range(5, 27, 2)]), rest)
    leading, lost = exact_sum(k * LN2[0], s + s)
    leading, more_lost = exact_sum(leading, term)
    return exact_sum(leading, fma(k, LN2[1], lost + more_lost) + rest)


def _if_in_domain(x: Lanes, result: Lanes) -> Lanes:
    edge = where(x.equals(0.0), -math.inf, where(x < 0.0, math.nan, x))
    return where(x > 0.0, where(x < math.inf, result, x), edge)


def log(x: Lanes) -> Lanes:
    leading, rest = _in_two_parts(x)
    return _if_in_domain(x, leading + rest)


def _scaled(x: Lanes, factor: tuple[float, float]) -> Lanes:
    """Accurate enough before its one last rounding that a power of the base has a whole logarithm."""
    leading, rest = _in_two_parts(x)
    return _if_in_domain(x, fma(leading, factor[0], fma(rest, factor[0], leading * factor[1])))


def log2(x: Lanes) -> Lanes:
    return _scaled(x, _LOG2_E)


def log10(x: Lanes) -> Lanes:
    return _scaled(x, _LOG10_E)


def log1p(x: Lanes) -> Lanes:
    """What rounding 1 + x loses comes back through the slope of the logarithm."""
    whole = x + 1.0
    leading, rest = _in_two_parts(whole)
    result = leading + (rest + (x - (whole - 1.0)) / whole)
    return where(abs(x) < 2.0**-54, x, _if_in_domain(whole, result))


def _log_of_sum(x: Lanes, less_one: Lanes) -> Lanes:
    """log(x + √(x² ± 1)), given that sum less one. For a huge x, where the square overflows, it is log 2x."""
    is_huge = x > _HUGE
    return log1p(where(is_huge, x, less_one) + where(is_huge, -1.0, 0.0)) + where(is_huge, math.log(2), 0.0)


def asinh(x: Lanes) -> Lanes:
    size = abs(x)
    return call(
        "copysign", _log_of_sum(size, fma(size, size / (1.0 + call("sqrt", fma(x, x, 1.0))), size)), x
    )


def acosh(x: Lanes) -> Lanes:
    t = x - 1.0
    return where(x < 1.0, math.nan, _log_of_sum(x, t + call("sqrt", fma(t, t, t + t))))


def atanh(x: Lanes) -> Lanes:
    size = abs(x)
    twice = size + size
    result = 0.5 * log1p(fma(twice, size / (1.0 - size), twice))
    return where(size > 1.0, math.nan, call("copysign", result, x))
