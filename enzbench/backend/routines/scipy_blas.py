"""Finds BLAS and LAPACK in SciPy, whose Cython modules hand out a pointer to each function."""

import ctypes
import sys
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

_NAME = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_POINTER = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address_of(fortran_name: str) -> int:
    name = fortran_name.removesuffix("_")
    capsule = _capsules("cython_blas").get(name) or _capsules("cython_lapack")[name]
    return int(_POINTER(capsule, _NAME(capsule)))


@cache
def _capsules(module: str) -> dict[str, Any]:
    """Loads the one extension, since importing the package `scipy.linalg` takes ten times as long."""
    name = f"scipy.linalg.{module}"
    if name in sys.modules:
        return dict(sys.modules[name].__pyx_capi__)
    spec = PathFinder.find_spec(name, [str(Path(import_module("scipy").__path__[0], "linalg"))])
    assert spec and spec.loader
    extension = module_from_spec(spec)
    spec.loader.exec_module(extension)
    sys.modules.pop(name, None)  # Cython has entered it, but only a real import also tells its package.
    return dict(extension.__pyx_capi__)
