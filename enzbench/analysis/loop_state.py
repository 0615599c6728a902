"""What a snapshot must hold for a loop to be started again from it."""

from dataclasses import dataclass

from enzbench.analysis.activity import Activity
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.analysis.nesting import uses_in
from enzbench.analysis.overwrites import Overwrites
from enzbench.analysis.shadows import Shadows
from enzbench.ir.core import Function, Op, Symbol, Value
from enzbench.ir.effects import effects_of
from enzbench.ir.opcodes import Effect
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
    memory, dependences = activity.memory, overwrites.dependences[function]
    if Effect.OUTSIDE in effects_of(loop, memory.module):
        return Unrepeatable("it prints or calls outside code, which must not happen twice")
    fresh = memory.touched_in(loop.walk(), Effect.ALLOCATES | Effect.FREES)
    used = memory.touched_in(loop.walk(), Effect.READS | Effect.CHANGES)
    written = memory.touched_in(loop.walk(), Effect.CHANGES)
    pointers_used = dict.fromkeys(value for value, _ in uses_in(loop) if value.type == PTR)
    outer = [value for value in pointers_used if not dependences.nesting.is_inside(value, loop)]
    if not all(dependences.is_private(target, loop) for target in fresh):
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
    nesting, memory = overwrites.dependences[function].nesting, activity.memory
    if target.storage is Storage.GLOBAL:
        return [Symbol(PTR, target.name)]
    if target.site and target.site in nesting.position and nesting.exists_before(target.site.result, loop):
        return [target.site.result]
    if target.storage is Storage.ARGUMENT and function is activity.functions[0]:
        return [function.params[target.param or 0]]
    # One object may stand for several blocks, so every way into it is kept, unless one is hidden in memory.
    return [] if memory.is_held(target) else [value for value in outer if target in memory.pointees(value)]
