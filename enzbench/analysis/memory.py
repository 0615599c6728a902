"""The alias analysis: which memory each pointer may point to, and so which pointers may meet.

Memory is abstracted into objects: one for each allocation in the text, global and pointer argument.
The analysis is Andersen's (1994): it ignores the order of operations and the place of a call, and
repeats "the target may point wherever the source does" until nothing changes.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from enzbench.analysis.indices import ANYWHERE, Offsets, offsets_of
from enzbench.analysis.plumbing import moves
from enzbench.diagnostics import Span
from enzbench.ir.builder import number_in
from enzbench.ir.core import Constant, Function, Module, Op, Symbol, Value
from enzbench.ir.effects import accesses, pointers_used
from enzbench.ir.libc import DRAW, foreign_effects, written_operands
from enzbench.ir.opcodes import ALLOCATIONS, CALLS, COPIES, Effect
from enzbench.ir.references import called_from
from enzbench.ir.types import I8, I16, I32, I64, PTR, StructType, holds_pointers, leaves, scalar_of


class Storage(Enum):
    ARGUMENT = "argument"
    REACHED = "reached from an argument"  # Through pointers that the caller stored there.
    STACK = "stack"
    HEAP = "heap"
    GLOBAL = "global"
    EARLIER = "left in a global by an earlier call"
    OUTSIDE = "outside"  # A library's.


@dataclass(frozen=True, eq=False)
class MemoryObject:
    name: str
    storage: Storage
    span: Span | None = field(default=None, repr=False)
    site: Op | None = field(default=None, repr=False)  # The allocation, for the stack and the heap.
    param: int | None = None  # For the two kinds of argument memory.

    @property
    def is_local(self) -> bool:
        return self.site is not None


Targets = dict[MemoryObject, Offsets]


class Memory:
    """The solved analysis. Make one with `analyse_memory`."""

    def __init__(self, module: Module, entry: str, disjoint: bool) -> None:
        self.module = module
        self.functions: list[Function] = called_from(module, entry)
        self.disjoint = disjoint
        self.outside = MemoryObject("outside memory", Storage.OUTSIDE)
        self.earlier = MemoryObject("memory behind a global pointer", Storage.EARLIER)
        self.arguments: dict[int, MemoryObject] = {}
        self.reached: dict[int, MemoryObject] = {}
        self.globals: dict[str, MemoryObject] = {}
        self.sites: dict[Op, MemoryObject] = {}
        self._summaries: dict[tuple[str, Effect], list[MemoryObject]] = {}
        self._aliases: dict[tuple[MemoryObject, int, int], list[MemoryObject]] = {}
        self._reach: dict[Op, set[MemoryObject]] = {}
        self.targets: dict[Value, Targets] = {}
        self.contents: dict[MemoryObject, dict[Offsets, Targets]] = {
            self.outside: {ANYWHERE: {self.outside: Offsets(0)}},
            self.earlier: {ANYWHERE: {self.outside: Offsets(0)}},
        }

    @property
    def objects(self) -> list[MemoryObject]:
        return [*self._not_local, *self.sites.values()]

    @property
    def _not_local(self) -> list[MemoryObject]:
        groups = self.arguments, self.reached, self.globals
        return [*(target for group in groups for target in group.values()), self.earlier, self.outside]

    def pointees(self, value: Value) -> Mapping[MemoryObject, Offsets]:
        if isinstance(value, Symbol):
            known = value.name in self.module.globals
            return {self._global(value.name): Offsets(value.offset)} if known else {}
        return self.targets.get(value, {})

    def may_alias(self, one: MemoryObject, other: MemoryObject) -> bool:
        """Whether the two are one, or the caller may have made them the same memory."""
        if one is other:
            return True
        # A caller that vouches for its arguments does not vouch for what is behind their pointers.
        distinct = (Storage.ARGUMENT, Storage.GLOBAL) if self.disjoint else (Storage.GLOBAL,)
        if one.storage in distinct and other.storage in distinct:
            return False
        return self._is_exposed(one) and self._is_exposed(other)

    def aliases(self, target: MemoryObject) -> Sequence[MemoryObject]:
        """`target`, and then the other objects that may alias it."""
        key = target, len(self.reached), len(self.globals)  # These two are made as they are first met.
        if key not in self._aliases:
            others = self._not_local if self._is_exposed(target) else ()
            met = (other for other in others if other is not target and self.may_alias(target, other))
            self._aliases[key] = [target, *met]
        return self._aliases[key]

    def _is_exposed(self, target: MemoryObject) -> bool:
        if target.storage is Storage.GLOBAL:
            return not self.module.globals[target.name].constant
        if target.storage is Storage.ARGUMENT:
            return target.param not in self.functions[0].noalias
        return not target.is_local

    def held_by(self, holder: MemoryObject) -> list[MemoryObject]:
        """What the pointers stored in `holder` may point to."""
        return [target for targets in self.contents.get(holder, {}).values() for target in targets]

    def closure(self, roots: Iterable[MemoryObject]) -> list[MemoryObject]:
        """`roots`, and everything that can be reached from them."""
        found = dict.fromkeys(roots)
        pending = list(found)
        while pending:
            new = [target for target in self.held_by(pending.pop()) if target not in found]
            found.update(dict.fromkeys(new))
            pending += new
        return list(found)

    def reached_from(self, values: Iterable[Value]) -> list[MemoryObject]:
        return self.closure(target for value in values for target in self.pointees(value))

    def handed_to(self, call: Op) -> list[MemoryObject]:
        return self.reached_from(value for value in call.operands if value.type == PTR)

    @cached_property
    def escaping(self) -> frozenset[MemoryObject]:
        """What the caller of the entry can get at, before the call or after it."""
        return frozenset([*self.closure(self._not_local), *self.reached_from(self.functions[0].body.yields)])

    def is_held(self, target: MemoryObject) -> bool:
        """Whether a pointer to it may be stored anywhere."""
        return any(target in self.held_by(holder) for holder in self.contents)

    def is_foreign(self, op: Op) -> bool:
        """Whether `op` calls code that cannot be seen."""
        return op.code in CALLS and op.attrs.get("callee") not in self.module.functions

    def touched_by(self, op: Op, effects: Effect) -> list[MemoryObject]:
        """The memory on which `op`, or a function that it calls, may have one of `effects`."""
        if op.code != "call" or self.is_foreign(op):
            return self._touched_directly(op, effects)
        # A summary merges all calls of a function, but this one gets only at what it is given or makes.
        if op not in self._reach:
            given = [*self.reached_from(op.operands), *self.closure([*self.globals.values(), self.outside])]
            self._reach[op] = {*given, *self._summary(op.attrs["callee"], Effect.ALLOCATES)}
        return [target for target in self._summary(op.attrs["callee"], effects) if target in self._reach[op]]

    def touched_in(self, ops: Iterable[Op], effects: Effect) -> list[MemoryObject]:
        return list(dict.fromkeys(target for op in ops for target in self.touched_by(op, effects)))

    def _touched_directly(self, op: Op, effects: Effect) -> list[MemoryObject]:
        if self.is_foreign(op):
            known = foreign_effects(op.attrs.get("callee", ""), self.module) & effects
            if known and op.attrs.get("callee", "").startswith(DRAW):  # A state holds no pointers.
                return list(self.pointees(op.operands[0]))
            if known and not known & Effect.READS and (written := written_operands(op)) is not None:
                return [target for pointer in written for target in self.pointees(pointer)]
            return self.handed_to(op) if known else []
        return [target for pointer in pointers_used(op, effects) for target in self.pointees(pointer)]

    def _summary(self, function: str, effects: Effect) -> list[MemoryObject]:
        if (function, effects) not in self._summaries:
            ops = (op for callee in called_from(self.module, function) for op in callee.body.walk())
            touched = (target for op in ops for target in self._touched_directly(op, effects))
            self._summaries[function, effects] = list(dict.fromkeys(touched))
        return self._summaries[function, effects]

    def touched_anywhere(self, effects: Effect) -> list[MemoryObject]:
        return self._summary(self.functions[0].name, effects)

    @property
    def written_params(self) -> frozenset[int]:
        """The entry's pointer parameters behind which something may be written."""
        written = self.touched_anywhere(Effect.CHANGES)
        return frozenset(target.param for target in written if target.param is not None)

    def _global(self, name: str) -> MemoryObject:
        if name not in self.globals:
            variable = self.module.globals[name]
            self.globals[name] = holder = MemoryObject(name, Storage.GLOBAL)
            self.contents[holder] = cells = {}
            if not variable.constant and holds_pointers(variable.type):
                # An earlier call may have left any pointer here.
                for offset, leaf in leaves(variable.type):
                    if leaf == PTR:
                        cells[Offsets(offset)] = {self.earlier: Offsets(0)}
            for offset, symbol in symbols_in(variable.initializer):
                cells.setdefault(Offsets(offset), {}).update(self.pointees(symbol))
        return self.globals[name]


