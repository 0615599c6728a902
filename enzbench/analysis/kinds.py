"""Type analysis: what untyped bytes really hold.

LLVM copies a double with `memcpy`, or as an `i64`. To add two adjoints, the reverse sweep must know that
those bytes are a double. So every typed access leaves its type on the bytes that it touches, and each
copy spreads the types both ways. A byte may end up with several kinds (a union) or with none.
"""

from collections.abc import Sequence
from enum import Flag, auto
from math import lcm
from typing import NamedTuple

from enzbench.analysis.indices import Offsets
from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.analysis.plumbing import moves
from enzbench.ir.builder import number_in
from enzbench.ir.core import Constant, Op, Value
from enzbench.ir.effects import accesses
from enzbench.ir.opcodes import COPIES
from enzbench.ir.types import F32, F64, I32, I64, PTR, IntType, Type


class Kind(Flag):
    UNKNOWN = 0
    FLOAT = auto()
    DOUBLE = auto()
    POINTER = auto()
    INTEGER = auto()
    REAL = FLOAT | DOUBLE

    @property
    def may_be_real(self) -> bool:
        return not self or bool(self & Kind.REAL)


_KIND_OF_TYPE: dict[Type, Kind] = {F32: Kind.FLOAT, F64: Kind.DOUBLE, PTR: Kind.POINTER}
_SIZE_OF_KIND = {Kind.FLOAT: 4, Kind.DOUBLE: 8, Kind.POINTER: 8}
# These move bits about without reading them as a number.
_BIT_MOVES = frozenset({"and", "or", "xor", "shl", "lshr", "trunc", "zext"})
_USES_AS_NUMBER = frozenset({"add", "sub", "mul", "sdiv", "udiv", "icmp", "sitofp", "uitofp", "sext", "gep"})
_LONGEST_PERIOD = 512


class Field(NamedTuple):
    offset: int
    type: Type  # An integer type, unless the bytes have only one kind.
    kind: Kind


class Layout(NamedTuple):
    """A block of bytes as `fields` that repeat every `period` bytes. Integers are left out."""

    period: int
    fields: list[Field]

    def only(self, kind: Kind) -> "Layout":
        """The fields that may be of this kind. Bytes of no known kind count as floats."""
        return Layout(self.period, [field for field in self.fields if (field.kind or Kind.REAL) & kind])


