"""Which results depend on which inputs, at one point. One sweep records a graph, which is then searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.function import as_function
from enzbench.backend.entry import Entry
from enzbench.calling.call import Call
from enzbench.calling.trees import NDArray
from enzbench.driver.jacobians import Shapes, pieces_of, size_of, tangents_in
from enzbench.driver.job import Job
from enzbench.driver.request import Goal
from enzbench.driver.stages import Stages
from enzbench.transforms.labels import FIRST_LABEL, HEADER, Opaque, with_labels

FIRST_ROOM = 1 << 16
MAX_UNIONS = 1 << 25  # They take 8 bytes each, and as much again while they are searched.
# The search gives up where plain sweeps would be quicker. One of its steps costs as much as this many lanes.
STEP_COST = 32
FREE_STEPS = 10_000_000


@dataclass(frozen=True)
class Pattern:
    """Row i has the entries `columns[starts[i] : starts[i + 1]]`, in any order."""

    outputs: Shapes
    starts: NDArray
    columns: NDArray

    def equals(self, other: "Pattern") -> bool:
        return np.array_equal(self.starts, other.starts) and np.array_equal(self.columns, other.columns)


def find_pattern(call: Call[Stages], inputs: Shapes) -> Pattern:
    """Raises `Opaque` if the program does not show it, or only at too high a price."""
    stages, count = call.callee, size_of(inputs)
    if stages.only_mode is Mode.REVERSE:
        raise Opaque("a custom rule serves only reverse mode")
    job = Job(stages, Goal(Mode.FORWARD, tuple(inputs)), call)
    recorder = stages.remember(("labels", job.request), lambda: _Recorder(job))
    labels = np.arange(FIRST_LABEL, FIRST_LABEL + count, dtype=np.int32).view(np.float32)
    outputs, found, unions = recorder.record(job, pieces_of(labels[None], inputs), count)
    nodes = np.abs(found[0]).astype(np.float32).view(np.int32) - FIRST_LABEL
    starts = np.zeros(len(nodes) + 1, np.int64)
    budget = FREE_STEPS + (len(unions) + len(nodes)) * count // STEP_COST
    columns = as_function(_search)(nodes, unions, count, budget, starts)
    if starts[-1] < 0:
        raise Opaque("its results share too much of their work")
    return Pattern(outputs, starts, columns)


class _Recorder:
    def __init__(self, job: Job) -> None:
        self.room = FIRST_ROOM  # It grows to what the last run needed.
        self.entry: Entry | Opaque

        def functions() -> tuple[Any, Sequence[str]]:
            module, name = with_labels(job.derivative)
            return module, [name]

        try:
            (self.entry,) = job.stages.compiled(f"labels of {job.request}", functions)
        except Opaque as reason:
            self.entry = reason.with_traceback(None)

    def record(self, job: Job, seeds: Any, count: int) -> tuple[Shapes, NDArray, NDArray]:
        """The results' shapes, their labels, and the two labels of each union."""
        if isinstance(self.entry, Opaque):
            raise Opaque(*self.entry.args)
        while True:
            room = max(self.room, 4 * count)
            table = np.empty(HEADER + room, np.int64)
            table[:HEADER] = count, room, 0
            outputs, labels = tangents_in(job.workspace(lambda _: seeds).run(self.entry, table), 1)
            if (needed := int(table[HEADER - 1])) <= room:
                return outputs, labels, table[HEADER:][:needed].view(np.int32).reshape(needed, 2)
            if needed > MAX_UNIONS:
                raise Opaque(f"it combines derivatives more than {MAX_UNIONS:,} times")
            self.room = min(2 * needed, MAX_UNIONS)


def _search(nodes: NDArray, unions: NDArray, inputs: int, budget: int, starts: NDArray) -> NDArray:
    """Compiled. The inputs that each of `nodes` leads to. If `budget` runs out, `starts` ends in -1."""
    last_seen = np.full(inputs + len(unions), -1, np.int32)
    pending = np.empty(len(unions) + 1, np.int32)
    columns = []
    for row in range(len(nodes)):
        pending[0] = nodes[row]
        depth = 1
        while depth > 0:
            depth -= 1
            budget -= 1
            node = pending[depth]
            if 0 <= node < len(last_seen) and last_seen[node] != row:  # Unset memory has any label.
                last_seen[node] = row
                if node < inputs:
                    columns.append(node)
                else:
                    pending[depth] = unions[node - inputs, 0] - FIRST_LABEL
                    pending[depth + 1] = unions[node - inputs, 1] - FIRST_LABEL
                    depth += 2
        starts[row + 1] = len(columns)
        if budget < 0:
            starts[-1] = -1
            break
    return np.array(columns)
