"""Pure operations on per-lane values."""

from enzbench.analysis.uniformity import Layout
from enzbench.ir.builder import constant
from enzbench.ir.core import Op
from enzbench.ir.effects import is_speculatable
from enzbench.ir.types import ArrayType
from enzbench.transforms.batch.counterparts import Lanes

# The second operand of these is a scalar in their vector forms too.
_SCALAR_SECOND = frozenset({"abs", "ctlz", "cttz", "is.fpclass", "powi"})


def batch_pure(lanes: Lanes, op: Op) -> None:
    attrs = dict(op.attrs)
    if op.code == "gep" and lanes.facts.layout(op.result) is Layout.ADJACENT:
        attrs["element"] = ArrayType(attrs["element"], lanes.width)
    varies = lanes.facts.varies(op.results[0])
    operands = [
        lanes.vector(value) if varies and not _may_stay_scalar(op, position) else lanes.get(value)
        for position, value in enumerate(op.operands)
    ]
    if varies and not is_speculatable(op):
        operands[1] = lanes.where_live(
            operands[1], constant(operands[1].type, 1), "an idle lane divides by 1"
        )
    results = [lanes.fresh(result) for result in op.results]
    lanes.builder.region.ops.append(Op(op.code, operands, results, lanes.builder.origin, attrs))


def _may_stay_scalar(op: Op, position: int) -> bool:
    if op.code in ("gep", "select"):
        return op.code == "gep" or position == 0
    return position == 1 and op.attrs.get("function") in _SCALAR_SECOND
