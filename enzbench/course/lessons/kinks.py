"""Lesson 8: kinks, NaNs and custom rules."""

import math

import numpy as np

from enzbench.api.gradients import grad, value_and_grad
from enzbench.course.answers import Code, close, differences, number, numbers, result, table
from enzbench.course.verdict import Hint


def at_zero(answer: object, *functions: Code) -> str:
    given = table(answer, [f.__name__ for f in functions])
    for f in functions:
        if close(given[f.__name__], grad(f)(0.0)):
            continue
        if close(given[f.__name__], (f(1e-6) - f(-1e-6)) / 2e-6, 1e-4):
            raise Hint(
                f"For `{f.__name__}` that is the slope of the mathematical function. The engine sees only "
                "the operations that run at 0, and applies the rule of each."
            )
        raise Hint(f"`{f.__name__}` is wrong. Work from the inside out, with the table of kinks above.")
    return "All three are the function x, whose slope is 1."


def softplus(answer: Code) -> str:
    number(result(answer, 1.0), "The result")
    for x in (1.0, -2.0, 800.0, -800.0, 0.0):
        value, slope = value_and_grad(answer)(x)
        if not math.isfinite(value) or not math.isfinite(slope):
            raise Hint(
                f"At x = {x:g} the value is {value:g} and the derivative {slope:g}. `exp` overflows above "
                "709, so never give it a positive argument."
            )
        if not close(value, np.logaddexp(0, x)):
            raise Hint(f"At x = {x:g} the value is {value:g}, but log(1 + eˣ) is {np.logaddexp(0, x):g}.")
        if not close(slope, (1 + math.tanh(x / 2)) / 2):
            raise Hint(
                f"The values are right, but at x = {x:g} the derivative is {slope:g}. Your formula has "
                "kinks there that should cancel, and their rules took different sides. One `if` avoids that."
            )
    return "A formula that is stable for the value is usually stable for the derivative."


def implicit(rule: Code, f: Code) -> str:
    mistakes = (
        "Differentiate both sides by M, remembering that E depends on M, and solve for ∂E/∂M.",
        "When you differentiate by e, the term e·sin(E) needs the product rule. Mind its sign.",
    )
    for point in ([1.0, 0.3], [2.5, 0.7]):
        numbers(result(rule, *point), (2,), "The result, with one partial for each argument,")
        if not any(grad(f, (0, 1))(*point)):
            raise Hint(f"The derivatives are still zero. Keep `@ez.partials({f.__name__})` above your rule.")
        expected = differences(lambda p: f(*p), np.array(point))
        for name, given, slope, mistake in zip(
            "Me", grad(f, (0, 1))(*point), expected, mistakes, strict=True
        ):
            if not close(given, slope, 1e-6):
                raise Hint(
                    f"At {point}, ∂E/∂{name} is {given:.6g}, but differences give {slope:.6g}. {mistake}"
                )
    return "The rule serves both modes, and however long the solver runs, it needs no tape."
