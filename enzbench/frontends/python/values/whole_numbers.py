"""Python's integers where 64 bits do not hold them, or where a float stands in for one.

Mostly the difference is only rounding. These checks stop the programs in which it would be more.
"""

from dataclasses import replace

from enzbench.frontends.python.context import Context, StartAgain
from enzbench.frontends.python.types.shapes import INT, LARGE
from enzbench.frontends.python.values import scalars
from enzbench.frontends.python.values.model import Number, Whole, constant

_EXACT = constant(2.0**53)  # Below this, a float holds every integer.
_MOST_CANCELLED = constant(2.0**10)


def note_constant(cx: Context, value: object) -> None:
    if type(value) is int and LARGE <= abs(value) <= 2**63 and not cx.in_library:
        expect_large(cx)


def expect_large(cx: Context) -> None:
    """Adding 1 is tested for overflow only in a program that has a number such as `sys.maxsize`."""
    if not cx.unit.lessons.has_large_integers:
        cx.unit.lessons.has_large_integers = True
        raise StartAgain


def binary(cx: Context, operation: str, a: Number, b: Number, *, is_index: bool) -> Number:
    """As `scalars.binary`, with the marks of the result."""
    are_integers = a.weak and b.weak and a.dtype == b.dtype == INT
    is_sum = operation in ("add", "sub") and None in (a.const, b.const)
    if are_integers and is_sum and cx.unit.lessons.has_large_integers and not cx.in_library:
        return scalars.checked(cx, operation, a, b)
    result, marks = scalars.binary(cx, operation, a, b, is_index=is_index), frozenset[Whole]()
    if result.dtype.kind == "f" and operation != "truediv" and all(map(_may_be_integer, (a, b))):
        marks = frozenset(mark for mark in a.marks | b.marks if isinstance(mark, Whole))
        if are_integers and abs(result.const or 0) >= 2**63:
            marks = frozenset({Whole.TOO_LARGE})
        elif marks == {Whole.TOO_LARGE}:
            _require_digits(cx, operation, scalars.as_float(cx, a), result)
    return result if result.marks == marks else replace(result, marks=marks)


def _may_be_integer(n: Number) -> bool:
    return n.dtype.kind != "f" or not n.marks.isdisjoint(Whole)


def _require_digits(cx: Context, operation: str, left: Number, result: Number) -> None:
    """A remainder, or a small difference, is made of the digits that a float has dropped."""
    if operation not in ("mod", "add", "sub"):
        return
    size, left_size = (scalars.math_call(cx, "fabs", n) for n in (result, left))
    holds = scalars.compare(cx, "lt", left_size, _EXACT)
    if operation == "mod":
        holds = cx.ints.both(holds, scalars.compare(cx, "lt", size, _EXACT))
    else:
        kept = scalars.binary(cx, "mul", size, _MOST_CANCELLED)
        holds = cx.ints.either(holds, scalars.compare(cx, "gt", kept, left_size))
    message = "this needs every digit of an integer of more than 64 bits"
    cx.require(holds, "OverflowError", message, hint="compute it outside, and pass the result in")
