"""The steps in the rules of the decompositions: scaled columns, quotients by gaps, and tests for ties."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from enzbench.backend.routines.code import ONE, ZERO, Code, body
from enzbench.ir.core import Value
from enzbench.ir.routines import Matrix

# Of n values that should be equal, LAPACK's differ by less than 16 + 4√n roundings of the largest.
_ROUNDINGS, _PER_ROOT = 16, 4

Pair = Callable[[Value, Value], Value]


def _for_cells(b: Code, x: Matrix, action: Callable[[Value, Value], object]) -> None:
    b.each(x.rows, lambda i: b.each(x.columns, lambda j: action(i, j)))


@body("scale_columns")
def _scale_columns(b: Code, c: Matrix, a: Matrix, w: Matrix, scale: Value) -> None:
    def add(i: Value, j: Value) -> None:
        b.increase(c, i, j, b.op("fmul", b.get(a, i, j), b.op("fmul", scale, b.get(w, j, ZERO))))

    _for_cells(b, c, add)


@body("column_products")
def _column_products(b: Code, w: Matrix, left: Matrix, right: Matrix, scale: Value) -> None:
    def add(j: Value) -> None:
        product = b.dot(left.rows, lambda i: b.get(left, i, j), lambda i: b.get(right, i, j))
        b.increase(w, j, ZERO, b.op("fmul", scale, product))

    b.each(w.rows, add)


def _size(b: Code, x: Value) -> Value:
    return b.op("math", x, function="fabs")


def _largest(b: Code, x: Matrix) -> Value:
    def in_row(most: Value, i: Value) -> Value:
        return b.fold(
            x.columns, most, lambda m, j: b.op("math", m, _size(b, b.get(x, i, j)), function="fmax")
        )

    return b.fold(x.rows, b.number(0), in_row)


def _epsilon(b: Code) -> float:
    return float(np.finfo(f"f{b.element.size}").eps)


def _negligible(b: Code, w: Matrix) -> Callable[[Value], Value]:
    """The test of whether a number is lost in the rounding of `w`."""
    root = b.op("math", b.cast("sitofp", w.rows, b.element), function="sqrt")
    units = b.op("fadd", b.number(_ROUNDINGS), b.op("fmul", b.number(_PER_ROOT), root))
    noise = b.op("fmul", b.op("fmul", units, b.number(_epsilon(b))), _largest(b, w))
    return lambda x: b.compare("ole", _size(b, x), noise)


def _between(b: Code, operation: str, w: Matrix, i: Value, j: Value) -> Value:
    return b.op(operation, b.get(w, j, ZERO), b.get(w, i, ZERO))


def _over_pairs(operation: str, b: Code, x: Matrix, w: Matrix) -> None:
    is_negligible = _negligible(b, w)

    def divide(i: Value, j: Value) -> None:
        by = _between(b, operation, w, i, j)
        b.set(x, i, j, b.select(is_negligible(by), b.number(0), b.op("fdiv", b.get(x, i, j), by)))

    _for_cells(b, x, divide)


body("over_gaps")(partial(_over_pairs, "fsub"))
body("over_sums")(partial(_over_pairs, "fadd"))


@body("over_values")
def _over_values(b: Code, x: Matrix, w: Matrix) -> None:
    def divide(i: Value, j: Value) -> None:
        quotient = b.op("fdiv", b.get(x, i, j), b.get(w, j, ZERO))
        b.set(x, i, j, b.select(b.compare("eq", x.rows, x.columns), b.number(0), quotient))

    _for_cells(b, x, divide)


def _ties(b: Code, w: Matrix) -> Pair:
    is_negligible = _negligible(b, w)
    return lambda i, j: b.all(b.compare("ne", i, j), is_negligible(_between(b, "fsub", w, i, j)))


def _for_tied(b: Code, w: Matrix, action: Callable[[Value], object]) -> None:
    """For each place in `w` that is tied with another. That is a neighbour, since `w` is sorted."""
    are_tied = _ties(b, w)

    def visit(j: Value) -> None:
        before = b.op("sub", j, b.cast("zext", b.compare("sgt", j, ZERO), j.type))
        after = b.add(j, b.cast("zext", b.compare("slt", b.add(j, ONE), w.rows), j.type))
        b.cases((b.any(are_tied(before, j), are_tied(after, j)), lambda: action(j)))

    b.each(w.rows, visit)


def _count(b: Code, c: Matrix, condition: Value) -> None:
    b.increase(c, ZERO, ZERO, b.cast("uitofp", condition, b.element))


@body("count_ties")
def _count_ties(b: Code, c: Matrix, w: Matrix) -> None:
    _for_tied(b, w, lambda _: b.increase(c, ZERO, ZERO, b.number(1)))


@body("count_used_ties")
def _count_used_ties(b: Code, c: Matrix, x: Matrix, w: Matrix) -> None:
    def look(i: Value, j: Value) -> None:
        _count(b, c, b.compare("one", b.get(x, i, j), b.number(0)))

    _for_tied(b, w, lambda j: b.each(x.rows, lambda i: look(i, j)))


@body("count_skew_ties")
def _count_skew_ties(b: Code, c: Matrix, x: Matrix, w: Matrix) -> None:
    are_tied, noise = _ties(b, w), b.op("fmul", b.number(math.sqrt(_epsilon(b))), _largest(b, x))

    def look(i: Value, j: Value) -> None:
        skew = _size(b, b.op("fsub", b.get(x, i, j), b.get(x, j, i)))
        _count(b, c, b.all(are_tied(i, j), b.compare("ogt", skew, noise)))

    _for_cells(b, x, look)


@body("spoil_ties")
def _spoil_ties(b: Code, x: Matrix, w: Matrix) -> None:
    _for_tied(b, w, lambda j: b.each(x.rows, lambda i: b.set(x, i, j, b.number(math.nan))))
