"""The tokens of one line, and the types, values, calls and headers that they spell."""

import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from enzbench.ir.cfg import Verbatim
from enzbench.ir.core import Constant, Symbol, Value
from enzbench.ir.types import (
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    PTR,
    ArrayType,
    FloatType,
    IntType,
    StructType,
    Type,
    VectorType,
)

T = TypeVar("T")
NAME = r'(?:"[^"]*"|[-\w$.]+)'

TOKEN = re.compile(r'[%@!$c]?"[^"]*":?|[%@!#$]?[-\w$.+]+:?|;[^\n]*|\S')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_TYPES: dict[str, Type] = {str(type): type for type in (I1, I8, I16, I32, I64, F32, F64, PTR)}
_TYPES["x86_fp80"] = FloatType("x86_fp80", 80)
FOREIGN_TYPES = frozenset({"half", "bfloat", "fp128", "ppc_fp128", "x86_amx", "token", "label", "target"})
_SIMPLE = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0, "undef": None, "poison": None}
_CASTS = frozenset({"ptrtoint", "inttoptr", "bitcast", "trunc"})
_ARITHMETIC = frozenset({"add", "sub", "xor"})
_VALUE_WORDS = {*_SIMPLE, *_CASTS, *_ARITHMETIC, "splat", "getelementptr", "asm", "blockaddress"}
_VALUE_WORDS |= {"addrspacecast", "dso_local_equivalent", "no_cfi", "ptrtoaddr"}


class Unsupported(Exception):
    """What was found, and a hint. Whoever knows the user's line turns this into a CompileError."""


class Scope(Protocol):
    """What the names on a line refer to."""

    def named_type(self, name: str) -> Type: ...

    def symbol(self, name: str, offset: int = 0) -> Symbol: ...

    def local(self, name: str, type: Type) -> Value: ...

    def expression(self, code: str, operands: list[Value], type: Type) -> Value:
        """The value of a constant expression that is no plain address."""


class Operand(NamedTuple):
    """A parameter or an argument."""

    value: Value
    marks: Mapping[str, Type | int | None] = {}  # Its attributes.
    attributes: str = ""  # The same, as LLVM spells them.

    @property
    def type(self) -> Type:
        return self.value.type

    def pointee(self, mark: str) -> Type | None:
        """The type in `sret(type)` or `byval(type)`."""
        found = self.marks.get(mark)
        return found if isinstance(found, Type) else None


class Header(NamedTuple):
    results: list[Type]
    params: list[Operand]
    variadic: bool


def unescape(text: str) -> bytes:
    return _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode())


def unquote(name: str) -> str:
    return unescape(name[1:-1]).decode(errors="replace") if name.startswith('"') else name


def steps(element: Type, indices: list[Value]) -> Iterator[tuple[Value, Type]]:
    """The indices of a `getelementptr`, each with the type that it counts. A field counts bytes."""
    for depth, position in enumerate(indices):
        if depth and isinstance(element, StructType):
            assert isinstance(position, Constant) and isinstance(position.value, int)
            yield Constant(I64, value=element.offsets[position.value]), I8
            element = element.fields[position.value]
            continue
        if depth:
            assert isinstance(element, ArrayType | VectorType)
            element = element.element
        yield position, element


