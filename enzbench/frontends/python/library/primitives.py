"""The operations on arrays that the rest of the library is built from. They run while compiling."""

from dataclasses import replace
from typing import Any

import numpy as np

from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.calls.registry import primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.reading import numba_objects
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.shapes import BOOL, FLOAT, INT, is_supported
from enzbench.frontends.python.values import arrays, indexing, lists, operators, reducing, scalars, sequences
from enzbench.frontends.python.values.model import (
    NONE,
    ZERO,
    Array,
    DType,
    Either,
    Index,
    Known,
    Lazy,
    List,
    Number,
    Tuple,
    Value,
    by_components,
    constant,
    in_words,
    sample,
)


def dtype_of(cx: Context, value: Value) -> DType:
    given = numba_objects.equivalent(operators.fixed(cx, value, "a dtype"))
    try:
        dtype: DType = np.dtype(given)
    except TypeError:
        raise cx.refusal(
            f"{given!r} is not a dtype", "use float, int, bool or one of NumPy's types"
        ) from None
    if not is_supported(dtype):
        raise cx.refusal(
            f"arrays of {dtype} are not supported",
            "use float, float32, complex, complex64, an integer type or bool",
        )
    return dtype


def _index(cx: Context, value: Value) -> Index:
    return tuple(operators.integer(cx, item) for item in sequences.unpack(cx, value))


def _array(cx: Context, value: Value) -> Array | Lazy:
    found = operators.operand(cx, value)
    if isinstance(found, Number):
        raise cx.refusal(
            "an array is needed here, not one number",
            "pass an array, or annotate the parameter as np.ndarray",
        )
    return found


@primitive()
def refuse(cx: Context, message: Known, hint: Known) -> None:
    raise cx.refusal(message.value, hint.value)


@primitive()
def operand(cx: Context, value: Value) -> Value:
    """A number or an array, which stays lazy if it is."""
    return operators.operand(cx, value)


@primitive()
def several(cx: Context, value: Value) -> Value:
    """As `operand`, but it must be an array."""
    return _array(cx, value)


@primitive()
def stored(cx: Context, value: Value) -> Value:
    """As `operand`, but in memory: for what is read many times, or after something is written."""
    return arrays.settled(cx, operators.operand(cx, value))


@primitive()
def fixed(cx: Context, value: Value, what: Known) -> Value:
    operators.fixed(cx, value, what.value)
    return value


@primitive()
def require_one_of(cx: Context, value: Value, choices: Value) -> None:
    """For an option that is a word, so that a misspelt one is never taken for the default."""
    given, known = operators.fixed(cx, value, "this option"), operators.fixed(cx, choices, "")
    if given not in known:
        raise cx.refusal(
            f"the option {given!r} is not supported here", f"use one of {', '.join(map(repr, known))}"
        )


@primitive()
def is_fixed(cx: Context, value: Value) -> Value:
    return constant(not isinstance(value, Number) or value.const is not None)


@primitive()
def unrolled(cx: Context, items: Value) -> Value:
    """A tuple, over which a loop is unrolled."""
    return Tuple(sequences.unpack(cx, items))


@primitive()
def as_shape(cx: Context, value: Value) -> Value:
    """Checks a shape that the user has given."""
    value = cx.definite(value)
    shape = (operators.integer(cx, value),) if isinstance(value, Number) else _index(cx, value)
    for n in shape:
        cx.require(cx.ints.compare("sle", ZERO, n), "ValueError", "an array cannot have length {0}", n)
    if not all(cx.ints.magnitude(n) < 2.0 ** (60 / len(shape)) for n in shape):
        size = constant(1.0)
        for n in shape:
            size = scalars.binary(cx, "mul", size, n)
        cx.require(
            scalars.compare(cx, "lt", size, constant(2.0**58)), "MemoryError", "the array is too large"
        )
    return Tuple(
        tuple(n if cx.ints.lowest(n) >= 0 else cx.ints.length(cx.ints.max(n, ZERO).ref) for n in shape)
    )


@primitive()
def allocate(cx: Context, shape: Value, dtype: Value) -> Value:
    """An array of zeros."""
    lengths = _index(cx, shape)
    if not lengths:
        return constant(0, dtype_of(cx, dtype), weak=False)
    return arrays.new_array(cx, lengths, dtype_of(cx, dtype), zeroed=True)


