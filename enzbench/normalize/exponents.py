"""Integer code that changes a float's exponent and keeps its mantissa, as in `frexp`, `ldexp` or `log`.

Such code multiplies by a power of two, however it masks, shifts and adds. We follow each bit to find it,
and say so in floats, which have derivatives.
"""

from enzbench.ir.builder import Builder, constant, number_in
from enzbench.ir.core import Constant, Function, Op, Value
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import F32, F64, IntType, Type, is_float

Bit = int | tuple[Value, int]  # 0, 1, or a copy of that bit of that value.

_FLOATS: dict[int, tuple[Type, int]] = {32: (F32, 23), 64: (F64, 52)}  # With their mantissas' lengths.
_DEPTH = 16


def expose_scalings(function: Function) -> None:
    """Edits `function`. Every value stays the same, bit for bit."""
    tracer = _Tracer()

    def expose(b: Builder, op: Op) -> list[Value] | None:
        if op.code == "bitcast" and is_float(op.result.type):
            source = tracer.scaled_from(op.operands[0])
            return [_scaled(b, source, op.operands[0])] if source else None
        if op.code in ("sitofp", "uitofp"):
            source = tracer.mantissa_of(op.operands[0])
            return [_counted(b, source, b.copy(op, {}).result)] if source and _is_cast(source) else None
        # Bits that leave as an integer are taken for a float if they came from one, or are given an exponent.
        if op.code in ("or", "add", "sub") and (source := tracer.scaled_from(op.result)):
            exponent = tracer.bits(op.result)[_FLOATS[8 * source.type.size][1] : -1]
            if _is_cast(source) or (set(exponent) == {0, 1} and sum(map(bool, exponent)) > 1):
                return [b.cast("bitcast", _scaled(b, source, b.copy(op, {}).result), op.result.type)]
        return None

    if any(map(_may_handle_floats, function.body.walk())):
        rewrite(function.body, expose)


def _may_handle_floats(op: Op) -> bool:
    masks = [(1 << mantissa) - 1 for _, mantissa in _FLOATS.values()]
    return op.code == "bitcast" or (op.code == "and" and number_in(op.operands[1]) in masks)


def _is_cast(bits: Value) -> bool:
    return bits.op is not None and bits.op.code == "bitcast"


def _power_of_two(b: Builder, bits: Value) -> tuple[Value, Value]:
    """The one in the float's exponent, and whether the float is finite."""
    type, mantissa = _FLOATS[8 * bits.type.size]
    all_ones = constant(bits.type, (1 << 8 * type.size - 1) - (1 << mantissa))
    exponent = b.op("and", bits, all_ones)
    # Subnormal numbers are as far apart as those with the least exponent.
    power = b.op("intrinsic", exponent, constant(bits.type, 1 << mantissa), function="umax")
    return b.op("stop_gradient", b.cast("bitcast", power, type)), b.compare("ne", exponent, all_ones)


def _shortfall(b: Builder, bits: Value, signs: Value) -> tuple[Value, Value]:
    """A zero that falls as the mantissa grows, unless `signs` is negative; and whether it is valid."""
    power, is_finite = _power_of_two(b, bits)
    x = b.cast("bitcast", bits, power.type)
    fixed, flips = b.op("stop_gradient", x), b.compare("slt", signs, constant(signs.type, 0))
    return b.op("fdiv", b.select(flips, b.op("fsub", x, fixed), b.op("fsub", fixed, x)), power), is_finite


def _scaled(b: Builder, before: Value, after: Value) -> Value:
    """The float whose bits are `after`. It moves by one of its last places when `before` moves by one."""
    zero, was_finite = _shortfall(b, before, b.op("xor", before, after))
    power, is_finite = _power_of_two(b, after)
    y = b.op("stop_gradient", b.cast("bitcast", after, power.type))
    return b.select(b.op("and", was_finite, is_finite), b.op("fsub", y, b.op("fmul", zero, power)), y)


def _counted(b: Builder, bits: Value, count: Value) -> Value:
    """`count` is an integer that ends in the mantissa of `bits`, and so grows by one for each last place."""
    zero, is_finite = _shortfall(b, bits, bits)
    places = constant(count.type, 1 << _FLOATS[8 * bits.type.size][1])
    zero = b.cast("fpext" if zero.type.size < count.type.size else "fptrunc", zero, count.type)
    return b.select(is_finite, b.op("fsub", count, b.op("fmul", zero, places)), count)


class _Tracer:
    def __init__(self) -> None:
        self._known: dict[Value, list[Bit]] = {}

    def mantissa_of(self, value: Value) -> Value | None:
        """The other integer of the same type whose mantissa `value` has, or else `value` itself."""
        if not isinstance(value.type, IntType) or value.type.bits not in _FLOATS:
            return None
        bits, (_, mantissa) = self.bits(value), _FLOATS[value.type.bits]
        if isinstance(bits[0], int) or (source := bits[0][0]).type != value.type:
            return None
        return source if bits[:mantissa] == _own_bits(source)[:mantissa] else None

    def scaled_from(self, value: Value) -> Value | None:
        """The same, if more than the sign has changed."""
        source = self.mantissa_of(value)
        return source if source and self.bits(value)[:-1] != _own_bits(source)[:-1] else None

    def bits(self, value: Value, depth: int = 0) -> list[Bit]:
        """Lowest first."""
        if value not in self._known:
            own = _own_bits(value)
            if isinstance(value, Constant) and isinstance(value.value, int):
                found: list[Bit | None] = [value.value >> k & 1 for k in range(len(own))]
            elif value.op and depth < _DEPTH and all(isinstance(v.type, IntType) for v in value.op.operands):
                found = self._through(value.op, len(own), depth + 1)
            else:
                found = []
            found += [None] * len(own)
            self._known[value] = [mine if bit is None else bit for mine, bit in zip(own, found, strict=False)]
        return self._known[value]

    def _through(self, op: Op, width: int, depth: int) -> list[Bit | None]:
        """The lowest bits of the result, with None for one that is new."""
        if op.code not in ("trunc", "zext", "sext", "shl", "lshr", "ashr", "select", *_NEUTRAL):
            return []
        operands = [self.bits(value, depth) for value in op.operands]
        if op.code in ("trunc", "zext", "sext"):
            return [*operands[0], *[0] * width * (op.code == "zext")]
        if op.code == "select":
            return [left if left == right else None for left, right in zip(*operands[1:], strict=True)]
        if op.code in _NEUTRAL:
            return _combined(op.code, *operands)
        shift = number_in(op.operands[1])
        if not isinstance(shift, int) or not 0 <= shift < width:
            return []
        zeros: list[Bit | None] = [0] * shift
        if op.code == "shl":
            return [*zeros, *operands[0]]
        return [*operands[0][shift:], *zeros * (op.code == "lshr")]


_NEUTRAL = {"and": 1, "or": 0, "xor": 0, "add": 0, "sub": 0}


def _combined(code: str, lefts: list[Bit], rights: list[Bit]) -> list[Bit | None]:
    bits: list[Bit | None] = []
    for left, right in zip(lefts, rights, strict=True):
        if right == _NEUTRAL[code]:
            bits.append(left)
        elif left == _NEUTRAL[code] and code != "sub":
            bits.append(right)
        elif code in ("add", "sub"):
            break  # From here on there may be a carry.
        else:
            absorbing = 1 - _NEUTRAL[code]
            bits.append(absorbing if code != "xor" and absorbing in (left, right) else None)
    return bits


def _own_bits(value: Value) -> list[Bit]:
    assert isinstance(value.type, IntType)
    return [(value, k) for k in range(value.type.bits)]
