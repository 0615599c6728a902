"""Estimates whether a nest of loops is quicker with its outer iterations in lanes, or as LLVM would leave it.

LLVM vectorises innermost loops. That gains nothing on a recurrence, little on a short loop or a sum that
keeps its order, and less than nothing down a column. Costs are those of `plan/costs.py`, for one iteration
of the outer loop.
"""

from collections.abc import Callable, Iterator
from functools import cache

from enzbench.analysis.indices import address, polynomial
from enzbench.analysis.nesting import defined_in
from enzbench.analysis.sums import additions, keeps_its_order
from enzbench.ir.builder import number_in
from enzbench.ir.core import Carried, Op, Region, Value
from enzbench.ir.effects import accesses, effects_of
from enzbench.ir.opcodes import LOOPS, Effect
from enzbench.plan.costs import cost_of
from enzbench.rules.table import rule_name

LANES = 8
UNROLLED = 8  # LLVM unrolls a loop of so few iterations, and may then vectorise the one around it.

_LATENCY = 8  # Of an addition that the next one waits for.
_ONE_BY_ONE = 2.5  # An access whose lanes lie apart, for each lane.
_SHUFFLED = 3  # An access to one field of short rows, which LLVM loads whole and then sorts into vectors.
_SHORT_ROW = 4
_ACROSS_LANES = 10  # Adding up the lanes of a vector.
_SLOW_DIVIDER = 3  # A vector's division takes so many times as long as a number's.
_STALL = 40  # Loading a vector that overlaps the one just stored.
_ENTERING = 24  # Choosing between a loop's vector body and its tail, and leaving it.
_BUSY_LANES = 0.5  # Their share, where lanes leave a loop at different times.
_WHILE_TRIPS = 16
_EXTREMA = {"fmax", "fmin", "maximum", "minimum", "smax", "smin", "umax", "umin"}


def inner_loops(region: Region) -> Iterator[Op]:
    """The outermost of the loops in it that LLVM will not unroll away."""
    for op in region.ops:
        if op.code == "while" or (op.code == "for" and (number_in(op.operands[0]) or 99) > UNROLLED):
            yield op
        else:
            for inner in op.regions:
                yield from () if inner.never_ends else inner_loops(inner)


def innermost_loops(loop: Op) -> list[Op]:
    return [each for inner in inner_loops(loop.body) for each in innermost_loops(inner) or [inner]]


