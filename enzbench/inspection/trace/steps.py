"""What a traced run did, step by step, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzbench.diagnostics import Span
from enzbench.ir.core import Op, Value

# A pointer reads as text, such as "&x'[3]"; a vector as a tuple of its lanes.
Content = int | float | str | tuple[int | float | str, ...]
Arrays = Mapping[str, np.ndarray[Any, Any]]


@dataclass(frozen=True)
class Reading:
    """What one IR value held."""

    value: Value
    content: Content


@dataclass(frozen=True)
class Write:
    """One number in memory, as a step left it."""

    array: str  # A key of `Trace.before`, or else the name of the IR pointer to a local or heap block.
    index: int  # In elements, from the start of the flattened array.
    content: int | float
    shadow: bool


@dataclass(frozen=True)
class Step:
    """One execution of one operation.

    Checks and address arithmetic are not steps. A loop is a step as each iteration begins, with the
    counter and carried values as its results. So is a call as it begins. A loop, an `if` or a call is also
    a step once it has produced results, after the steps inside it.
    """

    number: int  # Its place in the whole run, from 0.
    op: Op  # The very object in the traced module. `op.origin` has its role, line and rule.
    function: str
    operands: tuple[Reading, ...]
    results: tuple[Reading, ...]
    writes: tuple[Write, ...]  # The tape's own are left out.
    tape_bytes: int  # Held for the reverse sweep, after this step.
    sweep: str | None  # None for work that either sweep may do, such as freeing memory.
    depth: int  # How many calls it lies in, without those that were inlined.
    begins: bool = False  # An iteration or a call.
    arrays: Arrays | None = None  # Only on the first step after a cut: the arguments' memory after it.


@dataclass(frozen=True)
class Frame:
    """One call of one of the user's functions. A variable whose value is not known is left out."""

    function: str
    span: Span | None
    values: dict[str, Any]
    adjoints: dict[str, Any]  # In forward mode, tangents.


@dataclass(frozen=True, repr=False)
class SourceStep:
    """A step as the source sees it. `function`, `line`, `values` and `adjoints` are the innermost call's."""

    frames: tuple[Frame, ...]  # From the outermost call inwards.
    sweep: str
    tape_bytes: int

    @property
    def function(self) -> str:
        return self.frames[-1].function

    @property
    def line(self) -> int | None:
        return span.line if (span := self.frames[-1].span) else None

    @property
    def values(self) -> dict[str, Any]:
        return self.frames[-1].values

    @property
    def adjoints(self) -> dict[str, Any]:
        return self.frames[-1].adjoints

    def __repr__(self) -> str:
        place = f"{self.function}, line {self.line}"
        return f"<{self.sweep} step in {place}: {self.values}, adjoints {self.adjoints}>"


@dataclass(frozen=True)
class Trace:
    """A run of a derivative. A long one keeps its start, the turn between the sweeps, and its end."""

    steps: tuple[Step, ...]
    total: int  # Steps in the whole run.
    turn: int | None  # The number of the reverse sweep's first step.
    last_forward: int  # The number of the forward sweep's last step.
    tape_peak: int  # The most that `Step.tape_bytes` reached, in steps kept or not.
    before: Arrays  # Each array argument and its shadow, flattened, by the IR parameter's name.
    after: Arrays
    shadows: frozenset[str]  # The names in `before` that are shadows.
    shapes: Mapping[str, tuple[int, ...]]  # Of those in `before` that are plain arrays of numbers.
    arguments: tuple[Reading, ...]  # Those that are numbers.
    results: tuple[Reading, ...]  # What the derivative returned.
    in_source: tuple[SourceStep, ...] = ()  # The call, each of `steps`, and the return.

    @property
    def is_cut(self) -> bool:
        return len(self.steps) < self.total
