"""Everything that a derivative needs besides the caller's arguments: a request, copies and shadows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode, Request, Use
from enzbench.api.aliasing import lanes_of, overlapping, zeros_like
from enzbench.api.call import Call
from enzbench.api.parts import NDArray, Part, holds_floats
from enzbench.api.pipeline import Stages, warn
from enzbench.backend.entry import Operand
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Array, Pointer
from enzbench.ir.options import MAX_WIDTH
from enzbench.ir.types import F32, F64, Type
from enzbench.transforms.derivative import Derivative


def checked_width(width: Any) -> int:
    if not hasattr(width, "__index__") or not 1 <= width <= MAX_WIDTH:
        raise SignatureError(f"width is {width!r}", hint=f"choose an integer from 1 to {MAX_WIDTH}")
    return int(width)


def may_carry_floats(part: Part) -> bool:
    """Whether active data could pass through this memory. C programs lend bytes for any purpose."""
    shape = part.shape
    if isinstance(shape, Pointer) and shape.element is not None and shape.element.itemsize == 1:
        return True
    return part.is_memory and holds_floats(shape)


def _element(part: Part | None) -> Type | None:
    match part and part.shape:
        case Array(np.dtype(kind="f") as dtype) | Pointer(np.dtype(kind="f") as dtype):
            return {4: F32, 8: F64}.get(dtype.itemsize)
    return None


def request_for(
    stages: Stages, mode: Mode, uses: Mapping[int, Use], width: int = 1, want_value: bool = True
) -> Request:
    """A request with every float result active. Parameters that are not in `uses` are constant."""
    count = sum(len(argument.shape.leaves) for argument in stages.inputs)
    active = {part.position for part in stages.float_results}
    return Request(
        stages.entry,
        mode,
        params=tuple(uses.get(position, Use.CONSTANT) for position in range(count)),
        results=tuple(
            Use.ACTIVE if position in active else Use.CONSTANT
            for position in range(len(stages.result.shape.leaves))
        ),
        width=width,
        options=stages.options,
        want_value=want_value,
        disjoint=True,
        known_extents=True,
        elements=tuple(_element(stages.parts.get(position)) for position in range(count)),
    )


def private_request(
    stages: Stages,
    mode: Mode,
    active: Iterable[Part],
    width: int = 1,
    want_value: bool = True,
    unshadowed: Collection[int] = (),
) -> Request:
    """The request for a call that finds its own shadows, and whose writes go to copies."""
    memory = [part for part in stages.parts.values() if part.is_memory]
    uses = {
        part.position: Use.SCRATCH
        for part in memory
        if may_carry_floats(part) and part.position not in unshadowed
    }
    uses |= {part.position: Use.INPUT if part.is_memory else Use.ACTIVE for part in active}
    return request_for(stages, mode, uses, width, want_value)


def choose_derivative(call: Call, request: Request) -> tuple[Derivative, frozenset[int], list[list[int]]]:
    """The derivative for this call, the parameters that it writes, and the groups of them that overlap.

    The usual one assumes that nothing overlaps what is written. Failing that, a second one is compiled.
    """
    derivative = call.stages.derivative(request)
    written = derivative.written
    groups = overlapping(call.arrays, written)
    if groups:
        # What goes in through one of them may come out through another, so each is input and output.
        shared = set().union(*groups)
        params = tuple(
            Use.ACTIVE if use is not Use.CONSTANT and position in shared else use
            for position, use in enumerate(request.params)
        )
        derivative = call.stages.derivative(replace(request, params=params, disjoint=False))
    return derivative, written, groups


class Workspace:
    """The derivative for one call, with private memory to run it on. The caller's arrays stay as they are."""

    def __init__(
        self,
        call: Call,
        mode: Mode,
        active: Sequence[Part],
        width: int = 1,
        *,
        want_value: bool = True,
        outlives_call: bool = False,
        request: Request | None = None,
    ) -> None:
        """If it `outlives_call`, the caller may go on to change any array, so all are copied."""
        self.call, self.active, self.width = call, active, width
        stages = call.stages
        foreign = [at for at, buffer in call.buffers.items() if buffer.address or buffer.holds_pointers]
        _refuse_foreign(call, active, foreign)
        details = (mode, tuple(active), width, want_value, tuple(foreign))
        request = request or stages.remember(details, lambda: private_request(stages, *details))
        if outlives_call and foreign:
            request = replace(request, overwritten=frozenset(foreign))
        self.derivative, self.written, self.groups = choose_derivative(call, request)
        self.leaves = call.private_leaves(self.written, self.groups, everything=outlives_call)
        self.shadows: dict[int, NDArray] = {}  # Each has a leading axis of lanes.
        self.entries = stages.entries(self.derivative)
        warn(self.derivative.warnings)

    def allocate_shadows(self, tangents: Mapping[int, NDArray] | None = None) -> None:
        """Makes zeroed shadows, filled with `tangents` in forward mode. Those only read are not copied."""
        tangents = tangents or {}
        uses, unused = self.derivative.request.params, self.derivative.unused_shadows
        alone = set(self.call.arrays).difference(*self.groups)
        for position in alone:
            array, tangent = self.leaves[position], tangents.get(position)
            if tangent is not None and position not in self.written and _laid_out_like(tangent, array):
                self.shadows[position] = tangent
            elif uses[position] is Use.INPUT or (
                uses[position] is not Use.CONSTANT and position not in unused
            ):
                (self.shadows[position],) = zeros_like([array], self.width)
                if tangent is not None:
                    self.shadows[position][...] = tangent
        for group in self.groups:
            shadows = zeros_like([self.leaves[position] for position in group], self.width)
            self.shadows.update(zip(group, shadows, strict=True))
            for position in filter(tangents.__contains__, group):
                self._merge_tangent(position, tangents[position])
        self.shadows |= {at: tangent for at, tangent in tangents.items() if at not in self.call.buffers}

    def _merge_tangent(self, position: int, tangent: NDArray) -> None:
        shadow = self.shadows[position]
        if np.any((shadow != 0) & (tangent != 0) & (shadow != tangent)):
            raise self.call.refusal(
                f"`{self.call.stages.parts[position].name}` overlaps another argument, with other tangents",
                hint="give the shared elements the same tangent in both, or pass a copy",
            )
        np.copyto(shadow, tangent, where=tangent != 0)

    def operands(self) -> list[Operand]:
        """The parameters of the derivative, without seeds."""
        operands = []
        for position, (leaf, use) in enumerate(zip(self.leaves, self.derivative.request.params, strict=True)):
            operands.append(leaf)
            if use is Use.CONSTANT:
                continue
            shadow = self.shadows.get(position)
            if position in self.call.buffers:
                operands += [0] * self.width if shadow is None else lanes_of(shadow)
            elif shadow is not None:
                operands += shadow.tolist()
        return operands

    def adjoints(self, flat: Sequence[float]) -> dict[int, Any]:
        """The lanes of each active part's adjoint, after a reverse sweep that returned `flat`."""
        adjoints: dict[int, Any] = {}
        start = 0
        for position in sorted(part.position for part in self.active):
            if position in self.call.buffers:
                shadow = self.shadows[position]
                shared = any(position in group for group in self.groups)
                adjoints[position] = shadow.copy() if shared else np.ascontiguousarray(shadow)
            else:
                adjoints[position] = flat[start : start + self.width]
                start += self.width
        return adjoints


def _refuse_foreign(call: Call, active: Iterable[Part], foreign: Collection[int]) -> None:
    for part in active:
        if part.position in foreign:
            why = "its size is unknown" if call.buffers[part.position].address else "it holds pointers"
            raise call.refusal(
                f"no shadow can be made for `{part.name}`, because {why}",
                hint=f"build one yourself, and pass ez.Duplicated({part.name}, shadow) to ez.autodiff",
            )


def _laid_out_like(lanes: NDArray, array: NDArray) -> bool:
    return (
        lanes.dtype == array.dtype
        and lanes.flags.aligned
        and array.flags.c_contiguous
        and lanes[0, ...].flags.c_contiguous
    )
