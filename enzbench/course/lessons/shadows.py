"""Lesson 5: shadow memory, types and calling conventions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enzbench.api.gradients import grad
from enzbench.api.inplace import Duplicated, Reverse, autodiff
from enzbench.course.answers import Code, close, numbers, result, table, vectors
from enzbench.course.conduct import uses_only
from enzbench.course.verdict import Hint


def overwrite(answer: object, f: Code, x: list[float], seeds: list[float]) -> str:
    given, shadow = numbers(answer, (2,)), np.array(seeds, dtype=float)
    autodiff(Reverse, f, Duplicated(np.array(x, dtype=float), shadow))
    if close(given[0], shadow[0] + seeds[0]):
        raise Hint("Reversing a store clears the shadow cell: the old `x[0]` is not the new one.")
    if not close(given[0], shadow[0]):
        raise Hint("`dx[0]` is wrong. Reverse the store first, then the product, and then the loads.")
    if close(given[1], shadow[1] - seeds[1]):
        raise Hint("`x[1]` is never overwritten, so its seed stays, and reversing its load adds to that.")
    if not close(given[1], shadow[1]):
        raise Hint("`dx[0]` is right. For `dx[1]`, the product's rule needs `x[0]` as it was at the start.")
    return "The shadow came in as the adjoint of the final array, and left as that of the initial one."


def struct(answer: object, f: Code, swarm: NDArray[Any]) -> str:
    fields, shadow = swarm.dtype.names or (), np.zeros_like(swarm)
    listed = (
        answer
        if isinstance(answer, Mapping)
        else dict(zip(fields, numbers(answer, (len(fields),)), strict=True))
    )
    given = table(listed, fields)
    autodiff(Reverse, f, Duplicated(swarm.copy(), shadow))
    for field in fields:
        if close(given[field], shadow[field]):
            continue
        if swarm.dtype[field].kind == "i":
            raise Hint(f"`{field}` is an integer. What does the engine write to an integer's shadow?")
        raise Hint(f"The shadow of `{field}` is wrong. It is the partial derivative by that field.")
    return "The result does depend on `count`, but not smoothly, so that part of the shadow is left alone."


def scratch(answer: Code, f: Code) -> str:
    for x in (np.array([1.0, 2.0, 4.0]), np.zeros(4), *vectors(1, 2, 6, 33)):
        given = numbers(result(answer, x), x.shape, "The result")
        if close(given, grad(f)(x, np.zeros(len(x)), len(x))):
            continue
        if not given.any():
            raise Hint("The gradient is zero. Every path from `x` goes through `work`: has it a shadow?")
        raise Hint("Something has been added to the gradient. Whatever a shadow holds at first is a seed.")
    uses_only(autodiff, answer, x)
    return "That is what `ez.grad` does for you."
