"""Runs an instrumented copy of a derivative, and reports what it did.

A first run counts the steps and finds the interesting ones. A second keeps the steps around those.
"""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from enzbench.analysis.naming import name_of
from enzbench.backend import bridge
from enzbench.driver.job import Job, sweep
from enzbench.inspection.examples import Example
from enzbench.inspection.quiet import discarding_output
from enzbench.inspection.trace.frames import source_steps
from enzbench.inspection.trace.memory import ArgumentMemory, number_at
from enzbench.inspection.trace.probes import (
    DERIVATIVE_ROLES,
    DESTINATION,
    NEVER,
    Counters,
    Probe,
    instrument,
    lane_count,
)
from enzbench.inspection.trace.steps import Content, Reading, Step, Trace, Write
from enzbench.ir.core import Role, Value
from enzbench.ir.types import F32, F64, I8, I16, I32, I64, PTR, Type, VectorType, is_float, scalar_of

STEP_LIMIT = 10_000
LEAD_UP = 100  # Steps kept before a NaN, to see where its operands came from.
_DTYPES: dict[Type, np.dtype[Any]] = {
    type: np.dtype(f"{'f' if is_float(type) else 'i'}{type.size}") for type in (F32, F64, I8, I16, I32, I64)
}


@dataclass(frozen=True)
class NonFinite:
    """The first steps that produced a NaN or an infinity."""

    primal: Step | None
    derivative: Step | None
    before: tuple[Step, ...]  # Those that led up to `derivative`.


