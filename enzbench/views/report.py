"""`ez.explain`, and the report that it returns."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import graphviz

from enzbench.api.job import Job
from enzbench.api.parameters import Argnums
from enzbench.diagnostics import SignatureError
from enzbench.inspection.explain import Explanation, functions_in
from enzbench.inspection.explain_activity import ActivityEntry, entries, why
from enzbench.inspection.explain_tape import Tape
from enzbench.ir.writer import Line
from enzbench.views.contents import Contents
from enzbench.views.graphs.dot import digraph
from enzbench.views.graphs.model import Graph, Group
from enzbench.views.page import document, fragment
from enzbench.views.text import as_text

VIEWS = ("ir", "activity", "tape", "timing")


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
) -> "Report":
    """Differentiates `f`, and reports what the compiler did and why.

    `args` are example arguments. They add values, the tape's measured bytes, a check, the stepper and
    the timing plot; without them nothing is run. `examples=()` runs a function that has no parameters.
    `argnums` defaults to every argument that holds floats. `show` chooses among "ir", "activity", "tape"
    and "timing".
    """
    views = [view.strip() for view in show.split(",")] if isinstance(show, str) else list(show)
    if unknown := [view for view in views if view not in VIEWS]:
        raise SignatureError(
            f"there is no view called {unknown[0]!r}", hint=f"choose from {', '.join(VIEWS)}"
        )
    examples = args or examples
    return Report(Contents(Explanation(Job(f, examples, mode, argnums, width, **options)), views, examples))


class Report:
    """A derivative, with the reasons for each decision behind it. `ez.explain` and `%%enzyme` make them.

    A notebook displays it as linked views; `print` gives the same as text.
    """

    def __init__(self, contents: Contents) -> None:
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
        """Its `slots`, the `formula` of its size, and its measured peak in `bytes` (None without examples)."""
        return self._tape

    def why(self, name: str) -> str:
        """Why a source variable, or an IR value such as "%mul", is active or constant."""
        return why(self._explanation, name)

    def activity_graph(self) -> graphviz.Digraph:
        """Values and memory, grouped by function and by loop, with nothing folded."""
        graphs = self._contents.activity_graphs
        root = graphs[0].root if len(graphs) == 1 else Group("", [graph.root for graph in graphs])
        return digraph(Graph("", root, [edge for graph in graphs for edge in graph.edges]))

    def to_html(self) -> str:
        """A self-contained page."""
        return document(self._contents, self._html)

    @cached_property
    def _html(self) -> str:
        return fragment(self._contents)

    def _repr_html_(self) -> str:
        return self._html

    def _repr_mimebundle_(self, **_: Any) -> Mapping[str, str]:
        return {"text/html": self._html, "text/plain": str(self)}

    def __str__(self) -> str:
        return as_text(self._contents)

    def __repr__(self) -> str:
        return f"<enzbench report on {self._contents.name}: {', '.join(self._contents.summary)}>"


def _module(lines: Sequence[Line]) -> str:
    return "".join(f"{line.text}\n" for line in lines)
