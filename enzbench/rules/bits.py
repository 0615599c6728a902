"""Derivatives of integer operations on the bits of floats.

An integer that holds a float's bits has a derivative of the same type, holding the bits of the float's
derivative. Moving whole floats about, and changing their signs, is linear. Anything else is refused,
while the program runs and only if a derivative really arrives there: the same bytes may hold a true integer
at another time.
"""

from collections.abc import Callable
from dataclasses import dataclass

from enzbench.ir.builder import Builder, constant, number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.types import F32, F64, I1, IntType, Type, VectorType, scalar_of, shaped_like

_MANTISSA_BITS = {32: 23, 64: 52}
# Below this an f32 pair with a zero second half could be mistaken for an address.
_LOWEST_SURE_ADDRESS = 1 << 32


def _width(value: Value) -> int:
    type = scalar_of(value.type)
    assert isinstance(type, IntType)
    return type.bits


def _mask(like: Value, bits: int) -> Value:
    width = _width(like)
    bits %= 1 << width
    return constant(like.type, bits - (1 << width) * (bits >> (width - 1)))


@dataclass(frozen=True)
class Bits:
    """Operations on integers that hold floats of `unit` bits, side by side."""

    b: Builder
    unit: int
    refuse_if: Callable[[Value], None]

    def each(self, like: Value, pattern: int) -> Value:
        """A constant with `pattern` in the place of every float."""
        return _mask(like, sum(pattern << start for start in range(0, _width(like), self.unit)))

    def is_derivative(self, d: Value) -> Value:
        """A zero exponent means zero, a small integer or an address, none of which is a derivative."""
        exponent = (1 << self.unit - 1) - (1 << _MANTISSA_BITS[self.unit])
        pattern = self.each(d, exponent) if _width(d) >= self.unit else _mask(d, -1)
        return self.b.compare("ne", self.b.op("and", d, pattern), _mask(d, 0))

    def address_in(self, bits: Value) -> Value:
        """`bits` if they look like an address, else zero. Read as a double, an address is subnormal."""
        lowest = _LOWEST_SURE_ADDRESS if self.unit == 32 else 0
        offset = self.b.op("sub", bits, _mask(bits, lowest))
        is_address = self.b.compare("ult", offset, _mask(bits, (1 << _MANTISSA_BITS[64]) - lowest))
        return self.b.select(is_address, bits, _mask(bits, 0))

    def sum(self, left: Value, right: Value, type_is_sure: bool) -> Value:
        b = self.b
        if not type_is_sure or _width(left) % self.unit:
            # Without the type there is no adding, but none is needed while either is zero.
            zero, magnitude = (
                _mask(left, 0),
                _mask(left, (1 << _width(left) - 1) - 1 if _width(left) >= 32 else -1),
            )
            left_set, right_set = (b.compare("ne", b.op("and", v, magnitude), zero) for v in (left, right))
            self.refuse_if(b.op("and", left_set, right_set))
            return b.select(left_set, left, right)
        element = F32 if self.unit == 32 else F64
        count = _width(left) // self.unit * (left.type.count if isinstance(left.type, VectorType) else 1)
        floats: Type = element if count == 1 else VectorType(element, count)
        total = b.op("fadd", b.cast("bitcast", left, floats), b.cast("bitcast", right, floats))
        return b.cast("bitcast", total, left.type)

    def is_linear(self, op: Op) -> bool:
        """Whether `op` only moves floats, changes their signs, or is a step function of them."""
        if op.code in {"trunc", "zext", "sext"}:
            return min(_width(op.operands[0]), _width(op.result)) % self.unit == 0
        if op.code in {"shl", "lshr", "ashr"}:
            shift = number_in(op.operands[1])
            is_step = (
                op.code != "shl" and shift is not None and shift % self.unit >= _MANTISSA_BITS[self.unit]
            )
            return shift is not None and (shift % self.unit == 0 or is_step)
        if op.code in {"add", "sub"}:
            return _width(op.result) > self.unit  # Of an integer that is packed beside a float.
        return op.code == "bitcast" or (
            op.code in {"and", "or", "xor"} and _width(op.result) % self.unit == 0
        )

    def scale(self, op: Op, k: int, primal: list[Value], d: Value, transposed: bool) -> Value | None:
        """Takes `d` from operand `k` to the result, or back. `primal` holds the operands, then the result."""
        target = shaped_like(d.type, (op.operands[k] if transposed else op.result).type)
        if not self.is_linear(op):
            self.refuse_if(self.is_derivative(d))
            return None
        if op.code == "bitcast":
            return self.b.cast("bitcast", d, target)
        if op.code in {"trunc", "zext", "sext"}:
            return self.b.cast("trunc" if target.size < d.type.size else "zext", d, target)
        if op.code in {"shl", "lshr", "ashr"}:
            shift = int(number_in(op.operands[1]) or 0)
            code = "shl" if (op.code == "shl") != transposed else "lshr"
            return None if shift % self.unit else self.b.op(code, d, _mask(d, shift))
        return self._logical(op.code, primal[k], primal[1 - k], primal[2], d)

    def _logical(self, code: str, own: Value, other: Value, out: Value, d: Value) -> Value:
        """Each float either passes with at most its sign changed, or is masked away."""
        b = self.b
        passes, doubtful = _mask(own, 0), _mask(own, 0)
        for start in range(0, _width(own), self.unit):
            whole = _mask(own, ((1 << self.unit) - 1) << start)
            magnitude = _mask(own, ((1 << self.unit - 1) - 1) << start)
            theirs = b.op("and", other, magnitude)
            if code == "and":
                unchanged = b.compare("eq", theirs, magnitude)
                # Clearing the lowest bit rounds, and rounding is a step function.
                erased = b.compare("eq", b.op("and", other, _mask(own, 1 << start)), _mask(own, 0))
            else:
                changes = b.op("or", theirs, b.op("and", b.op("xor", own, out), magnitude))
                unchanged = b.compare("eq", changes, _mask(own, 0))
                erased = b.compare("eq", b.op("and", own, magnitude), _mask(own, 0))
            passes = b.op("or", passes, b.select(unchanged, whole, _mask(own, 0)))
            doubtful = b.op("or", doubtful, b.select(b.op("or", unchanged, erased), _mask(own, 0), whole))
        flipped = b.op("and", b.op("xor", own, out), self.each(own, 1 << self.unit - 1))
        if isinstance(d.type, VectorType):
            passes, doubtful, flipped = (b.splat(v, d.type.count) for v in (passes, doubtful, flipped))
        self.refuse_if(self.is_derivative(b.op("and", d, doubtful)))
        return b.op("and", b.op("xor", d, flipped), passes)


def any_lane(b: Builder, condition: Value) -> Value:
    if condition.type == I1:
        return condition
    assert isinstance(condition.type, VectorType)
    found = b.lane(condition, 0)
    for lane in range(1, condition.type.count):
        found = b.op("or", found, b.lane(condition, lane))
    return found
