"""The partial derivatives of every float operation, each stated once.

A rule takes the operands and the result, and returns one *scaling* for each operand: a function that
multiplies a derivative `d` by that partial, or None where there is none. Scaling by a real number is its
own transpose, so forward mode applies it to a tangent and reverse mode to an adjoint. Scalings are lazy:
a constant operand emits nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from enzbench.ir.builder import constant
from enzbench.ir.core import Op
from enzbench.ir.types import I32, scalar_of
from enzbench.rules.terms import Term, call, where

Scaling = Callable[[Term], Term]
Scalings = tuple[Scaling | None, ...]
Point = tuple[float, ...]


@dataclass(frozen=True)
class Rule:
    scalings: Callable[..., Scalings]
    samples: tuple[Point, ...]  # Smooth points. The tests check every rule at its own.
    bounded: bool  # Its partials are never infinite or NaN.
    constant_operands: tuple[int, ...]


RULES: dict[str, Rule] = {}

# Their results are flat almost everywhere, or are not numbers of the real line.
STEPS = frozenset(
    {"floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint", "logb", "ilogb", "nan"}
    | {"lround", "llround", "lrint", "llrint"}
)


def rule(
    *names: str, at: tuple[Point, ...] = ((0.4,),), bounded: bool = False, constant: tuple[int, ...] = ()
) -> Callable[[Callable[..., Scalings]], Callable[..., Scalings]]:
    def register(scalings: Callable[..., Scalings]) -> Callable[..., Scalings]:
        RULES.update(dict.fromkeys(names, Rule(scalings, at, bounded, constant)))
        return scalings

    return register


def rule_name(op: Op) -> str:
    return str(op.attrs["function"]) if op.code in {"math", "intrinsic"} else op.code


def _slope(name: str, slope: Callable[[Term, Term], Term], at: float = 0.4) -> None:
    """Registers a function of one argument by its slope, in terms of the argument and the result."""
    rule(name, at=((at,),))(lambda x, out: (lambda d: d * slope(x, out),))


PAIRS = ((1.3, 0.7), (-0.4, 2.5))


def _same(d: Term) -> Term:
    return d


@rule("fadd", at=PAIRS, bounded=True)
def _add(x: Term, y: Term, out: Term) -> Scalings:
    return _same, _same


@rule("fsub", at=PAIRS, bounded=True)
def _subtract(x: Term, y: Term, out: Term) -> Scalings:
    return _same, lambda d: -d


@rule("fneg", bounded=True)
def _negate(x: Term, out: Term) -> Scalings:
    return (lambda d: -d,)


@rule("fmul", at=PAIRS)
def _multiply(x: Term, y: Term, out: Term) -> Scalings:
    return lambda d: d * y, lambda d: d * x


@rule("fdiv", at=PAIRS)
def _divide(x: Term, y: Term, out: Term) -> Scalings:
    """Divides `d` first. For a huge y both x/y² and out/y underflow, though `d` may be as huge as y is."""
    return lambda d: d / y, lambda d: -(d / y * out)


@rule("fma", at=((1.3, 0.7, -2.0),))
def _fused(x: Term, y: Term, z: Term, out: Term) -> Scalings:
    return lambda d: d * y, lambda d: d * x, _same


@rule("fpext", "fptrunc", "canonicalize", at=(), bounded=True)
def _convert(x: Term, out: Term) -> Scalings:
    """Whoever applies a scaling converts the result to the type that it needs."""
    return (_same,)


@rule("frem", "fmod", "remainder", "drem", at=((5.3, 2.0), (-7.1, 1.5)))
def _remainder(x: Term, y: Term, out: Term) -> Scalings:
    """The result is x − q·y for a whole q. Recovering q from it cannot round to the wrong side."""
    return _same, lambda d: -(d * call("rint", (x - out) / y))


@rule("fabs", at=((0.4,), (-2.0,)), bounded=True)
def _magnitude(x: Term, out: Term) -> Scalings:
    return (lambda d: where(x < 0, -d, d),)


@rule("copysign", at=((1.3, -0.7), (-0.4, -2.5)), bounded=True, constant=(1,))
def _copy_sign(x: Term, y: Term, out: Term) -> Scalings:
    one = x.like(1)
    return lambda d: d * (call("copysign", one, x) * call("copysign", one, y)), None


@rule("nextafter", at=PAIRS, bounded=True, constant=(1,))
def _next_after(x: Term, y: Term, out: Term) -> Scalings:
    return _same, None


def _choice(second_wins: Callable[[], Term]) -> Scalings:
    return lambda d: where(second_wins(), 0, d), lambda d: where(second_wins(), d, 0)


@rule("fmax", "maximum", at=PAIRS, bounded=True)
def _larger(x: Term, y: Term, out: Term) -> Scalings:
    """A tie goes to the first operand; a NaN gets nothing."""
    return _choice(lambda: (x < y) | x.is_nan())


@rule("fmin", "minimum", at=PAIRS, bounded=True)
def _smaller(x: Term, y: Term, out: Term) -> Scalings:
    """A tie goes to the second operand, as in Enzyme; a NaN gets nothing."""
    first, second = _choice(lambda: (x < y) | y.is_nan())
    return second, first


@rule("fdim", at=PAIRS, bounded=True)
def _positive_difference(x: Term, y: Term, out: Term) -> Scalings:
    return lambda d: where(x < y, 0, d), lambda d: where(x < y, 0, -d)


@rule("sqrt")
def _square_root(x: Term, out: Term) -> Scalings:
    """Zero at zero, where the slope is infinite: the length of a zero vector then has no NaN."""
    return (lambda d: where(out.equals(0), 0, d * (0.5 / out)),)


@rule("hypot", at=PAIRS)
def _hypotenuse(x: Term, y: Term, out: Term) -> Scalings:
    """Zero at the origin, like sqrt(x·x + y·y)."""
    return lambda d: where(out.equals(0), 0, d * (x / out)), lambda d: where(out.equals(0), 0, d * (y / out))


@rule("atan2", at=PAIRS)
def _angle(y: Term, x: Term, out: Term) -> Scalings:
    def over_squared_length(numerator: Term) -> Term:
        length = call("hypot", x, y)
        return numerator / length / length

    return lambda d: d * over_squared_length(x), lambda d: -(d * over_squared_length(y))


def _whole_power(x: Term, power: int) -> Term:
    return x.like(1) if power == 0 else x if power == 1 else call("powi", x, _integer(x, power))


def _integer(x: Term, number: int) -> Term:
    return Term(x.b, constant(I32, number), str(number))


@rule("pow", at=((1.3, 0.7), (0.4, -2.5)))
def _power(x: Term, y: Term, out: Term) -> Scalings:
    """At x = 0 the plain formulas multiply zero by infinity, so they are given 1 for x where that is so."""

    def by_base(d: Term) -> Term:
        if y.number == 0:
            return d * 0
        if y.number is not None and abs(y.number) <= 16 and y.number == int(y.number):
            return d * (y * _whole_power(x, int(y.number) - 1))
        return d * (y * call("pow", where(x.equals(0) & y.equals(0), 1, x), y - 1))

    def by_exponent(d: Term) -> Term:
        # A negative base has no slope in y, which must not matter while y stands still.
        scaled = d * (out * call("log", where(x.equals(0), 1, x)))
        return where(d.equals(0) & scaled.is_nan(), 0, scaled)

    return by_base, by_exponent


@rule("powi", at=((1.3, 3), (-0.4, -2)), constant=(1,))
def _integer_power(x: Term, n: Term, out: Term) -> Scalings:
    def by_base(d: Term) -> Term:
        if n.number is not None:
            return d * (n.number * _whole_power(x, int(n.number) - 1) if n.number else 0)
        return d * where(n.equals(0), 0, n.to(scalar_of(x.value.type)) * call("powi", x, n - 1))

    return by_base, None


@rule("ldexp", "scalbn", "scalbln", at=((1.3, 3),), constant=(1,))
def _scale(x: Term, n: Term, out: Term) -> Scalings:
    name = "ldexp" if n.value.type == I32 else "scalbln"
    return lambda d: d * call(name, x.like(1), n), None


@rule("frexp", at=((5.3,),))
def _fraction(x: Term, out: Term, exponent: Term) -> Scalings:
    return (lambda d: d * call("ldexp", x.like(1), 0 - exponent),)


@rule("polygamma", at=((1, 1.3),), constant=(0,))
def _polygamma(n: Term, x: Term, out: Term) -> Scalings:
    return None, lambda d: d * call("polygamma", n + 1, x)


def _bessel(name: str) -> None:
    @rule(f"{name}n", at=((2, 1.3),), constant=(0,))
    def any_order(n: Term, x: Term, out: Term) -> Scalings:
        return None, lambda d: d * ((call(f"{name}n", n - 1, x) - call(f"{name}n", n + 1, x)) / 2)

    _slope(f"{name}0", lambda x, out: -call(f"{name}1", x))
    _slope(f"{name}1", lambda x, out: (call(f"{name}0", x) - call(f"{name}n", _integer(x, 2), x)) / 2)


def _gaussian(x: Term) -> Term:
    return 2 / math.sqrt(math.pi) * call("exp", -(x * x))


def _one_minus_square(x: Term) -> Term:
    """Rounded once, so it keeps its digits near ±1. The derivative of (1 − x)·(1 + x) loses them near 0."""
    return call("fma", -x, x, x.like(1)).shown_as_sum(f"1 − {x.within(0)}²")


def _tanh_slope(x: Term, out: Term) -> Term:
    """Far out, 1 − out² is all rounding error, and the cosh² of the other textbook form overflows."""
    size = call("fabs", x)
    small = call("exp", -2 * size)
    slope = where(size < 1, 1 - out * out, 4 * small / ((1 + small) * (1 + small)))
    return slope.shown_as_sum(f"1 − {out.within(0)}²")


_bessel("j")
_bessel("y")
_slope("exp", lambda x, out: out)
_slope("exp2", lambda x, out: out * math.log(2))
_slope("exp10", lambda x, out: out * math.log(10))
_slope("expm1", lambda x, out: call("exp", x))  # out + 1 would round to zero for very negative x.
rule("log")(lambda x, out: (lambda d: d / x,))
_slope("log2", lambda x, out: 1 / math.log(2) / x)
_slope("log10", lambda x, out: 1 / math.log(10) / x)
rule("log1p")(lambda x, out: (lambda d: d / (1 + x),))
_slope("cbrt", lambda x, out: 1 / (3 * (out * out)))
_slope("sin", lambda x, out: call("cos", x))
_slope("cos", lambda x, out: -call("sin", x))
_slope("tan", lambda x, out: 1 + out * out)
_slope("asin", lambda x, out: 1 / call("sqrt", _one_minus_square(x)))
_slope("acos", lambda x, out: -1 / call("sqrt", _one_minus_square(x)))
_slope("atan", lambda x, out: 1 / (1 + x * x))
_slope("sinh", lambda x, out: call("cosh", x))
_slope("cosh", lambda x, out: call("sinh", x))
_slope("tanh", _tanh_slope)
_slope("asinh", lambda x, out: 1 / call("hypot", x, x.like(1)))
_slope("acosh", lambda x, out: 1 / (call("sqrt", x - 1) * call("sqrt", x + 1)), at=1.4)
_slope("atanh", lambda x, out: 1 / _one_minus_square(x))
_slope("erf", lambda x, out: _gaussian(x))
_slope("erfc", lambda x, out: -_gaussian(x))
_slope("lgamma", lambda x, out: call("digamma", x))
_slope("tgamma", lambda x, out: out * call("digamma", x))
_slope("digamma", lambda x, out: call("polygamma", _integer(x, 1), x))
