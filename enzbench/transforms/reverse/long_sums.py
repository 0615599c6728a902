"""A float32 that a loop reads has its adjoint summed in double precision.

That sum has a term for each iteration, and in float32 it stops growing after some millions. An adjoint has
the type of its value, so the value is widened before the loop and narrowed where it is read. LLVM cancels
the two casts in the primal.
"""

from collections.abc import Mapping

from enzbench.analysis.nesting import free_values
from enzbench.ir.builder import Builder
from enzbench.ir.core import Op, Origin, Region, Value
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.types import F32, F64


def widen_long_sums(region: Region, widened: Mapping[Value, Value]) -> None:
    """`widened` has the doubles for what was defined outside the loops around `region`."""
    b = Builder(Region(), Origin())
    for op in region.ops:
        b.origin, inside = op.origin, widened
        if op.code in LOOPS:
            outer = free_values(Op("if", [], [], op.origin, regions=[op.body]))
            narrow = [value for value in outer if value.type == F32 and value not in widened]
            inside = {**widened, **{value: b.cast("fpext", value, F64, value.name) for value in narrow}}
        for inner in op.regions:
            widen_long_sums(inner, inside)
        op.operands = [b.cast("fptrunc", widened[v], F32, v.name) if v in widened else v for v in op.operands]
        b.region.ops.append(op)
    region.ops = b.region.ops
