"""The one way in which compiled code fails.

It calls `void enzbench_raise(ptr site, i64 a, i64 b)`, which never returns. The site is a constant
string, so it survives any optimisation and needs no table on the side.
"""

import json
from dataclasses import astuple, dataclass

from enzbench.diagnostics import Source, Span
from enzbench.ir.core import Declaration
from enzbench.ir.types import I64, PTR

RAISE = Declaration("enzbench_raise", (PTR, I64, I64), (), attrs=frozenset({"noreturn"}))
WARN = Declaration("enzbench_warn", (PTR,), ())  # It takes a site too, but returns.


@dataclass(frozen=True)
class Site:
    error: str  # The name of a built-in exception or of one in `diagnostics`; or else `module:Class`.
    message: str  # "{0}" and "{1}" stand for the two integers.
    hint: str = ""
    source: str = ""
    line: int = 0
    column: int = 0
    text: str = ""  # The line itself, to quote.

    @classmethod
    def at(cls, span: Span | None, error: str, message: str, hint: str = "") -> "Site":
        if span is None:
            return cls(error, message, hint)
        text = span.source.line(span.line)
        return cls(error, message, hint, span.source.name, span.line, span.column, text)

    @property
    def span(self) -> Span | None:
        source = Source(self.source, self.text, first_line=self.line)
        return Span(source, self.line, self.column) if self.line else None

    def encode(self) -> bytes:
        return json.dumps(astuple(self)).encode() + b"\0"

    @classmethod
    def decode(cls, data: bytes) -> "Site":
        return cls(*json.loads(data.rstrip(b"\0")))
