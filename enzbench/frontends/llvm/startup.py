"""What a linker and a loader would do for a whole program: its constructors, `main` and C++'s leftovers."""

import re

from enzbench.frontends.llvm.glue import Glue
from enzbench.frontends.llvm.listing import FunctionText, Listing, renamed
from enzbench.frontends.llvm.syntax import Operand
from enzbench.ir.failure import Site
from enzbench.ir.requests import THROW_INTO_TRY

# The parts of the C++ runtime that have nothing to do here, where no exception is ever caught and the
# program never ends: the registry of destructors, and members of the library's base classes.
_IDLE = re.compile(
    r"__cxa_(thread_)?atexit|_ZNK?St\w*(error|exception|argument|range|bad_\w+|_count)(D[012]Ev|4whatEv)"
)
_EMPTY_SLOTS = ("__cxa_pure_virtual", "__cxa_deleted_virtual")  # Of a vtable.


def complete(listing: Listing) -> None:
    for name, function in list(listing.functions.items()):
        if function.prefix.startswith("available_externally "):  # There is no other copy.
            function.set_linkage("internal")
        elif function.body is None and _IDLE.fullmatch(name):
            _define_as_nothing(listing, function)
        elif name in _EMPTY_SLOTS:
            del listing.functions[name]
            glue = Glue(listing, name)
            glue.fail(Site("NativeFault", "a pure virtual function was called", "call it after construction"))
            glue.do("unreachable")
            glue.finish("void")
        elif function.body is None and "noreturn" in (attributes := listing.attributes_of(function)):
            listing.set_attributes(function, f"nomerge {attributes}")  # Each call keeps its own line.
    for name, text in listing.globals.items():
        if re.match(r"_ZT[IV]|__dso_handle", name) and text.startswith("external "):
            listing.globals[name] = "internal constant [8 x ptr] zeroinitializer"  # Only its address matters.
    _mark_caught_throws(listing)


def _define_as_nothing(listing: Listing, declaration: FunctionText) -> None:
    del listing.functions[declaration.name]
    glue = Glue(listing, declaration.name)
    for param in declaration.params:
        glue.param(param.type)
    results = [] if declaration.result == "void" else [Operand(declaration.result, "zeroinitializer")]
    glue.finish(glue.return_flat(results))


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
        listing.declare(f"void @{THROW_INTO_TRY}(ptr, ptr, ptr) noreturn nomerge")
    for name in listing.reachable(catching) & listing.functions.keys():
        function = listing.functions[name]
        function.body = function.body and [
            renamed(line, {"__cxa_throw": THROW_INTO_TRY}) for line in function.body
        ]


def add_initializer(listing: Listing) -> str | None:
    """A function that runs the constructors of global objects, if there are any. Destructors never run."""
    table = listing.initializer("llvm.global_ctors")
    for name in ("llvm.global_ctors", "llvm.global_dtors"):
        listing.globals.pop(name, None)
    if table is None or table.value == "zeroinitializer":
        return None
    glue = Glue(listing, "global.constructors")
    entries = zip(table.elements[::3], table.elements[1::3], strict=True)
    for _, constructor in sorted(entries, key=lambda entry: entry[0].integer or 0):
        glue.call("void", constructor.symbol or "", [])
    return glue.finish(glue.return_flat([]), "", "nounwind")


def add_main_entry(listing: Listing, main: FunctionText) -> str:
    """Calls `main` as a shell would, with no arguments."""
    glue = Glue(listing, "main.entry", like=main)
    argv = glue.slot(16, "argv")
    glue.store(Operand("ptr", listing.add_string(b"main\0")), argv)
    glue.store(Operand("ptr", "null"), argv, 8)
    operands = [Operand("i32", "1"), argv, glue.offset(argv, 8)][: len(main.params)]
    status = glue.call(main.result, main.name, operands, attributes="alwaysinline")
    return glue.finish(glue.return_flat([status] if status else []))
