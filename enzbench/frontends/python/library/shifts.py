"""Lazy arrays that are another one moved along an axis. Only the ends of a row need a choice of index."""

from dataclasses import replace
from itertools import accumulate

from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.calls.registry import primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.values import arrays, layouts, operators, scalars, sequences, traversal
from enzbench.frontends.python.values.model import (
    NONE,
    ONE,
    ZERO,
    Array,
    Index,
    Interior,
    Known,
    Lazy,
    Number,
    Tuple,
    Value,
    constant,
)

_MOST_PARTS = 5  # An element at an end reads them all.


@primitive()
def remapped(
    cx: Context, array: Array | Lazy, axis: Number, length: Value, source: Value, shift: Value = NONE
) -> Value:
    """The lazy array whose item i along the axis is item `source(i)` of another.

    `shift` is a pair: that is item `i - shift[0]` wherever there is one, and the axis grows by `shift[1]`.
    """
    k, source = axis.const, closures.sealed(cx, source)
    shape = (*array.shape[:k], operators.integer(cx, length), *array.shape[k + 1 :])

    def locate(index: Index) -> Index:
        return (*index[:k], operators.integer(cx, cx.call(source, [index[k]])), *index[k + 1 :])

    axes = [None if own == k else own for own in range(len(shape))]
    made = replace(arrays.rearranged(cx, array, shape, locate, axes), on_storing=())
    by, growth = (
        (None, None)
        if shift == NONE
        else (operators.integer(cx, n).const for n in sequences.unpack(cx, shift))
    )
    if k < len(shape) - 1 or by is None or growth is None:
        return made
    whole = arrays.as_lazy(cx, array)
    old = whole.interior or Interior(0, 0, whole.element)
    interior = Interior(
        max(old.before + by, 0),
        max(old.after + growth - by, 0),
        lambda index: old.element((*index[:k], cx.ints.sub(index[k], constant(by)))),
    )
    return replace(made, interior=interior, runs=whole.runs)


@primitive()
def bordered(cx: Context, given: Tuple, wanted: Known) -> Value:
    """Joins vectors lazily, if one is long and the rest have a few elements each. Otherwise gives None."""
    layouts.want(cx)
    ints, parts = cx.ints, [arrays.as_lazy(cx, operators.operand(cx, part)) for part in given.items]
    parts = [part for part in parts if part.shape[0].const != 0]
    lengths = [part.shape[0] for part in parts]
    long = [k for k, n in enumerate(lengths) if not traversal.is_short((n,))]
    if len(long) != 1 or ints.lowest(lengths[long[0]]) < 1 or len(parts) > _MOST_PARTS:
        return NONE
    dtype, (middle,) = wanted.value, long
    *starts, total = accumulate(lengths, ints.add, initial=ZERO)

    def at(index: Index) -> Number:
        found = None
        for part, start, n in zip(parts, starts, lengths, strict=True):
            nearest = (
                ZERO
                if n.const == 1
                else ints.min(ints.max(ints.sub(index[0], start), ZERO), ints.sub(n, ONE))
            )
            item = scalars.convert(cx, part.element((nearest,)), dtype)
            found = scalars.select(cx, ints.compare("slt", index[0], start), found, item) if found else item
        assert found is not None
        return found

    old = parts[middle].interior or Interior(0, 0, parts[middle].element)
    interior = Interior(
        old.before + starts[middle].const,
        old.after + sum(n.const for n in lengths[middle + 1 :]),
        lambda index: scalars.convert(cx, old.element((ints.sub(index[0], starts[middle]),)), dtype),
    )
    return Lazy(dtype, (total,), at, scattered=tuple(parts), interior=interior)
