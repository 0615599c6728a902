"""The checks behind the course's exercises. `docs/teaching.md` says how to write another."""

from importlib import import_module

from enzbench.course.verdict import Checker, Hint, Verdict, judge

__all__ = ["Hint", "check"]


def check(exercise: str | Checker, *answers: object) -> Verdict:
    """Marks an answer. Make it the last line of a cell, so that the verdict is shown and can be graded.

    `exercise` names one of the course's checkers, or is a function of your own. That is called with
    `answers`, raises `Hint` if they are wrong, and may return a remark if they are right.
    """
    if callable(exercise):
        return judge(exercise, *answers)
    lesson, _, name = exercise.partition(".")
    return judge(getattr(import_module(f"enzbench.course.lessons.{lesson}"), name), *answers)
