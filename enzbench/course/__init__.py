"""The checks behind the course's exercises. `docs/teaching.md` says how to write another."""

from importlib import import_module

from enzbench.course.keeping import given
from enzbench.course.limits import SECONDS
from enzbench.course.seeds import set_seed, vary
from enzbench.course.verdict import Checker, Hint, Verdict, judge

__all__ = ["Hint", "check", "given", "set_seed", "vary"]


def check(exercise: str | Checker, *answers: object, seconds: float = SECONDS) -> Verdict:
    """Marks an answer. Make it the last line of a cell, so that the verdict is shown and can be graded.

    `exercise` names one of the course's checkers, or is a function of your own. That is called with
    `answers`. If they are wrong it raises `Hint` or returns False, and otherwise it may return a remark.
    It is stopped after `seconds` of processor time.
    """
    if not callable(exercise):
        lesson, _, name = exercise.partition(".")
        exercise = getattr(import_module(f"enzbench.course.lessons.{lesson}"), name)
        assert callable(exercise)
    return judge(exercise, *answers, seconds=seconds)
