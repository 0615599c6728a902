"""For each operation of a primal function, what the source's variables hold around it."""

from collections.abc import Iterator
from functools import reduce
from math import inf

from enzbench.analysis.nesting import defined_in
from enzbench.ir.core import Function, Op, Region, Role, Value
from enzbench.ir.history import State, Variable, common
from enzbench.ir.variables import Scope, Version


def serial_of(value: Value) -> int | None:
    return value.variable.serial if isinstance(value.variable, Version) else None


def serials_in(op: Op) -> set[int | None]:
    """Those of the values that are defined inside it. An adjoint there may be that of an outer value."""
    return {serial_of(value) for value in defined_in(op) if "'" not in value.name}


class Places:
    """An operation that a pass has moved ahead of its place, or has made up, has no states."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.before: dict[Op, State] = {}
        self.after: dict[Op, State] = {}
        self.on_entry: dict[Region, State] = {}
        self._visit(function.body)
        origins = [op.origin for op in function.body.walk()]
        # The function's own scope, and the variables that are never given a second value.
        self.home = next(([*each.scope.outwards()][-1].body for each in origins if each.scope), None)
        point = next((each.point for each in origins if each.point), None)
        self.fixed: set[Variable] = point.history.assigned_once if point else set()
        self._steady: dict[Scope, State] = {}
        # LLVM merges a loop's result with its first value, in case it is skipped. A `for` does without.
        self._merges = {
            frozenset({serial_of(column.initial), serial_of(column.result)}): serial_of(column.result)
            for op in function.body.walk()
            if op.code == "for"
            for column in op.carried
        }

    def steady(self, body: Scope) -> State:
        """What holds throughout one call of `body`."""
        if body not in self._steady:
            own = [s for op, s in self.before.items() if op.origin.scope and op.origin.scope.body is body]
            self._steady[body] = reduce(common, own) if own else {}
        return self._steady[body]

    def serials(self, version: Version) -> Iterator[int | None]:
        """Those under which the value of `version` may have been recorded."""
        while version.equals is not None:
            yield version.serial
            version = version.equals
        yield version.serial
        if version.merges:
            yield self._merges.get(
                frozenset(None if v is None else v.resolved.serial for v in version.merges)
            )

    def _visit(self, region: Region) -> tuple[float, float]:
        """Returns the earliest place in the source's order that anything in `region` has."""
        earliest: tuple[float, float] = inf, inf
        following: State | None = None
        for op in reversed(region.ops):
            point = op.origin.point
            if op.regions:
                earliest = min(earliest, *map(self._visit, op.regions))
                if following is not None:
                    self.after[op] = following
                following = self.on_entry.get(op.regions[0]) if op.code == "while" else None
            elif point and op.origin.role is Role.PRIMAL:
                place = point.block, point.before
                if place <= earliest:
                    earliest = place
                    following = self.before[op] = point.history.state(point.block, point.before)
                    same = point.after == point.before
                    self.after[op] = following if same else point.history.state(point.block, point.after)
        if following is not None:
            self.on_entry[region] = following
        return earliest
