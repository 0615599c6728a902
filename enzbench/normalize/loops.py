"""Counted loops become `for`, and induction variables become formulas in a loop's counter.

A reverse sweep then needs no tape to know a loop's length or its indices.
"""

from collections.abc import Mapping

from enzbench.analysis.indices import Facts, term
from enzbench.ir import opcodes
from enzbench.ir.builder import Builder, index, number_in, twin
from enzbench.ir.conditions import NEGATED, negation_of, source
from enzbench.ir.core import Carried, Function, Op, Region, Value
from enzbench.ir.effects import is_speculatable
from enzbench.ir.types import I64, is_float
from enzbench.normalize.counts import Count, Counter
from enzbench.normalize.induction import Induction, Preheader, find_inductions
from enzbench.normalize.tidy import is_undefined, redefine, same

LONGEST_COPIED_TEST = 60  # Operations.
LARGEST_COUNTER = 1 << 62


def count_loops(function: Function) -> bool:
    """Edits `function`, leaving work for `tidy` and `prune`. Returns whether it has any loop."""
    loops = _Loops()
    if loops.mark(function.body):
        loops.region(function.body, Facts(expands_products=False))
    return bool(loops.looping)


class _Loops:
    def __init__(self) -> None:
        self.looping: set[Op] = set()  # Loops, and branches with a loop inside.
        self.counts: dict[Op, Count] = {}
        self.counters: set[Value] = set()

    def mark(self, region: Region) -> bool:
        for op in region.ops:
            if sum(map(self.mark, op.regions)) or op.code == "while":
                self.looping.add(op)
        return not self.looping.isdisjoint(region.ops)

    def region(self, region: Region, facts: Facts) -> None:
        pending, region.ops = region.ops[::-1], []
        loops_left = sum(op in self.looping for op in pending)
        while pending:
            op = pending.pop()
            builder = Builder(region, op.origin)
            loops_left -= op in self.looping
            if op.code == "while":
                self.loop(op, builder, facts)
            elif op.code == "if":
                for side, truth in zip(op.regions, (True, False), strict=True):
                    self.region(side, facts.assuming(op.operands[0], truth) if op in self.looping else facts)
                if op in self.looping:
                    self.unguard(op, builder, facts)
                region.ops.append(op)
                if loops_left and opcodes.is_guard(op):
                    facts = facts.assuming(op.operands[0], op.regions[1].never_ends)
            elif not (op.code == "sext" and self.widen(op, builder, facts)):
                region.ops.append(op)

    def widen(self, op: Op, builder: Builder, facts: Facts) -> bool:
        """An index computed in `int` from a counter is computed in i64 instead."""
        form = facts.form(op.result)
        if op.result.type != I64 or self.counters.isdisjoint(form.unknowns):
            return False
        redefine(builder, op.result, form.emit(builder, flags=("nsw",)))
        return True

    def loop(self, op: Op, builder: Builder, facts: Facts) -> None:
        _count_two_trips(op)
        preheader = Preheader(op, builder)
        inductions = find_inductions(op, facts, preheader)
        count = (
            Counter(inductions, preheader, facts, builder).count(op.body.yields[0]) if inductions else None
        )
        after = Builder(Region(), op.origin)
        counter = Value(I64, "iv")
        inner = facts.knowing(term(counter)).knowing(-term(counter) + LARGEST_COUNTER)
        if count:
            self.make_for(op, count, counter, builder, after, facts)
            inner = inner.knowing(facts.form(op.operands[0]) - term(counter) - 1)
        elif inductions:
            following = Builder(op.body, op.origin).add(counter, index(1), "iv.next")
            op.set_carried([Carried(index(0), counter, following, Value(I64, "iterations")), *op.carried])
        else:
            inner = facts
        self.counters.add(counter)
        self.express(op, inductions, after, facts)
        nested = not self.looping.isdisjoint(op.body.ops)
        self.region(op.body, inner)
        if nested and (count or inductions):  # An inner loop may have advanced one by a known amount.
            found = find_inductions(op, facts, Preheader(op, builder))
            self.express(op, {param: found[param] for param in found if param is not counter}, after, facts)
        if op.code == "while":
            _leave_through_carried(op, after)
        builder.region.ops += [op, *after.region.ops]

    def make_for(
        self, op: Op, count: Count, counter: Value, before: Builder, after: Builder, facts: Facts
    ) -> None:
        """`count` says how often the test holds. A body that ends with its test runs once more."""
        body = op.body
        branch, continuing = _test_at_top(body)
        if branch:
            _peel_last_test(op, branch, continuing, after)
        else:
            count = Count(count.distance + count.stride, count.stride, count.unsigned, count.whole)
        total = count.emit(before)
        if branch or count.whole or facts.proves(count.distance - 1, unsigned=count.unsigned):
            self.counts[op] = count
        else:
            total = index(1) if number_in(total) is not None else _at_least(before, total, 1)
        op.code, op.operands = "for", [total, *op.operands]
        body.params, body.yields = [counter, *body.params], body.yields[1:]

    def express(self, op: Op, inductions: Mapping[Value, Induction], after: Builder, facts: Facts) -> None:
        """Stops carrying the induction variables. Their final values come first in `after`."""
        if not inductions:
            return
        counter = op.body.params[0]
        top, finals = Builder(Region(), op.origin), Builder(Region(), op.origin)
        iterations = op.operands[0] if op.code == "for" else op.results[0]
        if op.code == "for" and not facts.proves(facts.form(iterations)):
            iterations = _at_least(finals, iterations, 0)
        for column in op.carried:
            if induction := inductions.get(column.param):
                value = induction.at(top, facts, counter)
                _name_counter(counter, value, column.param)
                redefine(top, column.param, value)
                redefine(finals, column.result, induction.at(finals, facts, iterations))
        op.set_carried([column for column in op.carried if column.param not in inductions])
        op.body.ops[:0] = top.region.ops
        after.region.ops[:0] = finals.region.ops

    def unguard(self, op: Op, builder: Builder, facts: Facts) -> None:
        """LLVM guards a loop with `if (n > 0)`. A `for` needs no guard, so it moves in front of the `if`."""
        then, otherwise = op.regions
        for side, other, truth in ((then, otherwise, True), (otherwise, then, False)):
            skipped, movable = facts.assuming(op.operands[0], not truth), 0
            for position, inner in enumerate(side.ops):
                if inner in self.counts and skipped.proves(-self.counts[inner].distance):
                    movable = position + 1
                elif not is_speculatable(inner):
                    break
            moved, side.ops = side.ops[:movable], side.ops[movable:]
            for inner in moved:
                if inner.results and not is_float(inner.results[0].type):
                    inner.attrs.pop("flags", None)  # They may have rested on the guard.
            builder.region.ops += moved
            _merge_zero_trip_results(side, other, [inner for inner in moved if inner.code == "for"])


