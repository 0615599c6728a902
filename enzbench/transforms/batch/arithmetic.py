"""Pure operations on per-lane values."""

from enzbench.analysis.uniformity import Layout
from enzbench.ir import opcodes
from enzbench.ir.builder import constant, number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.types import I64, ArrayType
from enzbench.transforms.batch.counterparts import Lanes, Progression

# The second operand of these is a scalar in their vector forms too.
_SCALAR_SECOND = frozenset({"abs", "ctlz", "cttz", "is.fpclass", "powi"})


def batch_pure(lanes: Lanes, op: Op) -> None:
    attrs = dict(op.attrs)
    if op.code == "gep" and lanes.facts.layout(op.result) is Layout.ADJACENT:
        attrs["element"] = ArrayType(attrs["element"], lanes.width)
    elif op.code == "gep" or op.code in _STEPS:
        _follow_progression(lanes, op)
    varies = lanes.facts.varies(op.results[0])
    operands = [
        lanes.vector(value) if varies and not _may_stay_scalar(op, position) else lanes.get(value)
        for position, value in enumerate(op.operands)
    ]
    if varies and op.code in opcodes.DIVISIONS and number_in(op.operands[1]) in (None, 0, -1):
        operands[1] = lanes.where_live(
            operands[1], constant(operands[1].type, 1), "an idle lane divides by 1"
        )
    results = [lanes.fresh(result) for result in op.results]
    lanes.builder.region.ops.append(Op(op.code, operands, results, lanes.builder.origin, attrs))


def _may_stay_scalar(op: Op, position: int) -> bool:
    if op.code in ("gep", "select"):
        return op.code == "gep" or position == 0
    return position == 1 and op.attrs.get("function") in _SCALAR_SECOND


_STEPS = frozenset({"add", "sub", "mul", "shl"})


def _follow_progression(lanes: Lanes, op: Op) -> None:
    """Consecutive lanes that reach consecutive addresses need no gather."""
    if lanes.progressions.keys().isdisjoint(op.operands) or op.operands[1].type != I64:
        return
    known = [_progression(lanes, value) for value in op.operands]
    left, right = known
    if left is None or right is None:
        return
    if op.code in ("mul", "shl"):
        factor = number_in(op.operands[1])
        if factor is None:
            return
        step = left.step * int(factor) if op.code == "mul" else left.step << int(factor) % 64
    else:
        step = left.step + right.step * (
            op.attrs["element"].size if op.code == "gep" else -1 if op.code == "sub" else 1
        )
    attrs = {"element": op.attrs["element"]} if op.code == "gep" else {}
    first = lanes.builder.op(
        op.code, left.first, right.first, type=op.result.type, name=op.result.name, **attrs
    )
    lanes.progressions[op.result] = Progression(first, step)


def _progression(lanes: Lanes, value: Value) -> Progression | None:
    return lanes.progressions.get(value) if lanes.facts.varies(value) else Progression(lanes.get(value), 0)
