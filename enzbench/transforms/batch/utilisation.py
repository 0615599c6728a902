"""Counts the operations that a batch runs in its lanes, and those of them that an item needed.

A lane wastes an operation if it is masked off, or if only a side of a `select` that it does not take uses it.
"""

from collections import Counter

from enzbench.analysis.nesting import free_values
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Op, Region, Symbol, Value
from enzbench.ir.opcodes import REMOVABLE
from enzbench.ir.types import I64, PTR, IntType
from enzbench.transforms.batch.counterparts import Lanes

# An operation is needed where each of these per-lane conditions has the given truth.
Conditions = frozenset[tuple[Value, bool]]
ALWAYS: Conditions = frozenset()


def count_lanes(lanes: Lanes, region: Region, tally: str) -> None:
    """After the batched code of `region`, adds its useful work and all its work to the two i64 of `tally`."""
    with lanes.masking("counts the lanes that do useful work") as b:
        for conditions, work in _work(lanes, region).items():
            needing = lanes.live
            for condition, truth in conditions:
                agrees = b.compare("eq", lanes.vector(condition), constant(needing.type, int(truth)))
                needing = b.op("and", needing, agrees)
            bits = b.cast("zext", b.cast("bitcast", needing, IntType(lanes.width)), I64)
            useful = b.op("intrinsic", bits, function="ctpop")
            for offset, amount in ((0, useful), (I64.size, index(lanes.width))):
                cell = Symbol(PTR, tally, offset=offset)
                b.store(b.add(b.load(cell, I64), b.multiply(amount, index(work))), cell)


def _work(lanes: Lanes, region: Region) -> Counter[Conditions]:
    """How many per-lane operations there are, by when they are needed. Merging two sides is not work."""
    varies = lanes.facts.varies
    needs: dict[Value, Conditions] = dict.fromkeys(region.yields, ALWAYS)
    work: Counter[Conditions] = Counter()
    for op in reversed(region.ops):
        need = _need_of(op, needs)
        uses = [(value, need) for value in free_values(op)]
        if op.code == "select" and varies(condition := op.operands[0]):
            sides = [need, need | {(condition, True)}, need | {(condition, False)}]
            uses = list(zip(op.operands, sides, strict=True))
        elif not op.regions and any(map(varies, op.operands)):
            work[need] += 1
        for value, conditions in uses:
            needs[value] = needs.get(value, conditions) & conditions
    return work


def _need_of(op: Op, needs: dict[Value, Conditions]) -> Conditions:
    used = [needs[result] for result in op.results if result in needs]
    return frozenset.intersection(*used) if used and op.code in REMOVABLE and not op.regions else ALWAYS
