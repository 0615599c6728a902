"""The assembly with which libraries steer an optimiser: none at all, a comment, or one multiply-add."""

import re

from enzbench.ir.builder import Builder
from enzbench.ir.core import Constant, Value
from enzbench.ir.reader.syntax import Cursor, Unsupported, unquote
from enzbench.ir.types import StructType

_NO_INSTRUCTION = re.compile(r"(?:\s|#.*+|//.*+|/\*.*?\*/)*+")
_MULTIPLY_ADD = re.compile(r"vfmadd231p[sd] \$1, \$2, \$0")  # As in Eigen.


def read_assembly(builder: Builder, cursor: Cursor) -> Value | None:
    """What follows `call`. Each output is the input that is tied to it, unchanged."""
    refusal = Unsupported("inline assembly", "write it in the cell's own language")
    cursor.words()
    types = cursor.result_types()
    while not cursor.next.startswith('"'):
        cursor.take()
    template, _, constraints = (unquote(cursor.take()) for _ in range(3))
    if _MULTIPLY_ADD.fullmatch(template) and constraints.startswith("=x,x,x,0"):
        return builder.op("math", *_arguments(cursor), function="fma")
    if not _NO_INSTRUCTION.fullmatch(template):
        raise refusal
    if not types:
        return None
    # Every constraint takes an argument, but for an output in a register and a clobber.
    parts = constraints.split(",")
    outputs = [str(k) for k, part in enumerate(parts) if re.match(r"=(?!\*)", part)]
    inputs = [part.partition("|")[0] for part in parts if not re.match(r"=(?!\*)|~", part)]
    given = dict(zip(inputs, _arguments(cursor), strict=True))
    values = [given[output] for output in outputs if output in given]
    wanted = types[0].fields if isinstance(types[0], StructType) else types
    if [value.type for value in values] != list(wanted):
        raise refusal
    if len(values) == 1:
        return builder.op("copy", *values)
    whole: Value = Constant(types[0])
    for position, value in enumerate(values):
        whole = builder.op("insertvalue", whole, value, type=types[0], indices=(position,))
    return whole


def _arguments(cursor: Cursor) -> list[Value]:
    cursor.expect("(")
    return [operand.value for operand in cursor.listed(cursor.argument, ")")]
