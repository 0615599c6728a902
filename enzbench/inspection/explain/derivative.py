"""One derivative, indexed so that the views can find their way between its stages."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import pairwise

from enzbench.calling.results import Outcome
from enzbench.diagnostics import Source, Span, describe
from enzbench.inspection.examples import Example
from enzbench.inspection.explain.measured import MeasuredRun, measured_run
from enzbench.ir.core import Function, Op, Value
from enzbench.ir.writer import Line, listing

WHOLE_SOURCE = 16  # A source of up to this many lines is shown whole.
SHORT_GAP = 4  # So few lines between two excerpts are shown too.


class Explanation:
    def __init__(self, job: Example) -> None:
        self.job = job
        self.derivative = derivative = job.derivative
        self.activity = derivative.activity
        self.entry = derivative.primal.functions[derivative.request.function]
        self.roots = [name for name in (derivative.augmented, derivative.entry) if name]

    @cached_property
    def primal_listing(self) -> list[Line]:
        return listing(self.derivative.primal, roots=[self.entry.name], fastmath=self.fastmath)

    @cached_property
    def shadow_listing(self) -> list[Line]:
        return listing(self.derivative.module, roots=self.roots, fastmath=self.fastmath)

    @property
    def fastmath(self) -> bool:
        return self.derivative.request.options.fastmath

    @property
    def doubts(self) -> list[str]:
        """Warnings that the function is probably not the one that was meant."""
        stages, body = self.job.stages, self.entry.body
        if body.yields or body.never_ends or self.derivative.written:
            return []
        message = f"`{stages.name}` returns nothing and writes to no argument, so every derivative is zero"
        return [describe(message, stages.span, "end it with `return` and the value to differentiate")]

    @cached_property
    def run(self) -> MeasuredRun | None:
        """Of the derivative, on the examples. Without them, nothing is run."""
        return measured_run(self.job) if self.job.call else None

    @property
    def outcome(self) -> Outcome | None:
        return self.run.outcome if self.run else None

    @cached_property
    def definitions(self) -> dict[Value, tuple[str, Line]]:
        """Each primal value's name in LLVM text, and the line that defines it."""
        return {value: (name, line) for line in self.primal_listing for value, name in line.defines}

    @cached_property
    def function_of(self) -> dict[Op, Function]:
        """For each primal operation."""
        return {op: function for function in functions_in(self.primal_listing) for op in function.body.walk()}

    def primal_op(self, op: Op | None) -> Op | None:
        """The primal operation that `op` serves, however many passes lie between them."""
        while op is not None and op not in self.function_of:
            op = op.origin.primal
        return op

    def subjects(self, op: Op) -> list[Hashable]:
        primal = self.primal_op(op)
        return [] if primal is None else [primal]

    def served_by(self, generated: Function) -> Function | None:
        """The primal function that `generated` was made from."""
        primals = filter(None, map(self.primal_op, generated.body.ops))
        fallback = self.entry if generated.name in self.roots else None
        return fallback or next((self.function_of[op] for op in primals), None)

    def span_of(self, value: Value) -> Span | None:
        _, line = self.definitions.get(value, ("", Line("")))
        if line.op:
            return line.op.origin.span
        return line.function.span if line.function else None

    def place_of(self, value: Value | None) -> int:
        """For sorting primal values in the order of the text. Anything else comes last."""
        return self._places.get(value, len(self._places))

    @cached_property
    def _places(self) -> dict[Value | None, int]:
        return {value: place for place, value in enumerate(self.definitions)}

    def excerpts(self) -> list[tuple[Source, list[int]]]:
        return excerpts(self.job.stages.span, functions_in(self.primal_listing))


def excerpts(first: Span, functions: Sequence[Function]) -> list[tuple[Source, list[int]]]:
    """The user's text that `functions` come from, starting with the source of `first`."""
    spans = [first, *(function.span for function in functions)]
    spans += [op.origin.span for function in functions for op in function.body.walk()]
    lines: dict[Source, set[int]] = {}
    for span in filter(None, spans):
        lines.setdefault(span.source, set()).add(span.line)
    return [(source, lines_to_show(source, used)) for source, used in lines.items()]


def functions_in(lines: list[Line]) -> list[Function]:
    return list(dict.fromkeys(line.function for line in lines if line.function))


def title_of(function: Function) -> str:
    return function.source_name or function.name


def lines_to_show(source: Source, used: set[int], whole: int = WHOLE_SOURCE) -> list[int]:
    """All of a short source. Of a long one, the top-level definitions that have a line in use."""
    lines = dict(enumerate(source.text.split("\n"), source.first_line))
    written = [number for number, text in lines.items() if text.strip()] or [source.first_line]
    if len(written) <= whole:
        return list(range(written[0], written[-1] + 1))
    opening = re.compile(r"define " if source.lang == "llvm" else r"[^\s{}()\[\]#/]")
    starts = [number for number, text in lines.items() if opening.match(text)]
    shown: list[int] = []
    for start, end in pairwise([source.first_line, *starts, written[-1] + 1]):
        if not used.isdisjoint(range(start, end)):
            shown += range(shown[-1] + 1 if shown and start - shown[-1] <= SHORT_GAP else start, end)
    return shown
