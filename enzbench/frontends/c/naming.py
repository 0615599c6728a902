"""Which functions of a cell Python sees, and by what names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from enzbench.diagnostics import Source
from enzbench.frontends.c.debuginfo import DebugInfo
from enzbench.ir.reader.debug import Node
from enzbench.ir.reader.listing import Listing


@dataclass(frozen=True)
class _Candidate:
    symbol: str
    name: str  # Without template arguments.
    long_name: str  # With its namespace and its template arguments, or its arguments' types.
    is_in_cell: bool
    doubles: int  # How much it is the version for doubles.


def public_names(listing: Listing, cell: Source, files: Sequence[Source]) -> dict[str, str]:
    """By symbol, in the order of the source: what `files` export, but for a `main`, then all of the cell's.

    Of several with one name, that name goes to the cell's with the most doubles. Each has a long name too.
    """
    candidates = defaultdict(list)
    places = {}
    for symbol, function in listing.functions.items():
        span = listing.span(function.suffix) if function.body else None
        is_exported = function.linkage in ("", "weak_odr") and symbol != "main"
        if not span or not (span.source == cell or (span.source in files and is_exported)):
            continue
        if candidate := _candidate(listing, symbol, listing.attached(function.suffix), span.source == cell):
            candidates[candidate.name].append(candidate)
            places[symbol] = [*files, cell].index(span.source), span.line
    names: dict[str, str] = {}
    for name, rivals in candidates.items():
        best = max(rivals, key=lambda rival: (rival.is_in_cell, rival.symbol == name, rival.doubles))
        names |= {rival.symbol: name if rival is best else rival.long_name for rival in rivals}
    return {symbol: names[symbol] for symbol in sorted(names, key=places.__getitem__)}


def _candidate(listing: Listing, symbol: str, subprogram: Node, is_in_cell: bool) -> _Candidate | None:
    """None for what has no name that Python could call: members, lambdas, operators, generated code."""
    full, scope = subprogram.text("name"), listing.child(subprogram, "scope")
    name, _, template_arguments = full.partition("<")
    flags = subprogram.fields.get("flags", "") + listing.child(subprogram, "declaration").fields.get(
        "flags", ""
    )
    is_member = scope.kind == "DICompositeType" and "DIFlagStaticMember" not in flags
    if not name.isidentifier() or is_member or "DIFlagArtificial" in flags:
        return None
    info = DebugInfo(listing)
    types = [info.declared(type) for type in info.signature(subprogram)[1:]]
    detail = template_arguments or " ".join(types).replace("*", " ptr").replace("&", " ref") or "void"
    long_name = "_".join(re.findall(r"\w+", f"{scope.text('name')} {name} {detail}"))
    doubles = sum("double" in type for type in [*types, template_arguments])
    return _Candidate(symbol, name, long_name, is_in_cell, doubles)


def source_name(listing: Listing, symbol: str) -> str:
    return listing.attached(listing.functions[symbol].suffix).text("name") or symbol
