"""Operations on vectors, one lane at a time."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from enzbench.diagnostics import CompileError
from enzbench.ir import libm, opcodes
from enzbench.ir.builder import Builder, constant, index, number_in, undefined
from enzbench.ir.core import Constant, Op, Value
from enzbench.ir.types import I1, I64, PTR, FloatType, IntType, Type, leaves, scalar_of

Parts = list[Value]

MASKED = frozenset({"masked_load", "masked_store", "gather", "scatter"})
_MATH = {theirs: ours for ours, theirs in libm.INTRINSICS.items()}
_MATH |= {"fmax": "fmax", "fmin": "fmin", "fmaximum": "maximum", "fminimum": "minimum"}
_INTEGER_INTRINSICS = frozenset({"smax", "smin", "umax", "umin", "abs", "ctpop", "bswap", "fshl", "fshr"})


def split(builder: Builder, op: Op, operands: list[Parts]) -> list[Parts]:
    """The scalars of each result of `op`, given those of each operand."""
    function = op.attrs["function"] if op.code == "intrinsic" else ""
    if op.code == "copy":
        return operands
    if op.code in MASKED:
        return _masked_access(builder, op, operands)
    if op.code in ("extractelement", "insertelement"):
        return [_element(builder, *operands)]
    if op.code == "shufflevector":
        both, nothing = operands[0] + operands[1], undefined(operands[0][0].type)
        return [[nothing if lane is None or lane < 0 else both[lane] for lane in op.attrs["mask"]]]
    if op.code == "bitcast":
        return [rebit(builder, operands[0], op.result.type)]
    if op.code == "atomicrmw":
        cells = _consecutive(builder, operands[0][0], operands[1][0].type)
        return [[builder.op(op.code, cells(k), value, **op.attrs) for k, value in enumerate(operands[1])]]
    if function.startswith("vector.reduce."):
        combine = partial(_apply, builder, function.removeprefix("vector.reduce."), op.result.type)
        return [[reduce(combine, [part for parts in operands for part in parts])]]
    if function == "vector.reverse":
        return [operands[0][::-1]]
    if function.startswith("masked."):
        return _packed_access(builder, op, operands)
    if function.startswith("vp."):
        return _predicated(builder, op, function.removeprefix("vp."), operands)
    types = [[type for _, type in leaves(result.type)] for result in op.results]
    lanes = [
        builder.emit(op.code, _lane(operands, lane), results, **op.attrs).results
        for lane, results in enumerate(zip(*types, strict=True))
    ]
    return [[lane[position] for lane in lanes] for position in range(len(op.results))]


def _lane(operands: Sequence[Parts], lane: int) -> Parts:
    """A scalar operand serves every lane."""
    return [parts[lane if len(parts) > 1 else 0] for parts in operands]


def _apply(builder: Builder, name: str, type: Type, *operands: Value) -> Value:
    """The scalar instruction or intrinsic that LLVM calls `name`."""
    if name in opcodes.INTEGER | opcodes.FLOAT | opcodes.CASTS:
        return builder.op(name, *operands, type=type)
    if name in ("icmp", "fcmp"):
        return builder.compare(operands[2].name, operands[0], operands[1])
    if name == "fmuladd":
        return builder.op("fadd", builder.op("fmul", *operands[:2]), operands[2])
    if name in _MATH:
        return builder.op("math", *operands, type=type, function=_MATH[name])
    if name in _INTEGER_INTRINSICS:
        return builder.op("intrinsic", *operands, type=type, function=name)
    raise CompileError(f"the vector operation `{name}` is not supported", builder.origin.span)


def _element(builder: Builder, vector: Parts, *rest: Parts) -> Parts:
    """`extractelement` or `insertelement`. An index that is not constant is compared with every lane's."""
    (position,), new = rest[-1], rest[0][0] if len(rest) == 2 else None
    if isinstance(position, Constant):
        lane = int(number_in(position) or 0) % len(vector)
        return [*vector[:lane], new, *vector[lane + 1 :]] if new else [vector[lane]]
    chosen = [builder.compare("eq", position, constant(position.type, lane)) for lane in range(len(vector))]
    if new:
        return [builder.select(here, new, old) for here, old in zip(chosen, vector, strict=True)]
    found = vector[0]
    for here, value in zip(chosen[1:], vector[1:], strict=True):
        found = builder.select(here, value, found)
    return [found]


def _bits(type: Type) -> int:
    return type.bits if isinstance(type, IntType | FloatType) else 64


