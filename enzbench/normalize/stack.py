"""Stack memory. LLVM's lives until the function returns; ours lives until its region ends."""

from collections.abc import Mapping

from enzbench.ir.builder import Builder, index, twin
from enzbench.ir.core import Function, Origin, Region, Value
from enzbench.ir.types import Type

SAVE, RESTORE = "llvm.stacksave.p0", "llvm.stackrestore.p0"


def settle_stack(function: Function, byval: Mapping[int, Type]) -> None:
    """Copies what is passed by value, and moves to the arena any `alloca` that outlives its region."""
    regions = [region for op in function.body.walk() for region in op.regions]
    for region in regions:
        _move_lasting_allocas(region)
    for region in (function.body, *regions):
        region.ops = [op for op in region.ops if op.attrs.get("callee") != RESTORE]
        for op in region.ops:
            if op.attrs.get("callee") == SAVE:
                op.code, op.operands, op.attrs = "inttoptr", [index(0)], {}
    builder = Builder(Region(), Origin(function.span))
    for position, type in byval.items():
        own = function.params[position]
        given = function.params[position] = twin(own)
        own.op = builder.emit("alloca", [index(1)], element=type)
        own.op.results = [own]
        builder.emit("memcpy", [own, given, index(type.size)])
        function.noalias.discard(position)
    function.body.ops[:0] = builder.region.ops


def _move_lasting_allocas(region: Region) -> None:
    """A C array of variable length is freed where the stack is restored: perhaps in the same region."""
    if not any(op.code == "alloca" for op in region.ops):
        return
    saved: Value | None = None
    ops, region.ops = region.ops, []
    for op in ops:
        if op.attrs.get("callee") == SAVE:
            saved = op.result
        elif op.attrs.get("callee") == RESTORE:
            saved = None
        if op.code == "alloca" and (saved is None or saved in region.yields):
            builder = Builder(region, op.origin)
            size = builder.multiply(op.operands[0], index(op.attrs["element"].size))
            op.code, op.operands, op.attrs = "tape_alloc", [size], {}
        region.ops.append(op)
