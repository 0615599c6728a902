"""The functions of `math` that are not simply those of C."""

import math
import operator
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.custom import stop_gradient
from enzbench.frontends.python.library.numbers import c, select, times


@implements(math.log)
def log(x: Any, base: Any = None) -> Any:
    return c("log", float(x)) if base is None else c("log", float(x)) / c("log", float(base))


@implements(math.floor)
def floor(x: Any) -> Any:
    return int(c("floor", x) if x.dtype.kind == "f" else x)


@implements(math.ceil)
def ceil(x: Any) -> Any:
    return int(c("ceil", x) if x.dtype.kind == "f" else x)


@implements(math.trunc)
def trunc(x: Any) -> Any:
    return int(x)


@implements(math.modf)
def modf(x: Any) -> Any:
    whole = c("trunc", float(x))
    return c("copysign", 0.0, whole) if isinf(whole) else c("fmod", float(x), 1.0), whole


def length(components: Any) -> Any:
    """Scaled so that no square overflows. A chain of `hypot` would lose the curvature at leading zeros."""
    largest, total = 0.0, 0.0
    for x in components:
        largest = c("maxnum", largest, abs(float(x)))
    scale = select(largest > 1e140, 2.0**-600, select((largest > 0) & (largest < 1e-140), 2.0**600, 1.0))
    for x in components:
        total += (float(x) * scale) ** 2
    return math.sqrt(select(largest == math.inf, math.inf, total)) / scale


@implements(math.hypot)
def hypot(*coordinates: Any) -> Any:
    if len(coordinates) == 2:
        return c("hypot", float(coordinates[0]), float(coordinates[1]))
    return length(coordinates)


@implements(math.dist)
def dist(p: Any, q: Any) -> Any:
    return length([float(a) - float(b) for a, b in zip(p, q, strict=True)])


@implements(math.fsum)
def fsum(iterable: Any) -> Any:
    """Shewchuk's method: parts that do not overlap hold the exact sum. The plain sum has its derivative."""
    plain, count, parts = 0.0, 0, np.zeros(2100)  # A part has one bit or more, of the 2098 that floats span.
    for item in iterable:
        plain += float(item)
        x, kept = stop_gradient(float(item)), 0
        for k in range(count if isfinite(plain) else 0):
            total = x + parts[k]
            lost = select(abs(x) < abs(parts[k]), x - (total - parts[k]), parts[k] - (total - x))
            parts[kept], kept, x = lost, kept + int(lost != 0), float(total)
        parts[kept], count = x, kept + 1
    if not isfinite(plain):
        return plain
    return float(sum(parts[:count][::-1])) + (plain - stop_gradient(plain))


@implements(math.degrees)
def degrees(x: Any) -> Any:
    return float(x) * (180 / math.pi)


@implements(math.radians)
def radians(x: Any) -> Any:
    return float(x) * (math.pi / 180)


@implements(math.isnan)
def isnan(x: Any) -> Any:
    return float(x) != float(x)


@implements(math.isinf)
def isinf(x: Any) -> Any:
    return abs(float(x)) == math.inf


@implements(math.isfinite)
def isfinite(x: Any) -> Any:
    return abs(float(x)) < math.inf


@implements(math.isclose)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b = float(a), float(b)
    return a == b or (isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


def _factorial(n: Any, one: Any) -> Any:
    if operator.index(n) < 0:
        raise ValueError(f"the factorial of {n} is not defined")
    return math.prod(range(2, int(n) + 1), start=one)


@implements(math.factorial)
def factorial(n: Any) -> Any:
    return _factorial(n, 1)


@implements("float factorial")
def float_factorial(n: Any) -> Any:
    return _factorial(n, 1.0)


@implements(math.comb)
def comb(n: Any, k: Any) -> Any:
    n, k = operator.index(n), operator.index(k)
    if n < 0 or k < 0:
        raise ValueError(f"there are no combinations of {k} out of {n}")
    total = int(k <= n)
    for i in range(1, min(k, n - k) + 1):
        common = gcd(total, i)
        total = times(total // common, int(n - i + 1) // (i // common))
    return total


@implements(math.gcd)
def gcd(a: Any, b: Any) -> Any:
    a, b = operator.index(a), operator.index(b)
    while b != 0:
        a, b = b, a % b
    return int(abs(a))


@implements(math.isqrt)
def isqrt(n: Any) -> Any:
    if operator.index(n) < 0:
        raise ValueError(f"{n} has no integer square root")
    root = int(math.sqrt(n))
    return root - int(root * root > n)
