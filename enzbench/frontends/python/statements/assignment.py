"""Writing into arrays. As in NumPy, the right side counts as read before anything is written."""

from enzbench.analysis.indices import address
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.statements import flow
from enzbench.frontends.python.types.shapes import BOOL, LONG, UNROLLED
from enzbench.frontends.python.values import arrays, indexing, layouts, operators
from enzbench.frontends.python.values.arrays import Operand
from enzbench.frontends.python.values.heap import are_distinct
from enzbench.frontends.python.values.model import (
    FALSE,
    NONE,
    ONE,
    TRUE,
    ZERO,
    Array,
    Index,
    Lazy,
    Number,
    Value,
    parts,
)
from enzbench.ir import core as ir


def put(cx: Context, array: Array, entries: list[Value], value: Value) -> None:
    """`array[entries] = value`"""
    if array.is_global:
        raise cx.refusal("a global list cannot be changed", "make it a NumPy array")
    source = operators.operand(cx, value)
    is_whole = isinstance(source, Number) and source.const is not None and source.const % 1 == 0
    cx.note_write(array.owner, has_fractions=source.dtype.kind in "fc" and not is_whole)
    if indexing.is_basic(entries):
        selection = indexing.select(cx, array, entries)
        if selection.shape:
            fill(cx, indexing.view(cx, array, selection), source)
        else:
            arrays.store(cx, array, selection.locate(()), arrays.element(cx, _fitted(cx, source, ()), ()))
        return

    def private(read: Value) -> Value:
        touches = any(isinstance(p, Array) and not are_distinct(p.owner, array.owner) for p in parts(read))
        return arrays.copy(cx, read) if touches and isinstance(read, Array | Lazy) else read

    selection = indexing.select(cx, array, [private(entry) for entry in entries])
    source = _fitted(cx, operators.operand(cx, private(source)), selection.shape)
    get = arrays.stretched(cx, source, selection.shape).element
    arrays.for_each(
        cx, selection.shape, lambda index: arrays.store(cx, array, selection.locate(index), get(index))
    )


def fill(cx: Context, target: Array, source: Operand) -> None:
    """`target[...] = source`, through a temporary only if the two overlap."""
    cx.note_write(target.owner)
    source = _fitted(cx, source, target.shape)
    if isinstance(source, Array) and _same_view(cx, source, target):
        return

    def write(overlaps: bool) -> Value:
        read = arrays.copy(cx, source) if overlaps and not isinstance(source, Number) else source
        arrays.write(cx, target, read)
        return NONE

    flow.choose(cx, _overlaps(cx, target, source), write)


def _fitted(cx: Context, source: Operand, shape: Index) -> Operand:
    """Checks that a value can be broadcast to a shape, and strips any extra axes of length 1."""
    if isinstance(source, Number):
        return source
    ints, extra = cx.ints, max(len(source.shape) - len(shape), 0)
    for m, n in zip(reversed(source.shape), [*reversed(shape), *[ONE] * extra], strict=False):
        if not ints.same(m, n):
            layouts.want(cx)
            fits = ints.either(ints.compare("eq", m, n), ints.compare("eq", m, ONE))
            message = "an array of length {0} cannot be broadcast into one of length {1}"
            cx.require(fits, "ValueError", message, m, n, "check the shapes of the two sides")
    return (
        indexing.get(cx, source, [*[ZERO] * extra, *[indexing.EVERYTHING] * len(shape)]) if extra else source
    )


def _same_view(cx: Context, a: Array, b: Array) -> bool:
    sizes = [(*array.shape, *(array.strides or ())) for array in (a, b)]
    return (
        a.data == b.data
        and a.dtype == b.dtype
        and len(a.shape) == len(b.shape)
        and len(sizes[0]) == len(sizes[1])
        and all(map(cx.ints.same, *sizes))
    )


def _overlaps(cx: Context, target: Array, source: Operand) -> Number:
    """Whether writing an element may change one that is read later."""
    if isinstance(source, Number):
        return FALSE
    aligned, scattered = (source.aligned, source.scattered) if isinstance(source, Lazy) else ((source,), ())
    read = [array for array in aligned if not _same_view(cx, array, target)]
    read += [part for value in scattered for part in parts(value) if isinstance(part, Array)]
    read = [array for array in dict.fromkeys(read) if not are_distinct(array.owner, target.owner)]
    if not read:
        return FALSE
    size = cx.ints.product(target.shape).const
    if size is not None and size <= UNROLLED:
        return TRUE  # The temporary lives in registers.
    if any(_is_shifted(array, target) for array in read):
        return TRUE  # A second loop, for when they do not overlap, would hardly ever run.
    overlaps, (start, end) = FALSE, _extent(cx, target)
    for array in read:
        low, high = _extent(cx, array)
        tests = (cx.code.compare("ule", a, b, "before") for a, b in ((low, end), (start, high)))
        overlaps = cx.ints.either(overlaps, cx.ints.both(*(Number(test, BOOL) for test in tests)))
    return overlaps


def _is_shifted(a: Array, b: Array) -> bool:
    """Whether two views start a few elements apart, as those of a stencil do."""
    (first, start), (second, other_start) = address(a.data), address(b.data)
    distance = (start - other_start).number
    return first is second and distance is not None and 0 < abs(distance) < LONG * a.dtype.itemsize


def _extent(cx: Context, array: Array) -> tuple[ir.Value, ir.Value]:
    """The addresses of the lowest and of the highest element."""
    ints = cx.ints
    lasts = [ints.sub(n, ONE) for n in array.shape]
    falls = [ints.compare("slt", stride, ZERO) for stride in array.strides or [ONE] * len(lasts)]
    lowest = tuple(ints.select(down, last, ZERO) for down, last in zip(falls, lasts, strict=True))
    highest = tuple(ints.select(down, ZERO, last) for down, last in zip(falls, lasts, strict=True))
    low = arrays.address(cx, array, lowest, inbounds=False)
    return low, arrays.cells(cx, array, highest, inbounds=False)[-1]
