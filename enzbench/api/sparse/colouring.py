"""Columns that share no row can share a lane (Curtis, Powell and Reid, 1974), and rows likewise.

One long row would give every column a colour of its own. So the longest rows may be left to reverse mode.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from enzbench.api.function import as_function
from enzbench.calling.trees import NDArray
from enzbench.driver.jacobians import DEFAULT_WIDTH, REVERSE_COST

NONE = -1  # The colour of what no sweep of this kind needs to seed.
_AT_ONCE = 62  # Colours that fit in the bits of an integer.


@dataclass(frozen=True)
class Lanes:
    """The sweeps of one mode. What they seed are columns in forward mode, and rows in reverse mode."""

    colours: NDArray  # Of each thing that they may seed.
    entries: (
        NDArray  # The positions in the pattern of those that they compute, in the order of their colours.
    )
    cells: NDArray  # Where each of those is, if what all the lanes give is laid end to end.
    bounds: NDArray  # Where each colour starts among those, and where the last ends.

    @property
    def count(self) -> int:
        return max(len(self.bounds) - 1, 0)


@dataclass(frozen=True)
class Colouring:
    pattern: csr_array
    forward: Lanes
    reverse: Lanes
    why_dense: str = ""  # If no pattern was found, so that this only shows the entries that were not zero.


def colour(pattern: csr_array, mode: str) -> Colouring:
    """`pattern` has sorted indices."""
    (height, width), lengths = pattern.shape, np.diff(pattern.indptr)
    rows, columns = np.repeat(np.arange(height), lengths), pattern.indices.astype(np.int64)
    by_rows = (
        _rows_for_reverse_mode(lengths, columns) if mode == "auto" else np.full(height, mode == "reverse")
    )
    return Colouring(
        pattern,
        _lanes(np.flatnonzero(~by_rows[rows]), columns, rows, width, height),
        _lanes(np.flatnonzero(by_rows[rows]), rows, columns, height, width),
    )


def _rows_for_reverse_mode(lengths: NDArray, columns: NDArray) -> NDArray:
    """None, the k longest, or all. A row needs as many colours as it has entries, and so does a column."""
    if lengths.max(initial=0) <= DEFAULT_WIDTH:
        return np.zeros(len(lengths), bool)
    longest = np.argsort(-lengths, kind="stable")
    in_reverse = np.minimum(np.arange(len(lengths) + 1), np.bincount(columns).max())
    costs = np.append(lengths[longest], 0) + REVERSE_COST * in_reverse + DEFAULT_WIDTH * (in_reverse > 0)
    return np.isin(np.arange(len(lengths)), longest[: np.argmin(costs)])


def _lanes(entries: NDArray, seeded: NDArray, read: NDArray, seeds: int, length: int) -> Lanes:
    """Entry k is what a lane gives at `read[k]`, if it seeds `seeded[k]`. A lane gives `length` numbers."""
    colours = np.full(seeds, NONE)
    if not len(entries):
        return Lanes(colours, entries, entries, entries)
    seeded, read = seeded[entries], read[entries]
    touched = csr_array((np.ones(len(entries), bool), (seeded, read)), shape=(seeds, length))
    as_function(_first_fit)(
        touched.indptr.astype(np.int64), touched.indices.astype(np.int64), length, colours
    )
    order = np.argsort(colours[seeded], kind="stable")
    bounds = np.append(0, np.bincount(colours[seeded]).cumsum())
    return Lanes(colours, entries[order], (colours[seeded] * length + read)[order], bounds)


def _first_fit(starts: NDArray, rows: NDArray, height: int, colours: NDArray) -> None:
    """Compiled. Gives each column in turn the lowest colour that none of its rows has yet."""
    first, is_done = 0, False
    while not is_done:
        used = np.zeros(height, np.int64)  # For each row, a bit for each colour from `first` on.
        is_done = True
        for column in range(len(colours)):
            if colours[column] == NONE and starts[column] < starts[column + 1]:
                taken, bit = 0, 0
                for k in range(starts[column], starts[column + 1]):
                    taken |= used[rows[k]]
                while taken >> bit & 1:
                    bit += 1
                if bit == _AT_ONCE:
                    is_done = False
                    continue
                colours[column] = first + bit
                for k in range(starts[column], starts[column + 1]):
                    used[rows[k]] |= 1 << bit
        first += _AT_ONCE
