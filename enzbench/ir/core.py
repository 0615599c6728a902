"""Values, operations, regions, functions and modules.

The IR is SSA with nested regions in place of a control-flow graph. A value is visible after its
definition, in its own region and in those nested there. `opcodes.py` lists the operations.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import count
from typing import Any, NamedTuple

from enzbench.diagnostics import Span
from enzbench.ir.history import Point
from enzbench.ir.types import Type
from enzbench.ir.variables import Scope, Version


class Role(Enum):
    """Why an operation is in a generated function."""

    PRIMAL = "primal"
    TANGENT = "tangent"
    ADJOINT = "adjoint"
    SHADOW = "shadow"  # Allocates or addresses shadow memory.
    TAPE_WRITE = "tape write"
    TAPE_READ = "tape read"
    RECOMPUTED = "recomputed"
    CHECK = "check"
    MASK = "mask"


@dataclass(frozen=True)
class Origin:
    """Where an operation comes from. Views read this; nothing is worked out again for display."""

    span: Span | None = None
    role: Role = Role.PRIMAL
    primal: Op | None = None  # The operation, in the transform's input, that this one serves.
    note: str = ""  # The rule as mathematics, or the reason for a decision.
    scope: Scope | None = field(default=None, compare=False)  # That of `span`, for what the reader made.
    point: Point | None = field(default=None, compare=False)  # Its place among the source's assignments.

    @property
    def calls(self) -> list[Span]:
        """The inlined calls that it lies in, from the innermost outwards."""
        return [scope.call for scope in self.scope.outwards() if scope.call] if self.scope else []

    def noting(self, note: str) -> Origin:
        return replace(self, note=note)


@dataclass(eq=False, slots=True)
class Value:
    """An operation's result or a region's parameter. Values are compared by identity."""

    type: Type
    name: str = ""  # Need not be unique: the writer sees to that.
    op: Op | None = field(default=None, repr=False)  # None for a parameter.
    variable: str = ""  # The source variable that holds this value, if any. It may be a `Version`.
    # Orders values in the same way in every run, as their addresses would not.
    serial: int = field(default_factory=count().__next__, repr=False, kw_only=True)

    def version(self) -> Version:
        """Its `variable`, made distinct from that of every other value if it is not yet."""
        if not isinstance(self.variable, Version):
            self.variable = Version(self.variable)
        return self.variable


@dataclass(eq=False, slots=True)
class Constant(Value):
    """A number, None for undefined, bytes for a string, or a tuple of elements.

    Integers are signed, except that an i1 is 0 or 1. For any type, 0 is all zero bits; for a
    vector type, one number fills every lane.
    """

    value: int | float | bytes | tuple[Value, ...] | None = None


@dataclass(eq=False, slots=True)
class Symbol(Value):
    """The address of the global or function called `name`, plus `offset` bytes. Equal ones are one."""

    offset: int = 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symbol) and (self.name, self.offset) == (other.name, other.offset)

    def __hash__(self) -> int:
        return hash((self.name, self.offset))


class Carried(NamedTuple):
    """One value's way round a loop."""

    initial: Value
    param: Value
    next: Value
    result: Value


@dataclass(eq=False, slots=True)
class Op:
    code: str
    operands: list[Value]
    results: list[Value]
    origin: Origin = field(repr=False)
    attrs: dict[str, Any] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        for result in self.results:
            result.op = self

    @property
    def result(self) -> Value:
        (result,) = self.results
        return result

    @property
    def body(self) -> Region:
        (body,) = self.regions
        return body

    @property
    def carried(self) -> list[Carried]:
        """What a `for` or `while` carries, without the count, the counter and the test."""
        counted = int(self.code == "for")
        columns = self.operands[counted:], self.body.params[counted:], self.body.yields[1 - counted :]
        return list(map(Carried, *columns, self.results))

    @property
    def counter(self) -> Value:
        assert self.code == "for"
        return self.body.params[0]

    def set_carried(self, carried: Sequence[Carried]) -> None:
        counted = int(self.code == "for")
        self.operands[counted:] = [column.initial for column in carried]
        self.body.params[counted:] = [column.param for column in carried]
        self.body.yields[1 - counted :] = [column.next for column in carried]
        self.results = [column.result for column in carried]
        for result in self.results:
            result.op = self

    def walk(self) -> Iterator[Op]:
        yield self
        for region in self.regions:
            yield from region.walk()

    def derive(self, role: Role, note: str = "") -> Origin:
        """The origin of an operation that a transform generates for this one."""
        return Origin(self.origin.span, role, self, note)


