"""Runs the iterations of a fused sum in the lanes of a vector, when its inner loops are uneven.

LLVM vectorises innermost loops only, which gains nothing on a small triangle or a `while`. The iterations
of a fused sum are independent, so its body becomes a function with its own scratch memory, and is batched.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress
from typing import Any

from enzbench.analysis.indices import polynomial
from enzbench.analysis.nesting import defined_in, free_values, root_of
from enzbench.analysis.sums import additions, only_sums
from enzbench.ir.builder import Builder, constant, index, twin
from enzbench.ir.core import Carried, Function, Module, Op, Region, Role, Value
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import I64, PTR, VectorType
from enzbench.plan.costs import cost_of
from enzbench.transforms.batch import batch
from enzbench.transforms.shadow.parts import SUM_FLAGS
from enzbench.transforms.speed.jam import append_remainder
from enzbench.transforms.speed.subject import Subject

_LANES = 8
_WORTH_MASKING = 12  # The cost of one step of a `while`, below which masks and idle lanes eat the gain.
_MOST_OPS = 600


def batch_outer_loops(subject: Subject) -> None:
    """Adds the batched bodies to the module."""
    options = subject.request.options

    def widen(b: Builder, op: Op) -> list[Value] | None:
        if "scratch" not in op.attrs or op not in outermost or not _gains(op) or not only_sums(op):
            return None
        in_order = [not options.fastmath and _keeps_its_order(op, column) for column in op.carried]
        if not all(_has_one_term(op, column) for column in compress(op.carried, in_order)):
            return None
        verdict = subject.dependences.across(op, own=[each.block for each in op.attrs["scratch"]])
        if not verdict.independent:
            return None
        reason = f"Its inner loops are uneven, and {verdict.reason}. So its iterations run in vector lanes."
        subject.decide("outer lanes", op, reason)
        return _rewrite(b, op, in_order, subject.function, subject.module)

    # A derivative that other code asked for may be differentiated again, and is better left simple.
    if subject.request.known_extents and not options.atomic:
        outermost = set(_outermost_loops(subject.function.body))
        rewrite(subject.function.body, widen)


def _outermost_loops(region: Region) -> Iterator[Op]:
    for op in region.ops:
        yield from [op] if op.code in LOOPS else chain.from_iterable(map(_outermost_loops, op.regions))


def _keeps_its_order(loop: Op, column: Carried) -> bool:
    return any("reassoc" not in op.attrs.get("flags", ()) for op in additions(loop, column) or ())


def _has_one_term(loop: Op, column: Carried) -> bool:
    """Then adding the lanes one by one rounds exactly as the loop did."""
    found = additions(loop, column) or []
    repeated = {op for inner in _outermost_loops(loop.body) for op in inner.walk()}
    return len(found) == 1 and found[0] not in repeated and not loop.attrs.get("descending")


def _gains(loop: Op) -> bool:
    ops, inside = list(loop.body.walk()), defined_in(loop)
    counters = {op.counter for op in ops if op.code == "for"}
    counts = [set(polynomial(op.operands[0]).unknowns) & inside for op in ops if op.code == "for"]
    is_plain = len(ops) <= _MOST_OPS and not any(isinstance(value.type, VectorType) for value in inside)
    is_triangular = any(counts) and all(count <= counters for count in counts)
    steps = (sum(map(cost_of, op.body.ops)) for op in ops if op.code == "while")
    return is_plain and (is_triangular or any(step >= _WORTH_MASKING for step in steps))


def _rewrite(b: Builder, loop: Op, in_order: list[bool], function: Function, module: Module) -> list[Value]:
    entry, arguments = _add_batched_body(b, loop, function, module)
    types = module.functions[entry].result_types
    groups = b.op("udiv", b.op("intrinsic", loop.operands[0], index(0), function="smax"), index(_LANES))

    def add_lanes(total: Value, terms: Value, **attrs: Any) -> Value:
        for lane in range(_LANES):
            total = b.op("fadd", total, b.lane(terms, lane), **attrs)
        return total

    def group(number: Value, *sums: Value) -> list[Value]:
        terms = b.call(entry, [b.multiply(number, index(_LANES)), *arguments], types)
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
    return append_remainder(b, loop, b.multiply(groups, index(_LANES)))


def _add_batched_body(b: Builder, loop: Op, function: Function, module: Module) -> tuple[str, list[Value]]:
    body, arguments = _outline(b, loop, module.unused_name(f"{function.name}.iteration"))
    module.functions[body.name] = body
    batched = batch(module, body.name, [0], _LANES, consecutive=0)
    del module.functions[body.name]
    module.declarations |= batched.module.declarations
    module.globals = batched.module.globals | module.globals
    for name in [name for name in batched.module.functions if name not in {*module.functions, body.name}]:
        module.functions[name] = batched.module.functions[name]
        for op in module.functions[name].body.walk():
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
            for s in loop.attrs["scratch"]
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
