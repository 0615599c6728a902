"""Shadows of global variables. They are set up afresh by every call, so nothing lingers."""

from enzbench.analysis.kinds import Field, Kind
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Global, Symbol, Value
from enzbench.ir.types import I64, PTR, ArrayType
from enzbench.transforms.shadow.blocks import for_each_field
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.mirror import Mirror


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
    for symbol, size in own_globals(mirror.context):
        _reset(mirror, symbol, size)


def _reset(mirror: Mirror, symbol: Symbol, size: Value) -> None:
    place = mirror.place(symbol)
    mirror.lanes.clear(place, size)

    def point_to_shadow(field: Field, offset: Value) -> None:
        if Kind.POINTER in field.kind:
            bits = mirror.b.load(mirror.b.gep(symbol, offset), I64)
            address = mirror.context.bits(mirror.b, field.kind).address_in(bits)
            shadow = _shadow_address(mirror, mirror.b.cast("inttoptr", address, PTR))
            mirror.lanes.store(mirror.lanes.at(place, offset), shadow)

    for_each_field(mirror.b, mirror.activity.kinds.layout([symbol], size), size, point_to_shadow)


def _shadow_address(mirror: Mirror, pointer: Value) -> list[Value]:
    """A pointer into a global with a shadow leads into that shadow; any other is its own."""
    b, shadow = mirror.b, [pointer] * mirror.lanes.width
    for name in mirror.context.global_shadows:
        start = Symbol(PTR, name)
        offset = b.op("sub", b.cast("ptrtoint", pointer, I64), b.cast("ptrtoint", start, I64))
        inside = b.compare("ult", offset, index(mirror.context.module.globals[name].type.size))
        rows = zip(mirror.parts(start), shadow, strict=True)
        shadow = [b.select(inside, b.gep(row, offset), otherwise) for row, otherwise in rows]
    return shadow
