"""Arrays that share memory, and copies and shadows of them that share it in the same way."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds

from enzbench.calling.trees import NDArray, Part

_ALIGNMENT = 16


def overlapping(arrays: Mapping[Part, NDArray], written: Collection[Part]) -> tuple[tuple[Part, ...], ...]:
    """The groups of two or more arrays that are tied together by overlapping a written one."""
    groups: list[set[Part]] = []
    for writer in filter(written.__contains__, arrays):
        group = {part for part, array in arrays.items() if np.may_share_memory(array, arrays[writer])}
        if len(group) > 1:
            group = group.union(*(other for other in groups if other & group))
            groups = [*(other for other in groups if not other & group), group]
    return tuple(tuple(part for part in arrays if part in group) for group in groups)


def overlaps_itself(array: NDArray) -> bool:
    """Whether two of its elements may be one cell, as in a broadcast array or a sliding window."""
    reach = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1:
            if stride < reach:
                return True
            reach += stride * (length - 1)
    return False


def zeros_like(group: Sequence[NDArray], lanes: int) -> list[NDArray]:
    """Zeroed arrays with a leading axis of lanes, each lane with the strides and overlaps of `group`."""
    if len(group) == 1 and group[0].flags.c_contiguous:
        return [np.zeros((lanes, *group[0].shape), group[0].dtype)]
    bounds = [byte_bounds(array) for array in group]
    low = min(start for start, _ in bounds) // _ALIGNMENT * _ALIGNMENT
    size = (max(end for _, end in bounds) - low) // _ALIGNMENT * _ALIGNMENT + _ALIGNMENT
    block = np.zeros(lanes * size, np.uint8)
    return [
        np.ndarray((lanes, *array.shape), array.dtype, block, array.ctypes.data - low, (size, *array.strides))
        for array in group
    ]


def copies_of(group: Sequence[NDArray]) -> list[NDArray]:
    """Copies with the strides and overlaps of `group`."""
    if len(group) == 1 and group[0].flags.c_contiguous:
        return [group[0].copy()]
    copies = [lanes[0, ...] for lanes in zeros_like(group, 1)]
    for copy, array in zip(copies, group, strict=True):
        copy[...] = array
    return copies


def lanes_of(shadow: NDArray) -> list[NDArray]:
    return [shadow[lane, ...] for lane in range(len(shadow))]
