"""LLVM IR as pasted, and the work on LLVM text that C and C++ share with it."""

import re
from dataclasses import replace

from enzbench.diagnostics import Source
from enzbench.frontends.llvm import halide
from enzbench.frontends.llvm.abi import Prototype, flat_version
from enzbench.frontends.llvm.inferred import inferred_prototype
from enzbench.frontends.llvm.pasted import read_pasted
from enzbench.frontends.llvm.rust import define_allocator
from enzbench.frontends.llvm.support import with_support
from enzbench.frontends.llvm.unit import Unit, make_unit
from enzbench.frontends.signature import Signature
from enzbench.frontends.text import clean_text
from enzbench.ir.reader.listing import Listing


def compile_llvm(source: Source) -> Unit:
    """The functions of a cell of LLVM IR. Their lines are those of the pasted text."""
    listing = halide.with_runtime(read_pasted(replace(source, text=clean_text(source))))
    names = _public_names(listing)
    define_allocator(listing)
    on_arrays = dict(halide.add_entry_on_arrays(listing, name) for name in halide.pipelines_in(listing))

    def entry(listing: Listing, symbol: str) -> tuple[str, Signature]:
        return (symbol, on_arrays[symbol]) if symbol in on_arrays else _entry(listing, symbol)

    return make_unit(with_support(listing), names | {name: name for name in on_arrays}, _prototype, entry)


def _public_names(listing: Listing) -> dict[str, str]:
    """A mangled function goes by its source name, unless it is a library's or that name is taken."""
    defined = [
        function
        for function in listing.functions.values()
        if function.body and not _is_ours(listing, function.name)
    ]
    names = {
        function.name: function.name for function in defined if not function.name.startswith(("_Z", "_R"))
    }
    for function in defined:
        if function.name not in names and not function.linkage.startswith(("linkonce", "available")):
            name = _demangled(function.name)
            names[function.name] = function.name if name in names.values() else name
    return {function.name: names[function.name] for function in defined if function.name in names}


def _is_ours(listing: Listing, symbol: str) -> bool:
    return symbol.startswith("halide_") and not listing.span_of(symbol)


def _demangled(symbol: str) -> str:
    """Both C++ and Rust write a name as its parts, each after its length."""
    parts, rest = [], re.sub(r"^_Z[NLK]*|^_R.*?Cs\w*?_(?=\d)", "", symbol)
    while found := re.match(r"\d+", rest):
        end = found.end() + int(found[0])
        parts.append(rest[found.end() : end])
        rest = rest[end:] if symbol.startswith(("_ZN", "_R")) else ""
    parts = [part for part in parts if not re.fullmatch(r"h[0-9a-f]{16}", part)]
    is_library = parts[:1] in (["core"], ["alloc"], ["std"])
    return parts[-1] if parts and parts[-1].isidentifier() and not is_library else symbol


def _prototype(listing: Listing, symbol: str) -> Prototype:
    return inferred_prototype(listing, listing.functions[symbol], _demangled(symbol))


def _entry(listing: Listing, symbol: str) -> tuple[str, Signature]:
    prototype = _prototype(listing, symbol)
    return flat_version(listing, prototype), prototype.signature
