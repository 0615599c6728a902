"""The user's text, and places in it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Source:
    """A cell, a file or a function's text."""

    name: str  # As messages show it: "Cell In[4]" or "heat.c".
    text: str = field(repr=False)
    lang: str = "python"
    first_line: int = 1  # The user's number for the first line of `text`; a cell's magic is line 1.

    def line(self, number: int) -> str:
        lines = self.text.split("\n")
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
