"""Rewrites that take away a dependence which is only one of spelling."""

from enzbench.analysis.collisions import Collisions
from enzbench.analysis.dependence import Dependences
from enzbench.analysis.invariants import Invariants
from enzbench.analysis.nesting import defined_in, uses_in
from enzbench.analysis.reductions import is_overwritten
from enzbench.analysis.references import Reference
from enzbench.analysis.sums import Held, follow, is_addition
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import is_plain_access, is_speculatable
from enzbench.ir.opcodes import Effect
from enzbench.ir.rewrite import at_start, replace_uses, rewrite
from enzbench.ir.types import IntType, is_float


def reload_neighbours(loop: Op, dependences: Dependences) -> bool:
    """LLVM may carry `x[i + 1]` over to serve as the next `x[i]`. Each iteration loads its own again."""
    changes = [each for each in dependences.references_in([loop]) if each.effect is not Effect.READS]

    def is_repeatable(op: Op) -> bool:
        if op.code != "load" or not is_plain_access(op):
            return is_speculatable(op)
        (read,) = dependences.references(op)
        return all(dependences.between(read, change, loop).independent for change in changes)

    known = Invariants(defined_in(loop).difference([loop.counter]).__contains__, is_repeatable)
    stale = [c for c in loop.carried if not is_overwritten(loop, c) and known.holds(c.next)]
    if stale:
        with at_start(loop.body, loop.origin) as b:
            earlier = {loop.counter: b.add(loop.counter, index(-1))}
            own = b.if_(
                b.compare("eq", loop.counter, index(0)),
                lambda: [column.initial for column in stale],
                lambda: [known.copy(b, column.next, earlier) for column in stale],
            )
            replace_uses(loop.body, {column.param: value for column, value in zip(stale, own, strict=True)})
    return bool(stale)


def expose_sums(loop: Op, dependences: Dependences) -> bool:
    """Makes `y[k] += v` one operation, if another iteration may come to `y[k]`. It is then a reduction."""
    collisions, nesting = Collisions(dependences, loop), dependences.nesting
    stores = {
        mine.op: mine
        for one, other, _ in collisions.doubts()
        for mine in (one, other)
        if mine.op.code == "store" and one.cells and other.cells and one.cells.root == other.cells.root
    }
    loads = {
        load: store
        for store, write in stores.items()
        if (load := _load_added_to(write, nesting.region_of[store].ops, dependences))
    }

    def expose(b: Builder, op: Op) -> list[Value] | None:
        if op in loads:
            return [constant(op.result.type, -0.0)]
        if op not in loads.values():
            return None
        amount, pointer = op.operands
        if is_float(amount.type):
            b.emit("accumulate", [amount, pointer])
        else:
            b.op("atomicrmw", pointer, amount, operation="add", ordering="monotonic")
        return []

    return bool(rewrite(loop.body, expose))


def _load_added_to(write: Reference, ops: list[Op], dependences: Dependences) -> Op | None:
    """The load of the same cell, if its value only has terms added to it on its way to the store."""
    store, end = write.op, ops.index(write.op)
    amount = store.operands[0]
    loads = (op for op in reversed(ops[:end]) if op.code == "load" and op.result.type == amount.type)
    load = next((op for op in loads if dependences.references(op)[0].cells == write.cells), None)
    is_number = is_float(amount.type) or (isinstance(amount.type, IntType) and amount.type.bits >= 8)
    if not (load and is_number and is_plain_access(load) and is_plain_access(store)):
        return None
    running, between = {load.result}, ops[ops.index(load) + 1 : end]
    if not follow(between, running, _adds) or amount not in running:
        return None
    later = [value for op in ops[end + 1 :] for value, _ in uses_in(op)]
    later += dependences.nesting.region_of[store].yields
    region = dependences.nesting.region_of[store]
    changes = (each for each in dependences.references_in(between) if each.effect is not Effect.READS)
    is_undisturbed = all(dependences.overlap(write, each, region).independent for each in changes)
    return load if is_undisturbed and running.isdisjoint(later) else None


def _adds(op: Op, held: Held) -> bool:
    return (
        is_addition(op, held)
        or (op.code == "add" and sum(held) == 1)
        or (op.code, held) == ("sub", (True, False))
    )
