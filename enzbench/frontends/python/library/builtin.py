"""The built-in functions that work on the structure of values, and so run while compiling."""

import functools
from dataclasses import replace

import numpy as np

from enzbench.frontends.python.calls.registry import primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.custom import stop_gradient
from enzbench.frontends.python.prange import prange
from enzbench.frontends.python.statements import loops
from enzbench.frontends.python.types.shapes import MAX_UNROLLED
from enzbench.frontends.python.values import (
    arrays,
    boxes,
    classes,
    lists,
    objects,
    operators,
    scalars,
    sequences,
)
from enzbench.frontends.python.values.class_doubts import require_one_answer
from enzbench.frontends.python.values.model import (
    FALSE,
    NONE,
    ONE,
    ZERO,
    Array,
    Closure,
    Generator,
    Known,
    Lazy,
    List,
    Number,
    Partial,
    Range,
    Reference,
    Sequence,
    Slice,
    Stream,
    Tuple,
    Value,
    constant,
    in_words,
)


@primitive(len)
def length(cx: Context, value: Value) -> Value:
    value = cx.definite(value)
    if own := classes.special(cx, value, "__len__"):
        return own
    if isinstance(value, Number):
        raise cx.refusal(
            f"{in_words(value)} has no length", "pass an array, or annotate the parameter as np.ndarray"
        )
    return value.shape[0] if isinstance(value, Lazy) else sequences.as_sequence(cx, value).length()


@primitive(range)
def range_(cx: Context, first: Value, stop: Value | None = None, step: Value = ONE) -> Value:
    bounds = [operators.integer(cx, end) for end in ((first, stop, step) if stop else (ZERO, first, step))]
    cx.require(cx.ints.compare("ne", bounds[2], ZERO), "ValueError", "the step of a range cannot be zero")
    return Range(tuple(bounds))


@primitive(prange, "numba.prange")
def prange_(cx: Context, first: Value, stop: Value | None = None, step: Value = ONE) -> Value:
    return Range(range_.lower(cx, first, stop, step).items, is_parallel=True)


@primitive(slice)
def slice_(cx: Context, first: Value, stop: Value | None = None, step: Value = NONE) -> Value:
    return Slice((first, stop, step) if stop else (NONE, first, NONE))


def _fixed(cx: Context, value: Value) -> tuple[Value, ...] | None:
    if isinstance(value, Generator):
        return loops.fixed_comprehension(cx, value)
    return sequences.fixed_items(cx, sequences.iterated(cx, value))


@primitive(zip)
def zip_(cx: Context, *iterables: Value, strict: Value = FALSE) -> Value:
    iterables = tuple(cx.apply(list, it) if isinstance(it, Generator) else it for it in iterables)
    columns = [sequences.as_sequence(cx, iterable) for iterable in iterables]
    lengths = [column.length() for column in columns]
    for other in lengths[1:] if operators.fixed(cx, strict, "`strict`") else ():
        message = "zip was given lengths {0} and {1}"
        cx.require(cx.ints.compare("eq", lengths[0], other), "ValueError", message, lengths[0], other)
    if all(_fixed(cx, iterable) is not None for iterable in iterables):
        return Tuple(tuple(map(Tuple, zip(*(sequences.unpack(cx, it) for it in iterables), strict=False))))
    fixed = (_fixed(cx, iterable) for iterable in iterables)
    if counts := [len(items) for items in fixed if items and not sequences.are_alike(cx, items)]:
        # Names or layers need a copy of the loop's body each, so the other columns must last as long.
        count = min(counts + [n.const for n in lengths if n.const is not None])
        for length in lengths:
            message, hint = "zip is given {0} items to go with {1} of different kinds", "give each as many"
            cx.require(
                cx.ints.compare("sle", constant(count), length),
                "ValueError",
                message,
                length,
                constant(count),
                hint,
            )
        return Tuple(
            tuple(Tuple(tuple(column.item(constant(k)) for column in columns)) for k in range(count))
        )
    return Sequence(
        lambda: functools.reduce(cx.ints.min, [column.length() for column in columns]),
        lambda i: Tuple(tuple(column.item(i) for column in columns)),
        tuple(columns),
    )


@primitive(enumerate)
def enumerate_(cx: Context, iterable: Value, start: Value = ZERO) -> Value:
    first = operators.integer(cx, start)
    if (items := _fixed(cx, iterable)) is not None:
        return Tuple(tuple(Tuple((cx.ints.add(first, constant(k)), item)) for k, item in enumerate(items)))
    inner = sequences.as_sequence(cx, iterable)
    return replace(inner, item=lambda i: Tuple((cx.ints.add(i, first), inner.item(i))))


