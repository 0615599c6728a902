"""What a linker and a loader would do for a whole program: its constructors, `main` and C++'s leftovers."""

import re

from enzbench.frontends.llvm.glue import Glue, zero
from enzbench.ir.builder import constant
from enzbench.ir.core import Declaration, Global
from enzbench.ir.failure import Site
from enzbench.ir.reader.lenient import elements, integer_in, symbol_in
from enzbench.ir.reader.listed import FunctionText
from enzbench.ir.reader.listing import Listing
from enzbench.ir.requests import THROW_INTO_TRY
from enzbench.ir.types import I32, PTR, ArrayType

# The parts of the C++ runtime that have nothing to do here, where no exception is ever caught and the
# program never ends: the registry of destructors, and members of the library's base classes.
_IDLE = re.compile(
    r"__cxa_(thread_)?atexit|_ZNK?St\w*(error|exception|argument|range|bad_\w+|_count)(D[012]Ev|4whatEv)"
)
_EMPTY_SLOTS = ("__cxa_pure_virtual", "__cxa_deleted_virtual")  # Of a vtable.
_UNREAD = ArrayType(PTR, 8)  # Stands for an object of which only the address matters.


def complete(listing: Listing) -> None:
    for name, function in list(listing.functions.items()):
        if function.linkage == "available_externally":  # There is no other copy.
            function.set_linkage("internal")
        elif function.body is None and _IDLE.fullmatch(name):
            _define_as_nothing(listing, function)
        elif name in _EMPTY_SLOTS:
            del listing.functions[name]
            glue = Glue(listing, name)
            glue.fail(Site("NativeFault", "a pure virtual function was called", "call it after construction"))
            glue.finish(None)
        elif function.body is None and "noreturn" in (attributes := listing.attributes_of(function)):
            listing.set_attributes(function, f"nomerge {attributes}")  # Each call keeps its own line.
    for name in listing.globals:
        if (
            re.match(r"_ZT[IV]|__dso_handle", name)
            and listing.global_type(name)
            and not listing.is_initialised(name)
        ):
            listing.add_global(Global(name, _UNREAD, zero(_UNREAD), constant=True, align=8), "internal")
    _mark_caught_throws(listing)


def _define_as_nothing(listing: Listing, declaration: FunctionText) -> None:
    del listing.functions[declaration.name]
    glue = Glue(listing, declaration.name)
    for param in declaration.params:
        glue.param(param.type)
    glue.finish([*map(zero, declaration.results)])


def _mark_caught_throws(listing: Listing) -> None:
    """A throw ends the call. That is wrong if the user's code would have caught it, and must say so."""
    catching = [
        name
        for name, function in listing.functions.items()
        if listing.span(function.suffix)
        and "__cxa_begin_catch" in listing.references(name)
        and "terminate" not in name
    ]
    if catching:
        listing.declare(Declaration(THROW_INTO_TRY, (PTR,) * 3, (), attrs=frozenset({"noreturn", "nomerge"})))
    for name in listing.reachable(catching) & listing.functions.keys():
        listing.functions[name].rename_symbols({"__cxa_throw": THROW_INTO_TRY})


def add_initializer(listing: Listing) -> str | None:
    """A function that runs the constructors of global objects, if there are any. Destructors never run."""
    table = listing.initializer("llvm.global_ctors")
    for name in ("llvm.global_ctors", "llvm.global_dtors"):
        listing.globals.pop(name, None)
    cells = list(elements(table)) if table else []
    if len(cells) < 3:
        return None
    glue = Glue(listing, "global.constructors")
    entries = zip(cells[::3], cells[1::3], strict=True)
    for _, constructor in sorted(entries, key=lambda entry: integer_in(entry[0]) or 0):
        glue.call_flat([], symbol_in(constructor), [])
    return glue.finish([], "", "nounwind")


def add_main_entry(listing: Listing, main: FunctionText) -> str:
    """Calls `main` as a shell would, with no arguments."""
    glue = Glue(listing, "main.entry", like=main)
    argv = glue.slot(16, "argv")
    glue.write(glue.string(b"main\0"), argv)
    glue.write(zero(PTR), argv, 8)
    operands = [constant(I32, 1), argv, glue.offset(argv, 8)][: len(main.params)]
    return glue.finish(glue.call_listed(main, operands, "alwaysinline"))
