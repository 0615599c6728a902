"""Sums and their kin, along any axes. The loops follow the operand's memory, whichever axes remain."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.values import arrays, layouts, traversal
from enzbench.frontends.python.values.arrays import Operand
from enzbench.frontends.python.values.model import ZERO, Array, Index, Lazy, Number, constant
from enzbench.frontends.python.values.traversal import Totals

Combine = Callable[[Number, Number], Number]  # A total and an element give a total of the same type.


def reduced(cx: Context, combine: Combine, start: Number, value: Operand, gone: Sequence[int]) -> Operand:
    """Combines the elements along the axes in `gone`, in no particular order."""
    if isinstance(value, Number):
        return combine(start, value)
    if len(value.shape) > 1:
        layouts.want(cx)
    value = arrays.as_lazy(cx, value)
    if len(gone) == len(value.shape):
        value = traversal.in_one_row(cx, value)
    reduction = _Reduction(cx, combine, start, value, gone)
    if not reduction.kept:
        return reduction.total(())
    if traversal.is_short(tuple(value.shape[axis] for axis in gone)):
        return reduction.unrolled()
    if traversal.is_short(value.shape[-1:]) and reduction.order[-1] not in gone:
        return reduction.side_by_side() if reduction.order[-2] in gone else reduction.in_place()
    return reduction.one_by_one() if reduction.order[-1] in gone else reduction.in_place()


class _Reduction:
    def __init__(
        self, cx: Context, combine: Combine, start: Number, value: Lazy, gone: Sequence[int]
    ) -> None:
        self.cx, self.combine, self.start, self.value = cx, combine, start, value
        self.order = traversal.loop_order(value.shape, traversal.runs_of(value))
        self.gone = [axis for axis in self.order if axis in gone]
        self.kept = [axis for axis in range(len(value.shape)) if axis not in gone]
        self.shape = tuple(value.shape[axis] for axis in self.kept)

    def _first(self, at: Index) -> Index:
        """The first element that goes into one total."""
        given = dict(zip(self.kept, at, strict=True))
        return tuple(given.get(axis, ZERO) for axis in range(len(self.value.shape)))

    def total(self, at: Index) -> Number:
        def step(_: Index, element: Number, totals: Totals) -> Totals:
            return (self.combine(totals[0], element),)

        return traversal.fold_elements(self.cx, self.value, self.gone, (self.start,), step, self._first(at))[
            0
        ]

    def unrolled(self) -> Lazy:
        """A few terms are just an expression, so the loop that is vectorised will be one around them."""
        made = arrays.lazy(self.cx, self.shape, self.total, lambda: self.start)
        return replace(made, scattered=(self.value,))

    def one_by_one(self) -> Array:
        return arrays.copy(self.cx, self.unrolled())

    def side_by_side(self) -> Array:
        """A few totals, such as one for each coordinate, are carried through one loop."""
        cx, result = self.cx, arrays.new_array(self.cx, self.shape, self.start.dtype)
        last = self.shape[-1].const

        def step(index: Index, element: Number, totals: Totals) -> Totals:
            k = index[-1].const
            return (*totals[:k], self.combine(totals[k], element), *totals[k + 1 :])

        def row(outer: Index) -> None:
            axes, first = [*self.gone, self.kept[-1]], self._first((*outer, ZERO))
            totals = traversal.fold_elements(cx, self.value, axes, (self.start,) * last, step, first)
            for k, total in enumerate(totals):
                arrays.store(cx, result, (*outer, constant(k)), total)

        arrays.for_each(cx, self.shape[:-1], row)
        return result

    def in_place(self) -> Array:
        """Row after row goes into the result, so that no loop walks down a column."""
        cx, start = self.cx, self.start
        result = arrays.new_array(cx, self.shape, start.dtype, zeroed=start.const == 0)
        if start.const != 0:
            arrays.write(cx, result, start)

        def step(index: Index, element: Number, _: Totals) -> Totals:
            at = tuple(index[axis] for axis in self.kept)
            arrays.store(cx, result, at, self.combine(arrays.element(cx, result, at), element))
            return ()

        traversal.fold_elements(cx, self.value, self.order, (), step)
        return result
