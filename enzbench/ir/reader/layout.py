"""Text as a person or another compiler laid it out, which LLVM has not yet read: only where things are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from enzbench.ir.reader.syntax import TOKEN, unquote
from enzbench.ir.writer.metadata import Metadata, on_function, on_instruction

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


@dataclass(frozen=True)
class Token:
    text: str
    end: int
    line: int
    column: int
    depth: int  # How many brackets are open before it; a closing bracket counts as outside.


def without_obsolete(text: str) -> str:
    """Every token that stays is on its line still."""
    return _OBSOLETE.sub(_blanked, text)


def _blanked(found: re.Match[str]) -> str:
    if found["node"]:
        return found[0].removesuffix(found["node"]) + "!{}"
    return found["kept"] or ""


def tokens_of(text: str, first_line: int) -> Iterator[Token]:
    line, line_start, previous, depth = first_line, 0, 0, 0
    for found in TOKEN.finditer(text):
        if breaks := text.count("\n", previous, found.start()):
            line, line_start = line + breaks, text.rindex("\n", previous, found.start()) + 1
        previous = found.start()
        depth -= found[0] in (")", "]", "}", ">")
        if not found[0].startswith(";"):
            yield Token(found[0], found.end(), line, found.start() - line_start + 1, depth)
        depth += found[0] in ("(", "[", "{", "<")


def with_locations(text: str, tokens: list[Token], file: str) -> str:
    """Gives each instruction its own place in the text as its debug location."""
    numbers = (int(token.text[1:]) for token in tokens if re.fullmatch(r"![0-9]+", token.text))
    metadata = Metadata(1 + max(numbers, default=0))
    insertions = []
    for header, body in _definitions(tokens):
        name = next(unquote(token.text[1:]) for token in header if token.text.startswith("@"))
        scope = metadata.function(name, metadata.file(file), header[0].line)
        insertions.append((header[-1].end, on_function(scope)))
        for start, last in _instructions(body):
            insertions.append((last.end, on_instruction(metadata.location(scope, start.line, start.column))))
    pieces, done = [], 0
    for position, addition in insertions:
        pieces.append(text[done:position] + addition)
        done = position
    return "\n".join(["".join(pieces) + text[done:], *metadata.lines(), ""])


def _definitions(tokens: list[Token]) -> Iterator[tuple[list[Token], list[Token]]]:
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


def _instructions(body: list[Token]) -> Iterator[tuple[Token, Token]]:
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
