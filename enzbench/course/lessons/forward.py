"""Lesson 2: finite differences and forward mode."""

import math

import numpy as np

from enzbench.api.gradients import grad, jvp
from enzbench.course.answers import Code, close, number, numbers, refuse_transforms, result
from enzbench.course.verdict import Hint


def step(answer: object, f: Code) -> str:
    given = number(answer)
    if given <= 0:
        raise Hint("Give the step itself, such as `1e-3`, and not its exponent.")
    slopes = {x: jvp(f, (x,), (1.0,))[1] for x in np.linspace(0.5, 1.5, 21)}

    def error(h: float) -> float:
        # The median over many points, because at any one the two errors may cancel by luck.
        return float(np.median([abs((f(x + h) - f(x - h)) / (2 * h) - s) for x, s in slopes.items()]))

    best = min(np.logspace(-14, -1, 53), key=error)
    if abs(math.log10(given / best)) <= 1.25:
        return f"The error there is about {error(given):.0e}, and no step does much better."
    if given < best:
        raise Hint(
            f"With that step the error is {error(given):.0e}, and nearly all of it is rounding. The "
            "truncation error is now h², not h, so the two meet at a larger step."
        )
    raise Hint(f"With that step the error is {error(given):.0e}, mostly truncation. Solve h² = ε/h for h.")


def tangent(answer: Code, f: Code) -> str:
    point = (0.7, 1.9)
    mistakes = {
        (1.0, 0.0): "The tangent is wrong along x. `a` reaches the result through both `b` and `c`.",
        (0.0, 1.0): "The tangent is right along x but wrong along y. Follow `dy` into both `da` and `dc`.",
        (0.3, -2.0): "Each axis is right, but a mixed direction is not. Tangents must enter linearly.",
    }
    for (dx, dy), mistake in mistakes.items():
        given = numbers(result(answer, *point, dx, dy), (2,), "The result, (value, tangent),")
        value, slope = jvp(f, point, (dx, dy))
        if not close(given[0], value):
            raise Hint(f"The first result should be the value of `{f.__name__}` itself.")
        if not close(given[1], slope):
            raise Hint(f"{mistake} At {point} you have {given[1]:.6g}, and the engine {slope:.6g}.")
    refuse_transforms(answer)
    return f"Compare it with the engine's: `%enzyme {f.__name__} --mode forward`."


def gradient(answer: Code, f: Code) -> str:
    for x in (np.array([0.3, -1.2, 0.8]), np.linspace(0.1, 2.0, 5)):
        given, expected = numbers(result(answer, f, x), x.shape, "The result"), grad(f)(x)
        if close(given, np.cumsum(expected)):
            raise Hint("Each entry includes those before it. Start each direction from zeros again.")
        if close(given, expected.sum()):
            raise Hint("Every entry is the sum of all the partials. A direction should have a single 1.")
        if close(given, f(x)):
            raise Hint("Those are values of `f`. `ez.jvp` returns the value first and the tangent second.")
        if not close(given, expected):
            raise Hint("Entry i is the tangent for the direction that is 1 at i and 0 elsewhere.")
    refuse_transforms(answer, but="jvp")
    return "That took one run for each input. The next lesson does it in one."
