"""The functions of a listing, and their instructions. A line is taken apart only as far as somebody asks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from enzbench.ir.core import Value
from enzbench.ir.reader.lenient import LenientCursor, Names
from enzbench.ir.reader.syntax import NAME, Header, Operand, unquote
from enzbench.ir.types import Type
from enzbench.ir.writer.spelling import identifier, literal, result_type

SYMBOL = re.compile(rf'"[^"]*"|@({NAME})')  # The first branch skips strings, in which @ is just a character.
LINKAGE = re.compile(
    r"\b(private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?|common|hidden|protected) "
)
_UP_TO_NAME = rf'((?:[^@"]|"[^"]*")*)@({NAME})(?=\()'
_HEADER = re.compile(rf"(define|declare) {_UP_TO_NAME}")
_CALLEE = re.compile(_UP_TO_NAME)
_INSTRUCTION = re.compile(rf" +(?:(%{NAME}) = )?(?:\w*tail )?(\w+) ")
_LOCAL = re.compile(rf"%{NAME}")


def renumbered(written: str) -> str:
    """LLVM numbers the symbols that have no name, and the writer takes those numbers for names."""
    return re.sub(r'@"(\d+)"', r"@\1", written)


def spelled(name: str) -> str:
    return renumbered(f"@{identifier(name)}")


def symbols_in(text: str) -> list[str]:
    return [unquote(name) for name in SYMBOL.findall(text) if name] if "@" in text else []


@dataclass
class FunctionText:
    """A definition, or a declaration if it has no body."""

    names: Names
    name: str
    prefix: str  # Linkage, convention, the result's attributes and its type.
    parameters: str  # With their parentheses.
    suffix: str  # Attributes and metadata.
    body: list[str] | None

    @classmethod
    def parse(cls, header: str, names: Names) -> "FunctionText":
        found = _HEADER.match(header)
        assert found, header
        rest = header[found.end() :].removesuffix(" {")
        suffix = _after_parentheses(rest, names)
        body: list[str] | None = [] if found[1] == "define" else None
        return cls(names, unquote(found[3]), found[2], rest.removesuffix(suffix), suffix, body)

    @property
    def head(self) -> str:
        return f"{self.prefix}{spelled(self.name)}{self.parameters}"

    @cached_property
    def _header(self) -> Header:
        return LenientCursor(self.head, self.names).header()

    @property
    def params(self) -> list[Operand]:
        return list(self._header.params)

    @property
    def results(self) -> list[Type]:
        """One type, or none."""
        return self._header.results

    @property
    def variadic(self) -> bool:
        return self.parameters.endswith("...)")

    @property
    def convention(self) -> str:
        """Its calling convention and a space, or nothing for C's."""
        return "".join(f"{word} " for word in self.prefix.split() if re.fullmatch(r"\w+cc", word))

    @property
    def linkage(self) -> str:
        return found[1] if (found := LINKAGE.match(self.prefix)) else ""

    def set_linkage(self, linkage: str) -> None:
        self.prefix = f"{linkage} {LINKAGE.sub('', self.prefix)}".lstrip()

    def instructions(self, containing: str = "") -> Iterator["Instruction"]:
        for position, line in enumerate(self.body or ()):
            if containing in line and (found := _INSTRUCTION.match(line)):
                callee = _CALLEE.match(line, found.end()) if found[2] in ("call", "invoke") else None
                yield Call(self, position, found, callee) if callee else Instruction(self, position, found)

    def calls(self) -> Iterator["Call"]:
        return (each for each in self.instructions("@") if isinstance(each, Call))

    def rename_symbols(self, names: Mapping[str, str]) -> None:
        def rename(found: re.Match[str]) -> str:
            name = unquote(found[1] or "")
            return spelled(names[name]) if name in names else found[0]

        self.body = self.body and [SYMBOL.sub(rename, line) if "@" in line else line for line in self.body]

    def make_global(self, variable: str, symbol: str) -> None:
        """Lets a global take the place of the `alloca` called `variable`."""
        for each in self.instructions(variable):
            if each.result == variable or (variable in each.locals and "@llvm.lifetime." in each.line):
                each.replace("")
        self.body = [
            _LOCAL.sub(lambda found: spelled(symbol) if found[0] == variable else found[0], line)
            for line in self.body or ()
        ]

    def __str__(self) -> str:
        if self.body is None:
            return f"declare {self.head}{self.suffix}"
        return "\n".join([f"define {self.head}{self.suffix} {{", *self.body, "}"])


class Instruction:
    def __init__(self, function: FunctionText, position: int, start: re.Match[str]) -> None:
        self.function, self.line, self._position = function, start.string, position
        self.result: str = start[1] or ""  # With its sigil.
        self.opcode: str = start[2]
        self._text = self.line[start.end() :]

    @cached_property
    def locals(self) -> list[str]:
        """The local names that it uses, with their sigils."""
        return _LOCAL.findall(self._text)

    def parts(self) -> tuple[Type, list[Value], str]:
        """The type that it converts to, or else starts with; its operands; and its first index."""
        cursor = LenientCursor(self._text, self.function.names)
        cursor.words()
        type = cursor.type()
        if self.opcode == "phi":
            return type, [value for value, _ in cursor.choices(lambda: cursor.value(type))], ""
        operands = [] if self.opcode in ("load", "alloca") else [cursor.value(type)]
        operands += cursor.indices()
        return cursor.type() if cursor.accept("to") else type, operands, cursor.next

    def replace(self, line: str) -> None:
        assert self.function.body
        self.function.body[self._position] = line

    def make_volatile(self) -> None:
        if not self._text.startswith(("volatile ", "atomic ")):
            self.replace(f"{self.line.removesuffix(self._text)}volatile {self._text}")


class Call(Instruction):
    """A `call` or an `invoke` of a named function."""

    def __init__(
        self, function: FunctionText, position: int, start: re.Match[str], callee: re.Match[str]
    ) -> None:
        super().__init__(function, position, start)
        self.callee, self._arguments = unquote(callee[2]), self.line[callee.end() :]

    @cached_property
    def _parts(self) -> tuple[list[Type], Value, list[Operand]]:
        return LenientCursor(self._text, self.function.names).call()

    @property
    def results(self) -> list[Type]:
        return self._parts[0]

    @property
    def operands(self) -> list[Operand]:
        return self._parts[2]

    @cached_property
    def suffix(self) -> str:
        """Attributes, an invoke's labels, and metadata."""
        return _after_parentheses(self._arguments, self.function.names)

    def add_attribute(self, attribute: str) -> None:
        self.replace(f"{self.line.removesuffix(self.suffix)} {attribute}{self.suffix}")

    def redirect(self, callee: str, arguments: Sequence[Value]) -> None:
        """Calls another function with the same result, and without the attributes that were this one's."""
        assignment = f"{self.result} = " if self.result else ""
        passed = ", ".join(f"{value.type} {literal(value)}" for value in arguments)
        call = renumbered(f"{self.opcode} {result_type(self.results)} {spelled(callee)}({passed})")
        self.replace(f"  {assignment}{call}{re.sub(r'^ #[0-9]+', '', self.suffix)}")


def _after_parentheses(text: str, names: Names) -> str:
    cursor = LenientCursor(text, names)
    cursor.skip_parentheses()
    return cursor.rest()
