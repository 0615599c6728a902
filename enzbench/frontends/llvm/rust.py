"""Rust's allocator, which rustc declares but leaves to the linker."""

import re

from enzbench.frontends.llvm.glue import Glue
from enzbench.ir.builder import constant, index
from enzbench.ir.core import Global
from enzbench.ir.reader.listing import Listing
from enzbench.ir.types import I8, PTR, Type

# The C function that does the work, and which of the Rust function's parameters it takes.
_HEAP: dict[str, tuple[list[Type], str, tuple[int | None, ...]]] = {
    "alloc": ([PTR], "aligned_alloc", (1, 0)),
    "alloc_zeroed": ([PTR], "calloc", (0, None)),
    "realloc": ([PTR], "realloc", (0, 3)),
    "dealloc": ([], "free", (0,)),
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
        results = []
        if found[1]:
            types, callee, positions = _HEAP[found[1]]
            results = glue.call_flat(
                types, callee, [index(1) if at is None else params[at] for at in positions]
            )
        glue.finish(results)
    if _SHIM in listing.globals:
        listing.add_global(Global(_SHIM, I8, constant(I8, 0), constant=True, align=1), "internal")
