"""Unroll and jam: runs four iterations of an outer loop side by side, through the loops inside it.

In a matrix product every row reads the same matrix, and its adjoint adds to the same shadow. Side by side,
four rows share each of those loads, and their four updates become one.
"""

from collections.abc import Sequence
from functools import reduce

from enzbench.analysis.indices import address
from enzbench.analysis.nesting import defined_in
from enzbench.ir.builder import Builder, index, twin
from enzbench.ir.core import Op, Region, Value
from enzbench.ir.effects import is_plain_access
from enzbench.ir.opcodes import PURE
from enzbench.ir.parallel import is_threaded
from enzbench.ir.rewrite import at_start, replace_uses, rewrite
from enzbench.transforms.shadow.parts import SUM_FLAGS
from enzbench.transforms.speed.subject import Subject

_COPIES = 4
_NO_MORE_COPIES = {"hints": (("interleave", 1),)}
_MOST_OPS = 48  # Beyond this the copies would not fit in registers.


def jam_loops(subject: Subject) -> None:
    def jam(b: Builder, op: Op) -> list[Value] | None:
        if op.code != "for" or op.carried or op.attrs.get("remainder") or is_threaded(op) or not _gains(op):
            return None
        if not (verdict := subject.dependences.across(op)).independent:
            return None
        reason = f"Its iterations read the same data, and {verdict.reason}. So four run side by side."
        subject.decide("unroll and jam", op, reason)
        return _jam(b, op)

    rewrite(subject.function.body, jam)


def _gains(loop: Op) -> bool:
    """Whether it is a small nest of equal shape in each iteration, all of which walk through one array."""
    ops = list(loop.body.walk())
    nested, plain = [op for op in ops if op.code == "for"], list(filter(is_plain_access, ops))
    if not nested or len(ops) > _MOST_OPS or any(op.code not in PURE for op in set(ops) - {*nested, *plain}):
        return False
    counters = {op.counter for op in nested}
    inside = defined_in(loop) - counters - {loop.counter}
    moving = [{root, *position.unknowns} for root, position in (address(op.operands[-1]) for op in plain)]
    is_regular = all(map(inside.isdisjoint, moving)) and defined_in(loop).isdisjoint(
        op.operands[0] for op in nested
    )
    return is_regular and any(loop.counter not in values and values & counters for values in moving)


def _jam(b: Builder, loop: Op) -> list[Value]:
    count, counter = b.op("intrinsic", loop.operands[0], index(0), function="smax"), loop.counter
    groups = b.op("udiv", count, index(_COPIES))

    def group(number: Value) -> None:
        first = b.multiply(number, index(_COPIES))
        _side_by_side(b, loop.body, [{counter: b.add(first, index(k))} for k in range(_COPIES)])

    b.for_(groups, [], group, loop.body.label)
    return append_remainder(b, loop, b.multiply(groups, index(_COPIES)))


def append_remainder(b: Builder, loop: Op, done: Value) -> list[Value]:
    """Appends `loop`, made to skip its first `done` iterations."""
    counter = loop.counter
    loop.operands[0] = b.op("sub", loop.operands[0], done)
    loop.body.params[0] = twin(counter)
    with at_start(loop.body, loop.origin) as start:
        replace_uses(loop.body, {counter: start.add(done, loop.counter)})
    b.region.ops.append(loop)
    return loop.results


def _side_by_side(b: Builder, region: Region, copies: Sequence[dict[Value, Value]]) -> None:
    def versions(value: Value) -> list[Value]:
        return [copy.get(value, value) for copy in copies]

    for op in region.ops:
        is_same = [len(set(versions(value))) == 1 for value in op.operands]
        with b.at(op.origin):
            if op.code == "for":
                _inner_loop(b, op, copies)
            elif op.code == "accumulate" and is_same[1]:
                total = reduce(lambda x, y: b.op("fadd", x, y, flags=SUM_FLAGS), versions(op.operands[0]))
                b.emit("accumulate", [total, versions(op.operands[1])[0]])
            elif all(is_same):
                shared = b.copy(op, copies[0])
                for copy in copies[1:]:
                    copy.update(zip(op.results, shared.results, strict=True))
            else:
                for copy in copies:
                    b.copy(op, copy)


def _inner_loop(b: Builder, loop: Op, copies: Sequence[dict[Value, Value]]) -> None:
    pairs = [(copy, column) for copy in copies for column in loop.carried]

    def body(counter: Value, *carried: Value) -> list[Value]:
        for copy in copies:
            copy[loop.counter] = counter
        for (copy, column), param in zip(pairs, carried, strict=True):
            copy[column.param] = param
        _side_by_side(b, loop.body, copies)
        return [copy.get(column.next, column.next) for copy, column in pairs]

    initial = [copy.get(column.initial, column.initial) for copy, column in pairs]
    results = b.for_(loop.operands[0], initial, body, loop.body.label, **loop.attrs | _NO_MORE_COPIES)
    for (copy, column), result in zip(pairs, results, strict=True):
        copy[column.result] = result
