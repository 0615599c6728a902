"""Whether the reverse sweep can repeat a read, or its memory will have changed by then."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.flows import is_opaque
from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.analysis.references import Reference
from enzbench.analysis.request import Mode, Request
from enzbench.ir.core import Function, Op
from enzbench.ir.opcodes import Effect


@dataclass(frozen=True)
class Overwrite:
    target: MemoryObject
    by: Op | None  # None for the caller, between the two sweeps of split mode.


class Overwrites:
    def __init__(self, memory: Memory, request: Request, is_differentiated: Callable[[Op], bool]) -> None:
        self._memory = memory
        self.dependences = {function: Dependences(memory, function) for function in memory.functions}
        # A `free` in differentiated code is put off if need be; elsewhere it destroys the block.
        calls = (op for function in memory.functions for op in function.body.walk() if op.code == "call")
        unchanged = (op for op in calls if is_opaque(op, memory) or not is_differentiated(op))
        self._destroyed = set(memory.touched_in(unchanged, Effect.FREES))
        self._writes: dict[Function, dict[MemoryObject, list[Reference]]] = {}
        for function in memory.functions:
            self._writes[function] = writes = defaultdict[MemoryObject, list[Reference]](list)
            for write in self._writes_in(function):
                for target in write.targets:
                    writes[target].append(write)
        self._after_return: dict[Function, dict[MemoryObject, Op | None]] = defaultdict(dict)
        if request.mode is Mode.SPLIT:
            self._after_return[memory.functions[0]] = dict.fromkeys(self._left_to_caller(request))
        self._spread_to_callees()

    def _writes_in(self, function: Function) -> Iterator[Reference]:
        dependences = self.dependences[function]
        for op in function.body.walk():
            if not self._memory.touched_by(op, Effect.CHANGES | Effect.FREES):
                continue
            for reference in dependences.references(op):
                if reference.effect in Effect.CHANGES:
                    yield reference
                elif reference.effect is Effect.FREES and op.code == "call":
                    targets = reference.targets.items()
                    yield replace(reference, targets={t: at for t, at in targets if t in self._destroyed})

    def after(self, read: Reference, function: Function, within: Op | None = None) -> Overwrite | None:
        """A later write to what `read` reads. With `within`, only in the same iteration of that loop."""
        if not read.targets:
            return Overwrite(self._memory.outside, read.op)  # An address from nowhere: nothing is known.
        made_by = read.cells and read.cells.root.op
        outlives_call = not within and not (made_by and made_by.code == "alloca")
        for target in read.targets:
            for alias in self._memory.aliases(target):
                for write in self._later(read.op, function, alias):
                    if self.dependences[function].may_follow(read, write, within):
                        return Overwrite(target, write.op)
                if outlives_call and alias in self._after_return[function]:
                    return Overwrite(target, self._after_return[function][alias])
        return None

    def from_here_on(self, op: Op, function: Function, target: MemoryObject) -> bool:
        """Whether any part of `target` may change once `op` has begun."""
        return any(
            self._later(op, function, alias) or alias in self._after_return[function]
            for alias in self._memory.aliases(target)
        )

    def _later(self, op: Op, function: Function, target: MemoryObject) -> list[Reference]:
        """The writes that may run after `op`: those that follow it, and all in the loops around it."""
        if target not in self._writes[function]:
            return []
        nesting = self.dependences[function].nesting
        start = nesting.position[[op, *nesting.loops_around(op)][-1]]
        later = []
        for write in reversed(self._writes[function][target]):
            if nesting.position[write.op] < start:
                break
            if write.op is not op or nesting.loops_around(op):
                later.append(write)
        return later[::-1]

    def _left_to_caller(self, request: Request) -> list[MemoryObject]:
        memory = self._memory
        roots = [memory.arguments[k] for k in request.overwritten if k in memory.arguments]
        roots += [
            target for name, target in memory.globals.items() if not memory.module.globals[name].constant
        ]
        return [
            *memory.closure([*roots, memory.outside]),
            *memory.reached_from(memory.functions[0].body.yields),
        ]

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
            for target in self._writes[caller]:
                if target not in self._after_return[callee] and (later := self._later(call, caller, target)):
                    self._after_return[callee][target] = later[0].op
        changed = True
        while changed:
            changed = False
            for caller, _, callee in calls:
                known = len(self._after_return[callee])
                self._after_return[callee] = self._after_return[caller] | self._after_return[callee]
                changed |= len(self._after_return[callee]) > known
