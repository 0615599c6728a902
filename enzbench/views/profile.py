"""The profile as bars, with a row for each row of the source beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from markupsafe import Markup

from enzbench.diagnostics import Span
from enzbench.inspection.profile.rows import Profile, ProfileRow
from enzbench.inspection.profile.units import amount, duration
from enzbench.views.code import Code
from enzbench.views.links import Links
from enzbench.views.prose import sentence

_HEADER = "A function's first line stands for the work of no other line, such as freeing the tape at the end."


@dataclass(frozen=True)
class Bar:
    label: str
    length: float  # From 0 to 1.
    is_largest: bool = False


@dataclass(frozen=True)
class Heaviest:
    title: str
    row: ProfileRow
    share: float


class ProfileBars:
    def __init__(self, profile: Profile, source: Code, header: Span, *, has_tape: bool) -> None:
        self._header = Span(header.source, header.line)
        self.profile, self._source, self._has_tape = profile, source, has_tape
        self._timed = [row for row in profile if row.seconds > 0]
        self._seconds = sum(row.seconds for row in self._timed)
        self._bytes = sum(row.tape_bytes for row in profile)
        # Both sweeps are drawn to one scale, so that they can be compared.
        self._longest = max((max(row.forward_seconds, row.reverse_seconds) for row in self._timed), default=0)
        self._slowest = max(self._timed, key=lambda row: row.seconds, default=None)
        self._fullest = max(profile, key=lambda row: row.tape_bytes) if self._bytes else None

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        """The kind, the title and the total of each."""
        forward = duration(sum(row.forward_seconds for row in self._timed)) if self._timed else ""
        reverse = duration(sum(row.reverse_seconds for row in self._timed)) if self._timed else ""
        if not self._has_tape:
            return [("forward", "With tangents", forward)]
        tape = amount(self._bytes)
        return [("forward", "Forward", forward), ("reverse", "Reverse", reverse), ("saved", "Tape", tape)]

    @property
    def heaviest(self) -> Iterator[Heaviest]:
        if self._slowest:
            yield Heaviest("Most time", self._slowest, self._slowest.seconds / self._seconds)
        if self._fullest:
            yield Heaviest("Most tape", self._fullest, self._fullest.tape_bytes / self._bytes)

    @property
    def rows(self) -> Iterator[tuple[Span | None, Bar | None, list[Bar | None]]]:
        """Each has its line, its share of the time, and what it has in each column."""
        by_span = {row.span: row for row in self.profile}
        for span in (line.span for line in self._source.rows):
            row = by_span.get(span) if span else None
            yield span, self._share(row) if row else None, self._bars(row) if row else []

    def _share(self, row: ProfileRow) -> Bar | None:
        if not row.seconds > 0:
            return None
        share = row.seconds / self._seconds
        return Bar(f"{share:.0%}" if share >= 0.01 else "<1%", share, row is self._slowest)

    def _bars(self, row: ProfileRow) -> list[Bar | None]:
        bars = [
            Bar(duration(seconds), seconds / self._longest, row is self._slowest) if seconds > 0 else None
            for seconds in (row.forward_seconds, row.reverse_seconds)[: 1 + self._has_tape]
        ]
        if row.tape_bytes and self._fullest:
            length = row.tape_bytes / self._fullest.tape_bytes
            bars.append(Bar(amount(row.tape_bytes), length, row is self._fullest))
        return bars

    def costs(self, links: Links) -> dict[str, list[tuple[str, Markup]]]:
        """What "Why?" says of each line, as labels and text."""
        return {
            links.line(row.span): [
                (label, sentence(" ".join(text))) for label, text in self._cost(row) if text
            ]
            for row in self.profile
        }

    def _cost(self, row: ProfileRow) -> list[tuple[str, Sequence[str]]]:
        """What the line has the larger share of comes first, then the remedy."""
        time = list(takewhile(lambda reason: not reason.endswith("of the tape."), row.reasons))
        caveat = [_HEADER] * (row.span == self._header and bool(time))
        parts = [("Time", time + caveat), ("Would help", row.advice), ("Tape", row.reasons[len(time) :])]
        share = self._share(row)
        holds_more = row.tape_bytes > self._bytes * (share.length if share else 0)
        return parts[::-1] if holds_more and (row is self._fullest or row is not self._slowest) else parts
