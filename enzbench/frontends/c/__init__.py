"""C and C++, through clang."""

from contextlib import suppress
from dataclasses import replace

from enzbench.diagnostics import CompileError, Source
from enzbench.frontends.c import spelling
from enzbench.frontends.c.containers import python_entry
from enzbench.frontends.c.debuginfo import DebugInfo
from enzbench.frontends.c.driver import run_clang
from enzbench.frontends.c.inlining import inline_small_library_functions
from enzbench.frontends.c.naming import public_names, source_name
from enzbench.frontends.llvm.abi import Prototype
from enzbench.frontends.llvm.support import with_support
from enzbench.frontends.llvm.unit import Unit, clean_text, debug_file_name, make_unit
from enzbench.frontends.signature import Signature
from enzbench.ir import libm
from enzbench.ir.reader.listing import Listing


def compile_c(source: Source) -> Unit:
    """The functions of a cell whose `lang` is "c" or "cpp"."""
    source = replace(source, text=clean_text(source))
    listing = _translate(source)
    names = public_names(listing)
    listing = with_support(_without_unused_headers(listing, names))
    inline_small_library_functions(listing)
    return make_unit(listing, names, _prototype, _entry)


def _translate(source: Source) -> Listing:
    file = debug_file_name(source)
    text = spelling.respelled(source.text)
    listing = Listing(run_clang(text, source, file), {file: source})
    # Clang leaves out what is unused. Asking for everything is slow, so it is only done if some is missing.
    emitted = {source_name(listing, symbol).partition("<")[0] for symbol in listing.functions}
    flags = ["-femit-all-decls"] * spelling.has_discarded_functions(text, emitted)
    # It also takes a function that is named like one of libm for that one, whatever its body says.
    flags += [
        f"-fno-builtin-{name}"
        for name in listing.functions
        if listing.is_defined(name) and {name, name.removesuffix("f")} & libm.SIGNATURES.keys()
    ]
    uses = spelling.instantiations(text, emitted)
    for addition in dict.fromkeys([uses, ""]):
        if flags or addition:
            with suppress(CompileError):  # A template need not be valid for `double`.
                return Listing(run_clang(text + addition, source, file, flags), {file: source})
    return listing


def _without_unused_headers(listing: Listing, names: dict[str, str]) -> Listing:
    registrations = [name for name in listing.globals if "enzyme_" in name or name.startswith("llvm.")]
    listing.keep_only(listing.reachable([*names, *registrations]))
    return listing


def _prototype(listing: Listing, symbol: str) -> Prototype:
    return DebugInfo(listing).prototype(listing.functions[symbol], source_name(listing, symbol))


def _entry(listing: Listing, symbol: str) -> tuple[str, Signature]:
    return python_entry(listing, _prototype(listing, symbol))
