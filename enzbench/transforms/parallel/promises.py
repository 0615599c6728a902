"""Examines the promise that a loop's iterations are independent.

It is believed where nothing is known, as with `y[order[i]] = ...`, but not against evidence.
"""

from collections.abc import Collection
from typing import NamedTuple

from enzbench.analysis.collisions import Collisions, Doubt
from enzbench.analysis.dependence import Dependences, described
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.analysis.reductions import is_overwritten, reduction_of, users_in
from enzbench.analysis.references import Reference
from enzbench.diagnostics import Span
from enzbench.ir.core import Carried, Module, Op
from enzbench.ir.effects import effects_of
from enzbench.ir.libc import DRAW
from enzbench.ir.opcodes import CALLS, Effect
from enzbench.ir.parallel import LOCK, ops_under
from enzbench.ir.references import reachable

_ARITHMETIC = {"fadd", "fsub", "fmul", "fdiv", "add", "sub", "mul", "and", "or", "xor", "select", "math"}
_ARITHMETIC |= {"intrinsic", "fpext", "fptrunc", "for", "if"}


class Obstacle(NamedTuple):
    reason: str
    at: Span | None = None
    is_proof: bool = False  # The iterations do depend on each other.


def find_obstacle(
    loop: Op, dependences: Dependences, unpromised: Collection[MemoryObject]
) -> Obstacle | None:
    """The promise does not cover `unpromised` memory, nor any at all if the loop takes a lock."""
    module, collisions = dependences.memory.module, Collisions(dependences, loop)
    if call := outside_call(loop, module):
        name = call.attrs.get("callee", "")
        what = "prints" if "print" in name or "put" in name else "calls code outside the program"
        what = what if name.startswith("enzbench") or not name else f"calls `{name}`"
        return Obstacle(f"it {what}, which has to happen in order", call.origin.span)
    has_lock = any(op.attrs.get("callee") == LOCK for op in ops_under(loop, module))
    found = [_carried(loop, column) for column in loop.carried]
    if doubtful := next((each for each in found if each and not each.is_proof), None):
        return doubtful  # It may be LLVM's copy of a cell that is being summed, whose stores prove nothing.
    found += [_in_memory(doubt, collisions, unpromised, has_lock) for doubt in collisions.doubts()]
    return max(filter(None, found), key=lambda obstacle: obstacle.is_proof, default=None)


def outside_call(loop: Op, module: Module) -> Op | None:
    """One that may keep a state of its own, or come back into Python."""
    foreign = (op for op in ops_under(loop, module) if op.attrs.get("callee") not in module.functions)
    return next((op for op in foreign if op.code in CALLS and Effect.OUTSIDE in effects_of(op, module)), None)


def _carried(loop: Op, column: Carried) -> Obstacle | None:
    if reduction_of(loop, column) or is_overwritten(loop, column):
        return None
    name, users = _variable_of(column), users_in(loop)[column.param]
    reads = [op for op in users if op.code not in ("select", "if", "icmp", "fcmp", "intrinsic")]
    # A complex product is a reduction too, but takes two columns.
    is_alone = [_variable_of(each) for each in loop.carried].count(name) == 1
    if not (name and reads and column.next.op and is_alone and reads[0].origin.span):
        what = f"`{name}`" if name else "a value"
        return Obstacle(
            f"{what} passes from one iteration to the next, and not as a plain sum, product or extremum"
        )
    read, write = reads[-1].origin.span or reads[0].origin.span, column.next.op.origin.span
    reason = f"the read of `{name}` on line {read.line} needs what an earlier iteration assigned"
    return Obstacle(reason + (f" on line {write.line}" if write else ""), read, is_proof=True)


def _variable_of(column: Carried) -> str:
    return str(column.param.variable).partition(".")[0]


def _in_memory(
    doubt: Doubt, collisions: Collisions, unpromised: Collection[MemoryObject], has_lock: bool
) -> Obstacle | None:
    one, other, verdict = doubt
    write, rest = (other, one) if one.effect is Effect.READS else (one, other)
    at, target = write.op.origin.span, verdict.target
    assert target
    is_update = write.op.code == "store" and _is_update(write, collisions.dependences)
    if collisions.have_one_address(one, other):
        second = (
            "the same one in another iteration"
            if one is other
            else f"{described(rest)}, in another iteration,"
        )
        reason = f"{described(write)} and {second} touch the same cell of `{target.name}`"
        is_reduction = is_update and write.cells == rest.cells
        return Obstacle(reason, at, all(map(collisions.always_happens, doubt[:2])) and not is_reduction)
    if has_lock:
        return Obstacle(f"it has a `critical` section or a lock, and {verdict.reason}", at)
    if write.op.code == "call" and _draws(write.op, collisions.dependences.memory.module):
        return Obstacle("it draws random numbers from one generator, which has to happen in order", at)
    is_read_back = rest.effect is Effect.READS and target in rest.targets and target in write.targets
    if write.op.code == "call" and is_read_back and _is_given_whole(write.op, target, collisions):
        return Obstacle(
            f"every iteration may be using `{target.name}` as scratch, through {described(write)}", at
        )
    is_scattered = one is other and is_update and not collisions.is_regular(write)
    is_hidden = one is other and write.op.code == "call" and target.storage is Storage.GLOBAL
    if is_scattered or is_hidden or any(each in unpromised for each in write.targets):
        return Obstacle(f"{described(write)} may change one cell of `{target.name}` in two iterations", at)
    return None


def _is_given_whole(call: Op, target: MemoryObject, collisions: Collisions) -> bool:
    """Whether every iteration passes the same pointers into it."""
    memory = collisions.dependences.memory
    return collisions.inside.isdisjoint(
        value for value in call.operands if target in memory.reached_from([value])
    )


def _draws(call: Op, module: Module) -> bool:
    return any(name.startswith(DRAW) for name in reachable(module, [call.attrs["callee"]]))


def _is_update(write: Reference, dependences: Dependences) -> bool:
    """Whether it stores what was computed from the same cell, or from LLVM's copy of that in a register."""
    pending, nesting = [write.op.operands[0]], dependences.nesting
    for value in pending:
        op = value.op or nesting.owner.get(nesting.region_of.get(value, nesting.root))
        if op and op.code == "load" and dependences.references(op)[0].cells == write.cells:
            return True
        if op and op.code in _ARITHMETIC and len(pending) < 64:
            inputs = [*op.operands, *(each for region in op.regions for each in region.yields)]
            pending += (each for each in inputs if each not in pending)
    return False
