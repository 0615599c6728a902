"""A function and its two derivatives, as maps between plain vectors of floats."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode, Use
from enzbench.api.aliasing import overlapping
from enzbench.api.job import Job
from enzbench.api.parts import NDArray, Part
from enzbench.api.results import view_of
from enzbench.api.sweeps import Tape, result_tangents
from enzbench.api.workspace import Workspace
from enzbench.ir.core import Module
from enzbench.transforms.differentiate import differentiate


def _float_fields(array: NDArray, name: str = "") -> list[tuple[str, NDArray]]:
    """Views of the floats in an array, which may hold structs or complex numbers."""
    if array.dtype.names:
        return [
            found for field in array.dtype.names for found in _float_fields(array[field], f"{name}.{field}")
        ]
    if array.dtype.kind == "c":
        return [(f"{name}.real", array.real), (f"{name}.imag", array.imag)]
    return [(name, array)] if array.dtype.kind == "f" else []


def _views(arrays: Iterable[Any]) -> list[NDArray]:
    return [view for array in arrays for _, view in _float_fields(np.asarray(array))]


def _gather(arrays: Iterable[Any]) -> NDArray:
    return np.concatenate([np.empty(0), *(view.ravel() for view in _views(arrays))])


def _scatter(vector: NDArray, arrays: Iterable[NDArray]) -> None:
    start = 0
    for view in _views(arrays):
        view[...] = vector[start : start + view.size].reshape(view.shape)
        start += view.size


class Experiment:
    """The outputs are the float results or, if there are none, the arrays that the function writes."""

    def __init__(self, forward: Job, reverse: Job, shadowless: Collection[int]) -> None:
        """`shadowless` has the numbers of arguments that get no shadow even for data passing through."""
        assert reverse.call is not None
        self.jobs = {Mode.FORWARD: forward, Mode.REVERSE: reverse}
        self.call, self.stages, self.active = reverse.call, reverse.stages, reverse.active
        self._constant = {part.position for n in shadowless for part in self.stages.input_parts[n]}
        self._written = sorted(self.stages.written.intersection(self.call.arrays).difference(self._constant))
        leaves = self._private_leaves()
        self._inputs = [leaves[part.position] for part in self.active]
        # Arguments that overlap share numbers, and each of those is one input.
        _scatter(np.arange(len(point := _gather(self._inputs))), self._inputs)
        is_shared = bool(overlapping(self.call.arrays, self.stages.written))
        labels = _gather(self._inputs) if is_shared else np.arange(len(point))
        _, self._distinct, self._copies = np.unique(labels, return_index=True, return_inverse=True)
        self.point: NDArray = point[self._distinct]

    def inputs_of(self, part: Part) -> NDArray:
        """The indices in `point` of one argument's numbers."""
        sizes = [sum(view.size for view in _views([array])) for array in self._inputs]
        number = self.active.index(part)
        return np.unique(self._copies[sum(sizes[:number]) :][: sizes[number]])

    def name_of(self, index: int) -> str:
        """An input as the user would write it, such as `x[2, 0]`."""
        place = int(self._distinct[index])
        for part, array in zip(self.active, self._inputs, strict=True):
            for field, view in _float_fields(array):
                if place < view.size:
                    cell = ", ".join(map(str, np.unravel_index(place, view.shape)))
                    return f"{part.name}{field}{f'[{cell}]' if cell else ''}"
                place -= view.size
        raise IndexError(index)

    def _private_leaves(self) -> list[Any]:
        written = self.stages.written
        leaves = self.call.private_leaves(written, overlapping(self.call.arrays, written), everything=True)
        for part in self.active:
            if not part.is_memory:
                leaves[part.position] = np.array(leaves[part.position], getattr(part.shape, "dtype", None))
        return leaves

    def value(self, point: NDArray) -> NDArray:
        leaves = self._private_leaves()
        _scatter(point[self._copies], [leaves[part.position] for part in self.active])
        with self.stages.primal.run(leaves) as run:
            flat = run.results
            outputs = [
                view_of(part, flat, flat[part.position])
                if part.is_memory
                else np.array(flat[part.position], getattr(part.shape, "dtype", None))
                for part in self.stages.float_results
            ] or [leaves[position] for position in self._written]
            return _gather(outputs)

    def workspace(self, mode: Mode, module: Module | None = None) -> Workspace:
        """If `module` is given, it is differentiated in place of the function's own."""
        job = self.jobs[mode]
        uses = tuple(
            Use.CONSTANT if at in self._constant else use for at, use in enumerate(job.request.params)
        )
        space = Workspace(self.call, job.mode, self.active, request=replace(job.request, params=uses))
        if module is not None:
            space.derivative = other = differentiate(module, space.derivative.request)
            space.entries = self.stages.link(other.module, *filter(None, [other.augmented, other.entry]))
        return space

    def tangent(self, direction: NDArray, module: Module | None = None) -> NDArray:
        space = self.workspace(Mode.FORWARD, module)
        tangents = [np.zeros((1, *array.shape), array.dtype) for array in self._inputs]
        _scatter(direction[self._copies], tangents)
        space.allocate_shadows(
            {part.position: lanes for part, lanes in zip(self.active, tangents, strict=True)}
        )
        with space.entries[0].run(space.operands()) as run:
            return _gather(
                result_tangents(self.stages, run.results, 1).values() or self._output_shadows(space)
            )

    def gradient(self, weights: NDArray, module: Module | None = None) -> NDArray:
        """Of the weighted sum of the outputs."""
        space = self.workspace(Mode.REVERSE, module)
        space.allocate_shadows()
        adjoints: Mapping[int, Any]
        if space.derivative.augmented:
            tape = Tape(space)
            seeds = {position: np.zeros((1, *shape)) for position, shape in tape.output_shapes.items()}
            _scatter(weights, seeds.values())
            adjoints = tape.pull(seeds)
        else:
            if not self.stages.float_results:
                _scatter(weights, self._output_shadows(space))
            flat = space.entries[0](*space.operands(), *(weights if self.stages.float_results else ()))
            adjoints = space.adjoints(flat[len(self.stages.result.shape.leaves) :])
        gradient: NDArray = _gather(adjoints[part.position] for part in self.active)[self._distinct]
        return gradient

    def _output_shadows(self, space: Workspace) -> Sequence[NDArray]:
        """An output that no derivative reaches may have no shadow."""
        return [space.shadows.get(at, np.zeros_like(space.leaves[at])) for at in self._written]
