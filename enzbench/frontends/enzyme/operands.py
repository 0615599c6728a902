"""What the operands of an `__enzyme_*` call stand for: markers, functions or plain values."""

import re
from collections.abc import Iterator
from functools import cached_property

from enzbench.ir.builder import constant
from enzbench.ir.core import Constant, Global, Value
from enzbench.ir.llvm import parsed, run_passes
from enzbench.ir.reader.lenient import is_local, symbol_in
from enzbench.ir.reader.listed import Call, FunctionText, Instruction
from enzbench.ir.reader.listing import Listing
from enzbench.ir.reader.syntax import Operand
from enzbench.ir.types import PTR, IntType

MAX_WRAPPERS = 12  # How many calls deep a marker or a function can be handed down.

# A global of that name, also if it is static, local to a function or in a namespace.
_MARKER = re.compile(r"(?:^|\.|^_Z.*\d)(enzyme_[a-z_]+)E?(?:\.\d+)?$")
_TAKES_FUNCTION = re.compile("__enzyme_(autodiff|fwd|augmentfwd|reverse|batch|call)")
_CASTS = ("zext", "sext", "trunc", "ptrtoint", "inttoptr", "bitcast", "addrspacecast", "freeze")


def is_entry_point(listing: Listing, name: str) -> bool:
    return "__enzyme_" in name and name in listing.functions and not listing.is_defined(name)


class Tracer:
    """Follows one function's values back to where they come from."""

    def __init__(self, listing: Listing, function: FunctionText) -> None:
        self.listing = listing
        self._function = function

    @cached_property
    def _definitions(self) -> dict[str, Instruction]:
        return {each.result: each for each in self._function.instructions(" = ") if each.result}

    def _definition(self, value: Value, *opcodes: str) -> Instruction | None:
        found = self._definitions.get(value.name) if is_local(value) else None
        return found if found and found.opcode in opcodes else None

    def origins(self, value: Value, seen: frozenset[str] = frozenset()) -> Iterator[Value]:
        """The values that `value` can be, looking through casts, selects and phis."""
        if is_local(value) and value.name in seen:
            return
        choices: list[Value] = []
        if made := self._definition(value, *_CASTS, "select", "phi", "extractvalue"):
            _, choices, position = made.parts()
            if made.opcode == "select":
                choices = choices[1:]
            elif made.opcode == "extractvalue":
                choices = self._field(choices[0], position)
        if not choices:
            yield value
        for choice in choices:
            yield from self.origins(choice, seen | {value.name})

    def _field(self, whole: Value, wanted: str) -> list[Value]:
        """What was inserted into a struct that a function returned in registers, if that is known."""
        if not (made := self._definition(whole, "insertvalue")):
            return []
        _, (before, value), position = made.parts()
        return [value] if position == wanted else self._field(before, wanted)

    def marker(self, operand: Operand) -> str | None:
        """Only a marker's name counts, so the global, its address and its value all serve."""
        names = {self._marker_name(origin) for origin in self.origins(operand.value)}
        return names.pop() if len(names) == 1 else None

    def _marker_name(self, origin: Value) -> str | None:
        if isinstance(origin, Constant):
            return origin.name or None  # A metadata string.
        load = self._definition(origin, "load")
        name = symbol_in(load.parts()[1][0] if load else origin)
        found = _MARKER.search(name)
        type = self.listing.global_type(name) if found else None
        return found[1] if found and (type == PTR or isinstance(type, IntType)) else None

    def functions(self, value: Value) -> list[str] | None:
        """The functions that `value` can be, or None if that is only known at run time."""
        symbols = list(dict.fromkeys(map(symbol_in, self.origins(value))))
        return symbols if all(name in self.listing.functions for name in symbols) else None

    def producer(self, value: Value) -> str | None:
        """The function that returned `value`."""
        call = self._definition(value, "call", "invoke")
        return call.callee if isinstance(call, Call) else None


def exposed(listing: Listing) -> Listing:
    """The same program with markers and functions out of local variables, and out of wrappers."""
    for function in listing.functions.values():
        _globalize_markers(listing, function)
    listing = _simplified(listing)
    for _ in range(MAX_WRAPPERS):
        if not _inline_wrappers(listing):
            break
        listing = _simplified(listing)
    return listing


def _globalize_markers(listing: Listing, function: FunctionText) -> None:
    """A marker that is a local variable would lose its name in a register."""
    for each in list(function.instructions("%enzyme_")):
        found = re.fullmatch(r"%(enzyme_[a-z_]+)\d*", each.result) if each.opcode == "alloca" else None
        if found and isinstance(type := each.parts()[0], IntType):
            marker = listing.unused_name(f"local.{found[1]}")
            listing.add_global(Global(marker, type, constant(type, 0), align=type.align), "internal")
            function.make_global(each.result, marker)


def _inline_wrappers(listing: Listing) -> bool:
    """Marks the calls that hide a marker or a function from an entry point. Tells whether there are any."""
    wrappers = {name for function in listing.functions.values() for name in _wrappers(listing, function)}
    marked = False
    for function in listing.functions.values():
        for call in function.calls():
            if call.callee in wrappers and call.callee != function.name and _can_inline(listing, call):
                call.add_attribute("alwaysinline")
                marked = True
    return marked


def _wrappers(listing: Listing, function: FunctionText) -> Iterator[str]:
    tracer, calls = Tracer(listing, function), list(function.calls())
    is_in_memory = any(
        "enzyme_" in symbol_in(each.parts()[1][0])
        for each in function.instructions("enzyme_")
        if each.opcode == "store"
    )
    for call in calls:
        operands = [operand for operand in call.operands if not operand.pointee("sret")]
        if not is_entry_point(listing, call.callee):
            yield from [call.callee] * any(map(tracer.marker, operands))
        elif _TAKES_FUNCTION.search(call.callee) and operands and tracer.functions(operands[0].value) is None:
            yield from (
                tracer.producer(origin) or function.name for origin in tracer.origins(operands[0].value)
            )
            is_in_memory = True
    if is_in_memory:  # Perhaps in a library's container, such as a tuple.
        callees = (listing.functions.get(call.callee) for call in calls)
        yield from (callee.name for callee in callees if callee and _is_plain_library(listing, callee))


def _is_plain_library(listing: Listing, function: FunctionText) -> bool:
    is_recursive = function.name in listing.references(function.name)
    return not (
        listing.span(function.suffix) or "noinline" in listing.attributes_of(function) or is_recursive
    )


def _can_inline(listing: Listing, call: Call) -> bool:
    return listing.is_defined(call.callee) and listing.functions[call.callee].linkage != "weak"


def _simplified(listing: Listing) -> Listing:
    """Neither pass draws conclusions from comparisons, so neither can change a derivative."""
    with parsed(str(listing), listing.sources) as module:
        run_passes(module, "always_inliner", "sroa")
        return Listing(str(module), listing.sources)
