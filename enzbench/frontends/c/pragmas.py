"""Decides whether clang is to heed a file's OpenMP pragmas. Without them it runs rightly, on one thread."""

import re
from collections.abc import Iterable, Iterator

from enzbench.diagnostics import Source, Span, describe
from enzbench.frontends.c.driver import COMMENTS_AND_STRINGS

# Eigen's own threads wait for each other in loops, which only real threads could leave.
FLAGS = ("-Xclang", "-fopenmp", "-DEIGEN_DONT_PARALLELIZE")

_PRAGMA = re.compile(r'(?:#\s*pragma\s+|_Pragma\s*\(\s*"?\s*)omp\b((?:\\\n|.)*)')
_CLAUSE_ARGUMENTS = re.compile(r"\((?!\s*inscan)[^()]*\)")
_UNSUPPORTED = re.compile(
    r"\b(task\w*|target|teams|distribute|ordered|cancel\w*|scan|inscan|threadprivate|copyin|copyprivate"
    r"|sections|allocate|depobj|interop|dispatch|error)\b"
)


def pragmas_in(sources: Iterable[Source]) -> Iterator[tuple[str, Span]]:
    """What follows each `#pragma omp`."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith('"') else re.sub(r".", " ", found[0])

    for source in sources:
        text = COMMENTS_AND_STRINGS.sub(blank, source.text) if "omp" in source.text else ""
        for found in _PRAGMA.finditer(text):
            yield found[1], Span(source, source.first_line + text.count("\n", 0, found.start()))


def unsupported(pragmas: Iterable[tuple[str, Span]]) -> str | None:
    """A warning that names the first construct which cannot run on threads here."""
    for words, span in pragmas:
        if found := _UNSUPPORTED.search(_CLAUSE_ARGUMENTS.sub(" ", words)):
            return ignored(f"OpenMP's `{found[1]}` is not supported", span)
    return None


def ignored(reason: str, at: Span | None) -> str:
    return describe(f"{reason}, so the OpenMP pragmas of this file are ignored and it runs on one thread", at)
