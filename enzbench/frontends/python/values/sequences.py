"""What tuples, lists, ranges and arrays have in common: a length, items, and subscripts."""

import ast
from dataclasses import replace
from functools import reduce
from typing import Any

from enzbench.frontends.python.calls.registry import implementation_of
from enzbench.frontends.python.context import Context, StartAgain
from enzbench.frontends.python.statements import assignment, flow, variables
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.values import (
    arrays,
    boxes,
    classes,
    fields,
    indexing,
    lists,
    objects,
    operators,
)
from enzbench.frontends.python.values.integers import COUNT
from enzbench.frontends.python.values.model import (
    NONE,
    ZERO,
    Array,
    Conflict,
    Generator,
    Known,
    Lazy,
    List,
    Number,
    Range,
    Reference,
    Sequence,
    Slice,
    Text,
    Tuple,
    Value,
    View,
    constant,
    in_words,
)


def bounds_of(cx: Context, value: Range) -> tuple[Number, Number, Number]:
    start, stop, step = (operators.integer(cx, item) for item in value.items)
    return start, stop, step


def iterated(cx: Context, value: Value) -> Value:
    """What a loop over the value runs through."""
    value = cx.definite(value)
    return classes.special(cx, value, "__iter__") or value


def as_sequence(cx: Context, value: Value) -> Sequence:
    value = iterated(cx, boxes.unboxed(cx, value) if boxes.is_box(value) else value)
    match value:
        case Sequence():
            return value
        case Range():
            start, stop, step = bounds_of(cx, value)
            count = indexing.count_steps(cx, start, stop, step)
            return Sequence(lambda: count, lambda i: _range_item(cx, value, i), ())
        case Array() | Lazy():
            array = value if cx.in_library else arrays.in_memory(cx, value)
            return Sequence(lambda: array.shape[0], lambda i: _row(cx, array, i), (array,))
        case List():
            return Sequence(lambda: lists.length(cx, value), lambda i: lists.get(cx, value, i), (value,))
        case Tuple(type=kind) if kind in (tuple, list):
            return Sequence(lambda: constant(len(value.items)), lambda i: pick(cx, value.items, i), (value,))
        case Generator():
            return as_sequence(cx, cx.apply(list, value))
    if (items := fixed_items(cx, value)) is not None:
        return as_sequence(cx, Tuple(items))
    raise cx.refusal(f"{in_words(value)} has no items", "use an array, a list, a tuple or a range")


def fixed_items(cx: Context, value: Value) -> tuple[Value, ...] | None:
    """The items of something whose every item is a value of its own. Loops over these are unrolled."""
    match value:
        case Tuple(type=kind) if kind in (tuple, list):
            return value.items
        case Reference(type=kind) if kind is list:
            return fixed_items(cx, objects.opened(cx, value))
        case _ if objects.is_dictionary(value):
            return tuple(variables.from_python(cx, key) for key in objects.keys_of(cx, value))
        case View((entries,), "keys"):
            return fixed_items(cx, entries)
        case View((entries,), part):
            pairs = [
                (variables.from_python(cx, k), objects.get(cx, entries, k))
                for k in objects.keys_of(cx, entries)
            ]
            return tuple(Tuple(pair) if part == "items" else pair[1] for pair in pairs)
        case Known(str(text)):
            return tuple(map(Known, text))
    return None


def _range_item(cx: Context, value: Range, i: Number) -> Number:
    ints, (start, stop, step) = cx.ints, bounds_of(cx, value)
    item = ints.add(start, ints.mul(i, step))
    if item.const is None and item.ref != i.ref and i.const is None and step.const is not None:
        lowest = ints.lowest(start) if step.const > 0 else ints.lowest(stop) + 1
        ints.note(
            item.ref, lowest, min(ints.magnitude(start), ints.magnitude(stop)) + COUNT * abs(step.const)
        )
    return item


def _row(cx: Context, array: Array | Lazy, i: Number) -> Value:
    rest = array.shape[1:]
    if not rest:
        return arrays.element(cx, array, (i,))
    if isinstance(array, Lazy):
        return arrays.rearranged(cx, array, rest, lambda index: (i, *index), range(1, len(array.shape)))
    data = arrays.address(cx, array, (i, *[ZERO] * len(rest)), inbounds=False)
    return replace(array, data=data, shape=rest, strides=array.strides and array.strides[1:])


def are_alike(cx: Context, items: tuple[Value, ...]) -> bool:
    """Whether one of them could be picked at run time."""
    kind, *others = [*map(cx.kind_of, items)] or [NONE]
    try:
        return not isinstance(reduce(kinds.join, others, kind), Conflict)
    except kinds.ListsDiffer:
        return True


