"""Rust's allocator, which rustc declares but leaves to the linker."""

import re

from enzbench.frontends.llvm.glue import Glue
from enzbench.frontends.llvm.listing import Listing
from enzbench.frontends.llvm.syntax import Operand

# The C function that does the work, and which of the Rust function's parameters it takes.
_HEAP = {
    "alloc": ("ptr", "aligned_alloc", (1, 0)),
    "alloc_zeroed": ("ptr", "calloc", (0, None)),
    "realloc": ("ptr", "realloc", (0, 3)),
    "dealloc": ("void", "free", (0,)),
}
_SHIM = "__rust_no_alloc_shim_is_unstable"  # Only there to make a link fail without the real allocator.


def define_allocator(listing: Listing) -> None:
    for name, function in list(listing.functions.items()):
        found = re.search(rf"__rust_({'|'.join(_HEAP)})$|{_SHIM}", name)
        if function.body or not found:
            continue
        del listing.functions[name]
        glue = Glue(listing, name)
        params = [glue.param(param.type) for param in function.params]
        result = None
        if found[1]:
            type, callee, positions = _HEAP[found[1]]
            operands = [Operand("i64", "1") if at is None else params[at] for at in positions]
            listing.declare(f"{type} @{callee}({', '.join(operand.type for operand in operands)})")
            result = glue.call(type, callee, operands)
        glue.finish(glue.return_flat([result] if result else []))
    if _SHIM in listing.globals:
        listing.globals[_SHIM] = "internal constant i8 0"
