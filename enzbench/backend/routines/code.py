"""What the bodies of routines are written with."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from functools import partial, reduce
from typing import NamedTuple

from enzbench.backend.routines.scipy_blas import GET_THREADS, SET_THREADS, has_own_threads
from enzbench.ir.builder import Builder, constant, index, number_in, twin
from enzbench.ir.core import Origin, Region, Symbol, Value
from enzbench.ir.routines import ROUTINES, Argument, Matrix, matrices_in, run, symbol
from enzbench.ir.types import F64, I8, I32, I64, PTR, Type

ZERO, ONE = index(0), index(1)
_LARGEST_INT = index(2**31 - 1)  # The library counts in 32 bits.
_WORTH_THREADS = index(2**28)  # Multiplications: those of two matrices of 645 rows.
_PLAIN = ("no_vectorize", "no_unroll")  # Quickest to compile, and for a few elements quickest to run.

Body = Callable[..., None]
Action = Callable[[], object]
BODIES: dict[str, Body] = {}


def body(code: str) -> Callable[[Body], Body]:
    """The function takes a `Code`, the routine's matrices and any scale."""
    return lambda function: BODIES.setdefault(code, function)


class Blas(Enum):
    SCIPY = auto()
    STANDARD = auto()  # Whichever an exported object is linked with.
    NONE = auto()  # Products of any size run in our own loops.


class Wanted(NamedTuple):
    """A function that is called, and how to build it."""

    name: str
    element: Type
    params: list[Value]
    build: Callable[["Code"], None]


def wanted_routine(code: str, element: Type) -> Wanted:
    routine = ROUTINES[code]
    params = [Value(I64, letter) for letter in routine.lengths]
    for name, _, _ in routine.matrices:
        params += [Value(PTR, name), Value(I64, f"{name}.down"), Value(I64, f"{name}.across")]
    scale = [Value(element, "scale")] * routine.is_scaled
    arguments = [*matrices_in(code, params).values(), *scale]
    return Wanted(symbol(code, element), element, params + scale, lambda b: BODIES[code](b, *arguments))


def _flat(arguments: Sequence[Argument]) -> list[Value]:
    return [value for each in arguments for value in (each if isinstance(each, Matrix) else [each])]


