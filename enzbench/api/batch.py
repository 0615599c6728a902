"""`ez.batch`: maps a function over a leading axis, W items at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from enzbench.api.aliasing import overlapping
from enzbench.api.call import Call
from enzbench.api.conversion import describe_value, to_array, to_pointer
from enzbench.api.function import Function, Transform, as_function
from enzbench.api.locking import once
from enzbench.api.parts import NDArray, Part, join
from enzbench.api.pipeline import Stages, warn
from enzbench.api.results import view_of
from enzbench.api.workspace import checked_width
from enzbench.backend.entry import Entry, Operand
from enzbench.backend.runtime import run_in_threads
from enzbench.diagnostics import SignatureError, describe
from enzbench.frontends.python import transform
from enzbench.frontends.signature import Array, Pointer, Record, Scalar, Shape, Static
from enzbench.transforms.batch import Batched, Item, Passing, batch_loop

DEFAULT_WIDTH = 8
MAX_THREADS = 256
# What items allocate and keep is freed when a native call ends, so one call takes at most this many.
ALLOCATING_ITEMS = 256

_SHARE = "put None in in_axes for an argument that all items share"

Axes = int | Sequence[int | None] | None


class BatchJob:
    """One call of a batched function: its arguments laid out by item, and the code that runs them."""

    def __init__(self, function: Function, values: Sequence[Any], in_axes: Axes, width: int | None) -> None:
        self.function, self.width = function, checked_width(DEFAULT_WIDTH if width is None else width)
        self._lengths: dict[str, int] = {}
        names = [*function.parameters.names, *(f"argument {k}" for k in range(len(values)))]
        stacks = {
            number: self._stacked(names[number], value, axis)
            for number, (value, axis) in enumerate(zip(values, self._axes(in_axes, values), strict=True))
            if axis is not None
        }
        self.size = self._common_length()
        self.call: Call = function.call([_first(stacks.get(k), value) for k, value in enumerate(values)])
        self.stages = self.call.stages
        self._operands: list[Operand] = []
        self._passing: list[Passing] = []
        self._changed: list[NDArray] = []
        self._lay_out(stacks)
        self.item = Item(self.stages.entry, tuple(self._passing))
        self._tables = [
            np.empty(self.size, dtype) for part in self.stages.result_parts for dtype in self._dtypes(part)
        ]

    def _refusal(self, message: str, hint: str) -> SignatureError:
        return SignatureError(message, self.function.parameters.span, hint)

    def _axes(self, in_axes: Axes, values: Sequence[Any]) -> Sequence[int | None]:
        """A number that is a parameter's default is shared, without `in_axes` saying so."""
        count, parameters = len(values), self.function.parameters.signature.parameters.values()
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

    def _stacked(self, name: str, value: Any, axis: int) -> Any:
        """`value` with the batch as its first axis. Each item of a tuple is batched."""
        if isinstance(value, tuple):
            return tuple(self._stacked(f"{name}[{k}]", item, axis) for k, item in enumerate(value))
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

    def _lay_out(self, stacks: dict[int, Any]) -> None:
        stages, memory = self.stages, dict(self.call.arrays)
        for number, (argument, parts) in enumerate(zip(stages.inputs, stages.input_parts, strict=True)):
            mapped = _fields(argument.shape, stacks[number]) if number in stacks else [None] * len(parts)
            for part, stack in zip(parts, mapped, strict=True):
                leaves = self.call.leaves[part.position : part.position + len(part.shape.leaves)]
                if stack is not None and leaves:
                    memory[part.position] = self._map(part, stack)
                elif part.is_memory and part.position in stages.written and part.position in memory:
                    self._copy(part, memory[part.position])
                elif leaves:
                    self._pass(Passing.SHARED, leaves[0])
                for length in leaves[1:]:
                    self._pass(Passing.SHARED, length)
        for group in overlapping(memory, stages.written) if self.call.arrays else ():
            first, second = (stages.parts[position].name for position in group[:2])
            message = f"`{first}` and `{second}` overlap, and one of them may be written"
            raise self._refusal(message, "pass a copy of one of them")

    def _pass(self, how: Passing, *operands: Operand) -> None:
        self._passing.append(how)
        self._operands += operands

    def _map(self, part: Part, stack: NDArray) -> NDArray:
        shape = part.shape
        assert not isinstance(shape, Static)
        try:
            if isinstance(shape, Pointer):
                array = to_pointer(part, shape, stack).array
            else:
                array = to_array(part, Array(shape.dtype, stack.ndim), stack).array
        except SignatureError as error:
            raise self._refusal(error.message, error.hint) from None
        assert array is not None
        if isinstance(shape, Scalar):
            self._pass(Passing.ELEMENT, array)
        elif self.function.declares_types and self.function.options.checks:  # A C pointer has no length.
            self._pass(Passing.COPIED_ROW, array, array[:1].nbytes)
        elif part.position in self.stages.written:
            self._changed.append(array.copy())
            self._pass(Passing.ROW, self._changed[-1], array[:1].nbytes)
        else:
            self._pass(Passing.ROW, array, array[:1].nbytes)
        return array

    def _copy(self, part: Part, array: NDArray) -> None:
        """Shared memory that the function writes: each item finds it as the caller left it."""
        if self.call.buffers[part.position].holds_pointers or not array.flags.c_contiguous:
            message = f"`{part.name}` may be written, and cannot be copied for each item"
            raise self._refusal(message, "pass a contiguous array of numbers")
        words = np.zeros(math.ceil(array.nbytes / 8), np.uint64)
        words.view(np.uint8)[: array.nbytes] = array.reshape(-1).view(np.uint8)
        self._pass(Passing.COPIED, words, len(words))

    def _dtypes(self, part: Part) -> list[np.dtype[Any]]:
        """An array is returned as its address and its lengths, like any other numbers."""
        if isinstance(part.shape, Pointer):
            message = f"`{self.stages.name}` returns a pointer, so its results cannot be stacked"
            raise self._refusal(message, "return numbers, or a struct of them")
        return (
            [part.shape.dtype]
            if isinstance(part.shape, Scalar)
            else [np.dtype(np.int64)] * len(part.shape.leaves)
        )

    def _compiled(self, count_lanes: bool = False) -> tuple[Batched, Entry, bool]:
        """The code, its native entry, and whether it allocates from the heap."""

        def compile() -> tuple[Batched, Entry, bool]:
            batched = batch_loop(self.stages.module, self.item, self.width, count_lanes=count_lanes)
            warn(batched.warnings)
            ops = (op for function in batched.primal.functions.values() for op in function.body.walk())
            return (
                batched,
                self.stages.link(batched.module, batched.entry)[0],
                any(op.code == "malloc" for op in ops),
            )

        known: WeakKeyDictionary[Stages, dict[Any, Any]] = self.function.remember(
            "batches", WeakKeyDictionary
        )
        return once(known.setdefault(self.stages, {}), (self.item, self.width, count_lanes), compile)

    @property
    def batched(self) -> Batched:
        return self._compiled()[0]

    @property
    def entry(self) -> Entry:
        return self._compiled()[1]

    def _operands_for(self, start: int, stop: int) -> list[Operand]:
        return [start, stop, *self._operands, *self._tables]

    def run(self, threads: int = 1) -> Any:
        """The results, stacked along a first axis."""
        arrays = _Stacks(self.stages, self._tables, self.size)
        batched, entry, allocates = self._compiled()
        returns_memory = any(part.is_memory for part in self.stages.result_parts)
        most = ALLOCATING_ITEMS if allocates or returns_memory else max(self.size, 1)

        def work(start: int, stop: int) -> None:
            for first in range(start, stop, most):
                with entry.run(self._operands_for(first, min(first + most, stop))):
                    arrays.collect(first, min(first + most, stop))

        threads = 1 if batched.warnings else threads
        share = self.width * max(1, math.ceil(self.size / (threads * self.width)))
        shares = [partial(work, start, min(start + share, self.size)) for start in range(0, self.size, share)]
        if len(shares) > 1:
            run_in_threads(shares)
        else:
            work(0, self.size)
        return join(self.stages.result.shape, map(arrays.result, self.stages.result_parts))

    def seconds(self, repeats: int) -> float:
        """The time of that many runs of the whole batch, in a native loop."""
        return self.entry.seconds(self._operands_for(0, self.size), repeats, self._changed)

    def utilisation(self) -> float:
        """The share of per-lane operations that ran in a live lane, counted in a real run."""
        operands = [
            value.copy() if isinstance(value, np.ndarray) else value
            for value in self._operands_for(0, self.size)
        ]
        live, total = self._compiled(count_lanes=True)[1](*operands)
        return float(live / total) if total else 1.0


