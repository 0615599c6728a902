"""Induction variables: carried integers and pointers that change by the same step in every iteration."""

from collections.abc import Mapping
from dataclasses import dataclass

from enzbench.ir import opcodes
from enzbench.ir.builder import Builder, number_in
from enzbench.ir.core import Carried, Op, Value
from enzbench.ir.types import I8, I64, PTR, IntType, Type
from enzbench.normalize.linear import Atom, Facts, Linear, bits_of, materialise, term, wrapped
from enzbench.normalize.tidy import is_undefined

EXACT = 128  # As `modulo`: wider than any value that we look into.
_READ_ONLY = opcodes.PURE | {"copy", "if", "for", "while", "load"}


def is_speculatable(op: Op) -> bool:
    """Whether it is harmless to run `op` where the program would not have."""
    if op.code in opcodes.DIVISIONS:
        return number_in(op.operands[1]) not in (None, 0, -1)
    return op.code in opcodes.PURE or op.code == "copy"


class Invariants:
    """Finds the values that are the same in every iteration, and computes them before the loop."""

    def __init__(self, loop: Op, before: Builder) -> None:
        self._before = before
        ops = list(loop.body.walk())
        self.inside = {*loop.body.params, *(result for op in ops for result in op.results)}
        self.inside.update(param for op in ops for region in op.regions for param in region.params)
        self._hoisted: dict[Value, Value] = {}
        self._verdicts: dict[Value, bool] = {}
        # What a `while` does before its first branch or effect, it certainly does.
        self._certain: set[Op] = set()
        raising = {op for guard in ops if opcodes.is_guard(guard) for op in guard.walk()}
        writes = any(op.code not in _READ_ONLY and op not in raising for op in ops)
        for op in loop.body.ops if loop.code == "while" else ():
            if op.regions or op.code not in _READ_ONLY or op.attrs.keys() & {"volatile", "ordering"}:
                break
            if op.code != "load" or not writes:
                self._certain.add(op)

    def holds(self, value: Value, depth: int = 24) -> bool:
        if value not in self.inside:
            return True
        if value not in self._verdicts:
            op = value.op
            movable = op is not None and depth > 0 and (op in self._certain or is_speculatable(op))
            self._verdicts[value] = (
                op is not None and movable and all(self.holds(v, depth - 1) for v in op.operands)
            )
        return self._verdicts[value]

    def hoist(self, value: Value) -> Value:
        if value in self.inside and value not in self._hoisted:
            assert value.op
            for operand in value.op.operands:
                self.hoist(operand)
            self._before.copy(value.op, self._hoisted)
        return self._hoisted.get(value, value)

    def form(self, form: Linear) -> Linear | None:
        """`form` in terms of values from before the loop, if it is invariant."""
        if not all(self.holds(atom.value) for atom in form.terms):
            return None
        return Linear(
            form.offset, {Atom(self.hoist(value), signed): k for (value, signed), k in form.terms.items()}
        )


@dataclass(frozen=True)
class Induction:
    column: Carried
    step: Linear  # In bytes for a pointer.
    exact: bool  # As a signed number, it never wraps.
    element: Type = I8  # What a pointer steps over.

    def at(self, builder: Builder, facts: Facts, iteration: Value) -> Value:
        """Emits its value after `iteration` steps."""
        param, initial = self.column.param, self.column.initial
        flags = ("nsw",) if self.exact else ()
        if not self.step.terms:
            moved = facts.form(iteration) * self.step.offset
        else:
            moved = term(builder.op("mul", iteration, materialise(builder, self.step, "step"), flags=flags))
        if param.type == PTR:
            element = self.element
            whole = element.size and not moved.offset % element.size
            if position := moved.divided_by(element.size) if whole else None:
                return builder.gep(initial, materialise(builder, position, "", flags), element)
            return builder.gep(initial, materialise(builder, moved, "", flags))
        start = facts.form(initial, modulo=64 if self.exact else bits_of(param))
        total = materialise(builder, start + moved, "", flags)
        return total if param.type == I64 else builder.op("trunc", total, type=param.type, flags=flags)


def find_inductions(loop: Op, facts: Facts, invariants: Invariants) -> Mapping[Value, Induction]:
    """By the parameter that carries each."""
    found: dict[Value, Induction] = {}

    def own_step(column: Carried, modulo: int) -> Linear | None:
        return invariants.form(_continuing(column.next, facts, modulo, invariants) - term(column.param))

    def lagging_step(column: Carried, modulo: int) -> Linear | None:
        """`i`, in a loop that counts `j` and sets `i = j`, if it starts as iteration -1 would leave it."""
        step = Linear()
        before = following = _continuing(column.next, facts, modulo, invariants)
        for (value, signed), factor in following.terms.items():
            if leader := found.get(value):
                if bits_of(value) < modulo and not (signed and leader.exact):
                    return None
                start = facts.form(leader.column.initial, modulo=modulo)
                step += leader.step * factor
                before += (start - leader.step - term(value, signed)) * factor
        return step if before == facts.form(column.initial, modulo=modulo) else None

    for step_of in (own_step, lagging_step):
        for column in filter(_could_count, loop.carried):
            param = column.param
            if param not in found and (modular := step_of(column, bits_of(param))):
                step = Linear(wrapped(modular.offset, bits_of(param)), modular.terms)
                exact = param.type == PTR or step_of(column, EXACT) == step
                found[param] = Induction(column, step, exact, _element_of(param, loop))
    return found


def _could_count(column: Carried) -> bool:
    type = column.param.type
    return (type == PTR or (isinstance(type, IntType) and 1 < type.bits <= 64)) and not is_undefined(
        column.initial
    )


def _element_of(param: Value, loop: Op) -> Type:
    steps = (op for op in loop.body.walk() if op.code == "gep" and op.operands[0] is param)
    return next((op.attrs["element"] for op in steps), I8) if param.type == PTR else I8


def _continuing(value: Value, facts: Facts, modulo: int, invariants: Invariants, depth: int = 16) -> Linear:
    """The form of a next value. A side of a branch that leaves it undefined also leaves the loop."""
    form = facts.form(value, modulo=modulo)
    for (atom, signed), factor in form.terms.items():
        op = atom.op
        if op and op.code == "if" and signed and depth and atom in invariants.inside:
            choices = [side.yields[op.results.index(atom)] for side in op.regions]
            halved = depth - 1 if any(map(is_undefined, choices)) else depth // 4
            forms = [
                _continuing(v, facts, modulo, invariants, halved) for v in choices if not is_undefined(v)
            ]
            if forms and forms[0] == forms[-1]:
                form += (forms[0] - term(atom)) * factor
    return form
