"""What a check tells the student, and what it tells nbgrader."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from enzbench.course.limits import SECONDS, Overrun, bounded, brief_output

Checker = Callable[..., object]


class Hint(Exception):
    """Raised by a checker for a wrong answer. Its text says what to look at; `code` goes in backticks."""


class Unanswered(Hint):
    def __init__(self) -> None:
        super().__init__("Write your answer in the cell above, run that cell, and then run this one again.")


@dataclass(frozen=True, repr=False)
class Verdict:
    """A notebook shows it as a message. Its `repr` is the mark, which nbgrader reads as the cell's score."""

    title: str
    message: str
    passed: bool = False

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return str(int(self.passed))

    def __str__(self) -> str:
        return f"{self.title} {self.message}".strip()

    def _repr_html_(self) -> str:
        sign, colour = ("✓", "#009e73") if self.passed else ("✗", "#e69f00")
        first, _, rest = self.message.partition("\n")
        text = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(first))
        details = f"<pre>{escape(rest)}</pre>" if rest else ""
        style = f"border-left: 4px solid {colour}; padding: 0.4em 0.8em"
        return f'<div style="{style}"><strong>{sign} {self.title}</strong> {text}{details}</div>'


def judge(checker: Checker, *answers: object, seconds: float = SECONDS) -> Verdict:
    """Runs a checker. Whatever goes wrong becomes a verdict, so that "Run All" reaches the end."""
    try:
        if any(map(_is_blank, answers)):
            raise Unanswered
        with (
            brief_output(),
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
            bounded(seconds),
        ):
            return _verdict_of(checker(*answers))
    except Unanswered as blank:
        return Verdict("Not answered yet.", str(blank))
    except Hint as hint:
        return Verdict("Not yet.", str(hint))
    except Overrun as excess:
        advice = "Does every loop end? Look for a `while` whose condition never changes."
        return Verdict("Not yet.", f"Your answer {excess}, and was stopped. {advice}")
    except (Exception, SystemExit) as error:
        return Verdict("Not yet.", f"Trying your answer raised `{type(error).__name__}`:\n{error}")


def _verdict_of(outcome: Any) -> Verdict:
    """A checker that has not raised returns a remark, nothing, or whether the answer is right."""
    if isinstance(outcome, Verdict):
        return outcome
    if outcome is None or isinstance(outcome, str):
        return Verdict("Correct.", outcome or "", passed=True)
    return Verdict("Correct.", "", passed=True) if np.all(outcome) else Verdict("Not yet.", "")


def _is_blank(answer: object) -> bool:
    parts = list(answer.values()) if isinstance(answer, dict) else answer
    return answer is ... or (isinstance(parts, list | tuple) and any(part is ... for part in parts))
