"""What an operation reads, writes or raises, as the table in `opcodes.py` has it."""

from dataclasses import dataclass

from enzbench.ir.builder import index, number_in
from enzbench.ir.core import Module, Op, Region, Value
from enzbench.ir.libc import foreign_effects
from enzbench.ir.opcodes import CALLS, DIVISIONS, PURE, TABLE, Effect, Operation
from enzbench.ir.routines import ROUTINES, Matrix, parameters_of


@dataclass(frozen=True, slots=True)
class Access:
    """One use of the memory behind one pointer."""

    op: Op
    pointer: Value
    effect: Effect  # READS, WRITES or ADDS.
    value: Value | None  # What is read, written or added; None for a block of bytes or a matrix.
    matrix: Matrix | None = None  # A routine's.

    @property
    def writes(self) -> bool:
        return self.effect is not Effect.READS

    @property
    def length(self) -> Value:
        """In bytes."""
        assert self.matrix is None, "its elements need not be consecutive"
        return self.op.operands[-1] if self.value is None else index(self.value.type.size)


def _access_plan(row: Operation) -> list[tuple[int, Effect, int | None]]:
    """The position of each access's pointer and of its data. Reads come first, as they do when it runs."""
    data = [at for at, word in enumerate(row.operands + row.results) if word == "T"]
    given = [at for at in data if at < len(row.operands)]
    return [
        (at, effect, max(data if effect is Effect.READS else given, default=None))
        for effect in (Effect.READS, Effect.WRITES, Effect.ADDS)
        for at, use in row.uses
        if use is effect
    ]


_ACCESSES = {code: _access_plan(row) for code, row in TABLE.items()}


def accesses(op: Op) -> list[Access]:
    """How `op` itself reads and writes. What a call reaches is for `analysis/memory.py` to say."""
    if not (plan := _ACCESSES[op.code]):
        return []
    if op.code in ROUTINES:
        return [
            Access(op, matrix.pointer, effect, None, matrix)
            for effect in (Effect.READS, Effect.WRITES, Effect.ADDS)
            for parameter, matrix in parameters_of(op)
            if str(effect.name).lower() in parameter.effects
        ]
    values = op.operands + op.results
    return [
        Access(op, values[at], effect, None if data is None else values[data]) for at, effect, data in plan
    ]


def pointers_used(op: Op, effects: Effect) -> list[Value]:
    """The pointers on whose memory `op` itself has one of `effects`."""
    return [(op.operands + op.results)[at] for at, effect in TABLE[op.code].uses if effect & effects]


def is_ordered(op: Op) -> bool:
    """Whether an access is volatile or atomic."""
    return bool(op.attrs.get("volatile") or op.attrs.get("ordering"))


def is_plain_access(op: Op) -> bool:
    """Whether `op` loads, stores or adds to one value, in sight of nobody else."""
    return op.code in ("load", "store", "accumulate") and not (is_ordered(op) or op.attrs.get("atomic"))


def is_speculatable(op: Op) -> bool:
    """Whether it is harmless to run `op` where the program would not have."""
    return op.code in PURE and (op.code not in DIVISIONS or number_in(op.operands[1]) not in (None, 0, -1))


def effects_of(code: Op | Region, module: Module | None = None) -> Effect:
    """All that it may do, with what is nested in it and what it calls.

    Whatever a region does on its way to raising counts only as raising. Without `module`, a call may do
    anything.
    """
    found, called = Effect.NONE, set()
    pending: list[Op | Region] = [code]
    while pending:
        item = pending.pop()
        if isinstance(item, Region):
            pending += item.ops[-1:] if item.never_ends else item.ops
        elif item.code in CALLS:
            callee = item.attrs.get("callee", "")
            if module is None:
                return ~Effect.NONE
            if callee not in module.functions:
                found |= foreign_effects(callee, module)
            elif callee not in called:
                called.add(callee)
                pending.append(module.functions[callee].body)
        elif item.code not in PURE:
            found |= TABLE[item.code].effects | (Effect.OUTSIDE if is_ordered(item) else Effect.NONE)
            pending += item.regions
    return found
