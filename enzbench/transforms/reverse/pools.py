"""Lets a loop that makes a new array in every step, as `u = u + dt * f(u)` does, be checkpointed.

A snapshot can restore the contents of memory, but not bring a freed block back at its old address. So such an
allocation becomes a small pool of buffers, made before the loop, from which each iteration takes one that no
carried pointer is using.
"""

from functools import reduce

from enzbench.analysis.invariants import Invariants
from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.analysis.nesting import Nesting
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Function, Op, Region, Value
from enzbench.ir.failure import Site
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import I8, I64, PTR

_GROWS = "this loop cannot be checkpointed: an array that it hands on grows", "leave out `checkpoint`"


def pool_carried_blocks(function: Function, memory: Memory) -> None:
    """Edits the outermost loops of `function` in place."""
    nesting = Nesting(function.body)
    for loop in [op for op in function.body.walk() if op.code in LOOPS and not nesting.loops_around(op)]:
        handed_on = dict.fromkeys(t for column in loop.carried for t in memory.pointees(column.next))
        sites = [target.site for target in handed_on if target.site and nesting.is_inside(target.site, loop)]
        frees = [op for op in loop.walk() if op.code == "free"]
        frees = [op for op in frees if not handed_on.keys().isdisjoint(memory.pointees(op.operands[0]))]
        pooler = _Pooler(loop, nesting, memory)
        if sites and all(map(pooler.can_pool, sites)) and all(pooler.can_defer(op, sites) for op in frees):
            pooler.rewrite(function, sites, frees)


class _Pooler:
    def __init__(self, loop: Op, nesting: Nesting, memory: Memory) -> None:
        self.loop, self.nesting, self.memory = loop, nesting, memory
        self.before, self.after = Builder(Region(), loop.origin), Builder(Region(), loop.origin)
        self.at_first = {column.param: column.initial for column in loop.carried}
        self.first = Invariants.of(loop, *self.at_first)  # What the first iteration computes.

    def can_pool(self, site: Op) -> bool:
        runs_once = self.nesting.loops_around(site) == [self.loop]
        is_held = self.memory.is_held(self.memory.sites[site])
        return site.code == "malloc" and runs_once and not is_held and self.first.holds(site.operands[0])

    def can_defer(self, free: Op, sites: list[Op]) -> bool:
        def is_temporary(target: MemoryObject) -> bool:
            return bool(
                target.site and target.site not in sites and self.nesting.is_inside(target.site, self.loop)
            )

        return not any(map(is_temporary, self.memory.pointees(free.operands[0])))

    def rewrite(self, function: Function, sites: list[Op], frees: list[Op]) -> None:
        flags = self._flag_given_blocks()

        def pooled(b: Builder, op: Op) -> list[Value] | None:
            if op in sites:
                return [self._pool(b, op)]
            if op in frees:
                _defer(b, op, flags)
                return []
            if op is self.loop:
                b.region.ops += [*self.before.region.ops, op, *self.after.region.ops]
                return op.results
            return None

        rewrite(function.body, pooled, inner_first=True)

    def _pool(self, b: Builder, site: Op) -> Value:
        target, size = self.memory.sites[site], site.operands[0]
        columns = [column for column in self.loop.carried if target in self.memory.pointees(column.param)]
        capacity = self.first.copy(self.before, size, self.at_first)
        # With a spare byte, a pointer just past one buffer is not the start of the next.
        padded = self.before.add(capacity, index(1))
        with self.before.at(site.origin):
            buffers = [
                self.before.op("malloc", padded, type=PTR, align=site.attrs.get("align", 16))
                for _ in range(len({column.next for column in columns}) + 1)
            ]
        grows = Site.at(site.origin.span, "NoDerivativeError", *_GROWS)
        b.raise_if(b.compare("ugt", size, capacity), self.memory.module, grows)
        chosen = buffers[0]
        for buffer in buffers:
            buffer.name, buffer.variable = f"{site.result.name}.pool", site.result.variable
            chosen = b.select(
                _in_use(b, buffer, capacity, [column.param for column in columns]), chosen, buffer
            )
            is_kept = _in_use(self.after, buffer, capacity, [column.result for column in columns])
            self.after.emit("free", [self.after.select(is_kept, constant(PTR, 0), buffer)])
        block = b.op("freeze", chosen)
        if site.attrs.get("zeroed"):
            b.emit("memset", [block, constant(I8, 0), size])
        return block

    def _flag_given_blocks(self) -> dict[Value, Value]:
        """A block that the loop was given is freed after it, if its flag says that the loop would have."""
        given = [
            c.initial for c in self.loop.carried if c.initial.type == PTR and self.memory.pointees(c.initial)
        ]
        flags = {
            block: self.before.op("alloca", index(1), type=PTR, name="freed", element=I8) for block in given
        }
        for block, flag in flags.items():
            self.before.store(constant(I8, 0), flag)
            is_freed = self.after.compare("ne", self.after.load(flag, I8), constant(I8, 0))
            self.after.emit("free", [self.after.select(is_freed, block, constant(PTR, 0))])
        return flags


def _defer(b: Builder, free: Op, flags: dict[Value, Value]) -> None:
    pointer = free.operands[0]
    for block, flag in flags.items():
        is_this = b.compare("eq", pointer, block)
        b.store(b.op("or", b.load(flag, I8), b.cast("zext", is_this, I8)), flag)
        pointer = b.select(is_this, constant(PTR, 0), pointer)


def _in_use(b: Builder, buffer: Value, size: Value, pointers: list[Value]) -> Value:
    start = b.cast("ptrtoint", buffer, I64)
    inside = (b.compare("ule", b.op("sub", b.cast("ptrtoint", p, I64), start), size) for p in pointers)
    return reduce(lambda either, other: b.op("or", either, other), inside)
