"""Runs a derivative in each mode. Every tangent, seed and adjoint here has a leading axis of lanes."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.call import Call
from enzbench.api.parts import NDArray, Part, holds_floats, join
from enzbench.api.pipeline import Stages
from enzbench.api.results import number_of, view_of
from enzbench.api.workspace import Workspace
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Array, Pointer, Scalar


def returns_arrays(stages: Stages) -> bool:
    return any(part.is_memory for part in stages.float_results)


def require_derivable_result(stages: Stages) -> None:
    """Refuses a function whose derivative would come out as nothing at all."""
    if any(isinstance(part.shape, Pointer) and holds_floats(part.shape) for part in stages.result_parts):
        raise SignatureError(
            f"`{stages.name}` returns a pointer to memory of unknown size",
            stages.span,
            hint="let it write into an argument, and use ez.autodiff",
        )
    if not stages.float_results:
        nothing = not stages.result.shape.leaves
        raise SignatureError(
            f"`{stages.name}` returns {'nothing' if nothing else 'no floats'}, so it has no derivative",
            stages.span,
            hint="return a float, or use ez.autodiff for a function that writes into its arguments",
        )


def forward(
    call: Call, tangents: Mapping[int, NDArray], width: int
) -> tuple[Workspace, Any, dict[int, NDArray]]:
    """The value and its tangents, given those of the active parts. Both are keyed by position."""
    space = Workspace(call, Mode.FORWARD, [call.stages.parts[position] for position in tangents], width)
    space.allocate_shadows(tangents)
    with space.entries[0].run(space.operands()) as run:
        return space, call.read(run.results), result_tangents(call.stages, run.results, width)


def result_tangents(stages: Stages, flat: Sequence[Any], width: int) -> dict[int, NDArray]:
    tangents = {}
    for number, part in enumerate(stages.float_results):
        start = len(stages.result.shape.leaves) + number * width
        lanes = flat[start : start + width]
        if isinstance(part.shape, Scalar):
            tangents[part.position] = np.array(lanes, part.shape.dtype)
        else:
            tangents[part.position] = np.array([_returned_shadow(part, flat, address) for address in lanes])
    return tangents


def _returned_shadow(part: Part, flat: Sequence[Any], address: int) -> NDArray:
    """A constant array comes back as its own shadow, which stands for zeros."""
    shadow = view_of(part, flat, address)
    return np.zeros_like(shadow) if address == flat[part.position] else shadow


def like_result(stages: Stages, tangents: Mapping[int, NDArray], *, batched: bool) -> Any:
    """Tangents in the form of the result. Unless `batched`, they lose their axis of lanes."""

    def dress(part: Part) -> Any:
        if not isinstance(part.shape, Scalar | Array) or part.position not in tangents:
            return None
        lanes = tangents[part.position]
        if batched:
            return lanes
        return lanes[0] if part.is_memory else number_of(part.shape.dtype, lanes[0])

    return join(stages.result.shape, map(dress, stages.result_parts))


def reverse(space: Workspace, seeds: Sequence[float]) -> tuple[Any, dict[int, Any]]:
    """Both sweeps in one call. `seeds` has the lanes of each float result in turn."""
    space.allocate_shadows()
    flat = space.entries[0](*space.operands(), *seeds)
    if not space.derivative.request.want_value:
        return None, space.adjoints(flat)
    return space.call.read(flat), space.adjoints(flat[len(space.call.stages.result.shape.leaves) :])


def first_lanes(adjoints: Mapping[int, Any]) -> dict[int, Any]:
    return {
        at: lanes[0, ...] if isinstance(lanes, np.ndarray) else lanes[0] for at, lanes in adjoints.items()
    }


class Tape:
    """Split mode: the forward sweep runs now, and the reverse sweep as often as it is asked for."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        if not space.shadows:
            space.allocate_shadows()
        self._operands = space.operands()
        self.run = space.entries[0].run(self._operands)
        self._tape, *flat = self.run.results
        self.value = space.call.read(flat)
        self._lock = threading.Lock()  # The tape refers to one set of shadows.
        self._outputs = space.call.stages.float_results
        addresses = iter(flat[len(space.call.stages.result.shape.leaves) :])
        # The shadow of each returned array, lane by lane.
        self._returned = {
            part.position: [_returned_shadow(part, flat, next(addresses)) for _ in range(space.width)]
            for part in self._outputs
            if part.is_memory
        }

    @property
    def output_shapes(self) -> dict[int, tuple[int, ...]]:
        """The shape of each float result, by position."""
        return {
            part.position: self._returned[part.position][0].shape if part.is_memory else ()
            for part in self._outputs
        }

    def pull(
        self, seeds: Mapping[int, NDArray], shadows: Mapping[int, NDArray] | None = None
    ) -> dict[int, Any]:
        """The adjoints of the active parts, given a seed for each float result.

        `shadows` seeds the arguments that are outputs.
        """
        with self._lock:
            for position, shadow in self.space.shadows.items():
                shadow[...] = (shadows or {}).get(position, 0)
            self._seed_arrays(seeds)
            numbers = [
                x for part in self._outputs if not part.is_memory for x in seeds[part.position].tolist()
            ]
            flat = self.space.entries[1](*self._operands, *numbers, self._tape)
            return {position: np.array(lanes) for position, lanes in self.space.adjoints(flat).items()}

    def _seed_arrays(self, seeds: Mapping[int, NDArray]) -> None:
        # Returned arrays may overlap, so their seeds add up.
        for shadows in self._returned.values():
            for shadow in shadows:
                shadow[...] = 0
        for position, shadows in self._returned.items():
            for shadow, seed in zip(shadows, seeds[position], strict=True):
                if shadow.flags.c_contiguous:
                    shadow += seed
                else:
                    np.add.at(shadow, tuple(np.indices(shadow.shape)), seed)
