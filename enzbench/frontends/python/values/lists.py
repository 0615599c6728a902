"""Lists that change. Each is a header of three words (data, length, capacity) and a block of items."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NoReturn, cast

from enzbench.diagnostics import CompileError
from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.context import Context, StartAgain
from enzbench.frontends.python.lessons import Lessons
from enzbench.frontends.python.statements import flow
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.kinds import GroupKind, Kind, Leaf, ListKind, NumberKind
from enzbench.frontends.python.types.shapes import FLOAT
from enzbench.frontends.python.values import arrays, fields, objects
from enzbench.frontends.python.values.model import (
    NONE,
    NULL,
    ONE,
    ZERO,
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
from enzbench.ir import core as ir
from enzbench.ir.types import F64, I64, PTR

_LENGTH, _CAPACITY = 1, 2


def new_list(cx: Context, site: Hashable, *, is_variable: bool = False) -> List:
    owner = cx.allocate(constant(24), is_list=True)
    made = List(owner.ref, cx.unit.lessons.cells.setdefault(site, Cell()), owner, is_variable)
    cx.code.store(NULL, made.header)
    for word in (_LENGTH, _CAPACITY):
        cx.code.store(ZERO.ref, _word(cx, made, word))
    return made


def display(cx: Context, items: tuple[Value, ...], site: Hashable, *, changes: bool = False) -> Value:
    """A list is as good as a tuple, and as cheap, unless the program is found to change it."""
    if site in cx.unit.lessons.followed_lists:
        return objects.new(cx, list, dict(enumerate(items)), site=site)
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
    if fixed.site in cx.unit.lessons.followed_lists:
        fields.cannot_follow(cx, fixed.site)
    cx.unit.lessons.changing_lists.add(fixed.site)
    raise StartAgain


def follow(cx: Context, items: List, refusal: CompileError | None = None) -> None:
    """For a list that is wanted item by item. Compiling starts again, with its items as fields of an object.

    That works if its length is known at every step. If not, the `refusal` holds, or else this returns.
    """
    lessons, cell = cx.unit.lessons, items.cell.root
    sites = {site for site, other in lessons.cells.items() if other.root is cell}
    is_new = sites.isdisjoint(lessons.unfollowed_lists) and not items.is_variable
    if sites and is_new and (refusal or not cell.grows_in_loop):
        lessons.followed_lists |= dict.fromkeys(sites, refusal)
        lessons.cells.clear()
        raise StartAgain
    if refusal:
        raise refusal


def as_variable(value: Value) -> List | None:
    """The list, if it stands for a variable or a field that lives on the heap."""
    return value if isinstance(value, List) and value.is_variable else None


def is_set(cx: Context, variable: List) -> Number:
    return cx.ints.compare("ne", length(cx, variable), ZERO)


def read_variable(cx: Context, variable: List) -> Value:
    return get(cx, variable, ZERO)


def write_variable(cx: Context, variable: List, value: Value) -> None:
    value = _admit(cx, variable, value)  # It may be computed from the old one.
    set_length(cx, variable, ZERO)
    append(cx, variable, value)


def reconcile(lessons: Lessons, lists: tuple[Kind, ...]) -> bool:
    """Makes lists that meet in one variable alike from now on, if that can be done."""
    fixed = {k.shell.site for k in lists if isinstance(k, GroupKind) and isinstance(k.shell, Tuple)}
    fields.unfollow(lessons, fixed)
    lessons.changing_lists |= fixed - {None}
    if not fixed:
        first, second = (kind.cell.root for kind in lists if isinstance(kind, ListKind))
        known = [cell.kind for cell in (first, second) if cell.kind]
        first.kind, second.merged_into = None, first
        with suppress(kinds.ListsDiffer):  # The lists within them will meet again, and have their own turn.
            first.kind = kinds.join(known[0], known[-1]) if known else None
    return fixed != {None}


def item_kind(cx: Context, items: List) -> Kind:
    cell = items.cell.root
    if cell.kind is None:  # Read before anything was put in: in a loop, or in vain.
        cx.unit.guessed.add(cell)
        return NumberKind(FLOAT)
    return cast(Kind, cell.kind)


def sample(cx: Context, items: List) -> Value:
    """A value of the kind that a list holds, even if the list is empty. Only its type may be used."""
    return kinds.blank(item_kind(cx, items))


def _admit(cx: Context, items: List, value: Value) -> Value:
    """Converts a value to the kind of the items, which is widened for it if need be."""
    value, held = arrays.settled(cx, value), cx.frame.variables
    closures.share_rebound(cx, value := fields.copied(cx, held, value))
    while fields.references(value := closures.sealed(cx, value)):  # A closure has taken an object along.
        value = fields.copied(cx, held, value)
    cell, kind = items.cell.root, kinds.loosened(cx.kind_of(value), lengths=True)
    wider = kinds.join(cell.kind, kind) if cell.kind else kind
    if isinstance(wider, Conflict):
        what, hint = ("variable", "use two") if items.is_variable else ("list", "use two lists, or a tuple")
        follow(cx, items, cx.refusal(f"one {what} holds both {wider.first} and {wider.second}", hint))
    if wider != cell.kind:
        flow.require_bounded(cx, cell.kind or wider, wider)
        cx.unit.outdated |= cell.kind is not None or cell in cx.unit.guessed
        cell.kind = wider
    value = flow.coerce(cx, value, wider)
    cx.unit.heap.keep(owners(value))
    return value


def _word(cx: Context, items: List, word: int) -> ir.Value:
    return arrays.step(cx, items.header, constant(word), I64, "field")


def length(cx: Context, items: List) -> Number:
    return cx.ints.length(cx.code.load(_word(cx, items, _LENGTH), I64, "len"))


def set_length(cx: Context, items: List, count: Number) -> None:
    cx.code.store(count.ref, _word(cx, items, _LENGTH))


def _fields(cx: Context, items: List, index: Number) -> Iterator[ir.Value | None]:
    """The address of each register of an item, in a word of its own. Owners are not stored."""
    slots = kinds.slots(item_kind(cx, items))
    data = cx.code.load(items.header, PTR, "items")
    position = cx.ints.mul(index, constant(sum(not slot.is_owner for slot in slots)))
    for slot in slots:
        if slot.is_owner:
            yield None
        else:
            yield arrays.step(cx, data, position, F64 if slot.type == F64 else I64, "at")
            position = cx.ints.add(position, ONE)


def get(cx: Context, items: List, index: Number) -> Value:
    kind = item_kind(cx, items)
    leaves: list[Leaf] = []
    for slot, found in zip(kinds.slots(kind), _fields(cx, items, index), strict=True):
        if found:
            leaves.append(cx.leaf(slot, cx.code.load(found, slot.type, "item")))
        else:
            leaves.append(Owner())
    return kinds.assemble(kind, iter(leaves))


def put(cx: Context, items: List, index: Number, value: Value) -> None:
    leaves = kinds.flatten(_admit(cx, items, value), item_kind(cx, items))
    for leaf, found in zip(leaves, _fields(cx, items, index), strict=True):
        if found:
            cx.code.store(kinds.register(leaf), found)


def append(cx: Context, items: List, value: Value) -> None:
    value = _admit(cx, items, value)
    items.cell.root.grows_in_loop |= cx.loop_depth > 0
    ints, code, count = cx.ints, cx.code, length(cx, items)
    capacity = Number(code.load(_word(cx, items, _CAPACITY), I64, "capacity"))
    words = sum(not slot.is_owner for slot in kinds.slots(item_kind(cx, items)))

    def grow(is_full: bool) -> Value:
        if is_full:
            larger = ints.add(ints.mul(count, constant(2)), constant(8))
            data = code.load(items.header, PTR, "items")
            size = ints.mul(larger, constant(8 * max(words, 1)))
            code.store(code.external("realloc", [data, size.ref], [PTR])[0], items.header)
            code.store(larger.ref, _word(cx, items, _CAPACITY))
        return NONE

    flow.choose(cx, ints.compare("eq", count, capacity), grow)
    put(cx, items, count, value)
    set_length(cx, items, ints.add(count, ONE))
