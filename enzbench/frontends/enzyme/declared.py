"""Finds what a program declares about its functions and globals, in any of Enzyme's spellings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from enzbench.diagnostics import CompileError, Span
from enzbench.ir.core import Value
from enzbench.ir.reader.lenient import elements, integer_in, symbol_in
from enzbench.ir.reader.listed import FunctionText, symbols_in
from enzbench.ir.reader.listing import Listing

# The kinds of registration, each with what follows its subject: functions, strings or integers.
FORMS = {
    "register_gradient": "{f, augmented, reverse}",
    "register_derivative": "{f, forward}",
    "register_splitderivative": "{f, augmented, forward}",
    "inactivefn": "a function",
    "inactive_global": "the address of a global",
    "nofree": "a function",
    "function_like": '{f, "name"}',
    "allocation_like": '{allocate, (void *)index of the size, "-1", deallocate}',
}
_PATTERNS = {
    "register_gradient": "fffs*",
    "register_derivative": "ff",
    "register_splitderivative": "fff",
    "inactivefn": "f",
    "inactive_global": "g",
    "nofree": "f",
    "function_like": "fs",
    "allocation_like": "fisf",
}


@dataclass(frozen=True)
class Registration:
    kind: str  # One of FORMS, or "shadow".
    subject: str
    details: tuple[str, ...]
    at: Span | None


def take_registrations(listing: Listing) -> list[Registration]:
    """Removes the globals that hold them."""
    found = [*_from_globals(listing), *_from_annotations(listing)]
    for name, text in listing.globals.items():
        if "!enzyme_inactive" in text:
            found.append(Registration("inactive_global", name, (), listing.span(text)))
        if shadow := _attached(listing, text, "shadow"):
            found.append(Registration("shadow", name, (shadow,), listing.span(text)))
    for function in listing.functions.values():
        found += _from_attributes(listing, function)
    return found


def _from_globals(listing: Listing) -> Iterator[Registration]:
    for name, text in list(listing.globals.items()):
        kind = next((kind for kind in FORMS if f"__enzyme_{kind}" in name), None)
        if kind is None or not (initializer := listing.initializer(name)):
            continue
        items = [_item(listing, element) for element in elements(initializer)]
        at = listing.span(text)
        if not re.fullmatch(_PATTERNS[kind], "".join(letter for letter, _ in items)):
            raise CompileError(
                f"`__enzyme_{kind}` has the wrong form", at, f"initialise it with {FORMS[kind]}"
            )
        del listing.globals[name]
        yield Registration(kind, items[0][1], tuple(value for _, value in items[1:]), at)


def _item(listing: Listing, element: Value) -> tuple[str, str]:
    if (string := listing.string(element)) is not None:
        return "s", string
    if symbol := symbol_in(element):
        return "f" if symbol in listing.functions else "g", symbol
    return "i", str(integer_in(element))


def _from_annotations(listing: Listing) -> Iterator[Registration]:
    """The C front end spells Enzyme's attributes as `annotate`, which stock clang keeps."""
    table = listing.initializer("llvm.global.annotations")
    cells = list(elements(table)) if table else []
    for target, text, _, _, arguments in zip(*(cells[n::5] for n in range(5)), strict=True):
        subject, attribute = symbol_in(target), listing.string(text)
        packed = listing.initializer(symbol_in(arguments))
        details = tuple(_item(listing, element)[1] for element in elements(packed)) if packed else ()
        function = listing.functions.get(subject)
        at = listing.span_of(subject)
        if attribute == "enzyme_inactive":
            yield Registration("inactivefn" if function else "inactive_global", subject, (), at)
        elif attribute in ("enzyme_function_like", "enzyme_shadow") and len(details) == 1:
            yield Registration(attribute.removeprefix("enzyme_"), subject, details, at)
    listing.globals.pop("llvm.global.annotations", None)


def _from_attributes(listing: Listing, function: FunctionText) -> Iterator[Registration]:
    attributes = dict(re.findall(r'"enzyme_(\w+)"(?:="([^"]*)")?', listing.attributes_of(function)))
    header, at = function.prefix + function.suffix, listing.span(function.suffix)
    augment, gradient, derivative, split, free = (
        _attached(listing, header, kind)
        for kind in ("augment", "gradient", "derivative", "splitderivative", "deallocator_fn")
    )
    forms = {
        "inactivefn": () if "inactive" in attributes or "!enzyme_inactive" in header else (None,),
        "function_like": (attributes.get("math"),),
        "register_gradient": (augment, gradient),
        "register_derivative": (derivative,),
        "register_splitderivative": (augment, split),
        "allocation_like": (attributes.get("allocator"), attributes.get("deallocator", "-1"), free),
    }
    for kind, details in forms.items():
        if None not in details:
            yield Registration(kind, function.name, tuple(map(str, details)), at)


def _attached(listing: Listing, text: str, kind: str) -> str | None:
    items = listing.attached(text, f"enzyme_{kind}").items
    return next(iter(symbols_in(items[0])), None) if items else None
