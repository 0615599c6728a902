"""Copies a row that a loop reads again and again, if it will have changed before the reverse sweep needs it.

In `u = tanh(A u)`, every row of A reads all of u, and the tape would save u once for each. The copy never
changes, so the reverse sweep can read it again, and u is kept once.
"""

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.indices import address
from enzbench.analysis.references import Cells, Reference
from enzbench.analysis.request import Mode
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import effects_of, is_plain_access
from enzbench.ir.opcodes import Effect
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import PTR, is_float
from enzbench.transforms.speed.subject import Subject


def copy_reread_rows(subject: Subject) -> None:
    if subject.request.mode is Mode.FORWARD or not subject.request.options.fuse:
        return
    # All are found first, since that looks at the whole function.
    found = {op: _reread_rows(op, subject) for op in subject.function.body.walk() if op.code == "for"}

    def copy_for(b: Builder, loop: Op) -> list[Value] | None:
        if not (rows := found.get(loop)):
            return None
        copies = {row: _copy(b, loop, row, loads[0]) for row, loads in rows.items()}
        moved = {load: row for row, loads in rows.items() for load in loads}

        def redirect(inside: Builder, op: Op) -> None:
            if row := moved.get(op):
                offset = address(op.operands[0])[1] - row.position
                op.operands = [inside.gep(copies[row], offset.emit(inside))]

        rewrite(loop.body, redirect)
        b.region.ops.append(loop)
        for copy in copies.values():
            b.emit("free", [copy])
        return loop.results

    reason = "Every iteration reads one row, which changes later. It is copied first, and so kept only once."
    for loop in rewrite(subject.function.body, copy_for):
        subject.decide("copy a reread row", loop, reason)


def _reread_rows(loop: Op, subject: Subject) -> dict[Cells, list[Op]]:
    """The rows that an inner loop reads in full in every iteration, each with the loads that do so."""
    inner = (op for op in loop.body.ops if op.code == "for")
    loads = [op for each in inner for op in each.body.ops if op.code == "load" and is_plain_access(op)]
    # A check inside the loop might have stopped it before it read the whole row.
    if not loads or effects_of(loop, subject.module) not in Effect.READS | Effect.CHANGES:
        return {}
    dependences, rows = subject.dependences, dict[Cells, list[Op]]()
    for load in filter(lambda op: is_float(op.result.type), loads):
        (read,) = dependences.references(load)
        found = dependences.footprint_in(read, loop)
        each_time = dependences.footprint_in(read, dependences.nesting.loops_around(load)[0])
        is_row = found == each_time and found and not found.axes and found.first.size.number is None
        if found and is_row and _changes_only_later(read, loop, dependences):
            rows.setdefault(found.first, []).append(load)
    return rows


def _changes_only_later(read: Reference, loop: Op, dependences: Dependences) -> bool:
    writes = [
        each
        for each in dependences.references_in(dependences.function.body.ops)
        if each.effect in Effect.CHANGES
    ]
    inside = (write for write in writes if dependences.nesting.is_inside(write.op, loop))
    is_steady = all(dependences.between(read, write, loop).independent for write in inside)
    return is_steady and any(dependences.may_follow(read, write) for write in writes)


def _copy(b: Builder, loop: Op, row: Cells, load: Op) -> Value:
    element = load.result.type
    size = b.op("intrinsic", row.size.emit(b), index(0), function="smax")
    size = b.select(b.compare("sgt", loop.operands[0], index(0)), size, index(0))
    start, copy = b.gep(row.root, row.position.emit(b)), b.op("malloc", size, type=PTR, name="row")
    copy.variable = row.root.variable

    def move(k: Value) -> None:
        b.store(b.load(b.gep(start, k, element), element), b.gep(copy, k, element))

    b.for_(b.op("udiv", size, index(element.size)), [], move, "copy")
    return copy
