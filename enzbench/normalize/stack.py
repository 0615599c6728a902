"""Stack memory. LLVM's lives until the function returns; ours lives until its region ends."""

from collections.abc import Iterator, Mapping

from enzbench.ir.builder import Builder, constant, index, twin
from enzbench.ir.core import Function, Op, Origin, Region, Value
from enzbench.ir.rewrite import at_start, rewrite
from enzbench.ir.types import PTR, Type

SAVE, RESTORE = "llvm.stacksave.p0", "llvm.stackrestore.p0"


def settle_stack(function: Function, byval: Mapping[int, Type]) -> None:
    """Copies what is passed by value, and moves to the arena any `alloca` that outlives its region."""
    lasting = {op for region in function.body.regions()[1:] for op in _lasting_allocas(region)}

    def settle(b: Builder, op: Op) -> list[Value] | None:
        if op in lasting:
            return [b.op("tape_alloc", b.bytes_of(op), type=PTR)]
        if op.attrs.get("callee") in (SAVE, RESTORE):
            return [constant(PTR, 0) for _ in op.results]
        return None

    rewrite(function.body, settle)
    with at_start(function.body, Origin(function.span)) as builder:
        for position, type in byval.items():
            own = function.params[position]
            given = function.params[position] = twin(own)
            own.op = builder.emit("alloca", [index(1)], element=type)
            own.op.results = [own]
            builder.emit("memcpy", [own, given, index(type.size)])
            function.noalias.discard(position)


def _lasting_allocas(region: Region) -> Iterator[Op]:
    """A C array of variable length is freed where the stack is restored: perhaps in the same region."""
    saved: Value | None = None
    for op in region.ops:
        if op.attrs.get("callee") in (SAVE, RESTORE):
            saved = op.result if op.results else None
        elif op.code == "alloca" and (saved is None or saved in region.yields):
            yield op
