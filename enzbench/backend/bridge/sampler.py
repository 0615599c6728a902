"""Samples where this thread's compiled code is, without changing that code.

A timer sends the guard's own tick to this one thread, so no handler is installed and no other thread is
disturbed. The timer follows the wall clock, which is finer than the CPU's, but each sample weighs the CPU
time since the one before: time spent waiting for a busy machine counts for nothing.
"""

import ctypes
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from enzbench.backend.bridge import function, timers

CAPACITY = 16_384
_WORDS = 24  # Of `Sample` in `sampler.c`.


class Sample(NamedTuple):
    seconds: float
    trace: list[int]  # Return addresses, innermost first.


def sample(run: Callable[[], object], interval: float) -> list[Sample]:
    """Calls `run`, with a sample every `interval` seconds. An OSError says that the system cannot do that."""
    rows = np.zeros((CAPACITY, _WORDS), np.uint64)
    state = np.array([0, interval * 1e9 / 2, 0, CAPACITY, 0], np.uint64)  # `Sampler`.
    state[4] = rows.ctypes.data
    set_sampler = function("enzbench_set_sampler", None, ctypes.c_void_p)
    try:
        set_sampler(state.ctypes.data)
        with timers.ticking(interval):
            run()
    finally:
        set_sampler(None)
    return [Sample(nanoseconds / 1e9, trace) for nanoseconds, *trace in rows[: state[2]].tolist()]