def symbols_in(initializer: Value | None, offset: int = 0) -> Iterator[tuple[int, Symbol]]:
    """The addresses in a global's initial value, each with its offset."""
    if isinstance(initializer, Symbol):
        yield offset, initializer
    elif isinstance(initializer, Constant) and isinstance(initializer.value, tuple):
        type, parts = initializer.type, initializer.value
        starts = (
            type.offsets if isinstance(type, StructType) else [k * p.type.size for k, p in enumerate(parts)]
        )
        for start, part in zip(starts, parts, strict=True):
            yield from symbols_in(part, offset + start)


def analyse_memory(module: Module, entry: str, disjoint: bool = False) -> Memory:
    """`disjoint` promises that no memory which is written is reached through two parameters."""
    memory = Memory(module, entry, disjoint)
    _Solver(memory).solve()
    return memory


_ADDRESS_COPIES = {"ptrtoint", "inttoptr", "bitcast", "insertelement", "extractelement", "shufflevector"}


def _may_be_address(value: Value) -> bool:
    """Or a piece of one, as when a struct is copied byte by byte."""
    return scalar_of(value.type) in (PTR, I64, I32, I16, I8)


class _Solver:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.changed = True
        self.steps: list[Op | tuple[Value, Value, Offsets]] = []
        entry = memory.functions[0]
        for k, param in enumerate(entry.params):
            if param.type == PTR:
                name = param.variable or param.name or f"argument {k}"
                memory.arguments[k] = argument = MemoryObject(name, Storage.ARGUMENT, entry.span, param=k)
                memory.reached[k] = deep = MemoryObject(
                    f"behind {name}", Storage.REACHED, entry.span, param=k
                )
                memory.targets[param] = {argument: Offsets(0)}
                memory.contents[argument] = {ANYWHERE: {deep: Offsets(0)}}
                memory.contents[deep] = {ANYWHERE: {deep: Offsets(0)}}
        for function in memory.functions:
            for op in function.body.walk():
                self._collect(op)
        # A pointer left in a global by an earlier call may also lead to any other global.
        variables = {
            t: ANYWHERE for t in memory.globals.values() if not memory.module.globals[t.name].constant
        }
        for holder in variables:
            for targets in memory.contents[holder].values():
                targets.update(variables if memory.earlier in targets else {})

    def _collect(self, op: Op) -> None:
        memory = self.memory
        for operand in op.operands:
            memory.pointees(operand)  # So that every global in use has its object.
        if op.code in ALLOCATIONS:
            name = op.result.variable or op.result.name or op.code
            storage = Storage.STACK if op.code == "alloca" else Storage.HEAP
            memory.sites[op] = MemoryObject(name, storage, op.origin.span, site=op)
            memory.targets[op.result] = {memory.sites[op]: Offsets(0)}
        if accesses(op) or memory.is_foreign(op):
            self.steps.append(op)
        elif op.code == "gep":
            shift = offsets_of(op.operands[1]).times(op.attrs["element"].size)
            self.steps.append((op.operands[0], op.result, shift))
        elif op.code in {"add", "sub", "and", "or", "xor"} and scalar_of(op.result.type) == I64:
            left, right = op.operands
            is_distance = op.code == "sub" and right.op is not None and right.op.code == "ptrtoint"
            addresses = [] if is_distance else [left] if op.code == "sub" else [left, right]
            self.steps += [(address, op.result, ANYWHERE) for address in addresses]
        else:
            is_copy = op.code in _ADDRESS_COPIES
            pairs = [(value, op.result) for value in op.operands] if is_copy else moves(op, memory.module)
            self.steps += [
                (source, target, Offsets(0)) for source, target in pairs if _may_be_address(target)
            ]

    def solve(self) -> None:
        memory = self.memory
        while self.changed:
            self.changed = False
            for step in self.steps:
                if isinstance(step, Op):
                    self._through_memory(step)
                elif found := memory.pointees(step[0]):
                    self._include(memory.targets.setdefault(step[1], {}), found, step[2])

    def _include(
        self, into: Targets, found: Mapping[MemoryObject, Offsets], shift: Offsets | None = None
    ) -> None:
        for target, offsets in list(found.items()):
            new = offsets.plus(shift) if shift else offsets
            new = into.get(target, new).union(new)
            if into.get(target) != new:
                into[target] = new
                self.changed = True

    def _cell(self, holder: MemoryObject, offsets: Offsets) -> Targets:
        return self.memory.contents.setdefault(holder, {}).setdefault(offsets, {})

    def _cells(self, holder: MemoryObject) -> list[tuple[Offsets, Targets]]:
        cells = list(self.memory.contents.get(holder, {}).items())
        for alias in self.memory.aliases(holder)[1:]:
            # What the caller stored is already stood for by the holder's own "reached" object.
            for targets in self.memory.contents.get(alias, {}).values():
                if stored := {target: at for target, at in targets.items() if target.is_local}:
                    cells.append((ANYWHERE, stored))
        return cells

    def _through_memory(self, op: Op) -> None:
        memory = self.memory
        if op.code in COPIES or op.code == "realloc":
            source, target = (access.pointer for access in accesses(op))
            self._copy(source, target, op.operands[-1])
        elif memory.is_foreign(op):
            for result in op.results:
                if result.type == PTR:
                    anything = dict.fromkeys([memory.outside, *memory.handed_to(op)], ANYWHERE)
                    self._include(memory.targets.setdefault(result, {}), anything)
        for access in accesses(op):
            if (value := access.value) is None or not _may_be_address(value):
                continue
            lanes = Offsets(0, 8 if value.type.size > 8 else 0)
            for holder, offsets in list(memory.pointees(access.pointer).items()):
                if not access.writes:
                    for cell, targets in self._cells(holder):
                        if cell.overlaps(8, offsets.plus(lanes), min(value.type.size, 8)):
                            self._include(memory.targets.setdefault(value, {}), targets)
                elif found := memory.pointees(value):
                    self._include(self._cell(holder, offsets.plus(lanes)), found)

    def _copy(self, source: Value, target: Value, length: Value) -> None:
        size = number_in(length)
        for origin, read_at in self.memory.pointees(source).items():
            for holder, written_at in self.memory.pointees(target).items():
                for cell, targets in self._cells(origin):
                    if moved := cell.copied(read_at, written_at, None if size is None else int(size)):
                        self._include(self._cell(holder, moved), targets)
