"""The HTML inside the explorer's widgets: listings, diffs, the comparison and errors."""

from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby

from enzbench.diagnostics import EnzymeError
from enzbench.inspection.explain.stages import instructions_in
from enzbench.notebook.diff import changes
from enzbench.views.highlight import highlight, highlight_llvm

MAX_LINES = 3000
CONTEXT = 3  # Unchanged lines kept on each side of a change.
STYLE = f"<style>{files('enzbench.notebook').joinpath('explorer.css').read_text(encoding='utf-8')}</style>"
# It stands outside the widget, whose styles hide it for as long as that has a kernel.
NO_KERNEL = (
    '<div class="ezx-offline">The explorer needs a running kernel. '
    "If its controls are missing or do nothing, run this cell again.</div>"
)
_MARKS = {"+": "<ins>+ {}</ins>", "-": "<del>− {}</del>", " ": "  {}"}


def listing(text: str, lang: str, caption: str) -> str:
    lines = text.splitlines()
    size = f"{instructions_in(text):,} instructions" if lang == "llvm" else f"{len(lines):,} lines"
    return _code(_coloured(lines[: MAX_LINES + 1], lang), f"{caption}: {size}")


def diff(before: str, after: str, lang: str, caption: str) -> str:
    every = changes(before, after, lang)
    signs = [sign for sign, _ in every]
    if not (changed := [number for number, sign in enumerate(signs) if sign != " "]):
        return listing(after, lang, f"{caption}: no change{' but of names' * (before != after)}")
    near = {number + step for number in changed for step in range(-CONTEXT, CONTEXT + 1)}
    rows = []
    for is_shown, run in groupby(range(len(every)), key=near.__contains__):
        numbers = list(run)[: MAX_LINES + 1]
        if is_shown:
            pieces = _coloured([every[number][1] for number in numbers], lang)
            rows += [_MARKS[signs[n]].format(piece) for n, piece in zip(numbers, pieces, strict=True)]
        else:
            rows.append("<small>  ⋮</small>")
    return _code(rows, f"{caption}: {signs.count('+'):,} lines added (+), {signs.count('-'):,} removed (−)")


def _coloured(lines: Sequence[str], lang: str) -> list[str]:
    return highlight_llvm(lines) if lang == "llvm" else highlight(lines, lang)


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
