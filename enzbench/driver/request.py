"""The one recipe for a request: from what the user wants to the use of each IR parameter."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode, Request, Use
from enzbench.calling.floats import may_carry_floats
from enzbench.calling.plan import Copies
from enzbench.calling.trees import Part
from enzbench.diagnostics import SignatureError
from enzbench.driver.stages import Stages
from enzbench.frontends.signature import Array, Pointer
from enzbench.ir.options import MAX_WIDTH
from enzbench.ir.types import F32, F64, Type


@dataclass(frozen=True)
class Goal:
    """The outputs are the float results or, if there are none, the arrays that the function writes."""

    mode: Mode
    active: tuple[Part, ...]  # What to differentiate by. In place: all that the caller gave a shadow.
    width: int = 1
    want_value: bool = True
    copies: Copies = Copies.WRITTEN
    constant: frozenset[Part] = frozenset()  # These get no shadow, even for data that passes through them.
    unneeded: frozenset[Part] = frozenset()  # Outputs of which only the shadow is wanted.
    has_aux: bool = False  # Only the first result is an output. The others are just returned.


def request_for(
    stages: Stages, goal: Goal, opaque: Collection[Part] = (), overlapping: Collection[Part] | None = None
) -> Request:
    """`opaque` memory can be neither copied nor given a shadow.

    `overlapping` is None if no memory that is written can be reached in two ways. Otherwise it has the
    parts that are known to overlap.
    """
    in_place = goal.copies is Copies.NONE
    writes_outputs = not (stages.float_results or in_place)

    def use_of(part: Part) -> Use:
        is_active = part in goal.active
        if part in goal.constant or not (is_active or (may_carry_floats(part.shape) and part not in opaque)):
            return Use.CONSTANT
        if part in goal.unneeded:
            return Use.NO_NEED
        if part in (overlapping or ()):
            return Use.ACTIVE  # What goes in through one may come out through another.
        if is_active:
            return Use.INPUT if part.is_memory and not (in_place or writes_outputs) else Use.ACTIVE
        return Use.ACTIVE if writes_outputs and part in stages.written else Use.SCRATCH

    params: list[Use] = []
    elements: list[Type | None] = []
    for part in stages.parts:
        sizes = len(part.shape.leaves) - 1
        params += [use_of(part), *[Use.CONSTANT] * sizes]
        elements += [_element(part), *[None] * sizes]
    floats = {part.position for part in stages.float_results[: 1 if goal.has_aux else None]}
    results = (Use.ACTIVE if k in floats else Use.CONSTANT for k in range(len(stages.result.shape.leaves)))
    return Request(
        stages.entry,
        goal.mode,
        tuple(params),
        tuple(results),
        width=goal.width,
        options=stages.options,
        want_value=goal.want_value,
        disjoint=overlapping is None,
        overwritten=frozenset(part.position for part in opaque if goal.copies is Copies.ALL),
        elements=tuple(elements),
        known_extents=True,
    )


def _element(part: Part) -> Type | None:
    match part.shape:
        case Array(np.dtype(kind="f") as dtype) | Pointer(np.dtype(kind="f") as dtype):
            return {4: F32, 8: F64}.get(dtype.itemsize)
    return None


def checked_width(width: Any) -> int:
    if not hasattr(width, "__index__") or not 1 <= width <= MAX_WIDTH:
        raise SignatureError(f"width is {width!r}", hint=f"choose an integer from 1 to {MAX_WIDTH}")
    return int(width)


def checked_mode(mode: Any) -> Mode:
    if mode not in (modes := [choice.value for choice in Mode]):
        raise SignatureError(f"mode is {mode!r}", hint=f"choose one of {', '.join(modes)}")
    return Mode(mode)
