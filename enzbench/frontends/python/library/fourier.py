"""np.fft and scipy.fft. Each transform along one axis is a routine of `ir/fourier.py`."""

import math
import operator
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements, primitive, take_complex
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.complex_parts import as_floats
from enzbench.frontends.python.library.manipulation import part_of, with_item
from enzbench.frontends.python.library.numbers import select
from enzbench.frontends.python.library.primitives import (
    allocate,
    as_shape,
    cast_to,
    float_type,
    is_contiguous,
    refuse,
    require_one_of,
    several,
    stored,
    strided,
    tabulate,
    unrolled,
)
from enzbench.frontends.python.library.products import converted
from enzbench.frontends.python.library.reductions import axis_of
from enzbench.frontends.python.library.routines import run_routine
from enzbench.frontends.python.values.model import NONE, Known, Value


def _length(n: Any) -> Any:
    if operator.index(n) < 1:
        raise ValueError(f"a Fourier transform needs one point or more, not {n}")
    return as_shape(n)[0]


def _resized(a: Any, n: Any, axis: Any, dtype: Any) -> Any:
    """A new array, cut off or filled up with zeros along the axis."""
    made, kept = allocate(as_shape(with_item(a.shape, axis, n)), dtype), slice(min(n, a.shape[axis]))
    part_of(made, axis, kept)[...] = part_of(a, axis, kept)
    return made


def _complex_type(a: Any) -> Any:
    return np.result_type(float_type(a), 1j)


def _rows(a: Any) -> Any:
    """A contiguous array as a matrix of floats, with a row for each line along its last axis."""
    floats = as_floats(a) if a.dtype.kind == "c" else a
    return strided(floats, (math.prod(a.shape[:-1]), floats.shape[-1]), None)


def _in_place(code: Any, x: Any, axis: Any) -> None:
    if x.size == 0:
        return
    if axis == x.ndim - 1:
        run_routine(code, _rows(x))
        return
    shape = math.prod(x.shape[:axis]), x.shape[axis], 2 * math.prod(x.shape[axis + 1 :])
    matrices = strided(as_floats(x), shape, None)
    for matrix in matrices if axis else (matrices[0],):
        run_routine(code + "_columns", matrix)


def _complex(code: Any, a: Any, lengths: Any, axes: Any) -> Any:
    """One copy of `a` is transformed along each axis in turn. A length of None is the axis's own."""
    dtype = _complex_type(a)
    x = stored(cast_to(a, dtype)) if not axes or lengths[-1] is None else a
    for n, axis in unrolled(zip(lengths[::-1], axes[::-1], strict=True)):
        if n is not None:
            x = _resized(x, _length(n), axis, dtype)
        _length(x.shape[axis])
        _in_place(code, x, axis)
    return x


def _with_axis_last(a: Any, n: Any, axis: Any, dtype: Any) -> Any:
    """Contiguous, and copied only if it must be."""
    a = np.moveaxis(a, axis, -1)
    if n is not None:
        return _resized(a, n, a.ndim - 1, dtype)
    a = converted(a, dtype)
    return a if is_contiguous(a) else stored(np.array(a))


def _along(code: Any, source: Any, n: Any, axis: Any, dtype: Any) -> Any:
    """A real transform of the last axis of `source`, which becomes the given axis and has length n."""
    target = allocate((*source.shape[:-1], n), dtype)
    if target.size:
        run_routine(code, _rows(target), _rows(source))
    return target if axis == source.ndim - 1 else np.array(np.moveaxis(target, -1, axis))


