"""A `np.random.Generator` is passed as an array that holds its state, and which drawing writes to.

So, like any array that is written, each sweep of a call gets a copy, and all of them draw the same numbers.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from enzbench.calling.conversion import Buffer
from enzbench.calling.trees import NDArray, Part

_WORD = 2**64


def _words_of(source: Any) -> list[int]:
    """As `State` in `runtime/random/draws.c`."""
    whole = source.state
    high, low = divmod(whole["state"]["state"], _WORD)
    increment_high, increment_low = divmod(whole["state"]["inc"], _WORD)
    return [low, high, increment_low, increment_high, whole["has_uint32"], whole["uinteger"]]


def _restore(source: Any, words: list[int]) -> None:
    low, high, increment_low, increment_high, has_spare, spare = words
    source.state = {
        "bit_generator": "PCG64",
        "state": {"state": high * _WORD + low, "inc": increment_high * _WORD + increment_low},
        "has_uint32": has_spare,
        "uinteger": spare,
    }


class _Loan(NamedTuple):
    part: Part
    start: list[int]
    array: NDArray


class Generators:
    """Those of one call."""

    def __init__(self) -> None:
        self.loans: dict[Any, _Loan] = {}  # By bit generator, since two arguments may share one.
        self.stay_put = False  # They have been moved on already, or the call is only for a report.

    def borrow(self, part: Part, generator: Any) -> Buffer:
        if (source := generator.bit_generator) not in self.loans:
            start = _words_of(source)
            self.loans[source] = _Loan(part, start, np.array(start, np.uint64))
        return Buffer(generator, self.loans[source].array, original=self.loans[source].array)

    def move_on(self, used: Mapping[Part, Any]) -> None:
        """Leaves each where one run, on the arrays that it `used`, has left its state."""
        for source, (part, start, _) in () if self.stay_put else self.loans.items():
            if (end := used[part].tolist()) != start:
                if _words_of(source) != start:
                    raise RuntimeError(
                        f"other code drew from `{part.name}` while compiled code did, so numbers repeat\n"
                        f"hint: give each its own generator, from {part.name}.spawn(n)"
                    )
                _restore(source, end)
        self.stay_put = True
