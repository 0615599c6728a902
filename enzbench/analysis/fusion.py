"""Loops that only add terms to the result, so that each iteration can be reversed as soon as it has run.

The adjoint of a running sum does not depend on the sum. So an iteration needs nothing from later ones, if it
finds memory as it would have: unchanged, or scratch that each iteration fills for itself.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

from enzbench.analysis.activity import Activity
from enzbench.analysis.invariants import Invariants
from enzbench.analysis.memory import MemoryObject
from enzbench.analysis.nesting import free_values, root_of
from enzbench.analysis.overwrites import Overwrites
from enzbench.analysis.references import Reference
from enzbench.analysis.sums import Link, additions, linear_uses, only_sums
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import effects_of
from enzbench.ir.opcodes import Effect
from enzbench.ir.references import callees_of
from enzbench.ir.types import PTR, is_float


@dataclass(frozen=True)
class Weights:
    """How much of each sum ends up in the result, in terms that are known before its loop begins."""

    links: Mapping[Value, list[Link]]  # Each value comes after all that it is passed on to.
    invariants: Invariants  # They compute the factors and conditions along the links.


@dataclass(frozen=True)
class FusibleLoop:
    loop: Op
    weights: Weights | None
    # Its scratch memory, if each iteration could just as well make those allocations itself.
    scratch: list[Op] | None


def fusible_loops(activity: Activity, overwrites: Overwrites) -> Iterator[FusibleLoop]:
    """Those of the entry function, each before those inside it."""
    entry = activity.functions[0]
    if any(entry.name in callees_of(function) for function in activity.functions):
        return
    finder = _Finder(activity, overwrites)
    for loop in entry.body.walk():
        if loop.code == "for" and any(map(activity.is_active, loop.results)) and finder.is_linear(loop):
            scratch = finder.scratch_of(loop)
            if scratch is not None:
                yield FusibleLoop(loop, finder.weights(loop), finder.sites_if_unused(loop, scratch))


class _Finder:
    def __init__(self, activity: Activity, overwrites: Overwrites) -> None:
        self.memory, self.overwrites, self.entry = activity.memory, overwrites, activity.functions[0]
        self.dependences = overwrites.dependences[self.entry]
        self.nesting, self.uses = self.dependences.nesting, linear_uses(self.entry, activity)

    def is_linear(self, loop: Op) -> bool:
        """Whether no derivative, branch or store depends on the values that `loop` carries."""
        seen = dict.fromkeys(value for column in loop.carried for value in (column.param, column.result))
        pending = list(seen)
        for value in pending:
            for link in self.uses[value]:
                if link is None:
                    return False
                new = [v for v in (link.target, link.column and link.column.param) if v and v not in seen]
                seen.update(dict.fromkeys(new))
                pending += new
        return all(is_float(value.type) for value in seen)

    def weights(self, loop: Op) -> Weights | None:
        if not only_sums(loop):
            return None
        invariants = Invariants(lambda value: not self.nesting.exists_before(value, loop))
        links: dict[Value, list[Link]] = {}
        pending = list(loop.results)
        for value in pending:
            if value not in links:
                links[value] = [link for link in self.uses[value] if link]
                if not all(self._is_known(link, loop, invariants) for link in links[value]):
                    return None
                pending += (link.target for link in links[value])
        order = TopologicalSorter({value: [link.target for link in links[value]] for value in links})
        return Weights({value: links[value] for value in order.static_order()}, invariants)

    def _is_known(self, link: Link, loop: Op, invariants: Invariants) -> bool:
        encloses = self.nesting.is_inside(loop, link.op)
        if link.column:
            # As a term of a later loop, it would be added an unknown number of times.
            return (link.k == 0 or encloses) and additions(link.op, link.column) is not None
        return encloses or all(map(invariants.holds, factors_of(link)))

    def scratch_of(self, loop: Op) -> list[MemoryObject] | None:
        """The memory from before `loop` that it changes. None if an iteration depends on when it runs."""
        if Effect.OUTSIDE in effects_of(loop, self.memory.module):
            return None
        inside = list(self.dependences.references_in([loop]))
        changes = [reference for reference in inside if reference.effect is not Effect.READS]
        changed = dict.fromkeys(target for change in changes for target in change.targets)
        for read in inside:
            is_unchanged = read.effect is Effect.READS and not changed.keys() >= read.targets.keys()
            if not read.targets or (is_unchanged and self._is_overwritten(read, changed)):
                return None
        scratch = [target for target in changed if not self.dependences.is_private(target, loop)]
        return scratch if all(self.dependences.is_scratch(target, loop) for target in scratch) else None

    def _is_overwritten(self, read: Reference, changed: Mapping[MemoryObject, None]) -> bool:
        others = {target: at for target, at in read.targets.items() if target not in changed}
        return self.overwrites.after(replace(read, targets=others), self.entry) is not None

    def sites_if_unused(self, loop: Op, scratch: list[MemoryObject]) -> list[Op] | None:
        """The allocations of `scratch`, if nothing before the loop has written to it."""
        if not scratch:
            return []
        others = (op for op in self.entry.body.walk() if not self.nesting.is_inside(op, loop))
        sites = [target.site for target in scratch if target.site and target.site in self.entry.body.ops]
        if len(sites) < len(scratch) or any(map(self.memory.is_held, scratch)):
            return None
        pointers = (v for v in free_values(loop) if not self.memory.pointees(v).keys().isdisjoint(scratch))
        is_plain = all(pointer.type == PTR and root_of(pointer).op in sites for pointer in pointers)
        return (
            sites
            if is_plain and set(scratch).isdisjoint(self.memory.touched_in(others, Effect.CHANGES))
            else None
        )


def factors_of(link: Link) -> list[Value]:
    """What decides the multiple that a link passes on."""
    if link.op.code in ("if", "select"):
        return link.op.operands[:1]
    return [link.op.operands[1 - link.k]] if link.op.code in ("fmul", "fdiv") else []
