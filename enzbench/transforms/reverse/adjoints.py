"""The reverse sweep: visits the operations last to first, handing each result's adjoint to the operands.

An adjoint is an SSA value like any other, and a missing one is a zero that costs nothing. Primal values are
used as the forward sweep defined them; `plan/` then finds a way to get each one here.
"""

from collections.abc import Callable, Sequence

from enzbench.analysis.naming import adjoint_name, cell_name
from enzbench.analysis.nesting import free_values
from enzbench.analysis.request import Mode
from enzbench.ir.builder import constant, undefined
from enzbench.ir.core import Carried, Op, Region, Role, Value
from enzbench.ir.effects import accesses
from enzbench.ir.opcodes import ALLOCATIONS, PURE
from enzbench.ir.rewrite import replace_uses
from enzbench.ir.routines import ROUTINES
from enzbench.ir.types import I64, PTR, is_float
from enzbench.plan.sweeps import trip_count
from enzbench.rules.terms import Term
from enzbench.transforms.reverse.memory import AdjointMemory
from enzbench.transforms.reverse.routines import RoutineAdjoints
from enzbench.transforms.reverse.sweep import ForwardSweep
from enzbench.transforms.shadow.custom import arguments_by_lane
from enzbench.transforms.shadow.mirror import is_sum
from enzbench.transforms.shadow.parts import SUM_FLAGS
from enzbench.transforms.shadow.scaling import Linearisation, zero_wins


