"""Keeps sums for shadow cells in registers, so that each cell is updated in memory once.

A cell that stays put for a whole loop gets a running sum. A reversed stencil adds to `u'[i-1]`, `u'[i]` and
`u'[i+1]`, which overlap from one iteration to the next and so cannot be vectorised; here the early shares
wait in registers until the last one for their cell arrives, which turns the scatter into a gather.
"""

from collections import defaultdict
from functools import reduce

from enzbench.analysis.indices import Polynomial
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Carried, Op, Value
from enzbench.ir.opcodes import Effect
from enzbench.transforms.shadow.parts import SUM_FLAGS
from enzbench.transforms.speed.streams import Stream

_LONGEST_WAIT = 8


def stays_put(stream: Stream) -> bool:
    return _is_plain_sum(stream) and stream.step == 0


def is_stencil(stream: Stream) -> bool:
    step = abs(stream.step.number or 0) if stream.step else 0
    offsets = {member.offset for member in stream.members}
    if not _is_plain_sum(stream) or not step or len({offset % step for offset in offsets}) > 1:
        return False
    return 0 < max(offsets) - min(offsets) <= _LONGEST_WAIT * step


def _is_plain_sum(stream: Stream) -> bool:
    is_sum = stream.reference.effect is Effect.ADDS
    types = {member.op.operands[0].type for member in stream.members}
    return is_sum and len(types) == 1 and all(member.always for member in stream.members)


def hold_in_registers(after: Builder, loop: Op, stream: Stream) -> None:
    """Rewrites `loop`, and emits the updates that are still due when it ends."""
    shares: dict[int, list[Value]] = defaultdict(list)
    for member in stream.members:
        shares[member.offset].append(member.op.operands[0])
        loop.body.ops.remove(member.op)
    note = (
        "this sum waits in a register" if stays_put(stream) else "shares for one shadow cell are added first"
    )
    b = Builder(loop.body, stream.members[0].op.origin.noting(note))
    due = _running_sums(b, loop, shares) if stays_put(stream) else _delay_line(b, loop, stream, shares)
    last = Polynomial.of(0) if loop.attrs.get("descending") else Polynomial.of(loop.operands[0]) - 1

    def flush() -> None:
        for offset, amount in due:
            after.emit("accumulate", [amount, stream.pointer(after, loop, last, offset)])

    with after.at(b.origin):
        after.if_(after.compare("sgt", loop.operands[0], index(0)), flush)


def _total(b: Builder, amounts: list[Value]) -> Value:
    return reduce(lambda left, right: b.op("fadd", left, right, flags=SUM_FLAGS), amounts)


def _carry(loop: Op, waiting: Value, following: Value) -> Value:
    result = Value(waiting.type, waiting.name)
    loop.set_carried([*loop.carried, Carried(constant(waiting.type, 0), waiting, following, result)])
    return result


def _running_sums(b: Builder, loop: Op, shares: dict[int, list[Value]]) -> list[tuple[int, Value]]:
    due = []
    for offset, amounts in shares.items():
        running = Value(amounts[0].type, "cell'de")
        due.append((offset, _carry(loop, running, _total(b, [*amounts, running]))))
    return due


def _delay_line(
    b: Builder, loop: Op, stream: Stream, shares: dict[int, list[Value]]
) -> list[tuple[int, Value]]:
    assert stream.step
    step = stream.step.offset * (-1 if loop.attrs.get("descending") else 1)
    # The access furthest ahead is the first to reach any cell, and the one furthest behind the last.
    ahead, behind = (max(shares), min(shares)) if step > 0 else (min(shares), max(shares))
    due, arriving = [], list[Value]()
    for offset in range(ahead, behind, -step):
        total = _total(b, [*shares.get(offset, ()), *arriving])
        arriving = [Value(total.type, "waiting'de")]
        due.append((offset, _carry(loop, arriving[0], total)))
    pointer = next(member.op.operands[1] for member in stream.members if member.offset == behind)
    b.emit("accumulate", [_total(b, [*shares[behind], *arriving]), pointer])
    return due
