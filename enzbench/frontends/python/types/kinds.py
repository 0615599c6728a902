"""Kinds: what is known about a value where paths meet, at a call or in a list.

A kind is a value without its registers. Two kinds are joined to one that can hold both, so that
`total = 0` followed by `total += x[i]` makes `total` a float.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from enzbench.frontends.python.types.nodes import suffix_for
from enzbench.frontends.python.types.shapes import BOOL, INT
from enzbench.frontends.python.values.model import (
    NONE,
    UNBOUND,
    Array,
    Cell,
    Conflict,
    DType,
    Either,
    Group,
    Keys,
    Known,
    List,
    Number,
    Owner,
    Reference,
    Stream,
    Tuple,
    Value,
    Whole,
    components,
    constant,
    in_words,
    ir_type,
    paired,
    part_type,
    zero,
)
from enzbench.ir import core as ir
from enzbench.ir.types import I1, I64, PTR, Type


@dataclass(frozen=True)
class NumberKind:
    dtype: DType
    weak: bool = True
    natural: bool = False  # An integer that is not negative.
    const: int | None = None
    marks: frozenset[Hashable] = frozenset()


@dataclass(frozen=True)
class ArrayKind:
    dtype: DType
    shape: tuple[int | None, ...]
    contiguous: bool = True
    is_list: bool = False
    may_be_list: bool = False
    is_global: bool = False
    least: tuple[int, ...] = ()  # No axis is shorter than its entry. Empty if nothing is known.


@dataclass(frozen=True)
class GroupKind:
    shell: Group  # Without its items.
    items: tuple["Kind", ...]


@dataclass(frozen=True)
class ListKind:
    cell: Cell
    is_variable: bool = False


@dataclass(frozen=True)
class EitherKind:
    usual: "Kind"
    other: "Kind"


Kind = NumberKind | ArrayKind | GroupKind | ListKind | EitherKind | Known | Reference | Keys | Conflict
Leaf = ir.Value | Owner


def register(leaf: Leaf) -> ir.Value:
    return leaf.ref if isinstance(leaf, Owner) else leaf


@dataclass(frozen=True)
class Slot:
    """One register of a value."""

    type: Type
    suffix: str = ""  # Of its name.
    role: Literal["", "natural", "length", "array owner", "list owner"] = ""
    least: int = 0  # Of a length.

    @property
    def is_owner(self) -> bool:
        return self.role.endswith("owner")


class ListsDiffer(Exception):
    """Lists that were taken to be fixed must be real ones after all, or must share a kind of item."""

    def __init__(self, *kinds: Kind) -> None:
        self.kinds = kinds


@cache
def promoted(a: DType, a_is_weak: bool, b: DType, b_is_weak: bool) -> DType:
    """NumPy's rule, in which a Python number has a kind but no precision."""
    if a_is_weak == b_is_weak:
        return np.promote_types(a, b)
    weak, strong = (a, b) if a_is_weak else (b, a)
    return np.result_type(strong, weak.type(0).item())


