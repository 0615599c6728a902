"""Arithmetic that writes itself down as LLVM text, for any number of lanes."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number, which is then in the lowest bits.


def bits_of(number: float) -> int:
    return int(struct.unpack("q", struct.pack("d", number))[0])


class Code:
    """Instructions on `width` lanes, or on scalars if that is 0."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[str] = []

    def type(self, scalar: str) -> str:
        return f"<{self.width} x {scalar}>" if self.width else scalar

    def text(self, operand: "Operand", scalar: str) -> str:
        if isinstance(operand, Lanes):
            return operand.name
        spelled = f"0x{bits_of(operand) % 2**64:016X}" if scalar == "double" else str(operand)
        return f"splat ({scalar} {spelled})" if self.width else spelled

    def constant(self, number: float) -> "Lanes":
        return Lanes(self, self.text(number, "double"))

    def doubles(self, *operands: "Operand") -> str:
        return ", ".join(f"{self.type('double')} {self.text(operand, 'double')}" for operand in operands)

    def emit(self, instruction: str, scalar: str = "double") -> "Lanes":
        self.lines.append(f"%t{len(self.lines)} = {instruction}")
        return Lanes(self, f"%t{len(self.lines) - 1}", scalar)


def _operator(instruction: str, *, reflected: bool = False) -> Callable[["Lanes", "Operand"], "Lanes"]:
    """`instruction` is that for doubles; for integers it loses its first letter."""

    def apply(self: "Lanes", other: "Operand") -> "Lanes":
        code, scalar = self.code, self.scalar
        operands = [self.name, code.text(other, scalar)][:: -1 if reflected else 1]
        name = instruction if scalar == "double" else instruction.removeprefix("f")
        return code.emit(
            f"{name} {code.type(scalar)} {', '.join(operands)}", "i1" if "cmp" in name else scalar
        )

    return apply


@dataclass(frozen=True)
class Lanes:
    """A register of doubles, of integers or of conditions. A comparison with NaN is false."""

    code: Code
    name: str
    scalar: str = "double"

    __add__, __radd__ = _operator("fadd"), _operator("fadd", reflected=True)
    __sub__, __rsub__ = _operator("fsub"), _operator("fsub", reflected=True)
    __mul__, __rmul__ = _operator("fmul"), _operator("fmul", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", reflected=True)
    __lt__, __gt__, equals = _operator("fcmp olt"), _operator("fcmp ogt"), _operator("fcmp oeq")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__, signed_shift = _operator("shl"), _operator("lshr"), _operator("ashr")

    def __neg__(self) -> "Lanes":
        return self.code.emit(f"fneg {self.code.doubles(self)}")

    def __abs__(self) -> "Lanes":
        return call("fabs", self)

    def cast(self, instruction: str, scalar: str) -> "Lanes":
        code = self.code
        return code.emit(f"{instruction} {code.type(self.scalar)} {self.name} to {code.type(scalar)}", scalar)

    def bits(self) -> "Lanes":
        return self.cast("bitcast", "i64")

    def as_double(self) -> "Lanes":
        return self.cast("bitcast", "double")


Operand = Lanes | float


class Partly(NamedTuple):
    """A value for the usual arguments. The C library is asked about the others."""

    is_usual: Lanes
    value: Lanes


def call(intrinsic: str, *operands: Operand) -> Lanes:
    code = next(operand.code for operand in operands if isinstance(operand, Lanes))
    return code.emit(f"call {code.type('double')} @llvm.{intrinsic}({code.doubles(*operands)})")


def fma(a: Operand, b: Operand, c: Operand) -> Lanes:
    return call("fma", a, b, c)


def where(condition: Lanes, then: Operand, otherwise: Operand) -> Lanes:
    code = condition.code
    return code.emit(f"select {code.type('i1')} {condition.name}, {code.doubles(then, otherwise)}")


def clamped(x: Lanes, low: float, high: float) -> Lanes:
    x = where(x > high, high, x)
    return where(x < low, low, x)


def exact_sum(large: Operand, small: Lanes) -> tuple[Lanes, Lanes]:
    """The rounded sum, and what the rounding lost (Dekker)."""
    total = large + small
    return total, (large - total) + small


def exact_product(a: Lanes, b: Operand) -> tuple[Lanes, Lanes]:
    product = a * b
    return product, fma(a, b, -product)


def polynomial(x: Lanes, coefficients: Sequence[Operand]) -> Operand:
    """Estrin's scheme, whose steps wait for each other less than Horner's. The constant comes first."""
    pairs = [coefficients[k : k + 2] for k in range(0, len(coefficients), 2)]
    sums = [fma(pair[1], x, pair[0]) if pair[1:] else pair[0] for pair in pairs]
    return polynomial(x * x, sums) if sums[1:] else sums[0]


def economised(series: Sequence[float], end: float, count: int) -> list[float]:
    """`count` coefficients that do as well between 0 and `end` as a longer series.

    Lanczos's way: cancel the highest power with a multiple of the Chebyshev polynomial of its degree, which
    is the smallest polynomial to have that power.
    """
    kept = list(series)
    while (degree := len(kept) - 1) >= count:
        term = kept.pop()
        for k in reversed(range(degree)):  # Each coefficient of T(2x/end − 1), from the one above it.
            term *= -end * (k + 1) * (2 * k + 1) / (2 * (degree + k) * (degree - k))
            kept[k] -= term
    return kept
