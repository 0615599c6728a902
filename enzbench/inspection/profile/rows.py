"""A profile, as data."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from enzbench.diagnostics import Span


@dataclass(frozen=True)
class ProfileRow:
    """One source line, in one call of the derivative. Where nothing could be sampled, times are NaN."""

    function: str
    line: int
    tape_bytes: int  # Its share of the tape's peak.
    forward_seconds: float  # In forward mode this is all the time, tangents included.
    reverse_seconds: float  # Recomputing for the reverse sweep counts here.
    span: Span = field(repr=False)
    # Sentences, with code between backticks.
    reasons: tuple[str, ...] = field(repr=False)  # Why it costs what it does.
    advice: tuple[str, ...] = field(repr=False)  # What would help.

    @property
    def seconds(self) -> float:
        return self.forward_seconds + self.reverse_seconds


class Profile(tuple[ProfileRow, ...]):
    """The lines that did work, in the order of the source."""

    samples: int  # With none, there are no times.
    note: str  # How the times were measured, or why there are none.

    @property
    def heaviest(self) -> list[ProfileRow]:
        """The line that takes most time, and the one that holds most tape if that is another."""
        timed, holding = [row for row in self if row.seconds > 0], [row for row in self if row.tape_bytes]
        slowest = sorted(timed, key=lambda row: row.seconds)[-1:]
        return list(dict.fromkeys(slowest + sorted(holding, key=lambda row: row.tape_bytes)[-1:]))

    @classmethod
    def of(cls, rows: Iterable[ProfileRow], samples: int, note: str) -> Self:
        profile = cls(rows)
        profile.samples, profile.note = samples, note
        return profile
