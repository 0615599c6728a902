"""Enzyme's interface for C, C++ and LLVM IR, restated in the engine's own form before any optimisation."""

from collections.abc import Callable
from functools import partial

from enzbench.frontends.enzyme.calls import Findings, rewrite_calls
from enzbench.frontends.enzyme.operands import exposed
from enzbench.frontends.enzyme.registrations import register_all
from enzbench.frontends.llvm.abi import Prototype
from enzbench.ir.reader.listing import Listing


def restate(listing: Listing, prototype_of: Callable[[Listing, str], Prototype]) -> tuple[Listing, Findings]:
    """The program without Enzyme's entry points and registrations."""
    register_all(listing, partial(prototype_of, listing))
    if any("__enzyme_" in name for name in listing.functions):
        listing = exposed(listing)
    return listing, rewrite_calls(listing, partial(prototype_of, listing))
