"""Loads `runtime/random/` when a program first draws, and links it with NumPy's distributions."""

import ctypes
import re
from functools import cache
from importlib import import_module
from typing import Any

from enzbench import disk, runtime
from enzbench.backend import machine
from enzbench.backend.bridge import compile_units
from enzbench.diagnostics import CompileError, Span


def address_of(name: str, at: Span | None) -> int:
    with machine.LOCK:
        library = _library()
    if library is None:
        raise CompileError(
            "this build of NumPy does not export its random distributions",
            at,
            "install NumPy's own wheel; or draw the numbers outside, and pass them in",
        )
    return int(library[name])


@cache
def _library() -> Any:
    theirs = ctypes.CDLL(import_module("numpy.random._generator").__file__)
    wanted = set(re.findall(r"@(random_\w+)", runtime.text_of("draws")))
    if not all(hasattr(theirs, name) for name in wanted):
        return None
    imports = {name: ctypes.cast(theirs[name], ctypes.c_void_p).value or 0 for name in wanted}
    code, names = disk.kept(["runtime", "draws"], lambda: compile_units(["draws"]))
    return machine.load(code, names, imports)
