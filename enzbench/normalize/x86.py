"""The common intrinsics of SSE, AVX and AVX-512, as portable operations on each lane.

Clang already writes most of `<immintrin.h>` as plain vector code; these are the rest. Intel's manual
gives their meanings. The approximate reciprocals become exact ones.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from enzbench.diagnostics import CompileError
from enzbench.ir.builder import Builder, constant, number_in
from enzbench.ir.core import Value
from enzbench.ir.reader.instructions import widened
from enzbench.ir.types import I1, I8, I32, I64, ArrayType, IntType, is_float
from enzbench.normalize.instruction_sets import InstructionSet, LaneCall, Lanes

_ROUNDINGS = ("roundeven", "floor", "ceil", "trunc")
_USUAL_ROUNDING = (4, 8)  # As the processor is set; to nearest.
# By their numbers in `_mm_cmp_pd`. The next sixteen differ only in the signals that they raise.
_PREDICATES = "oeq olt ole uno une uge ugt ord ueq ult ule false one oge ogt true"


class _Call(LaneCall):
    @property
    def is_scalar(self) -> bool:
        """Whether it computes only the first lane, and copies the others."""
        return bool(re.search(r"[.2]s[sd](\.round)?$", self.name))

    def immediate(self, position: int) -> int:
        return int(number_in(self.operands[position][0]) or 0) % 256

    def require_usual_rounding(self, position: int) -> None:
        if len(self.operands) > position and self.immediate(position) not in _USUAL_ROUNDING:
            message = f"`{self.name}` with a rounding mode of its own is not supported"
            raise CompileError(message, self.op.origin.span, "use the form without `_round`")

    def each(self, compute: Callable[..., Value], *operands: Lanes) -> Lanes:
        if self.is_scalar:
            return [compute(*(lanes[0] for lanes in operands)), *self.operands[0][1:]]
        return list(map(compute, *operands))

    def is_set(self, mask: Lanes, lane: int) -> Value:
        """AVX-512 has a bit for each lane; before it, a lane's sign is its mask."""
        if len(mask) > 1:
            return mask[lane] if mask[lane].type == I1 else _is_negative(self.b, mask[lane])
        bit = self.b.op("lshr", mask[0], constant(mask[0].type, lane))
        return self.b.cast("trunc", bit, I1)

    def masked(self, lanes: Lanes, position: int) -> Lanes:
        """For a `mask.` form, whose operands from `position` are the lanes to fall back on, and the mask."""
        if not self.name.startswith("mask."):
            return lanes
        otherwise, mask = self.operands[position : position + 2]
        if number_in(mask[0]) == -1:
            return lanes
        count = 1 if self.is_scalar else len(lanes)
        return [self.b.select(self.is_set(mask, k), lanes[k], otherwise[k]) for k in range(count)] + lanes[
            count:
        ]


X86 = InstructionSet(r"llvm\.x86\.(?:s?sse\d*|avx\d*|fma)\.", _Call)
_lowers = X86.lowers


def _bits(b: Builder, lane: Value) -> Value:
    return b.cast("bitcast", lane, IntType(8 * lane.type.size))


def _is_negative(b: Builder, lane: Value) -> Value:
    bits = _bits(b, lane)
    return b.compare("slt", bits, constant(bits.type, 0))


@_lowers(r"vzero(?:upper|all)$|pause$|[slm]fence$")
def _nothing(call: _Call) -> Lanes:
    return []


# ---- Arithmetic


@_lowers(r"(?:mask\.)?(min|max)\.[ps][sd]")
def _extremum(call: _Call, which: str) -> Lanes:
    """The second operand wins a tie, and also if either is NaN."""
    b, predicate = call.b, "olt" if which == "min" else "ogt"
    return call.masked(
        call.each(lambda x, y: b.select(b.compare(predicate, x, y), x, y), *call.operands[:2]), 2
    )


