"""Lists that change. Each is a header of three words (data, length, capacity) and a block of items."""

from collections.abc import Hashable, Iterator
from typing import NoReturn, cast

from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.context import Context, Lessons, StartAgain
from enzbench.frontends.python.statements import flow
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.kinds import GroupKind, Kind, Leaf, ListKind, NumberKind
from enzbench.frontends.python.types.shapes import FLOAT
from enzbench.frontends.python.values import arrays
from enzbench.frontends.python.values.model import (
    NONE,
    ONE,
    Cell,
    Conflict,
    List,
    Number,
    Owner,
    Tuple,
    Value,
    constant,
    owners,
)

_LENGTH, _CAPACITY = 1, 2


def new_list(cx: Context, site: Hashable, *, is_variable: bool = False) -> List:
    owner = cx.allocate(constant(24), is_list=True)
    made = List(owner.ref, cx.unit.lessons.cells.setdefault(site, Cell()), owner, is_variable)
    cx.code.do(f"store ptr null, ptr {made.header}")
    for word in (_LENGTH, _CAPACITY):
        cx.code.do(f"store i64 0, ptr {_word(cx, made, word)}")
    return made


def display(cx: Context, items: tuple[Value, ...], site: Hashable, *, changes: bool = False) -> Tuple | List:
    """A list is as good as a tuple, and as cheap, unless the program is found to change it."""
    if not changes and site not in cx.unit.lessons.changing_lists:
        return Tuple(items, list, site=site)
    made = new_list(cx, site)
    for item in items:
        append(cx, made, item)
    return made


def must_change(cx: Context, fixed: Tuple) -> NoReturn:
    if fixed.site is None:
        raise cx.refusal(
            "a list from outside the function cannot be changed", "change a copy, made with list(...)"
        )
    cx.unit.lessons.changing_lists.add(fixed.site)
    raise StartAgain


def reconcile(lessons: Lessons, lists: tuple[Kind, ...]) -> bool:
    """Makes lists that meet in one variable alike from now on, if that can be done."""
    fixed = {k.shell.site for k in lists if isinstance(k, GroupKind) and isinstance(k.shell, Tuple)}
    lessons.changing_lists |= fixed - {None}
    if not fixed:
        first, second = (kind.cell.root for kind in lists if isinstance(kind, ListKind))
        known = [cell.kind for cell in (first, second) if cell.kind]
        first.kind, second.merged_into = kinds.join(known[0], known[-1]) if known else None, first
    return fixed != {None}


def item_kind(cx: Context, items: List) -> Kind:
    cell = items.cell.root
    if cell.kind is None:  # Read before anything was put in: in a loop, or in vain.
        cx.unit.guessed.add(cell)
        return NumberKind(FLOAT)
    return cast(Kind, cell.kind)


def _admit(cx: Context, items: List, value: Value) -> Value:
    """Converts a value to the kind of the items, which is widened for it if need be."""
    value = closures.sealed(cx, arrays.settled(cx, value))
    cell, kind = items.cell.root, kinds.loosened(cx.kind_of(value), lengths=True)
    wider = kinds.join(cell.kind, kind) if cell.kind else kind
    if isinstance(wider, Conflict):
        raise cx.refusal(f"one list holds both {wider.first} and {wider.second}", "use two lists, or a tuple")
    if wider != cell.kind:
        cx.unit.outdated |= cell.kind is not None or cell in cx.unit.guessed
        cell.kind = wider
    value = flow.coerce(cx, value, wider)
    cx.unit.heap.keep(owners(value))
    return value


def _word(cx: Context, items: List, word: int) -> str:
    return cx.code.value(f"getelementptr inbounds i64, ptr {items.header}, i64 {word}", "field")


def length(cx: Context, items: List) -> Number:
    return cx.ints.length(cx.code.value(f"load i64, ptr {_word(cx, items, _LENGTH)}", "len"))


def set_length(cx: Context, items: List, count: Number) -> None:
    cx.code.do(f"store {count}, ptr {_word(cx, items, _LENGTH)}")


def _fields(cx: Context, items: List, index: Number) -> Iterator[tuple[str, str] | None]:
    """The type and address of each register of an item, in a word of its own. Owners are not stored."""
    slots = kinds.slots(item_kind(cx, items))
    data = cx.code.value(f"load ptr, ptr {items.header}", "items")
    position = cx.ints.mul(index, constant(sum(not slot.is_owner for slot in slots)))
    for slot in slots:
        if slot.is_owner:
            yield None
        else:
            word = "double" if slot.type == "double" else "i64"
            yield slot.type, cx.code.value(f"getelementptr inbounds {word}, ptr {data}, {position}", "at")
            position = cx.ints.add(position, ONE)


def get(cx: Context, items: List, index: Number) -> Value:
    kind = item_kind(cx, items)
    leaves: list[Leaf] = []
    for slot, found in zip(kinds.slots(kind), _fields(cx, items, index), strict=True):
        if found:
            leaves.append(cx.leaf(slot, cx.code.value(f"load {found[0]}, ptr {found[1]}", "item")))
        else:
            leaves.append(Owner())
    return kinds.assemble(kind, iter(leaves))


def put(cx: Context, items: List, index: Number, value: Value) -> None:
    leaves = kinds.flatten(_admit(cx, items, value), item_kind(cx, items))
    for leaf, found in zip(leaves, _fields(cx, items, index), strict=True):
        if found:
            cx.code.do(f"store {found[0]} {leaf}, ptr {found[1]}")


def append(cx: Context, items: List, value: Value) -> None:
    value = _admit(cx, items, value)
    ints, code, count = cx.ints, cx.code, length(cx, items)
    capacity = Number(code.value(f"load i64, ptr {_word(cx, items, _CAPACITY)}", "capacity"))
    words = sum(not slot.is_owner for slot in kinds.slots(item_kind(cx, items)))

    def grow(is_full: bool) -> Value:
        if is_full:
            larger = ints.add(ints.mul(count, constant(2)), constant(8))
            data = code.value(f"load ptr, ptr {items.header}", "items")
            data = code.call(
                "ptr", "realloc", f"ptr {data}", str(ints.mul(larger, constant(8 * max(words, 1))))
            )
            code.do(f"store ptr {data}, ptr {items.header}")
            code.do(f"store {larger}, ptr {_word(cx, items, _CAPACITY)}")
        return NONE

    flow.choose(cx, ints.compare("eq", count, capacity), grow)
    put(cx, items, count, value)
    set_length(cx, items, ints.add(count, ONE))
