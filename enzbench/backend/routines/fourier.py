"""The Fourier transforms, on the FFT that NumPy has."""

from collections.abc import Sequence
from functools import partial

from enzbench.backend.routines import numpy_fft
from enzbench.backend.routines.code import ONE, ZERO, Code, body
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Value
from enzbench.ir.routines import Matrix
from enzbench.ir.types import PTR

_TWO = index(2)


def _elements(b: Code, pairs: Matrix) -> Matrix:
    """A complex matrix without gaps in its rows, as one with a cell for each element."""
    return pairs._replace(columns=b.op("sdiv", pairs.columns, _TWO), across=_TWO)


def _table(b: Code, words: Sequence[Value]) -> Value:
    table = b.op("alloca", index(len(words)), type=PTR, element=words[0].type)
    for k, word in enumerate(words):
        b.store(word, b.gep(table, index(k), word.type))
    return table


def _transform(b: Code, ufunc: str, target: Matrix, source: Matrix, divisor: Value) -> None:
    """Each row of `target` becomes the plain sums for that of `source`, over the divisor. They may be one."""
    size = b.element.size
    factor = _table(b, [b.op("fdiv", b.number(1), b.cast("sitofp", divisor, b.element))])
    steps = source.down, ZERO, target.down, source.across, target.across
    arguments = [
        _table(b, [source.pointer, factor, target.pointer]),
        _table(b, [source.rows, source.columns, target.columns]),
        _table(b, [b.multiply(step, index(size)) for step in steps]),
        b.library_data(numpy_fft.symbol(ufunc, size, "data"))
        if ufunc in ("fft", "ifft")
        else constant(PTR, 0),
    ]
    with b.in_library():
        b.call_library(numpy_fft.symbol(ufunc, size, "loop"), arguments)


def _complex(b: Code, x: Matrix, *, ufunc: str, divides: bool, by_columns: bool) -> None:
    def in_place(pairs: Matrix) -> None:
        lines = _elements(b, pairs).T if by_columns else _elements(b, pairs)
        _transform(b, ufunc, lines, lines, lines.columns if divides else ONE)

    def through(copy: Matrix) -> None:
        in_place(copy)
        b.run("matrix_copy", x, copy)

    # In a shadow with adjacent lanes, the two parts of an element are not neighbours.
    b.cases((b.is_one(x.across), lambda: in_place(x)), otherwise=lambda: b.with_copy(x, through))


def _weigh(b: Code, spectrum: Matrix, n: Value, weight: float) -> None:
    """Scales the elements that also stand for their mirror images."""

    def scale(i: Value, j: Value) -> None:
        b.set(spectrum, i, j, b.op("fmul", b.get(spectrum, i, j), b.number(weight)))

    end = b.add(n, b.op("and", n, ONE))
    b.each(spectrum.rows, lambda i: b.each(end, partial(scale, i), _TWO))


def _to_spectrum(b: Code, y: Matrix, x: Matrix, *, is_transpose: bool) -> None:
    def through(spectrum: Matrix) -> None:
        def run(ufunc: str) -> None:
            _transform(b, ufunc, _elements(b, spectrum), x, x.columns if is_transpose else ONE)

        is_odd = b.is_one(b.op("and", x.columns, ONE))
        b.cases((is_odd, lambda: run("rfft_n_odd")), otherwise=lambda: run("rfft_n_even"))
        if is_transpose:
            _weigh(b, spectrum, x.columns, 2)
        b.run("matrix_add", y, spectrum, 1.0)

    b.with_scratch(y, through)


def _to_signal(b: Code, x: Matrix, y: Matrix, *, is_transpose: bool) -> None:
    def through(signal: Matrix, spectrum: Matrix) -> None:
        if is_transpose:
            _weigh(b, spectrum, x.columns, 0.5)
        _transform(b, "irfft", signal, _elements(b, spectrum), ONE if is_transpose else x.columns)
        b.run("matrix_add", x, signal, 1.0)

    b.with_scratch(x, lambda signal: b.with_copy(y, partial(through, signal)))


for _suffix in ("", "_columns"):
    _along = partial(_complex, by_columns=bool(_suffix))
    body(f"fft{_suffix}")(partial(_along, ufunc="fft", divides=False))
    body(f"fft{_suffix}_transposed")(partial(_along, ufunc="ifft", divides=False))
    body(f"ifft{_suffix}")(partial(_along, ufunc="ifft", divides=True))
    body(f"ifft{_suffix}_transposed")(partial(_along, ufunc="fft", divides=True))
body("rfft")(partial(_to_spectrum, is_transpose=False))
body("rfft_transposed")(partial(_to_signal, is_transpose=True))
body("irfft")(partial(_to_signal, is_transpose=False))
body("irfft_transposed")(partial(_to_spectrum, is_transpose=True))
