"""The commonest functions of doubles as straight-line LLVM text, which rounds alike at every width.

libmvec's versions would be three times slower than libm's on one number. `exp` and `log` reduce the argument
by a power of two, sum a Taylor series, and carry the rounding error of the leading terms along, which keeps
the result within one unit in the last place. All need a fused multiply-add.
"""

import math
import struct
from collections.abc import Callable, Sequence

Operand = str | float  # A register or a constant.

_LN2 = 0.6931471803691238, 1.9082149292705877e-10  # In two parts. The first times an exponent is exact.
_LOG10_E = 0.4342944819032518, 1.098319650216765e-17
_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number, which is then in the lowest bits.


def _bits(number: float) -> int:
    return int(struct.unpack("q", struct.pack("d", number))[0])


class Code:
    """Instructions on `width` lanes, or on scalars if that is 0."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[str] = []

    def type(self, scalar: str) -> str:
        return f"<{self.width} x {scalar}>" if self.width else scalar

    def _text(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        scalar, literal = ("i64", operand) if isinstance(operand, int) else ("double", _bits(operand))
        spelled = f"0x{literal % 2**64:016X}" if scalar == "double" else str(literal)
        return f"splat ({scalar} {spelled})" if self.width else spelled

    def _emit(self, instruction: str) -> str:
        self.lines.append(f"%t{len(self.lines)} = {instruction}")
        return f"%t{len(self.lines) - 1}"

    def _doubles(self, *operands: Operand) -> str:
        return ", ".join(f"{self.type('double')} {self._text(operand)}" for operand in operands)

    def op(self, code: str, a: Operand, b: Operand) -> str:
        type = self.type("double" if code.startswith("f") else "i64")
        return self._emit(f"{code} {type} {self._text(a)}, {self._text(b)}")

    def cast(self, code: str, value: str, source: str, target: str) -> str:
        return self._emit(f"{code} {self.type(source)} {value} to {self.type(target)}")

    def call(self, intrinsic: str, *operands: Operand) -> str:
        return self._emit(f"call {self.type('double')} @llvm.{intrinsic}({self._doubles(*operands)})")

    def fma(self, a: Operand, b: Operand, c: Operand) -> str:
        return self.call("fma", a, b, c)

    def select(self, condition: str, then: Operand, otherwise: Operand) -> str:
        return self._emit(f"select {self.type('i1')} {condition}, {self._doubles(then, otherwise)}")

    def polynomial(self, x: str, coefficients: Sequence[Operand]) -> Operand:
        """Estrin's scheme, whose steps wait for each other less than Horner's. The constant comes first."""
        pairs = [coefficients[k : k + 2] for k in range(0, len(coefficients), 2)]
        sums = [self.fma(pair[1], x, pair[0]) if pair[1:] else pair[0] for pair in pairs]
        return self.polynomial(self.op("fmul", x, x), sums) if sums[1:] else sums[0]


def _exp(c: Code, x: str) -> str:
    """x = k·ln 2 + r, so the result is 2ᵏ·(1 + r + r²/2 + ...)."""
    x = c.select(c.op("fcmp ogt", x, 710.0), 710.0, x)
    x = c.select(c.op("fcmp olt", x, -746.0), -746.0, x)
    rounded = c.fma(x, 1 / math.log(2), _ROUNDER)
    k = c.op("fsub", rounded, _ROUNDER)
    high = c.fma(k, -_LN2[0], x)
    r, leading = c.fma(k, -_LN2[1], high), c.op("fadd", high, 1.0)
    lost = c.fma(k, -_LN2[1], c.op("fadd", c.op("fsub", 1.0, leading), high))
    series = c.polynomial(r, [1 / math.factorial(n) for n in range(2, 14)])
    result = c.op("fadd", leading, c.fma(c.op("fmul", r, r), series, lost))
    # 2ᵏ is applied in two halves, since it may be out of range where the result is not.
    biased = c.op("add", c.cast("bitcast", rounded, "double", "i64"), 2 * 1023 - _bits(_ROUNDER))
    half = c.op("lshr", biased, 1)
    for exponent in (half, c.op("sub", biased, half)):
        result = c.op("fmul", result, c.cast("bitcast", c.op("shl", exponent, 52), "i64", "double"))
    return result


def _log_in_two_parts(c: Code, x: str) -> tuple[str, str]:
    """x = 2ᵏ·(1 + f), and log(1 + f) = 2·atanh(s) = f − f²/2 + s·(f²/2 + 2s²/3 + ...) for s = f/(2 + f)."""
    is_subnormal = c.op("fcmp olt", x, 2.0**-1022)
    bits = c.cast("bitcast", c.select(is_subnormal, c.op("fmul", x, 2.0**54), x), "double", "i64")
    exponent = c.op("ashr", c.op("sub", bits, _bits(math.sqrt(0.5))), 52)
    mantissa = c.cast("bitcast", c.op("sub", bits, c.op("shl", exponent, 52)), "i64", "double")
    k = c.cast("sitofp", c.cast("trunc", exponent, "i64", "i32"), "i32", "double")
    k = c.op("fsub", k, c.select(is_subnormal, 54.0, 0.0))
    f = c.op("fsub", mantissa, 1.0)
    s = c.op("fdiv", f, c.op("fadd", mantissa, 1.0))
    half_square = c.op("fmul", c.op("fmul", f, 0.5), f)
    series = c.polynomial(c.op("fmul", s, s), [half_square, *(2 / n for n in range(3, 23, 2))])
    whole = c.op("fmul", k, _LN2[0])
    leading = c.op("fadd", whole, f)
    lost = c.fma(k, _LN2[1], c.op("fadd", c.op("fsub", whole, leading), f))
    return leading, c.fma(s, series, c.op("fsub", lost, half_square))


def _log(c: Code, x: str) -> str:
    return _if_in_domain(c, x, c.op("fadd", *_log_in_two_parts(c, x)))


def _log10(c: Code, x: str) -> str:
    """Accurate enough before its one last rounding that a power of ten has a whole logarithm."""
    leading, rest = _log_in_two_parts(c, x)
    small = c.fma(rest, _LOG10_E[0], c.op("fmul", leading, _LOG10_E[1]))
    return _if_in_domain(c, x, c.fma(leading, _LOG10_E[0], small))


def _if_in_domain(c: Code, x: str, result: str) -> str:
    edge = c.select(c.op("fcmp oeq", x, 0.0), -math.inf, c.select(c.op("fcmp olt", x, 0.0), math.nan, x))
    return c.select(c.op("fcmp ogt", x, 0.0), c.select(c.op("fcmp olt", x, math.inf), result, x), edge)


def _tanh(c: Code, x: str) -> str:
    """1 − 2/(1 + exp(2x)) cancels near zero. There it is x − x³·p/q, from Lambert's continued fraction."""
    size = c.call("fabs", x)
    size = c.select(c.op("fcmp ogt", size, 20.0), 20.0, size)
    square, is_near = c.op("fmul", size, size), c.op("fcmp olt", size, 0.625)
    p = c.polynomial(square, [11486475.0, 810810.0, 12870.0, 44.0])
    q = c.polynomial(square, [34459425.0, 16216200.0, 945945.0, 13860.0, 45.0])
    above = c.select(is_near, c.op("fmul", c.op("fmul", size, square), p), 2.0)
    below = c.select(is_near, q, c.op("fadd", _exp(c, c.op("fadd", size, size)), 1.0))
    return c.call("copysign", c.op("fsub", c.select(is_near, size, 1.0), c.op("fdiv", above, below)), x)


FUNCTIONS: dict[str, Callable[[Code, str], str]] = {"exp": _exp, "log": _log, "log10": _log10, "tanh": _tanh}
