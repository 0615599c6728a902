"""Reads LLVM's debug records, which say where each source variable takes a new value."""

import re
import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from enzbench.ir.cfg import Block
from enzbench.ir.core import Op, Origin, Value
from enzbench.ir.history import Assignment, Held, History, Point
from enzbench.ir.order import postorder
from enzbench.ir.reader.debug import DebugInfo
from enzbench.ir.types import ArrayType, StructType, VectorType
from enzbench.ir.variables import Version

_RECORD = re.compile(r"    #dbg_(\w+)\((.*?), (!\d+), !DIExpression\((.*?)\), .*?(!\d+)\)$")


class Record(NamedTuple):
    text: str
    block: Block
    follows: Op | None  # None at the start of its block.


def place_assignments(
    debug: DebugInfo, blocks: Sequence[Block], records: Sequence[Record], values: Mapping[str, Value]
) -> None:
    """Gives each operation its `Origin.point`. `values` are by their names in the text."""
    following: dict[Block | Op, list[Assignment]] = {}
    for record in records:
        if assignment := _read(debug, record.text, values):
            following.setdefault(record.follows or record.block, []).append(assignment)
    if not following:
        return
    for edge in (edge for block in blocks for edge in block.edges):
        for param, argument in zip(edge.target.params, edge.arguments, strict=True):
            if isinstance(param.variable, Version):
                param.variable.merges.append(_version(argument))
    blocks = postorder(blocks[:1])[::-1]
    numbers = {block: number for number, block in enumerate(blocks)}
    successors = [[numbers[e.target] for e in block.edges] for block in blocks]
    assignments = [following.get(block, []) for block in blocks]
    history = History(assignments, successors)
    for number, (block, own) in enumerate(zip(blocks, assignments, strict=True)):
        for op in block.ops:
            before = len(own)
            own.extend(following.get(op, ()))
            op.origin = Origin(
                op.origin.span, scope=op.origin.scope, point=Point(history, number, before, len(own))
            )


def _read(debug: DebugInfo, text: str, values: Mapping[str, Value]) -> Assignment | None:
    record = _RECORD.match(text)
    if not record or not debug.variable(record[3]):
        return None
    name = debug.node(record[3]).text("name")
    if not re.split(r"[.\[]", name)[0].isidentifier() or ".shape[" in name:
        return None  # A length, or a comprehension's own.
    scope = debug.scope(debug.node(record[3]).fields["scope"], debug.node(record[5]))
    is_plain = record[1] != "declare" and not record[4]  # Neither an address, nor a part, nor a formula.
    return (scope, name), _held(*record[2].split(" ", 1), values=values) if is_plain and record[2][
        0
    ] != "!" else None


def _held(type: str, operand: str, *, values: Mapping[str, Value]) -> Held | None:
    if operand.startswith("%"):
        value = values.get(operand[1:])
        return _version(value) if value else None
    if type in ("double", "float") and operand.startswith("0x"):
        return float(struct.unpack(">d", int(operand, 16).to_bytes(8))[0])
    if re.fullmatch(r"-?\d[\d.e+-]*", operand):
        return float(operand) if type in ("double", "float") else int(operand)
    return {"true": 1, "false": 0}.get(operand)


def _version(value: Value) -> Version | None:
    is_single = type(value) is Value and not isinstance(value.type, ArrayType | StructType | VectorType)
    return value.version() if is_single else None
