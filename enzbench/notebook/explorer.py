"""`ez.explore`: the report, with controls that recompile it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ipywidgets as widgets
from IPython.core.getipython import get_ipython
from IPython.display import publish_display_data

from enzbench.calling.parameters import Argnums
from enzbench.diagnostics import SignatureError
from enzbench.driver.request import checked_mode, checked_width
from enzbench.inspection.explain.stages import instructions_in
from enzbench.inspection.quiet import discarding_output
from enzbench.inspection.timing.widths import seconds_per_run
from enzbench.notebook import panels
from enzbench.notebook.controls import Configuration, Controls, row
from enzbench.notebook.live import AfterEachCell, Functions, Watch
from enzbench.views.report import Report, explain
from enzbench.views.timing import WIDTHS, duration, timing

REPORT = "report"
STAGES = ("front end", "optimised", "structured", "differentiated", "optimised again", "assembly")
NOTHING, PREVIOUS, PINNED = "nothing", "previous stage", "pinned"
COMPARISON_SECONDS = 0.1


@dataclass(frozen=True)
class Shown:
    configuration: Configuration
    report: Report

    @cached_property
    def measures(self) -> dict[str, float | None]:
        """They are taken once, so that nothing the notebook does later changes those of a pinned one."""
        job = self.configuration.job
        return {
            "Instructions": instructions_in(self.report.stages["differentiated"]),
            "Tape bytes": self.report.tape.bytes,
            "Time": seconds_per_run([job], COMPARISON_SECONDS)[0] if job.call else None,
        }

    @property
    def row(self) -> dict[str, str]:
        count, size, seconds = self.measures.values()
        return {
            **self.configuration.described,
            "Instructions": f"{count:,}",
            "Tape bytes": self.report.tape.formula if size is None else f"{size:,}",
            "Time": "not run" if seconds is None else duration(seconds),
        }


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Only stock widgets are used, so it needs no extension besides ipywidgets' own."""

    _follower: AfterEachCell | None = None

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._current: Shown | None = None
        self._pinned: Shown | None = None
        self._stage = widgets.ToggleButtons(options=[REPORT, *STAGES], style={"button_width": "auto"})
        self._against = widgets.Dropdown(
            options=[NOTHING, PREVIOUS],
            value=PREVIOUS,
            description="Diff against",
            layout={"width": "max-content"},
            style={"description_width": "initial"},
        )
        button = {"width": "6.5em"}
        self._pin = widgets.ToggleButton(
            description="Pin", tooltip="Keep this configuration to compare with", layout=button
        )
        self._time = widgets.Button(
            description="Time", tooltip="Time batched against scalar derivatives", layout=button
        )
        self._progress = widgets.FloatProgress(max=1, description="Timing", layout={"display": "none"})
        self._error, self._comparison, self._plot, self._code = (widgets.HTML() for _ in range(4))
        self._report = widgets.Output()  # An HTML widget would not run the report's script.
        self._stage_panel = widgets.VBox([self._against, self._code])
        actions = widgets.HBox([self._pin, self._time], layout={"margin": "0 0 0 auto"})
        super().__init__(
            [
                widgets.HTML(panels.STYLE, layout={"display": "none"}),
                *controls.rows,
                row(self._stage, actions).add_class("ezx-stages"),
                *(self._error, self._comparison, self._progress, self._plot, self._stage_panel, self._report),
            ]
        )
        self.add_class("ezx").add_class("ez-keeps-place")
        controls.changed = self._recompile
        self._stage.observe(lambda _: self._show_stage(), "value")
        self._against.observe(lambda _: self._show_stage(), "value")
        self._pin.observe(lambda _: self._toggle_pin(), "value")
        self._time.on_click(lambda _: self._run_timing())
        self._recompile()
        shell = get_ipython()
        self._follower = AfterEachCell(shell, self._follow_notebook) if shell else None

    def close(self) -> None:
        if self._follower:
            self._follower.stop()
        super().close()

    def _ipython_display_(self) -> None:
        for bundle in ({"text/html": panels.NO_KERNEL}, self._repr_mimebundle_()):
            publish_display_data(bundle)  # type: ignore[no-untyped-call]

    def __repr__(self) -> str:
        return f"<enzbench explorer of {self._controls.function.value}; it needs a running kernel>"

    @contextmanager
    def _errors_in_place(self) -> Iterator[None]:
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            self._error.value = panels.problem(error)

    def _follow_notebook(self) -> None:
        self._controls.list_functions()
        if self._watch.has_changed():
            with discarding_output():  # It would appear under the cell that has just run.
                self._recompile()

    def _recompile(self) -> None:
        self._current = None
        self._error.value = self._plot.value = ""
        outputs = []
        self._report.add_class("ezx-stale")
        with self._errors_in_place():
            chosen = self._controls.read()
            report = explain(
                chosen.job.function,
                examples=chosen.examples,
                mode=chosen.mode,
                argnums=chosen.active or None,
                width=chosen.job.width,
                show=("ir", "activity", "tape", "profile"),
            )
            assert isinstance(report, Report), "a Function is never explained as a batch"
            outputs = [{"output_type": "display_data", "data": report._repr_mimebundle_(), "metadata": {}}]
            self._current = Shown(chosen, report)
        self._watch = Watch(self._controls.dependencies)
        self._report.outputs = outputs
        self._report.remove_class("ezx-stale")
        self._time.disabled = self._current is None
        self._pin.disabled = self._current is None and self._pinned is None
        self._show_stage()
        self._compare()

    def _show_stage(self) -> None:
        is_report = self._stage.value == REPORT
        self._report.layout.display = None if is_report else "none"
        self._stage_panel.layout.display = "none" if is_report or self._current is None else None
        if self._current is not None and not is_report:
            with self._errors_in_place():
                self._code.value = self._stage_html(self._current.report, self._stage.value)

    def _stage_html(self, report: Report, stage: str) -> str:
        text, title = report.stages[stage], stage.capitalize()
        lang = "gas" if stage == "assembly" else "llvm"
        if self._against.value == PINNED and self._pinned is not None:
            pinned = self._pinned.report.stages[stage]
            return panels.diff(pinned, text, lang, f"{title}, against the pinned one")
        # Assembly shares no line with the IR before it.
        if self._against.value == PREVIOUS and stage in STAGES[1:-1]:
            previous = STAGES[STAGES.index(stage) - 1]
            return panels.diff(report.stages[previous], text, lang, f"From {previous} to {stage}")
        return panels.listing(text, lang, title)

    def _toggle_pin(self) -> None:
        self._pinned = self._current if self._pin.value else None
        self._pin.description = "Unpin" if self._pinned else "Pin"
        self._pin.disabled = self._current is None and self._pinned is None
        against = PINNED if self._pinned else PREVIOUS
        self._against.options = [NOTHING, PREVIOUS, *([PINNED] if self._pinned else [])]
        self._against.value = against
        self._compare()

    def _compare(self) -> None:
        self._comparison.value = ""
        if self._pinned is not None and self._current is not None:
            with self._errors_in_place():
                self._comparison.value = _comparison(self._pinned, self._current)

    def _run_timing(self) -> None:
        assert self._current is not None, "the button is disabled"
        chosen = self._current.configuration
        self._error.value = self._plot.value = ""
        self._progress.value, self._progress.layout.display, self._time.disabled = 0, None, True
        with self._errors_in_place():
            if chosen.examples is None:
                raise SignatureError(
                    "there is nothing to time", hint="type example arguments, then press Enter"
                )
            self._plot.value = timing(
                chosen.job.function,
                *chosen.examples,
                mode=chosen.mode,
                widths={*WIDTHS, chosen.job.width},
                argnums=chosen.active or None,
                progress=lambda done: self._progress.set_trait("value", round(done, 2)),
            ).to_html()
        self._progress.layout.display, self._time.disabled = "none", False


def _comparison(pinned: Shown, current: Shown) -> str:
    before, after = pinned.measures, current.measures
    ratios = {label: new / old for label, new in after.items() if new is not None and (old := before[label])}
    return panels.comparison(pinned.row, current.row, ratios)


def explore(
    f: Callable[..., Any],
    *args: Any,
    mode: str = "reverse",
    argnums: Argnums | None = None,
    width: int = 1,
    **options: Any,
) -> Explorer:
    """An ipywidgets widget that shows `f`'s derivative, and recompiles it as its controls change,
    and as the notebook redefines the function, its helpers or its examples.

    `args` are optional examples. The keywords give the controls their first values.
    """
    shell = get_ipython()
    namespace = shell.user_ns if shell else {}
    functions = Functions(f, options, namespace)
    return Explorer(Controls(functions, args, checked_mode(mode), argnums, checked_width(width), namespace))
