"""The cheapest safe way for the threads of a parallel loop to add to memory.

Iterations that only read a cell may run at once. Their adjoints all *add* to its shadow, and two plain
additions at once can lose one. So for each sum the dependence test is asked who else may come to that cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial, reduce
from typing import NamedTuple

from enzbench.analysis.collisions import Collisions
from enzbench.analysis.dependence import Dependences, all_apart
from enzbench.analysis.indices import Polynomial
from enzbench.analysis.references import Footprint, Reference
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Op, Role, Value
from enzbench.ir.effects import is_ordered
from enzbench.ir.opcodes import Effect
from enzbench.ir.types import Type, is_float, scalar_of

LONGEST_REACH = 8  # Iterations, for a stencil.


class Way(Enum):
    """From the cheapest, each with its reason."""

    PLAIN = "plain", "no other iteration comes to this cell, so it is updated as in a serial loop"
    GATHER = (
        "gather",
        "only neighbouring iterations add to the same cell. So each thread gathers the sums for its own"
        " stretch of cells, and the few iterations at the seams between stretches run afterwards",
    )
    PRIVATE = (
        "private sum",
        "many iterations add to these cells. So each thread adds to a copy of its own, and the copies are"
        " summed after the loop",
    )
    ATOMIC = "atomic", "any other iteration may add to this cell at the same moment, so the update is atomic"


class Row(NamedTuple):
    """What two references touch in the first iteration, and how far both move with each."""

    one: Footprint
    other: Footprint
    step: Polynomial

    def fits(self, b: Builder) -> Value:
        """Emits the test that each iteration stays within its own step."""
        (low, high), (other_low, other_high) = self.one.bounds(b), self.other.bounds(b)
        low, high = (
            b.op("intrinsic", low, other_low, function="smin"),
            b.op("intrinsic", high, other_high, function="smax"),
        )
        step = self.step.emit(b)
        return b.compare(
            "sle",
            b.op("sub", high, low),
            b.op("intrinsic", step, b.op("sub", index(0), step), function="smax"),
        )


@dataclass
class Updates:
    ways: dict[Reference, Way] = field(default_factory=dict)
    causes: dict[Reference, str] = field(default_factory=dict)  # Why no cheaper way would do.
    copyable: list[Reference] = field(default_factory=list)  # Atomic, unless their block is small.
    reach: int = 0  # Iterations that lie further apart than this gather into different cells.
    tests: list[tuple[Footprint, Footprint]] = field(default_factory=list)  # To be apart at run time.
    rows: list[Row] = field(default_factory=list)

    def hold(self, b: Builder) -> Value:
        """Emits the test of all that these choices take for granted."""
        return reduce(partial(b.op, "and"), (row.fits(b) for row in self.rows), all_apart(b, self.tests))

    def by(self, way: Way) -> list[Reference]:
        return [reference for reference, chosen in self.ways.items() if chosen is way]


def choose_updates(dependences: Dependences, loop: Op, *, may_reorder: bool) -> Updates:
    """For each sum in `loop`. A gather changes the order of iterations within a share."""
    return _Chooser(Collisions(dependences, loop), may_reorder).choose()


def element_of(reference: Reference) -> Type:
    op = reference.op
    return scalar_of(op.operands[0].type) if op.code == "accumulate" else op.attrs["element"]


class _Chooser:
    def __init__(self, collisions: Collisions, may_reorder: bool) -> None:
        self.collisions, self.dependences, self.loop = collisions, collisions.dependences, collisions.loop
        self.distances = range(1, 2 + LONGEST_REACH * may_reorder)
        references = [each for each in collisions.references if _may_touch_floats(each)]
        self.sums = [each for each in references if each.effect is Effect.ADDS and not self._is_own(each)]
        self.atomics = [each for each in references if is_ordered(each.op)]
        self.others = [each for each in references if each.effect is not Effect.ADDS]
        self.found = Updates()

    def choose(self) -> Updates:
        """A private sum leaves the shared memory alone, so each one lets the others try again."""
        ways = self.found.ways
        for one in self.sums:
            if one.op.code == "call" or one.op.attrs.get("atomic"):
                self._settle(one, Way.ATOMIC, "It is in another function." * (one.op.code == "call"))
        for is_rival in (self._is_common, self._meets_itself, self._meets_another):
            for one in self.sums:
                if one not in ways and is_rival(one):
                    self._share_safely(one)
        # Whatever has just become atomic may be in the way of one that was passed over.
        while late := [one for one in self.sums if one not in ways and self._meets_another(one)]:
            self._share_safely(late[0])
        for one in [one for one in self.sums if one not in ways]:
            reach = max(self._reach(one, other, self.found) or 0 for other in self._rivals())
            self.found.reach = max(self.found.reach, reach)
            self._settle(one, Way.GATHER if reach else Way.PLAIN)
        return self.found

    def _settle(self, one: Reference, way: Way, cause: str = "") -> None:
        self.found.ways[one], self.found.causes[one] = way, cause

    def _is_own(self, one: Reference) -> bool:
        private = (self.dependences.is_private(target, self.loop) for target in one.targets)
        return bool(one.op.attrs.get("own") or (one.targets and all(private)))

    def _rivals(self) -> list[Reference]:
        return [*(each for each in self.sums if self.found.ways.get(each) is not Way.PRIVATE), *self.atomics]

    def _is_common(self, one: Reference) -> bool:
        """Whether every iteration adds to the same cells."""
        regular = self.collisions.is_regular(one) and one.cells
        return bool(regular and regular.position.slope(self.loop.counter) == 0 and self._meets_itself(one))

    def _meets_itself(self, one: Reference) -> bool:
        return self._reach(one, one, Updates()) is None

    def _meets_another(self, one: Reference) -> bool:
        return any(self._reach(one, other, Updates()) is None for other in self._rivals())

    def _reach(self, one: Reference, other: Reference, found: Updates) -> int | None:
        """How far apart two iterations can be in which these add to one cell. `found` learns what to test."""
        verdict = self.collisions.verdict(one, other)
        if not verdict.independent and _have_two_roots(one, other) and verdict.if_apart:
            found.tests.append(verdict.if_apart)
            return 0
        if not verdict.independent and (row := self._row_of(one, other)):
            found.rows.append(row)
            return 0
        if (
            not verdict.independent
            and not self.collisions.verdict(one, other, self.distances[-1]).independent
        ):
            return None
        return next(d - 1 for d in self.distances if self.collisions.verdict(one, other, d).independent)

    def _row_of(self, one: Reference, other: Reference) -> Row | None:
        """For the likes of `a[i, 0]` and `a[i, 2]`, which meet only if the rows are too short for them."""
        counter, firsts = self.loop.counter, []
        if not (one.cells and other.cells and one.cells.root == other.cells.root):
            return None
        step = one.cells.position.slope(counter)
        if step is None or step.number is not None or step != other.cells.position.slope(counter):
            return None
        for each, cells in ((one, one.cells), (other, other.cells)):
            first = replace(each, cells=cells._replace(position=cells.position.substitute({counter: 0})))
            found = self.dependences.footprint_in(first, self.loop)
            if not found or any(stride.number is None for stride, _ in found.axes):
                return None
            firsts.append(found)
        gap = firsts[0].first.position - firsts[1].first.position
        is_known = self.collisions.inside.isdisjoint(step.unknowns)
        return Row(firsts[0], firsts[1], step) if is_known and gap.number is not None else None

    def _share_safely(self, one: Reference) -> None:
        cells, size = one.cells, element_of(one).size
        if not cells or cells.root in self.collisions.inside:
            self._settle(one, Way.ATOMIC, "Which block it is in is known only at run time.")
        elif cells.position.stride % size or cells.position.offset % size:
            self._settle(one, Way.ATOMIC, "The cells are not aligned.")
        elif (tests := self._tests_against(one, self.others)) is None:
            self._settle(one, Way.ATOMIC, "The loop may also read or empty it, so a copy would not do.")
        # A routine has no atomic form, so it takes a copy wherever it points.
        elif one.op.code != "accumulate" or self.collisions.is_regular(one) or self._has_copy(cells.root):
            self.found.tests += tests
            self._settle(one, Way.PRIVATE)
        else:
            self.found.copyable += [one] * (not tests)
            small = " If the array turns out to be small, it is a private sum after all." * (not tests)
            self._settle(one, Way.ATOMIC, f"Which cell it is cannot be told from the loop's counters.{small}")

    def _has_copy(self, root: Value) -> bool:
        """Of a range of its cells, which may as well take in the rest."""
        copied = (one.cells for one in self.found.by(Way.PRIVATE) if one.cells and one.cells.root == root)
        return any(set(cells.position.unknowns) & set(self.collisions.counters) for cells in copied)

    def _tests_against(
        self, one: Reference, others: Sequence[Reference]
    ) -> list[tuple[Footprint, Footprint]] | None:
        """What must be apart for nothing else in the loop to see the sum. None if that cannot be tested."""
        tests = []
        for other in others:
            if not (verdict := self.dependences.overlap(one, other, self.loop)).independent:
                if not (verdict.if_apart and _have_two_roots(one, other)):
                    return None
                tests.append(verdict.if_apart)
        return tests


def _have_two_roots(one: Reference, other: Reference) -> bool:
    """Then they are most likely in two arrays, and a test at run time is worth making."""
    return bool(one.cells and other.cells and one.cells.root != other.cells.root)


def _may_touch_floats(reference: Reference) -> bool:
    """It does not if it frees, or only loads an index or an address."""
    op = reference.op
    is_index = op.code == "load" and not is_float(op.result.type) and op.origin.role is not Role.ADJOINT
    return reference.effect is not Effect.FREES and not is_index
