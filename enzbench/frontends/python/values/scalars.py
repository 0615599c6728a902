"""Arithmetic on single numbers, with the types and signs that Python and NumPy give."""

import operator
from dataclasses import replace
from functools import partial
from math import inf
from typing import cast

import numpy as np

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.output import TAKE_A_PART
from enzbench.frontends.python.types.kinds import promoted
from enzbench.frontends.python.types.shapes import BOOL, FLOAT, INT
from enzbench.frontends.python.values.model import (
    FALSE,
    ZERO,
    DType,
    Number,
    by_components,
    components,
    constant,
    ir_type,
    paired,
    part_type,
)
from enzbench.ir.cfg import PURE
from enzbench.ir.types import I1, I64

COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_BITWISE = ("and", "or", "xor")
_FLOAT_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
_INTRINSICS = {"sqrt", "fabs", "floor", "ceil", "trunc", "roundeven", "copysign", "pow", "fma"}
_INTRINSICS |= {"maximum", "minimum", "maxnum", "minnum"}
# LLVM would fold sin(0.5) with the C library, which rounds differently from what runs for sin(x).
_UNFOLDED = (*PURE, "nobuiltin", "speculatable")
_OVERFLOW_HINT = "compiled integers have 64 bits; if a float will do, start from one, as in 1.0"


def convert(cx: Context, n: Number, dtype: DType, weak: bool = False) -> Number:
    """As NumPy's `astype`."""
    if n.dtype == dtype:
        return n if n.weak == weak else Number(n.ref, dtype, weak, n.const)
    if dtype.kind == "c":
        real, imag, *_ = (convert(cx, part, part_type(dtype), weak) for part in (*components(n), ZERO))
        return paired(real, imag)
    if n.dtype.kind == "c" and dtype.kind != "b":
        raise cx.refusal(
            "a real number is needed here, and this is complex",
            f"{TAKE_A_PART}; an array that is to hold it needs dtype=complex",
        )
    if n.const is not None and (dtype.kind in "fb" or abs(n.const) < 2**63):
        return constant(n.const, dtype, weak)
    source, target = ir_type(n.dtype), ir_type(dtype)
    if dtype.kind == "b":
        return replace(compare(cx, "ne", n, constant(0, n.dtype, n.weak)), weak=weak)
    if source == target:
        return Number(n.ref, dtype, weak)
    if n.dtype.kind == "f" and dtype.kind != "f":
        code = "fptosi" if dtype.kind == "i" else "fptoui"
        ref = cx.code.op("intrinsic", n.ref, type=target, name=code, function=f"{code}.sat")
        return Number(ref, dtype, weak)
    widens = dtype.itemsize > n.dtype.itemsize or n.dtype.kind == "b"
    if n.dtype.kind == "f":
        instruction = "fpext" if widens else "fptrunc"
    elif dtype.kind == "f":
        instruction = "sitofp" if n.dtype.kind == "i" else "uitofp"
    else:
        instruction = "trunc" if not widens else "sext" if n.dtype.kind == "i" else "zext"
    ref = cx.code.cast(instruction, n.ref, target, "conv")
    if instruction in ("zext", "sext"):
        cx.ints.note(ref, 0 if instruction == "zext" else -inf, 256.0**n.dtype.itemsize)
    return Number(ref, dtype, weak)


def common(cx: Context, a: Number, b: Number) -> tuple[Number, Number]:
    dtype, weak = promoted(a.dtype, a.weak, b.dtype, b.weak), a.weak and b.weak
    return convert(cx, a, dtype, weak), convert(cx, b, dtype, weak)


def as_float(cx: Context, n: Number) -> Number:
    return n if n.dtype.kind == "f" else convert(cx, n, FLOAT, n.weak)


def inexact(cx: Context, n: Number) -> Number:
    """A float, unless it is complex."""
    return n if n.dtype.kind == "c" else as_float(cx, n)


