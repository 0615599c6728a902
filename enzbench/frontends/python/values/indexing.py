"""Subscripts of arrays: elements, views, and selections by arrays of integers or booleans."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.types.shapes import BOOL, INT
from enzbench.frontends.python.values import arrays, operators, scalars
from enzbench.frontends.python.values.model import (
    NONE,
    ONE,
    ZERO,
    Array,
    Index,
    Known,
    Lazy,
    Number,
    Slice,
    Tuple,
    Value,
    constant,
)

EVERYTHING = Slice((NONE, NONE, NONE))
_ELLIPSIS = Known(Ellipsis)


def position(cx: Context, index: Number, length: Number, *, trusted: bool | None = None) -> Number:
    """An index from 0, given one that may count from the end. The library checks its own indices."""
    ints = cx.ints
    trusted = cx.in_library if trusted is None else trusted
    found = index
    if index.const is not None:
        found = index if index.const >= 0 else ints.add(length, index)
    elif not trusted and ints.lowest(index) < 0:
        found = ints.select(ints.compare("slt", index, ZERO), ints.add(index, length), index)
    if cx.checks and not trusted and not ints.within(found, length):
        inside = Number(cx.code.compare("ult", found.ref, length.ref, "inside"), BOOL)
        hint = "indices run from 0 to the length minus 1"
        cx.require(inside, "IndexError", "index {0} is out of bounds for length {1}", index, length, hint)
    return found


def count_steps(cx: Context, start: Number, stop: Number, step: Number) -> Number:
    """The length of a range."""
    ints = cx.ints
    if step.const is None:
        backward = ints.compare("slt", step, ZERO)
        distance = ints.select(backward, ints.sub(start, stop), ints.sub(stop, start))
        step = ints.select(backward, ints.sub(ZERO, step), step)
    elif step.const < 0:
        distance, step = ints.sub(start, stop), constant(-step.const)
    else:
        distance = ints.sub(stop, start)
    steps = ints.quotient(ints.add(distance, ints.sub(step, ONE)), step)
    count = ints.max(steps, ZERO)
    return (
        count
        if count.const is not None or count.ref == steps.ref
        else ints.length(count.ref, ints.lowest(count))
    )


def resolve_slice(cx: Context, key: Slice, length: Number) -> tuple[Number, Number, Number]:
    """The first index, the number of items, and the step."""
    ints = cx.ints
    start, stop, step = (None if item == NONE else operators.integer(cx, item) for item in key.items)
    step = step or ONE
    cx.require(ints.compare("ne", step, ZERO), "ValueError", "the step of a slice cannot be zero")
    front, back = start.const if start else 0, stop.const if stop else 0
    if step.const == 1 and None not in (front, back) and (stop is None or back < 0):
        if front >= 0:  # Written so that x[1:] and x[:-1] are seen to have one length.
            return constant(front), ints.max(ints.sub(length, constant(front - back)), ZERO), ONE
        if -front <= ints.lowest(length):
            return ints.add(length, constant(front)), constant(max(back - front, 0)), ONE
    backward = ints.compare("slt", step, ZERO)
    lowest = ints.select(backward, constant(-1), ZERO)
    highest = ints.add(length, lowest)

    def clamped(bound: Number) -> Number:
        is_negative = ints.compare("slt", bound, ZERO)
        if is_negative.const is False:
            return ints.min(bound, highest)
        return ints.select(is_negative, ints.max(ints.add(bound, length), lowest), ints.min(bound, highest))

    first = clamped(start) if start else ints.select(backward, highest, lowest)
    end = clamped(stop) if stop else ints.select(backward, lowest, highest)
    return first, count_steps(cx, first, end, step), step


def expand(cx: Context, array: Array | Lazy, key: Value) -> list[Value]:
    """One entry for each axis and each new axis: an integer, a slice, None, or an array of integers."""
    given = key.items if isinstance(key, Tuple) and key.type is tuple else (key,)
    parts = [p if isinstance(p, Slice) or p in (NONE, _ELLIPSIS) else operators.operand(cx, p) for p in given]
    spare = len(array.shape) - sum(map(_axes_used, parts))
    if spare < 0 or parts.count(_ELLIPSIS) > 1:
        raise cx.refusal(f"there are too many indices for a {len(array.shape)}-D array", "check its shape")
    entries: list[Value] = []
    for part in parts if _ELLIPSIS in parts else [*parts, _ELLIPSIS]:
        if part == _ELLIPSIS:
            entries += [EVERYTHING] * spare
        elif isinstance(part, Array | Lazy) and part.dtype == BOOL:
            for m, n in zip(part.shape, array.shape[len(entries) - entries.count(NONE) :], strict=False):
                message = "a mask of length {0} does not fit an axis of length {1}"
                cx.require(cx.ints.compare("eq", m, n), "IndexError", message, m, n)
            entries += cast(Tuple, cx.apply(np.nonzero, part)).items
        elif isinstance(part, Array | Lazy) and part.dtype.kind in "fc":
            raise cx.refusal("an array of floats cannot be an index", "convert it with .astype(int)")
        elif isinstance(part, Number) and part.dtype == BOOL:
            raise cx.refusal("a single boolean cannot index an array", "convert it with int(...)")
        else:
            entries.append(operators.integer(cx, part) if isinstance(part, Number) else part)
    return entries


def _axes_used(part: Value) -> int:
    is_mask = isinstance(part, Array | Lazy) and part.dtype == BOOL
    return len(cast(Array, part).shape) if is_mask else int(part not in (NONE, _ELLIPSIS))


def is_basic(entries: list[Value]) -> bool:
    return not any(isinstance(entry, Array | Lazy) for entry in entries)


@dataclass(frozen=True)
class Selection:
    """Some elements of an array: their shape, and where each of them is."""

    shape: Index
    locate: Callable[[Index], Index]
    steps: tuple[tuple[int, Number] | None, ...]  # For each axis of a view: which it runs along, how fast.


def select(cx: Context, array: Array | Lazy, entries: list[Value]) -> Selection:
    ints, trusted = cx.ints, cx.in_library
    starts: list[Number] = []
    shape: list[Number] = []
    steps: list[tuple[int, Number] | None] = []
    gathered: dict[int, Array | Lazy] = {}
    for entry in entries:
        axis = len(starts)
        if entry == NONE:
            shape.append(ONE)
            steps.append(None)
        elif isinstance(entry, Slice):
            start, count, step = resolve_slice(cx, entry, array.shape[axis])
            starts.append(start)
            shape.append(count)
            steps.append((axis, step))
        elif isinstance(entry, Number):
            starts.append(position(cx, entry, array.shape[axis]))
        else:
            starts.append(ZERO)
            gathered[axis] = cast(Array | Lazy, entry)
    common = arrays.broadcast_shape(cx, [(), *(indices.shape for indices in gathered.values())])
    getters = {axis: arrays.stretched(cx, indices, common).element for axis, indices in gathered.items()}
    # The axes of the index arrays stand where those do, or come first if a slice lies between them.
    picks = [k for k, entry in enumerate(entries) if isinstance(entry, arrays.Operand)]
    at = picks[0] if picks and picks[-1] - picks[0] < len(picks) else 0

    def locate(index: Index) -> Index:
        found = list(starts)
        for along, i in zip(steps, index[:at] + index[at + len(common) :], strict=True):
            if along:
                found[along[0]] = ints.add(starts[along[0]], ints.mul(i, along[1]))
        for axis, get in getters.items():
            chosen = scalars.convert(cx, get(index[at : at + len(common)]), INT)
            found[axis] = position(cx, chosen, array.shape[axis], trusted=trusted)
        return tuple(found)

    return Selection((*shape[:at], *common, *shape[at:]), locate, tuple(steps))


def view(cx: Context, array: Array, selection: Selection) -> Array:
    # The start of an empty view may lie outside the array.
    data = arrays.address(cx, array, selection.locate((ZERO,) * len(selection.shape)), inbounds=False)
    real = [(n, *along) for n, along in zip(selection.shape, selection.steps, strict=True) if along]
    trailing = range(len(array.shape) - len(real), len(array.shape))
    if array.strides is None and all(
        axis == wanted and step.const == 1 and (k == 0 or cx.ints.same(n, array.shape[axis]))
        for k, ((n, axis, step), wanted) in enumerate(zip(real, trailing, strict=True))
    ):
        return replace(array, data=data, shape=selection.shape)
    old = arrays.strides_of(cx, array)
    strides = tuple(cx.ints.mul(old[along[0]], along[1]) if along else ZERO for along in selection.steps)
    return replace(array, data=data, shape=selection.shape, strides=None if strides == (ONE,) else strides)


def get(cx: Context, array: Array | Lazy, entries: list[Value]) -> arrays.Operand:
    selection = select(cx, array, entries)
    if not selection.shape:
        return arrays.element(cx, array, selection.locate(()))
    if isinstance(array, Array) and is_basic(entries):
        return view(cx, array, selection)
    if is_basic(entries):
        axes = [along[0] if along and along[1].const == 1 else None for along in selection.steps]
        return arrays.rearranged(cx, array, selection.shape, selection.locate, axes)
    picked = arrays.rearranged(cx, array, selection.shape, selection.locate)
    return replace(
        picked, element=arrays.located(cx, array.dtype, picked.element), scattered=(array, *entries)
    )