@primitive()
def tabulate(cx: Context, shape: Value, function: Value) -> Value:
    """The lazy array whose element at [i, j, ...] is `function(i, j, ...)`."""
    lengths, function = _index(cx, shape), closures.sealed(cx, function)

    def at(index: Index) -> Number:
        return replace(operators.number(cx, cx.call(function, index)), weak=False)

    if not lengths:
        return at(())
    made = arrays.lazy(cx, lengths, at, lambda: at(tuple(cx.ints.length(sample(INT).ref) for _ in lengths)))
    return replace(made, scattered=(function,))


@primitive()
def cast_to(cx: Context, value: Value, dtype: Value) -> Value:
    """Converts lazily. The result is never the same array."""
    wanted = dtype_of(cx, dtype)
    return arrays.mapped(cx, lambda n: scalars.convert(cx, n, wanted), [operators.operand(cx, value)])


@primitive(np.result_type, np.promote_types)
def result_type(cx: Context, *values: Value) -> Value:
    found = [v if isinstance(v, Known) else operators.operand(cx, v) for v in values]
    types = [
        (dtype_of(cx, v), False) if isinstance(v, Known) else (v.dtype, getattr(v, "weak", False))
        for v in found
    ]
    dtype, weak = types[0]
    for other, other_is_weak in types:
        dtype, weak = kinds.promoted(dtype, weak, other, other_is_weak), weak and other_is_weak
    return Known(dtype)


@primitive()
def float_type(cx: Context, *values: Value) -> Value:
    """The type in which NumPy computes with these: their own if they are floats, or complex."""
    dtype = result_type.lower(cx, *values).value
    return Known(dtype if dtype.kind in "fc" else FLOAT)


@primitive()
def sum_type(cx: Context, value: Value) -> Value:
    dtype = operators.operand(cx, value).dtype
    return Known(dtype if dtype.kind in "fc" else np.dtype(np.uint64) if dtype.kind == "u" else INT)


@primitive()
def add_in_any_order(cx: Context, total: Number, term: Number) -> Value:
    """NumPy does not sum from left to right either, and the freedom lets a sum be vectorised."""

    def add(a: Number, b: Number) -> Number:
        if a.dtype.kind != "f":
            return scalars.binary(cx, "add", a, b)
        return Number(cx.code.op("fadd", a.ref, b.ref, name="sum", flags=("reassoc",)), a.dtype, a.weak)

    return by_components(add, *scalars.common(cx, total, term))


@primitive()
def reduced(cx: Context, step: Value, start: Number, value: Value, axes: Value) -> Value:
    """Combines the elements along the axes by `step(total, element)`, in any order."""

    def combine(total: Number, element: Number) -> Number:
        return scalars.convert(cx, operators.number(cx, cx.call(step, [total, element])), start.dtype)

    gone = operators.fixed(cx, axes, "an axis")
    if len(set(gone)) < len(gone):
        raise cx.refusal("an axis is given twice", "name each axis once")
    return reducing.reduced(cx, combine, start, operators.operand(cx, value), gone)


@primitive()
def in_order(cx: Context, value: Value) -> Value:
    """The same array, whose rows `reduced` will take from left to right."""
    found = operators.operand(cx, value)
    return replace(found, interior=None) if isinstance(found, Lazy) else found


@primitive()
def permuted(cx: Context, value: Value, axes: Value) -> Value:
    array = operators.operand(cx, value)
    ndim = len(arrays.shape_of(array))
    order = [axis + ndim if axis < 0 else axis for axis in operators.fixed(cx, axes, "the order of the axes")]
    if sorted(order) != list(range(ndim)):
        raise cx.refusal(f"these axes do not fit {in_words(array)}", "name each axis once, counting from 0")
    return array if isinstance(array, Number) else arrays.transposed(cx, array, order)


@primitive()
def reshaped(cx: Context, value: Value, shape: Value) -> Value:
    """A view where NumPy makes one, and otherwise a copy. The sizes must agree."""
    given, lengths = operators.operand(cx, value), _index(cx, shape)
    if isinstance(given, Number):
        return Lazy(given.dtype, lengths, lambda _: replace(given, weak=False)) if lengths else given
    array = arrays.in_memory(cx, given)
    if not lengths:
        return arrays.element(cx, array, (ZERO,) * len(array.shape))
    if array.strides is None:
        return replace(array, shape=lengths)
    return cx.apply("strided reshape", array, Tuple(lengths))


