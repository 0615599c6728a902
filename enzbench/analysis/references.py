"""A reference: the memory that one operation touches, as exactly as the index algebra can say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from enzbench.analysis.indices import ANYWHERE, Offsets, Polynomial, address, polynomial
from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Op, Role, Value
from enzbench.ir.effects import Access, accesses
from enzbench.ir.opcodes import CALLS, Effect
from enzbench.ir.routines import Matrix
from enzbench.ir.types import I64, PTR, Type, is_float

# A derivative keeps floats in three kinds of memory, which never overlap.
_SPACES = {Role.PRIMAL: "primal", Role.RECOMPUTED: "primal", Role.ADJOINT: "shadow", Role.TANGENT: "shadow"}


class Cells(NamedTuple):
    """`size` bytes, from `position` bytes after `root`."""

    root: Value
    position: Polynomial
    size: Polynomial


@dataclass(frozen=True, eq=False)
class Reference:
    op: Op
    effect: Effect
    targets: Mapping[MemoryObject, Offsets]  # Empty for an address from nowhere.
    cells: Cells | None = None  # None for all of the targets, as when a call is handed them.
    space: str | None = None  # "primal", "shadow" or "tape", where that is certain.


def references_of(op: Op, memory: Memory) -> list[Reference]:
    """Those of `op` and of the functions that it calls, but not those of the operations nested in it."""
    found = [reference_to(access, memory) for access in accesses(op)]
    for effect in (Effect.READS, Effect.WRITES, Effect.ADDS, Effect.FREES):
        if (op.code in CALLS or effect is Effect.FREES) and (whole := memory.touched_by(op, effect)):
            found.append(Reference(op, effect, dict.fromkeys(whole, ANYWHERE)))
    return found


def reference_to(access: Access, memory: Memory) -> Reference:
    op, pointer = access.op, access.pointer
    size = _extent(access.matrix, op.attrs["element"]) if access.matrix else polynomial(access.length)
    cells = Cells(*address(pointer), size) if size is not None and pointer.type == PTR else None
    return Reference(op, access.effect, memory.pointees(pointer), cells, _space(op, access.value))


def _extent(matrix: Matrix, element: Type) -> Polynomial | None:
    """The bytes from its first element to the end of its last. None if a stride may be negative."""
    rows, columns, down, across = map(polynomial, matrix[1:])
    axes = [(count, stride) for count, stride in ((rows, down), (columns, across)) if count != 1]
    if not all(stride in (rows, columns) or (stride.number or 0) > 0 for _, stride in axes):
        return None
    return sum(((count - 1) * stride for count, stride in axes), Polynomial.of(1)) * element.size


def _space(op: Op, data: Value | None) -> str | None:
    if data is not None and op.origin.role in (Role.TAPE_READ, Role.TAPE_WRITE):
        return "tape"
    return _SPACES.get(op.origin.role) if data is not None and is_float(data.type) else None


@dataclass(frozen=True)
class Footprint:
    """The cells that a reference touches while the loops around it run: a block, repeated along axes."""

    first: Cells
    axes: Sequence[tuple[Polynomial, Polynomial]]  # A stride and a count, from the innermost loop outwards.

    @property
    def unknowns(self) -> list[Value]:
        root, position, size = self.first
        forms = [position, size, *(form for axis in self.axes for form in axis)]
        return [root, *(value for form in forms for value in form.unknowns)]

    def bounds(self, b: Builder) -> tuple[Value, Value]:
        """Emits the first address in it, and the one after the last, given that no loop is empty."""
        root, position, size = self.first
        low = b.op("add", b.cast("ptrtoint", root, I64), position.emit(b))
        high = b.op("add", low, size.emit(b))
        for stride, count in self.axes:
            reach = (stride * (count - 1)).emit(b)
            low = b.op("add", low, b.op("intrinsic", reach, index(0), function="smin"))
            high = b.op("add", high, b.op("intrinsic", reach, index(0), function="smax"))
        return low, high


def footprint(cells: Cells, loops: Sequence[Op]) -> Footprint | None:
    """Over the counted `loops`, from the innermost outwards. None unless each moves it by a fixed stride."""
    root, position, size = cells
    axes: list[tuple[Polynomial, Polynomial]] = []
    for loop in loops:
        if (stride := position.slope(loop.counter)) is None:
            return None
        position, count = position.substitute({loop.counter: 0}), polynomial(loop.operands[0])
        if stride == size and not axes:
            size *= count
        elif stride != 0:
            axes.append((stride, count))
    return Footprint(Cells(root, position, size), tuple(axes))
