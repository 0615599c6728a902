"""Numbered metadata, and the debug information that every view and error relies on."""

from enzbench.ir.types import Type
from enzbench.ir.writer.spelling import quoted

LAST_COLUMN = 65535


class Metadata:
    """Each method gives the number of a node, such as `!7`. Equal nodes share one."""

    def __init__(self, first: int = 0, emission: str = "FullDebug") -> None:
        self._first, self._emission = first, emission
        self._lines: list[str] = []
        self._numbers: dict[object, str] = {}
        self._unit = ""

    @property
    def _next(self) -> str:
        return f"!{self._first + len(self._lines)}"

    def _numbered(self, text: str, key: object = None) -> str:
        key = key or text
        if key not in self._numbers:
            self._numbers[key] = self._next
            self._lines.append(f"{self._next} = {text}")
        return self._numbers[key]

    def node(self, content: str) -> str:
        return self._numbered(f"!{{{content}}}")

    def distinct_node(self, key: object, *parts: str) -> str:
        """A node that names itself, and so equals no other. There is one for each `key`."""
        return self._numbered(f"distinct !{{{', '.join((self._next, *parts))}}}", key)

    def file(self, name: str) -> str:
        return self._numbered(f'!DIFile(filename: {quoted(name)}, directory: "")')

    def function(self, name: str, file: str, line: int, type: str = "", unit: str = "") -> str:
        """A new scope. One that joins existing debug information is given its `type` and `unit`."""
        if not (unit or self._unit):
            fields = f"language: DW_LANG_C, file: {file}, emissionKind: {self._emission}"
            self._unit = self._numbered(f"distinct !DICompileUnit({fields})")
        type = type or self._numbered("!DISubroutineType(types: !{})")
        fields = f"name: {quoted(name)}, file: {file}, line: {line}, type: {type}, unit: {unit or self._unit}"
        return self._numbered(f"distinct !DISubprogram({fields}, spFlags: DISPFlagDefinition)", self._next)

    def in_file(self, scope: str, file: str) -> str:
        """The part of a function that was written in another file."""
        return self._numbered(f"!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)")

    def location(self, scope: str, line: int, column: int = 0) -> str:
        return self._numbered(
            f"!DILocation(line: {line}, column: {min(column, LAST_COLUMN)}, scope: {scope})"
        )

    def variable(self, scope: str, file: str, line: int, name: str, type: Type, argument: int) -> str:
        """A variable stands at the first line where it is described. `argument` is 0 for a local one."""
        described = self._numbered(f'!DIBasicType(name: "{type}")')
        fields = f"name: {quoted(name)}, scope: {scope}, file: {file}, line: {line}, type: {described}"
        return self._numbered(f"!DILocalVariable({fields}, arg: {argument})", (scope, name, described))

    def lines(self) -> list[str]:
        if not self._unit:
            return self._lines
        version = self.node('i32 2, !"Debug Info Version", i32 3')
        return [f"!llvm.dbg.cu = !{{{self._unit}}}", f"!llvm.module.flags = !{{{version}}}", *self._lines]


def on_function(scope: str) -> str:
    """What ends a function's header, before its brace."""
    return f" !dbg {scope}"


def on_instruction(location: str) -> str:
    return f", !dbg {location}"
