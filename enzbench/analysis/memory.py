"""Which memory each pointer may point to.

Memory is abstracted into objects: one for each allocation in the text, global and pointer argument.
The analysis is Andersen's (1994): it ignores the order of operations and the place of a call, and
repeats "the target may point wherever the source does" until nothing changes.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from enzbench.analysis.offsets import ANYWHERE, Offsets, offsets_of
from enzbench.analysis.plumbing import moves, reachable
from enzbench.diagnostics import Span
from enzbench.ir.builder import number_in
from enzbench.ir.core import Constant, Function, Module, Op, Symbol, Value
from enzbench.ir.opcodes import ALLOCATIONS, COPIES
from enzbench.ir.types import I8, I16, I32, I64, PTR, ArrayType, StructType, Type, leaves, scalar_of
from enzbench.rules.library import only_reads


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


class Access(NamedTuple):
    pointer: Value
    writes: bool
    value: Value | None = None  # What is read or written, unless it is a block of bytes.


def accesses(op: Op) -> list[Access]:
    """How `op` itself uses memory; calls are left to `Memory`."""
    operands = op.operands
    match op.code:
        case "load" | "masked_load" | "gather":
            return [Access(operands[0], False, op.result)]
        case "store" | "masked_store" | "scatter":
            return [Access(operands[1], True, operands[0])]
        case "accumulate":
            return [Access(operands[1], False), Access(operands[1], True, operands[0])]
        case "atomicrmw" | "cmpxchg":
            return [Access(operands[0], False, op.results[0]), Access(operands[0], True, operands[-1])]
        case "memcpy" | "memmove":
            return [Access(operands[1], False), Access(operands[0], True)]
        case "memset":
            return [Access(operands[0], True)]
        case "realloc":
            return [Access(operands[0], False), Access(op.result, True)]
    return []


Targets = dict[MemoryObject, Offsets]


class Memory:
    """The solved analysis. Make one with `analyse_memory`."""

    def __init__(self, module: Module, entry: str, disjoint: bool) -> None:
        self.module = module
        self.functions: list[Function] = reachable(module, entry)
        self.disjoint = disjoint
        self.outside = MemoryObject("outside memory", Storage.OUTSIDE)
        self.earlier = MemoryObject("memory behind a global pointer", Storage.EARLIER)
        self.arguments: dict[int, MemoryObject] = {}
        self.reached: dict[int, MemoryObject] = {}
        self.globals: dict[str, MemoryObject] = {}
        self.sites: dict[Op, MemoryObject] = {}
        self._allocated_by: dict[str, set[MemoryObject]] = {}
        self.targets: dict[Value, Targets] = {}
        self.contents: dict[MemoryObject, dict[Offsets, Targets]] = {
            self.outside: {ANYWHERE: {self.outside: Offsets(0)}},
            self.earlier: {ANYWHERE: {self.outside: Offsets(0)}},
        }

    @property
    def objects(self) -> list[MemoryObject]:
        groups = self.arguments, self.reached, self.globals, self.sites
        return [*(target for group in groups for target in group.values()), self.earlier, self.outside]

    def pointees(self, value: Value) -> Mapping[MemoryObject, Offsets]:
        if isinstance(value, Symbol):
            known = value.name in self.module.globals
            return {self._global(value.name): Offsets(value.offset)} if known else {}
        return self.targets.get(value, {})

    def aliases(self, target: MemoryObject) -> list[MemoryObject]:
        """`target`, and the objects that the caller may have made the same memory."""
        if not self._is_exposed(target):
            return [target]
        is_global = target.storage is Storage.GLOBAL
        others = [*self.arguments.values(), *self.reached.values(), self.earlier, self.outside]
        others += () if is_global else self.globals.values()
        if self.disjoint:
            # The caller vouches for its arguments, but not for what is behind their pointers.
            vouched = {Storage.ARGUMENT, Storage.GLOBAL}
            others = [other for other in others if not {other.storage, target.storage} <= vouched]
        return [target, *(other for other in others if other is not target and self._is_exposed(other))]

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

    def handed_to(self, call: Op) -> list[MemoryObject]:
        pointers = (value for value in call.operands if value.type == PTR)
        return self.closure(target for pointer in pointers for target in self.pointees(pointer))

    def within_reach(self, call: Op, targets: Iterable[MemoryObject]) -> list[MemoryObject]:
        """Those of `targets` that this very call can get at, whatever other calls pass to its callee."""
        given = (target for value in call.operands for target in self.pointees(value))
        reached = set(self.closure([*given, *self.globals.values(), self.outside]))
        callee = call.attrs["callee"]
        if callee not in self._allocated_by:
            ops = (op for function in reachable(self.module, callee) for op in function.body.walk())
            self._allocated_by[callee] = {self.sites[op] for op in ops if op in self.sites}
        return [target for target in targets if target in reached or target in self._allocated_by[callee]]

    def is_foreign(self, op: Op) -> bool:
        """Whether `op` calls code that cannot be seen."""
        return op.code == "call_indirect" or (
            op.code == "call" and op.attrs["callee"] not in self.module.functions
        )

    def touched_by(self, op: Op, writes: bool) -> list[MemoryObject]:
        """What `op` itself may write, or read. The operations of a visible callee answer for themselves."""
        if self.is_foreign(op):
            return (
                [] if writes and only_reads(op.attrs.get("callee", ""), self.module) else self.handed_to(op)
            )
        pointers = (access.pointer for access in accesses(op) if access.writes == writes)
        return [target for pointer in pointers for target in self.pointees(pointer)]

    @property
    def written_params(self) -> frozenset[int]:
        """The entry's pointer parameters behind which something may be written."""
        ops = (op for function in self.functions for op in function.body.walk())
        written = (target for op in ops for target in self.touched_by(op, writes=True))
        return frozenset(target.param for target in written if target.param is not None)

    def _global(self, name: str) -> MemoryObject:
        if name not in self.globals:
            variable = self.module.globals[name]
            self.globals[name] = holder = MemoryObject(name, Storage.GLOBAL)
            self.contents[holder] = cells = {}
            if not variable.constant and _holds_pointers(variable.type):
                # An earlier call may have left any pointer here.
                for offset, leaf in leaves(variable.type):
                    if leaf == PTR:
                        cells[Offsets(offset)] = {self.earlier: Offsets(0)}
            for offset, symbol in symbols_in(variable.initializer):
                cells.setdefault(Offsets(offset), {}).update(self.pointees(symbol))
        return self.globals[name]


def _holds_pointers(type: Type) -> bool:
    if isinstance(type, StructType):
        return any(map(_holds_pointers, type.fields))
    return _holds_pointers(type.element) if isinstance(type, ArrayType) else type == PTR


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
        for pointer, writes, value in accesses(op):
            if value is None or not _may_be_address(value):
                continue
            lanes = Offsets(0, 8 if value.type.size > 8 else 0)
            for holder, offsets in list(memory.pointees(pointer).items()):
                if not writes:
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
