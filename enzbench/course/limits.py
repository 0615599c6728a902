"""What keeps a student's code from hanging the kernel, exhausting it, or flooding its output."""

import _thread
import io
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import FrameType

import psutil

SECONDS = 10.0
MEGABYTES = 400  # Of growth. A loop that appends to a list fills a small server sooner than its time is up.
WAITING = 6  # Code that sleeps, or that shares a busy machine, gets this many times as long by the clock.
LINES, CHARACTERS = 20, 4000


class Overrun(BaseException):
    """Not an `Exception`, which the student's code might catch."""


@contextmanager
def bounded(seconds: float) -> Iterator[None]:
    """Raises `Overrun` in the block. It goes by way of an interrupt, which also stops compiled code."""
    if threading.current_thread() is not threading.main_thread():
        yield  # No other thread can be interrupted.
        return
    process, done, excess = psutil.Process(), threading.Event(), ""
    cpu, clock, memory = time.process_time(), time.monotonic(), process.memory_info().rss

    def watch() -> None:
        nonlocal excess
        while not done.wait(0.05):
            waited = time.monotonic() - clock
            if min(time.process_time() - cpu, waited) > seconds or waited > WAITING * seconds:
                excess = f"ran for more than {seconds:g} seconds"
            elif process.memory_info().rss - memory > MEGABYTES * 1e6:
                excess = f"took more than {MEGABYTES} MB"
            if excess:
                _thread.interrupt_main()

    def stop(number: int, frame: FrameType | None) -> None:
        if not done.is_set():
            raise Overrun(excess) if excess else KeyboardInterrupt

    previous, watcher = signal.signal(signal.SIGINT, stop), threading.Thread(target=watch, daemon=True)
    try:
        watcher.start()
        yield
    finally:
        done.set()
        watcher.join()
        signal.signal(signal.SIGINT, previous)


class _Beginning(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, CHARACTERS - self.tell())])
        return len(text)


@contextmanager
def brief_output() -> Iterator[None]:
    """nbgrader gives nothing for a cell that writes to stderr, and everything if it cuts the verdict off."""
    printed = _Beginning()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            yield
    finally:
        lines = printed.getvalue().splitlines()
        for line in lines[:LINES] + ["…"] * (len(lines) > LINES):
            print(line)
