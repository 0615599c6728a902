"""Functions of one matrix, applied to stacks of them."""

from typing import Any

import numpy as np

from enzbench.frontends.python.library.primitives import (
    allocate,
    broadcast_shapes,
    float_type,
    refuse,
    several,
)
from enzbench.frontends.python.library.products import converted


def matrices(a: Any, dtype: Any = None) -> Any:
    """One or a stack of them, in memory. They are floats, unless another type is given."""
    a = several(a)
    if a.ndim < 2:
        refuse("a matrix is needed here", "pass an array with two axes or more")
    return converted(a, float_type(a) if dtype is None else dtype)


def squares(a: Any, dtype: Any = None) -> Any:
    a = matrices(a, dtype)
    rows, columns = a.shape[-2:]
    if rows != columns:
        raise np.linalg.LinAlgError(f"a matrix of {rows} by {columns} is not square")
    return a


def for_each_index(shape: Any, action: Any, index: Any = ()) -> None:
    """Calls `action(index)` in C order, in one loop for each axis."""
    if len(index) == len(shape):
        action(index)
    else:
        for i in range(shape[len(index)]):
            for_each_index(shape, action, (*index, i))


def for_each_matrix(function: Any, shapes: Any, *stacks: Any) -> Any:
    """`function` takes a matrix from each stack, and returns a tuple of results with these `shapes`."""

    def fill(index: Any) -> None:
        for into, result in zip(results, function(*(stack[index] for stack in stacks)), strict=True):
            into[index] = result

    count = broadcast_shapes(*(stack.shape[:-2] for stack in stacks))
    if not count:
        return function(*stacks)
    results = tuple(allocate(count + shape, stacks[0].dtype) for shape in shapes)
    stacks = tuple(np.broadcast_to(stack, count + stack.shape[-2:]) for stack in stacks)
    for_each_index(count, fill)
    return results


def mirrored(a: Any, is_lower: Any) -> Any:
    """The symmetric matrix that one triangle stands for."""
    return np.where(np.tri(a.shape[-1], dtype=bool) == is_lower, a, a.mT)
