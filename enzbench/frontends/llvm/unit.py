"""A compiled cell of C, C++ or LLVM IR, and the functions that it defines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.frontends.llvm.listing import Listing
from enzbench.frontends.signature import Definition, Program, Shape, Signature
from enzbench.ir import requests
from enzbench.ir.options import Options

MAX_SOURCE = 2_000_000  # Characters.

# Adds whatever a call from Python needs to the listing, and gives the flat function to call.
EntryMaker = Callable[[Listing], tuple[str, Signature]]


@dataclass(frozen=True)
class Unit:
    definitions: Mapping[str, Definition]  # In the order of the source.
    default: str | None  # The last one, or the one that its `__enzyme_*` call differentiates.

    @property
    def has_main(self) -> bool:
        return "main" in self.definitions


@dataclass(frozen=True, eq=False)
class CompiledDefinition:
    """A `Definition` whose types are declared, so that it has only one program."""

    name: str
    span: Span
    listing: Listing
    make_entry: EntryMaker
    python: None = None

    def default_shapes(self) -> tuple[Shape, ...]:
        return tuple(argument.shape for argument in self._program.signature.arguments)

    def lower(self, shapes: Sequence[Shape], options: Options) -> Program:
        return self._program

    @cached_property
    def _program(self) -> Program:
        listing = self.listing.copy()
        entry, signature = self.make_entry(listing)
        _keep_only(listing, entry)
        return Program(str(listing), entry, signature, listing.sources)


def _keep_only(listing: Listing, entry: str) -> None:
    """Drops what the entry cannot reach and hides the rest, so that programs can be linked together."""
    registrations = [name for name in listing.globals if name.startswith(requests.PREFIX)]
    kept = listing.reachable([entry, *registrations])
    listing.globals = {name: text for name, text in listing.globals.items() if name in kept}
    for name in listing.globals.keys() - registrations:
        if listing.initializer(name) and not listing.globals[name].startswith("private "):
            listing.set_global_linkage(name, "internal")
    for name, function in list(listing.functions.items()):
        if function.body is None:
            continue
        if name not in kept:
            del listing.functions[name]
        elif not function.prefix.startswith("weak "):
            function.set_linkage("" if name == entry else "internal")


def default_function(
    listing: Listing, names: Mapping[str, str], targets: Mapping[str, list[str]]
) -> str | None:
    """`names` has the user's functions by symbol, and `targets` what each function differentiates."""
    if not names:
        return None
    last = "main" if "main" in names else list(names)[-1]
    reached = listing.reachable([last])
    callers = [last, *(caller for caller in targets if caller in reached)]
    found = (target for caller in callers for target in targets.get(caller, ()) if target in names)
    helpers = (symbol for symbol in reversed(list(names)) if symbol != "main")
    return names[next(found, None) or next(helpers, last)]


def clean_text(source: Source) -> str:
    if len(source.text) > MAX_SOURCE:
        raise CompileError(
            f"{source.name} has {len(source.text):,} characters, and the limit is {MAX_SOURCE:,}",
            hint="keep only the functions that you need, and pass large data as arrays",
        )
    return source.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
