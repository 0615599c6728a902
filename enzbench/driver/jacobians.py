"""Whole Jacobians, from sweeps that each take several unit seeds at once."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.calling.call import Call
from enzbench.calling.plan import Copies
from enzbench.calling.results import Outcome
from enzbench.calling.trees import NDArray, Part
from enzbench.driver.complex_blocks import has_two_parts, in_floats, out_of_floats
from enzbench.driver.job import Job, primal_workspace
from enzbench.driver.request import Goal
from enzbench.driver.stages import Stages

DEFAULT_WIDTH = 8
REVERSE_COST = 2  # Of one reverse sweep, in forward sweeps.

Shapes = Mapping[Part, tuple[int, ...]]
# By a result and a parameter. The shape is that of the one, then that of the other.
Blocks = dict[tuple[Part, Part], NDArray]


def shape_of(call: Call[Stages], part: Part) -> tuple[int, ...]:
    """In floats: a complex array has a last axis for its two parts."""
    array = call.arrays.get(part)
    if array is not None and array.dtype.kind != "f" and not has_two_parts(part):
        raise call.callee.refusal(
            f"a Jacobian needs plain floats, but `{part.name}` holds structs",
            hint="pass it as a float array, or use ez.grad, ez.jvp or ez.vjp",
        )
    return () if array is None else array.shape + (2,) * has_two_parts(part)


def size_of(shapes: Shapes) -> int:
    return sum(map(prod, shapes.values()))


def forward_is_cheaper(call: Call[Stages], inputs: Shapes) -> bool:
    count, outputs = size_of(inputs), call.callee.float_results
    if not call.callee.returns_arrays:
        return count <= REVERSE_COST * len(outputs) and (count == 1 or len(outputs) > 1)
    if count <= DEFAULT_WIDTH:
        return True
    # Only running the function tells how long its result is.
    results = primal_workspace(call, Copies.WRITTEN).run(call.callee.primal).results
    return count <= REVERSE_COST * sum(np.size(in_floats(part, results[part])) for part in outputs)


def width_for(count: int) -> int:
    """A power of two, so that few widths are ever compiled."""
    return min(DEFAULT_WIDTH, 1 << max(count - 1, 0).bit_length())


def ranges_of(shapes: Shapes) -> dict[Part, slice]:
    """Where each part lies, if they are flattened and laid end to end."""
    ends = pairwise(accumulate(map(prod, shapes.values()), initial=0))
    return {part: slice(*pair) for part, pair in zip(shapes, ends, strict=True)}


def pieces_of(matrix: NDArray, shapes: Shapes) -> dict[Part, NDArray]:
    """The columns of `matrix`, dealt out in order. Each piece keeps the leading axis."""
    return {part: matrix[:, at].reshape(len(matrix), *shapes[part]) for part, at in ranges_of(shapes).items()}


def _seeds(matrix: NDArray, shapes: Shapes) -> dict[Part, NDArray]:
    return {part: out_of_floats(part, piece) for part, piece in pieces_of(matrix, shapes).items()}


def _side_by_side(pieces: Mapping[Part, Any], order: Shapes, width: int) -> NDArray:
    return np.hstack(
        [in_floats(part, pieces[part]).reshape(width, prod(shape)) for part, shape in order.items()]
    )


def _blocks(matrix: NDArray, outputs: Shapes, inputs: Shapes) -> Blocks:
    return {
        (output, part): np.ascontiguousarray(piece).reshape(outputs[output] + inputs[part])
        for output, rows in ranges_of(outputs).items()
        for part, piece in pieces_of(matrix[rows], inputs).items()
    }


def tangents_in(outcome: Outcome, width: int) -> tuple[Shapes, NDArray]:
    """The shapes of the results, and a row of their tangents for each lane."""
    tangents = outcome.derivatives
    outputs = {part: lanes.shape[1:] + (2,) * has_two_parts(part) for part, lanes in tangents.items()}
    return outputs, _side_by_side(tangents, outputs, width)


class ColumnSweeps:
    """Forward sweeps. Each takes a row of seeds for each lane, and gives the Jacobian times that row."""

    def __init__(self, call: Call[Stages], inputs: Shapes, width: int) -> None:
        self._job, self._inputs = Job(call.callee, Goal(Mode.FORWARD, tuple(inputs), width), call), inputs
        self.outputs: Shapes = {}  # Known after a sweep.

    def run(self, seeds: NDArray) -> NDArray:
        outcome = self._job.run(lambda _: _seeds(seeds, self._inputs))
        self.outputs, tangents = tangents_in(outcome, len(seeds))
        return tangents


class RowSweeps:
    """Reverse sweeps over one tape. Each gives each row of seeds times the Jacobian."""

    def __init__(self, call: Call[Stages], inputs: Shapes, width: int) -> None:
        self.tape = Job(call.callee, Goal(Mode.SPLIT, tuple(inputs), width), call).record()
        self._inputs, forms = inputs, self.tape.forms.items()
        self.outputs: Shapes = {part: shape[1:] + (2,) * has_two_parts(part) for part, (shape, _) in forms}

    def run(self, seeds: NDArray) -> NDArray:
        return _side_by_side(
            self.tape.pull(_seeds(seeds, self.outputs)).derivatives, self._inputs, len(seeds)
        )


def unit_sweeps(sweeps: ColumnSweeps | RowSweeps, count: int, width: int) -> Iterator[NDArray]:
    """What they give for the rows of the identity matrix, `width` at a time."""
    for start in range(0, count or 1, width):
        yield sweeps.run(np.eye(width, count, start))[: count - start]


def by_columns(call: Call[Stages], inputs: Shapes, width: int | None) -> Blocks:
    width = width or width_for(size_of(inputs))
    sweeps = ColumnSweeps(call, inputs, width)
    matrix = np.hstack([columns.T for columns in unit_sweeps(sweeps, size_of(inputs), width)])
    return _blocks(matrix, sweeps.outputs, inputs)


def by_rows(call: Call[Stages], inputs: Shapes, width: int | None) -> Blocks:
    stages = call.callee
    outputs: Shapes = dict.fromkeys(stages.float_results, ())
    width = width or (DEFAULT_WIDTH if stages.returns_arrays else width_for(len(outputs)))
    if not stages.returns_arrays and len(outputs) <= width:
        job = Job(stages, Goal(Mode.REVERSE, tuple(inputs), width, want_value=False), call)
        adjoints = job.run(lambda _: _seeds(np.eye(width, len(outputs)), outputs)).derivatives
        return _blocks(_side_by_side(adjoints, inputs, width), outputs, inputs)
    sweeps = RowSweeps(call, inputs, width)
    matrix = np.empty((size_of(sweeps.outputs), size_of(inputs)))
    for number, rows in enumerate(unit_sweeps(sweeps, len(matrix), width)):
        matrix[number * width :][:width] = rows
    return _blocks(matrix, sweeps.outputs, inputs)
