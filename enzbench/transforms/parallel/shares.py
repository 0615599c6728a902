"""Cuts a parallel loop into shares that have nothing in common, so that any thread can take any.

    for i [parallel] in n:              for share [team] in shares:
        s += f(i)               ->          parts[share] = the loop, over that share of n, from s = 0
                                        s += each of parts, in order

What is left inside a share is an ordinary loop, which the speed passes then treat as any other.
"""

from collections.abc import Sequence
from functools import reduce

from enzbench.analysis.nesting import defined_in
from enzbench.analysis.reductions import is_overwritten, reduction_of
from enzbench.analysis.updates import Updates
from enzbench.ir.builder import Builder, constant, index, twin
from enzbench.ir.core import Carried, Module, Op, Value
from enzbench.ir.parallel import THREADS
from enzbench.ir.rewrite import at_start, renew_results, replace_uses
from enzbench.ir.types import F64, I64, PTR
from enzbench.transforms.checks.runtime import ask
from enzbench.transforms.parallel.copies import Copies
from enzbench.transforms.parallel.work import is_uneven, work_of

LEAST_WORK = 30_000.0  # For one share, in the units of `plan/costs.py`: some microseconds.
WORK_PER_CELL = 16.0  # And this much for each cell of its private copies, which are merged serially.
_WORK_PER_SPARE_CELL = 4.0  # Less, where a copy spares it atomic updates.
_MOST_COPIED = 2.0**26  # Bytes, in all the copies of one block.
_UNEVEN_SHARES = 4  # For each thread, so that one that finishes early finds more to do.


def cut_into_shares(
    b: Builder, loop: Op, module: Module, most: int, updates: Updates, copies: Sequence[Copies] = ()
) -> list[Value]:
    """Emits the loop's replacement. It runs on `most` threads at most, or with 0 on one for each CPU."""
    count, work = b.op("intrinsic", loop.operands[0], index(0), function="smax"), work_of(b, loop, module)
    threads = ask(b, module, THREADS, index(most))
    limits = [
        _real(b, b.multiply(threads, index(_UNEVEN_SHARES if is_uneven(loop, module) else 1))),
        b.op("fdiv", _real(b, count), constant(F64, max(2 * updates.reach, 1))),
        b.op("fdiv", work, constant(F64, LEAST_WORK)),
        *(_affordable(b, each, work, WORK_PER_CELL) for each in copies if not each.is_optional),
    ]
    wanted = reduce(lambda one, other: b.op("math", one, other, function="fmin"), limits)
    may_share = b.op("and", b.compare("sgt", threads, index(1)), b.compare("oge", wanted, constant(F64, 2)))
    may_share = b.op("and", may_share, updates.hold(b))
    shares = b.select(may_share, b.cast("fptosi", wanted, I64), index(1), "shares")
    for each in copies:
        each.allocate(shares, b.compare("oge", _affordable(b, each, work, _WORK_PER_SPARE_CELL), wanted))
    results = _Team(b, loop, count, shares, most, copies).emit(updates.reach)
    for each in copies:
        each.merge()
    return results


def _real(b: Builder, count: Value) -> Value:
    return b.cast("sitofp", count, F64)


def _affordable(b: Builder, copies: Copies, work: Value, work_per_cell: float) -> Value:
    """How many of them are worth their merging, and fit in memory."""
    worth = b.op("fdiv", work, constant(F64, work_per_cell))
    cells = b.op("math", worth, constant(F64, _MOST_COPIED / copies.element.size), function="fmin")
    return b.op("fdiv", cells, _real(b, copies.cells))


class _Team:
    def __init__(
        self, b: Builder, loop: Op, count: Value, shares: Value, most: int, copies: Sequence[Copies]
    ) -> None:
        self.b, self.loop, self.copies = b, loop, copies
        self.count, self.shares, self.most = count, shares, most
        self.columns = [
            (column, None if is_overwritten(loop, column) else reduction_of(loop, column))
            for column in loop.carried
        ]

    def emit(self, reach: int) -> list[Value]:
        """With a `reach`, each share but the first leaves so many iterations to a second round."""
        b, initial = self.b, [column.initial for column, _ in self.columns]
        if not reach:
            return self._round(initial, None, 0)
        rounds = b.select(b.compare("sgt", self.shares, index(1)), index(2), index(1))

        def one_round(number: Value, *so_far: Value) -> list[Value]:
            return self._round(so_far, b.compare("eq", number, index(1), "at.seams"), reach)

        return b.for_(rounds, initial, one_round, "round")

    def _round(self, so_far: Sequence[Value], at_seams: Value | None, reach: int) -> list[Value]:
        b = self.b
        types = [value.type for value in so_far]
        parts = [b.op("alloca", self.shares, type=PTR, name="parts", element=type) for type in types]

        def run(share: Value) -> None:
            for each in self.copies:
                each.redirect(share, self.loop, at_seams)
            for block, value in zip(parts, self._share(share, at_seams, reach), strict=True):
                b.store(value, b.gep(block, share, value.type))

        def combine(share: Value, *totals: Value) -> list[Value]:
            found = (
                b.load(b.gep(block, share, type), type) for block, type in zip(parts, types, strict=True)
            )
            return [
                how.combine(b, total, part) if how else part
                for (_, how), total, part in zip(self.columns, totals, found, strict=True)
            ]

        b.for_(self.shares, [], run, "share", team=self.most)
        return b.for_(self.shares, so_far, combine, "combine") if parts else []

    def _share(self, share: Value, at_seams: Value | None, reach: int) -> list[Value]:
        b, loop = self.b, self.loop
        is_first = b.compare("eq", share, index(0))
        if loop.attrs.get("descending"):
            share = b.op("sub", b.add(self.shares, index(-1)), share)
        start, stop = self._start_of(share), self._start_of(b.add(share, index(1)))
        if at_seams:
            seam = b.add(start, b.select(b.compare("eq", share, index(0)), index(0), index(reach)))
            start, stop = b.select(at_seams, start, seam), b.select(at_seams, seam, stop)
        firsts = [
            how.start(column) if how else self._left_before(column, is_first) for column, how in self.columns
        ]
        loop.operands = [b.op("sub", stop, start, name="length", flags=("nsw",)), *firsts]
        counter, loop.body.params[0] = loop.counter, twin(loop.counter)
        with at_start(loop.body, b.origin) as inside:
            replace_uses(loop.body, {counter: inside.add(start, loop.counter, counter.name)})
        loop.attrs.pop("parallel", None)
        b.region.ops.append(loop)
        return renew_results(loop)

    def _left_before(self, column: Carried, is_first: Value) -> Value:
        """What a column that every iteration overwrites holds when a share begins, if anybody looks."""
        if column.next in defined_in(self.loop):
            return column.initial
        return self.b.select(is_first, column.initial, column.next)

    def _start_of(self, share: Value) -> Value:
        """The first shares are one longer than the rest, if they cannot all be equal."""
        b = self.b
        length, extra = (b.op(code, self.count, self.shares) for code in ("udiv", "urem"))
        return b.add(b.multiply(share, length), b.op("intrinsic", share, extra, function="smin"), "start")
