"""Takes complex numbers apart and puts them together. The engine sees only their two floats."""

from dataclasses import replace
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import elementwise, implements, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.primitives import (
    cast_to,
    is_contiguous,
    operand,
    refuse,
    several,
    stored,
)
from enzbench.frontends.python.types.shapes import COMPLEX
from enzbench.frontends.python.values import arrays, model, operators, scalars
from enzbench.frontends.python.values.model import NONE, ZERO, Array, Known, Number, Value, constant


@primitive()
def paired(cx: Context, real: Value, imag: Value) -> Value:
    """The complex numbers with these parts, in their precision."""

    def pair(a: Number, b: Number) -> Number:
        return model.paired(*(scalars.as_float(cx, n) for n in scalars.common(cx, a, b)))

    return arrays.mapped(cx, pair, [operators.operand(cx, real), operators.operand(cx, imag)])


@primitive(complex)
def to_complex(cx: Context, real: Value = ZERO, imag: Value = NONE) -> Value:
    if isinstance(real, Known) and isinstance(real.value, str) and imag == NONE:
        try:
            return constant(complex(real.value))
        except ValueError:
            raise cx.refusal(f"{real.value!r} is not a complex number", "write it as in 1+2j") from None
    given = [operators.number(cx, real), ZERO if imag == NONE else operators.number(cx, imag)]
    (a, b), (c, d) = (model.components(scalars.convert(cx, n, COMPLEX, weak=True)) for n in given)
    return model.paired(
        scalars.binary(cx, "sub", a, d) if given[1].dtype.kind == "c" else a,
        c if given[0].dtype.kind != "c" else b if imag == NONE else scalars.binary(cx, "add", b, c),
    )


@primitive()
def as_floats(cx: Context, value: Array) -> Value:
    """The two parts of each element side by side, along the last axis. It is a view of a contiguous array."""
    array = value if isinstance(value, Array) and value.strides is None else arrays.copy(cx, value)
    *outer, last = array.shape
    return replace(array, dtype=model.part_type(array.dtype), shape=(*outer, cx.ints.mul(last, constant(2))))


@primitive()
def as_complex(cx: Context, array: Array) -> Value:
    """The opposite of `as_floats`, for a contiguous array."""
    assert array.strides is None
    *outer, last = array.shape
    half = cx.ints.quotient(last, constant(2))
    return replace(array, dtype=np.promote_types(array.dtype, np.complex64), shape=(*outer, half))


@implements("ndarray.view")
def view(a: Any, dtype: Any = None) -> Any:
    a = stored(several(a))
    if dtype is None or a.dtype == dtype:
        return a
    is_split = a.dtype.kind == "c" and a.real.dtype == dtype
    if not (is_split or (a.dtype.kind == "f" and np.result_type(a, 1j) == dtype)):
        refuse("this view would change what the bytes mean", "convert the numbers with .astype")
    if not is_contiguous(a):
        refuse("only an array that is known to be contiguous has such a view", "take it of a .copy()")
    if not is_split and a.shape[-1] % 2:
        raise ValueError(f"a row of {a.shape[-1]} floats is no whole number of pairs")
    return as_floats(a) if is_split else as_complex(a)


@implements(np.real)
def real(val: Any) -> Any:
    return operand(val).real


@implements(np.imag, "ndarray imag")
def imag(val: Any) -> Any:
    val = operand(val)
    if val.dtype.kind == "c":
        return val.imag
    return 0.0 if isinstance(val, float) else 0 if isinstance(val, int) else np.zeros_like(val)


@elementwise(np.conj)
def conjugate(z: Any) -> Any:
    return paired(z.real, -z.imag) if z.dtype.kind == "c" else z


@implements("ndarray.conj", "ndarray.conjugate")
def conjugate_method(a: Any) -> Any:
    """That of a real array is the array itself."""
    if a.dtype.kind != "c":
        return a
    return conjugate(a) if a.ndim else paired(a.real, -a.imag)


@elementwise(np.angle)
def angle(z: Any, deg: Any = False) -> Any:
    turned = np.arctan2(z.imag, z.real)
    return np.degrees(turned) if deg else turned


@implements(np.iscomplexobj)
def iscomplexobj(x: Any) -> Any:
    return operand(x).dtype.kind == "c"


@implements(np.isrealobj)
def isrealobj(x: Any) -> Any:
    return not iscomplexobj(x)


@implements(np.iscomplex)
def iscomplex(x: Any) -> Any:
    return cast_to(imag(x), bool)


@implements(np.isreal)
def isreal(x: Any) -> Any:
    return ~iscomplex(x)
