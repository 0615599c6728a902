"""Registrations that are added to a finished program, as if its source had them."""

from dataclasses import replace

from enzbench.frontends.enzyme.registrations import add_table, mark_inactive, shield
from enzbench.frontends.signature import Program
from enzbench.ir.reader.listing import Listing
from enzbench.ir.requests import RULE


def with_inactive(program: Program, symbol: str) -> Program:
    listing = Listing(program.llvm, program.sources)
    mark_inactive(listing, shield(listing, symbol))
    return replace(program, llvm=str(listing))


def with_partials(program: Program, symbol: str, partials: str | None) -> Program:
    """Without `partials` the rule is empty. A rule that the source has itself comes first."""
    listing = Listing(program.llvm, program.sources)
    if listing.globals.keys().isdisjoint([RULE + symbol, f"{RULE}{symbol}.flat"]):
        add_table(listing, RULE, [shield(listing, symbol), partials, None, None, None])
    return replace(program, llvm=str(listing))
