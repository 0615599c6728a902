"""Moves index checks out of counted loops, so that those still vectorise.

An index that moves by the same step in every iteration is in bounds throughout if it is in the first and
the last. Such a loop then raises before it starts, and names the index of that iteration. Nothing moves
past a call or another kind of error, so no output is lost and the exception stays the same.
"""

from collections.abc import Callable, Iterator

from enzbench.analysis.affine import Polynomial, polynomial
from enzbench.analysis.nesting import defined_in, free_values
from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Constant, Function, Module, Op, Origin, Region, Role, Value
from enzbench.ir.failure import RAISE, Site
from enzbench.ir.opcodes import is_guard
from enzbench.ir.types import IntType
from enzbench.normalize.induction import is_speculatable
from enzbench.normalize.tidy import NEGATED

_MIRRORED = str.maketrans("lg", "gl")
Path = tuple[tuple[Value, bool], ...]  # The conditions under which a guard is reached.


def hoist_guards(module: Module, function: Function) -> bool:
    """Returns whether any guard has moved."""
    hoister = _Hoister(module)
    hoister.region(function.body)
    return hoister.moved


def _passing_test(guard: Op) -> tuple[str, Value, Value] | None:
    """The comparison that holds when the guard passes, as `<`, `<=` or `!=`."""
    test = guard.operands[0].op
    if test is None or test.code != "icmp" or not isinstance(test.operands[0].type, IntType):
        return None
    predicate = NEGATED[test.attrs["predicate"]] if guard.regions[0].never_ends else test.attrs["predicate"]
    left, right = test.operands
    return (predicate.translate(_MIRRORED), right, left) if "g" in predicate else (predicate, left, right)


class _Hoister:
    def __init__(self, module: Module) -> None:
        self.module, self.moved = module, False

    def region(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        for op in ops:
            for inner in op.regions if not is_guard(op) else ():
                self.region(inner)
            if op.code == "for" and not self._is_observable(op.body):
                self._hoist(op, Builder(region, Origin(op.origin.span, Role.CHECK)))
            region.ops.append(op)

    def _is_index_check(self, op: Op) -> bool:
        calls = [inner for inner in op.walk() if inner.code == "call"] if is_guard(op) else []
        if len(calls) != 1 or calls[0].attrs["callee"] != RAISE.name:
            return False
        site = self.module.globals.get(calls[0].operands[0].name)
        text = site.initializer.value if site and isinstance(site.initializer, Constant) else None
        return isinstance(text, bytes) and Site.decode(text).error == "IndexError"

    def _is_observable(self, region: Region) -> bool:
        for op in region.ops:
            declared = self.module.declarations.get(op.attrs.get("callee", ""))
            if op.code in ("call", "call_indirect", "unreachable") and not (
                declared and declared.attrs & {"readonly", "readnone"}
            ):
                return True
            if op.regions and not self._is_index_check(op) and any(map(self._is_observable, op.regions)):
                return True
        return False

    def _hoist(self, loop: Op, before: Builder) -> None:
        slices = _Slices(loop)
        groups: dict[Path, list[tuple[Op, list[Callable[[Builder], Value]]]]] = {}
        for region, guard, path in list(slices.guards(loop.body, ())):
            if iterations := slices.deciding_iterations(guard):
                region.ops.remove(guard)
                groups.setdefault(path, []).append((guard, iterations))
        if not groups:
            return
        self.moved = True

        def under(path: Path, guards: list[tuple[Op, list[Callable[[Builder], Value]]]]) -> None:
            if path:
                (condition, truth), *rest = path
                sides = [lambda: under(tuple(rest), guards), lambda: None]
                before.if_(slices.copy(before, condition, {}), *(sides if truth else sides[::-1]))
            else:
                slices.emit(before, guards)

        def all_groups() -> None:
            for path, guards in groups.items():
                under(path, guards)

        if (number_in(loop.operands[0]) or 0) > 0:
            all_groups()
        else:
            before.if_(before.compare("sgt", loop.operands[0], index(0), "runs"), all_groups)


class _Slices:
    """Repeats, before a loop, the arithmetic that a guard inside it depends on."""

    def __init__(self, loop: Op) -> None:
        self.count, self.counter, self.inside = loop.operands[0], loop.body.params[0], defined_in(loop)
        self._verdicts: dict[tuple[Value, bool], bool] = {}

    def _computable(self, value: Value, *, from_counter: bool, depth: int = 40) -> bool:
        if value not in self.inside or value is self.counter:
            return value is not self.counter or from_counter
        if (value, from_counter) not in self._verdicts:
            op = value.op
            operands = op.operands if op and depth and is_speculatable(op) else []
            self._verdicts[value, from_counter] = bool(operands) and all(
                self._computable(operand, from_counter=from_counter, depth=depth - 1) for operand in operands
            )
        return self._verdicts[value, from_counter]

    def guards(self, region: Region, path: Path) -> Iterator[tuple[Region, Op, Path]]:
        """Those that every iteration reaches, or none does."""
        for op in region.ops:
            if is_guard(op):
                yield region, op, path
            elif op.code == "if" and self._computable(op.operands[0], from_counter=False):
                for side, truth in zip(op.regions, (True, False), strict=True):
                    yield from self.guards(side, (*path, (op.operands[0], truth)))

    def _slope(self, value: Value) -> Polynomial | None:
        form = polynomial(value)
        fixed = all(v is self.counter or self._computable(v, from_counter=False) for v in form.unknowns)
        return form.slope(self.counter) if fixed else None

    def deciding_iterations(self, guard: Op) -> list[Callable[[Builder], Value]]:
        """Iterations in which the guard fails if it fails in any. None are known if it cannot move."""
        if not all(self._computable(value, from_counter=True) for value in free_values(guard)):
            return []
        if self._computable(guard.operands[0], from_counter=False):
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
        if value in self.inside and value not in renaming:
            assert value.op
            for operand in value.op.operands:
                self.copy(builder, operand, renaming)
            new = builder.copy(value.op, renaming, Origin(value.op.origin.span, Role.CHECK))
            if value.type == self.counter.type:  # An index that is out of bounds may overflow.
                new.attrs.pop("flags", None)
        return renaming.get(value, value)

    def emit(self, builder: Builder, guards: list[tuple[Op, list[Callable[[Builder], Value]]]]) -> None:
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
            shared |= {old: new for old, new in renaming.items() if self._computable(old, from_counter=False)}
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
