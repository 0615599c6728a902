"""What calls hold for the reverse sweep, by slot number, as `census.c` counts it."""

import ctypes
from collections.abc import Hashable, Sequence
from typing import Self

SLOTS = 32_768


class Census(ctypes.Structure):
    """`held` and `peak` are bytes. `now[0]` is the memory that is no part of the tape."""

    _fields_ = (
        ("held", ctypes.c_int64),
        ("peak", ctypes.c_int64),
        ("highest", ctypes.c_int64),
        ("now", ctypes.c_int64 * SLOTS),
        ("at_peak", ctypes.c_int64 * SLOTS),
    )
    cost = 0  # Against the memory limit, of a call whose stock was taken.

    @classmethod
    def of(cls, call: int, take_stock: int) -> Self:
        """Of a call that has stopped. `take_stock` is the address of `enzbench_take_stock`."""
        census, pointer = cls(), ctypes.c_void_p
        census.cost = ctypes.PYFUNCTYPE(ctypes.c_int64, pointer, pointer)(take_stock)(
            ctypes.byref(census), call
        )
        return census


def by_slot(counts: Sequence[int], slots: Sequence[Hashable]) -> dict[Hashable, int]:
    """One of a census's tables, by the labels of the library that ran."""
    return {slot: count for slot, count in zip(slots, counts[1 : len(slots) + 1], strict=False) if count > 0}