def compare(cx: Context, operation: str, a: Number, b: Number) -> Number:
    weak = a.weak and b.weak
    if a.const is not None and b.const is not None and weak:
        return constant(getattr(operator, operation)(a.const, b.const))
    if "c" in (a.dtype.kind, b.dtype.kind):
        return _complex(cx, operation, a, b)
    if operation in ("gt", "ge"):
        operation, a, b = operation.replace("g", "l"), b, a
    if "f" in (a.dtype.kind, b.dtype.kind):
        a, b = common(cx, a, b)
        predicate = "une" if operation == "ne" else f"o{operation}"
        return Number(cx.code.compare(predicate, a.ref, b.ref, "cmp"), BOOL, weak)
    ordered, unsigned = operation in ("lt", "le"), "uint64" in (a.dtype, b.dtype)
    a, b = convert(cx, a, INT), convert(cx, b, INT)
    if ordered and unsigned:
        return Number(cx.code.compare(f"u{operation}", a.ref, b.ref, "cmp"), BOOL, weak)
    return replace(cx.ints.compare(f"s{operation}" if ordered else operation, a, b), weak=weak)


def select(cx: Context, condition: Number, a: Number, b: Number) -> Number:
    return by_components(partial(cx.ints.select, condition), *common(cx, a, b))


def math_call(cx: Context, name: str, *operands: Number) -> Number:
    """A function of C's math.h, on floats of one type."""
    first, refs = operands[0], [n.ref for n in operands]
    if name in _INTRINSICS:
        ref = cx.code.op("intrinsic", *refs, function=name)
    else:
        name += "f" * (first.dtype.itemsize == 4)
        (ref,) = cx.code.external(name, refs, [first.ref.type], _UNFOLDED)
    return Number(ref, first.dtype, first.weak)


def binary(cx: Context, operation: str, a: Number, b: Number, *, is_index: bool = False) -> Number:
    """`operation` is a name in Python's `operator` module. An index is trusted not to overflow."""
    if operation in COMPARISONS:
        return compare(cx, operation, a, b)
    if "c" in (a.dtype.kind, b.dtype.kind):
        return _complex(cx, operation, a, b)
    if a.weak and b.weak and (folded := _fold(operation, a, b)):
        return folded
    if operation == "pow":
        return _power(cx, a, b)
    if a.dtype == b.dtype == BOOL:
        if not (a.weak and b.weak):  # NumPy adds booleans with "or".
            operation = {"add": "or", "mul": "and"}.get(operation, operation)
            if operation == "sub":
                raise cx.refusal(
                    "NumPy cannot subtract booleans", "convert one of them with 1.0 * (...), or use ^"
                )
        if operation not in _BITWISE:
            a = convert(cx, a, INT, a.weak)
    a, b = common(cx, a, b)
    if a.dtype.kind != "f" and operation == "truediv":
        _require_divisor(cx, b if b.weak else constant(1))
        a, b = as_float(cx, a), as_float(cx, b)
    if a.dtype.kind != "f":
        return replace(_integer(cx, operation, a, b, is_index), dtype=a.dtype, weak=a.weak)
    if operation in ("mod", "floordiv"):
        return convert(cx, cast(Number, cx.apply(f"float {operation}", a, b)), a.dtype, a.weak)
    if operation not in _FLOAT_INSTRUCTIONS:
        raise cx.refusal(
            "floats have no bitwise operators", "put comparisons in brackets, and write powers with **"
        )
    instruction = _FLOAT_INSTRUCTIONS[operation]
    return Number(cx.code.op(instruction, a.ref, b.ref, name=instruction[1:]), a.dtype, a.weak)


def _complex(cx: Context, operation: str, a: Number, b: Number) -> Number:
    """A real operand is made complex first, as in NumPy: the sign of a zero picks a branch cut's side."""
    if operation not in ("add", "sub", "mul", "truediv", "pow", "eq", "ne"):
        lacks = "order" if operation in COMPARISONS else "such operator"
        raise cx.refusal(f"complex numbers have no {lacks}", TAKE_A_PART)
    z, w = common(cx, a, b)
    result = cast(Number, cx.apply(f"complex {operation}", z, b if operation == "pow" else w))
    return convert(cx, result, BOOL if operation in COMPARISONS else z.dtype, z.weak)


def _fold(operation: str, a: Number, b: Number) -> Number | None:
    if a.const is None or b.const is None or (operation in ("pow", "lshift") and abs(b.const) > 1024):
        return None
    try:
        result = getattr(operator, f"__{operation}__")(a.const, b.const)
        return None if isinstance(result, complex) else constant(result)
    except (ArithmeticError, TypeError, ValueError):
        return None


