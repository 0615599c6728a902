"""From an address in compiled code to the user's line, for faults that no check foresaw.

Each instruction is compiled with the number of its span as its debug line. The table that LLVM makes of those
costs nothing while the code runs, and is read only after a fault.
"""

import io
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from enzbench.diagnostics import Span
from enzbench.ir.writer import Line

_FIRST_NODE = 1_000_000  # Above the writer's own metadata.
_tables: "weakref.WeakSet[LineTable]" = weakref.WeakSet()


def with_debug_lines(lines: Iterable[Line]) -> tuple[str, list[Span]]:
    unit, file, version, type = (f"!{_FIRST_NODE + k}" for k in range(4))
    nodes = [
        f"distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: LineTablesOnly)",
        '!DIFile(filename: "spans", directory: "")',
        '!{i32 2, !"Debug Info Version", i32 3}',
        "!DISubroutineType(types: !{})",
    ]
    numbers: dict[Span, int] = {}
    text, scope = [], ""
    for line in lines:
        if line.text.startswith("define"):
            scope = f"!{_FIRST_NODE + len(nodes)}"
            fields = f'name: "f", file: {file}, type: {type}, spFlags: DISPFlagDefinition, unit: {unit}'
            nodes.append(f"distinct !DISubprogram({fields})")
            text.append(f"{line.text.removesuffix('{')}!dbg {scope} {{")
        elif line.text.startswith("  "):
            span = (line.op and line.op.origin.span) or (line.function and line.function.span)
            number = numbers.setdefault(span, len(numbers) + 1) if span else 0
            text.append(f"{line.text}, !dbg !DILocation(line: {number}, scope: {scope})")
        else:
            text.append(line.text)
    text += [f"!llvm.dbg.cu = !{{{unit}}}", f"!llvm.module.flags = !{{{version}}}"]
    text += [f"!{_FIRST_NODE + k} = {node}" for k, node in enumerate(nodes)]
    return "\n".join(text), list(numbers)


@dataclass(eq=False)
class LineTable:
    """Consulted for as long as it is kept."""

    code: bytes
    addresses: Mapping[str, int]
    spans: Sequence[Span]

    def __post_init__(self) -> None:
        _tables.add(self)

    def span_at(self, address: int) -> Span | None:
        if not self.code.startswith(b"\x7fELF") or all(
            abs(address - a) > len(self.code) for a in self.addresses.values()
        ):
            return None
        from elftools.elf.elffile import ELFFile  # noqa: PLC0415 (slow to import, and rarely needed)

        elf: Any = ELFFile(io.BytesIO(self.code))
        symbols = elf.get_section_by_name(".symtab").iter_symbols()
        anchor = next(s for s in symbols if s.name in self.addresses and s["st_info"]["type"] == "STT_FUNC")
        offset = address - self.addresses[anchor.name] + anchor["st_value"]
        if not 0 <= offset < elf.get_section(anchor["st_shndx"])["sh_size"]:
            return None
        dwarf = elf.get_dwarf_info()
        rows = [
            entry.state
            for unit in dwarf.iter_CUs()
            for entry in dwarf.line_program_for_CU(unit).get_entries()
        ]
        # Code that the optimiser merged or made up has no line, and takes the nearest before it.
        numbers = [
            row.line for row in rows if row and row.line and row.address <= offset and not row.end_sequence
        ]
        return self.spans[numbers[-1] - 1] if numbers and numbers[-1] <= len(self.spans) else None


def span_at(address: int) -> Span | None:
    return next(filter(None, (table.span_at(address) for table in list(_tables))), None)