@primitive()
def strided(cx: Context, value: Value, shape: Value, strides: Value) -> Value:
    """A view with strides that are counted in elements; None for a contiguous one."""
    steps = None if strides == NONE else _index(cx, strides)
    return replace(arrays.in_memory(cx, _array(cx, value)), shape=_index(cx, shape), strides=steps)


@primitive()
def is_contiguous(cx: Context, value: Array) -> Value:
    return constant(value.strides is None)


@primitive()
def strides_of(cx: Context, value: Array) -> Value:
    return Tuple(arrays.strides_of(cx, value))


@primitive()
def broadcast_shapes(cx: Context, *shapes: Value) -> Value:
    return Tuple(arrays.broadcast_shape(cx, [_index(cx, shape) for shape in shapes]))


@primitive()
def checked_index(cx: Context, index: Value, length: Value) -> Value:
    """The library's own subscripts are trusted; this is for an index that the user has given."""
    return indexing.position(cx, operators.integer(cx, index), operators.integer(cx, length), trusted=False)


@primitive()
def from_items(cx: Context, value: Value) -> Value:
    """The array for nested tuples of numbers, without a loop; None for anything else."""

    def flat(item: Value) -> tuple[tuple[int, ...], list[Number]] | None:
        if isinstance(item, Number):
            return (), [item]
        rows = (
            [flat(inner) for inner in item.items]
            if isinstance(item, Tuple) and operators.is_list(item)
            else [None]
        )
        found = [row for row in rows if row]
        if len(found) != len(rows):
            return None
        if len({shape for shape, _ in found}) > 1:
            raise cx.refusal("the rows of this array differ in length", "give each row as many numbers")
        return (len(found), *(found[0][0] if found else ())), [n for _, row in found for n in row]

    if not (table := flat(value)):
        return NONE
    shape, numbers = table
    dtype = np.result_type(*{n.dtype for n in numbers}) if numbers else FLOAT
    array = arrays.new_array(cx, (constant(len(numbers)),), dtype)
    for position, n in enumerate(numbers):
        arrays.store(cx, array, (constant(position),), n)
    return replace(array, shape=tuple(map(constant, shape)))


@primitive()
def sample_item(cx: Context, items: List) -> Value:
    """Of the kind that the items usually have, if some may be None or still a number."""
    found = lists.sample(cx, items)
    while isinstance(found, Either):
        found = found.usual
    return found


@primitive(np.finfo, np.iinfo)
def type_limits(cx: Context, dtype: Value) -> Value:
    found = dtype_of(cx, dtype)
    return Known(np.finfo(found) if found.kind in "fc" else np.iinfo(found))


@primitive(np.where)
def where(cx: Context, condition: Value, *choices: Value) -> Value:
    if not choices:
        return cx.apply(np.nonzero, condition)
    if len(choices) != 2:
        raise cx.refusal("np.where takes both alternatives or neither", "write np.where(condition, a, b)")

    def choose(test: Number, a: Number, b: Number) -> Number:
        return replace(scalars.select(cx, scalars.convert(cx, test, BOOL), a, b), weak=False)

    return arrays.mapped(cx, choose, [operators.operand(cx, value) for value in (condition, *choices)])


def _converter(dtype: Any) -> None:
    def lower(cx: Context, value: Value = ZERO) -> Value:
        return cx.apply(cast_to if isinstance(value, Number) else np.asarray, value, Known(dtype))

    primitive(dtype)(lower)


for _code in "dfDF?bhilqBHILQ":
    _converter(np.dtype(_code).type)


@primitive()
def present(cx: Context, value: Value) -> Value:
    """A value that is not None here, although it may be elsewhere."""
    return cx.definite(value)


@primitive()
def is_unrolled(cx: Context, value: Value) -> Value:
    """Whether it is a tuple or a list whose items are values of their own."""
    return constant(isinstance(value, Tuple))


@primitive()
def is_global_list(cx: Context, value: Value) -> Value:
    return constant(isinstance(value, Array) and value.is_list)
