"""Asks the runtime for the whole block around a pointer."""

from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Declaration, Module, Value
from enzbench.ir.failure import Site
from enzbench.ir.types import I64, PTR

_OFFSET = Declaration("enzbench_offset_of", (PTR,), (I64,), attrs=frozenset({"readonly"}))
_EXTENT = Declaration("enzbench_size_at", (PTR,), (I64,), attrs=frozenset({"readonly"}))
_UNKNOWN = 1 << 60


def whole_block(b: Builder, module: Module, pointer: Value, message: str, hint: str) -> tuple[Value, Value]:
    """The start and the size of the argument or heap block that `pointer` is in."""
    for declaration in (_OFFSET, _EXTENT):
        module.declarations[declaration.name] = declaration
        module.inactive.add(declaration.name)
    (offset,), (size,) = (b.call(declaration.name, [pointer], [I64]) for declaration in (_OFFSET, _EXTENT))
    site = Site.at(b.origin.span, "NoDerivativeError", message, hint)
    b.raise_if(b.compare("uge", size, index(_UNKNOWN)), module, site)
    return b.gep(pointer, b.op("sub", index(0), offset)), size
