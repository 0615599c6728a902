"""Reads pasted IR, and gives each instruction its own line of the pasted text as its debug location.

LLVM forgets where it read an instruction, so the locations are written into the text before it does.
"""

import re
from dataclasses import replace

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.frontends.llvm.unit import debug_file_name
from enzbench.ir.llvm import parsed
from enzbench.ir.reader.layout import Token, tokens_of, with_locations, without_obsolete
from enzbench.ir.reader.listing import Listing

MAX_NESTING = 200  # Brackets. LLVM's parser recurses on them.

_SUPPORTED_TARGETS = (
    r"x86_64|amd64|aarch64(?!_)|arm64(?!_)|riscv64|(powerpc|ppc)64le|loongarch64|wasm64|nvptx64"
)
# Messages and hints.
_TOO_DEEP = (f"brackets are nested more than {MAX_NESTING} deep", "name the inner types")
_REFUSED = {
    "vscale": ("scalable vectors are not supported", "compile for a target with vectors of a fixed length"),
    "\0": ("the text holds a NUL character", "paste IR as text (.ll), not as bitcode"),
    "!enzyme_inactive": (
        "`!enzyme_inactive` on an instruction is not supported",
        "pass its value through `__enzyme_ignore_derivatives`",
    ),
}


def read_pasted(source: Source) -> Listing:
    _refuse_foreign(source)
    text = without_obsolete(source.text)
    tokens = list(tokens_of(text, source.first_line))
    _check(source, text, tokens)
    file = debug_file_name(source)
    with parsed(with_locations(text, tokens, file), {file: source}) as module:
        listing = Listing(str(module), {file: source})
    for function in listing.functions.values():
        # Clang's -O0 forbids optimising and inlining. Here that is the choice of the `opt` option.
        if "optnone" in (attributes := listing.attributes_of(function)):
            listing.set_attributes(function, "nounwind " + re.sub(r"\b(optnone|noinline)\b", "", attributes))
    return listing


def _span_at(source: Source, position: int) -> Span:
    return Span(source, source.first_line + source.text.count("\n", 0, position))


def _refuse_foreign(source: Source) -> None:
    """IR for another machine runs here as long as it lays out memory in the same way."""
    triple = re.search(r'^\s*target triple\s*=\s*"([^"]+)"', source.text, re.MULTILINE)
    layout = re.search(r'^\s*target datalayout\s*=\s*"(E|[^"]*\bp0?:(?!64))', source.text, re.MULTILINE)
    if foreign := (triple if triple and not re.match(_SUPPORTED_TARGETS, triple[1]) else layout):
        raise CompileError(
            "this IR was made for a kind of machine that lays out memory differently",
            _span_at(source, foreign.end()),
            "compile for a little-endian 64-bit target, such as x86-64 or AArch64",
        )


def _check(source: Source, text: str, tokens: list[Token]) -> None:
    """Syntax errors are found before anything is added, so that they are where the user sees them."""
    for token in tokens:
        refusal = _TOO_DEEP if token.depth > MAX_NESTING else _REFUSED.get(token.text)
        if refusal and (token.depth or token.text != "!enzyme_inactive"):
            raise CompileError(refusal[0], Span(source, token.line, token.column), refusal[1])
    try:
        with parsed(text, {"": replace(source, text=text)}):
            pass
    except CompileError as error:
        if error.at:  # Without a place it is the verifier's complaint, which comes again with one.
            raise CompileError(error.message, replace(error.at, source=source), error.hint) from None
