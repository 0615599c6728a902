"""The tape's plan, as the report hands it to users."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile

from enzbench.analysis.nesting import Nesting
from enzbench.inspection.explain.derivative import Explanation, title_of
from enzbench.plan.tape import AnySlot, KeptBlock, TapePlan


@dataclass(frozen=True)
class TapeSlot:
    name: str
    line: int | None
    type: str  # Of a saved value; or "array", "shadow" or "snapshots".
    count: str  # How many are saved in one call of `function`, as a formula: "n·m".
    size: str  # Their bytes: "8·n·m".
    reason: str
    function: str
    bytes: int | None  # Its share of the measured peak; None without examples.


@dataclass(frozen=True)
class Tape:
    slots: tuple[TapeSlot, ...]  # The largest first.
    formula: str  # Of its bytes.
    bytes: int | None  # The measured peak; None without examples.


def tape_of(explanation: Explanation) -> Tape:
    functions, run = explanation.derivative.primal.functions, explanation.run
    slots = [
        _public(slot, title_of(functions[name]), run.shares.get(slot, 0) if run else None)
        for slot, name in all_slots(explanation).items()
    ]
    slots.sort(key=lambda slot: -(slot.bytes or 0))
    return Tape(tuple(slots), tape_formula(explanation), run.tape_bytes if run else None)


def all_slots(explanation: Explanation) -> dict[AnySlot, str]:
    """Each with its primal function. A derivative that the program itself asks for brings its own slots."""
    plans, run = explanation.derivative.plans, explanation.run
    planned = {slot: name for name, plan in plans.items() for slot in _slots_of(plan)}
    return planned | {
        slot: explanation.entry.name for slot in (run.shares if run else ()) if slot not in planned
    }


def _slots_of(plan: TapePlan) -> list[AnySlot]:
    return [*plan.slots, *plan.blocks]


def type_of(slot: AnySlot) -> str:
    return slot.kind if isinstance(slot, KeptBlock) else str(slot.value.type)


def _public(slot: AnySlot, function: str, bytes: int | None) -> TapeSlot:
    line = slot.span.line if slot.span else None
    return TapeSlot(slot.name, line, type_of(slot), slot.count, slot.size, slot.reason, function, bytes)


def tape_formula(explanation: Explanation) -> str:
    """The bytes of every slot. Those of a function that is called count once for each call."""
    derivative = explanation.derivative
    called = {op.attrs["callee"] for op in explanation.function_of if op.code == "call"}
    terms = []
    for name, plan in derivative.plans.items():
        sizes = [slot.size for slot in _slots_of(plan) if type_of(slot) != "snapshots"]
        if sizes and name in called:
            terms.append(f"{_factor(sum_of(sizes))}·calls({title_of(derivative.primal.functions[name])})")
        elif sizes:
            terms.append(sum_of(sizes))
        terms += [f"{loop.snapshots} snapshots of {_factor(loop.snapshot_size)}" for loop in plan.checkpoints]
    planned = {slot for plan in derivative.plans.values() for slot in _slots_of(plan)}
    if others := [slot.size for slot in all_slots(explanation) if slot not in planned]:
        terms.append(f"{_factor(sum_of(others))}·calls(the derivative inside)")
    return " + ".join(terms) or "0"


def _factor(formula: str) -> str:
    return f"({formula})" if _is_sum(formula) else formula


def saves_in_branches(explanation: Explanation) -> bool:
    """A branch that is not taken may leave its slots out, and the formula is then only a bound.

    So it is with fused and checkpointed loops, which hold their slots in turn.
    """
    if any(each.by == "fuse sweeps" and each.applied for each in explanation.derivative.decisions):
        return True
    for name, plan in explanation.derivative.plans.items():
        if any(block.is_bound for block in plan.blocks):
            return True
        nesting = Nesting(explanation.derivative.primal.functions[name].body)
        for slot in plan.slots:
            primal = plan.primal_of.get(slot.value)
            around = [op.code for op in nesting.ops_around(primal)] if primal else []
            if "if" in dropwhile("if".__eq__, around):  # Some loop of the slot's is inside a branch.
                return True
    return False


def sum_of(formulas: Iterable[str]) -> str:
    """The sum, with like terms collected: "8·n" and "16·n" give "24·n"."""
    multiples: Counter[str] = Counter()
    for formula in formulas:
        product = re.fullmatch(r"(\d+)(?:·(.*))?", formula)
        if product and not _is_sum(formula):
            multiples[product[2] or ""] += int(product[1])
        else:
            multiples[f"({formula})" if _is_sum(formula) else formula] += 1
    terms = [
        "·".join(filter(None, [str(multiple) * (multiple != 1 or not factor), factor]))
        for factor, multiple in multiples.items()
    ]
    return " + ".join(terms) or "0"


def _is_sum(formula: str) -> bool:
    outside, count = formula, 1
    while count:
        outside, count = re.subn(r"\([^()]*\)", "", outside)
    return bool(re.search(r" [-+−] ", outside))
