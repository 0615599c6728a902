"""The allocators of C, C++ and Rust, as heap operations."""

import re
from collections.abc import Callable
from typing import Any

from enzbench.diagnostics import CompileError
from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.reader.instructions import widened
from enzbench.ir.types import I1, I64, PTR

NATURAL_ALIGN = 16
PAGE = 4096


def _allocate(builder: Builder, size: Value, align: Value | None = None, *, zeroed: bool = False) -> Value:
    """An alignment that is only known at run time gets a whole page, which serves any usual one."""
    wanted = NATURAL_ALIGN if align is None else number_in(align) or PAGE
    attrs: dict[str, Any] = {"align": wanted} if wanted > NATURAL_ALIGN else {}
    if zeroed:
        attrs["zeroed"] = True
    return builder.op("malloc", widened(builder, size, "zext"), type=PTR, **attrs)


def _calloc(builder: Builder, call: Op, count: Value, size: Value) -> Value:
    count, size = widened(builder, count, "zext"), widened(builder, size, "zext")
    known = number_in(count), number_in(size)
    if 1 in known or None not in known:
        return _allocate(builder, builder.multiply(count, size), zeroed=True)
    total, overflow = builder.emit(
        "intrinsic", [count, size], [I64, I1], function="umul.with.overflow"
    ).results
    return _allocate(builder, builder.select(overflow, index(-1), total, "bytes"), zeroed=True)


def _posix_memalign(builder: Builder, call: Op, out: Value, align: Value, size: Value) -> None:
    builder.store(_allocate(builder, size, align), out)


def _realloc(builder: Builder, call: Op, pointer: Value, size: Value) -> Value:
    return builder.op("realloc", pointer, widened(builder, size, "zext"), type=PTR)


def _free(builder: Builder, call: Op, pointer: Value, *sizes: Value) -> None:
    builder.emit("free", [pointer])


def _checked(types: str, lowering: Callable[..., Value | None]) -> Callable[..., Value | None]:
    """`types` is a pattern over `p` for a pointer and `i` for an integer: the operands, `:`, the result."""

    def lower(builder: Builder, call: Op, *operands: Value) -> Value | None:
        letters = [
            ["p" if v.type == PTR else str(v.type)[0] for v in side] for side in (operands, call.results)
        ]
        if not re.fullmatch(types, ":".join(map("".join, letters))):
            message = f"`{call.attrs['callee']}` is declared with the wrong types"
            raise CompileError(message, call.origin.span, "include <stdlib.h>, or copy its declaration")
        return lowering(builder, call, *operands)

    return lower


_LOWERINGS: list[tuple[str, str, Callable[..., Value | None]]] = [
    (r"malloc|_Zn[wa][my](RKSt9nothrow_t)?", "ip?:p", lambda b, call, size, *_: _allocate(b, size)),
    (
        r"_Zn[wa][my]St11align_val_t\w*|_aligned_malloc|.*__rust_alloc",
        "iip?:p",
        lambda b, call, n, align, *_: _allocate(b, n, align),
    ),
    (r".*__rust_alloc_zeroed", "ii:p", lambda b, call, size, align: _allocate(b, size, align, zeroed=True)),
    (r"aligned_alloc|memalign", "ii:p", lambda b, call, align, size: _allocate(b, size, align)),
    (r"calloc", "ii:p", _calloc),
    (r"posix_memalign", "pii:i", _posix_memalign),
    (r"realloc", "pi:p", _realloc),
    (
        r".*__rust_realloc",
        "piii:p",
        lambda b, call, pointer, old, align, new: _realloc(b, call, pointer, new),
    ),
    (r"(_aligned_)?free|_Zd[la]Pv\w*|.*__rust_dealloc", "p.*:i?", _free),
]
HEAP = [(re.compile(name), _checked(types, lowering)) for name, types, lowering in _LOWERINGS]
