"""The dependence test: may two references, or two iterations, change places? Every pass asks it here.

They may if they cannot touch the same byte, or if both only read it, or only add to it. The alias analysis
tells different blocks apart. Within one block, the distance between the two addresses is a polynomial in the
loop counters, and is bounded by giving each counter its least or its greatest value, as in the range test of
Blume and Eigenmann (1994). What cannot be proved can often be tested when the loop begins.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from enzbench.analysis.indices import Facts, Offsets, Polynomial, polynomial, term
from enzbench.analysis.memory import Memory, MemoryObject, Storage
from enzbench.analysis.nesting import Nesting, free_values
from enzbench.analysis.references import Cells, Footprint, Reference, footprint, references_of
from enzbench.ir.builder import Builder, constant, twin
from enzbench.ir.core import Function, Op, Region, Value
from enzbench.ir.effects import effects_of
from enzbench.ir.opcodes import ALLOCATIONS, Effect
from enzbench.ir.types import I1, I64

# Offsets into these are from the start of a block. Into the rest, they are from wherever a pointer led.
_KNOWN_START = {Storage.ARGUMENT, Storage.GLOBAL, Storage.STACK, Storage.HEAP}

Scope = Op | Region | None  # One run of it. None stands for any number of calls.
_Counters = list[tuple[Value, Polynomial]]  # Each lies below its count. The innermost come first.


@dataclass(frozen=True)
class Verdict:
    """No, yes, or yes if two footprints turn out to be apart at run time."""

    independent: bool
    reason: str
    if_apart: tuple[Footprint, Footprint] | None = None
    target: MemoryObject | None = None  # Where the two may meet.


class Dependences:
    """Answers for `function` as it is now. `memory` is an analysis that covers it."""

    def __init__(self, memory: Memory, function: Function) -> None:
        self.memory, self.function = memory, function
        self.nesting = Nesting(function.body)
        self._references: dict[Op, list[Reference]] = {}
        self._shared: dict[Op, set[MemoryObject]] = {}

    def references(self, op: Op) -> list[Reference]:
        if op not in self._references:
            self._references[op] = references_of(op, self.memory)
        return self._references[op]

    def references_in(self, ops: Iterable[Op]) -> Iterator[Reference]:
        """With those nested in them, except on the way to raising."""
        for op in ops:
            yield from self.references(op)
            for region in op.regions:
                yield from () if region.never_ends else self.references_in(region.ops)

    def between(self, one: Reference, other: Reference, scope: Scope, *, later: int = 0) -> Verdict:
        """Whether the two may change places, wherever in one run of `scope` each happens.

        With `later`, the scope is a loop, and `other` happens at least that many iterations after `one`.
        """
        if one.effect is other.effect and one.effect in (Effect.READS, Effect.ADDS):
            return Verdict(True, "both only read" if one.effect is Effect.READS else "sums commute")
        return self.overlap(one, other, scope, later=later)

    def overlap(self, one: Reference, other: Reference, scope: Scope, *, later: int = 0) -> Verdict:
        """As `between`, but they are independent only if they touch no byte in common."""
        if one.space and other.space and one.space != other.space:
            return Verdict(True, f"{one.space} memory is apart from {other.space} memory")
        met = self._meeting(one, other)
        if not met:
            return Verdict(True, "they are in different memory")
        loop = scope if later and isinstance(scope, Op) else None
        if loop and all(self.is_private(target, loop) for target in met):
            return Verdict(True, f"each iteration makes its own `{met[0].name}`")
        if scope and one.cells and other.cells and one.cells.root == other.cells.root:
            made_by = one.cells.root.op
            if not self._varies(one.cells.root, scope):
                if self._never_meet((one.op, one.cells), (other.op, other.cells), scope, later):
                    return Verdict(True, f"they are at different places in `{met[0].name}`")
            elif loop and made_by and made_by.code in ALLOCATIONS:
                return Verdict(True, f"each iteration makes its own `{met[0].name}`")
        first, second = (self.footprint_in(each, scope) if scope else None for each in (one, other))
        reason = f"{described(one)} and {described(other)} may touch the same part of `{met[0].name}`"
        return Verdict(False, reason, (first, second) if first and second else None, met[0])

    def may_follow(self, one: Reference, other: Reference, within: Op | None = None) -> bool:
        """Whether `other` may come after `one` and depend on it; `within` an iteration of a loop, if given.

        It comes later in the same iteration of all the loops around both, or in a later iteration of one.
        In a parallel loop, any other iteration may be the later one.
        """
        nesting = self.nesting
        around = [loop for loop in nesting.loops_around(one.op) if nesting.is_inside(other.op, loop)]
        if within and within not in around:
            return False
        is_below = nesting.position[other.op] >= nesting.position[one.op]
        if is_below and not self.between(one, other, around[0].body if around else nesting.root).independent:
            return True
        repeating = around[: around.index(within)] if within else around
        orders = [(one, other, loop) for loop in repeating]
        orders += [(other, one, loop) for loop in repeating if "parallel" in loop.attrs]
        return not all(self.between(*order, later=True).independent for order in orders)

    def across(self, loop: Op, own: Iterable[Value] = ()) -> Verdict:
        """Whether the iterations of `loop` may run in any order, or side by side, as far as memory goes.

        `own` are blocks of which the caller will give each iteration a copy.
        """
        if Effect.OUTSIDE in effects_of(loop, self.memory.module):
            return Verdict(False, "it prints, or calls outside code, or is seen by other threads")
        copied = set(self.memory.reached_from(own))
        shared = [r for r in self.references_in([loop]) if not (r.targets and copied.issuperset(r.targets))]
        for one, other in product(shared, repeat=2):
            if not (verdict := self.between(one, other, loop, later=True)).independent:
                return Verdict(False, verdict.reason, target=verdict.target)
        return Verdict(True, "no iteration touches what another changes, except to add to it")

    def is_private(self, target: MemoryObject, loop: Op) -> bool:
        """Whether an iteration can get at `target` only by allocating it."""
        if loop not in self._shared:
            given = self.memory.reached_from([*free_values(loop), *loop.body.params])
            self._shared[loop] = {*given, *self.memory.closure(self.memory.globals.values())}
        return target.is_local and target not in self._shared[loop]

    def is_scratch(self, target: MemoryObject, loop: Op) -> bool:
        """Whether every iteration fills the same cells before it reads any, and nobody else reads them.

        Its other cells then never change, and nothing passes through it from one iteration to another.
        """
        nesting, site = self.nesting, target.site
        if site is None or target in self.memory.escaping:
            return False
        # The loop may run again and again while one block lives, and must fill the same cells each time.
        renewing = nesting.loops_around(site)
        if renewing and not self.is_private(target, renewing[0]):
            return False
        span = [loop, *(each for each in nesting.loops_around(loop) if each not in renewing)][-1]
        uses = [use for use in self.references_in(self.function.body.ops) if target in use.targets]
        # Before the span it may be written, and after it freed, but nothing else.
        outside = (use for use in uses if not nesting.is_inside(use.op, loop))
        if any(use.effect is not self._allowed_outside(use.op, span) for use in outside):
            return False
        first, *rest = (use for use in uses if nesting.is_inside(use.op, loop))
        filler = self.filler_of(first, loop)
        filled = self._filled(first, filler, span)
        end = max(nesting.position[op] for op in filler.walk())
        return filled is not None and all(
            nesting.position[use.op] > end and nesting.is_inside(use.op, nesting.region_of[filler])
            if use.effect is Effect.READS
            else self._filled(use, self.filler_of(use, loop), span) == filled
            for use in rest
        )

    def _allowed_outside(self, op: Op, span: Op) -> Effect:
        return Effect.WRITES if self.nesting.position[op] < self.nesting.position[span] else Effect.FREES

    def filler_of(self, write: Reference, loop: Op | None = None) -> Op:
        """The nest of loops, inside `loop`, in each of whose iterations `write` moves on to other cells."""
        filler, moving = write.op, write.cells.position.unknowns if write.cells else []
        for around in self.nesting.ops_around(write.op):
            if around is loop or around.code != "for" or around.counter not in moving:
                break
            filler = around
        return filler

    def _filled(self, write: Reference, filler: Op, span: Op) -> Footprint | None:
        """The cells that `filler` surely writes, if they are the same throughout `span`."""
        is_whole = write.effect is Effect.WRITES and write.op.code in ("store", "memset", "memcpy")
        found = self.footprint_in(write, filler) if is_whole else None
        return found if found and self._is_fixed(found, span) else None

    def footprint_in(self, reference: Reference, scope: Op | Region) -> Footprint | None:
        """All that it may touch in one run of `scope`, if that is known when the run begins."""
        if reference.cells is None:
            return None
        loops = [loop for loop in self._counted_around(reference.op) if self._varies(loop.counter, scope)]
        found = footprint(reference.cells, loops)
        return found if found and self._is_fixed(found, scope) else None

    def _is_fixed(self, footprint: Footprint, scope: Op | Region) -> bool:
        return not any(self.nesting.is_inside(value, scope) for value in footprint.unknowns)

    def _varies(self, value: Value, scope: Op | Region) -> bool:
        """Whether one run of `scope` may compute it more than once."""
        around = self.nesting.loops_around(value)
        return bool(around) and (around[0] is scope or self.nesting.is_inside(around[0], scope))

    def _counted_around(self, op: Op) -> list[Op]:
        return [loop for loop in self.nesting.loops_around(op) if loop.code == "for"]

    def _meeting(self, one: Reference, other: Reference) -> list[MemoryObject]:
        """The objects of `one` in which `other` may touch the same bytes."""
        if not one.targets or not other.targets:
            return [self.memory.outside]
        sizes = [each.cells and each.cells.size.number for each in (one, other)]

        def meet(target: MemoryObject, at: Offsets, alias: MemoryObject, alias_at: Offsets) -> bool:
            if target is alias and target.storage in _KNOWN_START and sizes[0] and sizes[1]:
                return at.overlaps(sizes[0], alias_at, sizes[1])
            return self.memory.may_alias(target, alias)

        pairs = product(one.targets.items(), other.targets.items())
        return [mine[0] for mine, theirs in pairs if meet(*mine, *theirs)]

    def _never_meet(
        self, one: tuple[Op, Cells], other: tuple[Op, Cells], scope: Op | Region, later: int
    ) -> bool:
        """For cells with one root."""
        loop = scope if later and isinstance(scope, Op) else None
        if loop and loop.attrs.get("descending"):
            one, other = other, one
        (op, (_, position, size)), (other_op, (_, other_position, other_size)) = one, other
        # What varies in the scope need not have the same value for both, so `other` gets a twin of each.
        own_loops = [each for each in self._counted_around(other_op) if self._varies(each.counter, scope)]
        counts = [polynomial(each.operands[0]) for each in own_loops]
        unknowns = [value for form in (other_position, other_size, *counts) for value in form.unknowns]
        unknowns += [each.counter for each in own_loops]
        twins = {value: twin(value) for value in unknowns if self._varies(value, scope)}
        shift: dict[Value, Polynomial | int] = {}
        if loop and loop.code == "for":
            shift[twins[loop.counter]] = term(loop.counter) + int(later) + term(distance := Value(I64))

        def theirs(form: Polynomial) -> Polynomial:
            return form.renamed(lambda value: twins.get(value, value)).substitute(shift)

        counters = [
            (twins[each.counter], theirs(count)) for each, count in zip(own_loops, counts, strict=True)
        ]
        if loop and shift:
            counters[-1] = distance, counters[-1][1] - term(loop.counter) - int(later)
        counters += [(each.counter, polynomial(each.operands[0])) for each in self._counted_around(op)]
        gap, prover = theirs(other_position) - position, _Prover(counters)
        return prover.is_natural(gap - size) or prover.is_natural(-gap - theirs(other_size))


class _Prover:
    def __init__(self, counters: _Counters) -> None:
        self.counters = counters

    @cached_property
    def facts(self) -> Facts:
        """The references happen, so none of the loops around them is empty."""
        facts = Facts()
        for _, count in self.counters:
            facts = facts.knowing(count - 1)
        return facts

    def is_natural(self, form: Polynomial) -> bool:
        """Whether `form` is at least 0 for all values of the counters."""
        for counter, count in self.counters:
            slope = form.slope(counter)
            if slope is None:
                return False
            if slope != 0:
                rises = self.is_natural(slope)
                if not rises and not self.is_natural(-slope):
                    return False
                form = form.substitute({counter: 0 if rises else count - 1})
        return self.facts.proves(form) if form.number is None else form.offset >= 0


def all_apart(b: Builder, pairs: Sequence[tuple[Footprint, Footprint]]) -> Value:
    """Emits the run-time test that verdicts ask for."""
    bounds: Mapping[Footprint, tuple[Value, Value]] = {
        each: each.bounds(b) for each in dict.fromkeys(each for pair in pairs for each in pair)
    }
    apart: Value = constant(I1, 1)
    for one, other in pairs:
        (low, high), (other_low, other_high) = bounds[one], bounds[other]
        either = b.op("or", b.compare("ule", high, other_low), b.compare("ule", other_high, low))
        apart = b.op("and", apart, either, name="apart")
    return apart


def described(reference: Reference) -> str:
    op = reference.op
    words = {Effect.READS: "read", Effect.ADDS: "sum", Effect.FREES: "free"}
    what = "call" if op.code == "call" else words.get(reference.effect, "write")
    return f"the {what}" + (f" on line {op.origin.span.line}" if op.origin.span else "")