@primitive(reversed)
def reversed_(cx: Context, sequence: Value) -> Value:
    if (items := _fixed(cx, sequence)) is not None:
        return Tuple(items[::-1])
    if isinstance(sequence, Range) and sequences.bounds_of(cx, sequence)[2].const == 1:
        start, stop, _ = sequences.bounds_of(cx, sequence)
        return Range((cx.ints.sub(stop, ONE), cx.ints.sub(start, ONE), constant(-1)))
    inner = sequences.as_sequence(cx, sequence)
    count = inner.length()
    last = cx.ints.sub(count, ONE)
    return Sequence(lambda: count, lambda i: inner.item(cx.ints.sub(last, i)), inner.sources)


@primitive(tuple)
def tuple_(cx: Context, iterable: Value = Tuple(())) -> Value:  # noqa: B008
    """A tuple whose length is not known when compiling is a list."""
    if isinstance(iterable, Generator) and isinstance(iterable.first, Range):
        count = sequences.as_sequence(cx, iterable.first).length().const
        if count is not None and count <= MAX_UNROLLED:
            iterable = replace(iterable, first=Tuple(sequences.unpack(cx, iterable.first)))
    if (items := _fixed(cx, iterable)) is not None:
        return Tuple(items)
    if (
        not isinstance(iterable, Generator)
        and (sequences.as_sequence(cx, iterable).length().const or 99) <= MAX_UNROLLED
    ):
        return Tuple(sequences.unpack(cx, arrays.settled(cx, iterable)))
    if not cx.in_library:
        cx.unit.lessons.hidden_classes.add(tuple)
    return cx.apply("collect", iterable)


@primitive(list, "list.copy")
def list_(cx: Context, iterable: Value = Tuple(())) -> Value:  # noqa: B008
    if (items := _fixed(cx, iterable)) is not None:
        return lists.display(cx, items, cx.path)
    return cx.apply("collect", iterable)


@primitive("list.append")
def append(cx: Context, items: List, value: Value) -> None:
    lists.append(cx, items, value)


@primitive()
def shorten(cx: Context, items: List, count: Number) -> None:
    lists.set_length(cx, items, count)


@primitive(isinstance)
def isinstance_(cx: Context, value: Value, wanted: Value) -> Value:
    if not cx.in_library:
        require_one_answer(cx, value, operators.fixed(cx, wanted, "a class"))
    match cx.definite(value) if wanted != Known(type(None)) else value:
        case Number() if boxes.is_box(value) and not cx.in_library:
            found: type = np.ndarray
        case Number(_, dtype, weak):
            found = type(dtype.type(0).item()) if weak else dtype.type
        case List() | Array(is_list=True):
            found = list
        case Array() | Lazy():
            found = np.ndarray
        case Tuple() as group:
            found = group.python_class
        case Reference(type=found):
            pass
        case Stream():
            found = np.random.Generator
        case Known(known):
            found = type(known)
        case other:
            found = range if isinstance(other, Range) else slice if isinstance(other, Slice) else object
    return constant(issubclass(found, operators.fixed(cx, wanted, "a class")))


@primitive(callable)
def callable_(cx: Context, value: Value) -> Value:
    return constant(
        isinstance(value, Closure | Partial)
        or classes.has_special(value, "__call__")
        or (isinstance(value, Known) and callable(value.value))
    )


@primitive(functools.partial)
def partial(cx: Context, function: Value, *args: Value, **keywords: Value) -> Value:
    return Partial(
        tuple(arrays.settled(cx, value) for value in (function, *args, *keywords.values())), tuple(keywords)
    )


@primitive(stop_gradient)
def stopped(cx: Context, x: Value) -> Value:
    x = cx.definite(x)
    if isinstance(x, Tuple | Reference):
        return objects.cloned(cx, x, lambda leaf: arrays.settled(cx, stopped.lower(cx, leaf)))
    if isinstance(x, Known):
        return x
    result = arrays.mapped(cx, lambda n: scalars.stop_gradient(cx, n), [operators.operand(cx, x)])
    if isinstance(x, Array) and x.is_list and not x.is_global and isinstance(result, Lazy):
        return replace(arrays.copy(cx, result), is_list=True)
    return result