def join(a: Kind, b: Kind) -> Kind:
    if a == b or isinstance(a, Conflict):
        return a
    match a, b:
        case _, Conflict():
            return b
        case NumberKind(), NumberKind():
            dtype = promoted(a.dtype, a.weak, b.dtype, b.weak)
            is_mixed = dtype.kind == "f" and a.dtype.kind != b.dtype.kind
            marks = a.marks | b.marks | ({Whole.ON_SOME_PATH} if is_mixed else set())
            return NumberKind(dtype, a.weak and b.weak, a.natural and b.natural and dtype == INT, None, marks)
        case ArrayKind(), ArrayKind() if len(a.shape) == len(b.shape):
            shape = tuple(m if m == n else None for m, n in zip(a.shape, b.shape, strict=True))
            dtype = np.promote_types(a.dtype, b.dtype)
            lists = a.is_list and b.is_list, a.is_list != b.is_list or a.may_be_list or b.may_be_list
            is_contiguous, least = a.contiguous and b.contiguous, tuple(map(min, a.least, b.least))
            return ArrayKind(dtype, shape, is_contiguous, *lists, a.is_global or b.is_global, least)
        case GroupKind(Tuple() as given), GroupKind(Tuple() as other) if _is_given_list(given, other):
            return join(replace(a, shell=other), b)
        case GroupKind(Tuple() as other), GroupKind(Tuple() as given) if _is_given_list(given, other):
            return join(a, replace(b, shell=other))
        case GroupKind(), GroupKind() if a.shell == b.shell and len(a.items) == len(b.items):
            items = tuple(map(join, a.items, b.items))
            return next((item for item in items if isinstance(item, Conflict)), GroupKind(a.shell, items))
        case Keys(first), Keys(second) if first[: len(second)] == second[: len(first)]:
            return a if len(first) > len(second) else b
        case ListKind(), ListKind() if a.cell.root is b.cell.root:
            return a
    if _is_list(a) and _is_list(b):
        raise ListsDiffer(a, b)
    return _join_alternatives(a, b)


def _is_given_list(shell: Tuple, other: Tuple) -> bool:
    """A list from outside is never changed, so a variable may hold it or a tuple."""
    return shell.type is list and shell.site is None and other == Tuple(())


def _is_list(kind: Kind) -> bool:
    if isinstance(kind, GroupKind):
        return isinstance(kind.shell, Tuple) and kind.shell.type is list
    return isinstance(kind, ListKind)


def rank(kind: Kind) -> int:
    """The lowest alternative of a kind: unbound, then None, then a number, then the rest."""
    if isinstance(kind, EitherKind):
        return rank(kind.other)
    return 0 if kind == UNBOUND else 1 if kind == NONE else 2 if isinstance(kind, NumberKind) else 3


def _is_instance(kind: Kind) -> bool:
    """One may start as a number, as it does in `sum`."""
    return isinstance(kind, GroupKind) and isinstance(kind.shell, Tuple) and kind.shell.type is object


def _join_alternatives(a: Kind, b: Kind) -> Kind:
    lowest = min(rank(a), rank(b))
    usual: list[Kind] = []
    other: list[Kind] = []
    for kind in (a, b):
        if rank(kind) > lowest:
            usual.append(kind)
        elif isinstance(kind, EitherKind):
            usual.append(kind.usual)
            other.append(kind.other)
        else:
            other.append(kind)
    main = join(usual[0], usual[-1]) if usual else None
    if isinstance(main, Conflict):
        return main
    if main is None or (lowest == 2 and not (isinstance(main, ArrayKind) or _is_instance(main))):
        return Conflict(in_words(blank(a)), in_words(blank(b)))
    return EitherKind(loosened(main, lengths=True), join(other[0], other[-1]))


def depth(kind: Kind) -> int:
    if isinstance(kind, EitherKind):
        return depth(kind.usual)
    return 1 + max(map(depth, kind.items), default=0) if isinstance(kind, GroupKind) else 0


def loosened(kind: Kind, *, lengths: bool = False, signs: bool = False) -> Kind:
    """A kind without its constants and, if asked, without its fixed lengths and known signs."""
    match kind:
        case NumberKind():
            return NumberKind(kind.dtype, kind.weak, kind.natural and not signs, None, kind.marks)
        case ArrayKind() if lengths:
            return replace(kind, shape=(None,) * len(kind.shape), least=())
        case GroupKind(shell, items):
            return GroupKind(shell, tuple(loosened(item, lengths=lengths, signs=signs) for item in items))
        case EitherKind(usual, other):
            return EitherKind(loosened(usual, lengths=lengths, signs=signs), loosened(other, signs=signs))
    return kind


