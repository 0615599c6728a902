"""Fits what an entry point produced to the return type that the user declared for it."""

from collections.abc import Sequence

from enzbench.diagnostics import SignatureError, Span
from enzbench.frontends.enzyme.request import Field
from enzbench.frontends.llvm.glue import Glue, zero
from enzbench.ir.core import Value
from enzbench.ir.types import IntType, Type, is_float, leaves, round_up


def store_result(
    glue: Glue, fields: Sequence[Field], declared: Type, pointer: Value, at: Span | None
) -> list[str]:
    """Fills the `declared` value at `pointer`, and tells what found no room in it."""
    cells = list(leaves(declared))
    for offset, type in cells:
        glue.write(zero(type), pointer, offset)
    values = [(field, leaf) for field in fields for leaf in field.leaves]
    given = [leaf.type for _, leaf in values]
    if all(_same_kind(have, want) for have, (_, want) in zip(given, cells, strict=False)):
        for (_, leaf), (offset, type) in zip(values, cells, strict=False):
            glue.write(glue.convert(leaf, type), pointer, offset)
        return list(dict.fromkeys(field.meaning for field, _ in values[len(cells) :] if field.meaning))
    # The ABI may have merged fields into an integer register, or the user may have declared plain bytes.
    offsets = _natural_offsets(fields)
    if all(_has_room(cells, offset, type) for offset, type in zip(offsets, given, strict=True)) and (
        len(values) > 1 or not is_float(given[0])
    ):
        for (_, leaf), offset in zip(values, offsets, strict=True):
            glue.write(leaf, pointer, offset)
        return []
    raise SignatureError(
        f"this call gives {' and '.join(field.meaning or 'the value' for field in fields)}, "
        "which does not fit the return type declared for it",
        at,
        f"declare it to return {wanted_type(fields)}",
    )


def wanted_type(fields: Sequence[Field]) -> str:
    types = [field.type.declared for field in fields if field.leaves]
    return f"`{types[0]}`" if len(types) == 1 else f"a struct of {', '.join(f'`{type}`' for type in types)}"


def _same_kind(have: Type, want: Type) -> bool:
    return type(have) is type(want)


def _natural_offsets(fields: Sequence[Field]) -> list[int]:
    offsets, end = [], 0
    for field in fields:
        start = round_up(end, max((leaf.align for leaf in field.type.leaves), default=1))
        offsets += [start + offset for offset in field.type.offsets]
        end = start + field.type.size
    return offsets


def _has_room(cells: Sequence[tuple[int, Type]], offset: int, type: Type) -> bool:
    untyped = {byte for at, cell in cells if isinstance(cell, IntType) for byte in range(at, at + cell.size)}
    return (offset, type) in cells or untyped.issuperset(range(offset, offset + type.size))
