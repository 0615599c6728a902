"""A float32 that a loop reads has its adjoint summed in double precision.

That sum has a term for each iteration, and in float32 it stops growing after some millions. An adjoint has
the type of its value, so the value is widened before the loop and narrowed where it is read. LLVM cancels
the two casts in the primal.
"""

from enzbench.analysis.nesting import free_values
from enzbench.ir.builder import Builder
from enzbench.ir.core import Op, Region
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import F32, F64


def widen_long_sums(body: Region) -> None:
    def widen(before: Builder, loop: Op) -> None:
        outer = free_values(loop.body) if loop.code in LOOPS else []
        wide = {value: before.cast("fpext", value, F64, value.name) for value in outer if value.type == F32}

        def narrow(b: Builder, op: Op) -> None:
            op.operands = [b.cast("fptrunc", wide[v], F32, v.name) if v in wide else v for v in op.operands]

        if wide:
            rewrite(loop.body, narrow)

    rewrite(body, widen)
