"""Which memory is private to one call of a function, and how regularly it is accessed.

The batcher changes the layout of such memory. A pointer must find one layout wherever it points, so objects
that share a pointer are one *family*.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import gcd

from enzbench.analysis.indices import offsets_of
from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.ir.core import Function, Op, Value
from enzbench.ir.effects import accesses, is_ordered
from enzbench.ir.opcodes import CALLS, Effect
from enzbench.ir.types import PTR

_PLAIN_SIZES = (1, 2, 4, 8)


@dataclass(eq=False)
class Family:
    members: list[MemoryObject] = field(default_factory=list)
    public: bool = False  # Some of its memory is the caller's, or code that is not in lanes may reach it.
    cell: int = 1  # The bytes of its largest access.
    step: int = 0  # Every offset into it is a multiple of this.
    irregular: bool = False  # It is accessed by other means than plain loads and stores.

    @property
    def is_cells(self) -> bool:
        """Whether it is a private array of equal cells, which could therefore lie anywhere."""
        return not (self.public or self.irregular or self.step % self.cell)


class Families:
    """Of the pointers in `functions`, which run in lanes. `memory` is the analysis of the first of them."""

    def __init__(self, memory: Memory, functions: Mapping[str, Function]) -> None:
        self._memory, self._nowhere = memory, Family(public=True)
        self._families = {target: Family([target]) for target in memory.objects}
        ops = [op for function in functions.values() for op in function.body.walk()]
        for value, targets in memory.targets.items():
            if value.type == PTR:
                self._merge(targets)
        for op in ops:
            if op.code == "icmp" and op.operands[0].type == PTR:
                self._merge(target for value in op.operands for target in memory.pointees(value))
        for target in [*memory.escaping, *(target for op in ops for target in self._exposed(op, functions))]:
            self._families[target].public = True
        for op in ops:
            self._note_use(op)

    def of(self, pointer: Value) -> Family:
        return next((self._families[target] for target in self._memory.pointees(pointer)), self._nowhere)

    def _merge(self, targets: Iterable[MemoryObject]) -> None:
        families = list(dict.fromkeys(self._families[target] for target in targets))
        for other in families[1:]:
            families[0].members += other.members
            self._families.update(dict.fromkeys(other.members, families[0]))

    def _exposed(self, op: Op, functions: Mapping[str, Function]) -> list[MemoryObject]:
        """The memory whose layout `op` could notice."""
        memory = self._memory
        if op.code == "inttoptr" and not memory.pointees(op.result):
            return memory.objects  # An address from nowhere may be chosen in place of any pointer.
        is_hidden = op.code in CALLS and op.attrs.get("callee") not in functions
        if not is_hidden and op.code not in ("ptrtoint", "inttoptr", "atomicrmw", "cmpxchg"):
            return []
        return [*memory.reached_from([*op.operands, *op.results]), *memory.touched_by(op, Effect.ALLOCATES)]

    def _note_use(self, op: Op) -> None:
        if op.code == "gep":
            family = self.of(op.result)
            family.step = gcd(family.step, offsets_of(op.operands[1]).factor * op.attrs["element"].size)
        elif op.code == "block_size":
            self.of(op.operands[0]).irregular = True
        for access in accesses(op):
            family, size = self.of(access.pointer), access.value.type.size if access.value else 0
            family.cell = max(family.cell, size)
            family.irregular |= size not in _PLAIN_SIZES or is_ordered(op)
