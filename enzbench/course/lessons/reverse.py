"""Lesson 3: reverse mode."""

import math

import numpy as np

from enzbench.api.gradients import grad, vjp
from enzbench.course.answers import Array, Code, close, numbers, refuse_transforms, result
from enzbench.course.verdict import Hint


def adjoints(answer: Code, f: Code) -> str:
    x, y = 0.7, 1.9
    _, pullback = vjp(f, x, y)
    given = numbers(result(answer, x, y, 1.0), (2,), "The result, (x_bar, y_bar),")
    by_x, by_y = pullback(1.0)
    if close(given, (by_y, by_x)):
        raise Hint("The two adjoints are right, but in the wrong order.")
    if not close(given[1], by_y):
        raise Hint(
            f"`y_bar` is {given[1]:.6g} at ({x}, {y}), and should be {by_y:.6g}. All of it comes from "
            "`a_bar`. `a` is used on two lines: have both added to `a_bar` before you use it?"
        )
    if not close(given[0], by_x):
        raise Hint(
            f"`y_bar` is right, but `x_bar` is {given[0]:.6g} at ({x}, {y}), and should be {by_x:.6g}. "
            "`x` is used on two lines, so its adjoint is a sum of two terms."
        )
    if not close(answer(x, y, -0.4), pullback(-0.4)):
        raise Hint("It is right for a seed of 1 only. Start from `seed`, and let it scale every term.")
    refuse_transforms(answer)
    return f"Compare it with the engine's: `%enzyme {f.__name__}`."


def loop(answer: Code, f: Code) -> str:
    for x, r, n in [(0.7, 1.3, 1), (0.7, 1.3, 4), (-0.2, 0.8, 0)]:
        given = numbers(result(answer, x, r, n), (2,), "The result, (x_bar, r_bar),")
        by_x, by_r = grad(f, (0, 1))(x, r, n)
        if n == 1 and close(given[0], r * math.cos(f(x, r, 1))):
            raise Hint("You took the cosine of the new `x`. Save `x` before the line that overwrites it.")
        if not close(given[0], by_x):
            raise Hint(f"For n = {n}, `x_bar` is wrong. Each iteration multiplies it by `r * cos(x)`.")
        if not close(given[1], by_r) and n == 1:
            raise Hint("`r_bar` is wrong even for n = 1. It needs `x_bar` before this iteration changes it.")
        if not close(given[1], by_r):
            raise Hint(
                f"One iteration is right, but for n = {n} `r_bar` is wrong. Every iteration uses `r`, so "
                "each must add to `r_bar`, and they must come last to first."
            )
    refuse_transforms(answer)
    return "Your list is a tape. The engine's holds the same numbers."


def seed(answer: object, f: Code, score: Code) -> str:
    x: Array = np.linspace(0.3, 1.5, 5)
    value, pullback = vjp(f, x)
    (given,) = pullback(numbers(answer, value.shape, "The seed, with one entry for each output,"))
    if not close(given, grad(score)(x)):
        raise Hint(
            "Entry i of the seed is the derivative of the score by `y[i]`. Mind that `y[0]` counts twice: "
            "in the mean, and on its own."
        )
    return "That is the chain rule between functions: one's adjoint is the seed of the one before."
