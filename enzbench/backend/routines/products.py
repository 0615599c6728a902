"""Copies, sums and products of matrices."""

from collections.abc import Callable
from functools import partial

from enzbench.backend.routines.code import ONE, ZERO, Blas, Code, body
from enzbench.ir.builder import index
from enzbench.ir.core import Value
from enzbench.ir.routines import Matrix
from enzbench.ir.types import PTR, VectorType

_FEW_MULTIPLICATIONS = 144  # Up to here, a call of BLAS costs more than the work.
_UNROLLED = (1, 2, 3, 4)  # Sums of so many terms get no loop.
_TILE_ROWS, _TILE_BYTES = 4, 64  # So many rows of sums, each so long, stay in registers.


def _for_elements(
    b: Code, c: Matrix, a: Matrix, action: Callable[[Matrix, Matrix, Value, Value], None]
) -> None:
    """The inner loop runs along the memory of `c`."""
    by_columns = b.any(b.is_one(c.columns), b.all(b.is_one(c.down), b.negated(b.is_one(c.rows))))
    c, a = b.either(by_columns, c.T, c), b.either(by_columns, a.T, a)
    b.each(c.rows, lambda i: b.each(c.columns, lambda j: action(c, a, i, j)))


@body("matrix_clear")
def _clear(b: Code, c: Matrix) -> None:
    _for_elements(b, c, c, lambda c, _, i, j: b.set(c, i, j, b.number(0)))


@body("matrix_copy")
def _copy(b: Code, c: Matrix, a: Matrix) -> None:
    _for_elements(b, c, a, lambda c, a, i, j: b.set(c, i, j, b.get(a, i, j)))


@body("matrix_add")
def _add(b: Code, c: Matrix, a: Matrix, scale: Value) -> None:
    _for_elements(b, c, a, lambda c, a, i, j: b.increase(c, i, j, b.op("fmul", scale, b.get(a, i, j))))


@body("matrix_add_lower")
def _add_lower(b: Code, c: Matrix, a: Matrix) -> None:
    b.each(c.rows, lambda i: b.each(b.add(i, ONE), lambda j: b.increase(c, i, j, b.get(a, i, j))))


def _product_loops(
    b: Code, c: Matrix, left: Matrix, right: Matrix, scale: Value, times: Callable[[Value, Value], Value]
) -> None:
    def entry(i: Value, j: Value) -> None:
        def add_term(total: Value, k: Value) -> Value:
            return b.op("fadd", total, times(b.get(left, i, k), b.get(right, k, j)), flags=("nsz",))

        b.increase(c, i, j, b.op("fmul", scale, b.fold(left.columns, b.number(0), add_term)))

    b.each(c.columns, lambda j: b.each(c.rows, lambda i: entry(i, j)))


@body("matrix_product")
def _product(b: Code, c: Matrix, left: Matrix, right: Matrix, scale: Value) -> None:
    def in_loops(terms: Value) -> None:
        _product_loops(b, c, left._replace(columns=terms), right, scale, partial(b.op, "fmul"))

    def small() -> None:
        known = map(index, _UNROLLED)
        unrolled = ((b.compare("eq", left.columns, terms), partial(in_loops, terms)) for terms in known)
        b.cases(*unrolled, otherwise=partial(in_loops, left.columns))

    b.cases(
        (b.suits_loops(_FEW_MULTIPLICATIONS, c.rows, c.columns, left.columns), small),
        otherwise=lambda: b.invoke(_large_product, c, left, right, scale),
    )


def _large_product(b: Code, c: Matrix, left: Matrix, right: Matrix, scale: Value) -> None:
    """Each case but the last brings the matrices one step nearer to what BLAS takes, and starts again."""

    def again(c: Matrix, left: Matrix, right: Matrix) -> None:
        b.invoke(_large_product, c, left, right, scale)

    def through(share: Matrix) -> None:
        again(share, left, right)
        b.run("matrix_add", c, share, 1.0)

    if b.blas is Blas.NONE:
        b.cases(
            (b.is_scattered(c), lambda: b.with_scratch(c, through, zeroed=True)),
            otherwise=lambda: b.run("ordered_product", c, left, right, scale),
        )
        return
    is_column = b.is_one(c.columns)
    is_transposed = b.all(b.negated(is_column), b.any(b.is_one(c.rows), b.negated(b.lies_by_columns(c))))
    b.cases(
        (b.is_scattered(c), lambda: b.with_scratch(c, through, zeroed=True)),
        (b.is_scattered(left), lambda: b.with_copy(left, lambda copy: again(c, copy, right))),
        (b.is_scattered(right), lambda: b.with_copy(right, lambda copy: again(c, left, copy))),
        (is_transposed, lambda: again(c.T, right.T, left.T)),
        (is_column, lambda: _gemv(b, c, left, right, scale)),
        otherwise=lambda: _gemm(b, c, left, right, scale),
    )


