"""Induction variables: carried integers and pointers that change by the same step in every iteration."""

from collections.abc import Mapping
from dataclasses import dataclass

from enzbench.analysis.indices import Facts, Polynomial, bits_of, term, wrapped
from enzbench.analysis.invariants import Invariants
from enzbench.analysis.nesting import defined_in
from enzbench.ir.builder import Builder
from enzbench.ir.core import Carried, Op, Value
from enzbench.ir.effects import effects_of, is_speculatable
from enzbench.ir.opcodes import Effect
from enzbench.ir.types import I8, I64, PTR, IntType, Type
from enzbench.normalize.tidy import is_undefined

EXACT = 128  # As `modulo`: wider than any value that we look into.


class Preheader:
    """Computes before a loop the values that are the same in all its iterations."""

    def __init__(self, loop: Op, before: Builder) -> None:
        self._before, self._copies = before, dict[Value, Value]()
        # What a `while` does before its first branch or effect, it certainly does.
        certain: set[Op] = set()
        changes = effects_of(loop.body) & ~(Effect.READS | Effect.RAISES | Effect.HANGS)
        for op in loop.body.ops if loop.code == "while" else ():
            if op.regions or effects_of(op) & ~Effect.READS:
                break
            if not (changes and effects_of(op)):
                certain.add(op)
        self.invariants = Invariants(
            defined_in(loop).__contains__, lambda op: op in certain or is_speculatable(op)
        )

    def form(self, form: Polynomial) -> Polynomial | None:
        """`form` in terms of values from before the loop, if it is invariant."""
        if not all(map(self.invariants.holds, form.unknowns)):
            return None
        return form.renamed(lambda value: self.invariants.copy(self._before, value, self._copies))


@dataclass(frozen=True)
class Induction:
    column: Carried
    step: Polynomial  # In bytes for a pointer.
    exact: bool  # As a signed number, it never wraps.
    element: Type = I8  # What a pointer steps over.

    def at(self, builder: Builder, facts: Facts, iteration: Value) -> Value:
        """Emits its value after `iteration` steps."""
        param, initial = self.column.param, self.column.initial
        flags = ("nsw",) if self.exact else ()
        if self.step.number is not None:
            moved = facts.form(iteration) * self.step.offset
        else:
            moved = term(builder.op("mul", iteration, self.step.emit(builder, "step"), flags=flags))
        if param.type == PTR:
            element = self.element
            whole = element.size and not moved.offset % element.size
            if position := moved.divided_by(element.size) if whole else None:
                return builder.gep(initial, position.emit(builder, "", flags), element)
            return builder.gep(initial, moved.emit(builder, "", flags))
        start = facts.form(initial, modulo=64 if self.exact else bits_of(param))
        total = (start + moved).emit(builder, "", flags)
        return total if param.type == I64 else builder.op("trunc", total, type=param.type, flags=flags)


def find_inductions(loop: Op, facts: Facts, preheader: Preheader) -> Mapping[Value, Induction]:
    """By the parameter that carries each."""
    found: dict[Value, Induction] = {}

    def own_step(column: Carried, modulo: int) -> Polynomial | None:
        return preheader.form(_continuing(column.next, facts, modulo, preheader) - term(column.param))

    def lagging_step(column: Carried, modulo: int) -> Polynomial | None:
        """`i`, in a loop that counts `j` and sets `i = j`, if it starts as iteration -1 would leave it."""
        step = Polynomial.of(0)
        before = following = _continuing(column.next, facts, modulo, preheader)
        for (value, signed), factor in following.linear_terms:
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
                step = modular - modular.offset + wrapped(modular.offset, bits_of(param))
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


def _continuing(value: Value, facts: Facts, modulo: int, preheader: Preheader, depth: int = 16) -> Polynomial:
    """The form of a next value. A side of a branch that leaves it undefined also leaves the loop."""
    form = facts.form(value, modulo=modulo)
    for (atom, signed), factor in form.linear_terms:
        op = atom.op
        if op and op.code == "if" and signed and depth and preheader.invariants.is_later(atom):
            choices = [side.yields[op.results.index(atom)] for side in op.regions]
            halved = depth - 1 if any(map(is_undefined, choices)) else depth // 4
            forms = [_continuing(v, facts, modulo, preheader, halved) for v in choices if not is_undefined(v)]
            if forms and forms[0] == forms[-1]:
                form += (forms[0] - term(atom)) * factor
    return form
