"""Sends this thread the runtime's ticks, at a steady rate."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from enzbench.backend.bridge import function, symbols

_TO_THREAD = 4  # SIGEV_THREAD_ID


def ticking(interval: float) -> AbstractContextManager[None]:
    """A tick every `interval` seconds. An OSError says that the system cannot do that."""
    return _from_timer(interval) if sys.platform == "linux" else _from_thread(interval)


@contextmanager
def _from_timer(interval: float) -> Iterator[None]:
    """Only Linux has a timer for a single thread."""
    timers, timer = ctypes.CDLL("librt.so.1", use_errno=True), ctypes.c_void_p()
    # A `struct sigevent`, with the signal that `posix.c` takes as a tick.
    event = (ctypes.c_int * 16)(0, 0, signal.SIGURG, _TO_THREAD, threading.get_native_id())
    period = divmod(round(interval * 1e9), 10**9)
    if timers.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer)):
        raise OSError(f"the system gave no timer ({os.strerror(ctypes.get_errno())})")
    try:
        timers.timer_settime(timer, 0, (ctypes.c_long * 4)(*period, *period), None)
        yield
    finally:
        timers.timer_delete(timer)


@contextmanager
def _from_thread(interval: float) -> Iterator[None]:
    target, is_done = function("enzbench_thread", ctypes.c_void_p)(), ctypes.c_bool(False)
    without_gil = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)
    sender = threading.Thread(
        target=without_gil(symbols()["enzbench_send_ticks"]),
        args=(target, round(interval * 1e6), ctypes.byref(is_done)),
        daemon=True,
    )
    sender.start()
    try:
        yield
    finally:
        is_done.value = True
        sender.join()
