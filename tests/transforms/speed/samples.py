"""Arguments for a generated program, with the answer that CPython gives when it runs it on dual numbers."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tests.reference import Dual, Unsuitable
from tests.transforms.speed.grammar import SLACK, size_for

PRELUDE = "from numpy import cos, fmax, fmin, inf, sin, zeros\nfrom enzbench import prange\n"
# One `(n, m)` is drawn from each row. Vectors hold 4 doubles, jammed loops 4 iterations and outer lanes 8.
_COUNTS = (
    [(0, 0), (0, 3), (3, 0)],
    [(1, 1), (1, 4), (5, 1), (2, 2)],
    [(3, 4), (4, 3), (5, 5), (4, 7)],
    [(7, 2), (8, 3), (9, 4), (8, 8)],
    [(2, 8), (3, 9), (5, 9), (2, 17)],
    [(15, 2), (16, 3), (17, 2), (19, 3)],
    [(9, 2), (11, 5), (13, 3), (21, 2)],
)
_MOST_TRIPS = 3000


@dataclass(frozen=True)
class Sample:
    """The arguments `x`, `y` and `c` are parts of one vector of variables."""

    variables: np.ndarray
    parts: tuple[slice, slice, int]
    integers: tuple  # p, n, m and size.
    value: float
    gradient: np.ndarray
    is_written: bool  # The run stored to `x` or `y`.

    def split(self, vector):
        """The parts of anything that has an entry for each variable along its last axis."""
        return tuple(vector.T[part].T for part in self.parts)

    @property
    def arguments(self):
        return (*self.split(self.variables.copy()), *self.integers)

    def __str__(self):
        (x, y, _), (_, n, m, _) = self.parts, self.integers
        return f"n = {n}, m = {m}" + f", y at x + {y.start}" * (y.start < x.stop)


def samples_for(python, seed, *, overlaps):
    """One for each row of counts, unless rounding could decide its answer."""
    random, samples = np.random.default_rng(seed), []
    for counts in _COUNTS:
        for _ in range(3):
            with suppress(Unsuitable):
                samples.append(_sample(python, random, overlaps, *map(int, random.choice(counts))))
                break
    return samples


def _sample(python, random, overlaps, n, m):
    size = size_for(n, m)
    length = size + SLACK
    shift = int(random.integers(4)) if overlaps else length
    variables = random.uniform(-1, 1, shift + length + 1)
    variables[-1] = random.uniform(0.6, 1.4)
    if random.random() < 0.25:  # Quarters tie often, and their sums and products are exact.
        variables = np.round(4 * variables) / 4
    parts = slice(0, length), slice(shift, shift + length), -1
    integers = random.integers(max(n, m, 1), size=size), n, m, size
    duals = [Dual(*pair, exact=True) for pair in zip(variables.tolist(), np.eye(len(variables)), strict=True)]
    memory = np.array(duals)
    result = Dual.of(_interpreted(python)(*(memory[part] for part in parts), *integers))
    gradient = result.slope + np.zeros(len(variables))
    is_written = any(old is not new for old, new in zip(duals, memory, strict=True))
    if not np.abs([result.value, *gradient]).max() < 1e4:
        raise Unsuitable
    return Sample(variables, parts, integers, result.value, gradient, is_written)


def _interpreted(python):
    trips = itertools.count()

    def short_range(*bounds):
        for counter in range(*bounds):
            if next(trips) > _MOST_TRIPS:
                raise Unsuitable
            yield counter

    names = {
        "range": short_range,
        "prange": short_range,
        "zeros": lambda count: np.full(count, Dual.of(0.0)),
        "sin": lambda a: Dual.of(a).sin(),
        "cos": lambda a: Dual.of(a).cos(),
        "inf": math.inf,
        # At a tie, as docs/derivatives.md says.
        "fmax": lambda a, b: b if b > a else a,
        "fmin": lambda a, b: a if a < b else b,
    }
    exec(python, names)
    return names["f"]
