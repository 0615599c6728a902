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
# What an LLVM line says to the optimiser only.
_DETAIL = (
    r", align \d+|, ![\w.]+ !\d+"
    r"| (?:nsw|nuw|nusw|nneg|exact|disjoint|samesign|inbounds"
    r"|reassoc|contract|nsz|arcp|afn|noalias|nounwind|internal)(?= )"
)
# The writer's dialect is so regular that one pattern does, many times faster than Pygments on thousands
# of lines. A group is named after its tag.
_LLVM_TOKEN = re.compile(
    r"""(?P<strong>^(?:"[^"]*"|[-\w.$]+):$)|(?P<name>[%@]?"[^"]*"|[%@][-\w.$]+)"""
    rf"|(?P<small>{_DETAIL})|(?P<i>\b(?:i\d+|float|double|x86_fp80|ptr|void|label|x)\b)"
    r"|(?P<tt>-?\b\d[\w.+-]*)|(?P<b>\b[a-z]\w*)|[<>&]"
)
_QUOTED_OR_DETAIL = re.compile(rf'("[^"]*")|{_DETAIL}')
_NEEDLESS_QUOTES = re.compile(r'''([%@])"([\w.']+)"''')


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

    def tagged(token: re.Match[str]) -> str:
        text, tag = escape(token[0], quote=False), token.lastgroup
        return f"<{tag}>{text}</{tag}>" if tag and tag != "name" else _unquoted(text)

    return [_LLVM_TOKEN.sub(tagged, line) for line in lines]


def plain_llvm(line: str) -> str:
    """A line without its attributes and metadata, or needless quotes."""
    return _unquoted(_QUOTED_OR_DETAIL.sub(lambda match: match[1] or "", line))


def _unquoted(text: str) -> str:
    return _NEEDLESS_QUOTES.sub(r"\1\2", text) if '"' in text else text


def _runs(text: str, lang: str) -> Iterator[tuple[str, str]]:
    tokens = lexer(lang).get_tokens_unprocessed(text + "\n")
    for tag, run in groupby(tokens, key=lambda token: _tag(token[1])):
        yield tag, "".join(piece for _, _, piece in run)


@cache
def lexer(lang: str) -> Lexer:
    return get_lexer_by_name(lang)


@cache
def _tag(token: _TokenType) -> str:
    return next((tag for kind, tag in _TAGS if is_token_subtype(token, kind)), "")