class Cursor:
    """Reads one line from left to right."""

    def __init__(self, line: str, scope: Scope) -> None:
        self.tokens: list[str] = [*TOKEN.findall(line), ""]
        self.position = 0
        self.line, self.scope = line, scope

    @property
    def next(self) -> str:
        return self.tokens[self.position]

    def take(self) -> str:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, token: str) -> bool:
        found = self.tokens[self.position] == token
        self.position += found
        return found

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept(token):
                raise Unsupported(f"`{self.next}` in this position")

    def since(self, start: int) -> str:
        return " ".join(self.tokens[start : self.position])

    def rest(self) -> str:
        """The text after the last token that was taken."""
        end = len(self.line)
        for token in reversed(self.tokens[self.position : -1]):
            end = self.line.rindex(token, 0, end)
        return self.line[len(self.line[:end].rstrip()) :]

    def listed(self, read: Callable[[], T], closing: str) -> list[T]:
        items = []
        while not self.accept(closing):
            items.append(read())
            self.accept(",")
        return items

    def skip_parentheses(self) -> None:
        depth = int(self.accept("("))
        while depth:
            depth += {"(": 1, ")": -1}.get(self.take(), 0)

    def _at_type(self) -> bool:
        token = self.next
        if token in _TYPES or token in FOREIGN_TYPES or token == "void" or token[0] in "%[<{":
            return True
        return token[0] == "i" and token[1:].isdigit()

    def words(self) -> list[str]:
        """The flags and attributes that come before a type."""
        words = []
        while not self._at_type():
            words.append(self.take())
            self.skip_parentheses()
        return words

    def attributes(self) -> dict[str, Type | int | None]:
        """The attributes that come after a parameter's or an argument's type."""
        found: dict[str, Type | int | None] = {}
        while (word := self.next) not in _VALUE_WORDS and (word[0].isalpha() or word[0] in '"='):
            self.take()
            if word == "align":
                found[word] = int(self.take())
            elif word in ("byval", "sret"):
                self.expect("(")
                found[word] = self.type()
                self.expect(")")
            else:
                found[word] = None
                self.skip_parentheses()
        return found

    def result_types(self) -> list[Type]:
        return [] if self.accept("void") else [self.type()]

    def type(self) -> Type:
        token = self.take()
        if token in _TYPES:
            if self.next == "addrspace":
                raise Unsupported("a pointer into another address space", "use plain `ptr`")
            return _TYPES[token]
        if token[0] == "%":
            return self.scope.named_type(token[1:])
        if token == "{":
            return StructType(tuple(self.listed(self.type, "}")))
        if token == "<" and self.accept("{"):
            fields = self.listed(self.type, "}")
            self.expect(">")
            return StructType(tuple(fields), packed=True)
        if token in ("[", "<"):
            return self._sequence_type(ArrayType if token == "[" else VectorType)
        if token[0] == "i" and token[1:].isdigit():
            return IntType(int(token[1:]))
        raise Unsupported(f"the type `{token}`", "use float, double, integers and pointers")

    def _sequence_type(self, kind: Callable[[Type, int], Type]) -> Type:
        if self.next == "vscale":
            raise Unsupported("a scalable vector", "use a vector of fixed length, such as <4 x double>")
        count = int(self.take())
        self.expect("x")
        element = self.type()
        self.take()
        return kind(element, count)

    def typed(self) -> Value:
        return self.value(self.type())

    def operands(self, count: int) -> list[Value]:
        values = [self.typed()]
        while len(values) < count:
            self.expect(",")
            values.append(self.typed())
        return values

    def indices(self) -> list[Value]:
        """Typed values after commas, up to the first thing that is none."""
        values = []
        while self.accept(",") and self._at_type():
            values.append(self.typed())
        return values

    def choices(self, read: Callable[[], Value]) -> Iterator[tuple[Value, str]]:
        """A phi's values, each with the label of the block that it comes from."""
        while self.accept("["):
            value = read()
            self.expect(",")
            yield value, self.take()[1:]
            self.expect("]")
            self.accept(",")

    def call(self) -> tuple[list[Type], Value, list[Operand]]:
        """What follows `call` or `invoke`: the results, the callee and the arguments."""
        self.words()
        results = self.result_types()
        self.skip_parentheses()  # A variadic function's type.
        callee = self.value(PTR)
        self.expect("(")
        return results, callee, self.listed(self.argument, ")")

    def argument(self) -> Operand:
        if self.accept("metadata"):  # Only a string means anything, as the name of a constant.
            return Operand(Constant(PTR, unquote(self.take()[1:]), value=0))
        return self._operand(self.value)

    def _operand(self, read: Callable[[Type], Value]) -> Operand:
        type, start = self.type(), self.position
        marks, attributes = self.attributes(), self.since(start)
        return Operand(read(type), marks, attributes)

    def header(self) -> Header:
        """What follows `define` or `declare`. A declaration's parameters are given numbers."""
        self.words()
        results = self.result_types()
        self.take()
        self.expect("(")
        params: list[Operand] = []

        def named(type: Type) -> Value:
            return Verbatim(type, self.take() if self.next[0] == "%" else f"%{len(params)}")

        while self.next not in (")", "..."):
            params.append(self._operand(named))
            self.accept(",")
        return Header(results, params, self.next == "...")

    def value(self, type: Type) -> Value:
        token = self.take()
        first = token[0]
        if first == "%":
            return self.scope.local(token[1:], type)
        if first == "@":
            return self.scope.symbol(unquote(token[1:]))
        if first.isdigit() or first == "-":
            return Constant(type, value=_float(token) if isinstance(type, FloatType) else int(token))
        if token in _SIMPLE:
            return Constant(type, value=_SIMPLE[token])
        if token.startswith('c"'):
            return Constant(type, value=unescape(token[2:-1]))
        if first in "[{<":
            packed = first == "<" and isinstance(type, StructType) and self.accept("{")
            parts = self.listed(self.typed, "}" if packed else {"[": "]", "{": "}", "<": ">"}[first])
            self.position += packed
            return Constant(type, value=tuple(parts) or 0)
        return self._expression(token, type)

    def _expression(self, code: str, type: Type) -> Value:
        if code == "blockaddress":
            raise Unsupported("the address of a label", "use `switch` or a plain `goto`")
        if code not in {*_CASTS, *_ARITHMETIC, "splat", "getelementptr"}:
            raise Unsupported(f"the constant expression `{code}`")
        while (word := self.take()) != "(":
            if word == "inrange":
                self.skip_parentheses()
        if code == "getelementptr":
            value = self._address()
        elif code == "splat":
            assert isinstance(type, VectorType)
            lane = self.typed()
            value = Constant(type, value=lane.value if isinstance(lane, Constant) else (lane,) * type.count)
        else:
            operands = self.operands(2 if code in _ARITHMETIC else 1)
            if self.accept("to"):
                self.type()
            if code == "inttoptr" and isinstance(operands[0], Constant):
                value = Constant(type, value=operands[0].value)
            else:
                value = self.scope.expression(code, operands, type)
        self.expect(")")
        return value

    def _address(self) -> Value:
        element = self.type()
        base, *indices = self.indices()
        offset = 0
        for position, counted in steps(element, indices):
            if not (isinstance(position, Constant) and isinstance(position.type, IntType)):
                raise Unsupported("a constant address with such an index")
            assert isinstance(position.value, int | None)
            offset += (position.value or 0) * counted.size
        if isinstance(base, Symbol):
            return self.scope.symbol(base.name, base.offset + offset)
        if isinstance(base, Constant) and isinstance(base.value, int | None):
            return Constant(PTR, value=(base.value or 0) + offset)
        raise Unsupported("a constant address with such a base")


def _float(token: str) -> float:
    if token.startswith("0xK"):
        return float(np.frombuffer(bytes.fromhex(token[3:])[::-1].ljust(16, b"\0"), np.longdouble)[0])
    if token.startswith("0x"):
        return float(struct.unpack(">d", int(token, 16).to_bytes(8, "big"))[0])
    return float(token)
