"""Decides how each value that the reverse sweep needs gets there, and records why."""

import math
from collections.abc import Mapping

from enzbench.analysis.naming import name_of
from enzbench.analysis.nesting import free_values
from enzbench.analysis.overwrites import Overwrite
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import is_ordered
from enzbench.ir.opcodes import ALLOCATIONS, PURE, is_guard
from enzbench.ir.types import I1, is_float
from enzbench.plan import costs, formulas
from enzbench.plan.cut import cheapest
from enzbench.plan.layout import Array, Layout
from enzbench.plan.sweeps import Join, Sweeps
from enzbench.plan.tape import Candidate, Dimension, Recomputed, Slot, TapePlan
from enzbench.rules.table import rule_name


def plan_tape(sweeps: Sweeps, policy: str, *, is_parallel: bool = False) -> tuple[TapePlan, Layout]:
    """In a function that `is_parallel`, addresses stay formulas, from which to tell whose a cell is."""
    return _Planner(sweeps, policy, is_parallel).plan()


def _line(op: Op | None) -> str:
    return f" on line {op.origin.span.line}" if op and op.origin.span else ""


def _described(op: Op) -> str:
    kinds = {
        "for": "the loop",
        "while": "the loop",
        "if": "the branch",
        "load": "the read",
        "store": "the write",
    }
    return (
        f"the call of `{op.attrs['callee']}`"
        if op.code == "call"
        else kinds.get(op.code, f"`{rule_name(op)}`")
    )


def _own_name(pointer: Value, layout: Layout) -> str:
    """For one of the tape's own pointers. That to an array is named after the value that is saved there."""
    for value, home in layout.homes.items():
        if isinstance(home, Array) and home.block is pointer:
            is_own = any(other and other.block is value for other in layout.homes.values())
            return _own_name(value, layout) if is_own else f"tape of {name_of(value)}"
    return pointer.name


