"""`ez.batch`: maps a function over a leading axis, W items at a time."""

from collections.abc import Callable, Sequence
from typing import Any

from enzbench.api.function import Function, Transform, as_function
from enzbench.backend.bridge.cpus import usable_cpus
from enzbench.calling.batches import Axes, Items
from enzbench.diagnostics import SignatureError
from enzbench.driver.batch import BatchJob
from enzbench.driver.request import checked_width
from enzbench.frontends.python import transform
from enzbench.ir.options import Options

DEFAULT_WIDTH = 8


def batch_job(function: Function, values: Sequence[Any], in_axes: Axes, width: int | None) -> BatchJob:
    items, lanes = Items(function.parameters, values, in_axes), checked_width(width or DEFAULT_WIDTH)
    call = function.call(items.first)
    call.require_no_generator("every item of a batch would draw the same numbers from it")
    return BatchJob(call, items, lanes, declares_types=function.declares_types)


class Batch(Transform):
    def __init__(self, function: Function, in_axes: Axes, width: int | None, threads: int) -> None:
        self.in_axes, self.width, self.threads = in_axes, width, threads
        doc = f"`{function.__name__}` for each item of a batch, with in_axes={in_axes}."
        super().__init__("batch", function, doc, in_axes=in_axes, width=width)

    def apply(self, values: Sequence[Any]) -> Any:
        return batch_job(self.function, values, self.in_axes, self.width).run(self.threads)


def _checked_axes(in_axes: Any) -> Axes:
    several = isinstance(in_axes, tuple | list)
    axes = in_axes if several else [in_axes]
    if not all(axis is None or (hasattr(axis, "__index__") and not isinstance(axis, bool)) for axis in axes):
        hint = "give an axis, or a tuple with an axis or None for each argument"
        raise SignatureError(f"in_axes is {in_axes!r}", hint=hint)
    checked = tuple(None if axis is None else int(axis) for axis in axes)
    return checked if several else checked[0]


@transform
def batch(
    f: Callable[..., Any], in_axes: Axes = 0, width: int | None = None, threads: int = 1, **options: Any
) -> Callable[..., Any]:
    """A function that calls `f` on each item along an axis of its arguments, and stacks the results.

    `width` items (8 by default) run at once, one in each lane of a vector, and `threads` spreads them
    over cores. `in_axes` is the axis of every argument, or a tuple with one for each; None marks an
    argument that all items share. The caller's arrays are left as they were.
    """
    function, axes = as_function(f, options), _checked_axes(in_axes)
    lanes = None if width is None else checked_width(width)
    count = int(Options(threads=threads).threads or usable_cpus())
    mapped: Batch = function.remember(
        ("batch", axes, lanes, count), lambda: Batch(function, axes, lanes, count)
    )
    return mapped
