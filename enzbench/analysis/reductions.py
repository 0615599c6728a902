"""Loops that only add terms to the result, so that each iteration can be reversed as soon as it has run.

The adjoint of a running sum is known before the sum is. If nobody wants the sum itself, the forward sweep
can skip the loop altogether, and the reverse sweep can run each iteration and undo it at once. That is
right if the iterations find memory as they would have: unchanged, or scratch that each fills for itself.
"""

from collections import defaultdict
from functools import cached_property

from enzbench.analysis.activity import Activity
from enzbench.analysis.affine import Polynomial, address, polynomial
from enzbench.analysis.memory import MemoryObject, accesses
from enzbench.analysis.overwrites import Overwrites
from enzbench.analysis.plumbing import moves, reachable
from enzbench.ir.core import Function, Op, Value
from enzbench.ir.types import is_float

_Footprint = tuple[Value, Polynomial, tuple[tuple[Polynomial, Polynomial], ...]]


def has_outside_effects(op: Op, activity: Activity) -> bool:
    """Whether running `op` a second time could be noticed, other than in the program's own memory."""
    memory, pending, seen = activity.memory, [op], set()
    while pending:
        op = pending.pop()
        callee = op.attrs.get("callee")
        if op.attrs.keys() & {"volatile", "ordering"} or op.code == "call_indirect":
            return True
        if callee in memory.module.declarations:
            if memory.module.declarations[callee].attrs.isdisjoint({"readnone", "readonly"}):
                return True
        elif callee and callee not in seen:
            seen.add(callee)
            pending += memory.module.functions[callee].body.ops
        pending += (inner for region in op.regions if not region.never_ends for inner in region.ops)
    return False


def summing_loops(activity: Activity, overwrites: Overwrites) -> list[Op]:
    """The entry function's loops of this kind, given that its value is not wanted."""
    entry = activity.functions[0]
    if any(op.attrs.get("callee") == entry.name for f in activity.functions for op in f.body.walk()):
        return []
    finder = _Finder(activity, overwrites, entry)
    loops = (op for op in entry.body.walk() if op.code == "for" and any(map(activity.is_active, op.results)))
    return [loop for loop in loops if finder.only_sums(loop) and finder.can_run_later(loop)]


class _Finder:
    def __init__(self, activity: Activity, overwrites: Overwrites, entry: Function) -> None:
        self.activity, self.memory, self.overwrites, self.entry = activity, activity.memory, overwrites, entry
        self.nesting = overwrites.nesting(entry)

    @cached_property
    def _onward(self) -> dict[Value, list[Value | None]]:
        """What each value goes into linearly; None stands for any other use."""
        onward: dict[Value, list[Value | None]] = defaultdict(list)
        for op in self.entry.body.walk():
            if op.regions or op.code == "select":
                for source, target in moves(op, self.memory.module):
                    onward[source].append(target)
                onward[op.body.yields[0] if op.code == "while" else op.operands[0]].append(None)
                continue
            for k, operand in enumerate(op.operands):
                is_linear = op.code in {"fadd", "fsub", "fneg", "fpext", "fptrunc"}
                if op.code == "fmul" or (op.code, k) == ("fdiv", 0):
                    is_linear = self.activity.is_active(operand) and not self.activity.is_active(
                        op.operands[1 - k]
                    )
                onward[operand].append(op.result if is_linear else None)
        return onward

    def only_sums(self, loop: Op) -> bool:
        """Whether no derivative, branch or store depends on the values that `loop` carries."""
        pending = [value for column in loop.carried for value in (column.param, column.result)]
        seen = set(pending)
        while pending:
            value = pending.pop()
            if not is_float(value.type) or None in self._onward[value]:
                return False
            new = [target for target in self._onward[value] if target and target not in seen]
            seen.update(new)
            pending += new
        return True

    def _reads(self, op: Op) -> list[MemoryObject]:
        if op.code != "call" or self.memory.is_foreign(op):
            # Outside code that only inspects an address, as a bounds check does, reads nothing of ours.
            is_inert = op.attrs.get("callee") in self.memory.module.inactive and not any(
                is_float(r.type) for r in op.results
            )
            return [] if is_inert else self.memory.touched_by(op, writes=False)
        ops = (
            inner
            for callee in reachable(self.memory.module, op.attrs["callee"])
            for inner in callee.body.walk()
        )
        read = (target for inner in ops for target in self.memory.touched_by(inner, writes=False))
        return self.memory.within_reach(op, read)

    def can_run_later(self, loop: Op) -> bool:
        if has_outside_effects(loop, self.activity):
            return False
        inside = [op for op in loop.walk() if not any(r.never_ends for r in self.nesting.regions_around(op))]
        changed = {target for op in inside for target in self.overwrites.written_by(op)}
        freed = {
            t
            for op in inside
            if op.code in {"free", "free_later"}
            for t in self.memory.pointees(op.operands[0])
        }
        read = {target for op in inside for target in self._reads(op)}
        if any(self.overwrites.from_here_on(loop, self.entry, target) for target in read - changed):
            return False
        # Only floats are carried, so a block can outlive its iteration only through memory.
        fresh = {t for t in changed | freed if t.site and self.nesting.is_inside(t.site, loop)}
        held = {target for holder in self.memory.objects for target in self.memory.held_by(holder)}
        return (
            freed <= fresh
            and held.isdisjoint(changed)
            and all(self._is_scratch(t, loop) for t in changed - fresh)
        )

    def _is_scratch(self, target: MemoryObject, loop: Op) -> bool:
        """Whether each iteration writes the same cells before it reads any, and nobody else reads them."""
        nesting, ops = self.nesting, list(self.entry.body.walk())
        writes = [op for op in ops if target in self.overwrites.written_by(op)]
        reads = [op for op in ops if target in self._reads(op)]
        start = nesting.position[[loop, *nesting.loops_around(loop)][-1]]
        stores = [op for op in writes if nesting.position[op] >= start]
        is_returned = any(target in self.memory.pointees(result) for result in self.entry.body.yields)
        if (
            not target.is_local
            or is_returned
            or not all(nesting.is_inside(op, loop) for op in reads + stores)
        ):
            return False
        found = [self._footprint(store, loop) for store in stores]
        if found[0] is None or any(other is None or other[0] != found[0][0] for other in found):
            return False
        filler = found[0][1]
        end = max(nesting.position[op] for op in filler.walk())
        scope = nesting.region_of[filler]
        return all(nesting.position[op] > end and scope in nesting.regions_around(op) for op in reads)

    def _footprint(self, store: Op, loop: Op) -> tuple[_Footprint, Op] | None:
        """The cells that a store fills, if the same in every iteration, and the nest that fills them."""
        if store.code != "store":
            return None
        root, offset = address(accesses(store)[0].pointer)
        filler, ranges = store, []
        for around in self.nesting.ops_around(store):
            counter = around.body.params[0] if around.code == "for" and around is not loop else None
            if counter not in offset.unknowns or counter is None or (slope := offset.slope(counter)) is None:
                break
            ranges.append((slope, polynomial(around.operands[0])))
            filler, offset = around, offset.substitute(counter, 0)
        unknowns = [
            root,
            *offset.unknowns,
            *(value for pair in ranges for part in pair for value in part.unknowns),
        ]
        if any(self.nesting.is_inside(value, loop) for value in unknowns):
            return None
        return (root, offset, tuple(ranges)), filler
