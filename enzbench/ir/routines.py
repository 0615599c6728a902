"""Routines: operations on whole matrices, which run in a library and have rules of their own.

A row of the table is all that the analyses know of one. `rules/routines.py` has its derivative, and
`backend/routines/` its code. In the IR its operands are its lengths, then a pointer and two strides for each
matrix, then any scale; its [element] is the type of float. In LLVM text it is a call of `symbol(...)`.

What a routine changes overlaps nothing else that it is given. A failure shows only in its result.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Op, Value
from enzbench.ir.fourier import TRANSFORMS
from enzbench.ir.types import F32, F64, Type


class Matrix(NamedTuple):
    """The element at [i, j] lies `i * down + j * across` elements after `pointer`. Any strides will do."""

    pointer: Value
    rows: Value
    columns: Value
    down: Value
    across: Value

    @classmethod
    def by_rows(cls, pointer: Value, rows: Value, columns: Value) -> "Matrix":
        return cls(pointer, rows, columns, columns, index(1))

    @property
    def T(self) -> "Matrix":
        return Matrix(self.pointer, self.columns, self.rows, self.across, self.down)

    def diagonal(self, b: Builder) -> "Matrix":
        """Of a square matrix, as a column."""
        return Matrix(self.pointer, self.rows, index(1), b.add(self.down, self.across), index(1))

    def at(self, b: Builder, i: Value, j: Value, element: Type) -> Value:
        """The address of an element."""
        return b.gep(self.pointer, b.add(b.multiply(i, self.down), b.multiply(j, self.across)), element)

    def fold(
        self, b: Builder, initial: Sequence[Value], body: Callable[..., Sequence[Value] | None]
    ) -> list[Value]:
        """Loops over its elements, by rows. `body(i, j, *carried)` returns the next carried values."""
        return b.for_(self.rows, initial, lambda i, *carried: b.for_(self.columns, carried, partial(body, i)))

    def bytes(self, b: Builder, element: Type) -> Value:
        """Of a copy without gaps."""
        return b.multiply(b.multiply(self.rows, self.columns), index(element.size))


Argument = Matrix | Value


class Parameter(NamedTuple):
    name: str
    effects: str  # As in `opcodes.py`: "reads", "writes", "reads:writes" or "adds".
    shape: tuple[str, ...]  # A letter or "1" for each axis.


@dataclass(frozen=True)
class Routine:
    matrices: tuple[Parameter, ...]
    is_scaled: bool  # It takes a last float, `s`, which carries no derivative.
    formula: str  # With `{name}` for each matrix.

    @property
    def lengths(self) -> list[str]:
        return sorted({letter for matrix in self.matrices for letter in matrix.shape} - {"1"})

    @property
    def signature(self) -> str:
        """Its row in `opcodes.py`."""
        matrices = (f"ptr:{matrix.effects} i64 i64" for matrix in self.matrices)
        return " ".join([*["i64"] * len(self.lengths), *matrices, *["T"] * self.is_scaled, "->"])


ROUTINES: dict[str, Routine] = {}
ELEMENTS: dict[str, Type] = {"f32": F32, "f64": F64}
_ONE = index(1)  # Values are compared by identity, and so are the matrices that hold them.


def _define(code: str, parameters: str, formula: str) -> None:
    found = re.findall(r"(\w+):([\w:]+)\[(\w),(\w)\]", parameters)
    matrices = tuple(Parameter(name, effects, tuple(shape)) for name, effects, *shape in found)
    ROUTINES[code] = Routine(matrices, "{s}" in formula, formula)


for _code, _transform in TRANSFORMS.items():
    _define(_code, _transform.parameters, _transform.formula)

_define("matrix_clear", "C:writes[m,n]", "{C} = 0")
_define("matrix_copy", "C:writes[m,n] A:reads[m,n]", "{C} = {A}")
_define("matrix_add", "C:adds[m,n] A:reads[m,n]", "{C} += {s}{A}")
_define("matrix_add_lower", "C:adds[n,n] A:reads[n,n]", "{C} += tril({A})")
_define("matrix_product", "C:adds[m,n] A:reads[m,k] B:reads[k,n]", "{C} += {s}{A}·{B}")
# Here each element takes its terms one by one, in order, and rounds as a loop would. `s` is 1 or -1.
_define("ordered_product", "C:adds[m,n] A:reads[m,k] B:reads[k,n]", "{C} += {s}{A}·{B}")
# Here a zero times anything is zero, even times infinity or NaN.
_define("strong_product", "C:adds[m,n] A:reads[m,k] B:reads[k,n]", "{C} += {s}{A}·{B}")

_define("lower_solve", "X:reads:writes[n,k] L:reads[n,n]", "{X} = tril({L})⁻¹·{X}")
_define("upper_solve", "X:reads:writes[n,k] U:reads[n,n]", "{X} = triu({U})⁻¹·{X}")
# `L` lies by rows, without gaps. If it is not positive definite, it gets a NaN on its diagonal.
_define("cholesky", "L:reads:writes[n,n]", "{L} = cholesky({L})")

# `LU` and `P` lie by columns, without gaps. Step i swaps row i with row `P[i]`. A singular `A` leaves a zero
# on the diagonal. The routines after it also take `A` itself, since its factors have no derivatives.
_define("lu_factor", "LU:writes[n,n] P:writes[n,1] A:reads[n,n]", "{LU}, {P} = factors({A})")
_FACTORED = "A:reads[n,n] LU:reads[n,n] P:reads[n,1]"
_define("lu_solve", f"X:reads:writes[n,k] {_FACTORED}", "{X} = {A}⁻¹·{X}")
_define("lu_solve_transposed", f"X:reads:writes[n,k] {_FACTORED}", "{X} = {A}⁻ᵀ·{X}")
# `d` is one cell, repeated with a stride of 0.
_define("log_determinant", f"d:adds[n,1] {_FACTORED}", "{d} += log|det {A}|")

# The decompositions leave NaN in `w` if they fail. `A` is symmetric for the first. Its variants read
# one triangle or the other, with NumPy's algorithm or with SciPy's, which decides the signs of the vectors.
EIGH = ("eigh", "eigh_upper", "scipy_eigh", "scipy_eigh_upper")
for _code in EIGH:
    _define(_code, "w:writes[n,1] V:writes[n,n] A:reads[n,n]", "{w}, {V} = eigh({A})")
# k is the lesser of m and n.
_define("svd", "w:writes[k,1] U:writes[m,k] V:writes[n,k] A:reads[m,n]", "{U}, {w}, {V} = svd({A})")
_define("qr", "Q:writes[m,n] R:writes[n,n] A:reads[m,n]", "{Q}, {R} = qr({A})")  # m is at least n.
# The square factors, which have no derivatives.
_define("svd_bases", "U:writes[m,m] V:writes[n,n] A:reads[m,n]", "{U}, {V} = bases({A})")
_define("qr_basis", "Q:writes[m,m] A:reads[m,n]", "{Q} = basis({A})")
# These two are given `X` and `N` ready made, and are there for their rules. `w` is all zeros.
_define("pseudo_inverse", "X:reads:writes[n,m] G:writes[n,n] A:reads[m,n]", "{X} = {A}⁺, {G} = {X}·{X}ᵀ")
_define("any_basis", "N:reads:writes[m,n] w:reads[n,1]", "{N} = any basis of the span of {N}")

# The steps of their rules. Where two of `w` are *tied* (equal but for rounding), a quotient is 0.
_define("scale_columns", "C:adds[m,n] A:reads[m,n] w:reads[n,1]", "{C} += {s}{A}·diag({w})")
_define("column_products", "w:adds[n,1] A:reads[m,n] B:reads[m,n]", "{w} += {s}diag({A}ᵀ·{B})")
_define("over_gaps", "X:reads:writes[n,n] w:reads[n,1]", "{X}[i,j] /= {w}[j] − {w}[i]")
_define("over_sums", "X:reads:writes[n,n] w:reads[n,1]", "{X}[i,j] /= {w}[j] + {w}[i]")
# For what lies outside the span of n vectors. If m is n then nothing does, and `X` becomes 0.
_define("over_values", "X:reads:writes[m,n] w:reads[n,1]", "{X}[i,j] /= {w}[j]")

# What `transforms/shadow/ties.py` asks about ties. Each count is added to the one cell `c`.
_define("count_ties", "c:adds[1,1] w:reads[n,1]", "{c} += ties in {w}")
_define("count_used_ties", "c:adds[1,1] X:reads[m,n] w:reads[n,1]", "{c} += tied nonzeros of {X}")
_define("count_skew_ties", "c:adds[1,1] X:reads[n,n] w:reads[n,1]", "{c} += tied nonzeros of {X} − {X}ᵀ")
_define("spoil_ties", "X:reads:writes[m,n] w:reads[n,1]", "tied columns of {X} = NaN")


def symbol(code: str, element: Type) -> str:
    return f"enzbench.{code}.f{8 * element.size}"


def named(name: str) -> tuple[str, Type] | None:
    """The inverse of `symbol`."""
    code, _, suffix = name.removeprefix("enzbench.").partition(".")
    known = name.startswith("enzbench.") and code in ROUTINES and suffix in ELEMENTS
    return (code, ELEMENTS[suffix]) if known else None


def flattened(code: str, arguments: Sequence[Argument]) -> list[Value]:
    """The operands for these matrices and scale. The first matrix that has a length decides it."""
    lengths: dict[str, Value] = {}
    rest: list[Value] = []
    parameters = iter(ROUTINES[code].matrices)
    for argument in arguments:
        if isinstance(argument, Matrix):
            lengths = dict(zip(next(parameters).shape, argument[1:3], strict=True)) | lengths
            rest += [argument.pointer, argument.down, argument.across]
        else:
            rest.append(argument)
    return [*(lengths[letter] for letter in ROUTINES[code].lengths), *rest]


def matrices_in(code: str, operands: Sequence[Value]) -> dict[str, Matrix]:
    """The inverse of `flattened`, by the names of the parameters. A scale is simply the last operand."""
    routine, rest = ROUTINES[code], iter(operands)
    lengths = {"1": _ONE} | {letter: next(rest) for letter in routine.lengths}
    return {
        name: Matrix(next(rest), lengths[rows], lengths[columns], next(rest), next(rest))
        for name, _, (rows, columns) in routine.matrices
    }


def parameters_of(op: Op) -> Iterator[tuple[Parameter, Matrix]]:
    return zip(ROUTINES[op.code].matrices, matrices_in(op.code, op.operands).values(), strict=True)


def run(b: Builder, code: str, element: Type, *arguments: Argument | float) -> Op:
    values = [each if isinstance(each, Matrix | Value) else constant(element, each) for each in arguments]
    return b.emit(code, flattened(code, values), element=element)
