"""Where arrays of two types meet in one variable, the narrower is copied. Only a write can tell."""

from dataclasses import dataclass, field

from enzbench.diagnostics import CompileError, Span
from enzbench.frontends.python.values.heap import sources_of
from enzbench.frontends.python.values.model import Owner


@dataclass(frozen=True)
class Write:
    owner: Owner
    has_fractions: bool  # An array of integers would drop them.


@dataclass(frozen=True)
class Widening:
    span: Span
    copy: Owner
    original: Owner | None  # None if nothing else can see it.
    of_integers: bool
    earlier_writes: int


@dataclass
class Widenings:
    made: list[Widening] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)  # In the order of compiling.

    def require_unseen(self) -> None:
        for widening in self.made:
            if any(_sees(widening, write, position) for position, write in enumerate(self.writes)):
                raise CompileError(
                    "a variable holds arrays of two types here, and one of them is then changed",
                    widening.span,
                    "give them one type, with dtype=float or .astype(float)",
                )


def _sees(widening: Widening, write: Write, position: int) -> bool:
    written = sources_of(write.owner)
    if widening.copy in written:
        return widening.original is not None or (widening.of_integers and write.has_fractions)
    return widening.original in written and position >= widening.earlier_writes
