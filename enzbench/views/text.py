"""The report for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from enzbench.inspection.explain.activity import entries
from enzbench.inspection.profile.rows import Profile
from enzbench.inspection.profile.units import amount, duration
from enzbench.plan.tape import Slot
from enzbench.views.batched import BatchContents
from enzbench.views.code import MARGINS, Code, code_text, shortened
from enzbench.views.contents import Contents
from enzbench.views.derivative import DerivativeContents
from enzbench.views.tape import Layout, Nest

Section = tuple[str, Iterable[str]]


def as_text(contents: Contents, most_lines: int | None = None) -> str:
    """`most_lines` limits each section."""
    head = [f"{contents.name}: {', '.join(contents.summary)}"]
    head += [f"  {label} = {text}" for label, text in contents.results]
    head += [indent(str(contents.check), "  ")] if contents.check is not None else []
    if isinstance(contents, DerivativeContents):
        head += [f"  {saving.sentence}" for saving in contents.savings]
    head += [f"  Not measured yet: {', '.join(contents.waiting)}."] if contents.waiting else []
    head += [f"Warning: {warning}" for warning in contents.warnings]
    sections = [
        f"{title}\n{'-' * len(title)}\n" + "\n".join(shortened(lines, most_lines))
        for title, lines in _sections(contents)
    ]
    omissions = [f"There is no {title}: {reason}." for title, reason in contents.omissions.items()]
    return "\n\n".join(["\n".join(head), *sections, *omissions])


def _sections(contents: Contents) -> Iterator[Section]:
    if isinstance(contents, DerivativeContents):
        yield from _derivative_sections(contents)
    elif isinstance(contents, BatchContents) and "ir" in contents.show:
        yield "Source", code_text(contents.source)
        yield "Scalar IR", _with_legend(contents.scalar)
        yield "Batched IR", _with_legend(contents.batched)
    if contents.timing:
        yield "Timing", [str(contents.timing)]
    for title, code in contents.assemblies.items():
        yield title, code_text(code)


def _derivative_sections(contents: DerivativeContents) -> Iterator[Section]:
    if "ir" in contents.show:
        yield "Source", code_text(contents.source)
        yield "Arguments", _arguments(contents)
        yield "Primal IR", code_text(contents.primal)
        yield "Shadow IR", _with_legend(contents.shadow)
        yield "Readable derivative", code_text(contents.readable)
        if decisions := contents.derivative.decisions:
            rows = [
                (each.by, f"line {each.span.line}" if each.span else "", each.reason) for each in decisions
            ]
            yield "Optimisations", _table(rows)
    if "activity" in contents.show:
        yield "Activity", _activity(contents)
    if "tape" in contents.show:
        yield "Tape", _tape(contents)
    if contents.bars and (profile := contents.profile) is not None:
        yield "Profile", _profile(profile)


def _with_legend(code: Code) -> list[str]:
    legend = ", ".join(f"{MARGINS[role] or 'unmarked'}: {role}" for role in code.roles)
    return [f"({legend})", *code_text(code)]


def _arguments(contents: DerivativeContents) -> Iterator[str]:
    return _table(
        [
            (
                row.name,
                row.declared,
                ", ".join(f"{text} ({use})" for text, use in row.parameters),
                row.passing,
            )
            for row in contents.arguments
        ]
    )


def _activity(contents: DerivativeContents) -> Iterator[str]:
    names: dict[tuple[int, bool], dict[str, None]] = {}
    for entry in entries(contents.explanation):
        names.setdefault((entry.line or 0, not entry.active), {})[entry.name] = None
    return _table(
        [
            (f"line {line}" if line else "", "constant" if is_constant else "active", ", ".join(each))
            for (line, is_constant), each in sorted(names.items())
        ]
    )


def _tape(contents: DerivativeContents) -> Iterator[str]:
    if not contents.has_tape:
        yield "Forward mode needs no tape: each tangent is computed beside its value."
        if contents.tape.bytes:
            yield f"The reverse-mode derivatives that the function calls hold {contents.tape.bytes:,} bytes."
        return
    tape = contents.tape
    measured = "" if tape.bytes is None else f" Measured: {tape.bytes:,} bytes."
    yield contents.tape_size + measured
    for layout in contents.layouts:
        if lines := "\n".join(_layout(layout)):
            several = len(contents.layouts) > 1
            yield f"In each call of {layout.function}:\n{indent(lines, '  ')}" if several else lines


def _layout(layout: Layout) -> Iterator[str]:
    yield from (schedule.description for schedule in layout.schedules)
    yield from _nest(layout.nest, layout)
    for each in layout.plan.recomputed:
        yield f"recomputed: {each.name}{f' (line {each.span.line})' if each.span else ''}: {each.reason}"
    if layout.kept:
        yield f"kept in registers between the sweeps: {', '.join(layout.kept)}"


def _nest(nest: Nest, layout: Layout) -> Iterator[str]:
    for slot in nest.slots:
        line = f", line {slot.span.line}" if slot.span else ""
        yield f"[{slot.name}] {layout.type_of(slot)}{line}: {layout.size_of(slot)}"
        alternative = slot.alternative if isinstance(slot, Slot) else ""
        yield from (f"    {text}" for text in (slot.reason, alternative) if text)
    for inner in nest.inner.values():
        yield inner.title
        yield from (f"| {line}" for line in _nest(inner, layout))


def _profile(profile: Profile) -> Iterator[str]:
    def time(seconds: float) -> str:
        return duration(seconds) if seconds > 0 else ""

    rows = [
        (
            f"{row.function}, line {row.line}",
            time(row.forward_seconds),
            time(row.reverse_seconds),
            amount(row.tape_bytes) if row.tape_bytes else "",
            row.span.source.line(row.line).strip(),
        )
        for row in profile
    ]
    yield from _table([("", "forward", "reverse", "tape", ""), *rows])
    yield profile.note
    for row in profile.heaviest:
        yield f"Line {row.line}:"
        yield from (f"    {sentence}" for sentence in (*row.reasons, *row.advice))


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width).rstrip()
