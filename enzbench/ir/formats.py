"""The formats of `printf` and `scanf`, as far as they say which arguments are pointers, and to how much."""

import ctypes
import re
from collections.abc import Iterator
from typing import NamedTuple

from enzbench.ir.core import Constant, Module, Symbol, Value

REALS = "aefgAEFG"
_PRINTED = re.compile(r"%[-+ #0']*(\*|\d*)(?:\.(\*|\d*))?([hljztLq]*)(.)", re.DOTALL)
_SCANNED = re.compile(r"%(\*?)(\d*)(m?[hljztLq]*)(\[\^?.[^\]]*\]|.)", re.DOTALL)
_INTEGER_BYTES = {"hh": 1, "h": 2, "": 4, "l": ctypes.sizeof(ctypes.c_long)}  # Any other has 8.
_FLOAT_BYTES = {"": 4, "l": 8}  # Any other is a long double.
_LONG_DOUBLE_BYTES = ctypes.sizeof(ctypes.c_longdouble)


class Conversion(NamedTuple):
    text: str  # As it is written: "%lf".
    start: int  # In the format.
    argument: int  # Counted from the first after the format.
    bytes: int | None  # How many it writes. None for a string of any length, and 0 if it only reads.


def constant_text(module: Module, pointer: Value) -> str | None:
    """The string literal that `pointer` points into, with a character for each byte."""
    variable = module.globals.get(pointer.name) if isinstance(pointer, Symbol) else None
    text = variable.initializer if variable and variable.constant else None
    if not (isinstance(pointer, Symbol) and isinstance(text, Constant) and isinstance(text.value, bytes)):
        return None
    before, end, _ = text.value[pointer.offset :].partition(b"\0")
    return before.decode("latin-1") if end else None


def printed(format: str) -> Iterator[Conversion]:
    """The conversions that take a pointer."""
    argument = 0
    for found in _PRINTED.finditer(format):
        width, precision, size, letter = found.groups()
        if letter == "$":  # The arguments are numbered.
            return
        argument += [width, precision].count("*")
        if letter == "n":
            yield Conversion(found[0], found.start(), argument, _INTEGER_BYTES.get(size, 8))
        elif letter == "s":
            yield Conversion(found[0], found.start(), argument, None if precision is None and not size else 0)
        argument += letter not in "%m"


def scanned(format: str) -> Iterator[Conversion]:
    storing = (found for found in _SCANNED.finditer(format) if not found[1] and found[4] != "%")
    for argument, found in enumerate(storing):
        _, width, size, letter = found.groups()
        if letter == "$":
            return
        yield Conversion(found[0], found.start(), argument, _stored_bytes(int(width or 0), size, letter[0]))


def _stored_bytes(width: int, size: str, letter: str) -> int | None:
    if letter == "p" or size.startswith("m"):
        return 8
    if letter == "c":
        return width or 1
    if letter in "s[":
        return width + 1 if width or size else None
    return _FLOAT_BYTES.get(size, _LONG_DOUBLE_BYTES) if letter in REALS else _INTEGER_BYTES.get(size, 8)
