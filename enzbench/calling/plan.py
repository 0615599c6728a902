"""The plan of a call: what is copied, which shadows exist, and where each operand and result goes.

A plan holds for every call with the same types and the same overlaps. `workspace.py` interprets it for one
call, and `shortcuts.py` turns it into native steps. So its methods take *words* of either kind: the values
themselves, or the slots that will hold them.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import islice
from typing import TypeVar

from enzbench.analysis.request import Mode, Use
from enzbench.calling.callee import Callee
from enzbench.calling.trees import Part
from enzbench.transforms.derivative import Interface

W = TypeVar("W")
Words = dict[Part, list[W]]
Groups = tuple[tuple[Part, ...], ...]


class Copies(Enum):
    NONE = auto()  # The call works in place, on the caller's arrays and shadows.
    WRITTEN = auto()
    ALL = auto()  # A tape outlives the call, and the caller may go on to change any array.


class Shadow(Enum):
    NONE = auto()  # A constant.
    RETURNED = auto()  # A number in reverse mode: its adjoint is among the results.
    UNUSED = auto()  # The derivative takes one but never touches it, so it gets null.
    ZEROS = auto()
    TANGENT = auto()  # The caller's, which is only read.
    COPIED_TANGENT = auto()
    LENT = auto()  # The caller's, to be changed in place.


@dataclass(frozen=True)
class Leaf:
    part: Part
    copied: bool
    shadow: Shadow = Shadow.NONE


@dataclass(frozen=True)
class Plan:
    callee: Callee
    leaves: tuple[Leaf, ...]  # One for each part that has operands, in order.
    copies: Copies
    written: frozenset[Part]
    groups: Groups = ()  # Arrays that overlap a written one. Their copies and shadows overlap likewise.
    mode: Mode | None = None  # None for the primal.
    active: tuple[Part, ...] = ()
    width: int = 1
    wants_value: bool = True
    changed_shadows: frozenset[Part] = frozenset()
    # The results whose seeds follow the operands of a reverse sweep.
    seeded: tuple[Part, ...] = ()

    def operands(
        self,
        primals: Mapping[Part, W],
        sizes: Mapping[Part, Sequence[W]],
        shadows: Mapping[Part, Sequence[W]],
        null: W,
    ) -> list[W]:
        """The parameters that `transforms/derivative.py` lists, up to the seeds."""
        operands = []
        for leaf in self.leaves:
            operands.append(primals[leaf.part])
            if leaf.shadow not in (Shadow.NONE, Shadow.RETURNED):
                operands += shadows.get(leaf.part) or [null] * self.width
            operands += sizes.get(leaf.part, ())
        return operands

    def results(self, flat: Sequence[W]) -> tuple[Words[W], Words[W]]:
        """The words of each part of the value, and the lanes of each derivative that is returned."""
        words = iter(flat)
        values = self._values(words) if self.wants_value and self.mode is not Mode.SPLIT else {}
        adjoints = [leaf.part for leaf in self.leaves if leaf.shadow is Shadow.RETURNED]
        return values, self._lanes(
            words, self.callee.float_results if self.mode is Mode.FORWARD else adjoints
        )

    def recorded(self, flat: Sequence[W]) -> tuple[W, Words[W], Words[W]]:
        """From the first half of split mode: the tape, the value, and the shadow of each returned array."""
        words, arrays = iter(flat), [part for part in self.callee.float_results if part.is_memory]
        return next(words), self._values(words), self._lanes(words, arrays)

    def _values(self, words: Iterator[W]) -> Words[W]:
        return {part: list(islice(words, len(part.shape.leaves))) for part in self.callee.result_parts}

    def _lanes(self, words: Iterator[W], parts: Sequence[Part]) -> Words[W]:
        return {part: list(islice(words, self.width)) for part in parts}


def plan_primal(callee: Callee, copies: Copies, written: frozenset[Part], groups: Groups = ()) -> Plan:
    copied = {
        Copies.NONE: frozenset[Part](),
        Copies.WRITTEN: written.union(*groups),
        Copies.ALL: frozenset(callee.parts),
    }[copies]
    leaves = tuple(Leaf(part, part.is_memory and part in copied) for part in callee.parts)
    return Plan(callee, leaves, copies, written, groups)


def plan_derivative(primal: Plan, derivative: Interface, active: Collection[Part]) -> Plan:
    request, grouped = derivative.request, frozenset[Part]().union(*primal.groups)
    is_forward = request.mode is Mode.FORWARD
    used = frozenset(primal.callee.parts) - primal.callee.parts_at(derivative.unused_shadows)
    outputs = (part for part in primal.callee.float_results if request.results[part.position] is Use.ACTIVE)

    def shadow(part: Part) -> Shadow:
        if request.params[part.position] is Use.CONSTANT:
            return Shadow.NONE
        if not part.is_memory:
            return Shadow.TANGENT if is_forward else Shadow.RETURNED
        if part not in active:
            return Shadow.ZEROS if part in used or part in grouped else Shadow.UNUSED
        if primal.copies is Copies.NONE:
            return Shadow.LENT
        if not is_forward:
            return Shadow.ZEROS
        return Shadow.COPIED_TANGENT if part in primal.written or part in grouped else Shadow.TANGENT

    return replace(
        primal,
        leaves=tuple(replace(leaf, shadow=shadow(leaf.part)) for leaf in primal.leaves),
        mode=request.mode,
        active=tuple(active),
        width=request.width,
        wants_value=request.want_value,
        seeded=() if is_forward else tuple(part for part in outputs if not part.is_memory),
        changed_shadows=used & primal.written if is_forward else used,
    )