def slots(kind: Kind) -> list[Slot]:
    match kind:
        case NumberKind(dtype) if dtype.kind == "c":
            return [Slot(ir_type(part_type(dtype)), suffix) for suffix in (".real", ".imag")]
        case NumberKind(const=None):
            return [Slot(ir_type(kind.dtype), role="natural" if kind.natural else "")]
        case ArrayKind(_, shape):
            axes = range(len(shape))
            names = [".len"] if len(shape) == 1 else [f".shape{axis}" for axis in axes]
            least = kind.least or (0,) * len(shape)
            lengths = [Slot(I64, names[axis], "length", least[axis]) for axis in axes if shape[axis] is None]
            strides = [] if kind.contiguous else [Slot(I64, f".stride{axis}") for axis in axes]
            return [Slot(PTR), *lengths, *strides, Slot(PTR, ".block", "array owner")]
        case ListKind():
            return [Slot(PTR), Slot(PTR, ".block", "list owner")]
        case GroupKind(shell, items):
            return [
                replace(slot, suffix=_suffix(shell, position) + slot.suffix)
                for position, item in enumerate(items)
                for slot in slots(item)
            ]
        case EitherKind(usual, other):
            return [Slot(I1, ".set"), *slots(usual), *slots(other)]
    return []


def _suffix(shell: Group, position: int) -> str:
    if not isinstance(shell, Tuple):
        return ".state" if isinstance(shell, Stream) else f".item{position}"
    return suffix_for(shell.python_class, shell.names[position] if shell.names else position)


def flatten(value: Value, kind: Kind) -> list[Leaf]:
    """The registers of a value that already has this kind, in the order of `slots`."""
    match value, kind:
        case Number(), NumberKind(const=None):
            return [part.ref for part in components(value)]
        case Array(), ArrayKind():
            lengths = [n.ref for n, fixed in zip(value.shape, kind.shape, strict=True) if fixed is None]
            return [value.data, *lengths, *(stride.ref for stride in value.strides or ()), value.owner]
        case List(), ListKind():
            return [value.header, value.owner]
        case Group(), GroupKind():
            return [leaf for pair in zip(value.items, kind.items, strict=True) for leaf in flatten(*pair)]
        case Either(), EitherKind():
            return [value.is_usual.ref, *flatten(value.usual, kind.usual), *flatten(value.other, kind.other)]
    return []


def registers(value: Value, kind: Kind) -> list[ir.Value]:
    """As `flatten`, but without the owners."""
    pairs = zip(slots(kind), flatten(value, kind), strict=True)
    return [register(leaf) for slot, leaf in pairs if not slot.is_owner]


def assemble(kind: Kind, leaves: Iterator[Leaf]) -> Value:
    """The opposite of `flatten`."""

    def owner() -> Owner:
        leaf = next(leaves)
        return leaf if isinstance(leaf, Owner) else Owner()

    match kind:
        case NumberKind(dtype, weak, _, _, marks) if dtype.kind == "c":
            real, imag = (Number(register(next(leaves)), part_type(dtype), weak) for _ in range(2))
            return replace(paired(real, imag), marks=marks)
        case NumberKind(dtype, weak, _, None, marks):
            return Number(register(next(leaves)), dtype, weak, None, marks)
        case NumberKind(dtype, weak, _, const, marks):
            return replace(constant(const, dtype, weak), marks=marks)
        case ArrayKind():
            data = register(next(leaves))
            shape = tuple(Number(register(next(leaves))) if n is None else constant(n) for n in kind.shape)
            strides = None if kind.contiguous else tuple(Number(register(next(leaves))) for _ in shape)
            lists = kind.is_list, kind.may_be_list, kind.is_global
            return Array(data, kind.dtype, shape, strides, owner(), *lists)
        case ListKind(cell, is_variable):
            return List(register(next(leaves)), cell, owner(), is_variable)
        case GroupKind(shell, items):
            return replace(shell, items=tuple(assemble(item, leaves) for item in items))
        case EitherKind(usual, other):
            return Either(
                Number(register(next(leaves)), BOOL), assemble(usual, leaves), assemble(other, leaves)
            )
    return kind


def blank(kind: Kind) -> Value:
    """A value that stands where none is ever read."""
    return assemble(kind, (zero(slot.type) for slot in slots(kind)))