def _first(stack: Any, shared: Any = None) -> Any:
    """The first item, which decides the types. An empty batch has one made up."""
    if stack is None:
        return shared
    if isinstance(stack, tuple):
        return tuple(map(_first, stack))
    return stack[0] if len(stack) else np.zeros((1, *stack.shape[1:]), stack.dtype)[0]


def _fields(shape: Shape, stack: Any) -> list[Any]:
    """One stack for each part of `shape`. An array has a struct's fields by name, or on its second axis."""
    if not isinstance(shape, Record):
        return [stack]
    if not isinstance(stack, tuple):
        stack = [stack[name] for name in stack.dtype.names] if stack.dtype.names else stack.swapaxes(0, 1)
    return [part for pair in zip(shape.fields, stack, strict=True) for part in _fields(*pair)]


class _Stacks:
    """Copies the arrays that items return into one array, while their memory still exists."""

    def __init__(self, stages: Stages, tables: Sequence[NDArray], size: int) -> None:
        self.stages, self.tables, self.size = stages, tables, size
        self.stacked: dict[Part, NDArray] = {}

    def collect(self, start: int, stop: int) -> None:
        for part in self.stages.result_parts:
            if isinstance(shape := part.shape, Array):
                columns = [table[start:stop] for table in self.tables[part.position :][: len(shape.leaves)]]
                lengths = tuple(int(column[0]) for column in columns[1 : 1 + shape.ndim])
                stacked = self.stacked.get(part)
                if stacked is None:
                    stacked = self.stacked.setdefault(part, np.empty((self.size, *lengths), shape.dtype))
                if any(
                    (column != n).any() for column, n in zip(columns[1:], stacked.shape[1:], strict=False)
                ):
                    message = (
                        f"`{self.stages.name}` returns arrays of different shapes, which cannot be stacked"
                    )
                    raise ValueError(describe(message, self.stages.span, "return one shape for every item"))
                if stacked.size:
                    stacked[start:stop] = _gathered(shape, columns, lengths)

    def result(self, part: Part) -> Any:
        if isinstance(part.shape, Static):
            return part.shape.value
        if isinstance(part.shape, Array):
            return self.stacked.get(part, np.empty((0,) * (1 + part.shape.ndim), part.shape.dtype))
        return self.tables[part.position]