def rebit(builder: Builder, parts: Parts, type: Type) -> Parts:
    """The same bits, cut into the lanes of `type`. The first lane has the lowest."""
    scalar = scalar_of(type)
    old, new = _bits(parts[0].type), _bits(scalar)
    if old == new:
        return [builder.cast("bitcast", part, scalar) for part in parts]
    words = [builder.cast("bitcast", part, IntType(old)) for part in parts]
    lanes = []
    for start in range(0, old * len(parts), new):
        pieces = []
        for position in range(start // old, (start + new - 1) // old + 1):
            piece, shift = words[position], position * old - start
            if shift < 0:
                piece = builder.op("lshr", piece, constant(piece.type, -shift))
            piece = builder.cast("zext" if old < new else "trunc", piece, IntType(new))
            pieces.append(builder.op("shl", piece, constant(piece.type, shift)) if shift > 0 else piece)
        lanes.append(builder.cast("bitcast", reduce(partial(builder.op, "or"), pieces), scalar))
    return lanes


def _when(builder: Builder, live: Value, work: Callable[[], Parts], otherwise: Parts) -> Parts:
    if isinstance(live, Constant):
        return work() if live.value else otherwise
    return builder.if_(live, work, lambda: otherwise)


def _consecutive(builder: Builder, pointer: Value, element: Type) -> Callable[[int], Value]:
    return lambda lane: builder.gep(pointer, index(lane), element)


def _access(
    builder: Builder, op: Op, cell: Callable[[int], Value], mask: Parts, values: Parts
) -> list[Parts]:
    """Loads into the live lanes of `values`, or stores them. Lanes store in order, so the last one wins."""
    attrs = {key: op.attrs[key] for key in op.attrs.keys() & {"align", "scopes"}}

    def work(lane: int) -> Parts:
        if op.results:
            return [builder.load(cell(lane), values[lane].type, **attrs)]
        builder.store(values[lane], cell(lane), **attrs)
        return []

    lanes = [
        _when(builder, live, partial(work, lane), [values[lane]] if op.results else [])
        for lane, live in enumerate(mask)
    ]
    return [[value for (value,) in lanes]] if op.results else []


def _masked_access(builder: Builder, op: Op, operands: list[Parts]) -> list[Parts]:
    pointers, mask, values = operands if op.results else (operands[1], operands[2], operands[0])
    if op.code in ("gather", "scatter"):
        return _access(builder, op, pointers.__getitem__, mask, values)
    return _access(builder, op, _consecutive(builder, pointers[0], values[0].type), mask, values)


def _packed_access(builder: Builder, op: Op, operands: list[Parts]) -> list[Parts]:
    """`expandload` and `compressstore`: the live lanes lie next to each other in memory."""
    (pointer,), mask, values = operands if op.results else (operands[1], operands[2], operands[0])
    before: Parts = [index(0)]
    for live in mask[:-1]:
        before.append(builder.add(before[-1], builder.op("zext", live, type=I64)))
    return _access(builder, op, lambda lane: builder.gep(pointer, before[lane], values[0].type), mask, values)


def _predicated(builder: Builder, op: Op, name: str, operands: list[Parts]) -> list[Parts]:
    """`llvm.vp.*`: a lane is live if its mask is set and it lies below the explicit length."""
    *operands, (length,) = operands
    mask = operands.pop(0 if name in ("select", "merge") else -1)
    live = [_below(builder, lane, length, bit) for lane, bit in enumerate(mask)]
    if name in ("select", "merge"):
        return [list(map(builder.select, live, *operands))]
    if name.startswith("reduce."):
        total, combine = operands[0], partial(_apply, builder, name.removeprefix("reduce."), op.result.type)
        for here, value in zip(live, operands[1], strict=True):
            total = _when(builder, here, lambda: [combine(*total, value)], total)  # noqa: B023
        return [total]
    element = scalar_of((op.results or op.operands)[0].type)
    nothing: Parts = [undefined(element)] * len(live)
    if name in ("load", "store", "gather", "scatter"):
        pointers = operands[-1]
        contiguous = op.operands[len(operands) - 1].type == PTR
        cell = _consecutive(builder, pointers[0], element) if contiguous else pointers.__getitem__
        return _access(builder, op, cell, live, nothing if op.results else operands[0])

    def work(lane: int) -> Parts:
        return [_apply(builder, name, element, *_lane(operands, lane))]

    return [[_when(builder, here, partial(work, lane), nothing[:1])[0] for lane, here in enumerate(live)]]


def _below(builder: Builder, lane: int, length: Value, bit: Value) -> Value:
    known = number_in(length)
    if known is not None:
        return bit if lane < known else constant(I1, 0)
    within = builder.compare("ult", constant(length.type, lane), length)
    return within if number_in(bit) else builder.op("and", bit, within)
