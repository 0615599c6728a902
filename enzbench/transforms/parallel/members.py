"""Code that every member of an OpenMP team runs becomes loops over the members.

    a(me)                       for me [parallel] in size: a(me)
    barrier             ->
    b(me)                       for me [parallel] in size: b(me)

So a barrier is only the end of a loop, and a derivative needs no rule for it. A value that lives across one
is kept in an array, with an element for each member. A loop or a branch with a barrier inside is taken by all
members alike, so it stays outside, and the first member decides it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from enzbench.analysis.nesting import free_values, is_literal, uses_in
from enzbench.diagnostics import describe
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Function, Module, Op, Origin, Region, Value
from enzbench.ir.effects import is_speculatable
from enzbench.ir.options import Options
from enzbench.ir.parallel import BARRIER, CPUS, LOCK, MAX_THREADS, MEMBER, PHASE, TEAM, TEAM_SIZE, UNLOCK
from enzbench.ir.references import callees_of
from enzbench.ir.rewrite import at_end, rewrite
from enzbench.ir.types import I32, I64, PTR
from enzbench.transforms.checks.runtime import ask

_Move = tuple[Value, Value]  # An array, and what each member is to store in it.


def run_teams(functions: Sequence[Function], module: Module, options: Options) -> list[str]:
    """Edits the functions. Outside a team, code is member 0 of 1. Returns any warnings."""
    teams = {function: op for function in functions for op in function.body.ops if _callee(op) == TEAM}
    alone = [function for function in teams if _hides_its_team(function, module)]
    for function in functions:
        start = teams.get(function) if function not in alone else None
        me, size = (Value(I32, "me"), start.operands[0]) if start else (constant(I32, 0), constant(I32, 1))
        if start:  # LLVM may have moved the question in front of the answer's source.
            _move_to_front(function.body, start)
        _answer(function, module, options, me, size)
        if start:
            _Phases(function, me, start).run()
    message = (
        "this OpenMP region runs on one thread: it asks for its team in a function that cannot be inlined"
    )
    return [describe(message, teams[function].origin.span) for function in alone]


def _callee(op: Op) -> str:
    return str(op.attrs.get("callee", ""))


def _hides_its_team(function: Function, module: Module) -> bool:
    pending = [function]
    for caller in pending:
        called = (module.functions[name] for name in callees_of(caller) if name in module.functions)
        pending += dict.fromkeys(f for f in called if f not in pending and TEAM not in callees_of(f))
    return any(name in (MEMBER, TEAM_SIZE, BARRIER) for each in pending[1:] for name in callees_of(each))


def _move_to_front(body: Region, last: Op) -> None:
    """With all that it is computed from."""
    needed = [last]
    for op in needed:
        needed += (value.op for value in free_values(op) if value.op)
    body.ops.sort(key=lambda op: op not in needed)


def _answer(function: Function, module: Module, options: Options, me: Value, size: Value) -> None:
    def answer(b: Builder, op: Op) -> list[Value] | None:
        if _callee(op) == MAX_THREADS and options.threads:
            return [constant(I32, options.threads)]
        if _callee(op) == MAX_THREADS:
            return [b.cast("trunc", ask(b, module, CPUS), I32)]
        return {MEMBER: [me], TEAM_SIZE: [size]}.get(_callee(op))

    rewrite(function.body, answer)


class _Phases:
    """A phase is the code from one barrier to the next."""

    def __init__(self, function: Function, me: Value, start: Op) -> None:
        self.function, self.me = function, me
        ops, first = function.body.ops, function.body.ops.index(start) + 1
        self.todo, function.body.ops = ops[first:], ops[:first]
        self.front = Builder(function.body, Origin(start.origin.span))
        self.b = Builder(Region(), self.front.origin)
        self.size = self.front.cast("sext", start.operands[0], I64, "team.size")
        self.uses = Counter(value for op in self.todo for value, _ in uses_in(op))
        self.common = {*function.params, *(value for op in ops[:first] for value in op.results)}
        self.arrays: dict[Value, Value] = {}
        self.pending: list[Op] = []
        self.is_locked = False

    def run(self) -> None:
        mark = self.front.op("tape_mark", type=PTR)
        self._sequence(self.todo)
        self._end_phase(is_last=True)
        self.b.emit("tape_release", [mark])
        self.function.body.ops += self.b.region.ops

    def _sequence(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if _callee(op) in (BARRIER, LOCK, UNLOCK):
                self._end_phase()
                self.is_locked = _callee(op) == LOCK
            elif any(_callee(inner) == BARRIER for inner in op.walk()):
                self._together(op)
            elif is_speculatable(op) and all(map(self._is_common, op.operands)):
                self.b.region.ops.append(op)
                self.common.update(op.results)
            else:
                self.pending.append(op)

    def _is_common(self, value: Value) -> bool:
        return is_literal(value) or value in self.common

    def _array_for(self, value: Value) -> Value:
        return self.front.op("alloca", self.size, type=PTR, name=f"{value.name}.each", element=value.type)

    def _end_phase(self, moves: Sequence[_Move] = (), is_last: bool = False) -> None:
        b, ops, self.pending = self.b, self.pending, []
        here = Counter(value for op in ops for value, _ in uses_in(op))
        lasting = [value for op in ops for value in op.results if self.uses[value] > here[value]]
        needed = free_values(Region([], ops, [value for _, value in moves]))

        def phase(member: Value) -> None:
            if not self.is_locked:
                b.call(PHASE, [member], [])
            own = {value: self._load(value, member) for value in needed if value in self.arrays}
            own[self.me] = b.cast("trunc", member, I32, "me")
            for op in ops:
                if op.code == "alloca" and not is_last:  # It has to outlive this phase.
                    size = b.bytes_of(op, own.get(op.operands[0], op.operands[0]))
                    own[op.result] = b.op("tape_alloc", size, type=PTR, name=op.result.name)
                else:
                    b.copy(op, own)
            self.arrays |= {value: self._array_for(value) for value in lasting}
            for array, value in [*((self.arrays[value], value) for value in lasting), *moves]:
                with at_end(b.region, b.origin) as end:
                    end.store(own.get(value, value), end.gep(array, member, value.type))

        if ops or moves:
            b.for_(self.size, [], phase, "member")

    def _load(self, value: Value, member: Value) -> Value:
        return self.b.load(self.b.gep(self.arrays[value], member, value.type), value.type, value.name)

    def _decided(self, value: Value) -> Value:
        """What the first member has."""
        if value is self.me:
            return constant(I32, 0)
        return value if self._is_common(value) else self._load(value, index(0))

    def _together(self, op: Op) -> None:
        b, arrays = self.b, [self._array_for(result) for result in op.results]
        self.arrays.update(zip(op.results, arrays, strict=True))

        def inside(region: Region, *more: _Move) -> None:
            yields = region.yields[len(region.yields) - len(arrays) :]
            self._sequence(region.ops)
            self._end_phase([*zip(arrays, yields, strict=True), *more])

        if op.code == "if":
            self._end_phase()
            b.if_(self._decided(op.operands[0]), *(partial(inside, side) for side in op.regions))
            return
        self._end_phase([(array, column.initial) for array, column in zip(arrays, op.carried, strict=True)])
        self.arrays.update((column.param, array) for array, column in zip(arrays, op.carried, strict=True))

        def counted(counter: Value) -> None:
            b.region.params[0] = op.counter
            self.common.add(op.counter)
            inside(op.body)

        def repeated() -> list[Value]:
            again = op.body.yields[0]
            inside(op.body, (answers := self._array_for(again), again))
            return [b.load(answers, again.type)]

        if op.code == "for":
            b.for_(self._decided(op.operands[0]), [], counted)
        else:
            b.while_([], repeated)