def _integer(cx: Context, operation: str, a: Number, b: Number, is_index: bool) -> Number:
    if operation in ("floordiv", "mod"):
        return _divide(cx, operation, a, b)
    if operation in ("lshift", "rshift"):
        return _shift(cx, operation, a, b)
    if operation in _BITWISE or not (a.weak or (is_index and a.dtype == INT)):  # NumPy's integers wrap.
        ref = cx.code.op(operation, a.ref, b.ref)
        return cx.ints.made(ref, operation, a, b) if operation in _BITWISE else Number(ref)
    small, large = sorted([cx.ints.magnitude(a), cx.ints.magnitude(b)])
    # Counting up in small steps would take years to overflow.
    may_overflow = small > 1 and small * large >= 2.0**63 if operation == "mul" else small > 2.0**40
    if is_index or cx.in_library or not may_overflow:
        return cast(Number, getattr(cx.ints, operation)(a, b))
    return checked(cx, operation, a, b)


def checked(cx: Context, operation: str, a: Number, b: Number) -> Number:
    """Adds, subtracts or multiplies Python's integers, and raises where Python would go past 64 bits."""
    if not cx.checks:
        return Number(cx.code.op(operation, a.ref, b.ref))
    function = f"s{operation}.with.overflow"
    pair = cx.code.emit(
        "intrinsic", [a.ref, b.ref], [I64, I1], "overflows", function=function, bundle=f"s{operation}"
    )
    overflows = Number(pair.results[1], BOOL)
    message = "the result for {0} and {1} does not fit in 64 bits"
    cx.require(cx.ints.negation(overflows), "OverflowError", message, a, b, _OVERFLOW_HINT)
    return cx.ints.made(cx.code.op(operation, a.ref, b.ref, flags=("nsw",)), operation, a, b)


def _require_divisor(cx: Context, b: Number) -> None:
    if cx.checks and not cx.in_library:
        hint = "test the divisor first"
        cx.require(compare(cx, "ne", b, ZERO), "ZeroDivisionError", "integer division by zero", hint=hint)


def _divide(cx: Context, operation: str, a: Number, b: Number) -> Number:
    """The quotient is rounded down, so the remainder has the sign of the divisor."""
    _require_divisor(cx, b)
    ints, code, which = cx.ints, cx.code, "div" if operation == "floordiv" else "rem"
    if a.dtype.kind == "u" or (ints.lowest(a) >= 0 and ints.lowest(b) >= 0):
        return ints.made(code.op(f"u{which}", a.ref, b.ref, name=which), operation, a, b)

    def emit(instruction: str, left: Number, right: Number) -> Number:
        return Number(code.op(instruction, left.ref, right.ref), a.dtype)

    def test(predicate: str, left: Number, right: Number) -> Number:
        return Number(code.compare(predicate, left.ref, right.ref), BOOL)

    if b.const and b.const > 0 and b.const.bit_count() == 1:
        shift, mask = constant(b.const.bit_length() - 1, a.dtype), constant(b.const - 1, a.dtype)
        return ints.made(
            (emit("ashr", a, shift) if which == "div" else emit("and", a, mask)).ref, operation, a, b
        )
    zero = constant(0, a.dtype)
    # The processor traps on the lowest integer divided by -1.
    negates = FALSE if ints.lowest(b) >= 0 else test("eq", b, constant(-1, a.dtype))
    divisor = ints.select(negates, constant(1, a.dtype), b)
    remainder = emit("srem", a, divisor)
    adjusts = ints.both(test("ne", remainder, zero), test("slt", emit("xor", remainder, b), zero))
    if which == "rem":
        result = ints.select(adjusts, emit("add", remainder, b), remainder)
    else:
        result = emit("sub", emit("sdiv", a, divisor), convert(cx, adjusts, a.dtype))
        result = ints.select(negates, emit("sub", zero, a), result)
    return ints.made(result.ref, operation, a, b)


