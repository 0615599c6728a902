"""What the C library reads into memory is a constant, whatever lay there before.

The engine cannot see into the call. So the same data is stored once more after it, in plain sight, and
that store erases the old derivative.
"""

from functools import partial

from enzbench.ir import formats, libc
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Declaration, Module, Op, Value
from enzbench.ir.reader.instructions import widened
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import F32, F64, I64, PTR, IntType, Type

_BLOCK_READERS = ("fread", "read")
_OPAQUE_COPY = Declaration("memmove", (PTR, PTR, I64), (PTR,))
_SCANNED_TYPES = {4: F32, 8: F64}


def restate_inputs(module: Module) -> None:
    """Edits the module."""
    readers = {
        name for name in module.declarations if name in _BLOCK_READERS or "S" in libc.parameter_roles(name)
    }

    def restate(b: Builder, op: Op) -> list[Value] | None:
        if op.attrs.get("callee") not in readers or not libc.fits_roles(op):
            return None
        if [type(result.type) for result in op.results] != [IntType]:
            return None
        b.region.ops.append(op)
        (_restate_block if op.attrs["callee"] in _BLOCK_READERS else _restate_numbers)(b, module, op)
        return op.results

    for function in module.functions.values() if readers else ():
        rewrite(function.body, restate)


def _restate_numbers(b: Builder, module: Module, op: Op) -> None:
    """`scanf` returns how many of its conversions it made."""
    first = len(libc.parameter_roles(op.attrs["callee"]))
    conversions = formats.scanned(formats.constant_text(module, op.operands[first - 1]) or "")
    pointers = op.operands[first:]
    for count, each in enumerate(each for each in conversions if not each.text.endswith("n")):
        type = _SCANNED_TYPES.get(each.bytes or 0) if each.text[-1] in formats.REALS else None
        if type and each.argument < len(pointers) and pointers[each.argument].type == PTR:
            was_made = b.compare("sgt", op.result, constant(op.result.type, count))
            b.if_(was_made, partial(_store_again, b, pointers[each.argument], type))


def _store_again(b: Builder, pointer: Value, type: Type) -> None:
    b.store(b.op("stop_gradient", b.load(pointer, type)), pointer)


def _restate_block(b: Builder, module: Module, op: Op) -> None:
    count = b.op("intrinsic", widened(b, op.result, "sext"), index(0), function="smax")
    is_stream = op.attrs["callee"] == "fread"
    buffer = op.operands[0 if is_stream else 1]
    bytes = b.multiply(count, widened(b, op.operands[1], "sext")) if is_stream else count
    module.declarations[_OPAQUE_COPY.name] = _OPAQUE_COPY
    module.inactive.add(_OPAQUE_COPY.name)
    data = b.op("malloc", bytes, type=PTR, name="input")
    b.call(_OPAQUE_COPY.name, [data, buffer, bytes], [PTR])
    b.emit("memcpy", [buffer, data, bytes])
    b.emit("free", [data])
