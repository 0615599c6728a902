"""Lesson 11: why a gradient is slow."""

import numpy as np

from enzbench.api.gradients import jvp, vjp
from enzbench.api.jacobians import jacobian
from enzbench.course.answers import APPROXIMATE, Array, Code, close, number, numbers, points, result
from enzbench.course.conduct import arguments_of, is_rule_of
from enzbench.course.lessons.cut import require_same
from enzbench.course.lessons.tape import measured
from enzbench.course.verdict import Hint


def heaviest(answer: object, f: Code, *args: Array) -> str:
    given, tape = number(answer), measured(f, *args)
    held = {
        one.line: sum(each.bytes or 0 for each in tape.slots if each.line == one.line) for one in tape.slots
    }
    most = max(held.values())
    if given == most:
        return f"The whole tape has {tape.bytes:,} bytes, so no other line is worth a look."
    if given == tape.bytes:
        raise Hint("That is the whole tape. Give the share of its heaviest line.")
    raise Hint(
        f"The heaviest line holds {'more' if most > given else 'less'}. Which value of the inner loop is too "
        "costly to compute again, and how often is it computed?"
    )


def fused(answer: Code, f: Code) -> str:
    require_same(answer, f)
    x = np.linspace(-1.0, 1.0, 100)
    if (tape := measured(answer, x, fuse=True)).bytes:
        raise Hint(
            f"The numbers are right, but `{tape.slots[0].name}` is still saved. A loop fuses if the "
            "result is a plain sum of its terms."
        )
    return f"For 100 entries `{f.__name__}` keeps {measured(f, x, fuse=True).bytes:,} bytes, and yours none."


def solver(rule: Code, f: Code, residual: Code) -> str:
    """The adjoints are right if `residual(x, a, b)` stays zero when x follows them."""
    for point in points([(0.5, 0.3), (0.0, 0.0), (0.0, 2.0), (0.9, 1.5), (-0.9, -4.0)], -0.9, 0.9, 10):
        x = f(*point)
        numbers(result(rule, point, x, 1.0), (2,), "The result, (a_bar, b_bar),")
        if not is_rule_of(f, rule):
            raise Hint(f"The engine is not using your rule. Keep `@ez.reverse_rule({f.__name__})` above it.")
        _, pullback = vjp(f, *point)
        for name, slope, direction in zip("ab", pullback(1.0), np.eye(2), strict=True):
            drift = jvp(residual, (x, *point), (slope, *direction))[1]
            if not close(drift, 0, 1e-11):
                advice = APPROXIMATE if close(drift, 0, 1e-4) else "Both sides of the equation depend on x."
                raise Hint(
                    f"At {point}, `{name}_bar` is {slope:.6g}, which does not fit the equation. {advice}"
                )
        if not close(pullback(-0.4), -0.4 * np.array(pullback(1.0))):
            raise Hint("It is right for an adjoint of 1 only. Both results must scale with `x_bar`.")
    if arguments_of(f, rule, point, x, 1.0):
        raise Hint("That works, but it solves the equation again. Use the `x` that the rule is given.")
    return "However many steps the solver takes, none of them is saved or reversed."


def colours(answer: object, f: Code) -> str:
    """In a band, the longest row is not only a bound: so many colours do."""
    given, longest = number(answer), np.diff(jacobian(f, sparse=True)(np.ones(100)).indptr).max()
    if given != longest:
        raise Hint(
            f"That is too {'few' if given < longest else 'many'}. How many inputs does one output "
            "in the middle depend on, through both passes?"
        )
    return f"Display `ez.jacobian({f.__name__}, sparse=True)` after a call, to see those colours."
