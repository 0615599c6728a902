"""The mutable globals of a C, C++ or IR module.

Each function and each derivative is a library of its own. The first library to define a global keeps it,
and every later one is bound to that copy.
"""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass

from enzbench.ir.core import Global
from enzbench.ir.types import PTR, leaves


@dataclass(frozen=True)
class Storage:
    address: int
    size: int
    holds_pointers: bool
    owner: object  # Keeps the memory alive.


class GlobalState:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self.storage: dict[str, Storage] = {}
        for name, data in contents.items():
            buffer = (ctypes.c_longdouble * (len(data) // 16 + 8))()
            address = -(-ctypes.addressof(buffer) // 64) * 64
            ctypes.memmove(address, data, len(data))
            self.storage[name] = Storage(address, len(data), False, buffer)

    def adopt(self, variable: Global, address: int, library: object) -> None:
        holds_pointers = any(type == PTR for _, type in leaves(variable.type))
        self.storage[variable.name] = Storage(address, variable.type.size, holds_pointers, library)

    def contents(self) -> dict[str, bytes]:
        """The values that mean the same in another process."""
        return {
            name: ctypes.string_at(storage.address, storage.size)
            for name, storage in self.storage.items()
            if not storage.holds_pointers
        }
