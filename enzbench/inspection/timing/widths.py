"""How much faster W derivatives are together than one after another."""

import numbers
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzbench.api.batch import batch, batch_job
from enzbench.api.function import as_function
from enzbench.backend.bridge import memory_limit
from enzbench.diagnostics import SignatureError
from enzbench.driver.request import checked_width
from enzbench.inspection.examples import Example
from enzbench.inspection.quiet import discarding_output
from enzbench.inspection.timing.machine import cpu_name, vector_bits
from enzbench.inspection.timing.sweep import Loop, Progress, Sweep, race

KINDS = ("forward", "reverse", "batch", "split")
MAX_SECONDS = 3600
COMPILING_SHARE = 0.3  # Of the progress bar.


@dataclass(frozen=True)
class Contestant:
    """One width, compiled and ready to run."""

    function: str
    loop: Loop
    results: int  # Derivatives or items in each repeat.
    utilisation: float | None = None


def derivative_contestant(job: Example) -> Contestant:
    if not job.active:
        raise SignatureError(
            f"`{job.function.__name__}` takes no floats, so it has no derivative to time",
            job.stages.span,
            hint="write 2.0 rather than 2 for an argument to differentiate by",
        )
    job.seconds(1)  # Compiles, and raises whatever the example raises.
    return Contestant(job.function.__name__, job.seconds, job.width)


def _contestant(
    f: Any, examples: Sequence[Any], kind: str, width: int, choices: Mapping[str, Any]
) -> Contestant:
    if kind == "batch":
        return _batch_contestant(batch(f, **choices), examples, width)
    options = dict(choices)
    argnums = options.pop("argnums", None)
    return derivative_contestant(Example(as_function(f, options), examples, kind, argnums, width))


def _batch_contestant(mapped: Any, examples: Sequence[Any], width: int) -> Contestant:
    """Width 1 is a plain loop over the items, which LLVM is told not to vectorise."""
    job = batch_job(mapped.function, mapped.parameters.bind(examples), mapped.in_axes, width)
    if not job.size:
        raise SignatureError("the batch is empty, so there is nothing to time", hint="pass at least one item")
    job.seconds(1)
    return Contestant(job.stages.name, job.seconds, job.size, job.utilisation())


def sweep(
    f: Any,
    examples: Sequence[Any],
    widths: Iterable[int],
    kind: str,
    seconds: float,
    progress: Progress,
    choices: Mapping[str, Any],
) -> Sweep:
    """Compiling counts towards `seconds`, but at least half of them go to measuring."""
    asked = _checked_widths(widths)
    if kind not in KINDS:
        raise SignatureError(f"kind is {kind!r}", hint=f"choose one of {', '.join(KINDS)}, threads")
    check_seconds(seconds)
    started, measured = time.perf_counter(), sorted({1, *asked})
    _require_room(examples, sum(measured) if kind != "batch" else 0)
    field: dict[int, Contestant] = {}
    with discarding_output():
        for width in measured:
            field[width] = _contestant(f, examples, kind, width, choices)
            progress(COMPILING_SHARE * len(field) / len(measured))
        samples = race(
            {width: contestant.loop for width, contestant in field.items()},
            max(seconds / 2, seconds - (time.perf_counter() - started)),
            lambda done: progress(COMPILING_SHARE + (1 - COMPILING_SHARE) * done),
        )
    samples = {width: tuple(t / field[width].results for t in times) for width, times in samples.items()}
    utilisation = {width: c.utilisation for width, c in field.items() if c.utilisation is not None}
    return Sweep(field[1].function, kind, cpu_name(), vector_bits(), samples, asked, utilisation)


def check_seconds(seconds: float) -> None:
    if not (isinstance(seconds, numbers.Real) and 0 < seconds <= MAX_SECONDS):
        raise SignatureError(f"seconds is {seconds!r}", hint=f"give a number above 0, up to {MAX_SECONDS}")


def seconds_per_run(jobs: Sequence[Example], seconds: float) -> list[float]:
    """The median time of each job, all of its lanes together."""
    with discarding_output():
        loops = {number: derivative_contestant(job).loop for number, job in enumerate(jobs)}
        samples = race(loops, seconds, lambda done: None) if loops else {}
    return [float(np.median(times)) for times in samples.values()]


def _require_room(examples: Sequence[Any], lanes: int) -> None:
    """Every lane of every width has its own shadow of each array."""
    needed = lanes * sum(getattr(example, "nbytes", 0) for example in examples)
    if needed > memory_limit():
        raise SignatureError(
            f"timing needs {needed:,} bytes of shadows, and the limit is {memory_limit():,}",
            hint="use smaller examples or fewer widths, or raise ez.memory_limit",
        )


def _checked_widths(widths: Iterable[int]) -> tuple[int, ...]:
    if not isinstance(widths, Iterable) or not (chosen := set(map(checked_width, widths))):
        raise SignatureError(f"widths is {widths!r}", hint="give one or more in a tuple, such as (1, 4, 8)")
    return tuple(sorted(chosen))
