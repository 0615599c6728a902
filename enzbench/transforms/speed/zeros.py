"""Leaves out the zeroing of a local array's shadow, where nothing would see the zeros.

A shadow starts as zeros, for adjoints to be added to. If one loop adds to every cell before anything else
comes, that loop can store instead. And the adjoint of a write leaves a zero behind, which matters only if the
reverse sweep comes back to that cell.
"""

from collections import defaultdict
from dataclasses import replace

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.indices import Polynomial, polynomial
from enzbench.analysis.memory import MemoryObject
from enzbench.analysis.references import Cells, Footprint, Reference
from enzbench.ir.builder import number_in
from enzbench.ir.core import Op, Role
from enzbench.ir.effects import is_plain_access
from enzbench.ir.opcodes import Effect
from enzbench.ir.rewrite import rewrite
from enzbench.transforms.speed.subject import Subject


def skip_zeros(subject: Subject) -> None:
    body = subject.function.body
    shadows = [op for op in body.ops if op.code == "tape_alloc" and op.origin.role is Role.SHADOW]
    if not shadows or not subject.request.options.fuse:
        return
    dependences, unseen = subject.dependences, set[Op]()
    uses: dict[MemoryObject, list[Reference]] = defaultdict(list)
    for reference in dependences.references_in(body.ops):
        for target in reference.targets:
            uses[target].append(reference)
    for shadow in shadows:
        target = dependences.memory.sites[shadow]
        if target in dependences.memory.escaping or not uses[target]:
            continue
        if zeroing := [use.op for use in uses[target] if _is_unseen_zero(use, uses[target], dependences)]:
            unseen.update(zeroing)
            subject.decide(
                "skip zeros", zeroing[0], "Nothing comes back to these shadow cells, so they are not emptied."
            )
        if shadow.attrs.get("zeroed") and _fills_first(shadow, uses[target], dependences):
            first = uses[target][0].op
            shadow.attrs["zeroed"], first.code = False, "store"
            subject.decide(
                "skip zeros", first, "This is the first adjoint for every cell of a shadow, so it is stored."
            )
    rewrite(body, lambda _, op: [] if op in unseen else None)


def _is_unseen_zero(write: Reference, uses: list[Reference], dependences: Dependences) -> bool:
    op = write.op
    if (
        op.code != "store"
        or number_in(op.operands[0]) != 0
        or len(write.targets) > 1
        or not is_plain_access(op)
    ):
        return False
    return not any(use.effect in Effect.SEES and dependences.may_follow(write, use) for use in uses)


def _fills_first(shadow: Op, uses: list[Reference], dependences: Dependences) -> bool:
    """Whether the first use adds to each cell once, before any other use of that cell."""
    first, *rest = uses
    if first.op.code != "accumulate" or not is_plain_access(first.op):
        return False
    filler = dependences.filler_of(first)
    whole = Footprint(Cells(shadow.result, Polynomial.of(0), polynomial(shadow.operands[0])), ())
    if dependences.nesting.ops_around(filler) or dependences.footprint_in(first, filler) != whole:
        return False
    beside = (use for use in rest if dependences.nesting.is_inside(use.op, filler))
    return not any(dependences.may_follow(use, replace(first, effect=Effect.WRITES)) for use in beside)
