"""Finds the native loops of NumPy's FFT, which are those of ufuncs and need nothing of the interpreter."""

import ctypes
from importlib import import_module

PREFIX = "numpy_fft."


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, from NumPy's C API."""

    _fields_ = (
        ("head", ctypes.c_char * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("loop", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


def symbol(ufunc: str, size: int, field: str) -> str:
    """The name of the `loop` for floats of this size, or of the `data` that is its last argument."""
    return f"{PREFIX}{ufunc}.{'d' if size == 8 else 'f'}.{field}"


def address_of(name: str) -> int:
    ufunc_name, letter, field = name.removeprefix(PREFIX).split(".")
    ufunc = getattr(import_module("numpy.fft._pocketfft_umath"), ufunc_name)
    position = next(k for k, types in enumerate(ufunc.types) if types[0].lower() == letter)
    return int(getattr(_Ufunc.from_address(id(ufunc)), field)[position])
