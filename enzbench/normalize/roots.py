"""The square of a root is smooth at zero, where the root is not.

No rule for `sqrt` can give `norm(w) ** 2` its curvature at w = 0, since the chain rule multiplies zero by
infinity there. So where the root is zero, its square is taken from what was under it. The value is the same.
"""

from collections.abc import Sequence

from enzbench.ir.builder import Builder, constant, number_in, twin
from enzbench.ir.cfg import Graph
from enzbench.ir.conditions import source
from enzbench.ir.core import Op, Region, Value
from enzbench.normalize.tidy import redefine


def undo_squared_roots(graph: Graph) -> None:
    ops = [op for block in graph.blocks for op in block.ops]
    squares = {op: sides for op in ops if (sides := _sides_of_square(op))}
    for user in ops if squares else ():
        # A cube is flat enough, and an inverse square has a pole. Both are common in inner loops.
        operands = [source(value) for value in user.operands]
        for k, value in enumerate(operands):
            is_cube = user.code == "fmul" and _root_in(operands[1 - k]) is not None
            if value.op in squares and (is_cube or (user.code, k) == ("fdiv", 1)):
                del squares[value.op]
    for block in graph.blocks if squares else ():
        b = Builder(Region(), block.origin)
        for op in block.ops:
            b.region.ops.append(op)
            if op in squares:
                b.origin = op.origin
                _choose_at_zero(b, op, squares[op])
        block.ops = b.region.ops


def _sides_of_square(op: Op) -> Sequence[Value]:
    """The two factors, if each is a multiple of the same root."""
    if op.code == "fmul":
        sides = op.operands
    elif op.code == "math" and op.attrs["function"] in ("pow", "powi") and number_in(op.operands[1]) == 2:
        sides = op.operands[:1] * 2
    else:
        return ()
    root = _root_in(sides[0])
    return sides if root and root is _root_in(sides[1]) else ()


def _root_in(value: Value, depth: int = 3) -> Op | None:
    """The root that `value` is, or is a multiple of."""
    op = source(value).op
    if op is None or depth == 0:
        return None
    if op.code == "math" and op.attrs["function"] in ("sqrt", "hypot"):
        return op
    factors = {"fmul": op.operands, "fdiv": op.operands[:1]}.get(op.code, ())
    roots = [root for factor in factors if (root := _root_in(factor, depth - 1))]
    return roots[0] if len(roots) == 1 else None


def _choose_at_zero(b: Builder, square: Op, sides: Sequence[Value]) -> None:
    root = _root_in(sides[0])
    assert root is not None
    if root.attrs["function"] == "sqrt":
        smooth = root.operands[0]
    else:
        smooth = b.op("fadd", *(b.op("fmul", leg, leg) for leg in root.operands))
    for side in sides:
        while (step := source(side).op) is not root:
            assert step is not None
            side, factor = step.operands if _root_in(step.operands[0]) is root else step.operands[::-1]
            smooth = b.op(step.code, smooth, factor)
    result, plain = square.result, twin(square.result)
    square.results, plain.op = [plain], square
    is_zero = b.compare("oeq", root.result, constant(plain.type, 0))
    redefine(b, result, b.select(is_zero, smooth, plain))
