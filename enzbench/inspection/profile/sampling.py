"""Times each place in a derivative, by sampling the very code that a call runs."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from enzbench.analysis.request import Mode
from enzbench.backend.bridge.sampler import CAPACITY, Sample, sample
from enzbench.backend.lines import LineTable, Place
from enzbench.diagnostics import EnzymeError
from enzbench.inspection.examples import Example
from enzbench.inspection.quiet import discarding_output

BUDGET = 0.1  # Seconds of CPU time for which a quick derivative is repeated.
LONGEST_RUN = 10.0  # A slower one is not run again.
# What a program may raise when it is run again, if it keeps state or has less memory.
PROGRAM_ERRORS = (
    EnzymeError,
    ArithmeticError,
    AssertionError,
    LookupError,
    MemoryError,
    RuntimeError,
    ValueError,
)
_INTERVAL = 250e-6
_BATCH = 0.004  # Seconds. What a program never frees stays until its batch of calls ends.


@dataclass(frozen=True)
class Times:
    note: str
    samples: int = 0
    seconds: dict[Place, float] = field(default_factory=dict)  # Of CPU time, in one call.


def sample_times(job: Example, one_run: float) -> Times:
    """`one_run` is about how many seconds the derivative takes."""
    table = job.entries[0].library.lines
    if one_run > LONGEST_RUN:
        return _untimed(f"one run takes {one_run:.0f} s; give smaller examples")
    if not table.is_readable:
        return _untimed("this system's line tables cannot be read")
    runs: list[int] = []
    try:
        with discarding_output():
            samples = sample(lambda: runs.append(_repeat(job)), max(_INTERVAL, 8 * one_run / CAPACITY))
    except OSError as refusal:
        return _untimed(str(refusal))
    except PROGRAM_ERRORS as failure:
        return _untimed(f"run again, the function raised {type(failure).__name__}")
    if len(samples) == CAPACITY:
        return _untimed("run again, the function took far longer than at first")
    return _by_place(samples, table, runs[0])


def _untimed(reason: str) -> Times:
    return Times(f"There are no times, because {reason}.")


def _repeat(job: Example) -> int:
    """Runs it until the budget is spent, and returns how often that was."""
    runs, batch, started, deadline = 0, 1, time.thread_time(), time.monotonic() + 20 * BUDGET
    while (before := time.thread_time()) - started < BUDGET and time.monotonic() < deadline:
        if job.mode is Mode.SPLIT:  # Its two halves are separate calls from Python.
            job.run()
            runs += 1
        else:
            job.seconds(batch)
            runs += batch
            batch *= 4 if time.thread_time() - before < _BATCH / 4 else 1
    return runs


def _by_place(samples: list[Sample], table: LineTable, runs: int) -> Times:
    """Time in a library or in the runtime belongs to the innermost caller that has a line."""
    seconds: dict[Place, float] = defaultdict(float)
    placed = 0
    for each in samples:
        places = (table.place_at(address - 1) for address in each.trace if address)
        if place := next(filter(None, places), None):
            seconds[place] += each.seconds / runs
            placed += 1
    if not placed:
        return _untimed("no sample fell inside the derivative")
    calls = f"{runs:,} calls" if runs > 1 else "one call"
    note = f"CPU time in one call of the optimised derivative, from {placed:,} samples over {calls}."
    return Times(note + " So few samples give rough figures." * (placed < 100), placed, dict(seconds))
