"""Code as HTML, a line at a time. The tags are short, and keep some meaning where styles are stripped."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, Operator, String, _TokenType, is_token_subtype

# The first that fits is taken.
_TAGS = (
    (Keyword.Type, "i"),
    (Comment.Preproc, "b"),
    (Comment, "em"),
    (Keyword, "b"),
    (Operator.Word, "b"),
    (Name.Label, "strong"),
    (Name.Function, "strong"),
    (Number, "tt"),
    (String, "tt"),
)
# What an LLVM line says to the optimiser only. Names in quotes are matched first, and so passed over.
_LLVM_DETAIL = re.compile(
    r'"[^"]*"|(, align \d+|, ![\w.]+ !\d+'
    r"| (?:nsw|nuw|nusw|nneg|exact|disjoint|samesign|inbounds"
    r"|reassoc|contract|nsz|arcp|afn|noalias|nounwind|internal)"
    r"(?= ))"
)
_QUOTED_NAME = re.compile(r'''([%@])"([\w.']+)"''')


def highlight(lines: Sequence[str], lang: str) -> list[str]:
    """One piece of HTML for each line."""
    done, line = [], ""
    for tag, text in _runs("\n".join(lines), lang):
        for number, piece in enumerate(text.split("\n")):
            if number:
                done.append(line)
                line = ""
            piece = escape(piece, quote=False)
            line += f"<{tag}>{piece}</{tag}>" if tag and piece else piece
    return [*done, line][: len(lines)]


def highlight_llvm(lines: Sequence[str]) -> list[str]:
    """As `highlight`, with attributes and metadata in `<small>`, which the page folds away."""
    return [_QUOTED_NAME.sub(r"\1\2", _fold(line)) for line in lines]


def plain_llvm(line: str) -> str:
    """A line without its attributes and metadata, or needless quotes."""
    return _QUOTED_NAME.sub(r"\1\2", _LLVM_DETAIL.sub(lambda match: "" if match[1] else match[0], line))


def _fold(line: str) -> str:
    pieces, end = [], 0
    for match in _LLVM_DETAIL.finditer(line):
        if match[1]:
            pieces += [_llvm_piece(line[end : match.start()]), f"<small>{match[1]}</small>"]
            end = match.end()
    return "".join([*pieces, _llvm_piece(line[end:])])


def _llvm_piece(text: str) -> str:
    return highlight([text], "llvm")[0]


def _runs(text: str, lang: str) -> Iterator[tuple[str, str]]:
    tokens = _lexer(lang).get_tokens_unprocessed(text + "\n")
    for tag, run in groupby(tokens, key=lambda token: _tag(token[1])):
        yield tag, "".join(piece for _, _, piece in run)


@cache
def _lexer(lang: str) -> Lexer:
    return get_lexer_by_name(lang)


@cache
def _tag(token: _TokenType) -> str:
    return next((tag for kind, tag in _TAGS if is_token_subtype(token, kind)), "")
