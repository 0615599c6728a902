"""How LLVM spells names, types and constants."""

import math
import re
import struct
from collections.abc import Sequence

import numpy as np

from enzbench.ir.cfg import Verbatim
from enzbench.ir.core import Constant, Symbol, Value
from enzbench.ir.types import (
    F32,
    I1,
    PTR,
    ArrayType,
    FloatType,
    IntType,
    StructType,
    Type,
    VectorType,
)

_BARE_NAME = re.compile(r"[-A-Za-z$._][-A-Za-z$._0-9]*")
_ESCAPES = {byte: f"\\{byte:02X}" for byte in range(256) if not 32 <= byte < 127 or chr(byte) in '"\\'}


def string(data: bytes) -> str:
    return '"' + data.decode("latin-1").translate(_ESCAPES) + '"'


def quoted(text: str) -> str:
    return string(text.encode())


def identifier(name: str) -> str:
    """`name` without its sigil, in quotes if it needs them."""
    if _BARE_NAME.fullmatch(name):
        return name
    return '"' + "".join(_ESCAPES.get(ord(char), char) if char.isascii() else char for char in name) + '"'


def result_type(types: Sequence[Type]) -> str:
    """Several results travel as one literal struct."""
    return "void" if not types else str(types[0] if len(types) == 1 else StructType(tuple(types)))


def suffix(type: Type) -> str:
    """What the name of an overloaded intrinsic says for `type`."""
    if isinstance(type, VectorType):
        return f"v{type.count}{suffix(type.element)}"
    if isinstance(type, FloatType):
        return f"f{type.bits}"
    return "p0" if type == PTR else str(type)


def literal(value: Value) -> str:
    """A constant or a symbol. Undefined is written as zero, so that it can never poison a derivative."""
    type = value.type
    if isinstance(value, Symbol):
        return _address(value)
    if isinstance(value, Verbatim):
        return value.name
    assert isinstance(value, Constant), f"{value} is used outside the region that defines it"
    content = value.value or 0
    if isinstance(content, bytes):
        return "c" + string(content)
    if isinstance(content, tuple):
        return _aggregate(type, ", ".join(f"{part.type} {literal(part)}" for part in content))
    if isinstance(value.value, float) and (content or math.copysign(1, value.value) < 0):
        return _number(type, value.value)
    return _number(type, content) if content else _zero(type)


def _address(symbol: Symbol) -> str:
    if isinstance(symbol.type, VectorType):
        lane = Symbol(symbol.type.element, symbol.name, offset=symbol.offset)
        return f"splat ({lane.type} {_address(lane)})"
    text = "@" + identifier(symbol.name)
    if symbol.offset:
        text = f"getelementptr (i8, ptr {text}, i64 {symbol.offset})"
    return text if symbol.type == PTR else f"ptrtoint (ptr {text} to {symbol.type})"


def _aggregate(type: Type, parts: str) -> str:
    if isinstance(type, StructType):
        return f"<{{ {parts} }}>" if type.packed else f"{{ {parts} }}"
    return f"[{parts}]" if isinstance(type, ArrayType) else f"<{parts}>"


def _zero(type: Type) -> str:
    if isinstance(type, IntType | FloatType):
        return _number(type, 0)
    return "null" if type == PTR else "zeroinitializer"


def _number(type: Type, number: float) -> str:
    if isinstance(type, VectorType):
        return f"splat ({type.element} {_number(type.element, number)})"
    if isinstance(type, FloatType):
        return _float(type, float(number))
    if type == I1:
        return "true" if number else "false"
    return f"inttoptr (i64 {number} to ptr)" if type == PTR else str(int(number))


def _float(type: FloatType, number: float) -> str:
    if type.bits == 80:
        return "0xK" + np.longdouble(number).tobytes()[9::-1].hex().upper()
    if type == F32:
        with np.errstate(over="ignore"):
            number = float(np.float32(number))
    if not math.isfinite(number):
        return "0x" + struct.pack(">d", number).hex().upper()
    digits, mark, exponent = repr(number).partition("e")
    return digits + ("" if "." in digits else ".0") + mark + exponent
