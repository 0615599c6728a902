"""Visits the fields of an untyped block of bytes, as type analysis sees them."""

from collections.abc import Callable

from enzbench.analysis.kinds import Field, Layout
from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Value


def for_each_field(
    b: Builder, layout: Layout, length: Value, visit: Callable[[Field, Value], None], descending: bool = False
) -> None:
    """Emits `visit(field, byte offset)` for every field that lies within `length` bytes."""
    fields = layout.fields[:: -1 if descending else 1]
    if not fields:
        return
    if number_in(length) == layout.period:
        for field in fields:
            visit(field, index(field.offset))
        return
    fills_period = fields[0].type.size == layout.period

    def one_period(period: Value) -> None:
        start = b.multiply(period, index(layout.period))
        for field in fields:
            _visit_if_inside(
                b, field, b.add(start, index(field.offset)), None if fills_period else length, visit
            )

    padded = length if fills_period else b.add(length, index(layout.period - 1))
    b.for_(b.op("udiv", padded, index(layout.period)), [], one_period, descending=descending)


def _visit_if_inside(
    b: Builder, field: Field, offset: Value, length: Value | None, visit: Callable[[Field, Value], None]
) -> None:
    if length is None:
        visit(field, offset)
    else:
        b.if_(b.compare("ule", b.add(offset, index(field.type.size)), length), lambda: visit(field, offset))
