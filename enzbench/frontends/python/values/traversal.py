"""Loops over the elements of an array, in the order that suits its memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.types.shapes import UNROLLED
from enzbench.frontends.python.values.model import ONE, Array, Index, Interior, Lazy, Number, constant

Totals = tuple[Number, ...]  # What a loop carries from one iteration to the next.
Step = Callable[[Index, Totals], Totals]


def is_short(shape: Index) -> bool:
    """Whether it has so few elements that they get no loop."""
    return 0 < prod(UNROLLED + 1 if n.const is None else n.const for n in shape) <= UNROLLED


def runs_of(value: Array | Lazy) -> tuple[int, ...]:
    """For each axis, how many of the arrays that are read have their neighbours in memory along it."""
    if isinstance(value, Lazy):
        return value.runs or (0,) * len(value.shape)
    if value.strides is not None:
        return tuple(int(stride.const in (1, -1)) for stride in value.strides)
    last = max((axis for axis, n in enumerate(value.shape) if n.const != 1), default=None)
    return tuple(int(axis == last) for axis in range(len(value.shape)))


def loop_order(shape: Index, runs: Sequence[int]) -> list[int]:
    """The axes from the outermost loop inwards. The innermost runs through memory, or is unrolled."""
    axes = list(range(len(shape)))
    if axes and not is_short(shape[-1:]):
        axes.append(axes.pop(max(reversed(axes), key=runs.__getitem__)))
    return axes


def in_one_row(cx: Context, value: Lazy) -> Lazy:
    """One long loop vectorises better than a nest. Without `fuse`, a report shows one for each axis."""
    if not (value.is_packed and value.shape and cx.unit.options.fuse):
        return value
    return replace(value, shape=(*[ONE] * len(value.shape[1:]), cx.ints.product(value.shape)), runs=())


def fold(cx: Context, shape: Index, totals: Totals, step: Step, outer: Index = ()) -> Totals:
    """Takes a step for each index, in C order."""
    if not shape:
        return step(outer, totals)
    if shape[0].const != 1 and not is_short(shape):
        return cx.fold(shape[0], totals, lambda i, so_far: fold(cx, shape[1:], so_far, step, (*outer, i)))
    for i in range(shape[0].const):
        with cx.within(i):
            totals = fold(cx, shape[1:], totals, step, (*outer, constant(i)))
    return totals


def fold_row(
    cx: Context,
    length: Number,
    interior: Interior,
    totals: Totals,
    step: Callable[[Number, bool, Totals], Totals],
) -> Totals:
    """One loop for the interior of a row, and one for both its ends. `step` is told which it is in."""
    ints, before = cx.ints, constant(interior.before)
    ends = ints.min(length, constant(interior.before + interior.after))
    inside = ints.sub(length, ends)
    totals = cx.fold(inside, totals, lambda k, so_far: step(ints.add(k, before), True, so_far))

    def at_end(k: Number, so_far: Totals) -> Totals:
        return step(ints.select(ints.compare("slt", k, before), k, ints.add(k, inside)), False, so_far)

    return cx.fold(ends, totals, at_end)


def fold_elements(
    cx: Context,
    value: Lazy,
    axes: Sequence[int],
    totals: Totals,
    step: Callable[[Index, Number, Totals], Totals],
    start: Index | None = None,
) -> Totals:
    """Takes a step for each element along `axes`, outermost first. `start` has its place on the others."""

    def index_of(along: Index) -> Index:
        given = dict(zip(axes, along, strict=True))
        return tuple(given.get(axis, other) for axis, other in enumerate(start or (ONE,) * len(axes)))

    def visit(along: Index, so_far: Totals, element: Callable[[Index], Number] = value.element) -> Totals:
        index = index_of(along)
        return step(index, element(index), so_far)

    shape, interior = tuple(value.shape[axis] for axis in axes), value.interior
    if not interior or list(axes[-1:]) != [len(value.shape) - 1] or is_short(shape[-1:]):
        return fold(cx, shape, totals, visit)

    def row(outer: Index, so_far: Totals) -> Totals:
        def item(i: Number, is_inside: bool, so_far: Totals) -> Totals:
            return visit((*outer, i), so_far, interior.element if is_inside else value.element)

        return fold_row(cx, shape[-1], interior, so_far, item)

    return fold(cx, shape[:-1], totals, row)