def _shift(cx: Context, operation: str, a: Number, b: Number) -> Number:
    ints, code, bits = cx.ints, cx.code, 8 * a.dtype.itemsize
    count = convert(cx, b, INT)
    cx.require(ints.compare("sle", ZERO, count), "ValueError", "negative shift count {0}", count)
    amount = convert(cx, ints.min(count, constant(bits - 1)), a.dtype)
    instruction = "shl" if operation == "lshift" else "ashr" if a.dtype.kind == "i" else "lshr"
    result = Number(code.op(instruction, a.ref, amount.ref), a.dtype)
    if instruction != "ashr":
        result = ints.select(ints.compare("slt", count, constant(bits)), result, constant(0, a.dtype))
    if instruction == "shl" and a.weak and cx.checks:
        fits = ints.compare("eq", Number(code.op("ashr", result.ref, amount.ref)), a)
        cx.require(fits, "OverflowError", "{0} << {1} does not fit in 64 bits", a, b, _OVERFLOW_HINT)
    return ints.made(result.ref, operation, a, b) if a.weak else result


def _power(cx: Context, base: Number, exponent: Number) -> Number:
    whole = exponent.dtype.kind != "f"
    if whole and base.dtype.kind != "f":
        if base.weak and exponent.weak:
            base = convert(cx, base, INT, weak=True)
        may_be_negative = cx.ints.is_meant_negative(exponent)
        if not (base.weak and exponent.weak and may_be_negative):
            return _integer_power(cx, base, exponent)
        base = as_float(cx, base)
    fixed = exponent.const
    base, exponent = common(cx, base, exponent)
    if fixed == 2 and (root := base.ref.op) and root.attrs.get("callee") in ("hypot", "hypotf"):
        x, y = (replace(base, ref=leg) for leg in root.operands)  # So abs(z) ** 2 takes no root.
        return binary(cx, "add", binary(cx, "mul", x, x), binary(cx, "mul", y, y))
    if fixed in (1, 2, 3):
        power = base
        for _ in range(int(fixed) - 1):
            power = binary(cx, "mul", power, base)
        return power
    if fixed == 0.5:
        return math_call(cx, "sqrt", base)
    if whole and fixed is not None and abs(fixed) <= 32:
        count = constant(fixed, np.dtype(np.int32))
        ref = cx.code.op("math", base.ref, count.ref, type=base.ref.type, function="powi")
        return replace(base, ref=ref, const=None)
    return math_call(cx, "pow", base, exponent)


def _integer_power(cx: Context, base: Number, exponent: Number) -> Number:
    if exponent.const == 2:
        return binary(cx, "mul", *[convert(cx, base, INT) if base.dtype == BOOL else base] * 2)
    count = convert(cx, exponent, INT, weak=True)
    message, hint = "an integer is raised to the negative power {0}", "make the base a float, as in 2.0 ** k"
    cx.require(cx.ints.compare("sle", ZERO, count), "ValueError", message, count, hint=hint)
    base = common(cx, base, exponent)[0]
    power = convert(cx, cast(Number, cx.apply("integer pow", base, count)), base.dtype, base.weak)
    if base.weak and cx.ints.lowest(base) >= 0 and power.const is None:
        cx.ints.note(power.ref, 0)
    return power


def negative(cx: Context, n: Number) -> Number:
    if n.dtype.kind == "c":
        return by_components(partial(negative, cx), n)
    if n.dtype.kind == "f":
        if n.const is not None:
            return constant(-n.const, n.dtype, n.weak)
        return Number(cx.code.op("fneg", n.ref, name="neg"), n.dtype, n.weak)
    if n.dtype == BOOL and not n.weak:
        raise cx.refusal("NumPy cannot negate booleans", "use ~, or convert them with 1.0 * (...)")
    return binary(cx, "sub", ZERO, n)


def invert(cx: Context, n: Number) -> Number:
    return binary(
        cx,
        "xor",
        n,
        constant(True)
        if n.dtype == BOOL and not n.weak
        else constant(-1, n.dtype if n.dtype != BOOL else INT),
    )


def stop_gradient(cx: Context, n: Number) -> Number:
    if n.dtype.kind == "c":
        return by_components(partial(stop_gradient, cx), n)
    if n.dtype.kind != "f" or n.const is not None:
        return n
    name = f"enzbench.stop_gradient.f{8 * n.dtype.itemsize}"
    return replace(n, ref=cx.code.external(name, [n.ref], [n.ref.type], PURE)[0])
