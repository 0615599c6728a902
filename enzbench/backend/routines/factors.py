"""Factorisations, and the solves that use them."""

import math

from enzbench.backend.routines.code import ONE, ZERO, Code, body
from enzbench.ir.builder import constant
from enzbench.ir.core import Value
from enzbench.ir.routines import Matrix
from enzbench.ir.types import I1, I32, I64

# Up to here, a call of the library costs more than the work.
_FEW_STEPS = 600  # The entries of a triangle's square, times the right-hand sides.
_FEW_ROWS = 16

_NO, _YES = constant(I1, 0), constant(I1, 1)


def _backwards(b: Code, count: Value, i: Value) -> Value:
    return b.op("sub", b.op("sub", count, ONE), i)


def _substitute(b: Code, x: Matrix, a: Matrix, is_upper: Value, is_unit: Value) -> None:
    """Solves with one triangle of `a`. If `is_unit`, its diagonal is taken to be ones."""

    def row(step: Value) -> Value:
        return b.select(is_upper, _backwards(b, x.rows, step), step)

    def unknown(step: Value, column: Value) -> None:
        i = row(step)
        known = b.dot(step, lambda k: b.get(a, i, row(k)), lambda k: b.get(x, row(k), column))
        rest = b.op("fsub", b.get(x, i, column), known)
        b.set(x, i, column, b.op("fdiv", rest, b.select(is_unit, b.number(1), b.get(a, i, i))))

    def in_loops() -> None:
        b.each(x.rows, lambda step: b.each(x.columns, lambda column: unknown(step, column)))

    b.cases(
        (b.suits_loops(_FEW_STEPS, x.rows, x.rows, x.columns), in_loops),
        otherwise=lambda: b.invoke(_large_substitute, x, a, is_upper, is_unit),
    )


def _large_substitute(b: Code, x: Matrix, a: Matrix, is_upper: Value, is_unit: Value) -> None:
    def again(x: Matrix, a: Matrix) -> None:
        b.invoke(_large_substitute, x, a, is_upper, is_unit)

    def through(copy: Matrix) -> None:
        again(copy, a)
        b.run("matrix_copy", x, copy)

    def vector() -> None:
        b.fortran("trsv", triangle, b.letter(flips_a, "TN"), diagonal, x.rows, seen_a, x.T, work=work)

    def matrix() -> None:
        """If X lies by rows, Xᵀ is multiplied by A⁻ᵀ from the right."""
        seen_x, flips_x = b.stored(x)
        letters = b.letter(flips_x, "RL"), triangle, b.letter(b.op("xor", flips_a, flips_x), "TN"), diagonal
        b.fortran("trsm", *letters, seen_x.rows, seen_x.columns, b.number(1), seen_a, seen_x, work=work)

    (seen_a, flips_a), work = b.stored(a), (x.rows, x.rows, x.columns)
    triangle, diagonal = b.letter(b.op("xor", is_upper, flips_a), "UL"), b.letter(is_unit, "UN")
    b.cases(
        (b.is_scattered(x), lambda: b.with_copy(x, through)),
        (b.is_scattered(a), lambda: b.with_copy(a, lambda copy: again(x, copy))),
        (b.is_one(x.columns), vector),
        otherwise=matrix,
    )


@body("lower_solve")
def _lower_solve(b: Code, x: Matrix, a: Matrix, is_unit: Value = _NO) -> None:
    b.invoke(_substitute, x, a, _NO, is_unit)


@body("upper_solve")
def _upper_solve(b: Code, x: Matrix, a: Matrix, is_unit: Value = _NO) -> None:
    b.invoke(_substitute, x, a, _YES, is_unit)


def _swap_rows(b: Code, x: Matrix, i: Value, k: Value) -> None:
    def swap(j: Value) -> None:
        one, other = b.get(x, i, j), b.get(x, k, j)
        b.set(x, i, j, other)
        b.set(x, k, j, one)

    b.cases((b.compare("ne", i, k), lambda: b.each(x.columns, swap)))


def _pivot(b: Code, x: Matrix, pivots: Matrix, i: Value) -> None:
    _swap_rows(b, x, i, b.cast("fptosi", b.get(pivots, i, ZERO), I64))


@body("lu_solve")
def _lu_solve(b: Code, x: Matrix, a: Matrix, lu: Matrix, pivots: Matrix) -> None:
    b.each(x.rows, lambda i: _pivot(b, x, pivots, i))
    _lower_solve(b, x, lu, is_unit=_YES)
    _upper_solve(b, x, lu)


