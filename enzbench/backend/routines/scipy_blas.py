"""Finds BLAS and LAPACK in SciPy, whose Cython modules hand out a pointer to each function."""

import ctypes
import sys
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

GET_THREADS, SET_THREADS = "scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"

_NAME = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_POINTER = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address_of(symbol: str) -> int:
    if symbol in (GET_THREADS, SET_THREADS):
        return ctypes.cast(_blas()[symbol], ctypes.c_void_p).value or 0
    name = symbol.removesuffix("_")
    capsule = (
        _extension("cython_blas").__pyx_capi__.get(name) or _extension("cython_lapack").__pyx_capi__[name]
    )
    return int(_POINTER(capsule, _NAME(capsule)))


def has_own_threads() -> bool:
    """SciPy's wheels bring an OpenBLAS of their own, whose threads compete with those of NumPy's."""
    return hasattr(_blas(), SET_THREADS)


@cache
def _blas() -> ctypes.CDLL:
    extension = Path(_extension("cython_blas").__file__ or "")
    # Windows does not look for a symbol in the libraries that a library has loaded.
    return ctypes.CDLL(str(next(extension.parents[2].glob("scipy.libs/*openblas*.dll"), extension)))


@cache
def _extension(module: str) -> ModuleType:
    """Loads it alone, since importing the package `scipy.linalg` takes thirty times as long."""
    name = f"scipy.linalg.{module}"
    if name in sys.modules:
        return sys.modules[name]
    spec = PathFinder.find_spec(name, [str(Path(import_module("scipy").__path__[0], "linalg"))])
    assert spec and spec.loader
    extension = module_from_spec(spec)
    spec.loader.exec_module(extension)
    sys.modules.pop(name, None)  # Cython has entered it, but only a real import also tells its package.
    return extension
