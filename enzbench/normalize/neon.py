"""The common intrinsics of AArch64's NEON, as portable operations on each lane.

Clang already writes most of `<arm_neon.h>` as plain vector code; these are the rest. The estimates of
reciprocals become exact ones.
"""

from functools import partial

from enzbench.ir.builder import constant, index
from enzbench.ir.core import Value
from enzbench.ir.types import I1
from enzbench.normalize.instruction_sets import InstructionSet, LaneCall, Lanes

NEON = InstructionSet(r"llvm\.aarch64\.(?:neon|sisd)\.")

_EXTREMA = {
    "fmax": "maximum",
    "fmin": "minimum",
    "fmaxnm": "fmax",
    "fminnm": "fmin",
}
_COMBINING = r"(fm(?:ax|in)(?:nm)?|[su]m(?:ax|in)|[fsu]?add)"
_ROUNDINGS = {"z": "trunc", "n": "roundeven", "m": "floor", "p": "ceil", "a": "round"}


def _combined(call: LaneCall, how: str, x: Value, y: Value) -> Value:
    if how in _EXTREMA:
        return call.math(_EXTREMA[how], x, y)
    if how.endswith("add"):
        return call.b.op("fadd" if how == "fadd" else "add", x, y)
    return call.b.op("intrinsic", x, y, function=how)


def _in_pairs(call: LaneCall, how: str, lanes: Lanes) -> Lanes:
    return list(map(partial(_combined, call, how), lanes[::2], lanes[1::2]))


@NEON.lowers(_COMBINING + r"\.")
def _lane_by_lane(call: LaneCall, how: str) -> Lanes:
    return list(map(partial(_combined, call, how), *call.operands))


@NEON.lowers(_COMBINING + r"p\.")
def _neighbours(call: LaneCall, how: str) -> Lanes:
    return _in_pairs(call, how, call.operands[0] + call.operands[1])


@NEON.lowers(_COMBINING + r"v\.")
def _across(call: LaneCall, how: str) -> Lanes:
    """As a tree, which is how the processor rounds a sum."""
    (lanes,) = call.operands
    while len(lanes) > 1:
        lanes = _in_pairs(call, how, lanes)
    return [call.b.cast("sext" if how[0] == "s" else "zext", lanes[0], call.type)]


@NEON.lowers(r"abs\.")
def _magnitude(call: LaneCall) -> Lanes:
    return [
        call.b.emit("intrinsic", [x, constant(I1, 0)], [x.type], function="abs").result
        for x in call.operands[0]
    ]


@NEON.lowers(r"fabd\.")
def _distance(call: LaneCall) -> Lanes:
    return [call.math("fabs", call.b.op("fsub", x, y)) for x, y in zip(*call.operands, strict=True)]


@NEON.lowers(r"fac(g[et])\.")
def _compare_magnitudes(call: LaneCall, relation: str) -> Lanes:
    sizes = ([call.math("fabs", x) for x in lanes] for lanes in call.operands)
    return [
        call.b.cast("sext", call.b.compare(f"o{relation}", x, y), call.type)
        for x, y in zip(*sizes, strict=True)
    ]


@NEON.lowers(r"fr(ecp|sqrt)e\.")
def _reciprocal(call: LaneCall, of: str) -> Lanes:
    divisors = [call.math("sqrt", x) if of == "sqrt" else x for x in call.operands[0]]
    return [call.b.op("fdiv", constant(call.type, 1), x) for x in divisors]


@NEON.lowers(r"fr(ecp|sqrt)s\.")
def _newton_step(call: LaneCall, of: str) -> Lanes:
    """2 − xy, or (3 − xy)/2. Zero times infinity counts as zero, so that 1/0 survives its refinement."""
    b, number = call.b, partial(constant, call.type)
    start = number(3 if of == "sqrt" else 2)

    def step(x: Value, y: Value) -> Value:
        rest = call.math("fma", b.op("fneg", x), y, start)
        rest = b.select(b.op("and", b.compare("uno", rest, rest), b.compare("ord", x, y)), start, rest)
        return b.op("fmul", rest, number(0.5)) if of == "sqrt" else rest

    return list(map(step, *call.operands))


@NEON.lowers(r"fcvt([znmpa])([su])\.")
def _to_integer(call: LaneCall, rounding: str, sign: str) -> Lanes:
    whole = (call.math(_ROUNDINGS[rounding], x) for x in call.operands[0])
    return [call.b.op("intrinsic", x, type=call.type, function=f"fpto{sign}i.sat") for x in whole]


@NEON.lowers(r"ld(1x)?([234])\.")
def _load(call: LaneCall, is_consecutive: str | None, number: str) -> Lanes:
    """`ld2` and its kin deal the elements out among their vectors."""
    ((pointer,),), count = call.operands, int(number)
    cells = (call.b.gep(pointer, index(k), call.type) for k in range(count * call.count))
    loaded = [call.b.load(cell, call.type) for cell in cells]
    return loaded if is_consecutive else [lane for k in range(count) for lane in loaded[k::count]]


@NEON.lowers(r"st(1x)?[234]\.")
def _store(call: LaneCall, is_consecutive: str | None) -> Lanes:
    *vectors, (pointer,) = call.operands
    rows = vectors if is_consecutive else map(list, zip(*vectors, strict=True))
    for k, lane in enumerate(lane for row in rows for lane in row):
        call.b.store(lane, call.b.gep(pointer, index(k), lane.type))
    return []
