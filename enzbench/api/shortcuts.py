"""Native shortcuts for the commonest calls: a primal, a gradient or a jvp, on numbers and contiguous arrays.

The general path serves the first call. What it found out (the program, what is written, which shadows
are used) holds for every call with the same types, so a shortcut need only check for those.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import attrgetter
from types import MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from enzbench.analysis.request import Use
from enzbench.api.call import Call
from enzbench.api.parts import Part, is_complex, join, named_like
from enzbench.api.workspace import Workspace
from enzbench.backend.entry_shortcut import Arity, ArraySlots, Shortcut, Slot
from enzbench.frontends.signature import Array, Capture, Pointer, Record, Scalar, Shape, Static

MAX_SHORTCUTS = 6

Operands = list[Slot | ArraySlots]
# Adds the steps for one kind of call, and returns its result: a slot, None, or a tuple of those.
Recipe = Callable[[Shortcut], Any]


class Uncommon(Exception):
    """There is no shortcut for this call."""


class Learner(ABC):
    """A callable that goes by the shortcuts it has learnt, and failing those by its general path."""

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

    else:
        # A method would cost a Python frame, which is more than a whole native call.
        __call__ = property(attrgetter("_entry"))

    @abstractmethod
    def _general(self, /, *args: Any, **kwargs: Any) -> Any: ...

    def _forget(self) -> None:
        self._entry: Callable[..., Any] = self._general
        self._chained = 0

    def _chain(self, make: Callable[[Callable[..., Any]], Callable[..., Any]]) -> None:
        """Each shortcut falls back on the one before. Old ones go stale, so a long chain starts afresh."""
        if self._chained >= MAX_SHORTCUTS:
            self._forget()
        self._entry = make(self._entry)
        self._chained += 1

    def _learn(self, call: Call, arity: Arity | None, recipe: Recipe) -> None:
        if arity and all(_is_plain(buffer.given, buffer.array) for buffer in call.buffers.values()):
            shortcut = Shortcut(arity)
            with suppress(Uncommon):
                self._chain(partial(shortcut.finish, _pack(shortcut, recipe(shortcut))))


def _is_plain(given: Any, passed: Any) -> bool:
    """Whether it is null, or a contiguous array of numbers that needed no converting."""
    if type(given) is not np.ndarray:
        return given is None
    return given is passed and given.dtype.kind in "biuf" and given.flags.c_contiguous and given.flags.aligned


def primal_steps(call: Call, shortcut: Shortcut) -> Any:
    leaves = _unpack(shortcut, call, shortcut.arguments, ())
    return _value(shortcut, call, shortcut.run(call.stages.primal, leaves))


def gradient_steps(space: Workspace, guards: Sequence[Capture], shortcut: Shortcut) -> tuple[Any, list[Any]]:
    """The value, if it is wanted, and the gradient by each argument."""
    leaves = _private_leaves(shortcut, space, shortcut.arguments, guards)
    arrays = {position: leaf for position, leaf in enumerate(leaves) if isinstance(leaf, ArraySlots)}
    shadows = {at: shortcut.zeros(arrays[at].dtype, arrays[at].shape) for at in space.shadows}
    operands = _with_shadows(space, leaves, {position: [shadow] for position, shadow in shadows.items()})
    result = space.call.stages.result.shape
    assert isinstance(result, Scalar)
    results = shortcut.run(space.entries[0], [*operands, shortcut.double(1.0, result.dtype)])
    value = shortcut.boxed(results.pop(0), result.dtype) if space.derivative.request.want_value else None
    return value, _gradients(shortcut, space, shadows, results)


def jvp_steps(
    space: Workspace, guards: Sequence[Capture], tangents: Sequence[Any], batched: bool, shortcut: Shortcut
) -> tuple[Any, Any]:
    """The arguments are the tuple of primals and that of tangents."""
    call, stages, width = space.call, space.call.stages, space.width
    if len(tangents) != len(stages.arguments) or any(
        isinstance(each.shape, Record) for each in stages.arguments
    ):
        raise Uncommon
    primals, given = (shortcut.items(slot, tuple(tangents)) for slot in shortcut.arguments)
    leaves = _private_leaves(shortcut, space, primals, guards)
    shadows: dict[int, Sequence[Slot | ArraySlots]] = {}
    for (part,), slot, example in zip(stages.input_parts, given, tangents, strict=False):
        if part in space.active:
            shadows[part.position] = _tangent(
                shortcut, space, part, leaves[part.position], slot, example, batched
            )
        elif example is None:
            shortcut.require_same(slot, None)
        else:
            raise Uncommon
    for position in space.shadows.keys() - shadows.keys():
        array = leaves[position]
        assert isinstance(array, ArraySlots)
        shadows[position] = shortcut.rows(shortcut.zeros(array.dtype, [Slot(width), *array.shape]), width)
    results = shortcut.run(space.entries[0], _with_shadows(space, leaves, shadows))
    value = _value(shortcut, call, results)
    lanes = iter(results[len(stages.result.shape.leaves) :])

    def tangent(part: Part) -> Slot | None:
        if part not in stages.float_results:
            return None
        assert isinstance(part.shape, Scalar | Array)
        shape, dtype = results[part.position + 1 : part.position + len(part.shape.leaves)], part.shape.dtype
        if not (batched or shape):
            return shortcut.boxed(next(lanes), dtype)
        primal = results[part.position] if shape else Slot(0)
        return shortcut.tangents(primal, list(islice(lanes, width)), shape, dtype, batched)

    return value, join(stages.result.shape, map(tangent, stages.result_parts))


def _tangent(
    shortcut: Shortcut,
    space: Workspace,
    part: Part,
    primal: Slot | ArraySlots,
    given: Slot,
    example: Any,
    batched: bool,
) -> Sequence[Slot | ArraySlots]:
    """The lanes of one tangent."""
    if isinstance(part.shape, Scalar) and not batched:
        # Beside an integer primal, the integer 0 marks a constant.
        if type(example) is not int and (number := shortcut.number(given, example, part.shape.dtype)):
            return [number]
        raise Uncommon
    dtype, shape = (primal.dtype, primal.shape) if isinstance(primal, ArraySlots) else (np.dtype(float), [])
    if (
        not _is_plain(example, example)
        or example.dtype != dtype
        or space.shadows[part.position].dtype != dtype
    ):
        raise Uncommon
    array = shortcut.array(given, example)
    shortcut.require_shape(array, [Slot(space.width), *shape] if batched else shape)
    if part.position in space.written:
        array = shortcut.copy(array)
    lanes = shortcut.rows(array, space.width) if batched else [array]
    return lanes if part.is_memory else [shortcut.element(lane) for lane in lanes]


def _private_leaves(
    shortcut: Shortcut, space: Workspace, given: Sequence[Slot], guards: Sequence[Capture]
) -> Operands:
    if space.groups or space.derivative.warnings:
        raise Uncommon
    leaves = _unpack(shortcut, space.call, given, guards)
    arrays = {position: leaf for position, leaf in enumerate(leaves) if isinstance(leaf, ArraySlots)}
    for position in space.written.intersection(arrays):
        for other in arrays.keys() - {position}:
            shortcut.require_apart(arrays[position], arrays[other])
        leaves[position] = shortcut.copy(arrays[position])
    return leaves


def _with_shadows(
    space: Workspace, leaves: Operands, shadows: Mapping[int, Sequence[Slot | ArraySlots]]
) -> Operands:
    operands: Operands = []
    for position, (leaf, use) in enumerate(zip(leaves, space.derivative.request.params, strict=True)):
        unused = [Slot(0)] * space.width if use is not Use.CONSTANT and position in space.call.buffers else []
        operands += [leaf, *shadows.get(position, unused)]
    return operands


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
        named_like(value, join(argument.shape, map(found.get, parts)))
        for argument, parts, value in zip(stages.inputs, stages.input_parts, space.call.values, strict=True)
    ]


def _unpack(shortcut: Shortcut, call: Call, arguments: Sequence[Slot], guards: Sequence[Capture]) -> Operands:
    """One slot for each IR parameter."""
    stages, given = call.stages, list(arguments)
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
        items = shortcut.tuple_of([_pack(shortcut, item) for item in tree])
        return shortcut.called(tree._make, items) if hasattr(tree, "_make") else items
    return shortcut.constant(None) if tree is None else tree
