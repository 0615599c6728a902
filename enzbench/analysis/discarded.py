"""Arithmetic whose result may be computed and then thrown away.

An optimiser turns `w != 0 ? v / w : v` into a division followed by a `select`. When the quotient is not
selected its adjoint is zero and its partial infinite, and their product would be NaN. So an operation that
is not sure to be used lets a zero adjoint win, as if `strong_zero` were set for it alone.
"""

from collections.abc import Iterable

from enzbench.analysis.activity import Activity
from enzbench.ir.core import Op, Region, Value
from enzbench.ir.opcodes import PURE


def possibly_discarded(activity: Activity) -> frozenset[Op]:
    found: set[Op] = set()

    def surely_used(region: Region, yielded: Iterable[Value]) -> set[Value]:
        used = set(yielded)
        for op in reversed(region.ops):
            if op.code == "if":
                kept = [k for k, result in enumerate(op.results) if result in used]
                ends = [side for side in op.regions if not side.never_ends]
                sides = [surely_used(side, (side.yields[k] for k in kept)) for side in ends]
                used.update(set.intersection(*sides) if sides else ())
            elif op.regions:
                inside = surely_used(op.body, op.body.yields)
                used.update(op.operands, inside if op.code == "while" else ())
            elif op.code not in PURE:
                used.update(op.operands)
            elif op.code != "select" and activity.is_active(op.results[0]):
                if op.results[0] in used:
                    used.update(op.operands)
                else:
                    found.add(op)
        return used

    for function in activity.functions:
        surely_used(function.body, function.body.yields)
    return frozenset(found)
