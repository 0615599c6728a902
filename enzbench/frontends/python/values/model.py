"""What an expression evaluates to while it is being compiled.

A value is a structure that is known when compiling, with registers (values of the IR) at its leaves.
So a tuple, a closure or the shape of an array costs nothing at run time.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache
from itertools import count
from types import FunctionType, UnionType
from typing import Any, cast

import numpy as np

from enzbench.frontends.python.output import Pair, Place
from enzbench.frontends.python.reading.source import Code
from enzbench.frontends.python.types.shapes import BOOL, COMPLEX, FLOAT, INT
from enzbench.frontends.signature import Scalar
from enzbench.ir import core as ir
from enzbench.ir.types import PTR, ArrayType, Type, is_float

DType = np.dtype[Any]


class Value:
    __slots__ = ()


@cache
def ir_type(dtype: DType) -> Type:
    return ArrayType(ir_type(part_type(dtype)), 2) if dtype.kind == "c" else Scalar(dtype).leaves[0]


@cache
def part_type(dtype: DType) -> DType:
    """That of `.real`."""
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


class Literal(ir.Constant):
    """A constant that equals any other with the same bits, so that it can be compared as a register is."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and (repr(self.value), self.type) == (repr(other.value), other.type)

    def __hash__(self) -> int:
        return hash(self.value)


def zero(type: Type) -> Literal:
    return Literal(type, value=0.0 if is_float(type) else 0)


NULL = zero(PTR)


@dataclass(frozen=True)
class Box:
    """Marks a number that is an array without axes in Python."""

    site: Hashable  # Where that was made; None if it cannot be changed.


class Whole(Enum):
    """Marks a float that is an integer in Python."""

    ON_SOME_PATH = auto()
    TOO_LARGE = auto()


@dataclass(frozen=True, slots=True)
class Number(Value):
    ref: ir.Value  # A `Pair`, if it is complex.
    dtype: DType = INT
    weak: bool = True  # Python's own number, which takes on the precision of a NumPy operand.
    const: Any = None
    marks: frozenset[Hashable] = field(default=frozenset(), compare=False)


def constant(value: Any, dtype: DType | None = None, weak: bool = True) -> Number:
    if dtype is None:
        fits = isinstance(value, int) and -(2**63) <= value < 2**63
        dtype = BOOL if isinstance(value, bool) else INT if fits else FLOAT
        dtype = COMPLEX if isinstance(value, complex) else dtype
    if dtype.kind == "c":
        return paired(*(constant(part, part_type(dtype), weak) for part in (value.real, value.imag)))
    if dtype.kind == "b":
        return Number(Literal(ir_type(dtype), value=int(bool(value))), dtype, weak, bool(value))
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            value = float(dtype.type(value))
    else:
        lowest = -(1 << 8 * dtype.itemsize - 1) if dtype.kind == "i" else 0
        value = (int(value) - lowest) % (1 << 8 * dtype.itemsize) + lowest
    return Number(Literal(ir_type(dtype), value=value), dtype, weak, value)


def sample(dtype: DType) -> Number:
    """A number of which only the type matters, for code that will be taken back."""
    if dtype.kind == "c":
        return paired(*[sample(part_type(dtype))] * 2)
    return Number(Literal(ir_type(dtype)), dtype, weak=False)


def paired(real: Number, imag: Number) -> Number:
    """The complex number with these parts, which are floats of one type."""
    dtype = np.promote_types(real.dtype, np.complex64)
    return Number(Pair(ir_type(dtype), real=real.ref, imag=imag.ref), dtype, real.weak and imag.weak)


def components(n: Number) -> tuple[Number, ...]:
    """The two parts of a complex number. Any other is its own only component."""
    if not isinstance(n.ref, Pair):
        return (n,)
    refs, dtype = (n.ref.real, n.ref.imag), part_type(n.dtype)
    return tuple(Number(ref, dtype, n.weak, ref.value if isinstance(ref, Literal) else None) for ref in refs)


def by_components(function: Callable[..., Number], *numbers: Number) -> Number:
    """Applies a function to the real parts and to the imaginary ones, of numbers of one type."""
    if numbers[0].dtype.kind != "c":
        return function(*numbers)
    return paired(*map(function, *map(components, numbers)))


ZERO, ONE, TRUE, FALSE = constant(0), constant(1), constant(True), constant(False)
Index = tuple[Number, ...]


