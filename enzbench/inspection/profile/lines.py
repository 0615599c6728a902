"""Gathers, for each source line, what was measured and what the engine made of it."""

import math
from collections import defaultdict
from collections.abc import Sequence

from enzbench.diagnostics import Span
from enzbench.inspection.explain.derivative import Explanation
from enzbench.inspection.profile.reasons import LineFacts, Reasons
from enzbench.inspection.profile.rows import Profile, ProfileRow
from enzbench.inspection.profile.sampling import sample_times
from enzbench.inspection.profile.savings import Saving, SourceLine, line_of
from enzbench.inspection.profile.vectors import vectors_in
from enzbench.ir.core import Role
from enzbench.ir.reader.listing import Listing


def profile_of(explanation: Explanation, savings: Sequence[Saving]) -> Profile | None:
    run, job = explanation.run, explanation.job
    if run is None:
        return None
    times = sample_times(job, run.seconds)
    lines: dict[SourceLine, LineFacts] = defaultdict(LineFacts)
    for place, seconds in times.seconds.items():
        lines[line_of(place.span)].seconds[place] = seconds
    for slot, share in run.shares.items():
        lines[line_of(slot.span or job.stages.span)].shares[slot] = share
    busy = list(lines)
    _add_code(explanation, lines)

    reasons = Reasons(explanation, sum(times.seconds.values()), run.tape_bytes)
    names, untimed = _function_names(explanation), 0.0 if times.samples else math.nan
    rows = [
        ProfileRow(
            names.get(line, job.stages.name),
            line[1],
            facts.shares.total(),
            untimed + facts.in_sweep(is_reverse=False),
            untimed + facts.in_sweep(is_reverse=True),
            Span(*line),
            tuple(reasons.why(facts)),
            (*(each.sentence for each in savings if line in each.lines), *reasons.remedies(facts)),
        )
        for line in busy
        for facts in [lines[line]]
    ]
    rows.sort(key=lambda row: (row.span.source != job.stages.span.source, row.span.source.name, row.line))
    return Profile.of(rows, times.samples, times.note)


def _add_code(explanation: Explanation, lines: dict[SourceLine, LineFacts]) -> None:
    for op in explanation.function_of:
        if op.origin.span and op.origin.role is not Role.CHECK:
            lines[line_of(op.origin.span)].primal.append(op)
    for generated in dict.fromkeys(line.op for line in explanation.shadow_listing):
        if generated and generated.origin.span:
            lines[line_of(generated.origin.span)].generated.append(generated)
    for place, vectors in vectors_in(explanation.job.entries[0].library).items():
        lines[line_of(place.span)].vectors[place] = vectors


def _function_names(explanation: Explanation) -> dict[SourceLine, str]:
    """The function that each line was written in, which inlining has since blurred."""
    program = explanation.job.stages.program
    debug, names = Listing(program.llvm, program.sources), dict[SourceLine, str]()
    for number, text in debug.metadata.items():
        if "!DILocation(" in text and "inlinedAt" not in text and (span := debug.span(f"!dbg {number}")):
            scope = debug.node(number)
            while scope.kind and scope.kind != "DISubprogram":
                scope = debug.child(scope, "scope")
            names.setdefault(line_of(span), scope.text("name"))
    return names
