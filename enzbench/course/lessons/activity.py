"""Lesson 4: activity."""

import numpy as np

from enzbench.api.gradients import grad
from enzbench.course.answers import Code, close, names, number, quoted, result, variables
from enzbench.course.verdict import Hint
from enzbench.views.report import Report, explain


def _report(f: Code, by: str) -> Report:
    """At -O0, where LLVM merges no variables."""
    report = explain(f, argnums=by, opt=0, show="activity")
    assert isinstance(report, Report)
    return report


def active(answer: object, f: Code, by: str) -> str:
    given, report = names(answer, variables(f)), _report(f, by)
    expected = {entry.name for entry in report.activity if entry.active} & set(variables(f))
    if extra := given - expected:
        raise Hint(f"`{min(extra)}` is not active. The engine's reason:\n{report.why(min(extra))}")
    if by not in given:
        raise Hint(f"The input `{by}` itself is varied. Is it useful?")
    if missing := expected - given:
        raise Hint(
            f"Each of those is active, but you have left out {len(missing)}. Follow `{by}` forwards, "
            "into memory and out again, and go round a loop until nothing new is varied."
        )
    return f"The others are constant: {quoted(set(variables(f)) - expected)}."


def interpolate(answer: Code) -> str:
    heights = np.array([1.0, 4.0, 2.0, 7.0])
    for x in (0.25, 1.5, 2.875):
        value = number(result(answer, x, heights), "The result")
        slope, expected = grad(answer)(x, heights), np.diff(heights)[int(x)]
        if slope == 0:
            raise Hint("The derivative is still zero. `x - i` is a float that depends smoothly on `x`.")
        if not close(value, np.interp(x, range(len(heights)), heights)) or not close(slope, expected):
            raise Hint(
                f"At x = {x}, with heights {heights.tolist()}, the value is {value:g} and the slope "
                f"{slope:g}. The line should pass through `heights[i]` at i and `heights[i + 1]` at i + 1."
            )
    return "`i` is still constant. The derivative goes round it, through `x - i`."


def flat(answer: Code) -> str:
    points = (0.3, 1.1, 2.0)
    values = [number(result(answer, x), "The result") for x in points]
    if not close(values, values[0]) or not close([grad(answer)(x) for x in points], 0):
        raise Hint(
            "The derivative is not zero everywhere. Look for an identity whose other side is a number."
        )
    if not any(entry.active for entry in _report(answer, variables(answer)[0]).activity):
        raise Hint("The engine can see that this is constant. Let `x` reach the result through floats alone.")
    return "The analysis follows dependence, and does no algebra. That costs time, but never correctness."
