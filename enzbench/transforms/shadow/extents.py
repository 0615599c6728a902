"""Asks the runtime for the whole block around a pointer."""

from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Declaration, Module, Value
from enzbench.ir.failure import Site
from enzbench.ir.types import I64, PTR

_OFFSET = Declaration("enzbench_offset_of", (PTR,), (I64,), attrs=frozenset({"readonly"}))
_EXTENT = Declaration("enzbench_size_at", (PTR,), (I64,), attrs=frozenset({"readonly"}))
_UNKNOWN = 1 << 60


def extent_around(b: Builder, module: Module, pointer: Value) -> tuple[Value, Value]:
    """The offset of `pointer` in its argument or heap block, and that block's size."""
    for declaration in (_OFFSET, _EXTENT):
        module.declarations[declaration.name] = declaration
        module.inactive.add(declaration.name)
    (offset,), (size,) = (b.call(declaration.name, [pointer], [I64]) for declaration in (_OFFSET, _EXTENT))
    return offset, size


def whole_block(b: Builder, module: Module, pointer: Value, message: str, hint: str) -> tuple[Value, Value]:
    """The start and size of the block around `pointer`, or a refusal at run time if they are not known."""
    offset, size = extent_around(b, module, pointer)
    site = Site.at(b.origin.span, "NoDerivativeError", message, hint)
    b.raise_if(b.compare("uge", size, index(_UNKNOWN)), module, site)
    return b.gep(pointer, b.op("sub", index(0), offset)), size
