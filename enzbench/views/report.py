"""`ez.explain`, and the report that it returns."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import graphviz

from enzbench.api.batch import Batch
from enzbench.api.function import as_function
from enzbench.calling.parameters import Argnums
from enzbench.diagnostics import SignatureError
from enzbench.driver.stages import warn
from enzbench.inspection.examples import Example
from enzbench.inspection.explain.activity import ActivityEntry, entries, why
from enzbench.inspection.explain.batch import BatchExplanation
from enzbench.inspection.explain.derivative import Explanation, functions_in
from enzbench.inspection.explain.tape import Tape
from enzbench.inspection.profile.rows import Profile
from enzbench.inspection.trace.run import trace
from enzbench.inspection.trace.steps import SourceStep
from enzbench.ir.writer import Line
from enzbench.views.batched import BatchContents
from enzbench.views.code import PLAIN_ROWS
from enzbench.views.contents import Contents
from enzbench.views.derivative import DerivativeContents
from enzbench.views.drafts import Show, show_in_drafts
from enzbench.views.graphs.dot import digraph
from enzbench.views.graphs.model import Graph, Group
from enzbench.views.page import document, fragment
from enzbench.views.text import as_text

VIEWS = ("ir", "activity", "tape", "profile", "timing")
ALL_VIEWS = (*VIEWS, "assembly")


def explain(
    f: Any,
    /,
    *args: Any,
    mode: str = "reverse",
    argnums: Argnums | None = None,
    width: int = 1,
    show: str | Collection[str] = VIEWS,
    examples: Sequence[Any] | None = None,
    **options: Any,
) -> "Report | BatchReport":
    """Differentiates `f`, and reports what the compiler did and why.

    `args` are example arguments. They add values, the tape's measured bytes, a check, the stepper and
    the timing plot; without them nothing is run. `examples=()` runs a function that has no parameters.
    `argnums` defaults to every argument that holds floats. `show` chooses among "ir", "activity", "tape",
    "profile", "timing" and, only on request, "assembly". `fuse` is False unless given, here or to `f`.

    For the result of `ez.batch`, the report is on the batching: it has scalar beside batched code.
    """
    views = [view.strip() for view in show.split(",")] if isinstance(show, str) else list(show)
    if unknown := [view for view in views if view not in ALL_VIEWS]:
        raise SignatureError(
            f"there is no view called {unknown[0]!r}", hint=f"choose from {', '.join(ALL_VIEWS)}"
        )
    examples = args or examples
    if isinstance(f, Batch):
        lanes = BatchExplanation(f, examples, width if width > 1 else None, **options)
        return BatchReport(BatchContents(lanes, views, examples))
    explanation = Explanation(Example(as_function(f, options).for_report(), examples, mode, argnums, width))
    warn(explanation.doubts)
    return Report(DerivativeContents(explanation, views, examples))


class _Shown:
    """A notebook displays it as linked views; `print` gives the same as text."""

    def __init__(self, contents: Contents) -> None:
        self._shown = contents

    @property
    def stages(self) -> Mapping[str, str]:
        """The program's text at each stage of the pipeline, by title, from "front end" to "assembly"."""
        return self._shown.texts

    def assembly(self, target: str = "host") -> str:
        """The generated code for "host", "sse2", "avx2", "avx512", "aarch64" or "wasm"."""
        return self._shown.texts.assembly(target)

    def to_html(self) -> str:
        """A self-contained page."""
        return document(self._shown, self._html)

    @cached_property
    def _html(self) -> str:
        return fragment(self._shown)

    def _repr_html_(self) -> str:
        return self._html

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/html": self._html, "text/plain": as_text(self._shown, PLAIN_ROWS)}

    def _fill_in(self, show: Show) -> None:
        show_in_drafts(self._shown, show)

    def __str__(self) -> str:
        return as_text(self._shown)

    def __repr__(self) -> str:
        return f"<enzbench report on {self._shown.name}: {', '.join(self._shown.summary)}>"


class Report(_Shown):
    """A derivative, with the reasons for each decision behind it. `ez.explain` and `%%enzyme` make them."""

    def __init__(self, contents: DerivativeContents) -> None:
        super().__init__(contents)
        self._contents = contents
        self._explanation = contents.explanation
        self._tape = contents.tape  # Runs the examples now, so that their errors come from `explain`.

    @property
    def primal_ir(self) -> str:
        """The LLVM module that was differentiated."""
        return _module(self._explanation.primal_listing)

    @property
    def shadow_ir(self) -> str:
        """The derivative's LLVM module, before LLVM optimises it."""
        return _module(self._explanation.shadow_listing)

    @property
    def instructions(self) -> int:
        """How many operations the derivative has."""
        return sum(
            1 for function in functions_in(self._explanation.shadow_listing) for _ in function.body.walk()
        )

    @cached_property
    def activity(self) -> list[ActivityEntry]:
        """Each piece of memory and each value, with its `name`, its `line` and whether it is `active`."""
        return entries(self._explanation)

    @property
    def tape(self) -> Tape:
        """Its `slots`, the `formula` of its size, and its measured peak `bytes` (None without examples)."""
        return self._tape

    @property
    def profile(self) -> Profile | None:
        """Each line's `forward_seconds`, `reverse_seconds` and `tape_bytes`; None without examples."""
        return self._contents.profile

    @cached_property
    def steps(self) -> list[SourceStep]:
        """The stepper's `function`, `line`, `sweep`, `values`, `adjoints` and `tape_bytes` at each step."""
        job = self._explanation.job
        return list(trace(job).in_source) if job.call else []

    def why(self, name: str | int) -> str:
        """Why a source variable, a line given by its number, or an IR value is active or constant."""
        return why(self._explanation, name)

    def activity_graph(self) -> graphviz.Digraph:
        """Values and memory, grouped by function and by loop, with nothing folded."""
        graphs = self._contents.activity_graphs
        root = graphs[0].root if len(graphs) == 1 else Group("", [graph.root for graph in graphs])
        return digraph(Graph("", root, [edge for graph in graphs for edge in graph.edges]))


class BatchReport(_Shown):
    """A batched function beside the scalar one."""

    def __init__(self, contents: BatchContents) -> None:
        super().__init__(contents)
        self._explanation = contents.explanation

    @property
    def primal_ir(self) -> str:
        return _module(self._explanation.scalar_listing)

    @property
    def batched_ir(self) -> str:
        return _module(self._explanation.batched_listing)

    def why(self, name: str) -> str:
        """Why a source variable, or an IR value, is the same in every lane or is not."""
        return self._explanation.why(name)


def _module(lines: Sequence[Line]) -> str:
    return "".join(f"{line.text}\n" for line in lines)
