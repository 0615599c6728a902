"""Splits a loop's vector tangents into one scalar for each lane, where its shadows are rows.

Putting a vector together from W rows takes W loads in every iteration. With scalars, LLVM can instead
vectorise along the loop, and load a run of each row at once.
"""

from enzbench.analysis.nesting import free_values
from enzbench.analysis.sums import only_sums
from enzbench.ir.builder import Builder, number_in
from enzbench.ir.core import Carried, Constant, Op, Value
from enzbench.ir.opcodes import PURE
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import VectorType, scalar_of
from enzbench.transforms.speed.streams import is_innermost, streams_of
from enzbench.transforms.speed.subject import Subject


def _width(value: Value) -> int:
    return value.type.count if isinstance(value.type, VectorType) else 0


def split_lanes(subject: Subject) -> None:
    replaced = rewrite(subject.function.body, lambda b, op: _split(b, op) if _has_rows(op, subject) else None)
    reason = "This loop runs along rows of tangents, so it is vectorised along them and not across the lanes."
    for loop in replaced:
        subject.decide("rows", loop, reason)


def _has_rows(loop: Op, subject: Subject) -> bool:
    if not is_innermost(loop) or any(op.regions or not _is_lanewise(op) for op in loop.body.ops):
        return False
    if not any(_width(result) for op in loop.body.ops for result in op.results) or not only_sums(loop):
        return False
    streams = streams_of(loop, subject.dependences)
    rows = [stream for stream in streams if stream.reference.space == "shadow" and stream.step != 0]
    return bool(rows) and all(s.step and abs(s.step.number or 0) == s.members[0].size for s in rows)


def _is_lanewise(op: Op) -> bool:
    widths = {_width(value) for value in op.operands + op.results} - {0}
    if op.code == "shufflevector":
        return set(op.attrs["mask"]) == {0}
    return not widths or (op.code in PURE and op.code != "bitcast" and len(widths) == 1)


def _split(outer: Builder, loop: Op) -> list[Value]:
    lanes = {v: [outer.lane(v, k) for k in range(_width(v))] for v in free_values(loop) if _width(v)}
    scalars: dict[Value, Value] = {}

    def lane(value: Value, k: int) -> Value:
        if not _width(value):
            return scalars.get(value, value)
        return outer.lane(value, k) if isinstance(value, Constant) else lanes[value][k]

    def new_lanes(value: Value) -> list[Value]:
        return [
            Value(scalar_of(value.type), value.name, variable=value.variable) for _ in range(_width(value))
        ]

    columns = loop.carried
    lanes |= {value: new_lanes(value) for c in columns for value in (c.param, c.result) if _width(value)}
    ops, loop.body.ops = loop.body.ops, []
    for op in ops:
        first, width = op.operands[0], _width(op.results[0]) if op.results else 0
        if op.code == "extractelement":
            scalars[op.result] = lane(first, int(number_in(op.operands[1]) or 0))
        elif op.code == "insertelement":
            at = number_in(op.operands[2])
            lanes[op.result] = [lane(op.operands[1] if k == at else first, k) for k in range(width)]
        elif op.code == "shufflevector":
            lanes[op.result] = [lane(first, 0)] * width
        elif width:
            lanes[op.result] = new_lanes(op.result)
            for k, result in enumerate(lanes[op.result]):
                loop.body.ops.append(
                    Op(op.code, [lane(v, k) for v in op.operands], [result], op.origin, op.attrs)
                )
        else:
            op.operands = [lane(value, 0) for value in op.operands]
            loop.body.ops.append(op)
    loop.set_carried(
        [Carried(*(lane(v, k) for v in c)) for c in columns for k in range(_width(c.param) or 1)]
    )
    loop.attrs["hints"] = (("interleave", 1),)  # The lanes already fill the registers.
    outer.region.ops.append(loop)
    return [outer.vector(lanes[c.result]) if _width(c.result) else c.result for c in columns]
