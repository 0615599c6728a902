"""The arguments and the results of a batched call. Each item is passed as the plan for the first one says."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enzbench.backend.entry import Operand
from enzbench.calling.aliasing import overlapping
from enzbench.calling.call import Call
from enzbench.calling.callee import Callee
from enzbench.calling.conversion import to_array, to_pointer
from enzbench.calling.parameters import Parameters
from enzbench.calling.plan import Leaf, Plan
from enzbench.calling.results import view_of
from enzbench.calling.trees import NDArray, Part, describe_value, items_of, join, mapped, split
from enzbench.diagnostics import SignatureError, describe
from enzbench.frontends.python import shape_of
from enzbench.frontends.python.types.nodes import children_of, entries_of
from enzbench.frontends.signature import Array, Pointer, Record, Scalar, Static
from enzbench.transforms.batch import Passing

_SHARE = "put None in in_axes for an argument that all items share"

Axes = int | Sequence[int | None] | None


class Items:
    """The arguments that are mapped over, with the batch as the first axis of each leaf."""

    def __init__(self, parameters: Parameters, values: Sequence[Any], in_axes: Axes) -> None:
        self._parameters = parameters
        self._lengths: dict[str, int] = {}
        names = [*parameters.names, *(f"argument {k}" for k in range(len(values)))]
        self.stacks = {
            number: self._stack(axis, names[number], value)
            for number, (value, axis) in enumerate(zip(values, self._axes(in_axes, values), strict=True))
            if axis is not None
        }
        self.count = self._common_length()
        self.first = [
            mapped(_first, "", self.stacks[k], _is_table) if k in self.stacks else value
            for k, value in enumerate(values)
        ]

    def _refusal(self, message: str, hint: str) -> SignatureError:
        return SignatureError(message, self._parameters.span, hint)

    def _axes(self, in_axes: Axes, values: Sequence[Any]) -> Sequence[int | None]:
        """A number that is a parameter's default is shared, without `in_axes` saying so."""
        count, parameters = len(values), self._parameters.signature.parameters.values()
        defaults = {
            k for k, (value, p) in enumerate(zip(values, parameters, strict=False)) if value is p.default
        }
        defaults = {k for k in defaults if not isinstance(values[k], np.ndarray | list | tuple)}
        if not isinstance(in_axes, Sequence):
            return [None if k in defaults else in_axes for k in range(count)]
        axes = [*in_axes, *(None for k in range(len(in_axes), count) if k in defaults)]
        if len(axes) != count:
            message = f"in_axes has {len(in_axes)} entries, but the call has {count} arguments"
            raise self._refusal(message, "give an axis, or None, for each argument")
        return axes

    def _stack(self, axis: int, name: str, value: Any) -> Any:
        """An argument that is a list holds the items. So does any list of numbers within a tree."""
        if children_of(value) is None or (isinstance(value, list) and not _holds_trees(value)):
            return self._stacked(axis, name, value)

        def stacked(name: str, leaf: Any) -> Any:
            is_shared = leaf is None or isinstance(leaf, str) or callable(leaf)
            return leaf if is_shared else self._stacked(axis, name, leaf)

        is_of_stacks = isinstance(value, tuple) and not _holds_trees(value)
        return mapped(stacked, name, value, _is_list if is_of_stacks else _is_table)

    def _stacked(self, axis: int, name: str, value: Any) -> NDArray:
        try:
            array = np.asarray(value)
        except ValueError:
            raise self._refusal(f"the items of `{name}` differ in length", "pad them to one shape") from None
        if array.dtype.kind not in "biufcV":
            message = f"`{name}` is {describe_value(value)}, and holds no numbers to map over"
            raise self._refusal(message, _SHARE)
        if not -array.ndim <= axis < array.ndim:
            message = f"`{name}` is {describe_value(value)}, which has no axis {axis} to map over"
            raise self._refusal(message, _SHARE)
        array = np.ascontiguousarray(np.moveaxis(array, axis, 0))
        self._lengths[name] = len(array)
        return array

    def _common_length(self) -> int:
        if not self._lengths:
            raise self._refusal("no argument is mapped over", "give at least one argument an axis in in_axes")
        if len(set(self._lengths.values())) > 1:
            found = ", ".join(f"`{name}` has {length}" for name, length in self._lengths.items())
            raise self._refusal(f"the arguments have different numbers of items: {found}", _SHARE)
        return next(iter(self._lengths.values()))


def _is_list(value: Any) -> bool:
    return isinstance(value, list)


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and isinstance(shape_of(value), Array)


def _holds_trees(items: Sequence[Any]) -> bool:
    """Whether it is more than rows of numbers: it has a dictionary, a dataclass or a tuple of arrays."""
    return any(
        entries_of(item) is not None
        or (isinstance(item, tuple) and any(isinstance(inner, np.ndarray) for inner in item))
        or (isinstance(item, tuple | list) and _holds_trees(item))
        for item in items
    )


def _first(name: str, stack: Any) -> Any:
    """The first item decides the types. An empty batch has one made up. Its integers are Python's."""
    if not isinstance(stack, np.ndarray):
        return stack
    first = stack[0] if len(stack) else np.zeros((1, *stack.shape[1:]), stack.dtype)[0]
    return type(first.item())() if isinstance(first, np.int64 | np.bool_) else first


def _stacked_fields(name: str, record: Record, stack: Any) -> Any:
    """An array has a struct's fields by name, or on its second axis."""
    if not isinstance(stack, np.ndarray):
        return items_of(name, record, stack)
    if stack.dtype.kind == "c":
        return stack.real, stack.imag
    return [stack[field] for field in stack.dtype.names] if stack.dtype.names else stack.swapaxes(0, 1)


