"""Runs the iterations of an outer loop in the lanes of a vector, where LLVM's inner vectors would gain less.

The body of a loop whose iterations are independent becomes a function with its own scratch memory, and is
batched. Each lane then runs the inner loops in their own order, so no sum in them is reordered.
"""

from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

from enzbench.analysis.dependence import Verdict
from enzbench.analysis.indices import polynomial
from enzbench.analysis.nesting import defined_in, free_values, root_of
from enzbench.analysis.sums import additions, keeps_its_order, only_sums
from enzbench.ir.builder import Builder, constant, index, number_in, twin
from enzbench.ir.core import Carried, Function, Module, Op, Region, Role, Value
from enzbench.ir.opcodes import LOOPS, Effect
from enzbench.ir.parallel import is_threaded
from enzbench.ir.references import reachable
from enzbench.ir.rewrite import rewrite
from enzbench.ir.routines import ROUTINES
from enzbench.ir.types import I64, PTR, VectorType
from enzbench.transforms.batch import batch
from enzbench.transforms.shadow.parts import SUM_FLAGS
from enzbench.transforms.speed.jam import append_remainder
from enzbench.transforms.speed.lane_costs import LANES, Estimate, inner_loops, innermost_loops
from enzbench.transforms.speed.subject import Subject

_MOST_OPS = 600
_LONG = 1000  # Inner counts for which the gain is estimated: a long loop,
_SHORT = (48, 24, 12)  # and some short ones, which a test before the nest can tell.
_WORTH_IT, _WORTH_A_TEST = 1.5, 1.8


def batch_outer_loops(subject: Subject) -> None:
    """Adds the batched bodies to the module."""
    # A derivative that other code asked for may be differentiated again, and is better left simple.
    if subject.request.known_extents and not subject.request.options.atomic:
        rewrite(subject.function.body, _Widener(subject).widen)


class _Widener:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.fastmath = subject, subject.request.options.fastmath
        self.verdict = cache(self._verdict)

    def widen(self, b: Builder, loop: Op) -> list[Value] | None:
        if loop.code != "for" or not any(inner_loops(loop.body)) or not self._can_batch(loop):
            return None
        longest = self._longest_that_gains(loop)
        if not longest or not (verdict := self.verdict(loop)).independent:
            return None
        count, when = b.op("intrinsic", loop.operands[0], index(0), function="smax"), ""
        if longest < _LONG:
            when = f", whenever those have at most {longest} iterations"
            for inner in _inner_counts(loop):
                count = b.select(b.compare("sle", inner, index(longest)), count, index(0))
        reason = (
            f"Here {verdict.reason}, so its iterations run in vector lanes through the loops inside{when}."
        )
        self.subject.decide("outer lanes", loop, reason)
        loop.attrs["remainder"] = longest == _LONG
        return _rewrite(b, loop, count, self._in_order(loop), self.subject)

    def _longest_that_gains(self, loop: Op) -> int | None:
        def gain(trips: int) -> float:
            return Estimate(trips, self.fastmath, self._may_widen).gain(loop)

        if _has_triangle(loop) or gain(_LONG) >= _WORTH_IT:
            return _LONG
        # One inner loop leaves too little to gain, for the time that a second version takes to compile.
        if len(innermost_loops(loop)) < 2 or not _inner_counts(loop):
            return None
        return next((trips for trips in _SHORT if gain(trips) >= _WORTH_A_TEST), None)

    def _may_widen(self, loop: Op) -> bool:
        return self._can_batch(loop) and self.verdict(loop).independent

    def _verdict(self, loop: Op) -> Verdict:
        dependences = self.subject.dependences
        made = dependences.memory.touched_in(loop.walk(), Effect.ALLOCATES)
        if not all(dependences.is_private(target, loop) for target in made):
            return Verdict(
                False, "a block outlives its iteration, and the lanes' blocks end with their group"
            )
        return dependences.across(loop, own=[each.block for each in loop.attrs.get("scratch", ())])

    def _can_batch(self, loop: Op) -> bool:
        if any(map(is_threaded, loop.walk())):
            return False
        values = defined_in(loop)
        if len(values) > _MOST_OPS or any(isinstance(value.type, VectorType) for value in values):
            return False
        if any(op.code in ROUTINES for op in loop.body.walk()):
            return False  # Each lane would call it by itself.
        callees = (op.attrs["callee"] for op in loop.walk() if op.code == "call")
        if self.subject.function.name in reachable(self.subject.module, callees):
            return False
        if (number_in(loop.operands[0]) or LANES) < LANES or not only_sums(loop):
            return False
        return all(_has_one_term(loop, column) for column in compress(loop.carried, self._in_order(loop)))

    def _in_order(self, loop: Op) -> list[bool]:
        return [not self.fastmath and keeps_its_order(additions(loop, c) or []) for c in loop.carried]


