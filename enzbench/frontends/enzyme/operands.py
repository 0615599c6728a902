"""What the operands of an `__enzyme_*` call stand for: markers, functions or plain values."""

import re
from collections.abc import Iterator
from functools import cached_property

from enzbench.frontends.llvm.listing import FunctionText, Listing
from enzbench.frontends.llvm.syntax import NAME, Call, Operand, split, unspelled
from enzbench.ir.llvm import parsed, run_passes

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
    def _definitions(self) -> dict[str, str]:
        found = (re.match(rf"\s*(%{NAME}) = (.*)", line) for line in self._function.body or ())
        return {each[1]: each[2] for each in found if each}

    def origins(self, operand: Operand, seen: frozenset[str] = frozenset()) -> Iterator[Operand]:
        """The values that `operand` can be, looking through casts, selects and phis."""
        if operand.value in seen:
            return
        opcode, _, rest = self._definitions.get(operand.value, "").partition(" ")
        if opcode in _CASTS:
            text = re.sub(r"^(?:(?:nuw|nsw|nneg) )*|,.*$", "", rest)
            choices = [Operand.parse(text.rpartition(" to ")[0] or text)]
        elif opcode == "select":
            choices = [Operand.parse(part) for part in split(rest)[1:3]]
        elif opcode == "phi":
            choices = [Operand(operand.type, value) for value in re.findall(rf"\[ (.*?), %{NAME} \]", rest)]
        elif opcode == "extractvalue" and (field := self._field(*split(rest)[:2])):
            choices = [field]
        else:
            yield operand
            return
        for choice in choices:
            yield from self.origins(choice, seen | {operand.value})

    def _field(self, whole: str, index: str) -> Operand | None:
        """What was inserted into a struct that a function returned in registers."""
        opcode, _, rest = self._definitions.get(Operand.parse(whole).value, "").partition(" ")
        if opcode != "insertvalue":
            return None
        before, value, position = split(rest)[:3]
        return Operand.parse(value) if position == index else self._field(before, index)

    def marker(self, operand: Operand) -> str | None:
        """Only a marker's name counts, so the global, its address and its value all serve."""
        names = {self._marker_name(origin) for origin in self.origins(operand)}
        return names.pop() if len(names) == 1 else None

    def _marker_name(self, origin: Operand) -> str | None:
        if origin.type == "metadata":
            return unspelled(origin.value[1:])
        loaded = re.match(rf"load (?:volatile )?\w+, ptr @({NAME})", self._definitions.get(origin.value, ""))
        name = unspelled(loaded[1]) if loaded else origin.symbol or ""
        found = _MARKER.search(name)
        is_integer = re.search(r"\b(global|constant) (i\d+|ptr)\b", self.listing.globals.get(name, ""))
        return found[1] if found and is_integer else None

    def functions(self, operand: Operand) -> list[str] | None:
        """The functions that `operand` can be, or None if that is only known at run time."""
        symbols = [origin.symbol or "" for origin in self.origins(operand)]
        return (
            list(dict.fromkeys(symbols)) if all(name in self.listing.functions for name in symbols) else None
        )

    def producer(self, operand: Operand) -> str | None:
        """The function that returned `operand`."""
        call = Call.parse(self._definitions.get(operand.value, ""))
        return call.callee if call else None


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
    text = "\n".join(function.body or ())
    for name, type in re.findall(r"%(enzyme_[a-z_]+\d*) = alloca (i\d+)", text):
        marker = listing.unused_name(f"local.{name.rstrip('0123456789')}")
        listing.globals[marker] = f"internal global {type} 0"
        text = re.sub(rf"\n *(%{name} = alloca|call void @llvm\.lifetime.*%{name}\b).*", "", f"\n{text}")
        text = re.sub(rf"%{name}(?![\w.])", f"@{marker}", text)
        function.body = text.lstrip("\n").split("\n")


def _inline_wrappers(listing: Listing) -> bool:
    """Marks the calls that hide a marker or a function from an entry point. Tells whether there are any."""
    wrappers = {name for function in listing.functions.values() for name in _wrappers(listing, function)}
    marked = False
    for function in listing.functions.values():
        for position, call in function.calls():
            if function.body and call.callee in wrappers - {function.name} and _can_inline(listing, call):
                head = function.body[position].removesuffix(call.rest)
                function.body[position] = f"{head} alwaysinline{call.rest}"
                marked = True
    return marked


def _wrappers(listing: Listing, function: FunctionText) -> Iterator[str]:
    tracer, calls = Tracer(listing, function), [call for _, call in function.calls()]
    is_in_memory = any(re.match(r" *store ptr @\S*enzyme_", line) for line in function.body or ())
    for call in calls:
        operands = [operand for operand in call.operands if not operand.pointee("sret")]
        if not is_entry_point(listing, call.callee):
            yield from [call.callee] * any(map(tracer.marker, operands))
        elif _TAKES_FUNCTION.search(call.callee) and operands and tracer.functions(operands[0]) is None:
            yield from (tracer.producer(origin) or function.name for origin in tracer.origins(operands[0]))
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
    return listing.is_defined(call.callee) and not listing.functions[call.callee].prefix.startswith("weak ")


def _simplified(listing: Listing) -> Listing:
    """Neither pass draws conclusions from comparisons, so neither can change a derivative."""
    with parsed(str(listing), listing.sources) as module:
        run_passes(module, "always_inliner", "sroa")
        return Listing(str(module), listing.sources)
