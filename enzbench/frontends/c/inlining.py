"""Dissolves the small functions of headers into the user's own."""

import re

from enzbench.ir.reader.listed import FunctionText
from enzbench.ir.reader.listing import Listing

# A header's function is inlined if that adds no more lines than this. Most of libc++ is far smaller.
SMALL_FUNCTION = 400
_DETAILS = re.compile(r', (retainedNodes|templateParams|declaration): !\d+|, linkageName: "[^"]*"')


def inline_small_library_functions(listing: Listing) -> None:
    """Then a header's code has the user's line in errors and views, even with the optimiser off."""
    sizes: dict[str, int] = {}

    def added_lines(function: FunctionText) -> int:
        if function.name not in sizes:
            sizes[function.name] = 0
            attributes = listing.attributes_of(function)
            if function.body and not listing.span(function.suffix) and "noinline" not in attributes:
                sizes[function.name] = SMALL_FUNCTION + 1  # A function that calls itself is never small.
                callees = (listing.functions.get(call.callee) for call in function.calls())
                size = sum(map(_is_work, function.body)) + sum(
                    added_lines(callee) for callee in callees if callee
                )
                sizes[function.name] = size if size <= SMALL_FUNCTION else 0
                if size <= SMALL_FUNCTION:
                    listing.set_attributes(function, f"alwaysinline {attributes}")
        return sizes[function.name]

    for function in listing.functions.values():
        added_lines(function)


def forget_library_variables(listing: Listing) -> None:
    """No view shows them, and with Eigen they and their types are most of the text."""
    for function in listing.functions.values():
        if function.body and not listing.span(function.suffix):
            function.body = [line for line in function.body if not line.lstrip().startswith("#dbg_")]
            for id in re.findall(r"!dbg (!\d+)", function.suffix):
                listing.metadata[id] = _DETAILS.sub("", listing.metadata[id])


def _is_work(line: str) -> bool:
    """Most other lines of unoptimised code only move values through local variables."""
    return line.startswith("  ") and not re.search(r"#dbg_| alloca |\.addr\b|llvm\.lifetime", line)
