"""What the report on `ez.batch(f)` holds: scalar beside batched code, with lanes and masks marked."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from enzbench.analysis.naming import name_of
from enzbench.inspection.explain.batch import BatchExplanation
from enzbench.inspection.explain.derivative import excerpts, functions_in
from enzbench.inspection.explain.stages import StageTexts
from enzbench.ir.core import Op, Role, Value
from enzbench.ir.types import VectorType
from enzbench.views.code import Code, Row, llvm_code, source_code
from enzbench.views.contents import Contents
from enzbench.views.highlight import plain_llvm
from enzbench.views.links import Links
from enzbench.views.prose import sentence
from enzbench.views.timing import WIDTHS, Timing, timing
from enzbench.views.why import Fact, new_fact


class BatchContents(Contents):
    template = "lanes.html"

    def __init__(
        self, explanation: BatchExplanation, show: Collection[str], examples: Sequence[Any] | None
    ) -> None:
        texts = StageTexts(explanation.stages, explanation.batched.module, explanation.roots, "batched")
        super().__init__(explanation.stages, texts, show, examples)
        self.explanation, self.uniformity = explanation, explanation.batched.uniformity
        self.warnings = explanation.batched.warnings
        self.summary = [
            f"batched at width {explanation.width}",
            f"in_axes={explanation.in_axes}",
            *self.options,
        ]

    @cached_property
    def results(self) -> list[tuple[str, str]]:
        job = self.explanation.job
        return [("items", f"{job.size:,}"), ("lanes in use", f"{job.utilisation():.0%}")] if job else []

    @cached_property
    def source(self) -> Code:
        return source_code(excerpts(self.stages.span, functions_in(self.explanation.scalar_listing)))

    @cached_property
    def scalar(self) -> Code:
        code = llvm_code(self.explanation.scalar_listing, self.explanation.subjects, generated=False)
        return Code([self._classified(row, self._scalar_varies(row)) for row in code.rows], code.lang)

    def _scalar_varies(self, row: Row) -> bool:
        values = [thing for thing in row.things if isinstance(thing, Value)]
        return (
            any(map(self.uniformity.varies, values)) if values else any(map(self.explanation.varies, row.ops))
        )

    @cached_property
    def batched(self) -> Code:
        code = llvm_code(self.explanation.batched_listing, self.explanation.subjects, generated=True)
        return Code([self._classified(row, self._batched_varies(row)) for row in code.rows], code.lang)

    def _batched_varies(self, row: Row) -> bool:
        """Work that is done for one lane at a time is scalar, but it is not uniform."""
        if row.ops and row.ops[0].regions:
            return " phi <" in row.text
        served = (thing for thing in row.things if isinstance(thing, Op) and not thing.regions)
        return _has_vectors(row.ops) or any(map(self.explanation.varies, served))

    @staticmethod
    def _classified(row: Row, varies: bool) -> Row:
        if not row.ops or row.text.endswith(":"):
            return replace(row, role="", note="")
        if row.role == Role.MASK.value:
            return row
        return replace(row, role="per lane" if varies else "uniform", note="")

    def measurements(self) -> Sequence[object]:
        return [self.timing]

    @property
    def timing(self) -> Timing | None:
        function, axes = self.explanation.function, self.explanation.in_axes
        widths = {*WIDTHS, self.explanation.width}
        return self.measured(
            "timing",
            "timing",
            lambda args: timing(function, *args, kind="batch", widths=widths, in_axes=axes),
        )

    def data(self, links: Links) -> dict[str, Any]:
        found: dict[int, Fact] = {}
        for line in self.explanation.scalar_listing:
            op, text = line.op, plain_llvm(line.text).strip()
            span = op.origin.span if op else self.stages.span
            for value, _ in line.defines:
                varies, name = self.uniformity.varies(value), name_of(value)
                fact = new_fact(name, text if op else name, _kind(varies), span, links)
                fact |= {"variable": 1} if value.variable else {}
                found[links.key(value)] = _explained(fact, varies, self.explanation.reasons(value))
            if op and links.key(op) not in found and not text.endswith(":"):
                varies = self.explanation.varies(op)
                fact = new_fact(op.code, op.code if op.regions else text, _kind(varies), span, links)
                found[links.key(op)] = _explained(fact, varies, self.explanation.why_varies(op))
        return {"facts": found}


def _has_vectors(ops: Iterable[Op]) -> bool:
    return any(isinstance(value.type, VectorType) for op in ops for value in (*op.operands, *op.results))


def _kind(varies: bool) -> str:
    return "per-lane" if varies else "uniform"


def _explained(fact: Fact, varies: bool, reasons: Sequence[str]) -> Fact:
    fact["verdict"] = "per lane" if varies else "uniform"
    fact["rows"] = [("" if step else "Because", sentence(text), None) for step, text in enumerate(reasons)]
    return fact
