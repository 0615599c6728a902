"""How the library calls the routines of `ir/routines.py`."""

from enzbench.frontends.python.calls.registry import primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.types.shapes import INT
from enzbench.frontends.python.values import arrays, operators, scalars
from enzbench.frontends.python.values.model import ONE, ZERO, Array, Known, Number, Value, constant, ir_type
from enzbench.ir import routines
from enzbench.ir.requests import SERIES_LENGTH
from enzbench.ir.types import I64

_SHORT = 4  # LLVM unrolls a loop of this known length, and keeps its numbers in registers.


@primitive()
def run_routine(cx: Context, code: Known, *arguments: Value) -> None:
    """Its matrices are arrays in memory, of one type of float. A vector stands for a column."""
    dtype = next(each.dtype for each in arguments if isinstance(each, Array))

    def lowered(argument: Value) -> routines.Argument:
        if not isinstance(argument, Array):
            return scalars.convert(cx, operators.number(cx, argument), dtype).ref
        assert argument.dtype == dtype
        axes = (*argument.shape, ONE)[:2], (*arrays.strides_of(cx, argument), ONE)[:2]
        return routines.Matrix(argument.data, *(n.ref for pair in axes for n in pair))

    operands = routines.flattened(code.value, list(map(lowered, arguments)))
    cx.code.external(routines.symbol(code.value, ir_type(dtype)), operands)


@primitive()
def shown_as(cx: Context, array: Array, name: Known) -> Value:
    """Names an array of the library's own for the report, which lists it as part of the tape."""
    cx.code.describe(array.data, name.value)
    return array


@primitive()
def times_differentiated(cx: Context) -> Value:
    return Number(cx.code.external(SERIES_LENGTH, [ZERO.ref, ONE.ref], [I64])[0], INT)


@primitive()
def is_short(cx: Context, *lengths: Number) -> Value:
    """Whether one of these lengths is known, while compiling, to be small."""
    return constant(any(n.const is not None and n.const <= _SHORT for n in lengths))


@primitive()
def is_stored(cx: Context, value: Value) -> Value:
    return constant(isinstance(value, Array))
