"""Lesson 3: reverse mode."""

import math
from itertools import product

import numpy as np

from enzbench.api.gradients import grad, vjp
from enzbench.course.answers import APPROXIMATE, Array, Code, close, numbers, points, result
from enzbench.course.conduct import by_hand, peak_bytes
from enzbench.course.verdict import Hint

LONG = 700  # Enough iterations for a tape to show, and few enough for an answer that recurses.


def adjoints(answer: Code, f: Code) -> str:
    for x, y in points([(0.7, 1.9), (0.0, 0.0), (0.0, 1.5), (-1.2, 0.0)], -3.0, 3.0):
        _, pullback = vjp(f, x, y)
        _compare(
            numbers(result(answer, x, y, 1.0), (2,), "The result, (x_bar, y_bar),"), pullback(1.0), (x, y)
        )
        for seed in (-0.4, 0.0, 2.5):
            if not close(numbers(result(answer, x, y, seed), (2,)), pullback(seed)):
                raise Hint(
                    "It is right for a seed of 1 only. Start from `seed`, and let it scale every term."
                )
    by_hand(answer, x, y, 1.0)
    return f"Compare it with the engine's: `%enzyme {f.__name__}`."


def _compare(given: Array, expected: tuple[float, ...], point: tuple[float, float]) -> None:
    by_x, by_y = expected
    if close(given, expected, 1e-12):
        return
    if close(given, expected, 1e-5):
        raise Hint(APPROXIMATE)
    if close(given, (by_y, by_x)):
        raise Hint("The two adjoints are right, but in the wrong order.")
    if not close(given[1], by_y):
        raise Hint(
            f"`y_bar` is {given[1]:.6g} at {point}, and should be {by_y:.6g}. All of it comes from "
            "`a_bar`. `a` is used on two lines: have both added to `a_bar` before you use it?"
        )
    raise Hint(
        f"`y_bar` is right, but `x_bar` is {given[0]:.6g} at {point}, and should be {by_x:.6g}. "
        "`x` is used on two lines, so its adjoint is a sum of two terms."
    )


def loop(answer: Code, f: Code) -> str:
    places = points([(0.7, 1.3), (0.0, 1.1), (0.5, 0.0), (4.0, -0.8)], -2.0, 2.0, 10)
    for (x, r), n in product(places, (1, 4, 0, 2, 3, 11, 40)):
        given = numbers(result(answer, x, r, n), (2,), "The result, (x_bar, r_bar),")
        by_x, by_r = grad(f, (0, 1))(x, r, n)
        if close(given, (by_x, by_r), 1e-12):
            continue
        where = f"For x = {x}, r = {r} and n = {n},"
        if close(given, (by_x, by_r), 1e-5):
            raise Hint(APPROXIMATE)
        if n == 1 and close(given[0], r * math.cos(f(x, r, 1))):
            raise Hint("You took the cosine of the new `x`. Save `x` before the line that overwrites it.")
        if not close(given[0], by_x):
            raise Hint(f"{where} `x_bar` is wrong. Each iteration multiplies it by `r * cos(x)`.")
        if n == 1:
            raise Hint(f"{where} `r_bar` is wrong. It needs `x_bar` before this iteration changes it.")
        raise Hint(
            f"One iteration is right. {where} `r_bar` is wrong. Every iteration uses `r`, so each must add "
            "to `r_bar`, and they must come last to first."
        )
    by_hand(answer, 0.7, 1.3, 4)
    if peak_bytes(answer, 0.7, 1.3, LONG) < 4 * LONG:
        raise Hint("The numbers are right, but there is no tape. Save on the way forwards, and then go back.")
    return "Your list is a tape. The engine's holds the same numbers."


def seed(answer: object, f: Code, score: Code) -> str:
    x: Array = np.linspace(0.3, 1.5, 5)
    value, pullback = vjp(f, x)
    (given,) = pullback(numbers(answer, value.shape, "The seed, with one entry for each output,"))
    if not close(given, grad(score)(x)):
        raise Hint(
            "Entry i of the seed is the derivative of the score by `y[i]`. Mind that one entry counts twice: "
            "in the mean, and on its own."
        )
    return "That is the chain rule between functions: one's adjoint is the seed of the one before."
