"""Which value each source variable holds at each place in a function, as a debugger would work it out.

LLVM keeps a record where each assignment stood, however it moves the arithmetic. Where paths meet, a variable
is known only if they agree, so one that the optimiser has lost track of is absent, never stale.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from enzbench.ir.variables import Scope, Version

Variable = tuple[Scope, str]
Held = Version | int | float
State = Mapping[Variable, Held]
Assignment = tuple[Variable, Held | None]  # None if the value is not known.


class History:
    """Blocks are numbered so that only loops jump backwards. Nothing is worked out until a view asks."""

    def __init__(self, assignments: Sequence[list[Assignment]], successors: Sequence[list[int]]) -> None:
        self._assignments, self._successors = assignments, successors

    def state(self, block: int, count: int) -> State:
        """After the first `count` assignments of `block`."""
        return _assigned(self._on_entry[block], self._assignments[block][:count])

    @cached_property
    def assigned_once(self) -> set[Variable]:
        counts = Counter(variable for block in self._assignments for variable, _ in block)
        return {variable for variable, count in counts.items() if count == 1}

    @cached_property
    def _on_entry(self) -> dict[int, State]:
        found: dict[int, State] = {0: {}}
        pending = {0}
        while pending:
            pending.remove(block := min(pending))
            leaving = _assigned(found[block], self._assignments[block])
            for target in self._successors[block]:
                agreed = common(found.get(target, leaving), leaving)
                if target not in found or len(agreed) < len(found[target]):
                    found[target] = agreed
                    pending.add(target)
        return found


class Point(NamedTuple):
    """Where an operation stands: so many of its block's assignments precede it, and precede the next one."""

    history: History
    block: int
    before: int
    after: int


def common(one: State, other: State) -> State:
    return {variable: held for variable, held in one.items() if _is_same(held, other.get(variable))}


def _is_same(one: Held, other: Held | None) -> bool:
    return one is other if isinstance(one, Version) else one == other


def _assigned(state: State, assignments: Sequence[Assignment]) -> State:
    return {variable: held for variable, held in {**state, **dict(assignments)}.items() if held is not None}
