"""Arrays in memory, and lazy ones: an elementwise expression becomes one loop where it is consumed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.types.shapes import BOOL, COMPLEX, FLOAT, INT
from enzbench.frontends.python.values import layouts, scalars, traversal
from enzbench.frontends.python.values.model import (
    ONE,
    ZERO,
    Array,
    DType,
    Index,
    Interior,
    Lazy,
    Number,
    Value,
    components,
    constant,
    ir_type,
    paired,
    part_type,
    sample,
    zero,
)
from enzbench.ir import core as ir
from enzbench.ir.types import I8, PTR, Type

Operand = Number | Array | Lazy


def stored_type(dtype: DType) -> Type:
    return I8 if dtype == BOOL else ir_type(dtype)


def shape_of(value: Operand) -> Index:
    return () if isinstance(value, Number) else value.shape


def strides_of(cx: Context, array: Array) -> Index:
    if array.strides is not None:
        return array.strides
    return tuple(cx.ints.product(array.shape[axis + 1 :]) for axis in range(len(array.shape)))


def offset_of(cx: Context, array: Array, index: Index) -> Number:
    ints, offset = cx.ints, ZERO
    for axis, i in enumerate(index):
        if array.strides is None:
            offset = ints.add(ints.mul(offset, array.shape[axis]), i)
        else:
            offset = ints.add(offset, ints.mul(i, array.strides[axis]))
    return offset


def address(cx: Context, array: Array, index: Index, *, inbounds: bool = True) -> ir.Value:
    offset = offset_of(cx, array, index)
    if offset.const == 0:
        return array.data
    return step(cx, array.data, offset, stored_type(array.dtype), "at", inbounds=inbounds)


def cells(cx: Context, array: Array, index: Index, *, inbounds: bool = True) -> list[ir.Value]:
    """The address of each component of an element."""
    first = address(cx, array, index, inbounds=inbounds)
    if array.dtype.kind != "c":
        return [first]
    return [first, step(cx, first, ONE, ir_type(part_type(array.dtype)), "imag", inbounds=inbounds)]


def step(
    cx: Context, pointer: ir.Value, count: Number, element: Type, name: str, *, inbounds: bool = True
) -> ir.Value:
    """The address that is `count` elements further on."""
    flags = ("inbounds",) * inbounds
    return cx.code.op("gep", pointer, count.ref, type=PTR, name=name, element=element, flags=flags)


def element(cx: Context, value: Operand, index: Index) -> Number:
    if isinstance(value, Number):
        return value
    if isinstance(value, Lazy):
        return value.element(index)
    dtype, weak = part_type(value.dtype), value.is_list and value.dtype in (BOOL, INT, FLOAT, COMPLEX)
    refs = [cx.code.load(cell, stored_type(dtype), "item") for cell in cells(cx, value, index)]
    if value.dtype.kind == "c":
        return paired(*(Number(ref, dtype, weak) for ref in refs))
    return Number(cx.code.compare("ne", refs[0], zero(I8), "item") if dtype == BOOL else refs[0], dtype, weak)


def store(cx: Context, array: Array, index: Index, n: Number) -> None:
    parts = components(scalars.convert(cx, n, array.dtype))
    refs = [cx.code.cast("zext", part.ref, stored_type(part.dtype), "byte") for part in parts]
    for ref, cell in zip(refs, cells(cx, array, index), strict=True):
        cx.code.store(ref, cell)


def part(cx: Context, value: Operand, which: int) -> Operand:
    """The real part (0) or the imaginary part (1) of what is complex. That of an array is a view."""
    if not isinstance(value, Array):
        found = mapped(cx, lambda z: components(z)[which], [value])
        return found if isinstance(value, Number) else replace(cast(Lazy, found), on_storing=value.on_storing)
    data = cells(cx, value, (ZERO,) * len(value.shape), inbounds=False)[which]
    strides = tuple(cx.ints.mul(stride, constant(2)) for stride in strides_of(cx, value))
    return replace(value, data=data, dtype=part_type(value.dtype), strides=strides or None)


def new_array(cx: Context, shape: Index, dtype: DType, *, zeroed: bool = False) -> Array:
    owner = cx.allocate(cx.ints.product((*shape, constant(dtype.itemsize))), zeroed=zeroed)
    return Array(owner.ref, dtype, shape, None, owner)


def for_each(cx: Context, shape: Index, body: Callable[[Index], object]) -> None:
    def step(index: Index, nothing: traversal.Totals) -> traversal.Totals:
        body(index)
        return nothing

    traversal.fold(cx, shape, (), step)


def write(cx: Context, target: Array, source: Operand) -> None:
    """`target[...] = source`, which fits it and does not overlap it."""
    if len(target.shape) > 1:
        layouts.want(cx)
    source = stretched(cx, source, target.shape)
    runs = [sum(pair) for pair in zip(traversal.runs_of(target), traversal.runs_of(source), strict=True)]

    def step(index: Index, n: Number, nothing: traversal.Totals) -> traversal.Totals:
        store(cx, target, index, n)
        return nothing

    if target.strides is None:
        source = traversal.in_one_row(cx, source)
    traversal.fold_elements(cx, source, traversal.loop_order(source.shape, runs), (), step)


def copy(cx: Context, value: Array | Lazy, dtype: DType | None = None) -> Array:
    source, consumer = as_lazy(cx, value), cx.code.place
    for tell in source.on_storing:
        tell()
    cx.code.place = source.place or consumer
    result = new_array(cx, value.shape, dtype or value.dtype)
    write(cx, result, source)
    cx.code.place = consumer
    return result


def in_memory(cx: Context, value: Array | Lazy) -> Array:
    return copy(cx, value) if isinstance(value, Lazy) else value


def settled(cx: Context, value: Value) -> Value:
    """A value that no longer depends on what happens to the arrays that it was computed from."""
    return copy(cx, value) if isinstance(value, Lazy) else value


def as_array(array: Array) -> Array:
    """The same memory, even if it is a list in Python."""
    return replace(array, is_list=False, may_be_list=False) if array.is_list or array.may_be_list else array


def broadcast_shape(cx: Context, shapes: Sequence[Index]) -> Index:
    ints = cx.ints
    result = [*max(shapes, key=len)]
    for shape in shapes:
        for axis in range(-len(shape), 0):
            m, n = result[axis], shape[axis]
            if m.const == 1:
                result[axis] = n
            elif n.const != 1 and not ints.same(m, n):
                layouts.want(cx)
                m_is_one, n_is_one = ints.compare("eq", m, ONE), ints.compare("eq", n, ONE)
                fits = ints.either(ints.compare("eq", m, n), ints.either(m_is_one, n_is_one))
                message = "arrays of lengths {0} and {1} cannot be broadcast together"
                cx.require(
                    fits, "ValueError", message, m, n, "along each axis they must be equal, or one be 1"
                )
                result[axis] = _wider(cx, m, n, m_is_one)
    return tuple(result)


def _wider(cx: Context, m: Number, n: Number, m_is_one: Number) -> Number:
    """The length to which two that fit are broadcast."""
    if n.const is not None or (m_is_one.const is None and cx.ints.lowest(n) > 1):
        return n
    return cx.ints.select(m_is_one, n, m)


def _stride(cx: Context, own: Number, length: Number) -> Number:
    """How fast an index moves along an axis that is broadcast to a length: 1, or 0 if it is stretched."""
    ints = cx.ints
    if own.const is not None:
        return constant(int(own.const != 1))
    if ints.lowest(own) > 1 or ints.same(own, length):
        return ONE
    # LLVM gives a loop one more copy for every `select`, but only tests that strides are 1.
    return ints.length(ints.sub(ONE, ints.min(ints.sub(length, own), ONE)).ref)


def as_lazy(cx: Context, value: Operand) -> Lazy:
    if isinstance(value, Number):
        return Lazy(value.dtype, (), lambda _: value)
    if isinstance(value, Lazy):
        return value
    at, runs = partial(element, cx, value), traversal.runs_of(value)
    return Lazy(value.dtype, value.shape, at, (value,), runs=runs, is_packed=value.strides is None)


def stretched(cx: Context, operand: Operand, shape: Index) -> Lazy:
    """An operand, broadcast to a shape that is known to fit."""
    value, extra = as_lazy(cx, operand), len(shape) - len(shape_of(operand))
    strides = [_stride(cx, m, n) for m, n in zip(value.shape, shape[extra:], strict=True)]
    axes = [None] * extra + [axis if stride.const == 1 else None for axis, stride in enumerate(strides)]
    made = rearranged(cx, value, shape, lambda index: tuple(map(cx.ints.mul, index[extra:], strides)), axes)
    is_packed = isinstance(operand, Number) or (value.is_packed and None not in axes)
    return replace(made, aligned=value.aligned, scattered=value.scattered, is_packed=is_packed)


def mapped(cx: Context, function: Callable[..., Number], operands: Sequence[Operand]) -> Number | Lazy:
    """Applies a function of numbers elementwise, with broadcasting."""
    if all(isinstance(operand, Number) for operand in operands):
        return function(*operands)
    shape = broadcast_shape(cx, [shape_of(operand) for operand in operands])
    samples = [x if isinstance(x, Number) else sample(x.dtype) for x in operands]
    full = [stretched(cx, _computed_once(cx, operand, shape), shape) for operand in operands]
    made = lazy(
        cx, shape, lambda index: function(*[x.element(index) for x in full]), lambda: function(*samples)
    )
    interior = None
    if interiors := [x.interior for x in full if x.interior]:
        inside = located(
            cx, made.dtype, lambda index: function(*[(x.interior or x).element(index) for x in full])
        )
        interior = Interior(max(i.before for i in interiors), max(i.after for i in interiors), inside)
    return replace(
        made,
        aligned=tuple(dict.fromkeys(array for x in full for array in x.aligned)),
        scattered=tuple({id(value): value for x in full for value in x.scattered}.values()),
        runs=tuple(map(sum, zip(*(x.runs for x in full), strict=True))),
        interior=interior,
        is_packed=all(x.is_packed for x in full),
    )


def _computed_once(cx: Context, operand: Operand, shape: Index) -> Operand:
    if isinstance(operand, Lazy) and _repeats(operand.shape, shape):
        return copy(cx, replace(operand, on_storing=()))  # The copy is only read.
    return operand


def _repeats(own: Index, shape: Index) -> bool:
    """Whether broadcasting would certainly compute each element many times."""
    return len(own) < len(shape) or any(m.const == 1 != n.const for m, n in zip(own, shape, strict=True))


def lazy(cx: Context, shape: Index, at: Callable[[Index], Number], any_one: Callable[[], Number]) -> Lazy:
    """`any_one` computes some element. It is compiled only to learn the type, and taken back."""
    rewind = cx.mark()
    dtype = any_one().dtype
    rewind()
    return Lazy(dtype, shape, located(cx, dtype, at))


def located(cx: Context, dtype: DType, at: Callable[[Index], Number]) -> Callable[[Index], Number]:
    """Wherever an element is asked for, its code belongs to the expression that is being compiled now."""
    place = cx.code.place

    def in_place(index: Index) -> Number:
        consumer, cx.code.place = cx.code.place, place
        result = scalars.convert(cx, at(index), dtype)
        cx.code.place = consumer
        return result

    return in_place


def rearranged(
    cx: Context,
    array: Array | Lazy,
    shape: Index,
    locate: Callable[[Index], Index],
    axes: Sequence[int | None] = (),
) -> Lazy:
    """`axes` has, for each new axis, the old one that it runs along in steps of 1, if there is one."""
    value = as_lazy(cx, array)
    old, runs, interior = value.interior, traversal.runs_of(value), None
    if old and list(axes[-1:]) == [len(value.shape) - 1]:
        interior = replace(old, element=lambda index: old.element(locate(index)))
    return Lazy(
        value.dtype,
        shape,
        lambda index: value.element(locate(index)),
        scattered=(array,),
        runs=tuple(0 if axis is None else runs[axis] for axis in axes),
        interior=interior,
        on_storing=value.on_storing,
    )


def transposed(cx: Context, value: Array | Lazy, axes: Sequence[int]) -> Array | Lazy:
    if list(axes) == sorted(axes):
        return value
    shape = tuple(value.shape[axis] for axis in axes)
    if isinstance(value, Lazy):
        return rearranged(
            cx, value, shape, lambda index: tuple(index[axes.index(k)] for k in sorted(axes)), axes
        )
    strides = strides_of(cx, value)
    return replace(value, shape=shape, strides=tuple(strides[axis] for axis in axes))
