"""How much a function and its derivative gain from more threads."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from enzbench.analysis.request import Mode
from enzbench.api.function import as_function
from enzbench.backend.bridge.cpus import usable_cpus
from enzbench.calling.plan import Copies, plan_primal
from enzbench.calling.workspace import Workspace
from enzbench.diagnostics import SignatureError
from enzbench.inspection.examples import Example
from enzbench.inspection.quiet import discarding_output
from enzbench.inspection.timing.machine import cpu_name, vector_bits
from enzbench.inspection.timing.sweep import Loop, Progress, Sweep, race
from enzbench.inspection.timing.widths import COMPILING_SHARE, check_seconds, derivative_contestant
from enzbench.ir.options import Options
from enzbench.ir.parallel import parallel_loops
from enzbench.ir.references import called_from


@dataclass(frozen=True)
class Scaling:
    """Two sweeps that were measured in the same rounds. Their "widths" are numbers of threads."""

    derivative: Sweep
    primal: Sweep
    cpus: int
    has_parallel_loop: bool


def thread_counts(threads: Iterable[int] | int | None) -> tuple[int, ...]:
    """For one number, the powers of two below it as well. That number is by default the CPUs', or 2."""
    if not isinstance(threads, Iterable):
        most = Options(threads=threads).threads or max(usable_cpus(), 2)
        return (*(2**power for power in range(int(most - 1).bit_length())), int(most))
    if not (counts := {int(Options(threads=count).threads or usable_cpus()) for count in threads}):
        raise SignatureError(f"threads is {threads!r}", hint="give one or more, such as (1, 2, 4)")
    return tuple(sorted(counts))


def _primal_loop(job: Example) -> Loop:
    assert job.call
    plan = plan_primal(job.stages, Copies.WRITTEN, job.stages.written)
    space = Workspace(plan, job.call, {})
    restored = [space.primals[part] for part in plan.written.intersection(job.call.arrays)]
    return lambda count: job.stages.primal.seconds(space.operands(), count, restored)


def scaling(
    f: Any,
    examples: Sequence[Any],
    mode: str,
    width: int,
    seconds: float,
    progress: Progress,
    choices: Mapping[str, Any],
) -> Scaling:
    """Compiling counts towards `seconds`, but at least half of them go to measuring."""
    check_seconds(seconds)
    options, started = dict(choices), time.perf_counter()
    argnums, asked = options.pop("argnums", None), thread_counts(options.pop("threads", None))
    measured, loops = sorted({1, *asked}), dict[tuple[str, int], Loop]()
    with discarding_output():
        for done, count in enumerate(measured, 1):
            job = Example(as_function(f, {**options, "threads": count}), examples, mode, argnums, width)
            loops["derivative", count] = derivative_contestant(job).loop
            loops["primal", count] = _primal_loop(job)
            progress(COMPILING_SHARE * done / len(measured))
        left = max(seconds / 2, seconds - (time.perf_counter() - started))
        samples = race(loops, left, lambda done: progress(COMPILING_SHARE + (1 - COMPILING_SHARE) * done))
    kind = "forward" if job.mode is Mode.FORWARD else "reverse"
    empty = Sweep(job.function.__name__, kind, cpu_name(), vector_bits(), {}, asked)
    derivative, primal = (
        replace(empty, samples={count: samples[which, count] for count in measured})
        for which in ("derivative", "primal")
    )
    functions = called_from(job.stages.module, job.stages.entry)
    return Scaling(derivative, primal, usable_cpus(), any(map(parallel_loops, functions)))
