"""Which of the runtime's system files this process needs, and the timer that sends it ticks."""

import ctypes
import os
import platform
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from enzbench import runtime
from enzbench.diagnostics import EnzymeError

TICK = signal.SIGURG  # As in `posix.c`.
_TO_THREAD = 4  # SIGEV_THREAD_ID
_NAMES = {"darwin": "macos", "win32": "windows", "arm64": "aarch64", "amd64": "x86_64"}


def unit() -> str:
    name = "-".join(_NAMES.get(part, part) for part in (sys.platform, platform.machine().lower()))
    if not runtime.path_of(name).exists():
        raise EnzymeError(f"enzbench has no runtime for {name}", hint="use x86-64 or AArch64 Linux")
    return name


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