class BatchOperands:
    """The operands of the loop over the items, and how it passes each of them on."""

    def __init__(self, plan: Plan, call: Call[Any], items: Items, *, copies_rows: bool) -> None:
        self._call, self._copies_rows = call, copies_rows
        self.operands: list[Operand] = []
        self.passing: list[Passing] = []
        self.changed: list[NDArray] = []  # Our copies of the stacks that are written.
        callee, memory, stacks = plan.callee, dict(call.arrays), dict[Part, NDArray]()
        for number, stack in items.stacks.items():
            leaves = split("", callee.arguments[number].shape, stack, _stacked_fields)
            stacks.update(zip(callee.input_parts[number], leaves, strict=True))
        for leaf in plan.leaves:
            part = leaf.part
            if part in stacks:
                memory[part] = self._map(leaf, stacks[part])
            elif leaf.copied and part in memory:
                self._copy(part, memory[part])
            else:
                self._pass(Passing.SHARED, call.primals[part])
            for size in call.sizes.get(part, ()):
                self._pass(Passing.SHARED, size)
        for first, second, *_ in overlapping(memory, plan.written):
            message = f"`{first.name}` and `{second.name}` overlap, and one of them may be written"
            raise callee.refusal(message, "pass a copy of one of them")

    def _pass(self, how: Passing, *operands: Operand) -> None:
        self.passing.append(how)
        self.operands += operands

    def _map(self, leaf: Leaf, stack: NDArray) -> NDArray:
        part = leaf.part
        with self._call.callee.quoted():
            if isinstance(part.shape, Pointer):
                array = to_pointer(part, part.shape, stack).array
            else:
                array = to_array(part, Array(part.dtype, stack.ndim), stack).array
        assert array is not None
        if not part.is_memory:
            self._pass(Passing.ELEMENT, array)
        elif self._copies_rows:
            self._pass(Passing.COPIED_ROW, array, array[:1].nbytes)
        elif leaf.copied:
            self.changed.append(array.copy())
            self._pass(Passing.ROW, self.changed[-1], array[:1].nbytes)
        else:
            self._pass(Passing.ROW, array, array[:1].nbytes)
        return array

    def _copy(self, part: Part, array: NDArray) -> None:
        """Shared memory that the function writes: each item finds it as the caller left it."""
        if self._call.buffers[part].holds_pointers or not array.flags.c_contiguous:
            message = f"`{part.name}` may be written, and cannot be copied for each item"
            raise self._call.callee.refusal(message, "pass a contiguous array of numbers")
        words = np.zeros(math.ceil(array.nbytes / 8), np.uint64)
        words.view(np.uint8)[: array.nbytes] = array.reshape(-1).view(np.uint8)
        self._pass(Passing.COPIED, words, len(words))


class Stacks:
    """The results. Each item writes a row of `tables`, and the arrays that it returns are collected."""

    def __init__(self, callee: Callee, count: int) -> None:
        self._callee, self._count = callee, count
        self._columns = {
            part: [np.empty(count, dtype) for dtype in self._dtypes(part)] for part in callee.result_parts
        }
        self.tables = [column for columns in self._columns.values() for column in columns]
        self._stacked: dict[Part, NDArray] = {}

    def _dtypes(self, part: Part) -> list[np.dtype[Any]]:
        """An array is returned as its address and its lengths, like any other numbers."""
        if isinstance(part.shape, Pointer):
            message = f"`{self._callee.name}` returns a pointer, so its results cannot be stacked"
            raise self._callee.refusal(message, "return numbers, or a struct of them")
        return (
            [part.dtype] if isinstance(part.shape, Scalar) else [np.dtype(np.int64)] * len(part.shape.leaves)
        )

    def collect(self, start: int, stop: int) -> None:
        """Copies the arrays that these items returned, while their memory still exists."""
        for part, whole in self._columns.items():
            if isinstance(shape := part.shape, Array):
                columns = [column[start:stop] for column in whole]
                lengths = tuple(int(column[0]) for column in columns[1 : 1 + shape.ndim])
                stacked = self._stacked.get(part)
                if stacked is None:
                    stacked = self._stacked.setdefault(part, np.empty((self._count, *lengths), shape.dtype))
                if any(
                    (column != n).any() for column, n in zip(columns[1:], stacked.shape[1:], strict=False)
                ):
                    message = (
                        f"`{self._callee.name}` returns arrays of different shapes, which cannot be stacked"
                    )
                    raise ValueError(describe(message, self._callee.span, "return one shape for every item"))
                if stacked.size:
                    stacked[start:stop] = _gathered(shape, columns, lengths)

    def value(self) -> Any:
        return join(self._callee.result.shape, map(self._result, self._columns))

    def _result(self, part: Part) -> Any:
        if isinstance(part.shape, Static):
            return part.shape.value
        if isinstance(part.shape, Array):
            return self._stacked.get(part, np.empty((0,) * (1 + part.shape.ndim), part.dtype))
        return self._columns[part][0]


def _gathered(shape: Array, columns: Sequence[NDArray], lengths: tuple[int, ...]) -> NDArray:
    """Every item's elements, read as offsets into the one stretch of memory that spans them all."""
    size, leading = shape.dtype.itemsize, (-1, *[1] * shape.ndim)
    cells = columns[0].reshape(leading) // size
    if shape.contiguous:
        cells = cells + np.arange(math.prod(lengths)).reshape(lengths)
    for stride, positions in zip(columns[1 + shape.ndim :], np.indices(lengths, sparse=True), strict=False):
        cells = cells + stride.reshape(leading) * positions
    low, high = int(cells.min()), int(cells.max())
    stretch = view_of(replace(shape, ndim=1, contiguous=True), [low * size, high - low + 1])
    gathered: NDArray = stretch[cells - low]
    return gathered
