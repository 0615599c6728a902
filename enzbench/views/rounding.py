"""`ez.rounding`, and the annotated source that it returns."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from enzbench.diagnostics import Source, Span
from enzbench.driver.complex_blocks import in_floats
from enzbench.inspection.explain.derivative import lines_to_show
from enzbench.inspection.rounding import Bound, bound_of
from enzbench.views.highlight import highlight
from enzbench.views.page import render

BAR = 10  # Characters.
_INCLUDED = "counted in the lines that lead here"


@dataclass(frozen=True)
class _Row:
    number: int
    text: str
    bound: str = ""
    percent: str = ""
    length: float = 0.0  # Of its bar, from 0 to 1.


class Rounding:
    """A first-order bound on the rounding error of a result, or on the sum of its elements' errors."""

    def __init__(self, bound: Bound) -> None:
        self._bound = bound

    @property
    def lines(self) -> dict[int, float]:
        """Each line's share of `total`. A helper in another file or cell counts where it is called."""
        home = self._bound.header.source
        return dict(sorted((at.line, share) for at, share in self._bound.shares.items() if at.source == home))

    @property
    def total(self) -> float:
        return sum(self.lines.values(), 0.0)

    @property
    def value(self) -> Any:
        """What the function returned."""
        return self._bound.outcome.value()

    @property
    def _title(self) -> str:
        outcome, total = self._bound.outcome, self.total
        parts = outcome.call.callee.float_results
        numbers = np.concatenate([in_floats(part, outcome.results[part]).ravel() for part in parts])
        size, name = float(np.abs(numbers).sum(dtype=float)), self._bound.name
        what = f"{numbers[0]}" if len(numbers) == 1 else f"{len(numbers):,} numbers"
        if not math.isfinite(total):
            return f"{name} returns {what}. Its error has no bound: a value or a slope is not finite."
        amount = "Its rounding error is" if len(numbers) == 1 else "Their rounding errors add up to"
        text = f"{name} returns {what}. {amount} at most {total:.2g}, to first order"
        if not (total and math.isfinite(size)):
            return f"{text}."
        digits = math.floor(math.log10(size) - math.log10(total)) if size > total else 0
        return f"{text}: {digits or 'no'} significant {'digit is' if digits <= 1 else 'digits are'} safe."

    def _sections(self) -> Iterator[tuple[str, Source, list[_Row]]]:
        header = self._bound.header
        used = {header.source: {header.line}}
        for at in self._bound.shares:
            used.setdefault(at.source, set()).add(at.line)
        for source, lines in used.items():
            rows = [self._row(Span(source, line)) for line in lines_to_show(source, lines, whole=0)]
            while len(rows) > 1 and not rows[-1].text:
                rows.pop()
            yield source.name if source == header.source else f"{source.name}, {_INCLUDED}", source, rows

    def _row(self, at: Span) -> _Row:
        text, share = at.source.line(at.line).rstrip().expandtabs(4), self._bound.shares.get(at)
        if share is None:
            return _Row(at.line, text)
        if not math.isfinite(self.total):
            return _Row(at.line, text, f"{share:.1e}", "", float(not math.isfinite(share)))
        fraction = share / self.total
        return _Row(at.line, text, f"{share:.1e}", f"{fraction:.0%}" if fraction >= 0.01 else "<1%", fraction)

    def __repr__(self) -> str:
        lines = [self._title.replace(". ", ".\n")]
        for name, _, rows in self._sections():
            lines += ["", name]
            for row in rows:
                bar = "█" * round(BAR * row.length)
                lines.append(
                    f"{row.bound:>8} {row.percent:>4} {bar:{BAR}} {row.number:4}  {row.text}".rstrip()
                )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        sections = [
            (name, zip(rows, map(Markup, highlight([row.text for row in rows], source.lang)), strict=True))
            for name, source, rows in self._sections()
        ]
        return render("rounding.html", title=self._title, sections=sections)


def rounding(f: Callable[..., Any], *args: Any, **options: Any) -> Rounding:
    """A first-order bound on the rounding error of `f(*args)`, and the lines that it comes from.

    Each operation's largest error is weighed by its adjoint. Arguments and constants are taken as exact.
    The result has `.total`, `.lines` and `.value`, and displays as annotated source.
    """
    return Rounding(bound_of(f, args, options))
