"""Keeps memory alive for as long as the reverse sweep uses it, and no longer."""

from collections.abc import Set

from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.ir.builder import Builder
from enzbench.ir.core import Function, Module, Op, Origin, Role
from enzbench.ir.references import called_from
from enzbench.ir.rewrite import at_start, rewrite
from enzbench.ir.types import PTR


def extend_lifetimes(
    function: Function, revisited: Set[MemoryObject], memory: Memory, has_both_sweeps: bool
) -> None:
    """Puts off freeing what the reverse sweep reads, and moves such local variables to the arena."""

    def extend(b: Builder, op: Op) -> None:
        primal = op.origin.primal
        outlives_scope = op.code == "alloca" and not (has_both_sweeps and op in function.body.ops)
        if primal and op.code == primal.code == "free":
            freed = (alias for t in memory.pointees(primal.operands[0]) for alias in memory.aliases(t))
            if not revisited.isdisjoint(freed):
                op.code, op.origin = "free_later", op.origin.noting("the reverse sweep reads this block")
        elif primal and outlives_scope and memory.sites.get(primal) in revisited:
            op.code, op.operands, op.attrs = "tape_alloc", [b.bytes_of(op)], {}
            op.origin = op.origin.noting("the reverse sweep reads this variable after its scope ends")

    rewrite(function.body, extend)


def release_arena(entry: Function, module: Module) -> None:
    """A function with both sweeps leaves the arena as it found it."""
    ops = (op for function in called_from(module, entry.name) for op in function.body.walk())
    if not entry.body.never_ends and any(op.code in {"tape_alloc", "free_later"} for op in ops):
        with at_start(entry.body, Origin(entry.span, Role.TAPE_WRITE)) as b:
            mark = b.op("tape_mark", type=PTR, name="mark")
        Builder(entry.body, Origin(entry.span, Role.TAPE_READ)).emit("tape_release", [mark])
