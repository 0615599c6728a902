"""The memory accesses of a loop, grouped by how they move through memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from enzbench.analysis.affine import Polynomial, address
from enzbench.analysis.memory import accesses
from enzbench.analysis.nesting import defined_in
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Function, Op, Region, Role, Symbol, Value
from enzbench.ir.opcodes import ALLOCATIONS, PURE
from enzbench.ir.types import I64, is_float

# Floats in memory of different classes never overlap.
_CLASS_OF_ROLE = {
    Role.PRIMAL: "primal",
    Role.RECOMPUTED: "primal",
    Role.ADJOINT: "shadow",
    Role.TANGENT: "shadow",
}


def memory_class(op: Op) -> str | None:
    """Which of the primal's memory, the shadows and the tape a plain access touches, if that is certain."""
    if op.code not in {"load", "store", "accumulate"}:
        return None
    if op.origin.role in {Role.TAPE_READ, Role.TAPE_WRITE}:
        return "tape"
    return _CLASS_OF_ROLE.get(op.origin.role) if is_float((op.results or op.operands)[0].type) else None


class Member(NamedTuple):
    op: Op
    offset: int  # In bytes, from the stream's own address.
    size: int
    always: bool  # It is in no branch.


@dataclass(eq=False)
class Stream:
    """Accesses whose addresses differ only by constants, in every iteration."""

    root: Value
    position: Polynomial
    memory_class: str | None
    step: Polynomial | None  # Bytes from one value of the counter to the next; None if it jumps about.
    members: list[Member] = field(default_factory=list)

    @property
    def writes(self) -> bool:
        return any(member.op.code != "load" for member in self.members)

    @property
    def only_accumulates(self) -> bool:
        return all(member.op.code == "accumulate" for member in self.members)

    def pointer(self, b: Builder, loop: Op, counter: Polynomial | int, offset: int) -> Value:
        return b.gep(self.root, (self.position.substitute(loop.body.params[0], counter) + offset).emit(b))

    def bounds(self, b: Builder, loop: Op) -> tuple[Value, Value]:
        """The first address that it touches in the whole loop, and the one after the last."""
        root, counter = b.cast("ptrtoint", self.root, I64), loop.body.params[0]
        last = Polynomial.of(loop.operands[0]) - 1
        ends = [b.op("add", root, self.position.substitute(counter, at).emit(b)) for at in (0, last)]
        low, high = (b.op("intrinsic", *ends, function=function) for function in ("umin", "umax"))
        below = min(member.offset for member in self.members)
        above = max(member.offset + member.size for member in self.members)
        return b.op("add", low, index(below)), b.op("add", high, index(above))


def streams_of(loop: Op) -> list[Stream] | None:
    """None unless `loop` is an innermost counted loop whose only effects are plain loads and stores."""
    if loop.code != "for":
        return None
    inside, counter = defined_in(loop), loop.body.params[0]
    streams: dict[object, Stream] = {}
    for op, always in _flattened(loop.body, always=True):
        if op.code in PURE or op.code == "if":
            continue
        if op.code not in {"load", "store", "accumulate"} or op.attrs.keys() & {
            "atomic",
            "ordering",
            "volatile",
        }:
            return None
        root, position = address(accesses(op)[0].pointer)
        offset = position.offset + (root.offset if isinstance(root, Symbol) else 0)
        root = Symbol(root.type, root.name) if isinstance(root, Symbol) else root
        position -= position.offset
        is_regular = inside.isdisjoint({root, *position.unknowns} - {counter})
        key = root.name if isinstance(root, Symbol) else root, position, memory_class(op)
        stream = Stream(root, position, memory_class(op), position.slope(counter) if is_regular else None)
        size = (op.results or op.operands)[0].type.size
        streams.setdefault(key, stream).members.append(Member(op, offset, size, always))
    return list(streams.values())


def _flattened(region: Region, always: bool) -> Iterator[tuple[Op, bool]]:
    for op in () if region.never_ends else region.ops:
        yield op, always
        for side in op.regions if op.code == "if" else ():
            yield from _flattened(side, always=False)


def surely_apart(one: Stream, other: Stream, function: Function) -> bool:
    if one.memory_class and other.memory_class and one.memory_class != other.memory_class:
        return True
    roots = one.root, other.root
    if all(isinstance(root, Symbol) for root in roots):
        return one.root.name != other.root.name
    unique = [function.params[k] for k in function.noalias]
    is_unique = [root in unique or (root.op is not None and root.op.code in ALLOCATIONS) for root in roots]
    is_given = [root in function.params or isinstance(root, Symbol) for root in roots]
    is_identified = all(a or b for a, b in zip(is_unique, is_given, strict=True))
    return one.root is not other.root and any(is_unique) and is_identified