def _to_spectrum(a: Any, n: Any, axis: Any) -> Any:
    signal = _with_axis_last(a, n if n is None else _length(n), axis, float_type(a))
    return _along("rfft", signal, _length(signal.shape[-1]) // 2 + 1, axis, _complex_type(a))


def _to_signal(a: Any, n: Any, axis: Any) -> Any:
    count = _length(2 * (a.shape[axis] - 1) if n is None else n)
    spectrum = _with_axis_last(a, n if n is None else count // 2 + 1, axis, _complex_type(a))
    return _along("irfft", spectrum, count, axis, spectrum.real.dtype)


def _normalised(result: Any, lengths: Any, norm: Any, is_inverse: Any) -> Any:
    """The routines follow "backward", in which the inverse alone divides by the number of points."""
    require_one_of(norm, (None, "backward", "ortho", "forward"))
    if norm is None or norm == "backward":
        return result
    points = float(math.prod(lengths))
    factor = math.sqrt(points) if norm == "ortho" else points
    return result * (factor if is_inverse else 1 / factor)


def _lengths_and_axes(a: Any, s: Any, axes: Any) -> Any:
    s = s if s is None else _several(s)
    if axes is None:
        axes = range(a.ndim) if s is None else range(-len(s), 0)
    axes = tuple(axis_of(axis, a.ndim) for axis in _several(axes))
    if s is None:
        return (None,) * len(axes), axes
    if len(s) != len(axes):
        refuse("`s` and `axes` differ in length", "give one length for each axis")
    return tuple(
        n if n is None else select(n == -1, a.shape[axis], n) for n, axis in zip(s, axes, strict=True)
    ), axes


def _several(given: Any) -> Any:
    return (given,) if isinstance(given, (int, np.integer)) else unrolled(given)


def _points(a: Any, lengths: Any, axes: Any) -> Any:
    return tuple(a.shape[axis] if n is None else n for n, axis in zip(lengths, axes, strict=True))


def _transformed(kind: Any, a: Any, lengths: Any, axes: Any, norm: Any) -> Any:
    """`kind` is the name of NumPy's function for one axis. A real transform is along the last of `axes`."""
    if kind in ("hfft", "ihfft"):  # A real spectrum is found as a real signal is, but with the other sign.
        require_one_of(norm, (None, "backward", "ortho", "forward"))
        other = "ortho" if norm == "ortho" else "backward" if norm == "forward" else "forward"
        if kind == "hfft":
            return _transformed("irfft", a.conj(), lengths, axes, other)
        return _transformed("rfft", a, lengths, axes, other).conj()
    if kind in ("fft", "ifft"):
        result = _complex(kind, a, lengths, axes)
        return _normalised(result, _points(a, lengths, axes), norm, kind == "ifft")
    if not axes:
        refuse("a real transform needs an axis", "name one in `axes`")
    if kind == "rfft":
        half = _to_spectrum(a, lengths[-1], axes[-1])
        result = _complex("fft", half, lengths[:-1], axes[:-1]) if axes[:-1] else half
        return _normalised(result, _points(a, lengths, axes), norm, False)
    half = _complex("ifft", a, lengths[-2::-1], axes[-2::-1]) if axes[:-1] else a
    result = _to_signal(half, lengths[-1], axes[-1])
    return _normalised(result, tuple(result.shape[axis] for axis in axes), norm, True)


def _define(kind: str) -> None:
    """The forms for one axis, two and any number, in both packages."""

    def over_one(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Any:
        a = several(a)
        return _transformed(kind, a, (n,), (axis_of(axis, a.ndim),), norm)

    def over_two(a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None) -> Any:
        return over_any(a, s, axes, norm)

    def over_any(a: Any, s: Any = None, axes: Any = None, norm: Any = None) -> Any:
        a = several(a)
        lengths, axes = _lengths_and_axes(a, s, axes)
        return _transformed(kind, a, lengths, axes, norm)

    for name, function in ((kind, over_one), (f"{kind}2", over_two), (f"{kind}n", over_any)):
        implements(f"numpy.fft.{name}")(function)
        _in_scipy(name, function)
        if kind not in ("rfft", "ihfft"):
            take_complex(f"numpy.fft.{name}", f"scipy.fft.{name}")


def _in_scipy(name: str, function: Any) -> None:
    """SciPy's two options only allow something: to overwrite `x`, and to use more threads than one."""

    @primitive(f"scipy.fft.{name}")
    def lower(
        cx: Context, x: Value, *args: Value, overwrite_x: Value = NONE, workers: Value = NONE, **others: Value
    ) -> Value:
        return cx.call(Known(function), [x, *args], others)


for _kind in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    _define(_kind)


@implements("numpy.fft.fftfreq", "scipy.fft.fftfreq")
def fftfreq(n: Any, d: Any = 1.0) -> Any:
    n = _length(n)
    return tabulate((n,), lambda k: select(2 * k < n, k, k - n)) * (1.0 / (n * d))


@implements("numpy.fft.rfftfreq", "scipy.fft.rfftfreq")
def rfftfreq(n: Any, d: Any = 1.0) -> Any:
    return np.arange(_length(n) // 2 + 1) * (1.0 / (n * d))


def _shifted(x: Any, axes: Any, sign: Any) -> Any:
    x = several(x)
    for axis in _several(range(x.ndim) if axes is None else axes):
        x = np.roll(x, sign * (x.shape[axis] // 2), axis)
    return x


@implements("numpy.fft.fftshift", "scipy.fft.fftshift")
def fftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, 1)


@implements("numpy.fft.ifftshift", "scipy.fft.ifftshift")
def ifftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, -1)


take_complex("numpy.fft.fftshift", "numpy.fft.ifftshift")


@implements("scipy.fft.next_fast_len")
def next_fast_len(target: Any, real: Any = False) -> Any:
    """The least length from `target` on that has only small prime factors."""
    if operator.index(target) < 0:
        raise ValueError(f"a length of {target} is negative")
    n = int(target)
    while n > 1:
        rest = n
        for prime in (2, 3, 5, 7, 11):
            while rest % prime == 0 and (prime < 7 or not real):
                rest //= prime
        if rest == 1:
            break
        n += 1
    return n
