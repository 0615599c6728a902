"""The rest of Python's built-in functions and methods of lists, in the Python subset."""

import functools
import math
import operator
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.custom import stop_gradient
from enzbench.frontends.python.library.builtin import shorten
from enzbench.frontends.python.library.numbers import c, select, times
from enzbench.frontends.python.library.primitives import (
    checked_index,
    present,
    refuse,
)
from enzbench.frontends.python.types.shapes import INT
from enzbench.frontends.python.values import lists, operators, scalars, sequences
from enzbench.frontends.python.values.integers import COUNT
from enzbench.frontends.python.values.model import (
    NONE,
    Number,
    Tuple,
    Value,
    constant,
)


@primitive()
def plus(cx: Context, a: Value, b: Value) -> Value:
    """`a + b`. Unlike the library's own integers, those of the user may overflow."""
    if isinstance(a, Number) and isinstance(b, Number) and a.weak and b.weak and a.dtype == b.dtype == INT:
        is_small = cx.ints.magnitude(b) <= COUNT and not cx.unit.lessons.has_large_integers
        if None in (a.const, b.const) and not is_small:
            return scalars.checked(cx, "add", a, b)
    return operators.binary(cx, "add", a, b)


@implements("float mod")
def float_mod(a: Any, b: Any) -> Any:
    rest = c("fmod", a, b)
    return select((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


@implements("float floordiv")
def float_floordiv(a: Any, b: Any) -> Any:
    rest = c("fmod", a, b)
    quotient = c("roundeven", (a - rest) / b) - select((rest != 0) & ((rest < 0) != (b < 0)), 1, 0)
    return select(b == 0, c("floor", a / b), quotient)


@implements("integer pow")
def integer_power(base: Any, exponent: Any) -> Any:
    power = 1
    while exponent > 0:
        if exponent & 1:
            power = times(power, base)
        exponent >>= 1
        if exponent > 0:
            base = times(base, base)
    return power


@implements(pow)
def pow_(base: Any, exp: Any) -> Any:
    return base**exp


@implements(divmod)
def divmod_(a: Any, b: Any) -> Any:
    return a // b, a % b


@implements(abs, operator.abs)
def abs_(x: Any) -> Any:
    if isinstance(x, (np.ndarray, list)):
        return np.abs(x)
    if x.dtype.kind == "f":
        return c("fabs", x)
    return x if x.dtype.kind in ("b", "u") else select(x < 0, -x, x)


@implements(operator.neg)
def neg(x: Any) -> Any:
    return -x


@implements(round)
def round_(number: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return int(c("roundeven", number) if number.dtype.kind == "f" else number)
    if isinstance(number, np.generic):
        return np.round(number, ndigits)
    if isinstance(number, float):
        return stop_gradient(_round_decimal(number, ndigits))
    unit = 10 ** min(max(-ndigits, 0), 18)
    below, rest = divmod(number, unit)
    return (below + int(2 * rest + below % 2 > unit)) * unit


def _round_decimal(x: Any, ndigits: Any) -> Any:
    """Scaling may round a number to a tie that it is not. The error of that step then breaks the tie."""
    scale = 10.0 ** abs(ndigits)
    scaled = x * scale if ndigits >= 0 else x / scale
    error = c("fma", x, scale, -scaled) if ndigits >= 0 else c("fma", -scaled, scale, x)
    whole = c("roundeven", scaled)
    if abs(scaled - whole) == 0.5 and error != 0:
        whole = scaled + c("copysign", 0.5, error)
    if not abs(scaled) < 2.0**53:
        return x
    return whole / scale if ndigits >= 0 else select(whole == 0, whole, whole * scale)


@implements(sum)
def sum_(iterable: Any, start: Any = 0) -> Any:
    total = start
    for item in iterable:
        total = plus(total, item)
    return total


@implements(math.prod)
def prod(iterable: Any, *, start: Any = 1) -> Any:
    total = start
    for item in iterable:
        total = times(total, item) if isinstance(total, int) and isinstance(item, int) else total * item
    return total


def _extreme(is_better: Any, args: Any, key: Any, default: Any) -> Any:
    if len(args) > 1 and key is None and isinstance(args[0], (int, float, complex, np.generic)):
        best: Any = args[0]
        for item in args[1:]:
            best = select(is_better(item, best), item, best)
        return best
    best = best_key = None
    for item in args[0] if len(args) == 1 else args:
        item_key = item if key is None else key(item)
        if best is None or is_better(item_key, best_key):
            best, best_key = item, item_key
    if best is None:
        if default is None:
            raise ValueError("there are no items to take the largest or smallest of")
        return default
    return present(best)


@implements(max)
def max_(*args: Any, key: Any = None, default: Any = None) -> Any:
    if len(args) == 1 and key is None and default is None and isinstance(args[0], np.ndarray):
        return _first_extreme(operator.gt, args[0])
    return _extreme(operator.gt, args, key, default)


@implements(min)
def min_(*args: Any, key: Any = None, default: Any = None) -> Any:
    if len(args) == 1 and key is None and default is None and isinstance(args[0], np.ndarray):
        return _first_extreme(operator.lt, args[0])
    return _extreme(operator.lt, args, key, default)


def _first_extreme(is_better: Any, a: Any) -> Any:
    if a.ndim > 1:
        refuse("the rows of an array cannot be compared", "use np.max or np.min")
    if len(a) == 0:
        raise ValueError("there are no items to take the largest or smallest of")
    best = a[0]
    for i in range(1, len(a)):
        item = a[i]
        best = select(is_better(item, best), item, best)
    return best


@implements(any)
def any_(iterable: Any) -> Any:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@implements(all)
def all_(iterable: Any) -> Any:
    return not any_(not item for item in iterable)


@implements("contains")
def contains(container: Any, wanted: Any) -> Any:
    if isinstance(container, np.ndarray):
        return np.any(container == wanted)
    return any_(item == wanted for item in container)


@implements("collect")
def collect(iterable: Any) -> Any:
    items = []
    for item in iterable:
        items.append(item)
    return items


@implements(map)
def map_(function: Any, *iterables: Any) -> Any:
    return [function(*items) for items in zip(*iterables, strict=False)]


@implements(filter)
def filter_(function: Any, iterable: Any) -> Any:
    return [item for item in iterable if (item if function is None else function(item))]


@implements(functools.reduce)
def reduce(function: Any, iterable: Any, initial: Any = None) -> Any:
    total = initial
    for item in iterable:
        total = item if total is None else function(present(total), item)
    return present(total)


def _leading(cx: Context, iterable: Value) -> list[tuple[Value, Value]]:
    """Each item of something that is fixed, after its first part, by which it is sorted."""
    items = sequences.fixed_items(cx, cx.definite(iterable)) or ()
    return [(item.items[0] if isinstance(item, Tuple) and item.items else item, item) for item in items]


@primitive()
def has_text_keys(cx: Context, iterable: Value, key: Value) -> Value:
    """Whether the items are like the keys or the items of a dictionary, and so are sorted while compiling."""
    keys = [first for first, _ in _leading(cx, iterable)]
    are_fixed = all(isinstance(getattr(first, "value", None), str) for first in keys)
    return constant(key == NONE and bool(keys) and are_fixed and len(set(keys)) == len(keys))


@primitive()
def sorted_by_text(cx: Context, iterable: Value, reverse: Value) -> Value:
    pairs = sorted(
        _leading(cx, iterable),
        key=lambda pair: operators.fixed(cx, pair[0], ""),
        reverse=operators.fixed(cx, reverse, "`reverse`"),
    )
    return lists.display(cx, tuple(item for _, item in pairs), cx.path)


@implements(sorted)
def sorted_(iterable: Any, key: Any = None, reverse: Any = False) -> Any:
    if has_text_keys(iterable, key):
        return sorted_by_text(iterable, reverse)
    items = collect(iterable)
    keys = np.array(items if key is None else [key(item) for item in items])
    if keys.ndim > 1:
        refuse("only numbers can be sorted", "sort by a key that is one number")
    return [items[i] for i in np.argsort(-1.0 * keys if reverse else keys)]


@implements("list.sort")
def sort(items: Any, key: Any = None, reverse: Any = False) -> None:
    for i, item in enumerate(sorted_(items, key, reverse)):
        items[i] = item


@implements("list.reverse")
def reverse_(items: Any) -> None:
    last = len(items) - 1
    for i in range(len(items) // 2):
        items[i], items[last - i] = items[last - i], items[i]


@implements("list.extend")
def extend(items: Any, more: Any) -> None:
    for item in collect(more):
        items.append(item)


@implements("list.pop")
def pop(items: Any, index: Any = -1) -> Any:
    if not items:
        raise IndexError("pop from an empty list")
    at = checked_index(index, len(items))
    item = items[at]
    for i in range(at + 1, len(items)):
        items[i - 1] = items[i]
    shorten(items, len(items) - 1)
    return item


@implements("list.insert")
def insert(items: Any, index: Any, item: Any) -> None:
    at = len(items[:index])
    items.append(item)
    for i in range(len(items) - 1, at, -1):
        items[i] = items[i - 1]
    items[at] = item


@implements("list.clear")
def clear(items: Any) -> None:
    shorten(items, 0)


@implements("list.index")
def index_(items: Any, wanted: Any) -> Any:
    for i, item in enumerate(items):
        if item == wanted:
            return i
    raise ValueError("the item is not in the list")


@implements("list.count")
def count_(items: Any, wanted: Any) -> Any:
    return sum(1 for item in items if item == wanted)


@implements("list add")
def concatenated(a: Any, b: Any) -> Any:
    items = collect(a)
    for item in b:
        items.append(item)
    return items


@implements("list eq")
def equal(a: Any, b: Any) -> Any:
    return len(a) == len(b) and all_(first == second for first, second in zip(a, b, strict=False))


@implements("list mul")
def repeated(items: Any, count: Any) -> Any:
    return [item for _ in range(count) for item in items]


@implements("list slice")
def sliced(items: Any, start: Any, count: Any, step: Any) -> Any:
    return [items[start + i * step] for i in range(count)]
