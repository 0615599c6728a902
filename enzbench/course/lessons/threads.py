"""Lesson 12: parallel adjoints."""

import re
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from itertools import permutations

import numpy as np

from enzbench.analysis.updates import Way
from enzbench.course.answers import Array, Code, entries, rows
from enzbench.course.lessons.cut import require_same
from enzbench.course.verdict import Hint
from enzbench.views.report import explain

_WAYS = [way.value[0] for way in Way]  # From the cheapest.


def updates(report: str) -> dict[str, set[str]]:
    """The ways in which each array's shadow is updated, as a report's text gives them to the student."""
    found: dict[str, set[str]] = {}
    for way, array in re.findall(rf"^({'|'.join(_WAYS)}) update +line \d+ +For `([^`′\[]*)", report, re.M):
        found.setdefault(array, set()).add(way)
    return found


def _updates_of(f: Code, *args: Array) -> dict[str, set[str]]:
    return updates(str(explain(f, *args, threads=2, show="ir")))


def outcomes(answer: object, play: Code, start: float, terms: Mapping[str, float]) -> str:
    given = set(rows(list(answer) if isinstance(answer, AbstractSet) else answer, 1).flat)
    possible = {play(order, start, **terms) for order in permutations([*terms] * 2)}
    if extra := given - possible:
        raise Hint(f"The cell cannot end with {min(extra):g}. What does the last thread to store put there?")
    if missing := possible - given:
        raise Hint(
            f"There are {len(missing)} more. One thread may finish before the other two begin to race."
        )
    return f"Only one of those {len(possible)} is the right sum."


def ways(answer: object, f: Code, *args: Array) -> str:
    expected = _updates_of(f, *args)
    for array, text in entries(answer, expected).items():
        named = [way for way in _WAYS if way.split()[0] in str(text).casefold()]
        if len(named) != 1:
            raise Hint(f"For `{array}`, choose one of: {', '.join(_WAYS)}.")
        if expected[array] == {*named}:
            continue
        if _WAYS.index(named[0]) < max(map(_WAYS.index, expected[array])):
            raise Hint(f"For `{array}` that would be a race. Which other iterations read the same cell?")
        raise Hint(f"For `{array}` that would be safe, but the engine finds a cheaper way.")
    return "`show_updates` gives the reason for each."


def without_atomics(answer: Code, f: Code) -> str:
    require_same(answer, f, shortest=2)
    used = set[str]().union(*_updates_of(answer, np.ones(8)).values())
    if not used:
        raise Hint("The numbers are right, but no parallel loop reads `x`. Keep the `ez.prange`.")
    if "atomic" in used:
        raise Hint(
            "The numbers are right, but an update is still atomic. Which iterations need the `%` at all?"
        )
    return f"Its updates are now: {', '.join(sorted(used))}."