class Code(Builder):
    def __init__(self, function: Wanted, blas: Blas) -> None:
        super().__init__(Region(function.params), Origin())
        self.element, self.blas = function.element, blas
        self.wanted: list[Wanted] = []
        self.library: set[str] = set()  # The functions of BLAS, LAPACK and the FFT that it calls.
        self.data: set[str] = set()  # The variables of theirs that it points to.
        function.build(self)

    def run(self, code: str, *arguments: Argument | float) -> None:
        run(self, code, self.element, *arguments)
        self.wanted.append(wanted_routine(code, self.element))

    def invoke(self, helper: Body, *arguments: Argument) -> None:
        """As `helper(self, *arguments)`, but through a function that is compiled once."""
        own = [Matrix(*map(twin, each)) if isinstance(each, Matrix) else twin(each) for each in arguments]
        name = symbol(helper.__name__, self.element)
        self.call(name, _flat(arguments), [])
        self.wanted.append(Wanted(name, self.element, _flat(own), lambda b: helper(b, *own)))

    def number(self, value: float) -> Value:
        return constant(self.element, value)

    def get(self, matrix: Matrix, i: Value, j: Value) -> Value:
        return self.load(matrix.at(self, i, j, self.element), self.element)

    def set(self, matrix: Matrix, i: Value, j: Value, value: Value) -> None:
        self.store(value, matrix.at(self, i, j, self.element))

    def increase(self, matrix: Matrix, i: Value, j: Value, amount: Value) -> None:
        self.set(matrix, i, j, self.op("fadd", self.get(matrix, i, j), amount))

    def each(self, count: Value, action: Callable[[Value], object], start: Value = ZERO) -> None:
        """For i in range(start, count)."""

        def iteration(i: Value) -> None:
            action(self.add(start, i))

        self.for_(self.op("sub", count, start), [], iteration, hints=_PLAIN)

    def fold(self, count: Value, initial: Value, combine: Callable[[Value, Value], Value]) -> Value:
        """`combine` takes the value so far, and i. A constant count is unrolled."""
        if (known := number_in(count)) is not None:
            return reduce(combine, map(index, range(int(known))), initial)
        return self.for_(count, [initial], lambda i, so_far: [combine(so_far, i)], hints=_PLAIN)[0]

    def dot(self, count: Value, left: Callable[[Value], Value], right: Callable[[Value], Value]) -> Value:
        return self.fold(
            count, self.number(0), lambda total, i: self.op("fadd", total, self.op("fmul", left(i), right(i)))
        )

    def cases(self, *cases: tuple[Value, Action], otherwise: Action = lambda: None) -> None:
        """Runs the first whose condition holds."""

        def perform(action: Action) -> None:
            action()

        if not cases:
            perform(otherwise)
            return
        (condition, action), *rest = cases
        self.if_(condition, lambda: perform(action), lambda: self.cases(*rest, otherwise=otherwise))

    def all(self, *conditions: Value) -> Value:
        return reduce(partial(self.op, "and"), conditions)

    def any(self, *conditions: Value) -> Value:
        return reduce(partial(self.op, "or"), conditions)

    def negated(self, condition: Value) -> Value:
        return self.op("xor", condition, constant(condition.type, 1))

    def is_one(self, length: Value) -> Value:
        return self.compare("eq", length, ONE)

    def suits_loops(self, most: int, *lengths: Value) -> Value:
        """Whether their product is at most `most`, or one of them is too much for the library."""
        work = reduce(partial(self.op, "mul"), lengths)  # If it wraps, no machine could do the work anyway.
        return self.any(
            self.compare("ule", work, index(most)), self.compare("ugt", self.any(*lengths), _LARGEST_INT)
        )

    def either(self, condition: Value, then: Matrix, otherwise: Matrix) -> Matrix:
        return Matrix(*(self.select(condition, *pair) for pair in zip(then, otherwise, strict=True)))

    def lies_by_columns(self, matrix: Matrix) -> Value:
        """Whether the library can take it as it is, with `leading(matrix)` between its columns."""
        leading = self.leading(matrix)
        return self.all(
            self.any(self.is_one(matrix.down), self.is_one(matrix.rows)),
            self.compare("sge", leading, matrix.rows),
            self.compare("sle", leading, _LARGEST_INT),
        )

    def leading(self, matrix: Matrix) -> Value:
        return self.select(self.is_one(matrix.columns), matrix.rows, matrix.across)

    def is_scattered(self, matrix: Matrix) -> Value:
        """Whether the library can take neither it nor its transpose."""
        return self.negated(self.any(self.lies_by_columns(matrix), self.lies_by_columns(matrix.T)))

    def stored(self, matrix: Matrix) -> tuple[Matrix, Value]:
        """The matrix that the library sees, and whether that is the transpose."""
        is_transposed = self.negated(self.lies_by_columns(matrix))
        return self.either(is_transposed, matrix.T, matrix), is_transposed

    def letter(self, condition: Value, choices: str) -> Value:
        """The first letter if the condition holds, and otherwise the second."""
        return self.select(condition, constant(I8, ord(choices[0])), constant(I8, ord(choices[1])))

    def with_scratch(self, like: Matrix, action: Callable[[Matrix], object], *, zeroed: bool = False) -> None:
        block = self.op("malloc", like.bytes(self, self.element), type=PTR, zeroed=zeroed)
        action(Matrix.by_rows(block, like.rows, like.columns))
        self.emit("free", [block])

    def with_copy(self, matrix: Matrix, action: Callable[[Matrix], object]) -> None:
        """Gathers a scattered matrix, for as long as `action` takes."""

        def gathered(copy: Matrix) -> None:
            self.run("matrix_copy", copy, matrix)
            action(copy)

        self.with_scratch(matrix, gathered)

    def fortran(self, stem: str, *arguments: Argument | str, work: Sequence[Value]) -> None:
        """Calls `gemm`, say, for our type of float. A matrix is its address and its leading dimension.

        It takes about as many multiplications as the product of `work`.
        """
        values: list[Value] = []
        for each in arguments:
            if isinstance(each, Matrix):
                values += [each.pointer, self.leading(each)]
            else:
                values.append(constant(I8, ord(each)) if isinstance(each, str) else each)
        name = f"{'d' if self.element == F64 else 's'}{stem}_"
        references = list(map(self._by_reference, values))
        if self.blas is Blas.STANDARD:  # Fortran takes the length of each string last.
            references += [ONE for value in values if value.type == I8]
        with self.in_library(), self._threads_for(reduce(self.multiply, work)):
            self.call_library(name, references)

    @contextmanager
    def in_library(self) -> Iterator[None]:
        """An interrupt waits for the end of this."""
        thread = self.call("enzbench_enter_library", [], [PTR])
        yield
        self.call("enzbench_leave_library", thread, [])

    @contextmanager
    def _threads_for(self, multiplications: Value) -> Iterator[None]:
        """Keeps a short call to one thread. Waiting for another can take fifty times as long as the work."""
        if self.blas is not Blas.SCIPY or not has_own_threads():
            yield
            return
        (usual,), one = self.call_library(GET_THREADS, [], I32), constant(I32, 1)
        is_limited = self.all(
            self.compare("sgt", usual, one), self.compare("slt", multiplications, _WORTH_THREADS)
        )
        self.cases((is_limited, lambda: self.call_library(SET_THREADS, [one])))
        yield
        self.cases((is_limited, lambda: self.call_library(SET_THREADS, [usual])))

    def call_library(self, name: str, arguments: Sequence[Value], *results: Type) -> list[Value]:
        self.library.add(name)
        return self.call(name, arguments, results)

    def library_data(self, name: str) -> Value:
        self.data.add(name)
        return Symbol(PTR, name)

    def cell(self, type: Type) -> Value:
        return self.op("alloca", ONE, type=PTR, element=type)

    def _by_reference(self, value: Value) -> Value:
        if value.type == PTR:
            return value
        value = self.cast("trunc", value, I32) if value.type == I64 else value
        cell = self.cell(value.type)
        self.store(value, cell)
        return cell
