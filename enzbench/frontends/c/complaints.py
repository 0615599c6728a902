"""From clang's messages to an error at the user's line."""

import re
from collections.abc import Mapping
from itertools import dropwhile

from enzbench.diagnostics import CompileError, Source, Span, describe

_DIAGNOSTIC = re.compile(
    r"^(.*?):(\d+):(?:(\d+):)? (?:fatal )?(error|note): (.*?)(?: \[-[^\]]*\])?$", re.MULTILINE
)
_HINTS = {
    "file not found": "check its name, or add its folder: -I DIR in the magic, include=[...] in ez.compile",
    "identifier 'enzyme_": "declare each marker as a global, such as `int enzyme_dup;`",
    "type name 'bool'": "include <stdbool.h>",
    "'cin'": "a cell has no input: pass the values as arguments",
    "nesting level": "name the inner parts with variables",
    "call to undeclared": "include its header, or declare it before this line",
    "non-void function does not return": "end every path with a `return`",
}


def first_error(messages: str, source: Source, file: str, headers: Mapping[str, Source]) -> CompileError:
    """An error inside a header is shown at the line of `source` that led there.

    clang calls that `file`. Of the user's own `headers`, the line nearest to the error is quoted too.
    """
    found = _DIAGNOSTIC.findall(messages)
    diagnostics = list(dropwhile(lambda each: each[3] != "error", found))  # Not the notes of warnings.
    errors = [message for *_, kind, message in diagnostics if kind == "error"]
    if not errors:
        return CompileError(
            f"clang failed on {source.name}", hint=messages.strip()[-500:] or "it may be nested too deeply"
        )
    places = [(line, column) for name, line, column, *_ in diagnostics if name == file]
    places += re.findall(rf"included from {re.escape(file)}:(\d+):()", messages.partition(errors[0])[0])[-1:]
    at = _span(source, *places[0]) if places else None
    hints = [hint for phrase, hint in _HINTS.items() if phrase in errors[0]]
    notes = [
        message for *_, kind, message in diagnostics if kind == "note" and "instantiation" not in message
    ]
    hint = next(iter(hints + notes), "mend the line and run the cell again")
    name, line, column, *_ = next((each for each in diagnostics if each[0] in (file, *headers)), found[0])
    if name not in headers:
        return CompileError(errors[0], at, hint)
    inside = describe(errors[0], _span(headers[name], line, column))
    return CompileError(f"in {inside}\nby way of", at, hint) if at else CompileError(inside, None, hint)


def _span(source: Source, line: str, byte: str) -> Span:
    """Clang counts columns in bytes."""
    before = source.line(int(line)).encode(errors="replace")[: int(byte or 1) - 1].decode(errors="ignore")
    return Span(source, int(line), len(before) + 1 if byte else 0)
