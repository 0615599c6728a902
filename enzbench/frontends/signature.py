"""The one map from source arguments to IR parameters.

Every front end gives its entry function a *flat* signature: scalars only, in the order of the
`leaves` of each argument and then of each captured variable. Several results are one literal struct.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import CellType
from typing import Any, Literal, Protocol

import numpy as np

from enzbench.diagnostics import Source, Span
from enzbench.ir.options import Options
from enzbench.ir.types import F32, F64, I1, I64, PTR, IntType, Type


@dataclass(frozen=True)
class Scalar:
    dtype: np.dtype[Any]
    # What Python code can tell it from a plain number by. A large integer is near the end of its range.
    form: Literal["", "numpy", "0-d array", "large"] = ""

    @property
    def leaves(self) -> tuple[Type, ...]:
        if self.dtype.kind == "f":
            return (F32 if self.dtype.itemsize == 4 else F64,)
        return (I1 if self.dtype.kind == "b" else IntType(8 * self.dtype.itemsize),)


@dataclass(frozen=True)
class Pointer:
    """A C pointer or reference. A struct is a structured dtype, whose pointers are `uintp`."""

    element: np.dtype[Any] | None  # None where the source does not say: `void *`, or pasted IR.
    const: bool = False
    holds_pointers: bool = False

    @property
    def leaves(self) -> tuple[Type, ...]:
        return (PTR,)


@dataclass(frozen=True)
class Layout:
    """Roughly how an array lies in memory."""

    lengths: tuple[range, ...]  # The length of each axis is one of these.
    unit_axis: int | None = None  # If it is not C-contiguous: an axis whose elements are neighbours.


@dataclass(frozen=True)
class Array:
    """A NumPy array: its data, its shape, then (unless C-contiguous) its strides in elements.

    A returned array is heap memory or a view of an argument; the caller copies it out.
    """

    dtype: np.dtype[Any]
    ndim: int
    contiguous: bool = True
    is_list: bool = False  # It is a copy of a list of numbers, or of rows of them.
    hides: frozenset[type] = frozenset()  # Of that list: `tuple` for rows, and `int` among floats.
    layout: Layout | None = None
    is_generator: bool = False  # It is the state of a `np.random.Generator`.

    @property
    def leaves(self) -> tuple[Type, ...]:
        return (PTR, *[I64] * (self.ndim if self.contiguous else 2 * self.ndim))


@dataclass(frozen=True)
class Record:
    """A node of a tree, or a struct passed by value."""

    fields: tuple["Shape", ...]
    names: tuple[Any, ...] = ()  # Of its fields, or the keys of a dictionary.
    kind: type = tuple  # Its class in Python.

    @property
    def keys(self) -> tuple[Any, ...]:
        return self.names or tuple(range(len(self.fields)))

    @property
    def leaves(self) -> tuple[Type, ...]:
        return tuple(leaf for field in self.fields for leaf in field.leaves)


@dataclass(frozen=True)
class Static:
    """An argument or result that is known when compiling: a function, a string or None."""

    value: object

    @property
    def leaves(self) -> tuple[Type, ...]:
        return ()


class GivenObject:
    """In a result, stands for the n-th dictionary or dataclass in the arguments, or for one from outside."""

    def __init__(self, number: int, outside: object = None) -> None:
        self.number, self.outside = number, outside


Shape = Scalar | Pointer | Array | Record | Static


def complex_shape(dtype: np.dtype[Any]) -> Record:
    """A complex number is passed as its two parts, and each has a derivative."""
    return Record((Scalar(np.finfo(dtype).dtype),) * 2, ("real", "imag"), complex)


def is_complex(shape: Shape) -> bool:
    """Whether a complex number can be passed for it, in Python or in C."""
    return isinstance(shape, Record) and shape.names == ("real", "imag")


def without_layouts(shape: Shape) -> Shape:
    if isinstance(shape, Record):
        return replace(shape, fields=tuple(map(without_layouts, shape.fields)))
    return replace(shape, layout=None) if isinstance(shape, Array) else shape


@dataclass(frozen=True)
class Argument:
    name: str
    shape: Shape
    declared: str = ""  # Its type in the user's words: "const double *".
    passing: str = ""  # How the C ABI passes it, for the report: "split into 2 registers".

    @property
    def is_complex(self) -> bool:
        """Whether it is declared so, in C or C++."""
        return is_complex(self.shape) and "complex" in self.declared.lower()


@dataclass(frozen=True, eq=False)
class Attributes:
    """Holds the attributes of an object, wherever it keeps them."""

    target: object


# What holds a variable. A function holds what it returns.
Holder = dict[Any, Any] | CellType | Attributes | Callable[[], object]
UNSET = object()  # The value of a variable that does not exist.


@dataclass(frozen=True, eq=False)
class Capture:
    """A global or closure variable, read afresh at each call.

    A `Static` one must still be the same object, or the program is stale. Any other is passed after
    the arguments, and must still have this shape.
    """

    name: str
    holder: Holder
    shape: Shape

    def read(self) -> Any:
        match self.holder:
            case dict() as variables:
                return variables.get(self.name, UNSET)
            case Attributes(target):
                return getattr(target, self.name, UNSET)
            case CellType() as cell:
                try:
                    return cell.cell_contents
                except ValueError:
                    return UNSET
            case observe:
                return observe()


@dataclass(frozen=True)
class Signature:
    arguments: tuple[Argument, ...]
    result: Argument  # Its shape is Static(None) if nothing is returned.
    captures: tuple[Capture, ...] = ()
    knows_layouts: bool = False  # It serves only the layouts that it was lowered for.
    changes_arguments: bool = False  # It changes objects that it is given, so none may be given twice.
    assigns: bool = False  # It leaves an attribute or a key of the caller's objects with a new value.


@dataclass(frozen=True)
class Program:
    """What a front end hands to the pipeline."""

    llvm: str  # Unoptimised, with debug lines and variable names.
    entry: str
    signature: Signature
    # By the file name in the debug information, whose lines are the user's numbers. Code from any other
    # file (a header, our library) takes the line of the user's call.
    sources: Mapping[str, Source] = field(default_factory=dict)
    bounds_checked: bool = False  # The front end has made its own index and division checks.
    # Symbols that were linked in from C: a function of their module, and their name there.
    borrowed: Mapping[str, tuple["Definition", str]] = field(default_factory=dict)


class Definition(Protocol):
    """One function as the user wrote it, in any language."""

    @property
    def name(self) -> str: ...

    @property
    def span(self) -> Span: ...

    @property
    def python(self) -> Callable[..., Any] | None:
        """The plain function behind a Python definition: its signature, defaults and docstring."""

    def default_shapes(self) -> tuple[Shape, ...]:
        """C's declared types; for Python, from annotations, else from use."""

    def lower(self, shapes: Sequence[Shape], options: Options) -> Program:
        """The program for these arguments. Languages with declared types ignore `shapes`."""
