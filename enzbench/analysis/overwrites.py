"""Whether the reverse sweep can repeat a load, or its memory will have changed by then."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from enzbench.analysis.memory import Memory, MemoryObject, Storage, accesses
from enzbench.analysis.nesting import Nesting, root_of
from enzbench.analysis.plumbing import reachable
from enzbench.analysis.request import Mode, Request
from enzbench.ir.core import Function, Op
from enzbench.ir.opcodes import ALLOCATIONS

_KNOWN_START = {Storage.ARGUMENT, Storage.GLOBAL}


@dataclass(frozen=True)
class Overwrite:
    target: MemoryObject
    by: Op | None  # None for the caller, between the two sweeps of split mode.


class Overwrites:
    def __init__(self, memory: Memory, request: Request, is_differentiated: Callable[[Op], bool]) -> None:
        self._memory = memory
        self._is_differentiated = is_differentiated
        self._nesting = {function: Nesting(function.body) for function in memory.functions}
        self._summaries: dict[tuple[str, bool], dict[MemoryObject, None]] = {}
        self._writers: dict[Function, dict[MemoryObject, list[Op]]] = {}
        for function in memory.functions:
            self._writers[function] = writers = defaultdict[MemoryObject, list[Op]](list)
            for op in function.body.walk():
                for target in self.written_by(op):
                    writers[target].append(op)
        self._after_return: dict[Function, dict[MemoryObject, Op | None]] = defaultdict(dict)
        if request.mode is Mode.SPLIT:
            self._after_return[memory.functions[0]] = dict.fromkeys(self._left_to_caller(request))
        self._spread_to_callees()

    def nesting(self, function: Function) -> Nesting:
        return self._nesting[function]

    def written_by(self, op: Op) -> list[MemoryObject]:
        """What `op` or the functions that it calls may change."""
        if op.code != "call" or self._memory.is_foreign(op):
            return self._memory.touched_by(op, writes=True)
        # A `free` in differentiated code is put off if need be; elsewhere it destroys the block.
        key = op.attrs["callee"], self._is_differentiated(op)
        if key not in self._summaries:
            self._summaries[key] = found = {}
            for inner in (o for f in reachable(self._memory.module, key[0]) for o in f.body.walk()):
                found.update(dict.fromkeys(self._memory.touched_by(inner, writes=True)))
                if inner.code in {"free", "free_later"} and not key[1]:
                    found.update(dict.fromkeys(self._memory.pointees(inner.operands[0])))
                elif inner.code == "call" and key[1] and not self._is_differentiated(inner):
                    found.update(dict.fromkeys(self.written_by(inner)))
        return self._memory.within_reach(op, self._summaries[key]) if self._summaries[key] else []

    def after(self, load: Op, function: Function, within: Op | None = None) -> Overwrite | None:
        """A later write to what `load` reads. With `within`, only in the same iteration of that loop."""
        nesting, pointer = self._nesting[function], load.operands[0]
        allocation = root_of(pointer).op
        allocation = allocation if allocation and allocation.code in ALLOCATIONS else None
        if not self._memory.pointees(pointer):
            return Overwrite(self._memory.outside, load)  # An address from nowhere: nothing is known.
        for read in self._memory.pointees(pointer):
            for target in self._memory.aliases(read):
                for write in self._later(load, function, target):
                    if within and not self._in_same_iteration(write, load, within, nesting):
                        continue
                    if not self._misses(write, load, target, nesting, allocation):
                        return Overwrite(read, write)
                is_own_local = allocation is not None and allocation.code == "alloca"
                if target in self._after_return[function] and not within and not is_own_local:
                    return Overwrite(read, self._after_return[function][target])
        return None

    def from_here_on(self, op: Op, function: Function, target: MemoryObject) -> bool:
        """Whether `target` may change once `op` has begun."""
        return any(
            self._later(op, function, alias) or alias in self._after_return[function]
            for alias in self._memory.aliases(target)
        )

    def _later(self, op: Op, function: Function, target: MemoryObject) -> list[Op]:
        """The writes that may run after `op`: those that follow it, and all in the loops around it."""
        nesting = self._nesting[function]
        start = nesting.position[[op, *nesting.loops_around(op)][-1]]
        later = []
        for write in reversed(self._writers[function].get(target, ())):
            if nesting.position[write] < start:
                break
            if write is not op or nesting.loops_around(op):
                later.append(write)
        return later[::-1]

    @staticmethod
    def _in_same_iteration(write: Op, load: Op, loop: Op, nesting: Nesting) -> bool:
        if not nesting.is_inside(write, loop):
            return False
        around = nesting.loops_around(load)
        return nesting.position[write] > nesting.position[[load, *around[: around.index(loop)]][-1]]

    def _misses(
        self, write: Op, load: Op, target: MemoryObject, nesting: Nesting, allocation: Op | None
    ) -> bool:
        stores = [access for access in accesses(write) if access.writes]
        if not stores:
            return False
        pointer, _, value = stores[0]
        loops = nesting.loops_around(allocation) if allocation and root_of(pointer).op is allocation else []
        if loops and not self._in_same_iteration(write, load, loops[0], nesting):
            return True  # Each iteration has a block of its own.
        read_at = self._memory.pointees(load.operands[0]).get(target)
        if value is None or read_at is None or not (target.is_local or target.storage in _KNOWN_START):
            return False
        if len(self._memory.pointees(load.operands[0])) > 1 and len(self._memory.aliases(target)) > 1:
            return False
        return not read_at.overlaps(
            load.result.type.size, self._memory.pointees(pointer)[target], value.type.size
        )

    def _left_to_caller(self, request: Request) -> list[MemoryObject]:
        memory = self._memory
        roots = [memory.arguments[k] for k in request.overwritten if k in memory.arguments]
        roots += [
            target for name, target in memory.globals.items() if not memory.module.globals[name].constant
        ]
        roots += [target for result in memory.functions[0].body.yields for target in memory.pointees(result)]
        return memory.closure([*roots, memory.outside])

    def _spread_to_callees(self) -> None:
        """What is written after a call is written after the callee returns."""
        functions = self._memory.module.functions
        calls = [
            (caller, op, functions[op.attrs["callee"]])
            for caller in self._memory.functions
            for op in caller.body.walk()
            if op.attrs.get("callee") in functions
        ]
        for caller, call, callee in calls:
            for target in self._writers[caller]:
                if target not in self._after_return[callee] and (later := self._later(call, caller, target)):
                    self._after_return[callee][target] = later[0]
        changed = True
        while changed:
            changed = False
            for caller, _, callee in calls:
                known = len(self._after_return[callee])
                self._after_return[callee] = self._after_return[caller] | self._after_return[callee]
                changed |= len(self._after_return[callee]) > known
