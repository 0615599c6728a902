"""Arguments and results are trees. This is the one place that takes them apart and puts them together.

The leaves of a tree are its *parts*: each is a number, an array, a pointer or a static value.
"""

import ctypes
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Complex
from typing import Any

import numpy as np

from enzbench.diagnostics import SignatureError
from enzbench.frontends.python.types.nodes import children_of, entries_of, node_of, suffix_for
from enzbench.frontends.signature import Argument, Array, Pointer, Record, Scalar, Shape, Static, is_complex

NDArray = np.ndarray[Any, Any]
Items = Callable[[str, Record, Any], Iterable[Any]]  # Opens one node, given its name and its shape.
Apply = Callable[[Callable[[Any], Any], Any], Any]  # Calls a function on a tree.


@dataclass(frozen=True, eq=False)
class Part:
    name: str  # As the user would write it: "x" or "p.mass".
    shape: Scalar | Pointer | Array | Static
    position: int  # Of its first IR parameter or result.
    declared: str = ""
    is_imaginary: bool = False  # It and the part before it are one complex number of Python.

    @property
    def is_memory(self) -> bool:
        return isinstance(self.shape, Pointer | Array)

    @property
    def dtype(self) -> np.dtype[Any]:
        assert isinstance(self.shape, Scalar | Array), "a pointer's type is that of the array passed for it"
        return self.shape.dtype


def parts_of(arguments: Iterable[Argument]) -> list[list[Part]]:
    """The parts of each argument, with positions that run on from one argument to the next."""
    position = 0

    def walk(name: str, shape: Shape, declared: str = "") -> Iterator[Part]:
        nonlocal position
        if isinstance(shape, Record) and shape.kind is complex:
            real, imag = walk(name, replace(shape, kind=tuple))
            yield from (real, replace(imag, is_imaginary=True))
        elif isinstance(shape, Record):
            for field_name, field in zip(_field_names(name, shape), shape.fields, strict=True):
                yield from walk(field_name, field)
        else:
            yield Part(name, shape, position, declared)
            position += len(shape.leaves)

    return [list(walk(argument.name, argument.shape, argument.declared)) for argument in arguments]


def _field_names(name: str, record: Record) -> list[str]:
    return [name + suffix_for(record.kind, field) for field in record.keys]


def items_of(name: str, record: Record, value: Any) -> Sequence[Any]:
    """One value for each field, from anything that can stand for a tuple or a struct."""
    if is_complex(record) and isinstance(value, Complex):
        value = [value.real, value.imag]
    elif record.kind is complex:  # Lanes of them.
        if (lanes := np.asarray(value)).dtype.kind not in "biufc":
            raise SignatureError(f"`{name}` takes a complex number, but got {describe_value(value)}")
        value = [lanes.real, lanes.imag]
    elif isinstance(value, ctypes.Structure):
        value = [getattr(value, field[0]) for field in value._fields_]
    elif (entries := entries_of(value)) is not None and (record.names or not record.fields):
        if entries.keys() != set(record.names):
            raise SignatureError(
                f"`{name}` takes the entries {list(record.names)}, but got {list(entries)}",
                hint="give each entry; in a tangent, None stands for zeros",
            )
        return [entries[field] for field in record.names]
    is_row = isinstance(value, tuple | list | np.void | ctypes.Array) or np.ndim(value) > 0
    if not is_row or len(value) != len(record.fields):
        fields = f" ({', '.join(map(str, record.names))})" if record.names else ""
        got = describe_value(value) + (f" of {len(value)}" if is_row else "")
        raise SignatureError(
            f"`{name}` takes a {record.kind.__name__} of {len(record.fields)}{fields}, but got {got}"
        )
    return list(value)


def optional_items(name: str, record: Record, value: Any) -> Sequence[Any]:
    """In a tangent, a cotangent or a shadow, None stands for a whole tree of None."""
    return [None] * len(record.fields) if value is None else items_of(name, record, value)


def split(name: str, shape: Shape, value: Any, items: Items = items_of) -> list[Any]:
    """One value for each part of `shape`."""
    if not isinstance(shape, Record):
        return [value]
    fields = zip(_field_names(name, shape), shape.fields, items(name, shape, value), strict=True)
    return [leaf for field in fields for leaf in split(*field, items)]


def objects_in(name: str, shape: Shape, value: Any) -> Iterator[tuple[str, Any]]:
    """The dictionaries and the dataclasses that were opened, with their names. Inner ones come first."""
    if isinstance(shape, Record):
        for field in zip(_field_names(name, shape), shape.fields, items_of(name, shape, value), strict=True):
            yield from objects_in(*field)
        if entries_of(value) is not None:
            yield name, value


def join(shape: Shape, leaves: Iterable[Any], model: Any = None, apply: Apply = operator.call) -> Any:
    """Undoes `split`. A struct of C becomes a tuple, or what `model` has in its place."""
    remaining = iter(leaves)
    if not isinstance(shape, Record):
        return next(remaining)
    if not (isinstance(model, tuple | list) and len(model) == len(shape.fields)):
        model = (None,) * len(shape.fields)
    items = tuple(join(field, remaining, own, apply) for field, own in zip(shape.fields, model, strict=True))
    if shape.kind is complex:
        return apply(complex_of, items)
    kind = shape.kind
    if kind is tuple and (isinstance(model, list) or hasattr(model, "_make")):
        kind = type(model)
    return items if kind is tuple else apply(partial(node_of, kind, shape.names), items)


def complex_of(parts: Sequence[Any]) -> Any:
    """A number or an array, from its two parts. Without the second, it is the first as it stands."""
    real, imag = parts
    if imag is None:
        return real
    if isinstance(real, float):
        return complex(real, imag)
    made = np.array(real, np.result_type(real, np.complex64))
    made.imag = imag
    return made[()]


def mapped(change: Callable[[str, Any], Any], name: str, value: Any, is_leaf: Callable[[Any], bool]) -> Any:
    """A tree that has no shape yet, with `change(name, leaf)` in place of each leaf."""
    children, kind = children_of(value), type(value)
    if children is None or is_leaf(value):
        return change(name, value)
    items = [mapped(change, name + suffix_for(kind, key), item, is_leaf) for key, item in children.items()]
    return node_of(kind, children, items)


def describe_value(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"a {value.ndim}-D array of {value.dtype}"
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