def _gathered(shape: Array, columns: Sequence[NDArray], lengths: tuple[int, ...]) -> NDArray:
    """Every item's elements, read as offsets into the one stretch of memory that spans them all."""
    size, leading = shape.dtype.itemsize, (-1, *[1] * shape.ndim)
    cells = columns[0].reshape(leading) // size
    if shape.contiguous:
        cells = cells + np.arange(math.prod(lengths)).reshape(lengths)
    for stride, positions in zip(columns[1 + shape.ndim :], np.indices(lengths, sparse=True), strict=False):
        cells = cells + stride.reshape(leading) * positions
    low, high = int(cells.min()), int(cells.max())
    stretch = view_of(Part("", replace(shape, ndim=1, contiguous=True), 0), [0, high - low + 1], low * size)
    gathered: NDArray = stretch[cells - low]
    return gathered


class Batch(Transform):
    def __init__(self, function: Function, in_axes: Axes, width: int | None, threads: int) -> None:
        self.in_axes, self.width, self.threads = in_axes, width, threads
        doc = f"`{function.__name__}` for each item of a batch, with in_axes={in_axes}."
        super().__init__("batch", function, doc, in_axes=in_axes, width=width)

    def apply(self, values: Sequence[Any]) -> Any:
        return BatchJob(self.function, values, self.in_axes, self.width).run(self.threads)


def _checked_axes(in_axes: Any) -> Axes:
    several = isinstance(in_axes, tuple | list)
    axes = in_axes if several else [in_axes]
    if not all(axis is None or (hasattr(axis, "__index__") and not isinstance(axis, bool)) for axis in axes):
        hint = "give an axis, or a tuple with an axis or None for each argument"
        raise SignatureError(f"in_axes is {in_axes!r}", hint=hint)
    checked = tuple(None if axis is None else int(axis) for axis in axes)
    return checked if several else checked[0]


@transform
def batch(
    f: Callable[..., Any], in_axes: Axes = 0, width: int | None = None, threads: int = 1, **options: Any
) -> Callable[..., Any]:
    """A function that calls `f` on each item along an axis of its arguments, and stacks the results.

    `width` items (8 by default) run at once, one in each lane of a vector, and `threads` spreads them
    over cores. `in_axes` is the axis of every argument, or a tuple with one for each; None marks an
    argument that all items share. The caller's arrays are left as they were.
    """
    function, axes = as_function(f, options), _checked_axes(in_axes)
    lanes = None if width is None else checked_width(width)
    if not hasattr(threads, "__index__") or not 1 <= threads <= MAX_THREADS:
        raise SignatureError(f"threads is {threads!r}", hint=f"choose an integer from 1 to {MAX_THREADS}")
    mapped: Batch = function.remember(
        ("batch", axes, lanes, threads), lambda: Batch(function, axes, lanes, int(threads))
    )
    return mapped