def _count_two_trips(op: Op) -> None:
    """LLVM shrinks the counter of `for (i = 0; i < 2; i++)` to a flag. This gives the loop one again."""
    again = op.body.yields[0]
    flag = negation_of(again) or again
    for column in op.carried:
        first, second = number_in(column.initial), number_in(column.next)
        if column.param is flag and (first, second) == ((1, 0) if flag is again else (0, 1)):
            counter, top = Value(I64, "iv"), Builder(Region(), op.origin)
            redefine(top, flag, top.compare("eq" if first else "ne", counter, index(0)))
            counting = Carried(index(0), counter, top.add(counter, index(1)), Value(I64))
            op.set_carried(
                [counting, *(c._replace(param=twin(flag)) if c.param is flag else c for c in op.carried)]
            )
            op.body.yields[0] = top.compare("slt", counter, index(1))
            op.body.ops[:0] = top.region.ops


def _at_least(builder: Builder, value: Value, least: int) -> Value:
    return builder.op("intrinsic", value, index(least), name="count", function="smax")


def _name_counter(counter: Value, value: Value, variable: Value) -> None:
    """The counter takes the name of the first variable that equals it."""
    narrowed = value.op is not None and value.op.code == "trunc" and value.op.operands[0] is counter
    if (value is counter or narrowed) and counter.name == "iv":
        counter.name = variable.variable or variable.name.rstrip(".0123456789") or "iv"
        counter.variable = variable.variable


