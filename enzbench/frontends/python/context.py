"""The state of a compilation, which every part of the front end is handed as `cx`."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

from enzbench.diagnostics import CompileError, Span
from enzbench.frontends.python.lessons import Lessons
from enzbench.frontends.python.output import FunctionCode, ProgramCode
from enzbench.frontends.python.reading.source import Code
from enzbench.frontends.python.types.kinds import (
    ArrayKind,
    EitherKind,
    GroupKind,
    Kind,
    Leaf,
    ListKind,
    NumberKind,
    Slot,
)
from enzbench.frontends.python.types.shapes import INT, LONG
from enzbench.frontends.python.values.heap import Heap
from enzbench.frontends.python.values.integers import COUNT, Integers
from enzbench.frontends.python.values.model import (
    NONE,
    ONE,
    UNBOUND,
    ZERO,
    Array,
    Cell,
    Conflict,
    Either,
    Frame,
    Group,
    Keys,
    Known,
    Lazy,
    List,
    Number,
    Owner,
    Reference,
    Value,
    by_components,
    components,
    in_words,
    owners,
)
from enzbench.frontends.python.values.widening import Widenings, Write
from enzbench.frontends.signature import Capture
from enzbench.ir import core as ir
from enzbench.ir.cfg import Block
from enzbench.ir.failure import RAISE, Site
from enzbench.ir.options import Options
from enzbench.ir.types import I64, PTR


class PathEnded(Exception):
    """The path being compiled has returned, raised or jumped, so nothing follows on it."""


class StartAgain(Exception):
    """Something was learnt about a value that code compiled earlier did not know."""


class WantsLayouts(Exception):
    """The program would gain from knowing how its arguments lie in memory."""


class NeedsArray(CompileError):
    """A list is used as only an array can be, so Python would raise."""


class NeedsConstant(CompileError):
    """A key or the like must be known when compiling. It may be, if a loop is unrolled or integers fixed."""


@dataclass
class Unit:
    """One attempt at a program."""

    options: Options
    lessons: Lessons
    program: ProgramCode = field(default_factory=ProgramCode)
    heap: Heap = field(default_factory=Heap)
    widenings: Widenings = field(default_factory=Widenings)
    functions: dict[tuple[Hashable, ...], Any] = field(
        default_factory=dict
    )  # By function and kinds of arguments.
    foreign: dict[Any, Any] = field(default_factory=dict)  # Programs in other languages, to be linked.
    guessed: set[Cell] = field(default_factory=set)  # Lists that were read before their kind was known.
    inner_transforms: int = 0  # How many of them the code that is being compiled lies in.
    has_floated_counts: bool = False  # An inner transform took integers beside floats for floats.
    has_rolled_arrays: bool = False  # A loop over many arrays has one body for all.
    changes_arguments: bool = False  # It relies on the objects that it is given being different ones.
    outdated: bool = False  # A lesson came too late for some of the code.


class Context(ABC):
    """One LLVM function in the making. Library functions and lambdas are compiled into it, in place."""

    def __init__(self, unit: Unit, code: FunctionCode, identity: Hashable) -> None:
        self.unit, self.code = unit, code
        self.checks = unit.options.checks
        self.ints = Integers(code)
        self.frames: list[Frame] = []
        self.borrowed: list[Owner] = []  # The caller's.
        self.captured: dict[Capture, Value] = {}
        self.hidden: dict[Capture, list[Leaf]] = {}  # The parameters that they arrive in.
        self.path: tuple[Hashable, ...] = (identity,)  # Tells apart the times that a node is compiled.
        self.loop_kinds: dict[Hashable, dict[str, Kind]] = {}
        self.resized: set[tuple[Hashable, str]] = set()  # Loops, each with an array whose shape it changes.
        # For each loop, the fields that it changes, and the variables that hold ever new objects.
        self.loop_objects: dict[Hashable, tuple[set[str], set[str]]] = {}
        self.loop_depth = 0
        self.counters: dict[ir.Value, Hashable] = {}  # Of the loops that could be unrolled.
        self.in_index: Frame | None = None  # The frame that is evaluating a subscript.
        self.undo: list[Callable[[], object]] = []
        self.written: list[Owner] = []  # Of the arrays that it writes to.
        self.quoted: list[float] | None = None  # While an element is priced: the costs of what it names.

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def call(self, function: Value, args: Sequence[Value], keywords: Mapping[str, Value] = ...) -> Value: ...

    @abstractmethod
    def may_write(self, node: ast.expr) -> bool:
        """Whether evaluating it may change an array."""

    def apply(self, function: object, *args: Value) -> Value:
        """Calls what the library has for a function of Python or NumPy, or under a name."""
        return self.call(Known(function), args)

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def in_library(self) -> bool:
        return self.frame.code.file.is_library

    @property
    def user_code(self) -> Code:
        """The innermost function that is not the library's."""
        return next(frame.code for frame in reversed(self.frames) if not frame.code.file.is_library)

    @property
    def span(self) -> Span:
        file, node = self.code.place
        return file.span(node)

    @contextmanager
    def within(self, step: Hashable) -> Iterator[None]:
        outer, self.path = self.path, (*self.path, step)
        try:
            yield
        finally:
            self.path = outer

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Code and errors belong to this node; those of the library belong to the user's call."""
        outer, file = self.code.place, self.frame.code.file
        if not file.is_library:
            self.code.place = file, node
        try:
            yield
        finally:
            self.code.place = outer

    def refusal(self, message: str, hint: str) -> CompileError:
        return CompileError(message, self.span, hint)

    def needs_constant(self, message: str, hint: str) -> NeedsConstant:
        return NeedsConstant(message, self.span, hint)

    def needs_array(self, message: str) -> NeedsArray:
        return NeedsArray(message, self.span, "convert the list with np.array(...)")

    def note_write(self, owner: Owner, *, has_fractions: bool = False) -> None:
        self.written.append(owner)
        self.unit.widenings.writes.append(Write(owner, has_fractions))

    def fail(self, error: str, message: str, a: Number = ZERO, b: Number = ZERO, hint: str = "") -> NoReturn:
        """Raises at run time. "{0}" and "{1}" in the message stand for the two integers."""
        site = self.unit.program.string(Site.at(self.span, error, message, hint).encode())
        self.code.external(RAISE.name, [site, a.ref, b.ref], attrs=RAISE.attrs)
        self.code.unreachable()
        raise PathEnded

    def require(
        self, condition: Number, error: str, message: str, a: Number = ZERO, b: Number = ZERO, hint: str = ""
    ) -> None:
        if condition.const:
            return
        ok, failed = self.code.fork(condition.ref, "ok", "raise")
        self.code.start(failed)
        try:
            self.fail(error, message, a, b, hint)
        except PathEnded:
            self.code.start(ok)

    def definite(self, value: Value) -> Value:
        """The usual alternative of a value; with any other one the program raises."""
        while isinstance(value, Either):
            usual = in_words(value.usual)
            if value.other == NONE:
                message, hint = f"this is None, where {usual} is needed", "test it with `is None` first"
            else:
                message = f"this is still a number, where {usual} is needed"
                is_array = isinstance(value.usual, Array)
                hint = f"start the variable as {'an array, such as np.zeros(n)' if is_array else usual}"
            self.require(value.is_usual, "TypeError", message, hint=hint)
            value = value.usual
        return value

    def bound(self, value: Value, name: str) -> Value:
        message, hint = f"`{name}` is read before it has a value", "assign to it on every path to here"
        if value == UNBOUND:
            self.fail("UnboundLocalError", message, hint=hint)
        if isinstance(value, Either) and value.other == UNBOUND:
            self.require(value.is_usual, "UnboundLocalError", message, hint=hint)
            return value.usual
        return value

    def kind_of(self, value: Value) -> Kind:
        match value:
            case Number(_, dtype, weak, const):
                natural = dtype == INT and self.ints.lowest(value) >= 0
                return NumberKind(dtype, weak, natural, None if dtype.kind == "f" else const, value.marks)
            case Array():
                shape = tuple(n.const for n in value.shape)
                lists = value.is_list, value.may_be_list, value.is_global
                return ArrayKind(value.dtype, shape, value.strides is None, *lists, self._least(value))
            case Lazy():
                return ArrayKind(value.dtype, tuple(n.const for n in value.shape), least=self._least(value))
            case Group(items):
                return GroupKind(value.without_items(), tuple(map(self.kind_of, items)))
            case List():
                return ListKind(value.cell.root, value.is_variable)
            case Either():
                return EitherKind(self.kind_of(value.usual), self.kind_of(value.other))
            case Known() | Reference() | Keys() | Conflict():
                return value
        raise self.refusal(
            f"{in_words(value)} cannot be kept or passed on", "wrap it in list(...), or loop over it here"
        )

    def _least(self, array: Array | Lazy) -> tuple[int, ...]:
        """Rounded down, so that there are few kinds."""
        lowest = map(self.ints.lowest, array.shape)
        least = tuple(LONG if n >= LONG else 2 if n >= 2 else 0 for n in lowest)
        return least if any(least) else ()

    def leaf(self, slot: Slot, ref: ir.Value) -> Leaf:
        """Takes note of a new register: a parameter, a phi or a result."""
        if slot.is_owner:
            return Owner(ref, is_list=slot.role == "list owner")
        if slot.role == "length":
            self.ints.length(ref, slot.least)
        elif slot.role == "natural":
            self.ints.note(ref, 0)
        return ref

    def allocate(self, size: Number, *, zeroed: bool = False, is_list: bool = False) -> Owner:
        callee, arguments = ("calloc", [ONE.ref, size.ref]) if zeroed else ("malloc", [size.ref])
        owner = Owner(self.code.external(callee, arguments, [PTR])[0], fresh=True, is_list=is_list)
        self.frame.loose.append(owner)
        return owner

    def release(self, since: int = 0, keeping: Value = NONE) -> None:
        """Frees what this frame has let go of, unless something still holds it."""
        dropped = self.frame.loose[since:]
        del self.frame.loose[since:]
        if dropped:
            held = [*self.borrowed, *owners(keeping)]
            for frame in self.frames:
                held += frame.loose
                for value in (*frame.variables.values(), *frame.pinned):
                    held += owners(value)
            self.unit.heap.release(self.code, dropped, held)

    def mark(self) -> Callable[[], None]:
        """A function that takes back everything compiled from now on."""
        take_back, frame, done = self.code.mark(), self.frame, len(self.undo)
        variables, pinned, loose = dict(frame.variables), frame.pinned, list(frame.loose)

        def rewind() -> None:
            take_back()
            frame.variables, frame.pinned, frame.loose = dict(variables), pinned, list(loose)
            while len(self.undo) > done:
                self.undo.pop()()

        return rewind

    def fold(
        self,
        count: Number,
        totals: tuple[Number, ...],
        body: Callable[[Number, tuple[Number, ...]], tuple[Number, ...]],
    ) -> tuple[Number, ...]:
        """A counted loop that changes no variables. `body` gives the next totals, of the same types."""
        code, i = self.code, self.ints.note(ir.Value(I64, "i"), 0, COUNT, below=count)

        def phi(n: Number) -> Number:
            return Number(ir.Value(n.ref.type, "total"), n.dtype, n.weak)

        def refs(numbers: tuple[Number, ...]) -> list[ir.Value]:
            return [part.ref for n in numbers for part in components(n)]

        carried = tuple(by_components(phi, n) for n in totals)
        header = Block("each", [i.ref, *refs(carried)])
        code.jump(header, ZERO.ref, *refs(totals))
        code.start(header)
        inside, after = code.fork(code.compare("slt", i.ref, count.ref, "more"), "each.body", "each.end")
        code.start(inside)
        since = len(self.frame.loose)
        following = body(i, carried)
        self.release(since)
        step = code.op("add", i.ref, ONE.ref, name="i.next", flags=("nuw", "nsw"))
        code.jump(header, step, *refs(following))
        code.start(after)
        return carried