def pick(cx: Context, items: tuple[Value, ...], index: Number) -> Value:
    """The item at a position that is in bounds."""
    if not items:
        cx.fail("IndexError", "the tuple is empty")
    if index.const is not None or len(items) == 1:
        return items[min(index.const or 0, len(items) - 1)]
    kind = cx.kind_of(items[0])
    for item in items:
        kind = kinds.join(kind, cx.kind_of(item))
    if isinstance(kind, Conflict | kinds.EitherKind) and index.ref in cx.counters:
        cx.unit.lessons.unrolled_loops.add(cx.counters[index.ref])
        raise StartAgain
    if isinstance(kind, Conflict) and any(map(fields.references, items)):
        return pick(cx, tuple(fields.copied(cx, cx.frame.variables, item) for item in items), index)
    if isinstance(kind, Conflict):
        raise cx.needs_constant(
            f"this picks {kind.first} or {kind.second} at run time", "loop over the items themselves"
        )

    def search(start: int, stop: int) -> Value:
        if stop - start == 1:
            return items[start]
        middle = (start + stop) // 2
        is_before = cx.ints.compare("slt", index, constant(middle))
        return flow.choose(
            cx, is_before, lambda before: search(*((start, middle) if before else (middle, stop)))
        )

    return search(0, len(items))


def unpack(cx: Context, value: Value, count: int | None = None) -> tuple[Value, ...]:
    """All the items, of which there must be `count`, or else a number that is known when compiling."""
    if isinstance(value, Generator):
        value = cx.apply(list, value)
    sequence = as_sequence(cx, value)
    length = sequence.length()
    if count is None:
        if length.const is None:
            refusal = cx.needs_constant(
                f"the length of {in_words(value)} is not known when compiling", "name its items: a, b = x"
            )
            if isinstance(value, List):
                lists.follow(cx, value, refusal)
            raise refusal
        count = length.const
    message, wanted = "{0} values cannot be unpacked into {1} names", constant(count)
    if length.const not in (None, count):
        cx.fail("ValueError", message, length, wanted)
    cx.require(cx.ints.compare("eq", length, wanted), "ValueError", message, length, wanted)
    return tuple(sequence.item(constant(i)) for i in range(count))


def _require_list_key(cx: Context, container: Value, key: Value) -> None:
    is_list = isinstance(container, List) or (isinstance(container, Array) and container.is_list)
    if is_list and not isinstance(key, Number | Slice) and not cx.in_library:
        raise cx.needs_array(f"a list cannot be indexed by {in_words(key)}")


def _view(cx: Context, array: Array, entries: list[Value]) -> Value:
    """With `...` in the subscript, even one element is a view."""
    site = cx.path, cx.code.place[1]
    if site in cx.unit.lessons.changing_boxes:
        data = arrays.address(cx, array, indexing.select(cx, array, entries).locate(()))
        return replace(array, data=data, shape=(), strides=None)
    found = indexing.get(cx, array, entries)
    return boxes.boxed(cx, found, site) if isinstance(found, Number) else found


def _list_slice(cx: Context, items: Value, key: Slice) -> Value:
    return cx.apply("list slice", items, *indexing.resolve_slice(cx, key, as_sequence(cx, items).length()))


def _require_item_write(cx: Context, items: Array, key: Value, value: Value) -> None:
    """A list from outside is held as an array, so neither its length nor its rows can be replaced."""
    if isinstance(key, Slice) and isinstance(value, Number):
        raise cx.needs_array("one number cannot be assigned to a slice of a list")
    if isinstance(key, Slice):
        count = indexing.resolve_slice(cx, key, items.shape[0])[1]
        length = as_sequence(cx, value).length()
        message, hint = "{0} items of a list from outside cannot be replaced by {1}", "change a copy"
        cx.require(cx.ints.compare("eq", count, length), "ValueError", message, count, length, hint)
    elif len(items.shape) > 1 and (getattr(value, "is_list", False) or _row_is_kept(cx, items)):
        raise cx.refusal(
            "the rows of a list from outside cannot be moved or replaced",
            "use a copy: [list(row) for row in rows]",
        )


def _row_is_kept(cx: Context, table: Array) -> bool:
    """Whether a variable that is read after the current assignment holds one of its rows."""
    frame, line = cx.frame, cx.code.place[1].lineno
    after = frame.code.liveness.after
    live = (
        name for node in after if isinstance(node, ast.Assign) and node.lineno == line for name in after[node]
    )
    held = (frame.variables.get(name) for name in live)
    return any(
        isinstance(row, Array) and row.owner is table.owner and row.shape == table.shape[1:] for row in held
    )


def key_of(cx: Context, key: Value) -> Any:
    return operators.fixed(cx, key, "the key of a dictionary")