@dataclass(eq=False)
class Owner:
    """The heap block that an array or a list lives in, or null if it belongs to the caller."""

    ref: ir.Value = NULL
    fresh: bool = False  # Straight from an allocation, so it differs from every older owner.
    is_list: bool = False
    incoming: list[Owner] = field(default_factory=list)  # Those that it may be a copy of.
    age: int = field(default_factory=count().__next__)


@dataclass(frozen=True, slots=True)
class Array(Value):
    data: ir.Value
    dtype: DType
    shape: Index
    strides: Index | None  # In elements; None if the array is C-contiguous.
    owner: Owner
    is_list: bool = False  # A list of numbers from outside, of which the program sees a copy.
    may_be_list: bool = False  # It is such a list on some paths, and an array on others.
    is_global: bool = False  # Then the list cannot be changed.


@dataclass(frozen=True)
class Interior:
    """A simpler recipe for all but a few elements at the ends of each row, where an index wraps round."""

    before: int
    after: int
    element: Callable[[Index], Number]


@dataclass(frozen=True, eq=False)
class Lazy(Value):
    """An array that is only a recipe for its elements, until something needs it in memory."""

    dtype: DType
    shape: Index
    element: Callable[[Index], Number]
    aligned: tuple[Array, ...] = ()  # Those that are read only at the index asked for.
    scattered: tuple[Value, ...] = ()  # Whatever else is read.
    runs: tuple[int, ...] = ()  # For each axis, how many arrays it reads in the order of their memory.
    interior: Interior | None = None
    is_packed: bool = (
        False  # It reads only contiguous arrays of its own shape, so a row runs on into the next.
    )
    place: Place | None = None  # The `return` that it came from, to which a copy in memory is due.
    on_storing: tuple[Callable[[], None], ...] = ()  # Tell the variables that it is, or is a view of.


@dataclass(frozen=True, eq=False)
class Known(Value):
    """A Python object that is fixed when compiling: None, a string, a module, a function."""

    value: Any

    def _key(self) -> Hashable:
        return (
            (id(type(self.value)), self.value)
            if isinstance(self.value, str | np.dtype | UnionType)
            else id(self.value)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Known) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


NONE, UNBOUND = Known(None), Known(object())


@dataclass(frozen=True)
class Group(Value):
    """A fixed number of values. The other fields of a subclass are known when compiling."""

    items: tuple[Value, ...]

    def without_items(self) -> Group:
        return replace(self, items=())


@dataclass(frozen=True)
class Tuple(Group):
    """A tuple; or a list, a dictionary or an instance of a class, as it is at one moment."""

    type: type = tuple  # Or `list`, `dict`, or `object` for an instance.
    names: tuple[Any, ...] = ()  # Of its fields, or a dictionary's keys.
    record: Any = None  # Its class, if that is not just `type`.
    site: Hashable = field(default=None, compare=False)  # Where a list was made.

    @property
    def python_class(self) -> Any:
        return self.record or self.type

    @property
    def keys(self) -> tuple[Any, ...]:
        return self.names or tuple(range(len(self.items)))


def node_like(python_class: type, names: tuple[Any, ...] = (), items: tuple[Value, ...] = ()) -> Tuple:
    base = next(base for base in (tuple, list, dict, object) if issubclass(python_class, base))
    return Tuple(items, base, names, None if python_class is base else python_class)


@dataclass(frozen=True)
class Reference(Value):
    """An instance, a dictionary or a list that may change. What it holds is in `fields.Field` variables."""

    number: int  # Tells it from the other objects that exist on this path.
    type: type
    is_given: bool = False  # It stands for an object of the caller's.
    site: Hashable = field(default=None, compare=False)  # Where a list was made.


@dataclass(frozen=True)
class Keys(Value):
    """The order of a dictionary's keys. On some paths it may have only the first few."""

    names: tuple[Any, ...] = ()


@dataclass(frozen=True)
class View(Group):
    """What a dictionary's `.keys()`, `.values()` or `.items()` returns. The one item is the dictionary."""

    part: str = "keys"


@dataclass(frozen=True)
class Namespace(Group):
    """What `vars` returns: a dictionary of the attributes of its one item."""


@dataclass(frozen=True)
class Super(Group):
    """What `super()` returns. The one item is the instance."""

    after: type = object


@dataclass(frozen=True)
class Range(Group):
    """Start, stop and step."""

    is_parallel: bool = False


@dataclass(frozen=True)
class Stream(Group):
    """A `np.random.Generator`. Its one item is the array that holds its state."""

    @property
    def state(self) -> Array:
        return cast(Array, self.items[0])


