"""Turns the markers that front ends leave into parallel loops, each with local variables of its own."""

from dataclasses import replace
from functools import partial

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.indices import polynomial
from enzbench.analysis.invariants import Invariants
from enzbench.analysis.memory import MemoryObject, Storage, analyse_memory
from enzbench.analysis.nesting import Nesting, defined_in, free_values, root_of
from enzbench.diagnostics import CompileError, describe
from enzbench.ir.builder import Builder, copy_function, number_in
from enzbench.ir.core import Declaration, Function, Module, Op, Value
from enzbench.ir.opcodes import Effect
from enzbench.ir.options import Options
from enzbench.ir.parallel import INDEPENDENT, LIFETIME, MARKERS, PHASE, PRANGE, REGION, WORKSHARING, Parallel
from enzbench.ir.prune import prune
from enzbench.ir.references import callees_of
from enzbench.ir.rewrite import at_start, replace_uses, rewrite
from enzbench.ir.watch import passed
from enzbench.transforms.parallel.members import run_teams
from enzbench.transforms.parallel.promises import Obstacle, find_obstacle
from enzbench.transforms.parallel.untangling import expose_sums, reload_neighbours

_HINT = "use `range` for this loop, or make each iteration work on variables and cells of its own"


def read_markers(module: Module, options: Options) -> tuple[Module, list[str]]:
    """The module without any marker, and a warning for each loop that has to run on one thread."""
    if MARKERS.isdisjoint(module.declarations):
        return module, []
    module, markers = module.copy(), MARKERS | {LIFETIME}
    marked = [copy_function(f) for f in module.functions.values() if not markers.isdisjoint(callees_of(f))]
    module.functions |= {function.name: function for function in marked}
    module.declarations |= {
        name: Declaration(name, (), (), attrs=frozenset({"readnone"})) for name in markers
    }
    warnings = run_teams(marked, module, options)
    for function in marked:
        warnings += _mark_loops(function, module)
    for function in marked:
        rewrite(function.body, lambda _, op: [] if op.attrs.get("callee") in markers else None)
        prune(function)
    module.declarations = {name: each for name, each in module.declarations.items() if name not in markers}
    passed("read parallel loops", module)
    return module, list(dict.fromkeys(warnings))


def _mark_loops(function: Function, module: Module) -> list[str]:
    nesting, warnings = Nesting(function.body), []
    for marker in _calls(function, PRANGE, INDEPENDENT, WORKSHARING, PHASE):
        around = nesting.loops_around(marker)
        is_gone = not around or number_in(marker.operands[0]) is not None  # It had a single iteration.
        if is_gone or any("parallel" in outer.attrs for outer in around):
            continue
        loop, obstacle = around[0], None
        if loop.code != "for" or polynomial(marker.operands[0]).slope(loop.counter) != 1:
            obstacle = Obstacle("it may be left early, so its iterations cannot be counted beforehand")
        else:
            obstacle = _examine(loop, marker, function, module)
            nesting = Nesting(function.body)
        at = (obstacle and obstacle.at) or marker.origin.span
        if obstacle is None:
            asked = number_in(marker.operands[1]) if marker.attrs["callee"] == WORKSHARING else 0
            loop.attrs["parallel"] = Parallel(asked=int(asked or 0) or None)
            loop.origin = replace(loop.origin, span=marker.origin.span or loop.origin.span)
        elif obstacle.is_proof and marker.attrs["callee"] == PRANGE:
            raise CompileError(f"this `prange` cannot run in parallel: {obstacle.reason}", at, _HINT)
        elif obstacle.is_proof or marker.attrs["callee"] != PHASE:
            warnings.append(describe(f"this parallel loop runs on one thread: {obstacle.reason}", at))
    return warnings


def _examine(loop: Op, marker: Op, function: Function, module: Module) -> Obstacle | None:
    def own(dependences: Dependences) -> list[MemoryObject]:
        return _threads_own(loop, dependences) if marker.attrs["callee"] == WORKSHARING else []

    dependences = Dependences(analyse_memory(module, function.name), function)
    for edit in (partial(_move_locals_in, own=own(dependences)), reload_neighbours, expose_sums):
        if edit(loop, dependences):
            dependences = Dependences(analyse_memory(module, function.name), function)
    return find_obstacle(loop, dependences, own(dependences))


def _calls(function: Function, *callees: str) -> list[Op]:
    return [op for op in function.body.walk() if op.attrs.get("callee") in callees]


def _threads_own(loop: Op, dependences: Dependences) -> list[MemoryObject]:
    """The memory that OpenMP would have given to each thread, of which there is only one copy here."""
    function, memory, position = dependences.function, dependences.memory, dependences.nesting.position
    starts = (position[op] for op in _calls(function, REGION) if position[op] < position[loop])
    within = range(max(starts, default=0), position[loop])
    ops = [op for op in function.body.walk() if position[op] in within]
    begun = (op.operands[0] for op in ops if op.attrs.get("callee") == LIFETIME)
    dated = {root_of(op.operands[0]).op for op in _calls(function, LIFETIME)}
    undated = (op for op in function.body.ops if op.code == "alloca" and op not in dated)
    return [
        *memory.touched_in(ops, Effect.ALLOCATES),
        *(target for pointer in begun for target in memory.pointees(pointer)),
        *(memory.sites[op] for op in undated),
    ]


def _move_locals_in(loop: Op, dependences: Dependences, own: list[MemoryObject]) -> bool:
    """LLVM keeps all variables at the top of a function. Each iteration gets those that are its scratch."""
    memory, nesting, function = dependences.memory, dependences.nesting, dependences.function
    starts = _calls(function, LIFETIME)
    sites = [root_of(op.operands[0]).op for op in starts if nesting.is_inside(op, loop)]
    outside = [op for op in function.body.walk() if not nesting.is_inside(op, loop)]
    used = memory.touched_in(outside, Effect.READS | Effect.CHANGES)
    dated = {root_of(op.operands[0]).op for op in starts}
    sites += [
        target.site
        for target in own
        if target not in used and not memory.is_held(target) and target.site in nesting.position
        if target.site in dated or (target.storage is Storage.HEAP and _is_plain_block(target.site))
    ]
    moved, earlier = False, defined_in(loop)
    for site in dict.fromkeys(filter(None, sites)):
        if site not in memory.sites or site.result in earlier:
            continue
        pointers = [value for value in free_values(loop) if memory.sites[site] in memory.pointees(value)]
        if pointers and all(root_of(pointer) is site.result for pointer in pointers):
            _allocate_inside(loop, site, pointers)
            moved = True
    return moved


def _is_plain_block(site: Op | None) -> bool:
    """A block that starts as zeros may be expected to keep what one iteration leaves for the next."""
    return site is not None and site.code == "malloc" and not site.attrs.get("zeroed")


def _allocate_inside(loop: Op, site: Op, pointers: list[Value]) -> None:
    renaming: dict[Value, Value] = {}
    offsets = Invariants(lambda value: value.type == site.result.type)
    with at_start(loop.body, site.origin) as b:
        block = b.copy(site, renaming).result
        for pointer in pointers:
            offsets.copy(b, pointer, renaming)
        replace_uses(loop.body, renaming)
    if site.code == "malloc":
        Builder(loop.body, site.origin).emit("free", [block])
