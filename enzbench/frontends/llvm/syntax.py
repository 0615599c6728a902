"""The pieces of a line that LLVM printed: names, types, operands and calls."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from enzbench.ir.types import F32, F64, PTR, ArrayType, FloatType, IntType, StructType, Type, VectorType

NAME = r'(?:"[^"]*"|[-\w$.]+)'
_FLOATS = [F32, F64, FloatType("half", 16), FloatType("bfloat", 16), FloatType("x86_fp80", 80)]
_SIMPLE_TYPES: dict[str, Type] = {str(type): type for type in [*_FLOATS, FloatType("fp128", 128), PTR]}
_WORDS = re.compile(r'"[^"]*"|[\[({<]|[\])}>]|[ ,]')
_TYPE_START = re.compile(r"[%\[{<]|(i\d+|void|ptr|half|bfloat|float|double|x86_fp80|fp128|metadata)$")
_CALL = re.compile(rf"\s*(?:(%{NAME}) = )?(?:\w*tail )?(call|invoke) (.*?)([@%]{NAME})\(")
_CONSTANT_EXPRESSIONS = frozenset({"getelementptr", "ptrtoint", "inttoptr", "bitcast", "addrspacecast"})


def spelled(name: str) -> str:
    """A name as it follows `@` or `%`."""
    if re.fullmatch(r"[-a-zA-Z$._][-\w$.]*|\d+", name, re.ASCII):
        return name
    return '"' + escaped(name.encode()) + '"'


def unspelled(text: str) -> str:
    return unescaped(text[1:-1]).decode(errors="replace") if text.startswith('"') else text


def escaped(data: bytes) -> str:
    return "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data)


def unescaped(text: str) -> bytes:
    return re.sub(
        rb"\\([0-9A-F]{2})", lambda m: bytes.fromhex(m[1].decode()), text.replace("\\\\", "\\5C").encode()
    )


def split(text: str, separator: str = ",") -> list[str]:
    """The parts between separators outside brackets and quotes, up to a bracket that was never opened."""
    parts, start, depth, end = [], 0, 0, len(text)
    for word in _WORDS.finditer(text):
        depth += (word[0] in "[({<") - (word[0] in "])}>")
        if depth < 0:
            end = word.start()
            break
        if depth == 0 and word[0] == separator:
            parts.append(text[start : word.start()])
            start = word.end()
    return [part.strip() for part in [*parts, text[start:end]] if part.strip()]


def bracketed(text: str) -> tuple[str, str]:
    """Given the text after an opening bracket: what is inside, and what follows the closing one."""
    depth = 1
    for word in _WORDS.finditer(text):
        depth += (word[0] in "[({<") - (word[0] in "])}>")
        if depth == 0:
            return text[: word.start()], text[word.end() :]
    return text, ""


def parse_type(text: str, named: Mapping[str, str]) -> Type:
    if text in _SIMPLE_TYPES:
        return _SIMPLE_TYPES[text]
    if text.startswith("%"):
        return parse_type(named[text], named)
    if text.startswith("i"):
        return IntType(int(text[1:]))
    if sequence := re.fullmatch(r"([\[<])(\d+) x (.*)[\]>]", text):
        kind = ArrayType if sequence[1] == "[" else VectorType
        return kind(parse_type(sequence[3], named), int(sequence[2]))
    fields = split(text.partition("{")[2])  # Void, metadata and opaque types count as empty structs.
    return StructType(tuple(parse_type(field, named) for field in fields), packed=text.startswith("<"))


@dataclass(frozen=True)
class Operand:
    """A parameter, an argument or an element of a constant."""

    type: str
    value: str
    attributes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Operand":
        type, *words = split(text, " ")
        starts = (at for at, word in enumerate(words) if word in _CONSTANT_EXPRESSIONS or word == "splat")
        start = next(starts, len(words) - 1)
        return cls(type, " ".join(words[start:]), tuple(words[:start]))

    def __str__(self) -> str:
        return " ".join([self.type, *self.attributes, self.value])

    def pointee(self, attribute: str) -> str | None:
        """The type in `sret(type)` or `byval(type)`."""
        found = (word for word in self.attributes if word.startswith(f"{attribute}("))
        return next((word[len(attribute) + 1 : -1] for word in found), None)

    @property
    def symbol(self) -> str | None:
        """The global or function whose address this is, through any casts."""
        found = re.fullmatch(
            rf"(?:(?:ptrtoint|inttoptr|addrspacecast) \(.*?)*@({NAME})(?: to .*)?", self.value
        )
        return unspelled(found[1]) if found else None

    @property
    def integer(self) -> int | None:
        found = re.fullmatch(r"(-?\d+)|inttoptr \(i\d+ (-?\d+) to ptr\)|null", self.value)
        return int(found[1] or found[2] or 0) if found else None

    @property
    def elements(self) -> list["Operand"]:
        """Those of a constant array or struct. Anything else is its own only element."""
        if self.value[0] not in "[{<":
            return [self]
        inner = self.value[2 if self.value.startswith("<{") else 1 :]
        return [leaf for part in split(inner) for leaf in Operand.parse(part).elements]


def result_type(prefix: str) -> str:
    """The type among the words that come before a function's name."""
    return next(word for word in split(prefix, " ") if _TYPE_START.match(word))


@dataclass(frozen=True)
class Call:
    """A `call` or an `invoke` of a named function."""

    result: str | None
    opcode: str
    type: str
    callee: str
    operands: tuple[Operand, ...]
    rest: str  # Attributes, an invoke's labels, and metadata.

    @classmethod
    def parse(cls, line: str) -> "Call | None":
        found = _CALL.match(line)
        if not found or not found[4].startswith("@"):
            return None
        inside, rest = bracketed(line[found.end() :])
        operands = tuple(map(Operand.parse, split(inside)))
        return cls(found[1], found[2], result_type(found[3]), unspelled(found[4][1:]), operands, rest)

    def __str__(self) -> str:
        assignment = f"{self.result} = " if self.result else ""
        operands = ", ".join(map(str, self.operands))
        return f"  {assignment}{self.opcode} {self.type} @{spelled(self.callee)}({operands}){self.rest}"
