"""The engine's sentences and rules, typeset."""

import re

from markupsafe import Markup, escape

_BARRED = re.compile(r"(\w)\N{COMBINING MACRON}")
_BRACKET = re.compile(r"\badj\(|[()]")
_CODE = re.compile(r"`([^`]+)`")


def sentence(text: str) -> Markup:
    """What stands between backticks is code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


def mathematics(rule: str) -> Markup:
    """An adjoint is written with a bar, and an IR value without its sigil."""
    closers: list[str] = []

    def bracket(match: re.Match[str]) -> str:
        if match[0] == ")":
            return closers.pop() if closers else ")"
        closers.append(")" if match[0] == "(" else "</var>")
        return "(" if match[0] == "(" else "<var>"

    barred = _BARRED.sub(r"<var>\1</var>", _BRACKET.sub(bracket, str(escape(rule)))) + "".join(closers[::-1])
    return Markup(re.sub(r"%(?=\w)", "", barred))