@_lowers(r"(?:mask\.)?(add|sub|mul|div)\.[ps][sd]")
def _arithmetic(call: _Call, code: str) -> Lanes:
    call.require_usual_rounding(len(call.operands) - 1)
    return call.masked(call.each(partial(call.b.op, f"f{code}"), *call.operands[:2]), 2)


@_lowers(r"sqrt\.p[sd]")
def _root(call: _Call) -> Lanes:
    call.require_usual_rounding(1)
    return call.each(partial(call.math, "sqrt"), call.operands[0])


@_lowers(r"r(cp|sqrt)(14)?\.(?:p[sd]|(?<!14\.)ss)")
def _reciprocal(call: _Call, of: str, is_masked: str | None) -> Lanes:
    def reciprocal(x: Value) -> Value:
        return call.b.op("fdiv", constant(x.type, 1), call.math("sqrt", x) if of == "sqrt" else x)

    lanes = call.each(reciprocal, call.operands[0])
    return replace(call, name=f"mask.{call.name}").masked(lanes, 1) if is_masked else lanes


@_lowers(r"vfmadd(sub)?\.(?:p[sd]|f32|f64)")
def _fused(call: _Call, alternates: str | None) -> Lanes:
    call.require_usual_rounding(3)
    x, y, z = call.operands[:3]
    z = [call.b.op("fneg", lane) if alternates and k % 2 == 0 else lane for k, lane in enumerate(z)]
    return call.each(partial(call.math, "fma"), x, y, z)


@_lowers(r"addsub\.p[sd]")
def _alternating(call: _Call) -> Lanes:
    pairs = enumerate(zip(*call.operands, strict=True))
    return [call.b.op("fadd" if k % 2 else "fsub", x, y) for k, (x, y) in pairs]


@_lowers(r"p?h(add|sub)\.(?:p[sd]|[wd]\b)")
def _horizontal(call: _Call, code: str) -> Lanes:
    """Each 128 bits of the result have the sums of neighbours in those of one operand, then of the other."""
    group, code = 16 // call.type.size, "f" * is_float(call.type) + code
    return [
        call.b.op(code, lanes[k], lanes[k + 1])
        for start in range(0, call.count, group)
        for lanes in call.operands
        for k in range(start, start + group, 2)
    ]


@_lowers(r"dp\.?p[sd]")
def _dot(call: _Call) -> Lanes:
    b, (x, y, _), chosen = call.b, call.operands, call.immediate(2)
    group, zero, lanes = 16 // call.type.size, constant(call.type, 0), list[Value]()
    for start in range(0, call.count, group):
        terms = [
            b.op("fmul", x[start + k], y[start + k]) if chosen >> 4 + k & 1 else zero for k in range(group)
        ]
        while len(terms) > 1:
            terms = list(map(partial(b.op, "fadd"), terms[::2], terms[1::2]))
        lanes += [terms[0] if chosen >> k & 1 else zero for k in range(group)]
    return lanes


@_lowers(r"mask\.scalef\.p[sd]")
def _scaled(call: _Call) -> Lanes:
    def scaled(x: Value, power: Value) -> Value:
        whole = call.b.op("intrinsic", call.math("floor", power), type=I32, function="fptosi.sat")
        return call.b.op("math", x, whole, type=x.type, function="ldexp")

    call.require_usual_rounding(4)
    return call.masked(call.each(scaled, *call.operands[:2]), 2)


@_lowers(r"ps(ll|rl|ra)i\.[wdq]")
def _shift(call: _Call, direction: str) -> Lanes:
    """A count past the width shifts every bit out."""
    b, (lanes, (count,)), last = call.b, call.operands, 8 * call.type.size - 1
    code = {"ll": "shl", "rl": "lshr", "ra": "ashr"}[direction]
    fits: Value
    by: Value
    if (known := number_in(count)) is not None:
        fits, by = constant(I1, 0 <= known <= last), constant(call.type, min(known % 2**32, last))
    else:
        fits = b.compare("ule", count, constant(count.type, last))
        limited = widened(b, b.select(fits, count, constant(count.type, last)), "zext")
        by = b.cast("trunc", limited, call.type)
    shifted = [b.op(code, lane, by) for lane in lanes]
    if code == "ashr" or number_in(fits):
        return shifted
    return [b.select(fits, lane, constant(call.type, 0)) for lane in shifted]


