"""What a snapshot must hold for a loop to be started again from it."""

from dataclasses import dataclass

from enzbench.analysis.activity import Activity
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.analysis.nesting import uses_in
from enzbench.analysis.overwrites import Overwrites
from enzbench.analysis.plumbing import reachable
from enzbench.analysis.reductions import has_outside_effects
from enzbench.analysis.shadows import Shadows
from enzbench.ir.core import Function, Op, Symbol, Value
from enzbench.ir.types import PTR


@dataclass(frozen=True)
class Block:
    target: MemoryObject
    pointer: Value  # Available before the loop, and somewhere inside the block.


@dataclass(frozen=True)
class Unrepeatable:
    reason: str


def blocks_to_snapshot(
    loop: Op, function: Function, activity: Activity, shadows: Shadows, overwrites: Overwrites
) -> list[Block] | Unrepeatable:
    """The memory that the loop uses and that changes, in it or after it."""
    memory, nesting = activity.memory, overwrites.nesting(function)
    if has_outside_effects(loop, activity):
        return Unrepeatable("it prints or calls outside code, which must not happen twice")
    callees = {op.attrs["callee"] for op in loop.walk() if op.attrs.get("callee") in memory.module.functions}
    called = [
        op for name in callees for callee in reachable(memory.module, name) for op in callee.body.walk()
    ]
    ops = [op for op in [*loop.walk(), *called] if not memory.is_foreign(op)]
    fresh = {memory.sites[op] for op in ops if op in memory.sites}
    used = dict.fromkeys(t for op in ops for writes in (True, False) for t in memory.touched_by(op, writes))
    written = {target for op in ops for target in memory.touched_by(op, writes=True)}
    freed = {t for op in ops if op.code in {"free", "free_later"} for t in memory.pointees(op.operands[0])}
    outer = [value for value, _ in uses_in(loop) if not nesting.is_inside(value, loop) and value.type == PTR]
    kept = [*outer, *(column.next for column in loop.carried)]
    if not freed <= fresh or fresh & set(memory.closure(t for value in kept for t in memory.pointees(value))):
        return Unrepeatable(
            "it hands heap blocks from one iteration to the next; update arrays in place instead"
        )
    blocks = []
    for target in used:
        if target in fresh or not overwrites.from_here_on(loop, function, target):
            continue
        if target in written and not shadows.objects.isdisjoint(memory.held_by(target)):
            return Unrepeatable(f"it may store pointers to active data in `{target.name}`")
        pointers = _pointers_into(target, loop, function, outer, activity, overwrites)
        if not pointers:
            return Unrepeatable(f"the extent of `{target.name}`, which changes, is not known")
        blocks += [Block(target, pointer) for pointer in pointers]
    return blocks


def _pointers_into(
    target: MemoryObject,
    loop: Op,
    function: Function,
    outer: list[Value],
    activity: Activity,
    overwrites: Overwrites,
) -> list[Value]:
    nesting, memory = overwrites.nesting(function), activity.memory
    if target.storage is Storage.GLOBAL:
        return [Symbol(PTR, target.name)]
    if target.site and nesting.region_of.get(target.site) in set(nesting.regions_around(loop)):
        return [target.site.result] if nesting.position[target.site] < nesting.position[loop] else []
    if target.storage is Storage.ARGUMENT and function is activity.functions[0]:
        return [function.params[target.param or 0]]
    # One object may stand for several blocks, so every way into it is kept, unless one is hidden in memory.
    is_held = any(target in memory.held_by(holder) for holder in memory.objects)
    return (
        [] if is_held else list(dict.fromkeys(value for value in outer if target in memory.pointees(value)))
    )
