"""From an address in compiled code to the user's line, for faults that no check foresaw.

Each instruction is compiled with the number of its span as its debug line. The table that LLVM makes of those
costs nothing while the code runs, and is read only after a fault.
"""

import io
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from enzbench.diagnostics import Span

_tables: "weakref.WeakSet[LineTable]" = weakref.WeakSet()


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
