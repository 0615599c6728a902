"""The tape's plan, as the report hands it to users."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile

from enzbench.analysis.nesting import Nesting
from enzbench.inspection.explain.derivative import Explanation, title_of
from enzbench.plan.tape import Slot


@dataclass(frozen=True)
class TapeSlot:
    name: str
    line: int | None
    type: str
    count: str  # How many are saved in one call of `function`, as a formula: "n·m".
    size: str  # Their bytes: "8·n·m".
    reason: str
    function: str


@dataclass(frozen=True)
class Tape:
    slots: tuple[TapeSlot, ...]
    formula: str  # Of its bytes.
    bytes: int | None  # The measured peak; None without examples.


def tape_of(explanation: Explanation) -> Tape:
    derivative, outcome = explanation.derivative, explanation.outcome
    slots = [
        _public(slot, title_of(derivative.primal.functions[name]))
        for name, plan in derivative.plans.items()
        for slot in plan.slots
    ]
    return Tape(tuple(slots), tape_formula(explanation), outcome.tape_bytes if outcome else None)


def _public(slot: Slot, function: str) -> TapeSlot:
    line = slot.span.line if slot.span else None
    return TapeSlot(slot.name, line, str(slot.value.type), slot.count, slot.size, slot.reason, function)


def tape_formula(explanation: Explanation) -> str:
    """The bytes of every slot. Those of a function that is called count once for each call."""
    derivative = explanation.derivative
    called = {op.attrs["callee"] for op in explanation.function_of if op.code == "call"}
    terms = []
    for name, plan in derivative.plans.items():
        size = sum_of(slot.size for slot in plan.slots)
        if plan.slots and name in called:
            size = f"({size})" if " " in size else size
            terms.append(f"{size}·calls({title_of(derivative.primal.functions[name])})")
        elif plan.slots:
            terms.append(size)
        terms += [f"{loop.snapshots} snapshots of {loop.snapshot_size}" for loop in plan.checkpoints]
    return " + ".join(terms) or "0"


def saves_in_branches(explanation: Explanation) -> bool:
    """A branch that is not taken may leave its slots out, and the formula is then only a bound."""
    for name, plan in explanation.derivative.plans.items():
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
