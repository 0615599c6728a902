"""The functions of one or two numbers in `math` and NumPy that are single instructions or C's own."""

import math
import operator
from collections.abc import Hashable
from functools import partial

import numpy as np

from enzbench.frontends.python.calls.registry import Elementwise, Primitive, primitive, register
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.types.shapes import FLOAT, INT
from enzbench.frontends.python.values import classes, operators, scalars
from enzbench.frontends.python.values.model import Number, Value, constant

_SAME_NAME = [
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "exp",
    "exp2",
    "expm1",
    "log2",
    "log10",
    "log1p",
    "sqrt",
    "cbrt",
    "fabs",
]
_NUMPY_OPERATORS = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "pow": np.power},
    **{"floordiv": np.floor_divide, "mod": np.mod, "lshift": np.left_shift, "rshift": np.right_shift},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
    **{"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal},
    **{"eq": np.equal, "ne": np.not_equal},
}


def _c_function(name: str, arity: int, in_math: Hashable, *in_numpy: Hashable) -> None:
    def lower(cx: Context, *values: Value) -> Number:
        if len(values) != arity:
            raise cx.refusal(f"`{name}` takes {arity} arguments, not {len(values)}", "check the call")
        numbers = [operators.number(cx, value) for value in values]
        numbers = list(scalars.common(cx, *numbers)) if arity == 2 else numbers
        return scalars.math_call(cx, name, *(scalars.as_float(cx, n) for n in numbers))

    def on_python_floats(cx: Context, *values: Value) -> Number:
        return lower(cx, *(scalars.convert(cx, operators.number(cx, v), FLOAT, weak=True) for v in values))

    register(Primitive(lower), f"C {name}")
    register(Elementwise(f"C {name}"), *in_numpy)
    if in_math:
        register(Primitive(on_python_floats), in_math)


for _name in _SAME_NAME:
    _c_function(_name, 1, getattr(math, _name), getattr(np, _name), f"scipy.special.{_name}")
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _c_function(f"a{_name}", 1, getattr(math, f"a{_name}"), getattr(np, f"arc{_name}"))
for _name in ("floor", "ceil", "trunc"):
    _c_function(_name, 1, None)
_c_function("log", 1, None, np.log)
_c_function("roundeven", 1, None, np.rint)
_c_function("erf", 1, math.erf, "scipy.special.erf")
_c_function("erfc", 1, math.erfc, "scipy.special.erfc")
_c_function("lgamma", 1, math.lgamma, "scipy.special.gammaln")
_c_function("tgamma", 1, math.gamma, "scipy.special.gamma")
_c_function("atan2", 2, math.atan2, np.arctan2)
_c_function("copysign", 2, math.copysign, np.copysign)
_c_function("fmod", 2, math.fmod)
_c_function("remainder", 2, math.remainder)
_c_function("pow", 2, math.pow)
_c_function("fma", 3, None)
_c_function("hypot", 2, None, np.hypot)
for _name in ("maximum", "minimum", "maxnum", "minnum"):
    _c_function(_name, 2, None)


def _operator(operation: str, cx: Context, a: Value, b: Value) -> Value:
    return operators.binary(cx, operation, a, b)


for _name, _ufunc in _NUMPY_OPERATORS.items():
    _lowered = register(Primitive(partial(_operator, _name)), getattr(operator, f"__{_name}__"))
    register(Elementwise(_lowered), _ufunc)


@primitive()
def c(cx: Context, name: Value, *values: Value) -> Value:
    """One of the functions above, by its name in C."""
    return cx.apply(f"C {operators.fixed(cx, name, 'a name')}", *values)


@primitive()
def select(cx: Context, condition: Value, a: Number, b: Number) -> Value:
    """`a if condition else b`, without a branch."""
    return scalars.select(cx, operators.truth(cx, condition), a, b)


@primitive()
def times(cx: Context, a: Number, b: Number) -> Value:
    """A product of integers that raises where Python's would outgrow 64 bits."""
    if a.weak and b.weak:
        return scalars.checked(cx, "mul", *(scalars.convert(cx, n, INT, weak=True) for n in (a, b)))
    return scalars.binary(cx, "mul", a, b)


@primitive(math.ldexp)
def ldexp(cx: Context, x: Value, i: Value, /) -> Value:
    limit = 1 << 20  # C takes an int, and far less than this overflows.
    exponent = cx.ints.max(cx.ints.min(operators.integer(cx, i), constant(limit)), constant(-limit))
    mantissa = scalars.convert(cx, operators.number(cx, x), FLOAT, weak=True)
    return scalars.math_call(cx, "ldexp", mantissa, scalars.convert(cx, exponent, np.dtype(np.int32)))


@primitive()
def digamma(cx: Context, x: Number) -> Value:
    wide = scalars.convert(cx, x, FLOAT)
    ref = cx.code.op("math", wide.ref, function="digamma")
    return scalars.convert(cx, Number(ref, FLOAT), scalars.as_float(cx, x).dtype)


@primitive(float)
def to_float(cx: Context, x: Value = constant(0.0)) -> Value:  # noqa: B008
    x = classes.special(cx, x, "__float__") or x
    if isinstance(getattr(x, "value", None), str):
        return constant(float(operators.fixed(cx, x, "")))
    return scalars.convert(cx, operators.number(cx, x), FLOAT, weak=True)


@primitive(int)
def to_int(cx: Context, x: Value = constant(0)) -> Value:  # noqa: B008
    if isinstance(text := getattr(x, "value", None), str) and text.isdecimal():
        return constant(int(text))
    n = operators.number(cx, classes.special(cx, x, "__int__") or x)
    if n.dtype.kind == "f" and cx.checks and not (n.const is not None and abs(n.const) < 2**63):
        cx.require(scalars.compare(cx, "eq", n, n), "ValueError", "NaN cannot be converted to an integer")
        fits = scalars.compare(cx, "lt", scalars.math_call(cx, "fabs", n), constant(2.0**63))
        cx.require(
            fits, "OverflowError", "this float is too large for an integer of 64 bits", hint="use np.floor"
        )
    return scalars.convert(cx, n, INT, weak=True)


@primitive(bool)
def to_bool(cx: Context, x: Value = constant(False)) -> Value:  # noqa: B008
    return operators.truth(cx, x)


@primitive(operator.index)
def to_index(cx: Context, x: Value) -> Value:
    return operators.integer(cx, x)
