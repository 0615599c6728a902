"""Keeps memory alive for as long as the reverse sweep uses it, and no longer."""

from collections.abc import Set

from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.analysis.plumbing import reachable
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Function, Module, Origin, Region, Role
from enzbench.ir.types import I64, PTR


def extend_lifetimes(
    function: Function, revisited: Set[MemoryObject], memory: Memory, has_both_sweeps: bool
) -> None:
    """Puts off freeing what the reverse sweep reads, and moves such local variables to the arena."""

    def visit(region: Region) -> None:
        ops, region.ops = region.ops, []
        for op in ops:
            for inner in op.regions:
                visit(inner)
            primal = op.origin.primal
            outlives_scope = op.code == "alloca" and not (has_both_sweeps and region is function.body)
            if primal and op.code == primal.code == "free":
                freed = (alias for t in memory.pointees(primal.operands[0]) for alias in memory.aliases(t))
                if not revisited.isdisjoint(freed):
                    op.code, op.origin = "free_later", op.origin.noting("the reverse sweep reads this block")
            elif primal and outlives_scope and memory.sites.get(primal) in revisited:
                b = Builder(region, op.origin)
                size = b.multiply(b.cast("zext", op.operands[0], I64), index(op.attrs["element"].size))
                op.code, op.operands, op.attrs = "tape_alloc", [size], {}
                op.origin = op.origin.noting("the reverse sweep reads this variable after its scope ends")
            region.ops.append(op)

    visit(function.body)


def release_arena(entry: Function, module: Module) -> None:
    """A function with both sweeps leaves the arena as it found it."""
    ops = (op for function in reachable(module, entry.name) for op in function.body.walk())
    if not entry.body.never_ends and any(op.code in {"tape_alloc", "free_later"} for op in ops):
        ops_before, entry.body.ops = entry.body.ops, []
        b = Builder(entry.body, Origin(entry.span, Role.TAPE_WRITE))
        mark = b.op("tape_mark", type=PTR, name="mark")
        entry.body.ops += ops_before
        with b.at(Origin(entry.span, Role.TAPE_READ)):
            b.emit("tape_release", [mark])
