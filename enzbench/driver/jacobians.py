"""Whole Jacobians, from sweeps that each take several unit seeds at once."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.calling.call import Call
from enzbench.calling.plan import Copies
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


def _size(shapes: Shapes) -> int:
    return sum(map(prod, shapes.values()))


def forward_is_cheaper(call: Call[Stages], inputs: Shapes) -> bool:
    count, outputs = _size(inputs), call.callee.float_results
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


def _unit_seeds(shapes: Shapes, width: int) -> Iterator[tuple[slice, dict[Part, NDArray]]]:
    """The rows of the identity matrix, `width` at a time: which rows, and their pieces for each shape."""
    total = _size(shapes)
    for start in range(0, total or 1, width):
        pieces = _pieces(np.eye(width, total, start), shapes).items()
        yield slice(start, min(start + width, total)), {part: out_of_floats(part, a) for part, a in pieces}


def _pieces(matrix: NDArray, shapes: Shapes) -> dict[Part, NDArray]:
    """The columns of `matrix`, dealt out in order. Each piece keeps the leading axis."""
    pieces, start = {}, 0
    for part, shape in shapes.items():
        pieces[part] = matrix[:, start : start + prod(shape)].reshape(len(matrix), *shape)
        start += prod(shape)
    return pieces


def _side_by_side(pieces: Mapping[Part, Any], order: Shapes, width: int) -> NDArray:
    return np.hstack(
        [in_floats(part, pieces[part]).reshape(width, prod(shape)) for part, shape in order.items()]
    )


def _blocks(matrix: NDArray, outputs: Shapes, inputs: Shapes) -> Blocks:
    blocks, start = {}, 0
    for output, shape in outputs.items():
        for part, piece in _pieces(matrix[start : start + prod(shape)], inputs).items():
            blocks[output, part] = np.ascontiguousarray(piece).reshape(shape + inputs[part])
        start += prod(shape)
    return blocks


def by_columns(call: Call[Stages], inputs: Shapes, width: int | None) -> Blocks:
    width = width or width_for(_size(inputs))
    job = Job(call.callee, Goal(Mode.FORWARD, tuple(inputs), width), call)
    columns, outputs = [], {}
    for chosen, seeds in _unit_seeds(inputs, width):
        tangents = job.run(lambda _: seeds).derivatives  # noqa: B023
        outputs = {part: lanes.shape[1:] + (2,) * has_two_parts(part) for part, lanes in tangents.items()}
        columns.append(_side_by_side(tangents, outputs, width)[: chosen.stop - chosen.start].T)
    return _blocks(np.hstack(columns), outputs, inputs)


def by_rows(call: Call[Stages], inputs: Shapes, width: int | None) -> Blocks:
    stages = call.callee
    outputs: Shapes = dict.fromkeys(stages.float_results, ())
    width = width or (DEFAULT_WIDTH if stages.returns_arrays else width_for(len(outputs)))
    if not stages.returns_arrays and len(outputs) <= width:
        job = Job(stages, Goal(Mode.REVERSE, tuple(inputs), width, want_value=False), call)
        adjoints = job.run(lambda _: next(_unit_seeds(outputs, width))[1]).derivatives
        return _blocks(_side_by_side(adjoints, inputs, width), outputs, inputs)
    tape = Job(stages, Goal(Mode.SPLIT, tuple(inputs), width), call).record()
    outputs = {part: shape[1:] + (2,) * has_two_parts(part) for part, (shape, _) in tape.forms.items()}
    matrix = np.empty((_size(outputs), _size(inputs)))
    for chosen, seeds in _unit_seeds(outputs, width):
        matrix[chosen] = _side_by_side(tape.pull(seeds).derivatives, inputs, width)[
            : chosen.stop - chosen.start
        ]
    return _blocks(matrix, outputs, inputs)
