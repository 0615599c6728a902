"""`ez.timing`, and the `Timing` that it returns."""

import base64
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from enzbench.diagnostics import SignatureError
from enzbench.driver.request import checked_mode
from enzbench.inspection.timing.sweep import Progress, Sweep
from enzbench.inspection.timing.threads import Scaling, scaling
from enzbench.inspection.timing.widths import sweep

if TYPE_CHECKING:
    from enzbench.views.timing_plot import TimingFigure

WIDTHS = (1, 2, 4, 8, 16)
PATIENCE = 3  # Seconds before a progress bar appears.


class Timing:
    """Batched against scalar code, by width."""

    def __init__(self, measured: Sweep) -> None:
        self._sweep = measured

    @property
    def speedup(self) -> dict[int, float]:
        """By width W: the time of W scalar runs, over that of one run with W lanes. Below 1 is a slowdown."""
        return {width: self._sweep.speedup(width).median for width in self._sweep.widths}

    @property
    def seconds(self) -> dict[int, float]:
        """By width: the time for each derivative, or for each item of a batch."""
        return {width: self._sweep.seconds(width).median for width in self._sweep.widths}

    @property
    def utilisation(self) -> dict[int, float]:
        """By width: the share of lanes that do useful work. The lanes of a derivative never diverge."""
        return {width: self._sweep.utilisation.get(width, 1.0) for width in self._sweep.widths}

    def plot(self) -> "TimingFigure":
        """A new Matplotlib figure, with time and speed-up against width."""
        from enzbench.views.timing_plot import draw  # noqa: PLC0415

        return draw(self._sweep, self._title, self._machine, self._unit)

    def to_html(self) -> str:
        """The plot, as an image that even an untrusted notebook shows."""
        return self._html

    @cached_property
    def _html(self) -> str:
        image = base64.b64encode(self.plot()._repr_svg_().encode()).decode()
        ratios = ", ".join(f"{ratio:.2f} at {self._point(each)}" for each, ratio in self.speedup.items())
        text = escape(f"{self._title}. Speed-up: {ratios}.")
        return f'<img alt="{text}" style="max-width: 100%" src="data:image/svg+xml;base64,{image}">'

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        rows = [["width", f"per {self._unit}", "speed-up", "middle half", "lanes in use"]]
        for width in self._sweep.widths:
            ratio = self._sweep.speedup(width)
            spread, used = f"{ratio.low:.2f}–{ratio.high:.2f}", f"{self.utilisation[width]:.0%}"
            rows.append([str(width), duration(self.seconds[width]), f"{ratio.median:.2f}×", spread, used])
        shown = rows[0] if self._sweep.utilisation else rows[0][:-1]
        return self._table(rows, shown)

    def _table(self, rows: list[list[str]], heads: list[str]) -> str:
        table = [
            "".join(cell.rjust(len(head) + 3) for cell, head in zip(row, heads, strict=False)) for row in rows
        ]
        return "\n".join([self._title, *table, self._machine])

    def _point(self, width: int) -> str:
        return f"width {width}"

    @property
    def _unit(self) -> str:
        return "item" if self._sweep.kind == "batch" else "derivative"

    @property
    def _title(self) -> str:
        mode = "" if self._sweep.kind == "batch" else f" in {self._sweep.kind} mode"
        return f"{self._sweep.function}{mode}: batched against scalar"

    @property
    def _machine(self) -> str:
        bits = self._sweep.vector_bits
        return f"{self._sweep.cpu}, {bits}-bit vectors ({bits // 64} doubles)"


class ThreadTiming(Timing):
    """A derivative and its primal, by the number of threads. `speedup` and `seconds` are the derivative's."""

    def __init__(self, measured: Scaling) -> None:
        super().__init__(measured.derivative)
        self._scaling = measured

    @property
    def primal_speedup(self) -> dict[int, float]:
        """By number of threads: the function's own time on one, over its time on that many."""
        return Timing(self._scaling.primal).speedup

    @property
    def primal_seconds(self) -> dict[int, float]:
        return Timing(self._scaling.primal).seconds

    def plot(self) -> "TimingFigure":
        """A new Matplotlib figure, with time and speed-up against the number of threads."""
        from enzbench.views.timing_plot import draw_threads  # noqa: PLC0415

        return draw_threads(self._scaling, self._title, self._machine, self._unit)

    def __repr__(self) -> str:
        rows = [["threads", "    primal", "speed-up", f"{self._unit:>10}", "speed-up"]]
        for count in self._sweep.widths:
            primal = [duration(self.primal_seconds[count]), f"{self.primal_speedup[count]:.2f}×"]
            rows.append([str(count), *primal, duration(self.seconds[count]), f"{self.speedup[count]:.2f}×"])
        return self._table(rows, rows[0])

    def _point(self, width: int) -> str:
        return f"{width} thread{'s' * (width > 1)}"

    @property
    def _unit(self) -> str:
        return "tangent" if self._sweep.kind == "forward" else "gradient"

    @property
    def _title(self) -> str:
        if not self._scaling.has_parallel_loop:
            return f"{self._sweep.function} has no parallel loop, so threads change nothing"
        return f"{self._sweep.function}: {self._unit} and primal on threads"

    @property
    def _machine(self) -> str:
        return f"{self._sweep.cpu}, {self._scaling.cpus} CPU{'s' * (self._scaling.cpus > 1)}"


def duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6}
    unit, size = next(((unit, size) for unit, size in units.items() if rounded >= size), ("ns", 1e-9))
    return f"{rounded / size:g} {unit}"


def timing(
    f: Callable[..., Any],
    *args: Any,
    widths: Iterable[int] = WIDTHS,
    kind: str | None = None,
    mode: str | None = None,
    width: int | None = None,
    seconds: float = 2.0,
    progress: Progress | None = None,
    **options: Any,
) -> Timing:
    """Times batched against scalar code in native loops, for about `seconds`. `args` are left as they are.

    `kind` is "forward" (W tangents at once; the default), "reverse" (W seeds at once) or "batch" (`f` itself,
    mapped over the leading axis of `args`). The first two take `argnums`, the last `in_axes`; all take the
    compiler's options. As in `explain`, `mode` chooses a derivative's kind, and `width` one width.
    The kind "threads" times the gradient, or the derivative of `mode`, and `f` itself on each number of
    `threads`: those in a tuple, or the powers of two up to one number, by default that of the CPUs.
    `progress` is called with the fraction done, in place of a progress bar.
    """
    if kind == "threads":
        if widths is not WIDTHS:
            raise SignatureError(
                "`widths` is not for this kind", hint="give `threads=(1, 2, 4)`, and one `width`"
            )
        with _progress_bar() as bar:
            lanes = 1 if width is None else width
            return ThreadTiming(scaling(f, args, mode or "reverse", lanes, seconds, progress or bar, options))
    if mode is not None and checked_mode(mode).value != (kind or mode):
        raise SignatureError(f"mode is {mode!r}, but kind is {kind!r}", hint="give only one of them")
    if width is not None and widths is not WIDTHS:
        raise SignatureError("both `width` and `widths` are given", hint="give only one of them")
    kind, widths = kind or mode or "forward", widths if width is None else (width,)
    with _progress_bar() as bar:
        return Timing(sweep(f, args, widths, kind, seconds, progress or bar, options))


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    # Plain text, because a saved widget is an error message. A notebook would paint stderr red.
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    layout = "Timing {bar:30} {percentage:3.0f}%"
    with tqdm(total=1.0, file=stream, delay=PATIENCE, leave=False, miniters=0, bar_format=layout) as bar:
        yield lambda done: bar.update(max(0.0, done - bar.n))
