"""A compiled cell of C, C++ or LLVM IR, and the functions that it defines."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.frontends.enzyme import restate
from enzbench.frontends.llvm import startup
from enzbench.frontends.llvm.abi import VOID, Passed, Prototype
from enzbench.frontends.signature import Definition, Program, Shape, Signature
from enzbench.ir import requests
from enzbench.ir.options import Options
from enzbench.ir.reader.listing import Listing

# Adds whatever a call of a symbol from Python needs to the listing, and gives the flat function to call.
EntryMaker = Callable[[Listing, str], tuple[str, Signature]]


@dataclass(frozen=True)
class Unit:
    definitions: Mapping[str, "CompiledDefinition"]  # In the order of the source.
    default: str | None  # The last one, or the one that its `__enzyme_*` call differentiates.
    initializer: Definition | None  # Constructs the global objects. It must run once, before any other.
    warnings: tuple[str, ...]
    files: tuple[Source, ...]  # The user's, besides the cell.

    @property
    def has_main(self) -> bool:
        return "main" in self.definitions


@dataclass(frozen=True, eq=False)
class CompiledDefinition:
    """A `Definition` whose types are declared, so that it has only one program."""

    name: str
    span: Span
    listing: Listing
    symbol: str
    make_entry: EntryMaker
    python: None = None

    def default_shapes(self) -> tuple[Shape, ...]:
        return tuple(argument.shape for argument in self._program.signature.arguments)

    def lower(self, shapes: Sequence[Shape], options: Options) -> Program:
        return self._program

    @cached_property
    def _program(self) -> Program:
        listing = self.listing.copy()
        if listing.functions[self.symbol].variadic:
            raise CompileError(
                f"`{self.name}` is variadic", self.span, "wrap it in a function with fixed arguments"
            )
        entry, signature = self.make_entry(listing, self.symbol)
        if self.symbol == "main" and signature.arguments:
            entry, signature = (
                startup.add_main_entry(listing, listing.functions["main"]),
                replace(signature, arguments=()),
            )
        _isolate(listing, entry)
        return Program(str(listing), entry, signature, listing.sources)


def make_unit(
    listing: Listing,
    names: Mapping[str, str],
    prototype_of: Callable[[Listing, str], Prototype],
    make_entry: EntryMaker,
) -> Unit:
    """`names` has the functions that Python sees, by symbol."""
    source, *files = listing.sources.values()
    start = Span(source, source.first_line)
    spans = {symbol: listing.span_of(symbol) or start for symbol in names}
    startup.complete(listing)
    constructors = startup.add_initializer(listing)
    for symbol in names:
        listing.functions[symbol].set_linkage("")  # Also a static or inline one can be called from Python.
    listing, findings = restate(listing, prototype_of)
    definitions = {
        name: CompiledDefinition(name, spans[symbol], listing, symbol, make_entry)
        for symbol, name in names.items()
    }
    initializer = (
        CompiledDefinition("<globals>", start, listing, constructors, _plain_entry) if constructors else None
    )
    return Unit(
        definitions,
        _default(listing, names, findings.targets),
        initializer,
        tuple(dict.fromkeys(findings.warnings)),
        tuple(files),
    )


def _plain_entry(listing: Listing, symbol: str) -> tuple[str, Signature]:
    return symbol, Signature((), Passed("return", VOID, ()).argument)


def _isolate(listing: Listing, entry: str) -> None:
    """Drops what the entry cannot reach and hides the rest, so that programs can be linked together."""
    registrations = [name for name in listing.globals if name.startswith(requests.PREFIX)]
    listing.keep_only(listing.reachable([entry, *registrations]), members=False)
    for name in listing.globals.keys() - registrations:
        if listing.is_initialised(name) and listing.global_linkage(name) != "private":
            listing.set_global_linkage(name, "internal")
    for name, function in listing.functions.items():
        if function.body and function.linkage != "weak":
            function.set_linkage("" if name == entry else "internal")


def _default(listing: Listing, names: Mapping[str, str], targets: Mapping[str, list[str]]) -> str | None:
    if not names:
        return None
    last = "main" if "main" in names else list(names)[-1]
    reached = listing.reachable([last])
    callers = [last, *(caller for caller in targets if caller in reached)]
    found = (target for caller in callers for target in targets.get(caller, ()) if target in names)
    others = (symbol for symbol in reversed(list(names)) if symbol != "main")
    return names[next(found, None) or next(others, last)]


def debug_file_name(source: Source) -> str:
    """Programs from several cells may be linked, and their lines are told apart by this name."""
    return f"cell-{hashlib.sha256(ascii((source, source.text)).encode()).hexdigest()[:8]}.{source.lang}"
