"""Times several native loops against each other, and holds the result as plain data."""

import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

MIN_ROUNDS = 3
# Long enough that Python's call does not count, and short enough that a busy machine interrupts few.
SAMPLE_SECONDS = 5e-4
SLOW_SECONDS = 0.2  # A run this long is not repeated just to calibrate.

Progress = Callable[[float], object]  # Is told the fraction done.
# Repeats its work so many times in one native loop, and returns the seconds taken.
Loop = Callable[[int], float]
Key = TypeVar("Key")


@dataclass(frozen=True)
class Spread:
    """The quartiles of a measurement."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, samples: np.typing.ArrayLike) -> "Spread":
        return cls(*map(float, np.percentile(np.asarray(samples), [25, 50, 75])))


@dataclass(frozen=True)
class Sweep:
    function: str
    kind: str
    cpu: str
    vector_bits: int
    samples: Mapping[int, tuple[float, ...]]  # By width, each round's seconds per result. Always has width 1.
    widths: tuple[int, ...]  # Those that were asked for.
    utilisation: Mapping[int, float] = field(default_factory=dict)  # By width, the share of live lanes.

    def seconds(self, width: int) -> Spread:
        return Spread.of(self.samples[width])

    def speedup(self, width: int) -> Spread:
        """Ratios are taken within each round, so that a machine that drifts affects both sides."""
        return Spread.of(np.divide(self.samples[1], self.samples[width]))


def race(loops: Mapping[Key, Loop], seconds: float, progress: Progress) -> dict[Key, tuple[float, ...]]:
    """Runs the loops in turn, round after round, for about `seconds`. A sample is one repeat's time."""
    deadline = time.perf_counter() + seconds
    repeats = {width: _repeats_that_take(SAMPLE_SECONDS, loop) for width, loop in loops.items()}
    samples: dict[Key, list[float]] = {width: [] for width in loops}
    rounds, shuffler = 0, random.Random(0)
    while rounds < MIN_ROUNDS or time.perf_counter() < deadline:
        # In a fixed order, the scheduler's rhythm could interrupt the same loop every time.
        for place, width in enumerate(shuffler.sample(list(loops), len(loops)), 1):
            samples[width].append(loops[width](repeats[width]) / repeats[width])
            by_clock = 1 - (deadline - time.perf_counter()) / seconds
            progress(min(1.0, by_clock, (rounds + place / len(loops)) / MIN_ROUNDS))
        rounds += 1
    return {width: tuple(times) for width, times in samples.items()}


def _repeats_that_take(seconds: float, loop: Loop) -> int:
    """Also warms the caches and the tape's arena. Of several tries, the quickest was not interrupted."""
    repeats = 1
    while (taken := loop(repeats)) < seconds / 4 or (
        taken < SLOW_SECONDS and (taken := min(loop(repeats), loop(repeats), taken)) < seconds / 4
    ):
        repeats *= 4
    return max(1, round(repeats * seconds / taken))