@dataclass(eq=False, slots=True)
class Region:
    params: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)
    label: str = ""  # The name of its first block in LLVM text.

    def walk(self) -> Iterator[Op]:
        """Every operation inside, each before those nested in it."""
        pending = self.ops[::-1]
        while pending:
            op = pending.pop()
            yield op
            for region in reversed(op.regions):
                pending += reversed(region.ops)

    def regions(self) -> list[Region]:
        """This one, and every one inside."""
        return [self, *(region for op in self.walk() for region in op.regions)]

    @property
    def never_ends(self) -> bool:
        """Whether it can only raise or abort."""
        return bool(self.ops) and self.ops[-1].code == "unreachable"


@dataclass(eq=False)
class Function:
    """A body that takes the parameters and yields the results, of which there may be several."""

    name: str
    body: Region
    span: Span | None = None
    attrs: set[str] = field(default_factory=set)  # "noinline", "alwaysinline".
    noalias: set[int] = field(default_factory=set)  # Parameters that overlap no other.
    source_name: str = ""  # What the user calls it, where `name` is mangled.

    @property
    def params(self) -> list[Value]:
        return self.body.params

    @property
    def result_types(self) -> list[Type]:
        return [value.type for value in self.body.yields]


@dataclass(frozen=True)
class Declaration:
    """A function with no body here. It keeps the C ABI's types."""

    name: str
    params: tuple[Type, ...]
    results: tuple[Type, ...]  # At most one.
    variadic: bool = False
    attrs: frozenset[str] = frozenset()  # "noreturn", "readnone", "readonly".


@dataclass(frozen=True)
class Global:
    name: str
    type: Type
    initializer: Value | None  # None if it is defined elsewhere.
    constant: bool = False
    align: int = 16


@dataclass(frozen=True)
class CustomRule:
    """A user's derivative of a function, as names of functions in the same module.

    "Doubled" parameters are the function's own, each followed by its shadow if it has one. A pointer
    that is constant at some call is passed as its own shadow.
    """

    # parameters -> the partial derivative of the one result by each float parameter. Serves every mode.
    partials: str | None = None
    # floats and pointers doubled -> the results, then the shadow of each float or pointer result
    forward: str | None = None
    # pointers doubled -> a tape pointer, the results, then the shadow of each pointer result
    augmented: str | None = None
    # pointers doubled, each float result's adjoint, the tape -> each float parameter's adjoint
    reverse: str | None = None


@dataclass(eq=False)
class Module:
    """A whole program. Transforms leave their input alone and return a new module."""

    functions: dict[str, Function] = field(default_factory=dict)
    declarations: dict[str, Declaration] = field(default_factory=dict)
    globals: dict[str, Global] = field(default_factory=dict)
    rules: dict[str, CustomRule] = field(default_factory=dict)
    inactive: set[str] = field(default_factory=set)  # Functions and globals that the user marked so.
    shadows: dict[str, str] = field(default_factory=dict)  # Shadows that the user gave to globals.

    def copy(self) -> Module:
        """New tables that share the functions, ready for some to be added or replaced."""
        return Module(**{name: table.copy() for name, table in vars(self).items()})

    def unused_name(self, wanted: str) -> str:
        name, suffix = wanted, 0
        while name in self.functions or name in self.declarations or name in self.globals:
            suffix += 1
            name = f"{wanted}.{suffix}"
        return name
