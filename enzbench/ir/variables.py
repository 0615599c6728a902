"""What the IR remembers of the source's functions and variables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from enzbench.diagnostics import Span

_SERIALS = count()


@dataclass(frozen=True, eq=False)
class Scope:
    """The body of one of the user's functions, or a block in it. Each inlined call has scopes of its own."""

    function: str
    enclosing: Scope | None = None  # Of a block.
    caller: Scope | None = None  # Of an inlined call, which stands at `call`.
    call: Span | None = None

    @property
    def body(self) -> Scope:
        return self.enclosing.body if self.enclosing else self

    def outwards(self) -> Iterator[Scope]:
        """This scope, then that of each call through which it was inlined."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.caller


class Version(str):
    """The name of a variable, or an empty one, as one of its values bears it.

    Every pass hands `Value.variable` on to a value's copies, shadows and adjoints. So this tells, at any
    later stage, which of the source's values each of those stands for.
    """

    def __init__(self, _name: str = "") -> None:
        self.serial = next(_SERIALS)  # Versions of one variable are equal as text, so this is their identity.
        self.number = 0  # From 1, in the order of the text, if there are others to be told from.
        self.equals: Version | None = (
            None  # The version that took over, when its value was merged into another.
        )
        self.merges: list[Version | None] = []  # Of a phi, those that it chooses among; None for a constant.
        self.span: Span | None = None  # For a region's parameter, which has no operation to tell its place.

    @property
    def resolved(self) -> Version:
        return self if self.equals is None else self.equals.resolved
