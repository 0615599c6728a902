"""Unroll and jam: runs four iterations of an outer loop side by side, through the loops inside it.

In a matrix product every row reads the same matrix, and its adjoint adds to the same shadow. Side by side,
four rows share each of those loads, and their four updates become one.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

from enzbench.analysis.affine import address, polynomial
from enzbench.analysis.memory import accesses
from enzbench.analysis.nesting import defined_in
from enzbench.ir.builder import Builder, index, replace_uses, twin
from enzbench.ir.core import Function, Op, Region, Value
from enzbench.ir.opcodes import PURE
from enzbench.transforms.shadow.parts import SUM_FLAGS
from enzbench.transforms.speed.streams import Member, Stream, memory_class, surely_apart

_COPIES = 4
_NO_MORE_COPIES = {"hints": (("interleave", 1),)}
_MOST_OPS = 48  # Beyond this the copies would not fit in registers.


def jam_loops(region: Region, function: Function) -> list[Op]:
    """Returns the loops that it rewrote."""
    ops, region.ops, done = region.ops, [], []
    for op in ops:
        if op.code == "for" and not op.carried and _gains(op, function):
            _jam(Builder(region, op.origin), op)
            done.append(op)
        else:
            done += [loop for inner in op.regions for loop in jam_loops(inner, function)]
            region.ops.append(op)
    return done


def _gains(loop: Op, function: Function) -> bool:
    ops, counter = list(loop.body.walk()), loop.body.params[0]
    nested = [op for op in ops if op.code == "for"]
    plain = [op for op in ops if op.code in {"load", "store", "accumulate"} and op.attrs.keys() <= {"align"}]
    if not nested or len(ops) > _MOST_OPS or any(op.code not in PURE for op in set(ops) - {*nested, *plain}):
        return False
    inside, counters = defined_in(loop), {op.body.params[0] for op in nested}
    if any(op.operands[0] in inside for op in nested):
        return False
    streams: dict[object, Stream] = {}
    for op in plain:
        root, position = address(accesses(op)[0].pointer)
        if not inside.isdisjoint({root, *position.unknowns} - counters - {counter}):
            return False
        stream = Stream(root, position, memory_class(op), position.slope(counter))
        size = (op.results or op.operands)[0].type.size
        streams.setdefault((root, position), stream).members.append(Member(op, 0, size, True))
    is_shared = any(s.step == 0 and not counters.isdisjoint(s.position.unknowns) for s in streams.values())
    return is_shared and _are_independent(list(streams.values()), nested, function)


def _are_independent(streams: Sequence[Stream], nested: Sequence[Op], function: Function) -> bool:
    """Whether no iteration touches what another writes, except by adding to it."""

    def has_own_row(stream: Stream) -> bool:
        size = max(member.size for member in stream.members)
        along = [op for op in nested if op.body.params[0] in stream.position.unknowns]
        if not along:
            return stream.step == size
        is_dense = len(along) == 1 and stream.position.slope(along[0].body.params[0]) == size
        return is_dense and stream.step == polynomial(along[0].operands[0]) * size

    def may_clash(one: Stream, other: Stream) -> bool:
        commute = one.only_accumulates and other.only_accumulates
        return (one.writes or other.writes) and not commute and not surely_apart(one, other, function)

    overwriting = (stream for stream in streams if stream.writes and not stream.only_accumulates)
    return all(map(has_own_row, overwriting)) and not any(
        may_clash(*pair) for pair in combinations(streams, 2)
    )


def _jam(b: Builder, loop: Op) -> None:
    count, counter = b.op("intrinsic", loop.operands[0], index(0), function="smax"), loop.body.params[0]
    groups = b.op("udiv", count, index(_COPIES))

    def group(number: Value) -> None:
        first = b.multiply(number, index(_COPIES))
        _side_by_side(b, loop.body, [{counter: b.add(first, index(k))} for k in range(_COPIES)])

    b.for_(groups, [], group, loop.body.label)
    append_remainder(b, loop, b.multiply(groups, index(_COPIES)))


def append_remainder(b: Builder, loop: Op, done: Value) -> None:
    """Appends `loop`, made to skip its first `done` iterations."""
    counter = loop.body.params[0]
    loop.operands[0] = b.op("sub", loop.operands[0], done)
    loop.body.params[0] = twin(counter)
    start = Builder(Region(), loop.origin)
    replace_uses(loop.body, {counter: start.add(done, loop.body.params[0])})
    loop.body.ops[:0] = start.region.ops
    b.region.ops.append(loop)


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
            copy[loop.body.params[0]] = counter
        for (copy, column), param in zip(pairs, carried, strict=True):
            copy[column.param] = param
        _side_by_side(b, loop.body, copies)
        return [copy.get(column.next, column.next) for copy, column in pairs]

    initial = [copy.get(column.initial, column.initial) for copy, column in pairs]
    results = b.for_(loop.operands[0], initial, body, loop.body.label, **loop.attrs | _NO_MORE_COPIES)
    for (copy, column), result in zip(pairs, results, strict=True):
        copy[column.result] = result
