"""Asks the runtime for the whole block around a pointer."""

from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Module, Value
from enzbench.ir.failure import Site
from enzbench.transforms.checks.runtime import extent_around

_UNKNOWN = 1 << 60


def whole_block(b: Builder, module: Module, pointer: Value, message: str, hint: str) -> tuple[Value, Value]:
    """The start and size of the block around `pointer`, or a refusal at run time if they are not known."""
    offset, size = extent_around(b, module, pointer)
    site = Site.at(b.origin.span, "NoDerivativeError", message, hint)
    b.raise_if(b.compare("uge", size, index(_UNKNOWN)), module, site)
    return b.gep(pointer, b.op("sub", index(0), offset)), size
