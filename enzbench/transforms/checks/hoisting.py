"""Moves index checks out of counted loops, so that those still vectorise.

An index that moves by the same step in every iteration is in bounds throughout if it is in the first and
the last. Such a loop then raises before it starts, and names the index of that iteration. Nothing moves
past a call or another kind of error, so no output is lost and the exception stays the same.
"""

from collections.abc import Callable, Iterator

from enzbench.analysis.indices import Polynomial, polynomial
from enzbench.analysis.invariants import Invariants
from enzbench.analysis.nesting import free_values
from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.conditions import comparison, mirrored
from enzbench.ir.core import Constant, Function, Module, Op, Origin, Region, Role, Value
from enzbench.ir.effects import effects_of
from enzbench.ir.failure import RAISE, Site
from enzbench.ir.opcodes import Effect, is_guard
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import PTR

Path = tuple[tuple[Value, bool], ...]  # The conditions under which a guard is reached.
Iteration = Callable[[Builder], Value]  # Emits the counter's value in one iteration.


def hoist_guards(module: Module, function: Function) -> bool:
    """Returns whether any guard has moved."""

    def hoist(before: Builder, op: Op) -> list[Value] | None:
        if op.code != "for" or _is_observable(op.body, module):
            return None
        before.origin = Origin(op.origin.span, Role.CHECK)
        if not _hoist(op, before):
            return None
        before.region.ops.append(op)
        return op.results

    return bool(rewrite(function.body, hoist, inner_first=True))


def _is_observable(region: Region, module: Module) -> bool:
    """Whether anybody could tell that it has run, other than by an IndexError or in memory."""
    return any(
        any(_is_observable(inner, module) for inner in op.regions)
        if op.regions
        else effects_of(op, module) & (Effect.OUTSIDE | Effect.RAISES)
        for op in region.ops
        if not _is_index_check(op, module)
    )


def _is_index_check(op: Op, module: Module) -> bool:
    calls = [inner for inner in op.walk() if inner.code == "call"] if is_guard(op) else []
    if len(calls) != 1 or calls[0].attrs["callee"] != RAISE.name:
        return False
    site = module.globals.get(calls[0].operands[0].name)
    text = site.initializer.value if site and isinstance(site.initializer, Constant) else None
    return isinstance(text, bytes) and Site.decode(text).error == "IndexError"


def _passing_test(guard: Op) -> tuple[str, Value, Value] | None:
    """The comparison of integers that holds when the guard passes, as `<`, `<=`, `==` or `!=`."""
    test = comparison(guard.operands[0], guard.regions[1].never_ends)
    if test is None or test[1].type == PTR:
        return None
    predicate, left, right = test
    return (mirrored(predicate), right, left) if "g" in predicate else test


def _hoist(loop: Op, before: Builder) -> bool:
    slices = _Slices(loop)
    groups: dict[Path, list[tuple[Op, list[Iteration]]]] = {}
    for region, guard, path in list(slices.guards(loop.body, ())):
        if iterations := slices.deciding_iterations(guard):
            region.ops.remove(guard)
            groups.setdefault(path, []).append((guard, iterations))

    def under(path: Path, guards: list[tuple[Op, list[Iteration]]]) -> None:
        if path:
            (condition, truth), *rest = path
            sides = [lambda: under(tuple(rest), guards), lambda: None]
            before.if_(slices.copy(before, condition, {}), *(sides if truth else sides[::-1]))
        else:
            slices.emit(before, guards)

    def all_groups() -> None:
        for path, guards in groups.items():
            under(path, guards)

    if not groups or (number_in(loop.operands[0]) or 0) > 0:
        all_groups()
    else:
        before.if_(before.compare("sgt", loop.operands[0], index(0), "runs"), all_groups)
    return bool(groups)


class _Slices:
    """Repeats, before a loop, the arithmetic that a guard inside it depends on."""

    def __init__(self, loop: Op) -> None:
        self.count, self.counter = loop.operands[0], loop.counter
        self.fixed, self.counted = Invariants.of(loop), Invariants.of(loop, loop.counter)

    def guards(self, region: Region, path: Path) -> Iterator[tuple[Region, Op, Path]]:
        """Those that every iteration reaches, or none does."""
        for op in region.ops:
            if is_guard(op):
                yield region, op, path
            elif op.code == "if" and self.fixed.holds(op.operands[0]):
                for side, truth in zip(op.regions, (True, False), strict=True):
                    yield from self.guards(side, (*path, (op.operands[0], truth)))

    def _slope(self, value: Value) -> Polynomial | None:
        form = polynomial(value)
        fixed = all(v is self.counter or self.fixed.holds(v) for v in form.unknowns)
        return form.slope(self.counter) if fixed else None

    def deciding_iterations(self, guard: Op) -> list[Iteration]:
        """Iterations in which the guard fails if it fails in any. None are known if it cannot move."""
        if not all(map(self.counted.holds, free_values(guard))):
            return []
        if self.fixed.holds(guard.operands[0]):
            return [self._first]
        if not (test := _passing_test(guard)):
            return []
        predicate, left, right = test
        small, large = self._slope(left), self._slope(right)
        if small is None or large is None or predicate == "eq" or (predicate[0] == "u" and large != 0):
            return []
        if predicate != "ne":
            return [self._first, self._last]
        step = (small - large).number
        if step not in (1, -1) or left.type != self.counter.type:
            return []

        def meeting(builder: Builder) -> Value:
            a, b = (self.copy(builder, value, {self.counter: index(0)}) for value in (left, right))
            gap = builder.op("sub", *((b, a) if step == 1 else (a, b)))
            return builder.op("intrinsic", gap, self._last(builder), function="umin")

        return [meeting]

    def _first(self, builder: Builder) -> Value:
        return index(0)

    def _last(self, builder: Builder) -> Value:
        return builder.add(self.count, index(-1), "last")

    def copy(self, builder: Builder, value: Value, renaming: dict[Value, Value]) -> Value:
        start = len(builder.region.ops)
        copied = self.counted.copy(builder, value, renaming)
        for op in builder.region.ops[start:]:
            op.origin = Origin(op.origin.span, Role.CHECK)
            if op.results[0].type == self.counter.type:  # An index that is out of bounds may overflow.
                op.attrs.pop("flags", None)
        return copied

    def emit(self, builder: Builder, guards: list[tuple[Op, list[Iteration]]]) -> None:
        """All first iterations come before all last ones, as they would in the loop."""
        renamings: dict[object, dict[Value, Value]] = {}
        shared: dict[Value, Value] = {}
        tested = set()
        pairs = [(guard, iteration) for guard, iterations in guards for iteration in iterations]
        for guard, iteration in sorted(pairs, key=lambda pair: pair[1] != self._first):
            if iteration not in renamings:
                renamings[iteration] = {self.counter: iteration(builder)}
            renaming = renamings[iteration]
            renaming |= shared
            for value in free_values(guard):
                self.copy(builder, value, renaming)
            shared |= {old: new for old, new in renaming.items() if self.fixed.holds(old)}
            copy = builder.copy(guard, dict(renaming))
            predicate, left, right = _passing_test(copy) or ("", copy.operands[0], copy.operands[0])
            key = (
                predicate,
                polynomial(left),
                polynomial(right),
                bool(predicate) or copy.regions[0].never_ends,
            )
            if key in tested:
                builder.region.ops.pop()
            tested.add(key)
