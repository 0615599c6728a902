"""The tape as a layout: slots inside the loops that give them their dimensions."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from enzbench.analysis.naming import name_of
from enzbench.inspection.explain.derivative import Explanation, title_of
from enzbench.inspection.explain.schedule import Schedule, schedule_of
from enzbench.inspection.explain.tape import type_of
from enzbench.ir.core import Op
from enzbench.ir.types import PTR
from enzbench.plan.formulas import count_of
from enzbench.plan.tape import AnySlot, Dimension, KeptBlock, Recomputed, Slot, TapePlan
from enzbench.views.graphs.model import loop_title

STRIP_CELLS = 6


@dataclass
class Nest:
    """One loop, or the function itself. What holds most comes first."""

    title: str
    slots: list[AnySlot] = field(default_factory=list)
    inner: dict[Op, Nest] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    """One function's part of the tape."""

    function: str
    plan: TapePlan
    nest: Nest
    kept: list[str]  # What stays in registers between the sweeps.
    schedules: list[Schedule]
    shares: Counter[AnySlot] | None  # Of the measured peak.

    def type_of(self, slot: AnySlot) -> str:
        return type_of(slot)

    def is_block(self, slot: AnySlot) -> bool:
        return isinstance(slot, KeptBlock)

    def size_of(self, slot: AnySlot) -> str:
        """Its formula, and what was measured if that says more."""
        if self.shares is None or slot.size == str(self.shares[slot]):
            return f"{slot.size} bytes"
        return f"{slot.size} bytes, measured {self.shares[slot]:,}"

    @property
    def recomputed(self) -> list[Recomputed]:
        return [each for each in self.plan.recomputed if each.value.type != PTR]

    @property
    def addresses(self) -> list[str]:
        """Those that are recomputed."""
        return [each.name for each in self.plan.recomputed if each.value.type == PTR]


def layouts(explanation: Explanation) -> list[Layout]:
    derivative, shares = explanation.derivative, explanation.run.shares if explanation.run else None
    return [
        Layout(
            title_of(derivative.primal.functions[name]),
            plan,
            _nested(explanation, plan, shares or Counter()),
            _kept(plan),
            [schedule_of(explanation, plan, loop) for loop in plan.checkpoints],
            shares,
        )
        for name, plan in derivative.plans.items()
    ]


def _nested(explanation: Explanation, plan: TapePlan, shares: Counter[AnySlot]) -> Nest:
    titles = {each.loop: _title(each) for slot in plan.slots for each in slot.dimensions}
    values = sorted(plan.slots, key=lambda slot: explanation.place_of(plan.primal_of.get(slot.value)))
    slots: list[AnySlot] = [*values, *plan.blocks]
    root = Nest("")
    for slot in sorted(slots, key=lambda slot: -shares[slot]):
        nest = root
        for loop in slot.loops:
            title = titles.get(loop) or f"{loop_title(loop)}: {count_of(loop)} times"
            nest = nest.inner.setdefault(loop, Nest(title))
        nest.slots.append(slot)
    return root


def _title(dimension: Dimension) -> str:
    growing = "" if dimension.known_in_advance else ", counted as it runs"
    return f"{loop_title(dimension.loop)}: {dimension.count} times{growing}"


def _kept(plan: TapePlan) -> list[str]:
    return list(dict.fromkeys(name_of(value) for value in plan.kept if value.name))


def cells(slot: Slot) -> list[str]:
    """Labels for a strip of the slot's first cells."""
    if slot.count.isdigit() and int(slot.count) <= STRIP_CELLS:
        return [str(cell) for cell in range(int(slot.count))]
    return [*map(str, range(STRIP_CELLS - 1)), "…"]
