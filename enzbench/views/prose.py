"""The engine's sentences and rules, typeset."""

import re

from markupsafe import Markup, escape

_ADJOINT = re.compile(r"adj\(%?([^()]*)\)|(\w)\N{COMBINING MACRON}")
_CODE = re.compile(r"`([^`]+)`")


def sentence(text: str) -> Markup:
    """What stands between backticks is code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


def mathematics(rule: str) -> Markup:
    """An adjoint is written with a bar, and an IR value without its sigil."""
    barred = _ADJOINT.sub(lambda match: f"<var>{match[1] or match[2]}</var>", str(escape(rule)))
    return Markup(re.sub(r"%(?=\w)", "", barred))
