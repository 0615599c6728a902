"""Draws a timing sweep with Matplotlib."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullLocator

from enzbench.inspection.timing.sweep import Spread, Sweep
from enzbench.inspection.timing.threads import Scaling

# Mid-tones on no background read well on a white page and on a dark one.
INK, BLUE, ORANGE = "#7a7f87", "#2b83cc", "#d1701b"
STYLE: Any = {
    "font.size": 10,
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.parse_math": False,  # A function's name may hold a dollar sign.
} | dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK)

_LEGEND: Any = {"loc": "upper right", "ncols": 3, "borderaxespad": 0, "columnspacing": 1.2}


class TimingFigure(Figure):
    """A figure that a notebook can show even if pyplot was never imported."""

    def _repr_svg_(self) -> str:
        text = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            self.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()


def draw(sweep: Sweep, title: str, machine: str, unit: str) -> TimingFigure:
    """`unit` names what one lane computes."""
    with matplotlib.rc_context(STYLE):
        figure, panels = _figure(3 if sweep.utilisation else 2, title, machine)
        _draw_times(panels[0], sweep, unit)
        _draw_speedups(panels[1], sweep)
        handles = [
            *panels[0].get_legend_handles_labels()[0][::-1],
            panels[1].get_legend_handles_labels()[0][0],
        ]
        figure.legend(handles=handles, **_LEGEND)
        if sweep.utilisation:
            _draw_utilisation(panels[2], sweep)
        _label(panels, sweep.widths, "width")
    return figure


def draw_threads(scaling: Scaling, title: str, machine: str, derivative: str) -> TimingFigure:
    counts = scaling.primal.widths
    with matplotlib.rc_context(STYLE):
        figure, (times, gains) = _figure(2, title, machine)
        times.set_title("Time per call")
        gains.set_title("Speed-up over one thread")
        for sweep, label, colour in (
            (scaling.derivative, derivative, BLUE),
            (scaling.primal, "primal", ORANGE),
        ):
            _draw_spreads(times, counts, list(map(sweep.seconds, counts)), label, colour)
            _draw_spreads(gains, counts, list(map(sweep.speedup, counts)), label, colour)
        gains.plot(counts, [min(n, scaling.cpus) for n in counts], color=INK, linestyle=":", label="ideal")
        times.yaxis.set_major_formatter(EngFormatter("s"))
        gains.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:.3g}×"))
        for axes in (times, gains):
            axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        figure.legend(*gains.get_legend_handles_labels(), **_LEGEND)
        _label([times, gains], counts, "threads")
    return figure


def _figure(panels: int, title: str, machine: str) -> tuple[TimingFigure, Sequence[Axes]]:
    figure = TimingFigure(figsize=(8.6, 3.5), layout="constrained")
    figure.suptitle(title, x=0.008, ha="left", fontsize=11, fontweight="bold")
    figure.supxlabel(f"{machine}. Medians; bars span the middle half.", x=0.008, ha="left", fontsize=9)
    return figure, list(figure.subplots(1, panels))


def _label(panels: Sequence[Axes], ticks: Sequence[int], name: str) -> None:
    for axes in panels:
        axes.set_xscale("log", base=2)
        axes.set_xticks(ticks, [str(tick) for tick in ticks])
        axes.set_xlim(ticks[0] / 1.4, ticks[-1] * 1.4)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel(name)
        axes.grid(axis="y", color=INK, alpha=0.18)
        axes.tick_params(colors=INK, labelsize=10)  # Ticks are made when drawn, outside STYLE.


def _draw_spreads(
    axes: Axes, widths: Sequence[int], spreads: Sequence[Spread], label: str = "batched", colour: str = BLUE
) -> None:
    medians = [spread.median for spread in spreads]
    bars = [[s.median - s.low for s in spreads], [s.high - s.median for s in spreads]]
    axes.errorbar(widths, medians, bars, color=colour, marker="o", markersize=5, capsize=4, label=label)


def _draw_times(axes: Axes, sweep: Sweep, unit: str) -> None:
    axes.set_title(f"Time per {unit}")
    spreads, scalar = [sweep.seconds(width) for width in sweep.widths], sweep.seconds(1)
    axes.axhline(scalar.median, color=ORANGE, linestyle="--", label="scalar")
    axes.axhspan(scalar.low, scalar.high, color=ORANGE, alpha=0.15, linewidth=0)
    _draw_spreads(axes, sweep.widths, spreads)
    axes.set_ylim(0, 1.1 * max(spread.high for spread in [scalar, *spreads]))
    axes.yaxis.set_major_formatter(EngFormatter("s"))


def _draw_speedups(axes: Axes, sweep: Sweep) -> None:
    axes.set_title("Speed-up over scalar")
    spreads = [sweep.speedup(width) for width in sweep.widths]
    axes.axhline(1, color=ORANGE, linestyle="--")
    axes.plot(sweep.widths, sweep.widths, color=INK, linestyle=":", label="ideal")
    _draw_spreads(axes, sweep.widths, spreads)
    for width, spread in zip(sweep.widths, spreads, strict=True):
        # In a row along the top, where no line can cross them.
        text = f"{spread.median:.1f}×" if spread.median >= 1 else f"{spread.median:.2f}×"
        axes.text(width, 0.98, text, transform=axes.get_xaxis_transform(), ha="center", va="top", color=BLUE)
    axes.set_yscale("log", base=2)
    highest = max(sweep.widths[-1], *(spread.high for spread in spreads))
    axes.set_ylim(min(1, *(spread.low for spread in spreads)) / 1.3, highest * 1.9)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:.3g}×"))
    axes.yaxis.set_minor_locator(NullLocator())


def _draw_utilisation(axes: Axes, sweep: Sweep) -> None:
    axes.set_title("Lanes in use")
    axes.plot(sweep.widths, [sweep.utilisation[width] for width in sweep.widths], color=BLUE, marker="s")
    axes.set_ylim(0, 1.05)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{share:.0%}"))