def _looked_up(cx: Context, table: Value, key: Value) -> Value | None:
    """The entry for an integer that is known only at run time, if all entries are of one kind."""
    if not isinstance(key, Number) or key.const is not None or key.dtype.kind not in "iu":
        return None
    entries = {} if _is_made_on_demand(table) else objects.entries_of(cx, table)
    values = tuple(entries.values())
    if not (values and all(type(name) is int for name in entries) and are_alike(cx, values)):
        return None
    ints, wanted, position = cx.ints, operators.integer(cx, key), constant(-1)
    for k, name in enumerate(entries):
        position = ints.select(ints.compare("eq", wanted, constant(name)), constant(k), position)
    cx.require(ints.compare("sle", ZERO, position), "KeyError", "the dictionary has no key {0}", wanted)
    return pick(cx, values, position)


def _is_made_on_demand(entries: Value) -> bool:
    kind = (
        type(entries.value)
        if isinstance(entries, Known)
        else getattr(entries, "record", None) or getattr(entries, "type", None)
    )
    return hasattr(kind, "__missing__")


def _entry(cx: Context, entries: Value, key: Any) -> Value:
    def otherwise() -> Value:
        if isinstance(entries, Reference) and objects.has(cx, entries, fields.Own.FACTORY).const:
            with cx.within(key):
                objects.put(cx, entries, key, cx.call(objects.get(cx, entries, fields.Own.FACTORY), []))
            return objects.get(cx, entries, key)
        if _is_made_on_demand(entries):
            raise cx.refusal(f"compiled code cannot make the entry {key!r}", "use .get or .setdefault")
        return objects.missing(cx, entries, key)

    return objects.get(cx, entries, key, otherwise)


def get_item(cx: Context, value: Value, key: Value) -> Value:
    value, key = objects.as_list(cx, cx.definite(value)), cx.definite(boxes.unboxed(cx, key))
    if own := classes.special(cx, value, "__getitem__", key):
        return own
    key = objects.as_list(cx, key)
    _require_list_key(cx, value, key)
    match value:
        case Number() | Array() if boxes.is_box(value) and key in (Tuple(()), Known(...)):
            return value if key == Known(...) else boxes.unboxed(cx, value)
        case Array(is_list=True) if isinstance(key, Slice) and not cx.in_library:
            return _list_slice(cx, value, key)
        case Array() if isinstance(key, Tuple) and Known(...) in key.items and not cx.in_library:
            return _view(cx, value, indexing.expand(cx, value, key))
        case Array() | Lazy():
            return indexing.get(cx, value, indexing.expand(cx, value, key))
        case _ if objects.is_dictionary(value):
            return _looked_up(cx, value, key) or _entry(cx, value, key_of(cx, key))
        case Known(str()) | Text():
            return cx.apply("method of a string", Known("__getitem__"), value, key)
        case Tuple() if isinstance(key, Slice) and operators.is_list(value):
            items = value.items[slice(*(operators.fixed(cx, end, "a slice of a tuple") for end in key.items))]
            return (
                Tuple(items) if value.type is tuple else lists.display(cx, items, (cx.path, cx.code.place[1]))
            )
        case List() | Range() if isinstance(key, Slice):
            return _list_slice(cx, value, key)
        case Tuple() | List() | Range() if getattr(value, "type", None) is not object:
            sequence = as_sequence(cx, value)
            return sequence.item(indexing.position(cx, operators.integer(cx, key), sequence.length()))
        case Known(known) if implementation_of(subscript := f"{type(known).__name__}[]"):  # As `np.mgrid`.
            return cx.apply(subscript, key)
        case Known(None):
            cx.fail("TypeError", "None has no items", hint="test it with `is None` first")
    raise cx.refusal(
        f"{in_words(value)} cannot be indexed", "pass an array, or annotate the parameter as np.ndarray"
    )


def set_item(cx: Context, target: Value, key: Value, value: Value) -> None:
    target, key = cx.definite(target), cx.definite(key)
    if classes.special(
        cx, target, "__setitem__", key, arrays.settled(cx, value) if classes.class_of(target) else value
    ):
        return
    key = objects.as_list(cx, key)
    boxes.require_memory(cx, target)
    _require_list_key(cx, target, key)
    if isinstance(target, Array) and target.is_list:
        _require_item_write(cx, target, key, value)
    match target:
        case Array() | Lazy():
            array = arrays.in_memory(cx, target)
            assignment.put(cx, array, indexing.expand(cx, array, key), value)
        case List() if not isinstance(key, Slice):
            lists.put(
                cx, target, indexing.position(cx, operators.integer(cx, key), lists.length(cx, target)), value
            )
        case Tuple(type=kind) if kind is list:
            lists.must_change(cx, target)
        case _ if objects.is_dictionary(target):
            objects.put(cx, target, key_of(cx, key), value)
        case Reference(type=kind) if kind is list:
            cx.apply("change in place", Known("__setitem__"), target, key, arrays.settled(cx, value))
        case _:
            raise cx.refusal(f"{in_words(target)} cannot be assigned to in this way", "use a NumPy array")