# ---- Rounding and conversions


def _rounded(call: _Call, mode: int, x: Value) -> Value:
    """The upper half of `mode` is how many binary places to keep."""
    function = _ROUNDINGS[0 if mode & 4 else mode & 3]
    if mode < 16:
        return call.math(function, x)
    scale = constant(x.type, 2 ** (mode >> 4))
    return call.b.op("fdiv", call.math(function, call.b.op("fmul", x, scale)), scale)


@_lowers(r"round\.[ps][sd]")
def _round(call: _Call) -> Lanes:
    return call.each(partial(_rounded, call, call.immediate(-1) % 16), call.operands[-2])


@_lowers(r"mask\.rndscale\.p[sd]")
def _round_to_places(call: _Call) -> Lanes:
    return call.masked(call.each(partial(_rounded, call, call.immediate(1)), call.operands[0]), 2)


@_lowers(r"(?:mask\.)?cvt\.?(?:pd2\.?ps|ps2pd|sd2ss$)")
def _resize(call: _Call) -> Lanes:
    call.require_usual_rounding(3)
    convert = partial(call.b.cast, "fptrunc" if call.type.size == 4 else "fpext", type=call.type)
    return call.masked(call.each(convert, call.operands[int(call.is_scalar)]), 1)


@_lowers(r"(?:mask\.)?cvt(t)?\.?[ps][sd]2(?:dq|qq|si)")
def _to_integer(call: _Call, truncates: str | None) -> Lanes:
    """What does not fit becomes the most negative integer."""
    b, least = call.b, -(1 << 8 * call.type.size - 1)
    mode = call.immediate(-1) % 16 if len(call.operands) in (2, 4) else 4

    def convert(x: Value) -> Value:
        whole = _rounded(call, 3 if truncates else mode, x)
        fits = b.compare("olt", whole, constant(x.type, -least))
        saturated = b.op("intrinsic", whole, type=call.type, function="fptosi.sat")
        return b.select(fits, saturated, constant(call.type, least))

    return call.masked([convert(x) for x in call.operands[0][: call.count]], 1)


@_lowers(r"([su]itofp)\.round")
def _to_float(call: _Call, code: str) -> Lanes:
    call.require_usual_rounding(1)
    return [call.b.cast(code, lane, call.type) for lane in call.operands[0]]


# ---- Comparisons and masks


def _compared(call: _Call, x: Value, y: Value) -> Value:
    predicate = _PREDICATES.split()[call.immediate(2) % 16]
    return (
        constant(I1, predicate == "true")
        if predicate in ("true", "false")
        else call.b.compare(predicate, x, y)
    )


@_lowers(r"cmp\.[ps][sd]")
def _compare(call: _Call) -> Lanes:
    def mask(x: Value, y: Value) -> Value:
        ones = call.b.cast("sext", _compared(call, x, y), IntType(8 * x.type.size))
        return call.b.cast("bitcast", ones, x.type)

    return call.each(mask, *call.operands[:2])


@_lowers(r"mask\.cmp\.p[sd]")
def _compare_to_bits(call: _Call) -> Lanes:
    x, y, _, mask = call.operands[:4]
    return call.each(lambda x, y, live: call.b.op("and", _compared(call, x, y), live), x, y, mask)


@_lowers(r"u?comi(eq|lt|le|gt|ge|neq)\.s[sd]")
def _compare_first(call: _Call, relation: str) -> Lanes:
    (x, *_), (y, *_) = call.operands
    holds = call.b.compare("une" if relation == "neq" else f"o{relation}", x, y)
    return [call.b.cast("zext", holds, call.type)]


