"""Native shortcuts for the commonest calls: a primal or a gradient, on numbers and contiguous arrays.

The general path serves the first call. What it found out (the program, what is written, which shadows
are used) holds for every call with the same types, so a shortcut need only check for those.
"""

from collections.abc import Callable, Mapping, Sequence
from types import MethodType
from typing import Any

import numpy as np

from enzbench.analysis.request import Use
from enzbench.api.call import Call
from enzbench.api.parts import Part, is_complex, join
from enzbench.api.workspace import Workspace
from enzbench.backend.entry_shortcut import ArraySlots, Shortcut, Slot
from enzbench.frontends.signature import Array, Capture, Pointer, Record, Scalar, Shape, Static

Fallback = Callable[..., Any]


class Uncommon(Exception):
    """There is no shortcut for this call."""


def primal_shortcut(call: Call, count: int, fallback: Fallback) -> Callable[..., Any]:
    """`count` arguments were passed; the others are defaults."""
    _require_common(call)
    shortcut = Shortcut(count)
    results = shortcut.run(call.stages.primal, _unpack(shortcut, call, ()))
    return shortcut.finish(_pack(shortcut, _value(shortcut, call, results)), fallback)


def gradient_shortcut(
    space: Workspace,
    guards: Sequence[Capture],
    arrange: Callable[[Any, Sequence[Any]], Any],
    count: int,
    fallback: Fallback,
) -> Callable[..., Any]:
    """`arrange(value, gradients)` makes the result from the value and one gradient for each argument."""
    call, derivative = space.call, space.derivative
    _require_common(call)
    if space.groups or derivative.warnings:
        raise Uncommon
    shortcut = Shortcut(count)
    leaves = _unpack(shortcut, call, guards)
    arrays = {position: leaf for position, leaf in enumerate(leaves) if isinstance(leaf, ArraySlots)}
    for position in space.written.intersection(arrays):
        for other in arrays.keys() - {position}:
            shortcut.require_apart(arrays[position], arrays[other])
        leaves[position] = shortcut.copy(arrays[position])
    shadows = {position: shortcut.zeros_like(arrays[position]) for position in space.shadows}
    operands: list[Slot | ArraySlots] = []
    for position, (leaf, use) in enumerate(zip(leaves, derivative.request.params, strict=True)):
        operands.append(leaf)
        if use is not Use.CONSTANT and position in call.buffers:
            operands.append(shadows.get(position) or Slot(0))
    result = call.stages.result.shape
    assert isinstance(result, Scalar)
    results = shortcut.run(space.entries[0], [*operands, shortcut.double(1.0, result.dtype)])
    value = shortcut.boxed(results.pop(0), result.dtype) if derivative.request.want_value else None
    gradients = _gradients(shortcut, space, shadows, results)
    return shortcut.finish(_pack(shortcut, arrange(value, gradients)), fallback)


def _gradients(
    shortcut: Shortcut, space: Workspace, shadows: Mapping[int, ArraySlots], adjoints: list[Slot]
) -> list[Any]:
    found: dict[Part, Slot] = {}
    for part in sorted(space.active, key=lambda part: part.position):
        if isinstance(part.shape, Scalar):
            found[part] = shortcut.boxed(adjoints.pop(0), part.shape.dtype)
        else:
            found[part] = shadows[part.position].object
    stages = space.call.stages
    return [
        join(argument.shape, map(found.get, parts))
        for argument, parts in zip(stages.inputs, stages.input_parts, strict=True)
    ]


def _require_common(call: Call) -> None:
    """Turns away, before any work is done, the calls that will take the general path every time."""
    for buffer in call.buffers.values():
        given = buffer.given
        plain = type(given) is np.ndarray and given is buffer.array and given.dtype.kind in "biuf"
        if given is not None and not (plain and given.flags.c_contiguous):
            raise Uncommon


def _unpack(shortcut: Shortcut, call: Call, guards: Sequence[Capture]) -> list[Slot | ArraySlots]:
    """One slot for each IR parameter."""
    stages = call.stages
    defaults = call.values[len(shortcut.arguments) : len(stages.arguments)]
    given = [*shortcut.arguments, *map(shortcut.constant, defaults)]
    for capture in (*stages.captures, *guards):
        static = isinstance(capture.shape, Static)
        found = shortcut.variable(capture.holder, capture.name, keep=not static)
        if isinstance(capture.shape, Static):
            shortcut.require_same(found, capture.shape.value)
        else:
            given.append(found)
    inputs = zip(stages.inputs, given, call.values, strict=True)
    return [
        leaf for argument, slot, value in inputs for leaf in _leaves(shortcut, argument.shape, slot, value)
    ]


def _leaves(shortcut: Shortcut, shape: Shape, given: Slot, example: Any) -> Sequence[Slot | ArraySlots]:
    match shape:
        case Scalar(dtype) if number := shortcut.number(given, example, dtype):
            return [number]
        case Pointer() | Static() if example is None:
            shortcut.require_same(given, None)
            return [Slot(0)] * len(shape.leaves)
        case Pointer():
            return [shortcut.array(given, example)]
        case Array(_, _, True):
            array = shortcut.array(given, example)
            return [array, *array.shape]
        case Static() if not isinstance(example, MethodType):
            shortcut.require_same(given, example)
            return []
        case Record(fields) if isinstance(example, tuple):
            items = zip(fields, shortcut.items(given, example), example, strict=True)
            return [leaf for item in items for leaf in _leaves(shortcut, *item)]
    raise Uncommon


def _value(shortcut: Shortcut, call: Call, results: Sequence[Slot]) -> Any:
    def read(part: Part) -> Slot:
        flat = results[part.position : part.position + len(part.shape.leaves)]
        match part.shape:
            case Scalar(dtype):
                return shortcut.boxed(flat[0], dtype)
            case Array(dtype, ndim, True) if ndim and call.stages.result.declared != "list":
                return shortcut.copied_out(flat[0], list(flat[1:]), dtype)
            case Static(value):
                return shortcut.constant(value)
        raise Uncommon

    if is_complex(call.stages.result.shape):
        raise Uncommon
    return join(call.stages.result.shape, map(read, call.stages.result_parts))


def _pack(shortcut: Shortcut, tree: Any) -> Slot:
    if isinstance(tree, tuple):
        return shortcut.tuple_of([_pack(shortcut, item) for item in tree])
    return shortcut.constant(None) if tree is None else tree
