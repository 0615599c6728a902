"""Makes slots of the whole blocks that a derivative holds for its reverse sweep, so that they count as tape.

These are the arrays that the reverse sweep reads again, those whose `free` is put off with them, and the
shadow of every array that the function makes.
"""

from collections.abc import Iterator, Mapping, Set
from math import gcd
from typing import NamedTuple

from enzbench.analysis.indices import Polynomial, polynomial
from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.analysis.naming import factor, is_named_in_ir, name_of, variable_name
from enzbench.analysis.nesting import Nesting
from enzbench.ir.core import Function, Op, Region, Role
from enzbench.ir.opcodes import LOOPS
from enzbench.plan import formulas
from enzbench.plan.tape import KeptBlock, SavedTogether

_READ_AGAIN = "the reverse sweep reads this array, so it is not freed until that has run"
_FREED_WITH = "it is freed in the same place as an array that the reverse sweep reads, so it waits too"
_SHADOW = "the reverse sweep gathers this array's adjoints here, and comes to it after the array is gone"


class _Use(NamedTuple):
    """An operation that begins to hold a block."""

    op: Op
    function: Function
    loops: tuple[Op, ...]  # Those whose iterations pile up, from the outermost in.
    is_certain: bool


def label_kept_blocks(
    generated: Mapping[Function, str], revisited: Set[MemoryObject], memory: Memory
) -> dict[str, list[KeptBlock]]:
    """Gives those operations their `slot`. `generated` and the result name primal functions."""
    uses = [use for function in generated for use in _uses(function, function.body, (), True)]
    nestings = {function: Nesting(function.body) for function in generated}
    found: dict[str, list[KeptBlock]] = {}
    for (target, is_shadow), group in _by_block(uses, revisited, memory).items():
        reason = _SHADOW if is_shadow else _READ_AGAIN if target in revisited else _FREED_WITH
        # A loop that is run again has several copies, of which one piles blocks up.
        chief = max(group, key=lambda use: len(use.loops))
        block = _describe(target, is_shadow, reason, chief, group, nestings[chief.function])
        found.setdefault(generated[chief.function], []).append(block)
        for use in group:
            use.op.attrs = use.op.attrs | {"slot": block}
    return found


def _uses(function: Function, region: Region, loops: tuple[Op, ...], is_certain: bool) -> Iterator[_Use]:
    """Between a mark and its release nothing piles up from outside, and the peak may lie elsewhere."""
    scopes = [(loops, is_certain)]
    for op in region.ops:
        loops, is_certain = scopes[-1]
        if op.code == "tape_mark":
            scopes.append(((), False))
        elif op.code == "tape_release" and len(scopes) > 1:
            scopes.pop()
        elif op.code in {"malloc", "tape_alloc", "free_later"}:
            yield _Use(op, function, loops, is_certain)
        for inner in op.regions:
            is_loop = op.code in LOOPS
            yield from _uses(function, inner, loops + (op,) * is_loop, is_certain and is_loop)


def _by_block(
    uses: list[_Use], revisited: Set[MemoryObject], memory: Memory
) -> dict[tuple[MemoryObject, bool], list[_Use]]:
    """By the object, and whether it is that object's shadow."""
    frees = {
        use: list(memory.pointees(primal.operands[0]))
        for use in uses
        if use.op.code == "free_later" and use.op.origin.role is not Role.SHADOW
        if (primal := use.op.origin.primal)
    }
    held = {*revisited, *(target for targets in frees.values() for target in targets)}
    groups: dict[tuple[MemoryObject, bool], list[_Use]] = {}
    for use in uses:
        origin, is_shadow = use.op.origin, use.op.origin.role is Role.SHADOW
        target = memory.sites.get(origin.primal) if origin.primal else None
        is_plans_own = origin.role in (Role.TAPE_WRITE, Role.TAPE_READ)
        if use.op.code == "free_later" or is_plans_own:
            continue
        if is_shadow or use.op.code == "tape_alloc" or target in held:
            groups.setdefault((target or memory.earlier, is_shadow or not target), []).append(use)
    # What a function without a derivative made begins to count when its `free` is put off.
    made_here = set(groups)
    for use, targets in frees.items():
        if others := [target for target in targets if target.site and (target, False) not in made_here]:
            groups.setdefault((others[0], False), []).append(use._replace(is_certain=False))
    return groups


def _describe(
    target: MemoryObject, is_shadow: bool, reason: str, chief: _Use, group: list[_Use], nesting: Nesting
) -> KeptBlock:
    name, loops = block_name(target), chief.loops
    # The lanes of a shadow may be separate blocks.
    rows = (
        sum(nesting.region_of.get(use.op) is nesting.region_of[chief.op] for use in group) if is_shadow else 1
    )
    maker = target.site if target.site and chief.op.code == "free_later" else chief.op
    size = polynomial(maker.operands[-1])
    return KeptBlock(
        "shadow" if is_shadow else "array",
        name + "'" * is_shadow,
        target.span or chief.op.origin.span,
        loops,
        formulas.total(loops, nesting),
        total_bytes(size, loops, nesting, rows, stand_in_for(size, target)),
        reason,
        target.site,
        is_bound=not chief.is_certain,
    )


def block_name(target: MemoryObject) -> str:
    """Its variable, or else the expression that makes it."""
    site = target.site
    if site and target.span and not site.result.variable and not is_named_in_ir(site.result):
        return f"‹{target.span.subject}›"
    return name_of(target)


def stand_in_for(size: Polynomial, target: MemoryObject) -> str:
    """`bytes(u)` if the source has no words for the size, as for an inner derivative's tape. Else empty."""
    is_a_tape = target.site and isinstance(target.site.attrs.get("slot"), SavedTogether)
    is_wordless = "‹" in formulas.show(size) or (is_a_tape and size.unknowns)
    return f"bytes({block_name(target)})" if is_wordless else ""


def total_bytes(
    size: Polynomial, loops: tuple[Op, ...], nesting: Nesting, rows: int = 1, stand_in: str = ""
) -> str:
    """The formula for `rows` blocks of `size` bytes in every iteration."""
    if size.number is not None:
        return formulas.total(loops, nesting, rows * size.number)
    unit = 1 if stand_in else gcd(size.stride, size.offset)
    each = stand_in or formulas.show(size.divided_by(unit) or size)
    each = each if stand_in or len(size.terms) == 1 else f"({each})"
    if loops and any(nesting.is_inside(value, loops[0]) for value in size.unknowns):
        counters = (variable_name(loop.body.params[0]) or "iteration" for loop in loops)
        sums = (f"Σ[{k} < {formulas.count_of(loop)}] " for k, loop in zip(counters, loops, strict=True))
        return f"{rows * unit}·" * (rows * unit > 1) + "".join(sums) + each
    count = formulas.total(loops, nesting, rows * unit)
    return each if count == "1" else f"{count if rows * unit > 1 else factor(count)}·{each}"