@_lowers(r"movmsk\.p[sd]|pmovmskb")
def _signs(call: _Call) -> Lanes:
    b = call.b
    bits = [b.cast("zext", _is_negative(b, lane), call.type) for lane in call.operands[0]]
    return [
        reduce(partial(b.op, "or"), [b.op("shl", bit, constant(bit.type, k)) for k, bit in enumerate(bits)])
    ]


@_lowers(r"([pv])test([zc])\b")
def _test(call: _Call, kind: str, flag: str) -> Lanes:
    """Whether the second operand has no bit inside, or outside, the first. `vtest` looks only at signs."""
    b, (x, y) = call.b, ([_bits(call.b, lane) for lane in lanes] for lanes in call.operands)
    x = [b.op("xor", lane, constant(lane.type, -1)) for lane in x] if flag == "c" else x
    common = reduce(partial(b.op, "or"), map(partial(b.op, "and"), x, y))
    return [
        b.cast("zext", b.compare("sge" if kind == "v" else "eq", common, constant(common.type, 0)), call.type)
    ]


# ---- Moving lanes


@_lowers(r"blendv\.?p[sd]|pblendvb")
def _blend(call: _Call) -> Lanes:
    x, y, mask = call.operands
    return [call.b.select(call.is_set(mask, k), y[k], x[k]) for k in range(call.count)]


def _picked(b: Builder, lanes: Lanes, position: Value, shift: int = 0) -> Value:
    """The lane that the low bits of `position >> shift` name."""
    if (known := number_in(position)) is not None:
        return lanes[(int(known) >> shift) % len(lanes)]
    while len(lanes) > 1:
        is_odd = b.cast("trunc", b.op("lshr", position, constant(position.type, shift)), I1)
        lanes, shift = list(map(partial(b.select, is_odd), lanes[1::2], lanes[::2])), shift + 1
    return lanes[0]


@_lowers(r"vpermilvar\.p([sd])")
def _permute_within_groups(call: _Call, letter: str) -> Lanes:
    (lanes, positions), group = call.operands, 16 // call.type.size
    return [
        _picked(call.b, lanes[k - k % group :][:group], position, shift=int(letter == "d"))
        for k, position in enumerate(positions)
    ]


@_lowers(r"perm(?:ps|d)$|permvar\.|vpermi2var\.")
def _permute(call: _Call) -> Lanes:
    lanes, positions, *more = call.operands
    return [_picked(call.b, lanes + (more[0] if more else []), position) for position in positions]


def _access(call: _Call, mask: Lanes, cell: Callable[[int], Value], values: Lanes) -> Lanes:
    """Loads into the live lanes of `values`, or stores them."""
    b, count = call.b, len(values)
    live, pointers = (
        b.vector([make(k) for k in range(count)]) for make in (partial(call.is_set, mask), cell)
    )
    if not call.op.results:
        b.emit("scatter", [b.vector(values), pointers, live])
        return []
    loaded = b.op("gather", pointers, live, b.vector(values))
    return [b.lane(loaded, k) for k in range(count)]


@_lowers(r"mask(load|store)\.")
def _consecutive(call: _Call, direction: str) -> Lanes:
    (base,), mask, *stored = call.operands
    values: Lanes = stored[0] if direction == "store" else [constant(call.type, 0)] * call.count
    return _access(call, mask, lambda k: call.b.gep(base, constant(I64, k), values[0].type), values)


@_lowers(r"(?:mask\.)?(gather|scatter)")
def _indexed(call: _Call, direction: str) -> Lanes:
    if direction == "gather":
        values, (base,), positions, mask, _ = call.operands
    else:
        (base,), mask, positions, values, _ = call.operands
    scale, lane = call.immediate(-1), values[0].type
    element = lane if scale == lane.size else ArrayType(I8, scale)

    def cell(k: int) -> Value:
        return call.b.gep(base, widened(call.b, positions[k], "sext"), element)

    return _access(call, mask, cell, values[: len(positions)])