class Estimate:
    def __init__(self, trips: int, fastmath: bool, may_widen: Callable[[Op], bool]) -> None:
        """`trips` stands for every count that is not known."""
        self.trips, self.fastmath, self.may_widen = trips, fastmath, may_widen
        self.inside = cache(defined_in)

    def gain(self, loop: Op) -> float:
        """How many times quicker lanes make it, than the best that can be done further in."""
        return self._plain(loop) / self._widened(loop)

    def _count(self, loop: Op) -> float:
        if loop.code == "while":
            return _WHILE_TRIPS
        count = polynomial(loop.operands[0])
        return self.trips if count.number is None else max(count.number, 1)

    def _work(self, region: Region, leaf: Callable[[Op], float], nest: Callable[[Op], float]) -> float:
        nested, total = set(inner_loops(region)), 0.0
        for op in () if region.never_ends else region.ops:
            if op in nested:
                total += nest(op)
            elif op.regions:
                inside = sum(self._work(inner, leaf, nest) for inner in op.regions)
                total += inside * (self._count(op) if op.code in LOOPS else 1)
            else:
                total += leaf(op)
        return total

    def _best(self, loop: Op) -> float:
        plain = self._plain(loop)
        is_nest = loop.code == "for" and any(inner_loops(loop.body))
        if is_nest and (widened := self._widened(loop)) < plain and self.may_widen(loop):
            return widened * self._count(loop)
        return plain * self._count(loop)

    def _plain(self, loop: Op) -> float:
        scalar = max(self._work(loop.body, cost_of, self._best), self._waiting(loop))
        if loop.code == "while" or any(inner_loops(loop.body)) or not _vectorises(loop):
            return scalar
        wide = self._work(loop.body, lambda op: self._in_lanes(op, loop, innermost=True), self._best) / LANES
        count = self._count(loop)
        tail = min(count, LANES / 2)
        return (max(wide, self._waiting(loop)) * (count - tail) + scalar * tail + _ENTERING) / count

    def _waiting(self, loop: Op) -> float:
        """What an iteration takes at least, because the next needs its results."""
        waits = [0.0]
        for column in loop.carried:
            if (terms := additions(loop, column)) is None:
                waits.append(_chain(loop, column))
            elif not self.fastmath and keeps_its_order(terms):
                waits.append(_LATENCY / 2 * len(terms))  # The next row's sum can begin meanwhile.
        return max(waits)

    def _widened(self, outer: Op) -> float:
        def leaf(op: Op) -> float:
            return self._in_lanes(op, outer, innermost=False)

        def nest(loop: Op) -> float:
            counts = polynomial(loop.operands[0]).unknowns if loop.code == "for" else []
            is_ragged = loop.code == "while" or not self.inside(outer).isdisjoint(counts)
            step = max(self._work(loop.body, leaf, nest), self._waiting(loop), 1)
            return self._count(loop) * ((step + 4) / _BUSY_LANES if is_ragged else step)

        return self._work(outer.body, leaf, nest) / LANES + 1

    def _in_lanes(self, op: Op, loop: Op, innermost: bool) -> float:
        """Of `op`, for `LANES` consecutive iterations of `loop`."""
        if op.code == "call":
            return LANES * cost_of(op)
        total = cost_of(op) * (_SLOW_DIVIDER if rule_name(op) in ("fdiv", "sqrt") else 1)
        for access in accesses(op):
            root, position = address(access.pointer)
            if not innermost and self._is_own(root, loop):
                continue
            step = position.slope(loop.counter)
            computed = (value for value in position.unknowns if value.op)
            jumps = not self.inside(loop).isdisjoint([root, *computed])
            length, passes = number_in(access.length), 2 if access.effect is Effect.ADDS else 1
            stride = None if jumps or step is None else step.number
            if innermost and stride and length and length < stride <= _SHORT_ROW * length:
                total += _SHUFFLED * passes
            elif step is None or stride is None or stride not in (0, length):
                total += LANES * _ONE_BY_ONE * passes
            elif step == 0 and access.writes and not innermost:
                total += _ACROSS_LANES
            elif access.effect is Effect.ADDS and any(
                position.slope(inner.counter) in (step, -step)
                for inner in innermost_loops(loop)
                if inner.code == "for"
            ):
                total += _STALL
        return total

    def _is_own(self, root: Value, loop: Op) -> bool:
        """Whether the batcher will lay the lanes of this memory side by side."""
        is_made = root in self.inside(loop) and root.op is not None  # A `while` loop's records are a chain.
        return is_made or any(root is each.block for each in loop.attrs.get("scratch", ()))


def _chain(loop: Op, column: Carried) -> float:
    """The longest wait on the way from a carried value to its next."""
    ready = {column.param: 0.0}
    for op in loop.body.walk():
        if waits := [ready[value] for value in op.operands if value in ready]:
            ready |= dict.fromkeys(
                op.results, max(waits) + min(_LATENCY * cost_of(op), 3 * _LATENCY + cost_of(op))
            )
    return ready.get(column.next, 2 * _LATENCY)


def _vectorises(loop: Op) -> bool:
    is_quiet = effects_of(loop) in Effect.READS | Effect.CHANGES
    return is_quiet and all(_is_reduction(loop, column) for column in loop.carried)


def _is_reduction(loop: Op, column: Carried) -> bool:
    step = column.next.op
    is_extremum = (
        step is not None and step.attrs.get("function") in _EXTREMA and column.param in step.operands
    )
    return is_extremum or additions(loop, column) is not None
