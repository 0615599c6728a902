"""Where the iterations of a parallel loop meet in memory. The dependence test proves that they do not; what
it leaves in doubt is examined here, for a proof that they do."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations_with_replacement, permutations
from typing import NamedTuple

from enzbench.analysis.dependence import Dependences, Verdict
from enzbench.analysis.indices import Polynomial, polynomial
from enzbench.analysis.invariants import Invariants
from enzbench.analysis.nesting import defined_in
from enzbench.analysis.references import Reference
from enzbench.ir.builder import number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import is_ordered, is_plain_access, is_speculatable

_TRIED = 9  # Iterations from the first, besides the last.


class Doubt(NamedTuple):
    one: Reference
    other: Reference
    verdict: Verdict


class Collisions:
    def __init__(self, dependences: Dependences, loop: Op) -> None:
        self.dependences, self.loop = dependences, loop
        self.references = list(dependences.references_in([loop]))
        self.counters = [op.counter for op in loop.walk() if op.code == "for"]
        self.inside = defined_in(loop)

    def verdict(self, one: Reference, other: Reference, distance: int = 1) -> Verdict:
        """Whether they touch nothing in common, in iterations that lie at least `distance` apart."""
        first = self.dependences.overlap(one, other, self.loop, later=distance)
        return self.dependences.overlap(other, one, self.loop, later=distance) if first.independent else first

    def doubts(self) -> Iterator[Doubt]:
        """The pairs that may not be able to change places."""
        for one, other in combinations_with_replacement(self.references, 2):
            are_atomic = is_ordered(one.op) and is_ordered(other.op)
            commute = are_atomic or self.dependences.between(one, other, None).independent
            if not commute and not (verdict := self.verdict(one, other)).independent:
                yield Doubt(one, other, verdict)

    @cached_property
    def _repeated(self) -> Invariants:
        """What every iteration computes alike, for the same values of the counters inside."""

        def is_repeatable(op: Op) -> bool:
            return is_speculatable(op) or (op.code == "load" and is_plain_access(op))

        return Invariants(self.inside.difference(self.counters[1:]).__contains__, is_repeatable)

    def is_regular(self, reference: Reference) -> bool:
        """Whether its address follows from the counters, with fixed steps from one iteration to the next."""
        if not reference.cells or reference.cells.position.slope(self.loop.counter) is None:
            return False
        values = [reference.cells.root, *reference.cells.position.unknowns]
        return all(value is self.loop.counter or self._repeated.holds(value) for value in values)

    def have_one_address(self, one: Reference, other: Reference) -> bool:
        """Whether two different iterations can be named in which the addresses are the same formula."""
        if not (one.cells and other.cells and one.cells.root == other.cells.root):
            return False
        if not (self.is_regular(one) and self.is_regular(other)):
            return False
        counter, count = self.loop.counter, number_in(self.loop.operands[0])
        tried = list(map(Polynomial.of, range(_TRIED if count is None else min(int(count), _TRIED))))
        tried += [polynomial(self.loop.operands[0]) - 1] * (count is None or count > _TRIED)
        mine, theirs = (
            [cells.position.substitute({counter: each}) for each in tried]
            for cells in (one.cells, other.cells)
        )
        return any(mine[a] == theirs[b] for a, b in permutations(range(len(tried)), 2))

    def always_happens(self, reference: Reference) -> bool:
        """In every iteration, if in any."""
        around = self.dependences.nesting.ops_around(reference.op)
        deciding: list[Value | None] = [
            None if op.code == "while" else op.operands[0] for op in around[: around.index(self.loop)]
        ]
        return all(value and self._repeated.holds(value) for value in deciding)