def _test_at_top(body: Region) -> tuple[Op | None, int]:
    """For a body `test; if (again) {...}`: the `if`, and which of its sides goes on."""
    *test, last = body.ops
    ops = [inner for op in test for inner in op.walk()]
    if (
        last.code != "if"
        or len(ops) > LONGEST_COPIED_TEST
        or any(op.code in ("while", "alloca") for op in ops)
    ):
        return None, 0
    again, condition = body.yields[0], last.operands[0]
    opposed = negation_of(again) is condition or _opposite_comparisons(again.op, condition.op)
    if (again is condition or opposed) and not last.regions[not opposed].ops:
        return last, int(opposed)
    return None, 0


def _opposite_comparisons(a: Op | None, b: Op | None) -> bool:
    if not (a and b and a.code == b.code == "icmp" and a.operands == b.operands):
        return False
    return bool(a.attrs["predicate"] == NEGATED[b.attrs["predicate"]])


def _peel_last_test(op: Op, branch: Op, continuing: int, after: Builder) -> None:
    """The test that fails moves after the loop, which then runs the rest of its body unconditionally."""
    body, leaving = op.body, branch.regions[1 - continuing]
    columns = [column._replace(result=twin(column.result)) for column in op.carried]
    final = {column.param: column.result for column in columns}
    for test in body.ops[:-1]:
        after.copy(test, final)
    final.update(
        {
            result: final.get(value, value)
            for result, value in zip(branch.results, leaving.yields, strict=True)
        }
    )
    for column in op.carried:
        redefine(after, column.result, final.get(column.next, column.next))
    op.set_carried(columns)
    body.ops[-1:] = branch.regions[continuing].ops
    body.label = branch.regions[continuing].label or body.label
    for result, value in zip(branch.results, branch.regions[continuing].yields, strict=True):
        redefine(Builder(body, branch.origin), result, value)


def _merge_zero_trip_results(side: Region, other: Region, loops: list[Op]) -> None:
    """Where the other side yields what the loops leave unchanged, both sides can yield the loops' result."""
    columns = {column.result: (loop, column) for loop in loops for column in loop.carried}
    for position, (value, skipped) in enumerate(zip(side.yields, other.yields, strict=True)):
        start = source(value)
        while start in columns and not same(start, skipped):
            loop, column = columns[start]
            start = source(column.initial)
            if is_undefined(start) and (not other.ops or type(skipped) is not Value):
                start = loop.operands[1 + loop.results.index(column.result)] = skipped
                columns[column.result] = loop, column._replace(initial=skipped)
        if source(value) in columns and (same(start, skipped) or is_undefined(skipped)):
            side.yields[position] = other.yields[position] = source(value)


def _leave_through_carried(op: Op, after: Builder) -> None:
    """A variable that is read after a loop that tests at the top needs one column, not two."""
    again = op.body.yields[0]
    by_param = {column.param: column for column in op.carried}
    kept = []
    for column in op.carried:
        variable = by_param.get(column.next)
        branch = variable.next.op if variable else None
        if variable and branch and branch.code == "if" and branch.operands[0] is again:
            leaving, position = branch.regions[1].yields, branch.results.index(variable.next)
            if is_undefined(column.initial) and is_undefined(leaving[position]):
                leaving[position] = variable.param
                after.region.ops.insert(0, Op("copy", [variable.result], [column.result], op.origin))
                column = column._replace(result=twin(column.result))
        kept.append(column)
    op.set_carried(kept)