def trace(job: Example, limit: int = STEP_LIMIT) -> Trace:
    """At most `limit` steps of what `job.run()` does."""
    tracer = _Tracer(job)
    whole = tracer.run([])
    windows = [range(limit)]
    if whole.total > limit:
        third = limit // 3
        middle = whole.total // 2 if whole.turn is None else whole.last_forward
        windows = [range(start, start + third) for start in (0, middle - third // 2, whole.total - third)]
    kept = tracer.run(windows)
    in_source = source_steps(job.derivative, kept, job.derivatives_by_name(tracer.outcome))
    return replace(kept, in_source=tuple(in_source))


def first_non_finite(job: Job) -> NonFinite:
    """Searches the whole run, however long."""
    tracer = _Tracer(job)
    tracer.run([])
    primal, culprit = tracer.counters.non_finite_primal, tracer.counters.non_finite_derivative
    if primal == culprit == NEVER:
        return NonFinite(None, None, ())
    steps = tracer.run([range(number - LEAD_UP, number + 1) for number in (primal, culprit)]).steps
    entry = _where_it_entered(steps, culprit)
    before = tuple(step for step in steps if entry and culprit - LEAD_UP <= step.number < entry.number)
    return NonFinite(_where_it_entered(steps, primal), entry, before)


def _where_it_entered(steps: Sequence[Step], number: int) -> Step | None:
    """Follows non-finite operands back from a step, without crossing between derivative and primal."""
    found = next((step for step in steps if step.number == number), None)
    for earlier in reversed([step for step in steps if step.number < number]):
        if found is None or earlier.op.regions or earlier.op.origin.role is not found.op.origin.role:
            continue
        operands = found.operands
        if found.op.code == "select" and isinstance(chosen := operands[0].content, int):
            operands = (operands[1 if chosen else 2],)
        if any(
            r.value.op is earlier.op and not np.isfinite(r.content).all()
            for r in operands
            if is_float(r.value.type)
        ):
            found = earlier
    return found


def _block_name(pointer: Value, is_shadow: bool) -> str:
    """A shadow is named after its primal. The mark keeps a local block apart from an argument of its name."""
    allocation = pointer.op.origin.primal if pointer.op else None
    name = name_of(allocation.results[0] if allocation and len(allocation.results) == 1 else pointer)
    return f"{name} (local)" + "'" * is_shadow


class _Tracer:
    def __init__(self, job: Job) -> None:
        self.job, derivative = job, job.derivative
        self.function = derivative.module.functions[derivative.entry]
        self.counters = Counters()
        sweeps = [name for name in (derivative.augmented, derivative.entry) if name]
        module, self.probes = instrument(derivative.module, self.counters)
        self.entries = job.stages.link(module, *sweeps, runs_once=True)
        most = max(
            (sum(lane_count(value.type) for value in probe.values) for probe in self.probes), default=0
        )
        self.lanes = np.zeros(most, np.int64)
        self.settle = bridge.function("enzbench_settle", None)
        self.steps: list[Step] = []
        self.wanted: Iterator[int] = iter(())

    def run(self, windows: Sequence[range]) -> Trace:
        """Keeps the steps whose numbers are in `windows`."""
        self.steps = []
        self.wanted = iter(sorted({number for window in windows for number in window if number >= 0}))
        report = ctypes.CFUNCTYPE(None, ctypes.c_int64)(self._report)
        Counters.__init__(
            self.counters,
            steps=0,
            report_from=next(self.wanted, NEVER),
            turn=NEVER,
            non_finite_primal=NEVER,
            non_finite_derivative=NEVER,
            last_forward=-1,
            depth=0,
            lanes=self.lanes.ctypes.data,
            report=ctypes.cast(report, ctypes.c_void_p),
        )
        space = self.job.workspace()
        given = zip(self.function.params, space.operands(), strict=False)
        arguments = tuple(
            Reading(param, number)
            for param, number in given
            if param.type != PTR and isinstance(number, int | float)
        )
        self.memory = ArgumentMemory(self.function.params, space.operands())
        before = self.memory.snapshot()
        with discarding_output(), bridge.counting() as self.census:
            self.outcome = sweep(space, self.entries)
        results = tuple(map(Reading, self.function.body.yields, self.outcome.flat))
        after = self.memory.snapshot()
        total, turn = self.counters.steps, self.counters.turn
        return Trace(
            tuple(self.steps),
            total,
            None if turn == NEVER else turn,
            self.counters.last_forward,
            self.census.peak,
            before,
            after,
            self.memory.shadows,
            self.memory.shapes,
            arguments,
            results,
        )

    def _report(self, which: int) -> None:
        """Native code calls this just after a wanted step."""
        probe, number = self.probes[which], self.counters.steps
        lanes = self._lanes_of(probe)
        self.settle()
        follows_cut = number != (self.steps[-1].number + 1 if self.steps else 0)
        step = Step(
            number,
            probe.op,
            probe.function,
            tuple(Reading(value, self._content(value, lanes[value])) for value in probe.operands),
            tuple(Reading(value, self._content(value, lanes[value])) for value in probe.results),
            tuple(self._writes(probe, lanes)),
            self.census.held,
            probe.sweep,
            self.counters.depth,
            probe.begins,
            self.memory.snapshot() if follows_cut else None,
        )
        self.steps.append(step)
        self.counters.report_from = next(self.wanted, NEVER)

    def _lanes_of(self, probe: Probe) -> dict[Value, list[Any]]:
        lanes, start = {}, 0
        for value in probe.values:
            bits = self.lanes[start : start + lane_count(value.type)]
            lanes[value] = (bits.view(np.float64) if is_float(value.type) else bits).tolist()
            start += len(bits)
        return lanes

    def _content(self, value: Value, lanes: list[Any]) -> Content:
        contents = [self.memory.describe(lane) for lane in lanes] if scalar_of(value.type) == PTR else lanes
        return tuple(contents) if isinstance(value.type, VectorType) else contents[0]

    def _writes(self, probe: Probe, lanes: dict[Value, list[Any]]) -> Iterator[Write]:
        op, block = probe.op, probe.block
        if block is None or op.origin.role is Role.TAPE_WRITE:
            return
        addresses = lanes[op.operands[DESTINATION[op.code]]]
        if op.code in ("memset", "memcpy", "memmove"):
            yield from self.memory.writes(addresses[0], lanes[op.operands[2]][0])
            return
        written = op.operands[1 - DESTINATION[op.code]].type
        dtype = _DTYPES.get(scalar_of(written))
        if dtype is None:
            return
        if op.code != "scatter":
            addresses = [addresses[0] + lane * dtype.itemsize for lane in range(lane_count(written))]
        mask = lanes[op.operands[2]] if op.code in ("masked_store", "scatter") else [1] * len(addresses)
        is_shadow = op.origin.role in (*DERIVATIVE_ROLES, Role.SHADOW)
        for address in compress(addresses, mask):
            index = (address - lanes[block][0]) // dtype.itemsize
            local = Write(_block_name(block, is_shadow), index, number_at(address, dtype), is_shadow)
            yield from self.memory.writes(address, dtype.itemsize) or [local]