class ReverseSweep:
    def __init__(self, sweep: ForwardSweep, discarded: frozenset[Op]) -> None:
        self.sweep, self.discarded = sweep, discarded
        self.context, self.activity, self.b, self.lanes = sweep.context, sweep.activity, sweep.b, sweep.lanes
        self.memory, self.routines = AdjointMemory(sweep), RoutineAdjoints(sweep)
        self.adjoint: dict[Value, Value] = {}
        self.mirrored: dict[Region, Region] = {}
        # Loops whose iterations are reversed in some other way than from the tape.
        self.special: dict[Op, Callable[[ReverseSweep, Op], None]] = {}

    def has_adjoint(self, value: Value) -> bool:
        return value.type != PTR and self.activity.is_active(value)

    def add(self, value: Value, amount: Value | None) -> None:
        if amount is None or not self.has_adjoint(value):
            return
        if value in self.adjoint and is_float(value.type):
            amount = self.b.op("fadd", self.adjoint[value], amount, flags=SUM_FLAGS)
        elif value in self.adjoint:
            amount = self.context.add_bits(self.b, self.adjoint[value], amount, self.activity.kinds.of(value))
        if amount.op and not amount.name:
            amount.name, amount.variable = f"{value.name}'de", value.variable
        self.adjoint[value] = amount

    def take(self, value: Value) -> Value:
        return self.adjoint.pop(value, None) or self.lanes.zero(value.type)

    def new_adjoint(self, value: Value) -> Value:
        return Value(self.lanes.type(value.type), f"{value.name}'de", variable=value.variable)

    def region(self, region: Region) -> None:
        for op in () if region.never_ends else reversed(region.ops):
            with self.b.at(op.derive(Role.ADJOINT)):
                if op.code == "if":
                    self._branch(op)
                elif op.regions:
                    self.special.get(op, ReverseSweep.loop)(self, op)
                elif op.code in PURE:
                    self._arithmetic(op)
                elif op.code == "call" and self.context.needs_derivative(op):
                    self._call(op)
                elif op.code in ROUTINES:
                    self.routines.emit(op)
                else:
                    self._memory(op)

    def _arithmetic(self, op: Op) -> None:
        adjoint = self.adjoint.pop(op.results[0], None)
        strong_zero = self.context.request.options.strong_zero or op in self.discarded
        linear = Linearisation(self.context, self.b, op, self.sweep.primal, strong_zero)
        for k, operand in enumerate(op.operands):
            if adjoint is not None and self.has_adjoint(operand) and (op.code, k) != ("select", 0):
                start = len(self.b.region.ops)
                chooses = op.code in {"select", "freeze"}
                self._add_share(
                    operand, self._chosen(op, k, adjoint) if chooses else linear.backward(k, adjoint), start
                )

    def _chosen(self, op: Op, k: int, adjoint: Value) -> Term:
        if op.code == "select":
            sides = [adjoint, self.lanes.zero(op.result.type)]
            adjoint = self.b.op("select", self.sweep.of(op.operands[0]), *(sides if k == 1 else sides[::-1]))
        return Term(self.b, adjoint, adjoint_name(op.result) + " if it was selected" * (op.code == "select"))

    def _add_share(self, operand: Value, share: Term | None, start: int) -> None:
        """Adds a share, and labels the operations from `start` on with its formula."""
        if share is not None:
            self.add(operand, share.value)
            formula = f"{adjoint_name(operand)} += {share.text}"
            for emitted in self.b.region.ops[start:]:
                emitted.origin = emitted.origin.noting(formula)

    def _memory(self, op: Op) -> None:
        sweep, kinds = self.sweep, self.activity.kinds
        for access in reversed(accesses(op)):
            pointer, writes, value = access.pointer, access.writes, access.value
            if not sweep.carries(pointer) or not self.activity.is_active(pointer):
                continue
            if value is None:
                if writes:
                    with self.b.at(op.derive(Role.ADJOINT, "adjoints leave the bytes that were written")):
                        self.memory.write_block(op)
            elif writes and value.type != PTR and kinds.at(pointer, value.type.size).may_be_real:
                self._write(op, pointer, value)
            elif not writes and value in self.adjoint:
                with self.b.at(
                    op.derive(Role.ADJOINT, f"{_shadow_cell(pointer, value)} += {adjoint_name(value)}")
                ):
                    self.memory.give(sweep.place(pointer), self.take(value), value.type, kinds.of(value))
        if op.code in ALLOCATIONS and self.context.request.mode is Mode.SPLIT and sweep.carries(op.result):
            with self.b.at(op.derive(Role.SHADOW, "the reverse sweep may run again, and must find zeros")):
                size = sweep.allocation_size(op)
                self.memory.clear(sweep.place(op.result), kinds.layout([op.result], size), size)

    def _write(self, op: Op, pointer: Value, value: Value) -> None:
        cell = _shadow_cell(pointer, value)
        note = f"{adjoint_name(value)} += {cell}" + f"; {cell} = 0" * (not is_sum(op))
        with self.b.at(op.derive(Role.ADJOINT, note if self.has_adjoint(value) else f"{cell} = 0")):
            place = self.sweep.written_place(op, pointer)
            if not is_sum(op):
                self.add(
                    value,
                    self.memory.take(place, value.type, self.activity.kinds.at(pointer, value.type.size)),
                )
            elif self.has_adjoint(value):
                amount = self.memory.peek(place, value.type)
                self.add(value, self.b.op("fneg", amount) if op.attrs.get("operation") == "fsub" else amount)

    def _branch(self, op: Op) -> None:
        outer = list(filter(self.has_adjoint, free_values(op)))
        seeds = [self.adjoint.pop(result, None) for result in op.results]
        before = {value: self.adjoint.pop(value) for value in outer if value in self.adjoint}
        copy, sides, ends = self.sweep.trail.copies.get(op), [], []
        for k, side in enumerate(op.regions):
            self.adjoint.update(before)
            with self.b.inside(Region(label=f"invert{side.label}")) as reverse:
                for yielded, seed in zip(side.yields, seeds, strict=True):
                    self.add(yielded, seed)
                self.region(side)
            sides.append(reverse)
            ends.append({value: self.adjoint.pop(value) for value in outer if value in self.adjoint})
            if copy:
                self.mirrored[reverse] = copy.regions[k]
        differing = [value for value in outer if ends[0].get(value) is not ends[1].get(value)]
        for reverse, end in zip(sides, ends, strict=True):
            reverse.yields = [end.get(value) or self.lanes.zero(value.type) for value in differing]
        self.adjoint.update(ends[0])
        if differing or sides[0].ops or sides[1].ops:
            branch = self.b.structured("if", [self.sweep.of(op.operands[0])], sides)
            for value, result in zip(differing, branch.results, strict=True):
                result.name, result.variable = f"{value.name}'de", value.variable
                self.adjoint[value] = result

    def loop_state(self, op: Op) -> tuple[list[Carried], list[Value]]:
        """A reversed loop carries the adjoints of these columns, and running sums for these outer values."""
        columns = [c for c in op.carried if self.has_adjoint(c.param) or self.has_adjoint(c.result)]
        return columns, list(filter(self.has_adjoint, free_values(op.body)))

    def enter_loop(self, op: Op) -> list[Value]:
        columns, outer = self.loop_state(op)
        return [self.take(value) for value in [*(column.result for column in columns), *outer]]

    def iteration(self, op: Op, adjoints: Sequence[Value]) -> list[Value]:
        """One reversed iteration, from the adjoints of `loop_state` after it to those before it."""
        columns, outer = self.loop_state(op)
        self.adjoint.update(zip(outer, adjoints[len(columns) :], strict=True))
        for column, adjoint in zip(columns, adjoints, strict=False):
            self.add(column.next, adjoint)
        self.region(op.body)
        return [self.take(value) for value in [*(column.param for column in columns), *outer]]

    def leave_loop(self, op: Op, adjoints: Sequence[Value]) -> None:
        columns, outer = self.loop_state(op)
        self.adjoint.update(zip(outer, adjoints[len(columns) :], strict=True))
        for column, adjoint in zip(columns, adjoints, strict=False):
            self.add(column.initial, adjoint)

    def reversed_loop(
        self, op: Op, initial: Sequence[Value], iteration: Callable[[list[Value]], list[Value]] | None = None
    ) -> list[Value]:
        """Every reversed loop is counted, since a `while` has counted its trips by now."""
        columns, outer = self.loop_state(op)
        adjoints = [self.new_adjoint(value) for value in [*(column.param for column in columns), *outer]]
        copy = self.sweep.trail.copies[op]
        with self.b.inside(Region([Value(I64, "iv'ac"), *adjoints], label=f"invert{op.body.label}")) as body:
            body.yields = iteration(adjoints) if iteration else self.iteration(op, adjoints)
        self.mirrored[body] = copy.body
        descending = not copy.attrs.get("descending")
        loop = self.b.structured("for", [trip_count(copy), *initial], [body], descending=descending)
        if "parallel" in op.attrs:
            loop.attrs["parallel"] = op.attrs["parallel"]
        # The adjoint of a sum is the same in every iteration, and need not be carried.
        same = {column.param: column.initial for column in loop.carried if column.next is column.param}
        final = [same.get(column.param, column.result) for column in loop.carried]
        loop.set_carried([column for column in loop.carried if column.param not in same])
        replace_uses(body, same)
        return final

    def loop(self, op: Op) -> None:
        self.leave_loop(op, self.reversed_loop(op, self.enter_loop(op)))

    def _call(self, op: Op) -> None:
        sweep, name = self.sweep, op.attrs["callee"]
        rule = self.activity.memory.module.rules.get(name)
        if op in sweep.trail.partials:
            self._by_partials(op)
        elif rule and rule.reverse:
            with self.b.at(op.derive(Role.ADJOINT, f"the custom rule for `{name}`")):
                self._by_rule(op, rule.reverse)
        else:
            callee = self.activity.memory.module.functions[name]
            halves, operands = sweep.halves_of(callee), op.operands[: len(callee.params)]
            returned = zip(op.results, callee.body.yields, strict=True)
            seeds = [self.take(result) for result, value in returned if self.has_adjoint(value)]
            arguments = [*sweep.doubled(operands, callee.params), *seeds, *sweep.trail.tapes[op]]
            arguments = [undefined(v.type) if k in halves.unused else v for k, v in enumerate(arguments)]
            inputs = [
                value for value, param in zip(operands, callee.params, strict=True) if self.has_adjoint(param)
            ]
            with self.b.at(op.derive(Role.ADJOINT, f"the reverse sweep of `{name}`")):
                adjoints = self.b.call(
                    halves.reverse.name, arguments, [self.lanes.type(v.type) for v in inputs]
                )
                for value, adjoint in zip(inputs, adjoints, strict=True):
                    self.add(value, adjoint)

    def _by_partials(self, op: Op) -> None:
        d = Term(self.b, self.take(op.result), adjoint_name(op.result))
        for k, partial in self.sweep.trail.partials[op].items():
            if self.has_adjoint(op.operands[k]):
                start = len(self.b.region.ops)
                share = d * Term(self.b, partial, f"∂{k + 1}{op.attrs['callee']}").to(op.result.type)
                share = zero_wins(d, share) if self.context.request.options.strong_zero else share
                self._add_share(op.operands[k], share.to(op.operands[k].type), start)

    def _by_rule(self, op: Op, reverse: str) -> None:
        seeds = [self.lanes.split([self.take(result)]) for result in op.results if is_float(result.type)]
        inputs = [value for value in op.operands if is_float(value.type)]
        tapes = self.sweep.trail.tapes.get(op) or [constant(PTR, 0)] * self.lanes.width
        calls = [
            self.b.call(
                reverse, [*arguments, *(seed[lane] for seed in seeds), tapes[lane]], [v.type for v in inputs]
            )
            for lane, arguments in enumerate(arguments_by_lane(self.sweep, op, False))
        ]
        for value, lanes in zip(inputs, zip(*calls, strict=True), strict=True):
            self.add(value, self.lanes.join(lanes)[0])


def _shadow_cell(pointer: Value, value: Value) -> str:
    return cell_name(pointer, value.type.size, "′")
