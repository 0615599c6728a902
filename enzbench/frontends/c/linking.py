"""Joins the files of a project into one module."""

from collections.abc import Sequence

from enzbench.diagnostics import CompileError
from enzbench.ir.llvm import parsed
from enzbench.ir.reader.listing import Listing


def link(listings: Sequence[Listing]) -> Listing:
    """The first one's sources stay first."""
    if len(listings) == 1:
        return listings[0]
    homes: dict[str, Listing] = {}
    for listing in listings:
        for name in exported(listing):
            if homes.setdefault(name, listing) is not listing:
                _yield_to(homes[name], listing, name)
    sources = {name: source for listing in listings for name, source in listing.sources.items()}
    first, *others = map(str, listings)
    with parsed(first, sources, *others) as module:
        return Listing(str(module), sources)


def exported(listing: Listing) -> list[str]:
    """What only one file may define."""
    functions = [
        name for name, function in listing.functions.items() if function.body and not function.linkage
    ]
    variables = [name for name in listing.globals if listing.is_initialised(name) and name[:5] != "llvm."]
    return [*functions, *(name for name in variables if not listing.global_linkage(name))]


def _yield_to(first: Listing, second: Listing, name: str) -> None:
    """Both may have a function from one header (GNU C exports an inline one), or a marker of Enzyme's."""
    here, there = second.span_of(name), first.span_of(name)
    if name in second.functions and here == there:
        second.functions[name].set_linkage("linkonce")
    elif name in second.globals and name.startswith("enzyme_"):
        second.set_global_linkage(name, "linkonce")
    else:
        shown = (
            second.attached(second.functions[name].suffix).text("name") if name in second.functions else name
        )
        where = f", here and at {there}" if there != here else ", by each file that includes this line"
        raise CompileError(
            f"`{shown or name}` is defined twice{where}",
            here,
            "keep one definition and declare it elsewhere (a variable with `extern`), or make each `static`",
        )
