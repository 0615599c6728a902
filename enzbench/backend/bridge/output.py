"""Writes what compiled code prints to Python's streams, and so into the cell."""

import codecs
import ctypes
import sys
import threading
import warnings

import numpy as np

from enzbench.diagnostics import EnzymeWarning, describe
from enzbench.ir.failure import Site

MOST_CHARACTERS = 1_000_000  # In one call. An endless loop that prints must not fill the browser's memory.


class _Decoder(threading.local):
    """C may print a character one byte at a time."""

    def __init__(self) -> None:
        self.decode = codecs.getincrementaldecoder("utf-8")("replace").decode


_decoder = _Decoder()
_WARNED: dict[str | tuple[str, type[Warning], int], int] = {}  # So that a loop warns once.


def print_piece(kind: str, printed: int, data: int, option: int, number: int, shape: int, real: float) -> int:
    """Called by `output.c`, with how much this call has printed. Returns the new total."""
    if kind == "warning":
        site = Site.decode(ctypes.string_at(data))
        message = describe(site.message, site.span, site.hint)
        warnings.warn_explicit(message, EnzymeWarning, site.source, site.line, registry=_WARNED)
    if kind == "warning" or printed > MOST_CHARACTERS:
        return printed
    stream = sys.stderr if kind == "text" and option else sys.stdout
    if kind == "text":
        text = _decoder.decode(ctypes.string_at(data, number))
    elif kind == "array":
        text = _array(
            data, ctypes.string_at(option).decode(), (ctypes.c_int64 * number).from_address(shape or data)
        )
    else:
        text = format(real if kind == "float" else number, ctypes.string_at(option).decode())
    # A file or a pipe on Windows has a code page, in which some characters are missing.
    encoding = getattr(stream, "encoding", None) or "utf-8"
    stream.write(text.encode(encoding, "replace").decode(encoding))
    if printed + len(text) > MOST_CHARACTERS:
        stream.write(f"\n[output past {MOST_CHARACTERS:,} characters is not shown]\n")
    return printed + len(text)


def _array(data: int, described: str, shape: ctypes.Array[ctypes.c_int64]) -> str:
    dtype = np.dtype(described.removeprefix("list:"))
    array = np.frombuffer(ctypes.string_at(data, int(np.prod(shape[:])) * dtype.itemsize), dtype).reshape(
        shape[:]
    )
    return str(array.tolist() if described.startswith("list:") else array[()])
