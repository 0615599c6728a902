"""Lesson 4: activity."""

import numpy as np

from enzbench.api.gradients import value_and_grad
from enzbench.course.answers import Code, close, names, number, quoted, result, thresholds, variables, vectors
from enzbench.course.verdict import Hint
from enzbench.views.report import Report, explain
from enzbench.views.rounding import rounding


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
    for heights in (np.array([1.0, 4.0, 2.0, 7.0]), np.array([2.0, 3.0, 7.0]), *vectors(2, 23)):
        slopes = np.diff(heights)
        for x in (i + part for part in (0.25, 0.0, 1e-9, 0.5, 0.875, 1 - 1e-9) for i in range(len(slopes))):
            where, i = f"At x = {x:.12g}, with heights {heights.tolist()},", int(x)
            number(result(answer, x, heights), f"{where} the result")
            value, slope = value_and_grad(answer)(x, heights)
            sides = slopes[max(i - 1, 0) if x == i else i], slopes[i]
            is_right = min(sides) - 1e-9 <= slope <= max(sides) + 1e-9
            if slope == 0 and not is_right:
                raise Hint(
                    f"{where} the derivative is still zero. `x - i` is a float that depends smoothly on `x`."
                )
            if not close(value, np.interp(x, range(len(heights)), heights)) or not is_right:
                raise Hint(
                    f"{where} the value is {value:g} and the slope {slope:g}. The line should pass through "
                    "`heights[i]` at i and `heights[i + 1]` at i + 1."
                )
    return "`i` is still constant. The derivative goes round it, through `x - i`."


def flat(answer: Code) -> str:
    level = number(result(answer, 0.3), "The result")
    edges = [*range(1, 13), *(x for x in thresholds(answer) if x > 0)]
    for x in map(float, (*edges, *np.geomspace(1e-3, 1e4, 400))):
        value, slope = value_and_grad(answer)(x)
        if close(value, level) and close(slope, 0):
            continue
        if x > 100 and not np.isfinite([value, slope]).all():
            continue  # As `exp(x) * exp(-x)` does, it has overflowed.
        noise = 1e-9 + 10 * (rounding(answer, x).total + rounding(answer, 0.3).total)
        if not (abs(value - level) <= noise and abs(slope) <= 100 * noise / min(x, 1)):
            raise Hint(
                f"At x = {x:.12g} the value is {value:.10g} and the derivative {slope:.3g}, and at 0.3 the "
                f"value is {level:.10g}. Look for an identity that always holds."
            )
    if not any(entry.active for entry in _report(answer, variables(answer)[0]).activity):
        raise Hint("The engine can see that this is constant. Let `x` reach the result through floats alone.")
    return "The analysis follows dependence, and does no algebra. That costs time, but never correctness."
