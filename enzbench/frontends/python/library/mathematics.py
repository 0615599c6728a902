"""The functions of `math` that are not simply those of C."""

import math
import operator
from typing import Any

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.numbers import c, times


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
    return x - whole, whole


@implements(math.ldexp)
def ldexp(x: Any, i: Any) -> Any:
    return float(x) * 2.0 ** (i // 2) * 2.0 ** (i - i // 2)


@implements(math.hypot)
def hypot(first: Any, *others: Any) -> Any:
    total = float(first) if others else abs(float(first))
    for x in others:
        total = c("hypot", total, float(x))
    return total


@implements(math.dist)
def dist(p: Any, q: Any) -> Any:
    return math.sqrt(sum((a - b) ** 2 for a, b in zip(p, q, strict=True)))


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
def isclose(a: Any, b: Any, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    return a == b or (isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


@implements(math.factorial)
def factorial(n: Any, one: Any = 1) -> Any:
    if operator.index(n) < 0:
        raise ValueError(f"the factorial of {n} is not defined")
    return math.prod(range(2, n + 1), start=one)


@implements("float factorial")
def float_factorial(n: Any) -> Any:
    return factorial(n, 1.0)


@implements(math.comb)
def comb(n: Any, k: Any) -> Any:
    if n < 0 or k < 0:
        raise ValueError(f"there are no combinations of {k} out of {n}")
    total = int(k <= n)
    for i in range(1, min(k, n - k) + 1):
        common = gcd(total, i)
        total = times(total // common, int(n - i + 1) // (i // common))
    return total


@implements(math.gcd)
def gcd(a: Any, b: Any) -> Any:
    while b != 0:
        a, b = b, a % b
    return int(abs(a))


@implements(math.isqrt)
def isqrt(n: Any) -> Any:
    if operator.index(n) < 0:
        raise ValueError(f"{n} has no integer square root")
    root = int(math.sqrt(n))
    return root - int(root * root > n)
