"""Draws a checkpointed loop's schedule, and what it trades: memory against time."""

import io
from itertools import accumulate

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from enzbench.inspection.explain.schedule import Schedule, runs_of_loop
from enzbench.plan.revolve import Action
from enzbench.views.timing_plot import BLUE, INK, ORANGE, STYLE


def schedule_png(schedule: Schedule) -> bytes:
    """A bitmap, because a long schedule has tens of thousands of strokes."""
    whole_loop = Action("advance", 0, schedule.iterations, 1)
    actions = [Action("snapshot", 0, 0, 1), whole_loop, *schedule.actions]
    times = [0, *accumulate(action.end - action.start for action in actions)]
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type, unused-ignore]
        figure = Figure(figsize=(5, 5.4), layout="constrained")
        steps, held, trade = figure.subplots(3, 1, height_ratios=(2, 1, 1.4))
        _draw_actions(steps, actions, times)
        figure.legend(loc="outside upper right", ncols=3)
        held.sharex(steps)
        held.stairs([action.held for action in actions], times, color=BLUE, fill=True, alpha=0.6)
        held.set(xlabel="time, in iterations run", ylabel="snapshots")
        held.yaxis.set_major_locator(MaxNLocator(3, integer=True))
        held.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        _draw_trade(trade, schedule)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})
    return picture.getvalue()


def _draw_actions(axes: Axes, actions: list[Action], times: list[int]) -> None:
    def strokes(kind: str) -> list[list[tuple[int, int]]]:
        timed = zip(actions, times, strict=False)
        return [[(t, a.start), (t + a.end - a.start, a.end)] for a, t in timed if a.kind == kind]

    is_long = len(actions) > 300
    axes.add_collection(LineCollection(strokes("advance"), color=INK, linewidth=1, label="advance"))
    axes.add_collection(
        LineCollection(strokes("reverse"), color=ORANGE, linewidth=3, label="tape and reverse", zorder=3)
    )
    snapshots = np.array([stroke[0] for stroke in strokes("snapshot")])
    axes.plot(*snapshots.T, "o", color=BLUE, markersize=1.5 if is_long else 4, label="snapshot")
    axes.set(ylabel="iteration")
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.tick_params(labelbottom=False)


def _draw_trade(axes: Axes, schedule: Schedule) -> None:
    chosen, iterations = schedule.loop.snapshots, schedule.iterations
    choices = np.unique(np.geomspace(min(chosen, 2), max(chosen, iterations, 2), 40).round().astype(int))
    axes.loglog([runs_of_loop(iterations, int(choice)) for choice in choices], choices, color=INK)
    axes.plot(schedule.runs, chosen, "o", color=BLUE)
    axes.annotate(
        f"checkpoint={chosen}", (schedule.runs, chosen), (7, 3), textcoords="offset points", color=BLUE
    )
    axes.set(xlabel="time, in runs of the whole loop", ylabel="memory, in\nsnapshots")
    axes.set_xscale("log", base=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda number, _: f"{number:,g}"))
    axes.minorticks_off()
