"""What all lanes of a batch share, and why the rest differs between them.

Everything is uniform until shown otherwise. Differences spread from the per-lane arguments, breadth
first, so each explanation is a shortest one: through operands, through private memory, and through
branches, which make the code under them *divergent* and their results per-lane.
"""

from collections import deque
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from enzbench.analysis.memory import analyse_memory
from enzbench.analysis.plumbing import moves
from enzbench.analysis.privacy import Families, Family
from enzbench.ir import opcodes
from enzbench.ir.core import Function, Module, Op, Region, Value
from enzbench.ir.effects import effects_of
from enzbench.ir.opcodes import Effect


class Layout(Enum):
    """Of the memory that a pointer leads to."""

    PUBLIC = "memory from outside the batch"
    SHARED = "one copy, because every lane would write the same to it"
    ADJACENT = "the lanes of each cell lie side by side, so an access is one vector load or store"
    SEPARATE = "a block for each lane, so an access is a gather or a scatter"


@dataclass(frozen=True)
class Reason:
    text: str
    because: Hashable | None = None  # A value, a region or a family of pointers.


@dataclass(frozen=True)
class _Separated:
    """The fact that each lane needs its own blocks for this family."""

    family: Family


@dataclass(frozen=True)
class Uniformity:
    functions: Mapping[str, Function]  # Those that run in lanes, the entry first. Others run lane by lane.
    families: Families
    reasons: Mapping[Hashable, Reason]  # For all that is not uniform.

    def varies(self, value: Value) -> bool:
        return value in self.reasons

    def diverges(self, region: Region) -> bool:
        """Whether a lane that entered the batch may sit this region out."""
        return region in self.reasons

    def layout(self, pointer: Value) -> Layout:
        family = self.families.of(pointer)
        if family.public:
            return Layout.PUBLIC
        if _Separated(family) in self.reasons:
            return Layout.SEPARATE
        return Layout.ADJACENT if family in self.reasons else Layout.SHARED

    def why(self, item: Value | Region) -> list[str]:
        """The chain of reasons, back to a source of difference between lanes."""
        if item not in self.reasons:
            return [f"{_name(item)} is the same in every lane"]
        chain, link = [], item
        while link is not None:
            chain.append(f"{_name(link)} {self.reasons[link].text}")
            link = self.reasons[link].because  # type: ignore[assignment]
        return chain


def _name(item: Hashable) -> str:
    if isinstance(item, Value):
        return f"`{item.variable or item.name or (item.op.code if item.op else 'a parameter')}`"
    return "the code here" if isinstance(item, Region) else "its memory"


def analyse_uniformity(
    module: Module, functions: Mapping[str, Function], per_lane: Collection[int]
) -> Uniformity:
    """`functions` starts with the entry, whose parameters at the positions `per_lane` differ by lane."""
    graph = _Graph(module, functions)
    entry = next(iter(functions.values()))
    reasons: dict[Hashable, Reason] = {entry.params[k]: Reason("is a per-lane argument") for k in per_lane}
    reasons |= {item: Reason(text) for item, text in graph.edges.get(None, ()) if item not in reasons}
    work = deque(reasons)
    while work:
        cause = work.popleft()
        for item, text in graph.edges.get(cause, ()):
            if item not in reasons:
                reasons[item] = Reason(text, cause)
                work.append(item)
    return Uniformity(functions, graph.families, reasons)


_Edge = tuple[
    Hashable | None, Hashable, str
]  # If the first differs by lane, so does the second. None always does.


class _Graph:
    def __init__(self, module: Module, functions: Mapping[str, Function]) -> None:
        self.module, self.functions = module, functions
        self.families = Families(analyse_memory(module, next(iter(functions))), functions)
        self.edges: dict[Hashable | None, list[tuple[Hashable, str]]] = {}
        for region in (region for function in functions.values() for region in function.body.regions()):
            for op in region.ops:
                for cause, item, text in self._edges(op, region):
                    self.edges.setdefault(cause, []).append((item, text))

    def _edges(self, op: Op, region: Region) -> Iterator[_Edge]:
        if op.regions or op.attrs.get("callee") in self.functions:
            yield from ((*pair, "receives a per-lane value") for pair in moves(op, self.module))
        if op.regions:
            yield from self._control(op, region)
        elif callee := self.functions.get(op.attrs.get("callee", "")):
            yield region, callee.body, "is called by only some lanes"
        elif op.code in opcodes.ALLOCATIONS or op.code in ("store", "accumulate", "free", "free_later"):
            yield from self._private_memory(op, region)
        elif self._depends_on_operands_alone(op):
            for result in op.results:
                yield from ((value, result, "is computed from a per-lane value") for value in op.operands)
            if op.code == "load" and not (family := self.families.of(op.operands[0])).public:
                yield family, op.result, "is read from memory that each lane has its own copy of"
        else:
            yield from (
                (None, result, "comes from a call or an access that each lane makes") for result in op.results
            )

    def _depends_on_operands_alone(self, op: Op) -> bool:
        """And on memory, where that is the same for all lanes."""
        is_hidden_call = op.attrs.get("callee") in self.module.functions
        return not is_hidden_call and effects_of(op, self.module) in Effect.READS

    def _control(self, op: Op, region: Region) -> Iterator[_Edge]:
        decider = op.body.yields[0] if op.code == "while" else op.operands[0]
        what = "a branch" if op.code == "if" else "a loop"
        for inner in op.regions:
            yield region, inner, "lies in code that only some lanes run"
            yield decider, inner, f"lies in {what} that lanes take differently"
        for result in op.results:
            yield decider, result, f"comes out of {what} that lanes take differently"
        for column in op.carried if op.code != "if" else ():
            yield column.param, column.result, "comes out of a loop that carries it for each lane"
            if op.code == "for":
                yield decider, column.param, "goes round a loop whose count differs by lane"

    def _private_memory(self, op: Op, region: Region) -> Iterator[_Edge]:
        pointer = op.result if op.results else op.operands[-1]
        family = self.families.of(pointer)
        separated = _Separated(family)
        if op.results:
            if not family.is_cells:
                yield None, separated, "is no plain array of equal cells, or other code can reach it"
            yield separated, pointer, "points to a block that each lane has for itself"
            yield op.operands[-1], family, "has a size that differs by lane"
        elif op.code.startswith("free"):
            yield pointer, separated, "is freed through a per-lane pointer"
            if pointer.op not in region.ops:
                yield region, separated, "is freed by only some lanes"
        else:
            yield op.operands[0], family, "is given per-lane values"
            yield pointer, family, "is written at places that differ by lane"
            yield region, family, "is written by only some lanes"
