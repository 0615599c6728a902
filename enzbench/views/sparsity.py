"""Draws the pattern of a sparse Jacobian in its colours, and the few columns that they pack it into."""

import io
from base64 import b64encode
from html import escape

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from enzbench.api.sparse.colouring import Colouring
from enzbench.calling.trees import NDArray
from enzbench.views.timing_plot import INK, STYLE

CORNER = 24  # Rows and columns in the close-up of a matrix that has over twice as many.
PIXELS = 150  # The most cells along one side of a picture.
TEXT_CORNER = 12
# Okabe and Ito's colours, which most colour-blind readers can tell apart. The last is for reverse mode.
PALETTE = to_rgba_array(
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd2a", "#8a8f98"]
)
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def display(title: str, colouring: Colouring | None) -> dict[str, str]:
    """A bundle for a notebook."""
    if colouring is None:
        return {"text/plain": f"{title}\nCall it, and it will show its pattern here."}
    caption, picture = _caption(colouring), b64encode(_png(colouring)).decode()
    image = (
        f'<img alt="The pattern of entries" style="max-width: 100%" src="data:image/png;base64,{picture}">'
    )
    return {
        "text/plain": "\n".join([title, caption, *_letters(colouring)]),
        "text/html": f"<div><code>{escape(title)}</code><br>{escape(caption)}<br>{image}</div>",
    }


def _counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _caption(colouring: Colouring) -> str:
    (height, width), forward, reverse = colouring.pattern.shape, colouring.forward, colouring.reverse
    entries = _counted(colouring.pattern.nnz, "entry", "entries")
    size = f"At its last call: {height:,} × {width:,}, with {entries}."
    if colouring.why_dense:
        return f"{size} It cost as much as a dense one, because {colouring.why_dense}."
    parts = [
        f"{_counted(int(np.sum(lanes.colours >= 0)), noun)} in {_counted(lanes.count, f'{mode} lane')}"
        for lanes, noun, mode in ((forward, "column", "forward"), (reverse, "row", "reverse"))
        if lanes.count
    ]
    legend = "A colour is a lane" + " (the colours repeat)" * (
        (forward.count or reverse.count) >= len(PALETTE)
    )
    return f"{size} {legend}: {', and in grey '.join(parts)}." if parts else size


def _entries(colouring: Colouring) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """The row, the column and the lane of each, and whether that is one of forward mode."""
    rows, columns = colouring.pattern.nonzero()
    if colouring.why_dense:
        return rows, columns, np.zeros_like(rows), np.zeros(len(rows), bool)
    is_forward = colouring.reverse.colours[rows] < 0
    lanes = np.where(is_forward, colouring.forward.colours[columns], colouring.reverse.colours[rows])
    return rows, columns, lanes, is_forward


def _letters(colouring: Colouring) -> list[str]:
    """The top left corner. A capital is a lane of reverse mode."""
    height, width = colouring.pattern.shape
    grid = np.full((min(height, TEXT_CORNER), min(width, TEXT_CORNER)), "·")
    entries = _entries(colouring)
    shown = (entries[0] < TEXT_CORNER) & (entries[1] < TEXT_CORNER)
    for row, column, lane, is_forward in zip(*(each[shown] for each in entries), strict=True):
        letter = "×" if colouring.why_dense else _LETTERS[lane % len(_LETTERS)]
        grid[row, column] = letter if is_forward else letter.upper()
    return [" ".join([*row, *"…" * (width > TEXT_CORNER)]) for row in grid] + ["⋮"] * (height > TEXT_CORNER)


def _png(colouring: Colouring) -> bytes:
    rows, columns, lanes, is_forward = _entries(colouring)
    shape, is_packed = colouring.pattern.shape, colouring.forward.count > 0
    by_lane = is_forward | (not is_packed and not colouring.why_dense)
    tones = np.where(by_lane, lanes % (len(PALETTE) - 1), -1)
    is_large = max(shape) > 2 * CORNER
    near = tuple(min(length, CORNER) for length in shape) if is_large else shape
    panels = [("The whole pattern", "input", columns, tones, shape)] if is_large else []
    panels.append(("Its top left corner" if is_large else "The pattern", "input", columns, tones, near))
    if is_packed:
        packed = np.where(is_forward, lanes, colouring.forward.count)  # Those of reverse mode fall outside.
        panels.append(("Packed", "lane", packed, tones, (near[0], colouring.forward.count)))
    ratios = [float(np.clip(size[1] / max(size[0], 1), 0.22, 1)) for *_, size in panels]
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type, unused-ignore]
        figure = Figure(figsize=(sum(2.6 * ratio + 0.65 for ratio in ratios), 3.3), layout="constrained")
        every = figure.subplots(1, len(panels), width_ratios=ratios, squeeze=False)[0]
        for axes, (title, across, places, colours, size) in zip(every, panels, strict=True):
            _draw(axes, rows, places, colours, size)
            axes.set(title=title, xlabel=across)
        every[0].set_ylabel("result")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=100, metadata={"Software": None})
    return picture.getvalue()


def _draw(axes: Axes, rows: NDArray, columns: NDArray, tones: NDArray, size: tuple[int, ...]) -> None:
    """The entries within `size`. Where many share a cell, it has the colour of one, so none is invisible."""
    height, width = (max(length, 1) for length in size)
    image = np.zeros((min(height, PIXELS), min(width, PIXELS), 4))
    shown = (rows < height) & (columns < width)
    down, across = rows[shown].astype(np.int64) * len(image), columns[shown].astype(np.int64) * image.shape[1]
    image[down // height, across // width] = PALETTE[tones[shown]]
    axes.imshow(image, extent=(-0.5, width - 0.5, height - 0.5, -0.5), aspect="auto", interpolation="nearest")
    if max(height, width) <= 2 * CORNER:
        axes.hlines(np.arange(height) + 0.5, -0.5, width - 0.5, color=INK, alpha=0.3, linewidth=0.5)
        axes.vlines(np.arange(width) + 0.5, -0.5, height - 0.5, color=INK, alpha=0.3, linewidth=0.5)
    axes.grid(False)
    for spine in axes.spines.values():
        spine.set(visible=True, position=("outward", 2))  # An entry on the edge must not hide behind it.
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axis.set_major_formatter(FuncFormatter(lambda number, _: f"{int(number):,}"))
