"""Whole Jacobians, from sweeps that each take several unit seeds at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.call import Call
from enzbench.api.conversion import split
from enzbench.api.function import Function, as_function
from enzbench.api.gradients import ByArguments, grad, pushforward, resolve
from enzbench.api.parameters import Argnums
from enzbench.api.parts import NDArray, Part, join
from enzbench.api.results import number_of
from enzbench.api.sweeps import Tape, forward, require_derivable_result, returns_arrays, reverse
from enzbench.api.workspace import Workspace, checked_width
from enzbench.diagnostics import SignatureError
from enzbench.frontends.python import transform
from enzbench.frontends.signature import Array, Scalar

MODES = ("auto", "forward", "reverse")
DEFAULT_WIDTH = 8
SHORT = 256  # Up to this many inputs, the seeds are kept from call to call.
REVERSE_COST = 2  # Of one reverse sweep, in forward sweeps.

Shapes = Mapping[int, tuple[int, ...]]
# By the positions of a result and of a parameter. The shape is that of the one, then that of the other.
Blocks = dict[tuple[int, int], NDArray]


class Jacobian(ByArguments):
    def __init__(
        self, function: Function, argnums: int | tuple[int, ...], mode: str, width: int | None
    ) -> None:
        self.mode, self.width = mode, width
        doc = f"The Jacobian of `{function.__name__}`, for argnums={argnums}."
        super().__init__("jacobian", function, doc, argnums, mode=mode, width=width)

    def apply(self, values: Sequence[Any]) -> Any:
        call, chosen = self.prepare(values)
        require_derivable_result(call.stages)
        active = call.chosen_parts(chosen)
        inputs = {part.position: _shape_of(call, part) for part in active}
        if self.mode == "forward" or (self.mode == "auto" and _forward_is_cheaper(call, _size(inputs))):
            blocks = _by_columns(call, inputs, self.width)
            if self._is_simple(call, values):
                self._chain(partial(self._by_pushforward, values))
        else:
            blocks = _by_rows(call, active, inputs, self.width)
        stages = call.stages
        outputs = stages.float_results

        def row(output: Part) -> Any:
            return self.by_argnums(
                [_by_argument(stages.arguments[n].shape, call, n, output, blocks) for n in chosen]
            )

        return join(
            stages.result.shape, [row(part) if part in outputs else None for part in stages.result_parts]
        )

    def _is_simple(self, call: Call, values: Sequence[Any]) -> bool:
        """Whether it is by one short vector, with one result. SciPy asks for such ones very often."""
        if not isinstance(self.argnums, int) or not self.parameters.all_positional:
            return False
        x = values[self.argnums]
        is_vector = type(x) is np.ndarray and x.dtype == float and x.ndim == 1 and 0 < len(x) <= SHORT
        return is_vector and isinstance(call.stages.result.shape, Scalar | Array)

    def _by_pushforward(self, example: Sequence[Any], fallback: Callable[..., Any]) -> Callable[..., Any]:
        """A shortcut for vectors of this length, with the seeds made once and each sweep a native `jvp`."""
        argnum = self.argnums
        assert isinstance(argnum, int)
        count, (length,) = len(example), example[argnum].shape
        width = self.width or _width_for(length)
        push = pushforward(self.function, width)
        seeds = [
            tuple(np.eye(width, length, start) if number == argnum else None for number in range(count))
            for start in range(0, length, width)
        ]

        def shortcut(*args: Any, **kwargs: Any) -> Any:
            if (
                not kwargs
                and len(args) == count
                and type(x := args[argnum]) is np.ndarray
                and x.shape == (length,)
            ):
                rows = [push(args, tangents)[1] for tangents in seeds]
                if isinstance(rows[0], np.ndarray):
                    columns = (np.concatenate(rows) if len(rows) > 1 else rows[0])[:length]
                    return columns.transpose(*range(1, columns.ndim), 0).copy()
            return fallback(*args, **kwargs)

        return shortcut


def _by_argument(shape: Any, call: Call, argnum: int, output: Part, blocks: Blocks) -> Any:
    assert isinstance(output.shape, Scalar | Array)
    dtype = output.shape.dtype

    def block(part: Part) -> Any:
        found = blocks.get((output.position, part.position)) if part.shape.leaves else None
        if found is None:
            return None
        return found.astype(dtype, copy=False) if found.ndim else number_of(dtype, found)

    return join(shape, map(block, call.stages.input_parts[argnum]))


def _shape_of(call: Call, part: Part) -> tuple[int, ...]:
    array = call.arrays.get(part.position)
    if array is not None and array.dtype.kind != "f":
        raise call.refusal(
            f"a Jacobian needs plain floats, but `{part.name}` holds structs",
            hint="pass it as a float array, or use ez.grad, ez.jvp or ez.vjp",
        )
    return () if array is None else array.shape


def _size(shapes: Shapes) -> int:
    return sum(map(prod, shapes.values()))


def _forward_is_cheaper(call: Call, inputs: int) -> bool:
    outputs = call.stages.float_results
    if not returns_arrays(call.stages):
        return inputs <= REVERSE_COST * len(outputs) and (inputs == 1 or len(outputs) > 1)
    if inputs <= DEFAULT_WIDTH:
        return True
    # Only running the function tells how long its result is.
    values = split("result", call.stages.result.shape, call.run_on_copies())
    sizes = [
        np.size(value)
        for part, value in zip(call.stages.result_parts, values, strict=True)
        if part in outputs
    ]
    return inputs <= REVERSE_COST * sum(sizes)


def _width_for(count: int) -> int:
    """A power of two, so that few widths are ever compiled."""
    return min(DEFAULT_WIDTH, 1 << max(count - 1, 0).bit_length())


def _unit_seeds(shapes: Shapes, width: int) -> Iterator[tuple[slice, dict[int, NDArray]]]:
    """The rows of the identity matrix, `width` at a time: which rows, and their pieces for each shape."""
    total = _size(shapes)
    for start in range(0, total or 1, width):
        yield slice(start, min(start + width, total)), _pieces(np.eye(width, total, start), shapes)


def _pieces(matrix: NDArray, shapes: Shapes) -> dict[int, NDArray]:
    """The columns of `matrix`, dealt out in order. Each piece keeps the leading axis."""
    pieces, start = {}, 0
    for position, shape in shapes.items():
        pieces[position] = matrix[:, start : start + prod(shape)].reshape(len(matrix), *shape)
        start += prod(shape)
    return pieces


def _side_by_side(pieces: Mapping[int, Any], order: Shapes, width: int) -> NDArray:
    return np.hstack(
        [np.reshape(pieces[position], (width, prod(shape))) for position, shape in order.items()]
    )


def _blocks(matrix: NDArray, outputs: Shapes, inputs: Shapes) -> Blocks:
    blocks, start = {}, 0
    for output, shape in outputs.items():
        for position, piece in _pieces(matrix[start : start + prod(shape)], inputs).items():
            blocks[output, position] = np.ascontiguousarray(piece).reshape(shape + inputs[position])
        start += prod(shape)
    return blocks


def _by_columns(call: Call, inputs: Shapes, width: int | None) -> Blocks:
    width = width or _width_for(_size(inputs))
    columns, outputs = [], {}
    for chosen, seeds in _unit_seeds(inputs, width):
        *_, tangents = forward(call, seeds, width)
        outputs = {position: lanes.shape[1:] for position, lanes in tangents.items()}
        columns.append(_side_by_side(tangents, outputs, width)[: chosen.stop - chosen.start].T)
    return _blocks(np.hstack(columns), outputs, inputs)


def _by_rows(call: Call, active: Sequence[Part], inputs: Shapes, width: int | None) -> Blocks:
    outputs: Shapes = {part.position: () for part in call.stages.float_results}
    arrays = returns_arrays(call.stages)
    width = width or (DEFAULT_WIDTH if arrays else _width_for(len(outputs)))
    if not arrays and len(outputs) <= width:
        space = Workspace(call, Mode.REVERSE, active, width, want_value=False)
        _, adjoints = reverse(space, np.eye(len(outputs), width).ravel().tolist())
        return _blocks(_side_by_side(adjoints, inputs, width), outputs, inputs)
    tape = Tape(Workspace(call, Mode.SPLIT, active, width))
    outputs = tape.output_shapes
    matrix = np.empty((_size(outputs), _size(inputs)))
    for chosen, seeds in _unit_seeds(outputs, width):
        matrix[chosen] = _side_by_side(tape.pull(seeds), inputs, width)[: chosen.stop - chosen.start]
    return _blocks(matrix, outputs, inputs)


@transform
def jacobian(
    f: Callable[..., Any], argnums: Argnums = 0, mode: str = "auto", width: int | None = None, **options: Any
) -> Callable[..., Any]:
    """A function that takes the arguments of `f` and returns its Jacobian, of shape `out.shape + in.shape`.

    `mode` is "forward" (by columns), "reverse" (by rows) or "auto", which compares the numbers of inputs
    and outputs. Each sweep computes `width` columns or rows at once.
    """
    if mode not in MODES:
        raise SignatureError(f"mode is {mode!r}", hint=f"choose one of {', '.join(MODES)}")
    function = as_function(f, options)
    details = (resolve(function, argnums), mode, None if width is None else checked_width(width))
    return function.remember(("jacobian", *details), lambda: Jacobian(function, *details))


class Hessian(ByArguments):
    def __init__(self, function: Function, argnums: int | tuple[int, ...]) -> None:
        super().__init__(
            "hessian", function, f"The Hessian of `{function.__name__}`, for argnums={argnums}.", argnums
        )

    def apply(self, values: Sequence[Any]) -> Any:
        stages = self.prepare(values)[0].stages
        require_derivable_result(stages)
        first = grad if isinstance(stages.result.shape, Scalar) else jacobian
        second = jacobian(first(self.function, self.argnums), self.argnums, mode="forward")
        assert isinstance(second, Jacobian)
        return second.apply(values)


@transform
def hessian(f: Callable[..., Any], argnums: Argnums = 0, **options: Any) -> Callable[..., Any]:
    """A function that takes the arguments of `f` and returns its Hessian, by forward over reverse mode."""
    function = as_function(f, options)
    chosen = resolve(function, argnums)
    return function.remember(("hessian", chosen), lambda: Hessian(function, chosen))
