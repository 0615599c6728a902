"""C and C++, through clang."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from enzbench.diagnostics import CompileError, Source
from enzbench.frontends.c import pragmas, spelling
from enzbench.frontends.c.containers import python_entry
from enzbench.frontends.c.debuginfo import DebugInfo
from enzbench.frontends.c.driver import Translation
from enzbench.frontends.c.inlining import forget_library_variables, inline_small_library_functions
from enzbench.frontends.c.linking import exported, link
from enzbench.frontends.c.naming import public_names, source_name
from enzbench.frontends.c.project import Project
from enzbench.frontends.llvm.abi import Prototype
from enzbench.frontends.llvm.support import with_support
from enzbench.frontends.llvm.unit import Unit, debug_file_name, make_unit
from enzbench.frontends.signature import Signature
from enzbench.frontends.text import clean_text
from enzbench.ir import libm
from enzbench.ir.reader.listing import Listing


def compile_c(source: Source, project: Project | None = None) -> Unit:
    """The functions of a cell whose `lang` is "c" or "cpp", and those that its project's files export."""
    source, project = replace(source, text=clean_text(source)), project or Project.of()
    files = [(project.source(path), project.for_file(path)) for path in project.sources]
    translated = [_translate(source, project), *(_translate(*file, is_cell=False) for file in files)]
    listings = [listing for listing, _ in translated]
    for each in listings:
        forget_library_variables(each)
    for each in listings if files else ():
        own = [symbol for symbol in each.functions if each.span_of(symbol)]
        _drop_unused_headers(each, [*own, *exported(each)])
    listing = link(listings)
    names = public_names(listing, source, [file for file, _ in files])
    _drop_unused_headers(listing, names)
    listing = with_support(listing)
    inline_small_library_functions(listing)
    unit = make_unit(listing, names, _prototype, _entry)
    return replace(unit, warnings=(*unit.warnings, *(warning for _, warning in translated if warning)))


def _translate(source: Source, project: Project, is_cell: bool = True) -> tuple[Listing, str | None]:
    """With a warning, if its OpenMP pragmas had to be ignored."""
    file, text = debug_file_name(source), spelling.respelled(source.text)
    translation = Translation(text, source, file, project)
    sources = {file: source, **translation.own_headers}
    found = list(pragmas.pragmas_in(sources.values()))
    if not (warning := pragmas.unsupported(found)) and found:
        try:
            return _listing(translation, sources, pragmas.FLAGS, is_cell), None
        except CompileError as error:
            warning = pragmas.ignored(f"this is not valid OpenMP ({error.message})", error.at)
    return _listing(translation, sources, (), is_cell), warning


def _listing(
    translation: Translation, sources: Mapping[str, Source], usual: Sequence[str], is_cell: bool
) -> Listing:
    listing, text = Listing(translation.llvm(flags=usual), sources), translation.text
    # Clang leaves out what is unused. Asking for everything is slow, so it is only done if some is missing.
    emitted = {source_name(listing, symbol).partition("<")[0] for symbol in listing.functions}
    flags = ["-femit-all-decls"] * (is_cell and spelling.has_discarded_functions(text, emitted))
    # It also takes a function that is named like one of libm for that one, whatever its body says.
    flags += [
        f"-fno-builtin-{name}"
        for name in listing.functions
        if listing.is_defined(name) and {name, name.removesuffix("f")} & libm.SIGNATURES.keys()
    ]
    uses = spelling.instantiations(text, emitted) if is_cell else ""
    for addition in dict.fromkeys([uses, ""]):
        if flags or addition:
            with suppress(CompileError):  # A template need not be valid for `double`.
                return Listing(translation.llvm(addition, [*usual, *flags]), sources)
    return listing


def _drop_unused_headers(listing: Listing, names: Collection[str]) -> None:
    registrations = [name for name in listing.globals if "enzyme_" in name or name.startswith("llvm.")]
    listing.keep_only(listing.reachable([*names, *registrations]))


def _prototype(listing: Listing, symbol: str) -> Prototype:
    return DebugInfo(listing).prototype(listing.functions[symbol], source_name(listing, symbol))


def _entry(listing: Listing, symbol: str) -> tuple[str, Signature]:
    return python_entry(listing, _prototype(listing, symbol))
