"""Shadows of global variables. They are set up afresh by every call, so nothing lingers."""

from typing import NamedTuple

from enzbench.analysis.kinds import Field, Kind
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Global, Symbol, Value
from enzbench.ir.types import I64, PTR, ArrayType, leaves
from enzbench.transforms.shadow.blocks import for_each_field
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.extents import whole_block
from enzbench.transforms.shadow.mirror import Mirror

_UNKNOWN_SIZE = (
    "active data may pass through memory behind a global pointer, and that memory's size is not known",
    "allocate it with malloc, or pass it as an argument",
)


class _Block(NamedTuple):
    start: Value
    size: Value
    rows: list[Value]


def declare_shadow_globals(context: Context) -> None:
    module = context.module
    for name, target in context.activity.memory.globals.items():
        if name in module.shadows:
            context.global_shadows[name] = module.shadows[name]
        elif target in context.shadows.objects:
            type = ArrayType(module.globals[name].type, context.request.width)
            context.global_shadows[name] = shadow = module.unused_name(f"{name}_shadow")
            module.globals[shadow] = Global(shadow, type, constant(type, 0))


def own_globals(context: Context) -> list[tuple[Symbol, Value]]:
    """The globals whose shadows are ours and not the user's, with their sizes."""
    names = [name for name in context.global_shadows if name not in context.module.shadows]
    return [(Symbol(PTR, name), index(context.module.globals[name].type.size)) for name in names]


def reset_shadow_globals(mirror: Mirror) -> None:
    b, context = mirror.b, mirror.context
    # A pointer into one of these leads into its shadow; any other is its own shadow.
    known = [
        _Block(
            Symbol(PTR, name), index(context.module.globals[name].type.size), mirror.parts(Symbol(PTR, name))
        )
        for name in context.global_shadows
    ]
    if context.activity.memory.earlier in context.shadows.objects:
        for symbol, _ in own_globals(context):
            for offset, leaf in leaves(context.module.globals[symbol.name].type):
                if leaf == PTR:
                    known.append(_heap_block(mirror, b.load(b.gep(symbol, index(offset)), PTR), known))
    for symbol, size in own_globals(context):
        _reset(mirror, symbol, size, known)


def _heap_block(mirror: Mirror, pointer: Value, known: list[_Block]) -> _Block:
    """Gives a shadow to the block that an earlier call left behind `pointer`, unless it has one."""
    b = mirror.b
    is_new = b.compare("eq", _shadow_address(mirror, pointer, known)[0], pointer)

    def allocate() -> list[Value]:
        start, size = whole_block(b, mirror.context.module, pointer, *_UNKNOWN_SIZE)
        return [
            start,
            size,
            *(b.op("tape_alloc", size, type=PTR, zeroed=True) for _ in range(mirror.lanes.width)),
        ]

    start, size, *rows = b.if_(
        b.op("and", is_new, b.compare("ne", pointer, constant(PTR, 0))),
        allocate,
        lambda: [pointer, index(0), *[pointer] * mirror.lanes.width],
    )
    return _Block(start, size, rows)


def _reset(mirror: Mirror, symbol: Symbol, size: Value, known: list[_Block]) -> None:
    place = mirror.place(symbol)
    mirror.lanes.clear(place, size)

    def point_to_shadow(field: Field, offset: Value) -> None:
        bits = mirror.b.load(mirror.b.gep(symbol, offset), I64)
        address = mirror.b.cast("inttoptr", mirror.context.bits(mirror.b, Kind.DOUBLE).address_in(bits), PTR)
        mirror.lanes.store(mirror.lanes.at(place, offset), _shadow_address(mirror, address, known))

    layout = mirror.activity.kinds.layout([symbol], size).only(Kind.POINTER)
    for_each_field(mirror.b, layout, size, point_to_shadow)


def _shadow_address(mirror: Mirror, pointer: Value, known: list[_Block]) -> list[Value]:
    b, shadow = mirror.b, [pointer] * mirror.lanes.width
    # A pointer just past a block belongs to it, unless it starts another.
    for predicate in ("eq", "ult"):
        for start, size, rows in known:
            offset = b.op("sub", b.cast("ptrtoint", pointer, I64), b.cast("ptrtoint", start, I64))
            inside = b.op("and", b.compare(predicate, offset, size), b.compare("ne", size, index(0)))
            shadow = [
                b.select(inside, b.gep(row, offset), other) for row, other in zip(rows, shadow, strict=True)
            ]
    return shadow
