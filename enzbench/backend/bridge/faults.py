"""Turns a failure of compiled code into the exception that Python would have raised."""

import builtins
import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from enzbench import diagnostics
from enzbench.backend.bridge.blame import blame
from enzbench.backend.bridge.census import Census
from enzbench.backend.lines import located
from enzbench.diagnostics import EnzymeError, NativeFault, Span, describe
from enzbench.ir.failure import Site

_TRACE_LENGTH = 40
_FIRST_PAGES = 1 << 16


@dataclass(frozen=True)
class _Failure:
    """The fields of `Failure` in `guard.h`, the failed call, and the function that takes its stock."""

    details: tuple[int, int, int]
    trace: int
    call: int
    take_stock: int

    @property
    def returns(self) -> list[int]:
        return list((ctypes.c_uint64 * _TRACE_LENGTH).from_address(self.trace))

    @property
    def span(self) -> Span | None:
        found = located(self.returns)
        return found[1].span if found else None


def explain_failure(kind: str, a: int, b: int, c: int, *addresses: int) -> BaseException:
    """Called by `failures.c`, while the failed call still holds its memory."""
    return _EXPLANATIONS[kind](_Failure((a, b, c), *addresses))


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
    at = site.span or failure.span
    kind = next(filter(None, kinds), None) or _class_called(site.error)
    return _error(kind, site.message.format(*numbers), at, site.hint)


def _class_called(name: str) -> type[BaseException]:
    """One of the user's. If a cell has run twice there are two, and the newer is meant."""
    family: list[type[BaseException]] = [BaseException]
    for kind in family:
        family += kind.__subclasses__()
    return {f"{kind.__module__}:{kind.__qualname__}": kind for kind in family}.get(name, RuntimeError)


def _bad_pointer(failure: _Failure) -> BaseException:
    address = failure.details[0] % 2**64
    is_null = address < _FIRST_PAGES
    message = (
        "a null or invalid pointer was used" if is_null else f"memory at {address:#x} may not be used so"
    )
    hint = "check where the pointer comes from, and that the index is in range"
    return NativeFault(message, failure.span, hint)


def _out_of_memory(failure: _Failure) -> BaseException:
    size, label, used = (number % 2**64 for number in failure.details)
    found = located(failure.returns)
    census = Census.of(failure.call, failure.take_stock)
    cause, hint = blame(census, found[0].slots if found else (), failure.call, size, label, used)
    message = (
        f"{size:,} more bytes are needed, beside {used:,} in use, which is past the memory limit; {cause}"
    )
    return _error(MemoryError, message, failure.span, hint)


def _plain(kind: type[BaseException], message: str, hint: str = "") -> Callable[[_Failure], BaseException]:
    return lambda failure: _error(kind, message.format(*failure.details), failure.span, hint)


_EXPLANATIONS: dict[str, Callable[[_Failure], BaseException]] = {
    "raised": _raised,
    "bad_pointer": _bad_pointer,
    "bad_division": _plain(
        NativeFault, "an integer was divided by zero, or its quotient overflowed", "test the divisor first"
    ),
    "trapped": _plain(
        NativeFault, "the code reached a trap", "look for undefined behaviour, such as a missing `return`"
    ),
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
    "interrupted": _plain(KeyboardInterrupt, "interrupted"),
}
