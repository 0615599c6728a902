"""A function and its two derivatives, as maps between plain vectors of floats."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.calling.plan import Copies
from enzbench.calling.tangents import Forms
from enzbench.calling.trees import NDArray, Part
from enzbench.calling.workspace import Lanes, Workspace
from enzbench.driver.job import Job, primal_workspace
from enzbench.inspection.examples import Example
from enzbench.ir.core import Module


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

    def __init__(self, forward: Example, reverse: Example) -> None:
        assert reverse.call is not None
        self.jobs = {Mode.FORWARD: forward, Mode.REVERSE: reverse}
        self.call, self.stages, self.active = reverse.call, reverse.stages, reverse.active
        written = self.stages.written - reverse.goal.constant
        self._written = [part for part in self.call.arrays if part in written]
        space = self._workspace()
        self._inputs = [space.primals[part] for part in self.active]
        # Arguments that overlap share numbers, and each of those is one input.
        _scatter(np.arange(len(point := _gather(self._inputs))), self._inputs)
        labels = _gather(self._inputs) if space.plan.groups else np.arange(len(point))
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

    def _workspace(self) -> Workspace:
        """For the primal, with each input in memory that can be changed."""
        space = primal_workspace(self.call, Copies.ALL)
        for part in self.active:
            if not part.is_memory:
                space.primals[part] = np.array(space.primals[part], part.dtype)
        return space

    def value(self, point: NDArray) -> NDArray:
        space = self._workspace()
        _scatter(point[self._copies], [space.primals[part] for part in self.active])
        results = space.run(self.stages.primal).results
        outputs = [results[part] for part in self.stages.float_results]
        return _gather(outputs or [space.primals[part] for part in self._written])

    def _job(self, mode: Mode, module: Module | None) -> Job:
        """If `module` is given, it is differentiated in place of the function's own."""
        job = self.jobs[mode]
        return job if module is None else Job(job.stages.with_module(module), job.goal, job.call)

    def tangent(self, direction: NDArray, module: Module | None = None) -> NDArray:
        found = self._job(Mode.FORWARD, module).run(lambda forms: _dealt(direction[self._copies], forms))
        if self.stages.float_results:
            return _gather(found.derivatives.values())
        # An output that no derivative reaches may have no shadow.
        return _gather(
            found.derivatives.get(part, np.zeros_like(self.call.arrays[part])) for part in self._written
        )

    def gradient(self, weights: NDArray, module: Module | None = None) -> NDArray:
        """Of the weighted sum of the outputs."""
        arrays = self.call.arrays
        written = {part: ((1, *arrays[part].shape), arrays[part].dtype) for part in self._written}
        job = self._job(Mode.REVERSE, module)
        found = job.run(lambda forms: _dealt(weights, forms if self.stages.float_results else written))
        gradient: NDArray = _gather(found.derivatives[part] for part in self.active)[self._distinct]
        return gradient


def _dealt(vector: NDArray, forms: Forms) -> Lanes:
    lanes = {part: np.zeros(*form) for part, form in forms.items()}
    _scatter(vector, lanes.values())
    return lanes