class Kinds:
    def __init__(self, memory: Memory, elements: Sequence[Type | None] = ()) -> None:
        self._memory = memory
        self._values: dict[Value, Kind] = {}
        self._cells: dict[MemoryObject, dict[tuple[Offsets, int], Kind]] = {}
        self._changed = True
        for k, element in enumerate(elements):
            if element in _KIND_OF_TYPE and k in memory.arguments:
                self._mark_cell(
                    memory.arguments[k], Offsets(0, element.size), element.size, _KIND_OF_TYPE[element]
                )
        ops = [op for function in memory.functions for op in function.body.walk()]
        links = [link for op in ops for link in self._learn_from(op)]
        ops = [op for op in ops if accesses(op) or op.code in {"add", "sub"}]
        while self._changed:
            self._changed = False
            for left, right in links:
                self._mark(left, self.of(right))
                self._mark(right, self.of(left))
            for op in ops:
                self._spread(op)

    def of(self, value: Value) -> Kind:
        kind = _KIND_OF_TYPE.get(value.type) or self._values.get(value, Kind.UNKNOWN)
        # Only a whole address can be told from a float by its looks.
        return kind & ~Kind.POINTER if kind & Kind.REAL and value.type != I64 else kind

    def at(self, pointer: Value, size: int) -> Kind:
        """Everything that the `size` bytes at `pointer` may hold."""
        kind = Kind.UNKNOWN
        for target, offsets in self._memory.pointees(pointer).items():
            for (cell, cell_size), found in self._cells.get(target, {}).items():
                if found not in kind and cell.overlaps(cell_size, offsets.aligned(size), size):
                    kind |= found
        return kind

    def inside(self, target: MemoryObject) -> Kind:
        kind = Kind.UNKNOWN
        for found in self._cells.get(target, {}).values():
            kind |= found
        return kind

    def layout(self, pointers: Sequence[Value], length: Value) -> Layout:
        """What the `length` bytes at each of `pointers` hold."""
        limit = number_in(length)
        cells = [
            (cell.minus(offsets).aligned(size), size, kind)
            for pointer in pointers
            for target, offsets in self._memory.pointees(pointer).items()
            for (cell, size), kind in self._cells.get(target, {}).items()
        ]
        cells = [cell for cell in cells if cell[0].start >= 0 and (limit is None or cell[0].start < limit)]
        if limit is not None and 0 < limit <= _LONGEST_PERIOD:
            period = int(limit)
        else:
            period = lcm(8, *(offsets.stride or 8 for offsets, _, _ in cells))
            period = period if period <= _LONGEST_PERIOD else 8
            cells = [(offsets.plus(Offsets(0, period)), size, kind) for offsets, size, kind in cells]
        return _shortest(Layout(period, _fields(cells, period, is_whole=period == limit)))

    def _learn_from(self, op: Op) -> list[tuple[Value, Value]]:
        """Records what `op` shows directly, and returns the integers that share their bits."""
        pairs = list(moves(op, self._memory.module))
        if op.code in {"bitcast", "ptrtoint", "inttoptr", "trunc", "zext", "shl", "lshr"}:
            pairs.append((op.operands[0], op.result))
        elif op.code in _BIT_MOVES:
            pairs += [(operand, op.result) for operand in op.operands]
        elif op.code == "cmpxchg":
            pairs.append((op.operands[1], op.results[0]))
        elif op.code in _USES_AS_NUMBER or op.code in {"fptosi", "fptoui"}:
            for value in [*op.operands, *op.results]:
                self._mark(value, Kind.INTEGER)
        return [pair for pair in pairs if any(isinstance(value.type, IntType) for value in pair)]

    def _mark(self, value: Value, kind: Kind) -> None:
        known = self._values.get(value, Kind.UNKNOWN)
        if isinstance(value.type, IntType) and not isinstance(value, Constant) and kind not in known:
            self._values[value] = known | kind
            self._changed = True

    def _mark_cell(self, target: MemoryObject, offsets: Offsets, size: int, kind: Kind) -> None:
        cells, key = self._cells.setdefault(target, {}), (offsets.aligned(size), size)
        if kind not in cells.get(key, Kind.UNKNOWN):
            cells[key] = cells.get(key, Kind.UNKNOWN) | kind
            self._changed = True

    def _spread(self, op: Op) -> None:
        if op.code in COPIES:
            self._spread_copy(op.operands[0], op.operands[1], op.operands[2])
            self._spread_copy(op.operands[1], op.operands[0], op.operands[2])
        elif op.code in {"add", "sub"} and op.result.type == I64:
            # Adding to an address gives an address; adding to half a word may keep a float in the other.
            kept = Kind.FLOAT | Kind.POINTER if self._memory.pointees(op.result) else Kind.FLOAT
            for operand in op.operands:
                self._mark(op.result, self.of(operand) & kept)
                self._mark(operand, self.of(op.result) & Kind.FLOAT)
        for access in accesses(op):
            if access.value is not None:
                self._spread_access(access.pointer, access.value)
            elif access.matrix:
                size, kind = op.attrs["element"].size, _KIND_OF_TYPE[op.attrs["element"]]
                for target, offsets in self._memory.pointees(access.pointer).items():
                    self._mark_cell(target, offsets.plus(Offsets(0, size)), size, kind)

    def _spread_access(self, pointer: Value, value: Value) -> None:
        size = value.type.size
        if isinstance(value.type, IntType):
            self._mark(value, self.at(pointer, size))
        for kind in self.of(value):
            piece = _SIZE_OF_KIND.get(kind, size)
            for target, offsets in self._memory.pointees(pointer).items():
                for start in range(0, size - piece + 1, piece):
                    self._mark_cell(target, offsets.plus(Offsets(start)), piece, kind)

    def _spread_copy(self, source: Value, target: Value, length: Value) -> None:
        limit = number_in(length)
        for origin, read_at in self._memory.pointees(source).items():
            for holder, written_at in self._memory.pointees(target).items():
                for (cell, size), kind in list(self._cells.get(origin, {}).items()):
                    if moved := cell.copied(read_at, written_at, None if limit is None else int(limit)):
                        self._mark_cell(holder, moved, size, kind)


def _fields(cells: list[tuple[Offsets, int, Kind]], period: int, is_whole: bool) -> list[Field]:
    starting: dict[int, Kind] = {}
    integers: set[int] = set()
    for offsets, size, kind in cells:
        for start in range(offsets.start, period, offsets.stride or period):
            if kind is Kind.INTEGER:
                integers.update(range(start, start + size))
            else:
                starting[start] = starting.get(start, Kind.UNKNOWN) | kind
    fields, offset = [], 0
    while offset < period - 3 * is_whole:
        kind = starting.get(offset, Kind.UNKNOWN) & ~Kind.INTEGER
        size = 8 if kind & (Kind.DOUBLE | Kind.POINTER) else 4
        if offset + size > period and is_whole:
            kind, size = kind & Kind.FLOAT, 4  # The block ends before a wider value would.
        overlapping = [starting[at] for at in range(offset + 1, offset + size) if at in starting]
        if not kind and (overlapping or offset % 4 or offset in integers):
            offset += 1
            continue
        for other in overlapping:
            # Of two floats that overlap askew, neither's type can be trusted.
            kind |= Kind.REAL if other & Kind.DOUBLE else other & ~Kind.INTEGER
        exact = [type for type, own in _KIND_OF_TYPE.items() if own == kind]
        fields.append(Field(offset, exact[0] if exact else I64 if size == 8 else I32, kind))
        offset += size
    return fields


def _shortest(layout: Layout) -> Layout:
    """An array of one type repeats after a single element."""
    types = {field.type for field in layout.fields}
    kinds = {field.kind for field in layout.fields}
    if len(types) == len(kinds) == 1 and sum(field.type.size for field in layout.fields) == layout.period:
        return Layout(layout.fields[0].type.size, layout.fields[:1])
    return layout
