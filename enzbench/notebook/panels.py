"""The HTML inside the explorer's widgets: listings, diffs, the comparison and errors."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files

from enzbench.diagnostics import EnzymeError

MAX_LINES = 3000
CONTEXT = 3  # Unchanged lines kept on each side of a change.
_PRINTERS_NOTES = re.compile(r"^(?:; |source_filename|target |attributes #).*| +; preds = .*", re.MULTILINE)
STYLE = f"<style>{files('enzbench.notebook').joinpath('explorer.css').read_text(encoding='utf-8')}</style>"


def listing(text: str, caption: str) -> str:
    lines = text.splitlines()
    return _code([escape(line) for line in lines], f"{caption}: {len(lines):,} lines")


def diff(before: str, after: str, caption: str) -> str:
    changes = list(difflib.unified_diff(_essence(before), _essence(after), n=CONTEXT, lineterm=""))[2:]
    if not changes:
        return listing(after, f"{caption}: no change")
    added, removed = (sum(line.startswith(sign) for line in changes) for sign in "+-")
    return _code(list(_marked(changes)), f"{caption}: {added:,} lines added (+), {removed:,} removed (−)")


def _essence(text: str) -> list[str]:
    """The lines without what only one of LLVM's printer and ours writes."""
    return [line for line in _PRINTERS_NOTES.sub("", text).splitlines() if line]


def _marked(changes: Sequence[str]) -> Iterator[str]:
    for number, line in enumerate(changes):
        sign, text = line[0], escape(line[1:])
        if sign != "@":
            yield {"+": f"<ins>+ {text}</ins>", "-": f"<del>− {text}</del>", " ": f"  {text}"}[sign]
        elif number:
            yield "<small>  ⋮</small>"


def _code(lines: Sequence[str], caption: str) -> str:
    if len(lines) > MAX_LINES:
        lines = [*lines[:MAX_LINES], f"<small>Cut at {MAX_LINES:,} lines.</small>"]
    body = "".join(f"<span>{line or ' '}</span>" for line in lines)
    return f'<p>{escape(caption)}</p><pre class="ezx-code" tabindex="0"><code>{body}</code></pre>'


def comparison(pinned: Mapping[str, str], current: Mapping[str, str], ratios: Mapping[str, float]) -> str:
    """A column for each setting and measure. What differs from the pinned one is bold."""

    def cell(label: str) -> str:
        text = escape(current[label])
        if current[label] == pinned[label]:
            return f"<td>{text}</td>"
        ratio = f" <small>×{ratios[label]:.3g}</small>" if label in ratios else ""
        return f"<td><b>{text}</b>{ratio}</td>"

    heads = "".join(f'<th scope="col">{label}</th>' for label in current)
    before = "".join(f"<td>{escape(pinned[label])}</td>" for label in current)
    return (
        f'<table class="ezx-comparison"><tr><td></td>{heads}</tr>'
        f'<tr><th scope="row">Pinned</th>{before}</tr>'
        f'<tr><th scope="row">Current</th>{"".join(map(cell, current))}</tr></table>'
    )


def problem(error: BaseException) -> str:
    text = str(error) or "interrupted"
    name = "" if isinstance(error, EnzymeError) else f"{type(error).__name__}: "
    return f'<pre class="ezx-error" role="alert">{escape(name + text)}</pre>'
