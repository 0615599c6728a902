"""How code is made and linked on Windows.

It follows the calling convention of Windows, but it is kept in ELF objects, as on Linux. So one reader serves
the line tables of both, and nothing is registered with the system: the runtime walks the frame pointers.
"""

import struct
from collections.abc import Mapping
from typing import Any

import llvmlite.binding as llvm

from enzbench.ir import libc

TRIPLE = "x86_64-pc-windows-msvc-elf"
# With this triple LLVM makes no table of addresses, so a far symbol must be reached by its whole address.
MODELS = {"reloc": "static", "codemodel": "large"}
ATTRIBUTES = '"frame-pointer"="all"'

_SYMBOL = struct.Struct("<I2xH16x")  # An `Elf64_Sym`: its name's offset, and its section.


def undefined_in(code: bytes) -> list[str]:
    """The symbols that object code needs, even those that code generation added."""
    file: Any = llvm.ObjectFileRef.from_data(code)
    tables = {each.name(): each.data() for each in file.sections() if each.name() in (b".symtab", b".strtab")}
    names, symbols = tables[b".strtab"], _SYMBOL.iter_unpack(tables[b".symtab"])
    return [names[at : names.index(0, at)].decode() for at, section in symbols if at and not section]


def imports_for(code: bytes, given: Mapping[str, int]) -> dict[str, int]:
    """Left to itself, LLVM would take `sin` or `free` from any library that has one, and several do."""
    found = {name: given.get(name) or libc.address_of(name) for name in undefined_in(code)}
    return {name: address for name, address in found.items() if address}
