"""Lesson 8: kinks, NaNs and custom rules."""

import math
from itertools import product

import numpy as np

from enzbench.api.gradients import grad, jvp, value_and_grad
from enzbench.course.answers import (
    APPROXIMATE,
    Code,
    close,
    number,
    numbers,
    result,
    table,
    thresholds,
)
from enzbench.course.conduct import arguments_of, is_rule_of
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
    far = [sign * x for x in (800, 1e-300, 100, 700, 709.7, 710, 746, 1e4, 1e300) for sign in (1, -1)]
    for x in map(float, (1, -2, *far, 0.0, -0.0, *np.linspace(-50, 50, 801), *thresholds(answer))):
        value, slope = value_and_grad(answer)(x)
        if not math.isfinite(value) or not math.isfinite(slope):
            raise Hint(
                f"At x = {x:g} the value is {value:g} and the derivative {slope:g}. `exp` overflows above "
                "709, so never give it a positive argument."
            )
        if not close(value, exact := np.logaddexp(0, x), 1e-12):
            raise Hint(f"At x = {x:.12g} the value is {value:.14g}, but log(1 + eˣ) is {exact:.14g}.")
        if not close(slope, (1 + math.tanh(x / 2)) / 2, 1e-12):
            raise Hint(
                f"The values are right, but at x = {x:g} the derivative is {slope:.14g}. Your formula has "
                "kinks there that should cancel, and their rules took different sides. One `if` avoids that."
            )
    return "A formula that is stable for the value is usually stable for the derivative."


def _residual(E: float, M: float, e: float) -> float:
    return E - e * math.sin(E) - M


def implicit(rule: Code, f: Code) -> str:
    """The partials are right if the equation still holds when E follows them."""
    mistakes = {
        "M": (
            (1.0, 0.0),
            "Differentiate both sides by M, remembering that E depends on M, and solve for ∂E/∂M.",
        ),
        "e": (
            (0.0, 1.0),
            "When you differentiate by e, the term e·sin(E) needs the product rule. Mind its sign.",
        ),
    }
    for point in [(1.0, 0.3), *product((2.5, 0.0, 0.02, math.pi, -1.0, 4.4, 9.0), (0.7, 0.0, 0.1, 0.95))]:
        numbers(result(rule, *point), (2,), "The result, with one partial for each argument,")
        if not is_rule_of(f, rule):
            raise Hint(f"The engine is not using your rule. Keep `@ez.partials({f.__name__})` above it.")
        slopes = grad(f, (0, 1))(*point)
        for slope, (name, (direction, mistake)) in zip(slopes, mistakes.items(), strict=True):
            drift = jvp(_residual, (f(*point), *point), (slope, *direction))[1]
            if not close(drift, 0, 1e-11):
                advice = APPROXIMATE if close(drift, 0, 1e-4) else mistake
                raise Hint(
                    f"At {point}, ∂E/∂{name} is {slope:.6g}, which does not fit the equation. {advice}"
                )
    if any(arguments != point for arguments in arguments_of(f, rule, *point)):
        raise Hint(f"That works, but the rule may call `{f.__name__}` only with its own `M` and `e`.")
    return "The rule serves both modes, and however long the solver runs, it needs no tape."
