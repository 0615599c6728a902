"""Eigenvalues, singular values and QR, by the functions of LAPACK that NumPy and SciPy call.

At every size, since loops of our own would give vectors with other signs.
"""

import math
from collections.abc import Callable
from functools import partial, reduce

from enzbench.backend.routines.code import ONE, ZERO, Code, body
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Value
from enzbench.ir.routines import EIGH, Matrix
from enzbench.ir.types import I32, PTR

_BLOCK = 64  # With so much more room for each row, LAPACK works in blocks.


class _Lapack:
    """The memory of some calls of LAPACK, which overwrites its matrices and wants them by columns."""

    def __init__(self, b: Code) -> None:
        self.b, self.status = b, b.cell(I32)
        self.blocks: list[Value] = []

    def matrix(self, rows: Value, columns: Value = ONE) -> Matrix:
        shape = Matrix(ZERO, rows, columns, ONE, rows)
        self.blocks.append(self.b.op("malloc", shape.bytes(self.b, self.b.element), type=PTR))
        return shape._replace(pointer=self.blocks[-1])

    def copy(self, a: Matrix) -> Matrix:
        copy = self.matrix(a.rows, a.columns)
        self.b.run("matrix_copy", copy, a)
        return copy

    def work(self, *terms: tuple[int, *tuple[Value, ...]]) -> tuple[Value, Value]:
        """The address and the length of room for a sum of products. An integer fits in a float's place."""
        length: Value = ONE
        for factor, *lengths in terms:
            length = self.b.add(length, reduce(self.b.multiply, [index(factor), *lengths]))
        return self.matrix(length).pointer, length

    def call(self, stem: str, *arguments: Matrix | Value | str, on: Matrix) -> None:
        work = on.rows, on.columns, _least(self.b, on)
        self.b.fortran(stem, *arguments, self.status, work=work)

    def give(self, target: Matrix, found: Matrix) -> None:
        b = self.b
        b.run("matrix_copy", target, found)
        has_failed = b.compare("ne", b.load(self.status, I32), constant(I32, 0))
        b.cases((has_failed, lambda: b.set(target, ZERO, ZERO, b.number(math.nan))))


def _least(b: Code, a: Matrix) -> Value:
    return b.op("intrinsic", a.rows, a.columns, function="smin")


def _in_lapack(decompose: Callable[..., None]) -> Callable[..., None]:
    """A body whose last matrix is `A`. LAPACK would complain of an empty one."""

    def build(b: Code, *matrices: Matrix) -> None:
        def run() -> None:
            lapack = _Lapack(b)
            decompose(lapack, *matrices)
            for block in lapack.blocks:
                b.emit("free", [block])

        b.cases((b.compare("sgt", _least(b, matrices[-1]), ZERO), run))

    return build


def _eigh(code: str, lapack: _Lapack, w: Matrix, v: Matrix, a: Matrix) -> None:
    n, triangle = a.rows, "U" if code.endswith("upper") else "L"
    values, copy = lapack.matrix(n), lapack.copy(a)
    if code.startswith("scipy"):
        vectors, zero = lapack.matrix(n, n), lapack.b.number(0)
        every = zero, zero, ONE, n, zero, lapack.b.cell(I32)
        room = lapack.work((2, n))[0], *lapack.work((26 + _BLOCK, n)), *lapack.work((10, n))
        lapack.call("syevr", "V", "A", triangle, n, copy, *every, values.pointer, vectors, *room, on=a)
    else:
        vectors, floats = copy, lapack.work((2, n, n), (6 + _BLOCK, n))
        lapack.call(
            "syevd", "V", triangle, n, copy, values.pointer, *floats, *lapack.work((5, n), (3,)), on=a
        )
    lapack.give(w, values)
    lapack.give(v, vectors)


for _code in EIGH:
    body(_code)(_in_lapack(partial(_eigh, _code)))


def _singular(lapack: _Lapack, job: str, u: Matrix, v: Matrix, a: Matrix) -> Matrix:
    m, n, k = a.rows, a.columns, _least(lapack.b, a)
    values, left, right = lapack.matrix(k), lapack.matrix(m, u.columns), lapack.matrix(v.columns, n)
    room = *lapack.work((4, k, k), (7 + _BLOCK, k), (_BLOCK, m), (_BLOCK, n)), lapack.work((8, k))[0]
    lapack.call("gesdd", job, m, n, lapack.copy(a), values.pointer, left, right, *room, on=a)
    lapack.give(u, left)
    lapack.give(v, right.T)
    return values


@body("svd")
@_in_lapack
def _svd(lapack: _Lapack, w: Matrix, u: Matrix, v: Matrix, a: Matrix) -> None:
    lapack.give(w, _singular(lapack, "S", u, v, a))


@body("svd_bases")
@_in_lapack
def _svd_bases(lapack: _Lapack, u: Matrix, v: Matrix, a: Matrix) -> None:
    _singular(lapack, "A", u, v, a)


def _reflect(lapack: _Lapack, q: Matrix, r: Matrix | None, a: Matrix) -> None:
    b, m, n = lapack.b, a.rows, a.columns
    found, scales, room = lapack.matrix(m, q.columns), lapack.matrix(n), lapack.work((_BLOCK, q.columns))
    b.run("matrix_copy", found._replace(columns=n), a)
    lapack.call("geqrf", m, n, found, scales.pointer, *room, on=a)
    if r:
        b.run("matrix_clear", r)
        b.run("matrix_add_lower", r.T, found._replace(rows=n).T)
    lapack.call("orgqr", m, q.columns, n, found, scales.pointer, *room, on=a)
    lapack.give(q, found)


body("qr")(_in_lapack(_reflect))
body("qr_basis")(_in_lapack(lambda lapack, q, a: _reflect(lapack, q, None, a)))


@body("pseudo_inverse")
def _pseudo_inverse(b: Code, x: Matrix, gram: Matrix, a: Matrix) -> None:
    b.run("matrix_clear", gram)
    b.run("matrix_product", gram, x, x.T, 1.0)


@body("any_basis")
def _any_basis(b: Code, basis: Matrix, w: Matrix) -> None:
    """Nothing: it is there for its rule."""
