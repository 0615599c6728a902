"""Arguments and results as trees: tuples of *parts*, each a number, an array, a pointer or a static value."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzbench.frontends.signature import Argument, Array, Pointer, Record, Scalar, Shape, Static

NDArray = np.ndarray[Any, Any]


@dataclass(frozen=True, eq=False)
class Part:
    name: str  # As the user would write it: "x" or "p.mass".
    shape: Scalar | Pointer | Array | Static
    position: int  # Of its first IR parameter or result.
    declared: str = ""

    @property
    def is_memory(self) -> bool:
        return isinstance(self.shape, Pointer | Array)


def parts_of(arguments: Iterable[Argument]) -> list[list[Part]]:
    """The parts of each argument, with positions that run on from one argument to the next."""
    position = 0

    def walk(name: str, shape: Shape, declared: str = "") -> Iterator[Part]:
        nonlocal position
        if isinstance(shape, Record):
            for field_name, field in zip(field_names(name, shape), shape.fields, strict=True):
                yield from walk(field_name, field)
        else:
            yield Part(name, shape, position, declared)
            position += len(shape.leaves)

    return [list(walk(argument.name, argument.shape, argument.declared)) for argument in arguments]


def field_names(name: str, record: Record) -> list[str]:
    return [f"{name}.{field}" for field in record.names] or [
        f"{name}[{k}]" for k in range(len(record.fields))
    ]


def is_complex(shape: Shape) -> bool:
    """Whether it is a complex number of C or C++."""
    return isinstance(shape, Record) and shape.names == ("real", "imag")


def join(shape: Shape, values: Iterable[Any]) -> Any:
    """The tree of `shape`, with one of `values` for each part."""
    remaining = iter(values)
    if isinstance(shape, Record):
        return tuple(join(field, remaining) for field in shape.fields)
    return next(remaining)


def named_like(model: Any, tree: Any) -> Any:
    """`tree`, with named tuples and lists wherever `model` has them."""
    if not (isinstance(model, tuple | list) and type(tree) is tuple and len(model) == len(tree)):
        return tree
    make: Any = getattr(model, "_make", list if isinstance(model, list) else tuple)
    return make(map(named_like, model, tree))


def scalars_in(dtype: np.dtype[Any], offset: int = 0) -> Sequence[tuple[int, np.dtype[Any]]]:
    """The numbers in one element of a structured array, each with its byte offset."""
    if dtype.subdtype:
        item = dtype.base
        starts = range(offset, offset + dtype.itemsize, item.itemsize or 1)
        return [scalar for start in starts for scalar in scalars_in(item, start)]
    if dtype.fields is not None:
        return [
            scalar for field in dtype.fields.values() for scalar in scalars_in(field[0], offset + field[1])
        ]
    return [(offset, dtype)]


def dtype_holds_floats(dtype: np.dtype[Any]) -> bool:
    if dtype.base.fields is None:
        return dtype.base.kind in "fc"
    return any(dtype_holds_floats(field[0]) for field in dtype.base.fields.values())


def holds_floats(shape: Shape) -> bool:
    """Whether it may have a derivative. A pointer may if its source does not say what it points to."""
    match shape:
        case Scalar(dtype) | Array(dtype):
            return dtype.kind == "f"
        case Pointer(element, _, holds_pointers):
            return element is None or holds_pointers or dtype_holds_floats(element)
        case Record(fields):
            return any(map(holds_floats, fields))
    return False