def _gemv(b: Code, y: Matrix, a: Matrix, x: Matrix, scale: Value) -> None:
    """A vector's step is the leading dimension of its transpose."""
    a, is_transposed = b.stored(a)
    lengths = a.rows, a.columns
    b.fortran("gemv", b.letter(is_transposed, "TN"), *lengths, scale, a, x.T, b.number(1), y.T, work=lengths)


def _gemm(b: Code, c: Matrix, left: Matrix, right: Matrix, scale: Value) -> None:
    (first, flips_first), (second, flips_second) = b.stored(left), b.stored(right)
    letters = b.letter(flips_first, "TN"), b.letter(flips_second, "TN")
    lengths = c.rows, c.columns, left.columns
    b.fortran("gemm", *letters, *lengths, scale, first, second, b.number(1), c, work=lengths)


@body("strong_product")
def _strong_product(b: Code, c: Matrix, left: Matrix, right: Matrix, scale: Value) -> None:
    zero = b.number(0)

    def is_finite(matrix: Matrix) -> Value:
        def add_row(total: Value, i: Value) -> Value:
            return b.op("fadd", total, b.dot(matrix.columns, lambda j: b.get(matrix, i, j), lambda _: zero))

        return b.compare("oeq", b.fold(matrix.rows, zero, add_row), zero)

    def times(x: Value, y: Value) -> Value:
        return b.select(b.any(b.compare("oeq", x, zero), b.compare("oeq", y, zero)), zero, b.op("fmul", x, y))

    b.cases(
        (b.all(is_finite(left), is_finite(right)), lambda: b.run("matrix_product", c, left, right, scale)),
        otherwise=lambda: _product_loops(b, c, left, right, scale, times),
    )


@body("ordered_product")
def _ordered_product(b: Code, c: Matrix, left: Matrix, right: Matrix, scale: Value) -> None:
    """Each lane of a vector is one element's sum, so no sum is reordered.

    A tile that overhangs `c` repeats its last row or column, and stores the same numbers there again.
    """
    vector = VectorType(b.element, _TILE_BYTES // b.element.size)
    height, width = index(_TILE_ROWS), index(vector.count)
    block = b.op("malloc", b.multiply(b.add(height, right.rows), index(_TILE_BYTES)), type=PTR)
    tile = Matrix.by_rows(block, height, width)
    panel = Matrix.by_rows(tile.at(b, height, ZERO, b.element), right.rows, width)  # Some columns of `right`.

    def in_steps(count: Value, step: Value, action: Callable[[Callable[[Value], Value]], None]) -> None:
        last = b.op("sub", count, ONE)

        def place(start: Value, offset: Value) -> Value:
            return b.op("intrinsic", b.add(start, offset), last, function="smin")

        b.each(b.op("sdiv", b.add(last, step), step), lambda n: action(partial(place, b.multiply(n, step))))

    def for_cells(matrix: Matrix, action: Callable[[Value, Value], None]) -> None:
        b.each(matrix.rows, lambda i: b.for_(width, [], partial(action, i), hints=("no_vectorize",)))

    def with_columns(column: Callable[[Value], Value]) -> None:
        def with_rows(row: Callable[[Value], Value]) -> None:
            for_cells(tile, lambda i, j: b.set(tile, i, j, b.get(c, row(i), column(j))))
            _add_to_tile(b, tile, left, [row(index(i)) for i in range(_TILE_ROWS)], panel, vector)
            for_cells(tile, lambda i, j: b.set(c, row(i), column(j), b.get(tile, i, j)))

        for_cells(panel, lambda k, j: b.set(panel, k, j, b.op("fmul", scale, b.get(right, k, column(j)))))
        in_steps(c.rows, height, with_rows)

    in_steps(c.columns, width, with_columns)
    b.emit("free", [block])


def _add_to_tile(
    b: Code, tile: Matrix, left: Matrix, rows: list[Value], panel: Matrix, vector: VectorType
) -> None:
    places = [tile.at(b, index(i), ZERO, b.element) for i in range(len(rows))]

    def add_terms(k: Value, *sums: Value) -> list[Value]:
        shared = b.load(panel.at(b, k, ZERO, b.element), vector, align=b.element.size)
        terms = [b.op("fmul", b.splat(b.get(left, i, k), vector.count), shared, exact=True) for i in rows]
        return [b.op("fadd", *pair, exact=True) for pair in zip(sums, terms, strict=True)]

    initial = [b.load(place, vector, align=b.element.size) for place in places]
    for total, place in zip(b.for_(panel.rows, initial, add_terms), places, strict=True):
        b.store(total, place, align=b.element.size)
