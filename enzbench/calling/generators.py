"""A `np.random.Generator` is passed as an array that holds its state, and which drawing writes to.

So, like any array that is written, each sweep of a call gets a copy, and all of them draw the same numbers.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from enzbench.calling.conversion import Buffer
from enzbench.calling.trees import NDArray, Part
from enzbench.diagnostics import describe
from enzbench.frontends.python.types.shapes import is_generator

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


class Loan:
    """A generator's state, as it was when a call began."""

    def __init__(self, part: Part, generator: Any) -> None:
        self.part, self._source = part, generator.bit_generator
        self._start = _words_of(self._source)
        self.array = np.array(self._start, np.uint64)

    def give_back(self, used: NDArray) -> None:
        start, self._start = self._start, used.tolist()
        if self._start != start:
            if _words_of(self._source) != start:
                name = self.part.name
                message = f"other code drew from `{name}` while compiled code did, so their numbers repeat"
                raise RuntimeError(
                    describe(message, hint=f"give each its own generator, from {name}.spawn(n)")
                )
            _restore(self._source, self._start)


class ShortLoan(Loan):
    """For a shortcut, which draws from the array itself, and only lets go of the loan if the call raises."""

    @classmethod
    def of(cls, part: Part, value: Any) -> "ShortLoan | None":
        return cls(part, value) if is_generator(value) else None

    def end(self) -> None:
        self.give_back(self.array)

    __del__ = end


class Generators:
    """Those of one call."""

    def __init__(self) -> None:
        self.loans: dict[Any, Loan] = {}  # By bit generator, since two arguments may share one.
        self.stay_put = False  # They have been moved on already, or the call is only for a report.

    def borrow(self, part: Part, generator: Any) -> Buffer:
        array = self.loans.setdefault(generator.bit_generator, Loan(part, generator)).array
        return Buffer(generator, array, original=array)

    def move_on(self, used: Mapping[Part, Any]) -> None:
        """Leaves each where one run, on the arrays that it `used`, has left its state."""
        loans, self.stay_put = () if self.stay_put else self.loans.values(), True
        for loan in loans:
            loan.give_back(used[loan.part])
