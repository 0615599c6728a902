"""Writes out a loop over a few coordinates, so that the loop around it becomes the innermost.

LLVM would do so too, but only after the tape has been planned, and after the passes for inner loops.
"""

from enzbench.ir.builder import Builder, constant, number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.rewrite import rewrite
from enzbench.transforms.speed.subject import Subject

MOST_TRIPS = 4
_MOST_OPS = 40


def unroll_short_loops(subject: Subject) -> None:
    if not subject.request.options.fuse:
        return
    around = (op for op in subject.function.body.walk() if op.code in LOOPS)
    short = {op for loop in around for op in loop.body.walk() if _is_short(op)}
    reason = "This loop is so short that it is written out, and the one around it can use vectors."
    for loop in rewrite(subject.function.body, lambda b, op: _written_out(b, op) if op in short else None):
        subject.decide("unroll", loop, reason)


def _is_short(loop: Op) -> bool:
    if loop.code != "for" or not 1 < (number_in(loop.operands[0]) or 0) <= MOST_TRIPS:
        return False
    inside = list(loop.body.walk())
    return len(inside) <= _MOST_OPS and not any(op.code in LOOPS for op in inside)


def _written_out(b: Builder, loop: Op) -> list[Value]:
    (count, *carried), body = loop.operands, loop.body
    steps = range(int(number_in(count) or 0))
    for step in reversed(steps) if loop.attrs.get("descending") else steps:
        renaming = dict(zip(body.params, [constant(count.type, step), *carried], strict=True))
        for op in body.ops:
            b.copy(op, renaming)
        carried = [renaming.get(value, value) for value in body.yields]
    return carried
