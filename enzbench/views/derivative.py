"""What the report on a derivative holds."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode, Use
from enzbench.frontends.python.types.nodes import children_of
from enzbench.frontends.signature import Argument, Array, Pointer, Record, Scalar, Shape
from enzbench.inspection.check.verdict import Check, check
from enzbench.inspection.explain.derivative import Explanation, functions_in, title_of
from enzbench.inspection.explain.stages import StageTexts
from enzbench.inspection.explain.tape import Tape, saves_in_branches, tape_of
from enzbench.inspection.profile.lines import profile_of
from enzbench.inspection.profile.rows import Profile
from enzbench.inspection.profile.savings import Saving, savings_of
from enzbench.inspection.trace.run import trace
from enzbench.inspection.trace.steps import Trace
from enzbench.ir.core import Function, Op, Value
from enzbench.ir.writer import Line
from enzbench.views.code import Code, llvm_code, readable_code, source_code
from enzbench.views.contents import Contents
from enzbench.views.graphs.activity import activity_graphs, defined_as
from enzbench.views.graphs.control_flow import control_flow_graph
from enzbench.views.graphs.cut import cut_graphs
from enzbench.views.graphs.lines import by_line
from enzbench.views.graphs.model import Graph
from enzbench.views.links import Links
from enzbench.views.profile import ProfileBars
from enzbench.views.stepper import numbered_ops, stepper_data
from enzbench.views.tape import Layout, layouts
from enzbench.views.timing import WIDTHS, Timing, timing
from enzbench.views.why import facts

STEPS = 900  # That the stepper keeps of a run.

_USES = {
    Use.CONSTANT: "constant",
    Use.ACTIVE: "active",
    Use.NO_NEED: "active",
    Use.INPUT: "active",
    Use.SCRATCH: "scratch",
}


@dataclass(frozen=True)
class ArgumentRow:
    """One source argument, and the IR parameters that carry it."""

    name: str
    declared: str
    passing: str
    parameters: list[tuple[str, str]]  # Each as LLVM text, with its use.
    things: Sequence[Hashable] = ()


class DerivativeContents(Contents):
    template = "derivative.html"

    def __init__(
        self, explanation: Explanation, show: Collection[str], examples: Sequence[Any] | None
    ) -> None:
        job, derivative = explanation.job, explanation.derivative
        texts = StageTexts(job.stages, derivative.module, explanation.roots, "differentiated")
        super().__init__(job.stages, texts, show, examples)
        self.explanation, self.job, self.derivative = explanation, job, derivative
        self.has_tape = job.mode is not Mode.FORWARD
        self.warnings = [*derivative.warnings, *explanation.doubts]
        by = ", ".join(job.stages.arguments[argnum].name for argnum in job.argnums)
        mode = f"{job.mode.value} mode" + (f" by {by}" if by else "")
        self.summary = [mode, *[f"width {job.width}"] * (job.width > 1), *self.options]

    @cached_property
    def results(self) -> list[tuple[str, str]]:
        if (outcome := self.explanation.outcome) is None:
            return []
        value = outcome.value()
        rows = [] if value is None else [(f"{self.name}(…)", _numbers(value))]
        for name, derivative in self.job.derivatives_by_name(outcome).items():
            if self.has_tape:
                is_gradient = np.isscalar(value) and np.isrealobj(value)
                label = f"∂{self.name}/∂{name}" if is_gradient else f"adjoint of {name} (all seeds 1)"
            else:
                label = f"tangent of {name} (all seeds 1)"
            rows.append((label, _numbers(derivative)))
        return rows

    @cached_property
    def source(self) -> Code:
        return source_code(self.explanation.excerpts())

    @cached_property
    def primal(self) -> Code:
        return llvm_code(self.explanation.primal_listing, self.explanation.subjects, generated=False)

    @cached_property
    def shadow(self) -> Code:
        return llvm_code(self._generated_first, self.explanation.subjects, generated=True)

    @cached_property
    def readable(self) -> Code:
        return readable_code(functions_in(self._generated_first), self.explanation.subjects)

    @cached_property
    def _generated_first(self) -> list[Line]:
        order = {name: place for place, name in enumerate(self.explanation.roots)}
        lines = self.explanation.shadow_listing
        return sorted(
            lines, key=lambda line: order.get(line.function.name if line.function else "", len(order))
        )

    @cached_property
    def activity_graphs(self) -> list[Graph]:
        return activity_graphs(self.explanation)

    @property
    def source_graphs(self) -> list[Graph]:
        return [each for graph in self.activity_graphs for each in by_line(graph)]

    @cached_property
    def control_flow_graphs(self) -> list[Graph]:
        explanation = self.explanation
        served = {
            each.name: explanation.served_by(each) or each for each in functions_in(self._generated_first)
        }
        lines: dict[Function, list[Line]] = {}
        for line in self._generated_first:
            if line.function:
                lines.setdefault(served[line.function.name], []).append(line)

        def opens(op: Op) -> str | None:
            return served[op.attrs["callee"]].name if op.attrs.get("callee") in served else None

        return [
            control_flow_graph(primal.name, title_of(primal), its_lines, explanation.subjects, opens)
            for primal, its_lines in lines.items()
        ]

    @cached_property
    def cut_graphs(self) -> list[Graph]:
        return cut_graphs(self.explanation) if "tape" in self.show else []

    def defined_as(self, value: Value | None) -> str:
        return defined_as(self.explanation, value)

    @cached_property
    def tape(self) -> Tape:
        return tape_of(self.explanation)

    @property
    def savings(self) -> list[Saving]:
        """The options that would cut the tape."""
        is_shown = "tape" in self.show or "profile" in self.show
        return (is_shown and self.measured(None, "memory advice", lambda _: self._savings)) or []

    @cached_property
    def _savings(self) -> list[Saving]:
        return savings_of(self.explanation, self.examples or ())

    @cached_property
    def profile(self) -> Profile | None:
        return profile_of(self.explanation, self._savings)

    @property
    def bars(self) -> ProfileBars | None:
        return self.measured("profile", "profile", lambda _: self._bars())

    def _bars(self) -> ProfileBars | None:
        if self.profile is None:
            return None
        return ProfileBars(self.profile, self.source, self.stages.span, has_tape=self.has_tape)

    @property
    def tape_size(self) -> str:
        if self.tape.formula == "0":
            return "Nothing is saved."
        return f"{'At most ' * saves_in_branches(self.explanation)}{self.tape.formula} bytes."

    @cached_property
    def layouts(self) -> list[Layout]:
        return layouts(self.explanation)

    @cached_property
    def arguments(self) -> list[ArgumentRow]:
        return list(self._arguments())

    def _arguments(self) -> Iterator[ArgumentRow]:
        stages, request, explanation = self.job.stages, self.derivative.request, self.explanation
        flat = iter(zip(explanation.entry.params, request.params, strict=True))
        for argument in stages.inputs:
            own = [next(flat) for _ in argument.shape.leaves]
            texts = [(f"{param.type} {explanation.definitions[param][0]}", _USES[use]) for param, use in own]
            yield ArgumentRow(argument.name, _type_of(argument), argument.passing, texts, [p for p, _ in own])
        types = zip(explanation.entry.result_types, request.results, strict=True)
        if returned := [(str(type), _USES[use]) for type, use in types]:
            yield ArgumentRow("result", _type_of(stages.result), stages.result.passing, returned)

    def measurements(self) -> Sequence[object]:
        return [self.check, self.savings, self.bars, self.trace, self.timing]

    @property
    def check(self) -> Check | None:
        return self.measured(
            None, "check", lambda args: check(self.job.function, *args, argnums=self.job.argnums)
        )

    @property
    def trace(self) -> Trace | None:
        return self.measured("tape", "stepper", lambda _: trace(self.job, STEPS))

    @property
    def stepped(self) -> dict[Op, int]:
        return numbered_ops(self.trace) if self.trace else {}

    @property
    def timing(self) -> Timing | None:
        job = self.job
        choices: dict[str, Any] = {
            "mode": job.mode.value,
            "widths": {*WIDTHS, job.width},
            "argnums": job.argnums,
            "progress": (lambda done: None) if self._is_draft else None,  # A draft shows its own.
        }
        return self.measured("timing", "timing", lambda args: timing(job.function, *args, **choices))

    def data(self, links: Links) -> dict[str, Any]:
        listing = self.explanation.shadow_listing
        return {
            "facts": facts(self.explanation, self.shadow.rows, links),
            "variables": self.texts.variables,
            "costs": self.bars.costs(links) if self.bars else {},
            "trace": self.trace and stepper_data(self.trace, listing, links),
        }


def _type_of(argument: Argument) -> str:
    return argument.declared or _spelled(argument.shape)


def _spelled(shape: Shape) -> str:
    match shape:
        case Scalar(dtype):
            return dtype.name
        case Array(dtype, ndim):
            return f"{dtype.name}[{', '.join(':' * ndim)}]"
        case Record((Scalar(dtype), _), kind=kind) if kind is complex:
            return f"complex{16 * dtype.itemsize}"
        case Record(fields):
            return _node(shape.kind, shape.keys, map(_spelled, fields))
    return "pointer" if isinstance(shape, Pointer) else "known when compiling"


def _node(kind: type, keys: Iterable[Any], items: Iterable[str]) -> str:
    """A node of a tree, as Python would write it."""
    if kind in (tuple, list):
        return ("({})" if kind is tuple else "[{}]").format(", ".join(items))
    pairs = zip(keys, items, strict=True)
    if issubclass(kind, dict):
        return "{" + ", ".join(f"{key!r}: {item}" for key, item in pairs) + "}"
    return f"{kind.__name__}({', '.join(f'{key}={item}' for key, item in pairs)})"


def _numbers(value: Any) -> str:
    if (children := children_of(value)) is not None:
        return _node(type(value), children, map(_numbers, children.values()))
    if isinstance(value, np.ndarray):
        text = np.array2string(
            value,
            threshold=8,
            edgeitems=2,
            separator=", ",
            formatter={"float_kind": "{:.6g}".format, "complex_kind": "{:.6g}".format},
        )
        return " ".join(text.split())
    return f"{value:.6g}" if isinstance(value, float | complex | np.inexact) else str(value)
