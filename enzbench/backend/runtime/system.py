"""The numbers that differ between operating systems and processors, as constants for the runtime."""

import ctypes
import mmap
import os
import platform
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

IS_DARWIN = sys.platform == "darwin"
IS_ARM = platform.machine() in {"aarch64", "arm64"}

FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)
TICK = signal.SIGURG  # Ignored by default, so a late one does no harm.

# Where a signal's context keeps the program counter, the stack pointer and the link register.
_REGISTERS = {
    (False, False): (168, 160, 0),
    (False, True): (440, 432, 424),
    (True, False): (144, 72, 0),
    (True, True): (272, 264, 256),
}
_TO_THREAD = 4  # SIGEV_THREAD_ID
_NO_RESERVE = 0 if IS_DARWIN else 0x4000
# SA_SIGINFO, SA_ONSTACK, SA_RESTART and SA_NODEFER. The last because we leave a handler by a plain jump.
_INFO, _ON_STACK, _RESTART, _NO_DEFER = (0x40, 1, 2, 0x10) if IS_DARWIN else (4, 1 << 27, 1 << 28, 1 << 30)


def constants() -> str:
    pc, sp, link = _REGISTERS[IS_DARWIN, IS_ARM]
    numbers = {
        "pc_offset": pc,
        "sp_offset": sp,
        "link_offset": link,
        "address_offset": 24 if IS_DARWIN else 16,
        "map_flags": mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE,
        "tick_signal": int(TICK),
        "cpu_clock": time.CLOCK_THREAD_CPUTIME_ID,
        "va_list_is_pointer": int(IS_DARWIN and IS_ARM),
    }
    return "".join(f"@{name} = internal constant i32 {number}\n" for name, number in numbers.items())


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_byte * (4 if IS_DARWIN else 128)),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


def install_handler(number: int, handler: int) -> int:
    """Returns the address of the handler that it replaces. A tick runs Python, so it needs the real stack."""
    flags = _INFO | _NO_DEFER | (_RESTART if number == TICK else _ON_STACK)
    previous = _Action()
    ctypes.CDLL(None).sigaction(number, ctypes.byref(_Action(handler, flags=flags)), ctypes.byref(previous))
    return int(previous.handler or 0)


@contextmanager
def ticking(interval: float) -> Iterator[None]:
    """Sends this thread a tick every `interval` seconds."""
    if sys.platform != "linux":
        raise OSError("only Linux has a timer for a single thread")
    timers, timer = ctypes.CDLL("librt.so.1", use_errno=True), ctypes.c_void_p()
    event = (ctypes.c_int * 16)(0, 0, TICK, _TO_THREAD, threading.get_native_id())  # A `struct sigevent`.
    period = divmod(round(interval * 1e9), 10**9)
    if timers.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer)):
        raise OSError(f"the system gave no timer ({os.strerror(ctypes.get_errno())})")
    try:
        timers.timer_settime(timer, 0, (ctypes.c_long * 4)(*period, *period), None)
        yield
    finally:
        timers.timer_delete(timer)