@dataclass(frozen=True)
class Slice(Group):
    """Start, stop and step, any of which may be None."""


@dataclass(frozen=True)
class Text(Group):
    """A string with run-time values in it, and the format specification of each item."""

    formats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Partial(Group):
    """A function and its first arguments; the last of them are given by these keywords."""

    keywords: tuple[str, ...] = ()


@dataclass(frozen=True)
class Closure(Group):
    """A function. Its items are its defaults, then any variables that it has taken along."""

    code: Code
    home: FunctionType  # The outermost function around it, whose globals it sees.
    frame: Frame | None = None  # Where it finds variables, until it is sealed.
    captured: tuple[str, ...] = ()


@dataclass(frozen=True)
class Either(Value):
    """What a variable holds if it is unbound, None or still a number on some paths."""

    is_usual: Number
    usual: Value
    other: Value


@dataclass(frozen=True)
class Conflict(Value):
    """What a variable holds if two paths disagree. That is an error only if it is read."""

    first: str
    second: str


class Cell:
    """The kind of the items of a list, which is learnt as the program is compiled."""

    def __init__(self) -> None:
        self.kind: Any = None
        self.merged_into: Cell | None = None
        self.grows_in_loop = False

    @property
    def root(self) -> Cell:
        return self.merged_into.root if self.merged_into else self


@dataclass(frozen=True)
class List(Value):
    """A list that changes: a pointer to its data, length and capacity."""

    header: ir.Value
    cell: Cell
    owner: Owner
    is_variable: bool = False  # It holds a `nonlocal` variable, or a shared field, as its one item.


@dataclass(frozen=True, eq=False)
class Sequence(Value):
    """What `zip` and the like return: items that can be had by position."""

    length: Callable[[], Number]  # Asked before each iteration, since a list may grow.
    item: Callable[[Number], Value]
    sources: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Generator(Value):
    node: ast.GeneratorExp | ast.ListComp
    frame: Frame
    first: Value  # The outermost iterable, which Python evaluates at once.


RESULT = "<result>"  # The value of a call or of a conditional expression travels as a variable.


@dataclass(eq=False)
class Frame:
    """The variables of one call, on the path that is being compiled."""

    code: Code
    home: FunctionType
    locals: frozenset[str]
    outer: Frame | None = None
    is_comprehension: bool = False
    variables: dict[str, Value] = field(default_factory=dict)
    pinned: tuple[Value, ...] = ()  # What the loops under way are iterating over.
    loose: list[Owner] = field(default_factory=list)  # Blocks that may be garbage after this statement.
    first_object: int = 0  # Objects with lower numbers are older than the call, and outlive it.


def parts(value: Value) -> Iterator[Value]:
    """A value and everything in it."""
    yield value
    inner: tuple[Value, ...] = ()
    match value:
        case Number() | Array():
            return
        case Group(items):
            inner = items
        case Either(_, usual, other):
            inner = usual, other
        case Lazy():
            inner = *value.aligned, *value.scattered
        case Sequence():
            inner = value.sources
        case Generator():
            inner = (value.first,)
    for item in inner:
        yield from parts(item)


def owners(value: Value) -> list[Owner]:
    if isinstance(value, Number):
        return []
    if isinstance(value, Group) and all(type(item) is Array for item in value.items):  # Often a long one.
        return [cast(Array, item).owner for item in value.items]
    return [part.owner for part in parts(value) if isinstance(part, Array | List)]


def in_words(value: Value) -> str:
    """What a message calls a value."""
    match value:
        case Number(_, dtype):
            return {"f": "a float", "c": "a complex number", "b": "a boolean"}.get(dtype.kind, "an integer")
        case Array(is_list=True):
            return "a list"
        case Array() | Lazy():
            return f"a {len(value.shape)}-D array of {value.dtype}"
        case Tuple():
            return f"a {value.python_class.__name__}" + f" of {len(value.items)}" * (value.type is not object)
        case Reference():
            return f"a {value.type.__name__}"
        case Known(known) if known is None or hasattr(known, "__name__"):
            return f"`{getattr(known, '__name__', None)}`"
        case Known(str(text)):
            return f"the string {text!r}"
        case Known(known):
            return f"an object of type {type(known).__name__}"
        case Closure():
            return f"the function `{value.code.name}`"
        case Either():
            return in_words(value.usual)
    words = {Partial: "a function", Text: "a string", Sequence: "an iterator", Stream: "a generator"}
    return words.get(type(value), f"a {type(value).__name__.lower()}")
