"""Debug information: the lines, columns and variable names that every view and error relies on."""

import ast

from enzbench.diagnostics import Source
from enzbench.frontends.python.reading.source import Code, File

Place = tuple[File, ast.expr | ast.stmt]

_ESCAPES = [
    chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:02X}" for byte in range(256)
]


def escaped(data: bytes) -> str:
    return "".join(map(_ESCAPES.__getitem__, data))


class DebugInfo:
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self._nodes: list[str] = []
        self._known: dict[object, str] = {}
        self._homes: dict[str, File] = {}
        self._unit = ""

    def _add(self, text: str) -> str:
        self._nodes.append(text)
        return f"!{len(self._nodes) - 1}"

    def _shared(self, text: str) -> str:
        if text not in self._known:
            self._known[text] = self._add(text)
        return self._known[text]

    def _file(self, file: File) -> str:
        if file not in self._known:
            # An edited file may be here twice, once for each of two functions.
            taken = self.sources.get(file.path, file.source) != file.source
            path = f"{file.path}.{len(self.sources)}" if taken else file.path
            if not file.is_library:
                self.sources[path] = file.source
            self._known[file] = self._add(f'!DIFile(filename: "{escaped(path.encode())}", directory: "")')
        return self._known[file]

    def function(self, code: Code, name: str) -> str:
        file = self._file(code.file)
        self._unit = self._unit or self._add(
            f"distinct !DICompileUnit(language: DW_LANG_Python, file: {file}, emissionKind: FullDebug)"
        )
        scope = self._add(
            f'distinct !DISubprogram(name: "{escaped(name.encode())}", scope: {file}, file: {file}, '
            f"line: {code.node.lineno}, type: {self._shared('!DISubroutineType(types: !{})')}, "
            f"spFlags: DISPFlagDefinition, unit: {self._unit})"
        )
        self._homes[scope] = code.file
        return scope

    def _scope(self, function: str, file: File) -> str:
        if self._homes[function] is file:
            return function
        return self._shared(
            f"!DILexicalBlockFile(scope: {function}, file: {self._file(file)}, discriminator: 0)"
        )

    def location(self, function: str, place: Place) -> str:
        key = function, place
        if key not in self._known:
            file, node = place
            column = min(file.column(node.lineno, node.col_offset), 65535)
            self._known[key] = self._add(
                f"!DILocation(line: {node.lineno}, column: {column}, scope: {self._scope(function, file)})"
            )
        return self._known[key]

    def variable(self, function: str, place: Place, name: str, type_: str, argument: int = 0) -> str:
        file, node = place
        key = function, file, name, type_
        if key not in self._known:
            described = self._shared(f'!DIBasicType(name: "{type_}")')
            self._known[key] = self._add(
                f'!DILocalVariable(name: "{escaped(name.encode())}", scope: {self._scope(function, file)}, '
                f"file: {self._file(file)}, line: {node.lineno}, type: {described}, arg: {argument})"
            )
        return self._known[key]

    def text(self) -> str:
        version = self._shared('!{i32 2, !"Debug Info Version", i32 3}')
        lines = [f"!llvm.dbg.cu = !{{{self._unit}}}", f"!llvm.module.flags = !{{{version}}}"]
        return "\n".join([*lines, *(f"!{number} = {node}" for number, node in enumerate(self._nodes)), ""])