@body("lu_solve_transposed")
def _lu_solve_transposed(b: Code, x: Matrix, a: Matrix, lu: Matrix, pivots: Matrix) -> None:
    _lower_solve(b, x, lu.T)
    _upper_solve(b, x, lu.T, is_unit=_YES)
    b.each(x.rows, lambda i: _pivot(b, x, pivots, _backwards(b, x.rows, i)))


@body("lu_factor")
def _lu_factor(b: Code, lu: Matrix, pivots: Matrix, a: Matrix) -> None:
    def in_lapack() -> None:
        b.fortran("getrf", lu.rows, lu.rows, lu, pivots.pointer, b.cell(I32), work=[lu.rows] * 3)
        # It has left 32-bit row numbers, counted from 1. A float may be wider, so the last comes first.
        b.each(lu.rows, lambda i: convert(_backwards(b, lu.rows, i)))

    def convert(i: Value) -> None:
        row = b.op("sub", b.load(b.gep(pivots.pointer, i, I32), I32), constant(I32, 1))
        b.set(pivots, i, ZERO, b.cast("sitofp", row, b.element))

    b.run("matrix_copy", lu, a)
    b.cases(
        (b.suits_loops(_FEW_ROWS, lu.rows), lambda: b.each(lu.rows, lambda k: _eliminate(b, lu, pivots, k))),
        otherwise=in_lapack,
    )


def _eliminate(b: Code, lu: Matrix, pivots: Matrix, k: Value) -> None:
    """One column of Gaussian elimination with partial pivoting."""
    below = b.add(k, ONE)

    def size(i: Value) -> Value:
        return b.op("math", b.get(lu, i, k), function="fabs")

    def larger(best: Value, offset: Value) -> Value:
        i = b.add(below, offset)
        return b.select(b.compare("ogt", size(i), size(best)), i, best)

    def reduce(i: Value) -> None:
        factor = b.op("fdiv", b.get(lu, i, k), pivot)
        b.set(lu, i, k, factor)
        minus = b.op("fneg", factor)
        b.each(lu.rows, lambda j: b.increase(lu, i, j, b.op("fmul", minus, b.get(lu, k, j))), below)

    row = b.fold(b.op("sub", lu.rows, below), k, larger)
    b.set(pivots, k, ZERO, b.cast("sitofp", row, b.element))
    _swap_rows(b, lu, k, row)
    pivot = b.get(lu, k, k)
    b.cases((b.compare("une", pivot, b.number(0)), lambda: b.each(lu.rows, reduce, below)))


@body("log_determinant")
def _log_determinant(b: Code, total: Matrix, a: Matrix, lu: Matrix, pivots: Matrix) -> None:
    def add(i: Value) -> None:
        b.increase(
            total, i, ZERO, b.op("math", b.op("math", b.get(lu, i, i), function="fabs"), function="log")
        )

    b.each(lu.rows, add)


@body("cholesky")
def _cholesky(b: Code, low: Matrix) -> None:
    nan = b.number(math.nan)

    def entry(i: Value, j: Value) -> None:
        rest = b.op(
            "fsub", b.get(low, i, j), b.dot(j, lambda k: b.get(low, i, k), lambda k: b.get(low, j, k))
        )

        def root() -> list[Value]:
            return [b.select(b.compare("ogt", rest, b.number(0)), b.op("math", rest, function="sqrt"), nan)]

        b.set(low, i, j, *b.if_(b.compare("eq", i, j), root, lambda: [b.op("fdiv", rest, b.get(low, j, j))]))

    def in_loops() -> None:
        b.each(low.rows, lambda i: b.each(b.add(i, ONE), lambda j: entry(i, j)))

    def in_lapack() -> None:
        status = b.cell(I32)
        b.fortran("potrf", "U", low.rows, low.T, status, work=[low.rows] * 3)
        b.cases((b.compare("ne", b.load(status, I32), constant(I32, 0)), lambda: b.set(low, ZERO, ZERO, nan)))

    b.cases((b.suits_loops(_FEW_ROWS, low.rows), in_loops), otherwise=in_lapack)
    b.each(low.rows, lambda i: b.each(low.rows, lambda j: b.set(low, i, j, b.number(0)), b.add(i, ONE)))
