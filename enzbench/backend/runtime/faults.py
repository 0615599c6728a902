"""Turns a failure of compiled code into the exception that Python would have raised."""

import builtins
import ctypes
import signal
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from enzbench import diagnostics
from enzbench.backend.lines import span_at
from enzbench.diagnostics import EnzymeError, NativeFault, Source, Span, describe
from enzbench.ir.failure import Site

_TRACE_LENGTH = 40
_FIRST_PAGES = 1 << 16
_SIGNALS = {
    signal.SIGFPE: ("an integer was divided by zero, or its quotient overflowed", "test the divisor first"),
    signal.SIGILL: ("the code reached a trap", "look for undefined behaviour, such as a missing `return`"),
}
_SIGNALS[signal.SIGTRAP] = _SIGNALS[signal.SIGILL]


@dataclass(frozen=True)
class _Failure:
    """The fields of `%Failure` in `records.ll`, and the failed call's list of arena chunks."""

    details: tuple[int, int, int]
    trace: int
    chunks: int

    @property
    def span(self) -> Span | None:
        returns = (ctypes.c_uint64 * _TRACE_LENGTH).from_address(self.trace)
        return next(filter(None, (span_at(address - 1) for address in returns if address)), None)


def explain_failure(kind: str, a: int, b: int, c: int, trace: int, chunks: int) -> BaseException:
    """Called by `guard.ll`, while the failed call still holds its memory."""
    return _EXPLANATIONS[kind](_Failure((a, b, c), trace, chunks))


def _error(kind: type[BaseException], message: str, at: Span | None, hint: str = "") -> BaseException:
    if issubclass(kind, EnzymeError):
        return kind(message, at, hint)
    text = describe(message, at, hint)
    error = kind(text)
    # IPython shows this in place of a traceback through the engine. A partial can be pickled with the error.
    vars(error)["_render_traceback_"] = partial(list, [f"{kind.__name__}: {text}"])
    return error


def _raised(failure: _Failure) -> BaseException:
    address, *numbers = failure.details
    site = Site.decode(ctypes.string_at(address))
    kinds = (getattr(home, site.error, None) for home in (builtins, diagnostics, np.linalg))
    source = Source(site.source, site.text, first_line=site.line)
    at = Span(source, site.line, site.column) if site.line else failure.span
    return _error(next(filter(None, kinds), RuntimeError), site.message.format(*numbers), at, site.hint)


def _signalled(failure: _Failure) -> BaseException:
    number, address, _ = failure.details
    is_null = 0 <= address < _FIRST_PAGES
    bad_pointer = (
        "a null or invalid pointer was used"
        if is_null
        else f"memory at {address % 2**64:#x} may not be used so",
        "check where the pointer comes from, and that the index is in range",
    )
    message, hint = _SIGNALS.get(signal.Signals(number), bad_pointer)
    return NativeFault(message, failure.span, hint)


def _out_of_memory(failure: _Failure) -> BaseException:
    size, label, used = failure.details
    slots = Counter({label: size % 2**64})
    block = ctypes.c_uint64.from_address(failure.chunks).value
    while block != failure.chunks:
        block, _, _, chunk_size, _, chunk_label = (ctypes.c_uint64 * 6).from_address(block)
        slots[chunk_label] += chunk_size
    message = (
        f"{size % 2**64:,} more bytes are needed, beside {used:,} in use, which is past the memory limit"
    )
    hint = "use less memory, or raise the limit with ez.memory_limit(bytes)"
    if largest := next((slot for slot, _ in slots.most_common() if slot), None):
        message += f"; the largest tape slot is {ctypes.string_at(largest).decode()}"
        hint = "reverse long loops from snapshots, as with checkpoint=50, or raise ez.memory_limit(bytes)"
    return _error(MemoryError, message, failure.span, hint)


def _plain(kind: type[BaseException], message: str, hint: str = "") -> Callable[[_Failure], BaseException]:
    return lambda failure: _error(kind, message.format(*failure.details), failure.span, hint)


_EXPLANATIONS: dict[str, Callable[[_Failure], BaseException]] = {
    "raised": _raised,
    "signalled": _signalled,
    "out_of_memory": _out_of_memory,
    "aborted": _plain(NativeFault, "the program called abort()"),
    "exited": _plain(NativeFault, "the program called exit({0})", "return from the function instead"),
    "double_free": _plain(
        NativeFault, "this block was already freed (a double free)", "free each block once"
    ),
    "invalid_free": _plain(
        NativeFault, "this pointer did not come from malloc", "free only what malloc returned"
    ),
    "stack_overflow": _plain(
        RecursionError,
        "the stack is exhausted",
        "check the recursion's base case, or move large arrays to the heap",
    ),
    "interrupt": _plain(KeyboardInterrupt, "interrupted"),
}
