"""What ties the views together: each thing on show has a key, and each source line has one too.

Two elements of the page are relatives if they share a key. A generated operation takes the key of the
primal operation that it serves, so one click reaches both sweeps, the graphs and the tape.
"""

from collections.abc import Hashable, Iterable

from enzbench.diagnostics import Source, Span
from enzbench.ir.core import Value


class Links:
    def __init__(self) -> None:
        self._keys: dict[Hashable, int] = {}
        self._sources: dict[Source, int] = {}
        self.notes: dict[tuple[str, str], int] = {}  # Each label and text is sent to the page once.

    def key(self, thing: Hashable) -> int:
        """An operation and its only result are one thing."""
        if isinstance(thing, Value) and thing.op and len(thing.op.results) == 1 and not thing.op.regions:
            thing = thing.op
        return self._keys.setdefault(thing, len(self._keys))

    def line(self, span: Span) -> str:
        return f"{self._sources.setdefault(span.source, len(self._sources))}:{span.line}"

    def note(self, label: str, text: str) -> int:
        return self.notes.setdefault((label, text), len(self.notes))

    def attributes(self, things: Iterable[Hashable], spans: Iterable[Span | None]) -> str:
        """For an element that shows `things`. "Why?" answers for the first of them."""
        keys = " ".join(dict.fromkeys(str(self.key(thing)) for thing in things))
        lines = " ".join(dict.fromkeys(self.line(span) for span in spans if span))
        return (keys and f' data-k="{keys}"') + (lines and f' data-l="{lines}"')
