"""The adjoint of `y[i] += v` empties a shadow cell and then adds its value back. This skips both."""

from enzbench.analysis.dependence import Dependences
from enzbench.ir.builder import number_in
from enzbench.ir.core import Op, Region
from enzbench.ir.effects import is_plain_access
from enzbench.ir.rewrite import rewrite
from enzbench.transforms.speed.subject import Subject


def keep_shadows(subject: Subject) -> None:
    dropped: set[Op] = set()
    for region in subject.function.body.regions():
        position = {op: at for at, op in enumerate(region.ops)}
        for end, refill in enumerate(region.ops):
            load = refill.operands[0].op if refill.code == "accumulate" else None
            if load in position and load and _zeroes(store := region.ops[position[load] + 1], load):
                between = region.ops[position[store] + 1 : end]
                if store not in dropped and _gives_back(store, between, refill, region, subject.dependences):
                    dropped |= {store, refill}
                    reason = "This update leaves its shadow cell as it was, so the cell is only read."
                    subject.decide("keep shadow", store, reason)
    rewrite(subject.function.body, lambda _, op: [] if op in dropped else None)


def _zeroes(store: Op, load: Op) -> bool:
    if (load.code, store.code) != ("load", "store") or not is_plain_access(store):
        return False
    zero, pointer = store.operands
    return pointer is load.operands[0] and number_in(zero) == 0 and zero.type == load.result.type


def _gives_back(store: Op, between: list[Op], refill: Op, region: Region, dependences: Dependences) -> bool:
    """Whether the refill is of the emptied cell, and could move up to just after the emptying."""
    (emptied,), (refilled,) = dependences.references(store), dependences.references(refill)
    others = dependences.references_in(between)
    return emptied.cells == refilled.cells and all(
        dependences.between(other, refilled, region).independent for other in others
    )
