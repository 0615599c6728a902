"""The state of a C, C++ or IR module: its mutable globals, and the addresses of its functions.

Each function and each derivative is a library of its own. The first library to define a global keeps it,
and every later one is bound to that copy. Likewise a function has one address, so that a pointer stored
by one library means the same to the next.
"""

import ctypes
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from enzbench.frontends.signature import Definition
from enzbench.ir.builder import copy_function
from enzbench.ir.core import Constant, Global, Module, Symbol, Value
from enzbench.ir.references import addresses_in, symbols_in
from enzbench.ir.types import I8, PTR, holds_pointers

_ALIGNMENT = 64


@dataclass(frozen=True)
class Storage:
    address: int
    portable_bytes: int  # How much of it means the same in another process: all, or nothing.
    owner: object  # Keeps the memory alive.
    at_first: bytes = b""  # What it held when it was linked, if it holds pointers.

    def changed_contents(self) -> bytes:
        """Empty if it holds pointers, and is as it was at first."""
        contents = ctypes.string_at(self.address, self.portable_bytes or len(self.at_first))
        return b"" if contents == self.at_first else contents


class GlobalState:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self.storage: dict[str, Storage] = {}
        for name, data in contents.items():
            buffer = ctypes.create_string_buffer(len(data) + _ALIGNMENT)
            address = ctypes.addressof(buffer) + -ctypes.addressof(buffer) % _ALIGNMENT
            ctypes.memmove(address, data, len(data))
            self.storage[name] = Storage(address, len(data), buffer)

    def adopt(self, name: str, variable: Global | None, address: int, library: object) -> None:
        """`variable` is None for a function."""
        size = variable.type.size if variable and not holds_pointers(variable.type) else 0
        at_first = ctypes.string_at(address, variable.type.size) if variable and not size else b""
        self.storage[name] = Storage(address, size, library, at_first)

    def contents(self) -> dict[str, bytes]:
        return {
            name: ctypes.string_at(storage.address, storage.portable_bytes)
            for name, storage in self.storage.items()
            if storage.portable_bytes
        }


# Python code that calls a C function knows only its definition.
STATES: WeakKeyDictionary[Definition, GlobalState] = WeakKeyDictionary()


def functions_pointed_to(module: Module, users: Collection[str]) -> set[str]:
    """The functions whose address is taken by one of `users`, which are functions and globals."""
    found: set[str] = set()
    for name in users:
        if name in module.functions:
            found.update(addresses_in(module.functions[name]))
        elif name in module.globals:
            found.update(symbol.name for symbol in symbols_in(module.globals[name].initializer))
    return found.intersection(module.functions)


def address_symbol(function: str) -> str:
    return f"{function}.address"


def with_outside_addresses(module: Module, functions: Collection[str]) -> Module:
    """Takes the address of each of `functions` from `address_symbol`, which is left to be bound."""

    def redirect(value: Value) -> Value:
        if isinstance(value, Symbol) and value.name in functions:
            return Symbol(PTR, address_symbol(value.name))
        if isinstance(value, Constant) and isinstance(value.value, tuple):
            return Constant(value.type, value=tuple(map(redirect, value.value)))
        return value

    module = module.copy()
    for name, function in module.functions.items():
        module.functions[name] = copy = copy_function(function)
        for region in copy.body.regions():
            region.yields[:] = map(redirect, region.yields)
            for op in region.ops:
                op.operands[:] = map(redirect, op.operands)
    for name, variable in module.globals.items():
        module.globals[name] = replace(
            variable, initializer=variable.initializer and redirect(variable.initializer)
        )
    module.globals |= {name: Global(name, I8, None) for name in map(address_symbol, functions)}
    return module
