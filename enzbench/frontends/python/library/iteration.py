"""`itertools`, `next` and `zip(*rows)`. What Python computes item by item is a list here."""

import itertools
import operator
from typing import Any

from enzbench.frontends.python.calls.registry import implements, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.primitives import fixed, is_unrolled, unrolled
from enzbench.frontends.python.library.python import collect
from enzbench.frontends.python.values.model import Generator, List, Sequence, Value, constant


@implements(itertools.product)
def product(*iterables: Any, repeat: Any = 1) -> Any:
    first, *others = iterables * repeat
    if not others:
        return [(item,) for item in first]
    return [(item, *rest) for item in first for rest in product(*others)]


@implements(itertools.combinations)
def combinations(iterable: Any, r: Any) -> Any:
    items = collect(iterable)
    if fixed(r, "the size of the combinations") == 1:
        return [(item,) for item in items]
    return [(items[i], *rest) for i in range(len(items)) for rest in combinations(items[i + 1 :], r - 1)]


@implements("transposed rows")
def transposed(rows: Any, strict: Any = False) -> Any:
    """`zip(*rows)`, of any number of rows."""
    if not is_run_time_list(rows):
        first, *others = unrolled(rows) or ((),)
        return zip(first, *others, strict=strict)
    if not rows:
        raise ValueError("zip(*rows) is given no rows")
    if is_unrolled(rows[0]):
        return tuple([row[k] for row in rows] for k, _ in enumerate(rows[0]))
    if strict and any(len(row) != len(rows[0]) for row in rows):
        raise ValueError("zip was given rows of different lengths")
    return [[row[k] for row in rows] for k in range(min(len(row) for row in rows))]


@primitive()
def is_run_time_list(cx: Context, value: Value) -> Value:
    """The columns of one will be held as lists, though they are tuples."""
    if isinstance(value, List):
        cx.unit.lessons.hidden_classes.add(tuple)
    return constant(isinstance(value, List))


@implements(itertools.chain)
def chain(*iterables: Any) -> Any:
    return chain_of(iterables)


@implements("chain.from_iterable")
def chain_of(iterables: Any) -> Any:
    items = []
    for iterable in iterables:
        for item in iterable:
            items.append(item)
    return items


@implements(itertools.accumulate)
def accumulate(iterable: Any, func: Any = operator.add, *, initial: Any = None) -> Any:
    totals = []
    if initial is not None:
        totals.append(initial)
    for item in iterable:
        totals.append(func(totals[-1], item) if totals else item)
    return totals


@primitive(next)
def next_(cx: Context, iterator: Value, *default: Value) -> Value:
    """These iterators cannot be kept in a variable, so this is their only use. Others are held as lists."""
    if not isinstance(iterator, Sequence | Generator):
        raise cx.refusal("`next` takes only `iter(...)` or a generator expression here", "index the items")
    if isinstance(iterator, Sequence) and iterator.length().const:
        return iterator.item(constant(0))
    return cx.apply("first item", iterator, *default)


@implements("first item")
def first_item(iterator: Any, *default: Any) -> Any:
    for item in iterator:
        return item
    if not default:
        raise StopIteration("there are no items")
    return default[0]


@implements(itertools.pairwise)
def pairwise(items: Any) -> Any:
    return zip(items[:-1], items[1:], strict=False)  # noqa: RUF007
