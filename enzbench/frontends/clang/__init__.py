"""C and C++, through clang."""

import hashlib
import re
from collections import Counter
from dataclasses import replace
from functools import partial

from enzbench.diagnostics import Source, Span
from enzbench.frontends.clang.debuginfo import DebugInfo
from enzbench.frontends.clang.driver import run_clang
from enzbench.frontends.llvm.abi import flat_version
from enzbench.frontends.llvm.listing import Listing
from enzbench.frontends.llvm.unit import CompiledDefinition, Unit, clean_text, default_function


def compile_c(source: Source) -> Unit:
    """The functions of a cell whose `lang` is "c" or "cpp"."""
    source = replace(source, text=clean_text(source))
    file = f"cell-{hashlib.sha256(repr((source, source.text)).encode()).hexdigest()[:8]}.{source.lang}"
    llvm = run_clang(source.text, source, file, ["-femit-all-decls"] if source.lang == "c" else [])
    listing = Listing(re.sub(r' "(target-cpu|target-features|tune-cpu)"="[^"]*"', "", llvm), {file: source})
    spans = {
        name: span for name, f in listing.functions.items() if f.body and (span := listing.span(f.suffix))
    }
    names = {
        s: listing.attached(listing.functions[s].suffix).text("name")
        for s in sorted(spans, key=lambda s: spans[s].line)
    }

    def entry(symbol, listing):
        prototype = DebugInfo(listing).prototype(listing.functions[symbol], names[symbol])
        return flat_version(listing, prototype), prototype.signature

    definitions = {
        name: CompiledDefinition(name, spans[s], listing, partial(entry, s)) for s, name in names.items()
    }
    return Unit(definitions, default_function(listing, names, {}))