class _Planner:
    def __init__(self, sweeps: Sweeps, policy: str, is_parallel: bool) -> None:
        self.sweeps, self.nesting, self.policy = sweeps, sweeps.nesting, policy
        self.is_parallel = is_parallel
        self.obstacles: dict[Value, tuple[str, Op | None]] = {}

    def plan(self) -> tuple[TapePlan, Layout]:
        cut = {candidate.value: candidate for candidate in cheapest(self._candidates())}
        layout = Layout(self.sweeps, (value for value, candidate in cut.items() if candidate.saved))
        users = self._users(cut)
        plan = TapePlan(cut=list(cut.values()))
        for value, home in layout.homes.items():
            if home is not None:
                plan.slots.append(self._slot(value, cut, users, layout))
            elif value in cut:
                plan.kept.append(value)
        for value, candidate in cut.items():
            if candidate.recomputed and value.op:
                reason = self._why_recomputed(value.op, candidate)
                plan.recomputed.append(Recomputed(value, name_of(value), value.op.origin.span, reason))
        return plan, layout

    def _candidates(self) -> list[Candidate]:
        found: dict[Value, Candidate] = {}
        pending = list(self.sweeps.needs)[::-1]
        while pending:
            value = pending.pop()
            if value not in found:
                found[value] = self._candidate(value)
                pending += found[value].operands
        return list(found.values())

    def _candidate(self, value: Value) -> Candidate:
        loops = self.nesting.loops_around(value)
        times = math.prod(map(costs.trips, loops[:20]))
        per_byte = costs.BYTE_IN_CACHE if self.sweeps.join is Join.REPLAYED else costs.BYTE_ON_TAPE
        save = times * value.type.size * per_byte if loops or self.sweeps.join is Join.APART else 0
        needed = value in self.sweeps.needs
        if obstacle := self._obstacle(value):
            self.obstacles[value] = obstacle
        if obstacle or value.op is None:
            return Candidate(value, (), save, math.inf, needed)
        operands = tuple(operand for operand in free_values(value.op) if not self.sweeps.is_free(operand))
        recompute = times * costs.cost_of(value.op)
        is_addressing = value.op.code in PURE and value.type != I1 and not is_float(value.type)
        if is_addressing and self.is_parallel:
            save, recompute = save or costs.BYTE_IN_CACHE, 0
        elif self.policy == "recompute" and save:
            recompute = 0
        elif self.policy == "all":
            recompute = 0 if is_addressing else math.inf
        return Candidate(value, operands if recompute < math.inf else (), save, recompute, needed)

    def _obstacle(self, value: Value) -> tuple[str, Op | None] | None:
        """Why `value` cannot be recomputed, and the operation to blame."""
        if value.op is None:
            return "it changes from one iteration to the next", None
        pending = [value.op]
        while pending:
            op = pending.pop()
            if op.code == "load" and not is_ordered(op):
                if overwrite := self.sweeps.overwrite_of(op):
                    return self._describe(overwrite), overwrite.by
            elif op.code in {"if", "for"} and not is_guard(op):
                pending += (inner for region in op.regions for inner in region.ops)
            elif op.code not in PURE and not is_guard(op):
                if op is not value.op or op.code == "while":
                    return "it comes from a loop or branch that cannot be run again", None
                what = (
                    "a fresh allocation"
                    if op.code in ALLOCATIONS
                    else f"the result of `{op.attrs.get('callee', op.code)}`"
                )
                return f"it is {what}, which cannot be repeated", None
        return None

    @staticmethod
    def _describe(overwrite: Overwrite) -> str:
        source = name_of(overwrite.target)
        if overwrite.by is None:
            return f"it is read from {source}, which the caller may change between the sweeps"
        writer = "store" if overwrite.by.code != "call" else "call"
        return f"it is read from {source}, which the {writer}{_line(overwrite.by)} may overwrite"

    def _users(self, cut: Mapping[Value, Candidate]) -> dict[Value, Op]:
        """For each value, an operation of the reverse sweep that needs it, perhaps through recomputation."""
        users = dict(self.sweeps.needs)
        pending = list(users)
        for value in pending:
            for operand in cut[value].operands if cut[value].recomputed else ():
                if operand not in users:
                    users[operand] = users[value]
                    pending.append(operand)
        return users

    def _slot(
        self, value: Value, cut: Mapping[Value, Candidate], users: Mapping[Value, Op], layout: Layout
    ) -> Slot:
        loops, home = layout.loops_around(value), layout.homes[value]
        in_advance = home.loops if isinstance(home, Array) else ()
        dimensions = tuple(Dimension(loop, formulas.count_of(loop), loop in in_advance) for loop in loops)
        count, size = (formulas.total(loops, self.nesting, each) for each in (1, value.type.size))
        definition = value.op or self.nesting.owner.get(layout.region_of[value])
        span = definition.origin.span if definition else None
        if value not in cut:
            is_link = value in layout.links.values()
            reason = (
                "links this iteration's record to the one before"
                if is_link
                else "points to an inner loop's tape"
            )
            return Slot(
                value, _own_name(value, layout), span, dimensions, count, size, reason, bookkeeping=True
            )
        user = users[value].origin.primal
        need = (
            f"the derivative of {_described(user)}{_line(user)} needs it"
            if user
            else "the reverse sweep needs it"
        )
        why, destroyed_by = self.obstacles.get(value) or (self._why_saved(cut[value]), None)
        alternative = self._alternative(cut[value], cut)
        name = name_of(value) + "'" * bool(value.variable and "'" in value.name)
        return Slot(
            value, name, span, dimensions, count, size, f"{need}, and {why}", user, destroyed_by, alternative
        )

    def _why_saved(self, candidate: Candidate) -> str:
        if self.policy == "all":
            return 'tape="all" saves every needed value'
        assert candidate.value.op
        if candidate.recompute_cost > candidate.save_cost:
            return f"keeping it is cheaper than running `{rule_name(candidate.value.op)}` again"
        return "keeping it is cheaper than providing what it is computed from"

    def _alternative(self, candidate: Candidate, cut: Mapping[Value, Candidate]) -> str:
        value = candidate.value
        if value in self.obstacles or value.op is None:
            return "It cannot be recomputed."
        missing = [name_of(v) for v in candidate.operands if not cut[v].saved and not cut[v].recomputed]
        text = f"Recomputing it would cost about {costs.cost_of(value.op):g} each time"
        text += f", and would need {', '.join(missing)} as well" if missing else ""
        saving = value.type.size * costs.BYTE_ON_TAPE
        return f"{text}; saving it costs about {saving:g}, where a multiplication costs 1."

    def _why_recomputed(self, op: Op, candidate: Candidate) -> str:
        if op.code == "load":
            return "its memory does not change, so it is read again"
        if self.policy == "recompute":
            return 'tape="recompute" saves only what cannot be recomputed'
        if 0 in (candidate.save_cost, candidate.recompute_cost) or self.policy == "all":
            return "it is only an address or an index"
        return f"running `{rule_name(op)}` again is cheaper than saving it each time"
