"""The user's text, and places in it."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

LONGEST_SUBJECT = 36
_STATEMENT = re.compile(r"(for|while|do|if|elif|else|switch|def)\b")
_LEAD_IN = re.compile(r"^(return |\w+ *=(?!=) *)")
_END = re.compile(r"[,;:#)\]}]| (for|if|else) ")


@dataclass(frozen=True)
class Source:
    """A cell, a file or a function's text."""

    name: str  # As messages show it: "Cell In[4]" or "heat.c".
    text: str = field(repr=False)
    lang: str = "python"
    first_line: int = 1  # The user's number for the first line of `text`; a cell's magic is line 1.

    def line(self, number: int) -> str:
        lines = _lines_of(self.text)
        index = number - self.first_line
        return lines[index] if 0 <= index < len(lines) else ""


@dataclass(frozen=True)
class Span:
    """A place in a source. Lines are the user's numbers; columns count from 1, and 0 is unknown."""

    source: Source
    line: int
    column: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.source.name}, line {self.line}"

    @property
    def subject(self) -> str:
        """The expression that starts here, in short, to name things by. Failing that, "line 5"."""
        return self._expression(whole=self.source.lang == "python")

    @property
    def call(self) -> str:
        """As `subject`, but only up to the end of its first call."""
        return self._expression(whole=False)

    def _expression(self, *, whole: bool) -> str:
        line, start, is_python = self.source.line(self.line), self.column - 1, self.source.lang == "python"
        # clang points at an operator, or at the name in a call or a declaration.
        if start < 0 or not (is_python or line[start : start + 1].isidentifier()):
            return f"line {self.line}"
        if not is_python and (owner := re.search(r"(\w+(\.|->|::))+$", line[:start])):
            start = owner.start()
        text = _first_expression(_LEAD_IN.sub("", line[start:]), whole=whole)
        if len(text) > LONGEST_SUBJECT:
            text = _first_expression(text, whole=whole, brief=True)
        is_usable = 0 < len(text) <= LONGEST_SUBJECT and not _STATEMENT.match(text)
        return text if is_usable else f"line {self.line}"

    def quote(self) -> str:
        """The line, with carets under the span where its column is known."""
        whole = self.source.line(self.line).rstrip()
        text = whole.lstrip()
        start = self.column - 1 - (len(whole) - len(text))
        if not text:
            return ""
        if not 0 <= start < len(text):
            return f"    {text}"
        carets = "^" * max(1, min(self.end_column - self.column, len(text) - start))
        return f"    {text}\n    {' ' * start}{carets}"


@lru_cache(maxsize=16)
def _lines_of(text: str) -> list[str]:
    return text.split("\n")


@lru_cache(maxsize=1024)  # Every rule of a derivative names its operands.
def _first_expression(text: str, *, whole: bool, brief: bool = False) -> str:
    """Unless `whole`, only up to the end of its first call. If `brief`, without what is in round brackets."""
    kept, brackets = "", ""
    for position, character in enumerate(text):
        is_over = _END.match(text, position) and "::" not in text[max(position - 1, 0) : position + 2]
        if not brackets and (is_over or (not whole and kept.endswith(")"))):
            break
        brackets = brackets[: len(brackets) - (character in ")]}")]
        kept += "" if brief and "(" in brackets else character + "…" * (brief and character == "(")
        brackets += character * (character in "([{")
    return "" if brackets else kept.strip()
