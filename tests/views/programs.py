"""Small programs that the tests of the views share."""

import math
from pathlib import Path

KERNELS = Path(__file__).parents[2] / "benchmarks" / "kernels"
UNTIMED = ("ir", "activity", "tape")


def energy(x):
    s = 0.0
    for i in range(len(x)):
        s += math.sin(x[i]) ** 2
    return s


def squash(x, rate):
    s = 0.0
    for i in range(len(x)):
        x[i] = math.sin(x[i] * rate)
        s += x[i] * x[i]
    return s


def staircase(x, y):
    step = math.floor(x)
    product = x * y
    return product * step


def power(x, n):
    if n == 0:
        return 1.0
    return math.sin(x * power(x, n - 1)) + x


def newton(a, tolerance):
    limit = tolerance * tolerance
    x = a
    while abs(x * x - a) > limit:
        x = 0.5 * (x + a / x)
    return x


def orbit(x, n):
    for _ in range(n):
        x += 0.1 * math.sin(x)
    return x


def long_source(lines):
    """A function of about that many lines, with loops, branches and straight stretches."""
    body = ["def long(x, a):", "    s = a"]
    for k in range(lines // 10):
        body += [
            f"    t{k} = math.sin(s) * {k + 2}.5",
            f"    u{k} = t{k} / (1.0 + s * s)",
            "    for i in range(len(x)):",
            f"        x[i] = math.tanh(x[i] * u{k})",
            f"        s += x[i] * t{k}",
            f"    if s > {k}.0:",
            f"        s = math.log(s + 1.0) * u{k}",
            f"    v{k} = math.cos(s + u{k})",
            f"    w{k} = v{k} * v{k} - a",
            f"    s = s * 0.5 + w{k}",
        ]
    return "\n".join(["import math", *body, "    return s", ""])
