"""From an address in compiled code to the user's line, for faults that no check foresaw and for profiles.

Each instruction is compiled with the number of its *place* as its debug line. The table that LLVM makes of
those costs nothing while the code runs, and is read only when it is asked for.
"""

import io
import weakref
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from enzbench.diagnostics import Span
from enzbench.ir import routines
from enzbench.ir.core import Op, Role
from enzbench.ir.writer import Line

_IS_REVERSE = {Role.PRIMAL: False, Role.TANGENT: False}
_IS_REVERSE |= dict.fromkeys([Role.ADJOINT, Role.TAPE_READ, Role.RECOMPUTED], True)
_ROUTINES = dict.fromkeys(["malloc", "realloc", "tape_alloc"], "allocating")
_ROUTINES |= dict.fromkeys(["free", "free_later", "tape_release"], "freeing")
_ROUTINES |= {"memcpy": "copying", "memmove": "copying", "memset": "filling"}
_ROUTINES |= {code: f"`{code}`" for code in routines.ROUTINES}

_tables: "weakref.WeakSet[LineTable]" = weakref.WeakSet()


class Place(NamedTuple):
    span: Span
    is_reverse: bool  # It runs in the reverse sweep.
    routine: str  # What it calls, if anything: "`sin`" or "allocating".


def places_of(lines: Iterable[Line]) -> Iterator[Place | None]:
    """One for each line of a listing. Checks and shadows belong to the sweep of what came before them."""
    is_reverse = False
    for line in lines:
        op = line.op
        is_reverse = _IS_REVERSE.get(op.origin.role, is_reverse) if op else is_reverse and line.text != "}"
        span = (op and op.origin.span) or (line.function and line.function.span)
        yield Place(span, is_reverse, _routine(op) if op else "") if span else None


def _routine(op: Op) -> str:
    return f"`{op.attrs['function']}`" if op.code == "math" else _ROUTINES.get(op.code, "")


@dataclass(eq=False)
class LineTable:
    """Consulted for as long as it is kept. Places and the tape's slots are numbered from 1."""

    code: bytes
    addresses: Mapping[str, int]
    places: Sequence[Place]
    find_slots: Callable[[], Sequence[Hashable]]  # For code from disk, this has to differentiate again.

    def __post_init__(self) -> None:
        if self.places:
            _tables.add(self)

    @cached_property
    def slots(self) -> Sequence[Hashable]:
        return self.find_slots()

    @property
    def is_readable(self) -> bool:
        return self.code.startswith(b"\x7fELF")

    def is_near(self, address: int) -> bool:
        return any(abs(address - start) <= len(self.code) for start in self.addresses.values())

    def place_at(self, address: int) -> Place | None:
        if not self.is_readable or not self.is_near(address):
            return None
        starts, numbers = self._rows
        number = numbers[bisect_right(starts, address) - 1]
        return self.places[number - 1] if 0 < number <= len(self.places) else None

    @cached_property
    def _rows(self) -> tuple[list[int], list[int]]:
        """Addresses in order, and the number of the place that begins at each; 0 outside the code."""
        from elftools.elf.elffile import ELFFile  # noqa: PLC0415 (slow to import, and rarely needed)

        elf: Any = ELFFile(io.BytesIO(self.code))
        symbols = elf.get_section_by_name(".symtab").iter_symbols()
        anchor = next(s for s in symbols if s.name in self.addresses and s["st_info"]["type"] == "STT_FUNC")
        base = self.addresses[anchor.name] - anchor["st_value"]
        dwarf = elf.get_dwarf_info()
        programs = map(dwarf.line_program_for_CU, dwarf.iter_CUs())
        states = [entry.state for program in programs for entry in program.get_entries() if entry.state]
        # Between sequences lie functions of our own, such as `exp`, whose time is their caller's.
        rows = {0: 0} | {base + row.address: 0 for row in states if row.end_sequence}
        # Code that the optimiser merged or made up has no line, and takes the nearest before it.
        rows |= {base + row.address: row.line for row in states if row.line and not row.end_sequence}
        starts = sorted(rows)
        return starts, [rows[start] for start in starts]


def located(returns: Iterable[int]) -> tuple[LineTable, Place] | None:
    """The innermost of some return addresses that has a line, in any library."""
    tables = list(_tables)
    found = ((table, table.place_at(address - 1)) for address in returns if address for table in tables)
    return next(((table, place) for table, place in found if place), None)
