"""Reads pasted IR, and gives each instruction its own line of the pasted text as its debug location.

LLVM forgets where it read an instruction, so the locations are written into the text before it does.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from enzbench.diagnostics import CompileError, Source, Span
from enzbench.frontends.llvm.listing import Listing, debug_file_name
from enzbench.ir.llvm import parsed

MAX_NESTING = 200  # Brackets. LLVM's parser recurses on them.

_TOKEN = re.compile(r';[^\n]*|[%@!$c]?"[^"]*":?|[%@!#$]?[-\w$.+]+:?|\S')
_WITHOUT_RESULT = re.compile(
    r"(cleanup|catch)?ret|(indirect|call)?br|switch|invoke|resume|unreachable|store|fence|call|(must|no)?tail"
)
# What described the original source or the original machine. Nothing that is removed holds a line break.
_OBSOLETE = re.compile(
    r"^[ \t]*(?:#dbg_\w+\(|(?:tail call|call|declare) void @llvm\.dbg\.).*"
    r"|^[ \t]*(?:!llvm\.(?:dbg\.cu|module\.flags)|target (?:triple|datalayout)) *=.*"
    r"|^![0-9]+ = (?P<node>(?:distinct )?!DI.*)"
    r"|,?[ \t]?!(?:dbg|llvm\.loop|DIAssignID|heapallocsite) ![0-9]+"
    r"|\binrange(?= i\d)"  # Until LLVM 19 it stood before an index.
    r'|(?P<kept>"[^"]*"|;[^\n]*)',
    re.MULTILINE,
)
_SUPPORTED_TARGETS = (
    r"x86_64|amd64|aarch64(?!_)|arm64(?!_)|riscv64|(powerpc|ppc)64le|loongarch64|wasm64|nvptx64"
)
# Messages and hints.
_TOO_DEEP = (f"brackets are nested more than {MAX_NESTING} deep", "name the inner types")
_REFUSED = {
    "asm": ("inline assembly is not supported", "write it as IR instructions"),
    "vscale": ("scalable vectors are not supported", "compile for a target with vectors of a fixed length"),
    "\0": ("the text holds a NUL character", "paste IR as text (.ll), not as bitcode"),
    "!enzyme_inactive": (
        "`!enzyme_inactive` on an instruction is not supported",
        "pass its value through `__enzyme_ignore_derivatives`",
    ),
}


@dataclass(frozen=True)
class _Token:
    text: str
    end: int
    line: int
    column: int
    depth: int  # How many brackets are open before it; a closing bracket counts as outside.


def read_pasted(source: Source) -> Listing:
    _refuse_foreign(source)
    text = _OBSOLETE.sub(_blanked, source.text)
    tokens = list(_tokens(source, text))
    _check(source, text, tokens)
    file = debug_file_name(source)
    with parsed(_with_locations(text, tokens, file), {file: source}) as module:
        listing = Listing(str(module), {file: source})
    for function in listing.functions.values():
        # Clang's -O0 forbids optimising and inlining. Here that is the choice of the `opt` option.
        if "optnone" in (attributes := listing.attributes_of(function)):
            listing.set_attributes(function, "nounwind " + re.sub(r"\b(optnone|noinline)\b", "", attributes))
    return listing


def _blanked(found: re.Match[str]) -> str:
    if found["node"]:
        return found[0].removesuffix(found["node"]) + "!{}"
    return found["kept"] or ""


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


def _tokens(source: Source, text: str) -> Iterator[_Token]:
    line, line_start, previous, depth = source.first_line, 0, 0, 0
    for found in _TOKEN.finditer(text):
        if breaks := text.count("\n", previous, found.start()):
            line, line_start = line + breaks, text.rindex("\n", previous, found.start()) + 1
        previous = found.start()
        depth -= found[0] in (")", "]", "}", ">")
        if not found[0].startswith(";"):
            yield _Token(found[0], found.end(), line, found.start() - line_start + 1, depth)
        depth += found[0] in ("(", "[", "{", "<")


def _check(source: Source, text: str, tokens: list[_Token]) -> None:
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


def _with_locations(text: str, tokens: list[_Token], file: str) -> str:
    first = 1 + max(
        (int(token.text[1:]) for token in tokens if re.fullmatch(r"![0-9]+", token.text)), default=0
    )
    nodes = [
        f'!DIFile(filename: "{file}", directory: "")',
        f"distinct !DICompileUnit(language: DW_LANG_C, file: !{first}, emissionKind: FullDebug)",
        "!DISubroutineType(types: !{})",
        '!{i32 2, !"Debug Info Version", i32 3}',
    ]
    insertions = []
    for header, body in _definitions(tokens):
        name = next(token.text[1:].strip('"') for token in header if token.text.startswith("@"))
        scope = first + len(nodes)
        nodes.append(
            f'distinct !DISubprogram(name: "{name}", file: !{first}, line: {header[0].line}, '
            f"type: !{first + 2}, spFlags: DISPFlagDefinition, unit: !{first + 1})"
        )
        insertions.append((header[-1].end, f" !dbg !{scope}"))
        for start, last in _instructions(body):
            insertions.append((last.end, f", !dbg !{first + len(nodes)}"))
            nodes.append(
                f"!DILocation(line: {start.line}, column: {min(start.column, 65535)}, scope: !{scope})"
            )
    starts = [0, *(position for position, _ in insertions)]
    pieces = [
        text[start:position] + addition
        for start, (position, addition) in zip(starts, insertions, strict=False)
    ]
    tables = [f"!llvm.dbg.cu = !{{!{first + 1}}}", f"!llvm.module.flags = !{{!{first + 3}}}"]
    lines = [f"!{number} = {node}" for number, node in enumerate(nodes, first)]
    return "\n".join(["".join(pieces) + text[starts[-1] :], *tables, *lines, ""])


def _definitions(tokens: list[_Token]) -> Iterator[tuple[list[_Token], list[_Token]]]:
    """The tokens of each function's header and body. Its body is the first brace after its name."""
    outer = [(at, token.text) for at, token in enumerate(tokens) if token.depth == 0]
    start, named = None, False
    for (at, text), (following, _) in pairwise(outer):
        if text == "define":
            start, named = at, False
        named |= text.startswith("@")
        if start is not None and named and text == "{":
            yield tokens[start:at], tokens[at + 1 : following]
            start = None


def _instructions(body: list[_Token]) -> Iterator[tuple[_Token, _Token]]:
    """The first and last token of each."""
    start = None
    for at, token in enumerate(body):
        if token.depth > 1:
            continue
        previous, following = body[at - 1].text, body[at + 1].text if at + 1 < len(body) else ""
        continues = at > 0 and (previous == "=" or (token.text == "call" and previous.endswith("tail")))
        begins = (token.text[0] == "%" and following == "=") or (
            bool(_WITHOUT_RESULT.fullmatch(token.text)) and not continues
        )
        if begins or token.text.endswith(":") or token.text == "uselistorder":
            if start:
                yield start, body[at - 1]
            start = token if begins else None
    if start:
        yield start, body[-1]
