"""The grammar of `syntax.py`, for text that has not been optimised yet.

That text has much which the engine cannot run, and which the optimiser may still remove. So nothing is
refused here: what the IR has no form for keeps its spelling, and can be written back as it was.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from enzbench.ir.cfg import Verbatim
from enzbench.ir.core import Constant, Symbol, Value
from enzbench.ir.reader.syntax import FOREIGN_TYPES, NAME, Cursor, Unsupported, unquote
from enzbench.ir.types import F32, F64, PTR, FloatType, IntType, StructType, Type

_FLOAT_BITS = {"half": 16, "bfloat": 16, "fp128": 128}
_CAST_ADDRESS = re.compile(rf"(?:ptrtoint|inttoptr|addrspacecast) [^@]*@({NAME}) to ")


@dataclass(frozen=True)
class NamedType(StructType):
    """LLVM tells such structs apart by name. Any type that has no layout counts as an empty one."""

    name: str = ""

    def __str__(self) -> str:
        return self.name


class Names:
    """A scope in which a local value is just its name."""

    def __init__(self) -> None:
        self.types: dict[str, str] = {}  # What follows `= type`.

    def named_type(self, name: str) -> Type:
        body = LenientCursor(self.types[name], self).type()
        assert isinstance(body, StructType)
        return NamedType(body.fields, body.packed, f"%{name}")

    def symbol(self, name: str, offset: int = 0) -> Symbol:
        return Symbol(PTR, name, offset=offset)

    def local(self, name: str, type: Type) -> Value:
        return Verbatim(type, f"%{name}")

    def expression(self, code: str, operands: list[Value], type: Type) -> Value:
        raise Unsupported(code)


class LenientCursor(Cursor):
    def type(self) -> Type:
        token, start = self.next, self.position
        if token in _FLOAT_BITS:
            return FloatType(self.take(), _FLOAT_BITS[token])
        if token in FOREIGN_TYPES or token in ("metadata", "opaque"):
            self.take()
            self.skip_parentheses()
            return NamedType((), name=self.since(start))
        if not self.accept("ptr"):
            return super().type()
        if self.accept("addrspace"):
            self.skip_parentheses()
        return PTR

    def value(self, type: Type) -> Value:
        start, depth = self.position, 0
        try:
            if type in (F32, F64) or self.next.startswith("%") or not isinstance(type, FloatType):
                return super().value(type)
        except Unsupported:
            self.position = start
        while self.next and (depth or self.next not in (",", "to", ")", "]", "}", ">")):
            token = self.take()
            depth += (token in "([{<") - (token in ")]}>")
        return Verbatim(type, self.since(start))


def is_local(value: Value) -> bool:
    return isinstance(value, Verbatim) and value.name.startswith("%")


def symbol_in(value: Value) -> str:
    """The global or function whose address this is, through any casts; or nothing."""
    if isinstance(value, Symbol):
        return "" if value.offset else value.name
    found = _CAST_ADDRESS.match(value.name) if isinstance(value, Verbatim) else None
    return unquote(found[1]) if found else ""


def integer_in(value: Value) -> int | None:
    is_whole = isinstance(value.type, IntType) or value.type == PTR
    return value.value if is_whole and isinstance(value, Constant) and isinstance(value.value, int) else None


def elements(value: Value) -> Iterator[Value]:
    """Those of a constant array or struct. Anything else is its own only element."""
    if isinstance(value, Constant) and isinstance(value.value, tuple):
        for part in value.value:
            yield from elements(part)
    else:
        yield value