def _inner_counts(loop: Op) -> list[Value]:
    """Those that are known before `loop`, of its innermost loops or, for a triangle, of the loop around."""
    inside = defined_in(loop)

    def known(inner: Op) -> list[Value]:
        further = [count for nested in inner_loops(inner.body) for count in known(nested)]
        is_known = inner.code == "for" and inner.operands[0] not in inside
        return further or inner.operands[:1] * is_known

    return list(dict.fromkeys(count for inner in inner_loops(loop.body) for count in known(inner)))


def _has_one_term(loop: Op, column: Carried) -> bool:
    """Then adding the lanes one by one rounds exactly as the loop did."""
    found = additions(loop, column) or []
    repeated = {op for inner in loop.body.walk() if inner.code in LOOPS for op in inner.walk()}
    return len(found) == 1 and found[0] not in repeated and not loop.attrs.get("descending")


def _has_triangle(loop: Op) -> bool:
    """Whether every iteration has the same triangle of inner loops. Most of its rows are short."""
    inner, inside = [op for op in loop.body.walk() if op.code == "for"], defined_in(loop)
    counts = [set(polynomial(op.operands[0]).unknowns) & inside for op in inner]
    return any(counts) and all(count <= {op.counter for op in inner} for count in counts)


def _rewrite(b: Builder, loop: Op, count: Value, in_order: list[bool], subject: Subject) -> list[Value]:
    """Runs whole groups of the first `count` iterations in lanes, and the rest as they were."""
    entry, arguments = _add_batched_body(b, loop, subject.function, subject.module)
    types = subject.module.functions[entry].result_types
    groups = b.op("udiv", count, index(LANES))

    def add_lanes(total: Value, terms: Value, **attrs: Any) -> Value:
        for lane in range(LANES):
            total = b.op("fadd", total, b.lane(terms, lane), **attrs)
        return total

    def group(number: Value, *sums: Value) -> list[Value]:
        terms = b.call(entry, [b.multiply(number, index(LANES)), *arguments], types)
        return [
            add_lanes(total, term) if ordered else b.op("fadd", total, term, flags=SUM_FLAGS)
            for total, term, ordered in zip(sums, terms, in_order, strict=True)
        ]

    columns = list(zip(loop.operands[1:], types, in_order, strict=True))
    starts = [initial if ordered else constant(type, 0) for initial, type, ordered in columns]
    loop.operands[1:] = [
        total if ordered else add_lanes(initial, total, flags=SUM_FLAGS)
        for total, (initial, _, ordered) in zip(
            b.for_(groups, starts, group, loop.body.label), columns, strict=True
        )
    ]
    return append_remainder(b, loop, b.multiply(groups, index(LANES)))


def _add_batched_body(b: Builder, loop: Op, function: Function, module: Module) -> tuple[str, list[Value]]:
    body, arguments = _outline(b, loop, module.unused_name(f"{function.name}.iteration"))
    others = module.copy()
    others.functions[body.name] = body
    del others.functions[function.name]  # It is half rewritten.
    batched = batch(others, body.name, [0], LANES, consecutive=0)
    module.declarations |= batched.module.declarations
    module.globals = batched.module.globals | module.globals
    for name in [name for name in batched.module.functions if name not in {*module.functions, body.name}]:
        module.functions[name] = batched.module.functions[name]
        for op in module.functions[name].body.walk():
            if op.code in LOOPS and (number_in(op.operands[0]) if op.code == "for" else None) is None:
                op.attrs["hints"] = (
                    "no_unroll",
                )  # The lanes fill the registers, and many such loops are short.
            scalar = op.origin.primal
            op.origin = (
                replace(op.origin, primal=scalar.origin.primal, note=scalar.origin.note)
                if scalar
                else op.origin
            )
    return batched.entry, arguments


def _outline(outer: Builder, loop: Op, name: str) -> tuple[Function, list[Value]]:
    """A function of the counter that returns one iteration's terms, and the rest of its arguments."""
    counter = loop.counter
    b, arguments = Builder(Region([twin(counter)]), loop.origin), []
    renaming = {counter: b.region.params[0]} | {c.param: constant(c.param.type, -0.0) for c in loop.carried}

    def passed(value: Value) -> Value:
        arguments.append(value)
        b.region.params.append(twin(value))
        return b.region.params[-1]

    with b.at(replace(loop.origin, role=Role.SHADOW)):
        mark = b.op("tape_mark", type=PTR)
        own = {
            s.block: b.op("tape_alloc", passed(s.size), type=PTR, zeroed=s.zeroed)
            for s in loop.attrs.get("scratch", ())
        }
    for value in free_values(loop.body):
        if (root := root_of(value)) not in own:
            renaming[value] = passed(value)
        elif root is value:
            renaming[value] = own[root]
        else:
            offset = outer.op("sub", outer.cast("ptrtoint", value, I64), outer.cast("ptrtoint", root, I64))
            renaming[value] = b.gep(own[root], passed(offset))
    for op in loop.body.ops:
        b.copy(op, renaming)
    b.emit("tape_release", [mark])
    b.region.yields = [renaming.get(value, value) for value in loop.body.yields]
    return Function(name, b.region, loop.origin.span), arguments
