"""Lesson 2: finite differences and forward mode."""

import math
from itertools import product

import numpy as np

from enzbench.api.gradients import grad, jvp
from enzbench.course.answers import APPROXIMATE, Array, Code, close, number, numbers, points, result, vectors
from enzbench.course.conduct import by_hand, uses_only
from enzbench.course.verdict import Hint


def step(answer: object, f: Code) -> str:
    given = number(answer)
    if not 0 < given < 1:
        raise Hint("Give the step itself, such as `1e-3`, and not its exponent.")
    slopes = {x: jvp(f, (x,), (1.0,))[1] for x in np.linspace(0.5, 1.5, 101)}

    def error(h: float) -> float:
        # The median over many points, because at any one the two errors may cancel by luck.
        return float(np.median([abs((f(x + h) - f(x - h)) / (2 * h) - s) for x, s in slopes.items()]))

    best = min(np.logspace(-14, -1, 53), key=error)
    if abs(math.log10(given / best)) <= 0.9:
        return f"The error there is about {error(given):.0e}, and no step does much better."
    if given < best:
        raise Hint(
            f"With that step the error is {error(given):.0e}, and nearly all of it is rounding. The "
            "truncation error is now h², not h, so the two meet at a larger step."
        )
    raise Hint(f"With that step the error is {error(given):.0e}, mostly truncation. Solve h² = ε/h for h.")


def tangent(answer: Code, f: Code) -> str:
    mistakes = {
        (1.0, 0.0): "The tangent is wrong along x. `a` reaches the result through both `b` and `c`.",
        (0.0, 1.0): "The tangent is right along x but wrong along y. Follow `dy` into both `da` and `dc`.",
        (0.3, -2.0): "Each axis is right, but a mixed direction is not. Tangents must enter linearly.",
    }
    places = points([(0.7, 1.9), (0.0, 0.0), (0.0, 1.5), (-1.2, 0.0), (0.4, -2.5)], -0.9, 2.0)
    for point, ((dx, dy), mistake) in product(places, mistakes.items()):
        given = numbers(result(answer, *point, dx, dy), (2,), "The result, (value, tangent),")
        value, slope = jvp(f, point, (dx, dy))
        if not close(given[0], value):
            raise Hint(f"The first result should be the value of `{f.__name__}` itself.")
        if not close(given[1], slope, 1e-12):
            advice = APPROXIMATE if close(given[1], slope, 1e-5) else mistake
            raise Hint(f"{advice} At {point} you have {given[1]:.14g}, and the engine {slope:.14g}.")
    by_hand(answer, *point, dx, dy)
    return f"Compare it with the engine's: `%enzyme {f.__name__} --mode forward`."


def _another(x: Array) -> float:
    return float(x[0] * x[-1] ** 2)


def gradient(answer: Code, f: Code) -> str:
    for g, x in product((f, _another), (*vectors(3, 5, 2, 1, 17), np.array([0.0, 2.0, 0.0]))):
        given, expected = numbers(result(answer, g, x), x.shape, "The result"), grad(g)(x)
        if close(given, expected):
            continue
        if close(given, np.cumsum(expected)):
            raise Hint("Each entry includes those before it. Start each direction from zeros again.")
        if close(given, expected.sum()):
            raise Hint("Every entry is the sum of all the partials. A direction should have a single 1.")
        if close(given, g(x)):
            raise Hint("Those are values of `f`. `ez.jvp` returns the value first and the tangent second.")
        raise Hint("Entry i is the tangent of `f` for the direction that is 1 at i and 0 elsewhere.")
    uses_only(jvp, answer, f, x)
    return "That took one run for each input. The next lesson does it in one."
