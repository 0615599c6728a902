"""Jacobians of and by complex numbers. The sweeps find them for each part, and here they are put together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from enzbench.calling.callee import Callee
from enzbench.calling.trees import NDArray, Part, complex_of
from enzbench.frontends.python.library.complex_jacobians import complex_block
from enzbench.frontends.signature import Array


def has_two_parts(part: Part) -> bool:
    return isinstance(part.shape, Array) and part.dtype.kind == "c"


def in_floats(part: Part, value: Any) -> NDArray:
    """A complex array gets a last axis, for its two parts."""
    return np.stack([value.real, value.imag], -1) if has_two_parts(part) else np.asarray(value)


def out_of_floats(part: Part, floats: NDArray) -> Any:
    return complex_of((floats[..., 0], floats[..., 1])) if has_two_parts(part) else floats


def with_complex_blocks(
    callee: Callee, inputs: Sequence[Part], blocks: Mapping[tuple[Part, Part], NDArray]
) -> dict[tuple[Part, Part], NDArray]:
    """The block of a complex number is entered under its real part."""
    found = {}
    for rows in _by_value(callee.float_results):
        for columns in _by_value(inputs):
            output, argument = key = rows[0], columns[0]
            of_complex, by_complex = (len(each) == 2 or has_two_parts(each[0]) for each in (rows, columns))
            if not (of_complex or by_complex):
                found[key] = blocks[key]
                continue
            by_parts = np.array([[blocks[row, column] for column in columns] for row in rows])
            if isinstance(output.shape, Array) and of_complex:
                by_parts = np.moveaxis(by_parts[0], 1 + output.shape.ndim, 0)
            if has_two_parts(argument):
                by_parts = np.moveaxis(by_parts[:, 0], -1, 1)
            precision = np.finfo(output.dtype).dtype
            try:
                found[key] = complex_block(by_parts.astype(precision), of_complex, by_complex)
            except ValueError as error:
                raise callee.refusal(*str(error).split("; ")) from None
    return found


def _by_value(parts: Sequence[Part]) -> list[list[Part]]:
    """Each number or array, as its one or two parts."""
    values: list[list[Part]] = []
    for part in parts:
        values.append([*values.pop(), part] if part.is_imaginary else [part])
    return values
