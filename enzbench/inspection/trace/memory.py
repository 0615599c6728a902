"""Turns the addresses that a traced run uses into the names and indices of the user's arrays."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from enzbench.calling.floats import scalars_in
from enzbench.calling.trees import NDArray
from enzbench.inspection.trace.steps import Arrays, Write
from enzbench.ir.core import Value

MAX_WRITES_PER_STEP = 256  # A copy or a fill may write any number: those at its two ends are kept.


class _Argument:
    """An array of any layout, as a row of numbers that each have an address."""

    def __init__(self, array: NDArray) -> None:
        self.array = array
        offsets, self.dtypes = zip(*scalars_in(array.dtype), strict=True)
        axes = [np.arange(length) * stride for length, stride in zip(array.shape, array.strides, strict=True)]
        addresses = np.ravel(sum(np.ix_(*axes, offsets), array.ctypes.data))
        self.indices = np.argsort(addresses, kind="stable")
        self.addresses = addresses[self.indices]

    def contents(self) -> NDArray:
        numbers: NDArray = structured_to_unstructured(self.array) if self.array.dtype.names else self.array
        return numbers.flatten()

    def cells(self, address: int, size: int) -> Iterator[tuple[int, int | float]]:
        """The index and content of each number that starts within `size` bytes of `address`."""
        reach = self.array.itemsize // 2 if self.array.dtype.kind == "c" else 0  # To an imaginary part.
        first, last = np.searchsorted(self.addresses, [address - reach, address + size])
        places, half = range(first, last), MAX_WRITES_PER_STEP // 2
        for place in [*places[:half], *places[half:][-half:]]:
            index = int(self.indices[place])
            yield index, number_at(int(self.addresses[place]), self.dtypes[index % len(self.dtypes)])


def number_at(address: int, dtype: np.dtype[Any]) -> int | float:
    number: int | float = np.frombuffer(ctypes.string_at(address, dtype.itemsize), dtype).item()
    return number


def _name_of(param: Value) -> str:
    """Its name in the IR, unless that cannot spell its variable, as with `params["w"]`."""
    _, mark, lane = param.name.partition("'")
    return param.variable + mark + lane if "[" in param.variable else param.name


class ArgumentMemory:
    """The arrays that are passed to a function, by the names of its parameters."""

    def __init__(self, params: Sequence[Value], operands: Sequence[Any]) -> None:
        self._arguments: dict[str, _Argument] = {}
        for position, (param, operand) in enumerate(zip(params, operands, strict=False)):
            if isinstance(operand, np.ndarray) and operand.size:
                name = _name_of(param)
                is_free = name and name not in self._arguments
                self._arguments[name if is_free else f"{name}#{position}"] = _Argument(operand)
        self.shadows = frozenset(name for name in self._arguments if "'" in name)
        plain = (item for item in self._arguments.items() if not item[1].array.dtype.names)
        self.shapes = {name: argument.array.shape for name, argument in plain}

    def snapshot(self) -> Arrays:
        return {name: argument.contents() for name, argument in self._arguments.items()}

    def writes(self, address: int, size: int) -> list[Write]:
        """One for each array that holds a written number; arguments may overlap."""
        return [
            Write(name, index, content, name in self.shadows)
            for name, argument in self._arguments.items()
            for index, content in argument.cells(address, size)
        ]

    def describe(self, address: int) -> str:
        for write in self.writes(address, 1):
            return f"&{write.array}[{write.index}]"
        return f"{address:#x}" if address else "null"
