"""One call of a batched function: the code that runs its items, and the means to run it."""

from typing import Any

import numpy as np

from enzbench.backend.entry import Entry, Operand
from enzbench.calling.batches import BatchOperands, Items, Stacks
from enzbench.calling.call import Call
from enzbench.calling.plan import Copies, plan_primal
from enzbench.driver.stages import Stages, warn
from enzbench.transforms.batch import Batched, Item, batch_loop

# What items allocate and keep is freed when a native call ends, so one call takes at most this many.
ALLOCATING_ITEMS = 256


class BatchJob:
    def __init__(self, call: Call[Stages], items: Items, width: int, *, declares_types: bool) -> None:
        """`call` is that of the first item."""
        self.stages = stages = call.callee
        self.size, self.width = items.count, width
        plan = stages.remember("batch", lambda: plan_primal(stages, Copies.WRITTEN, stages.written))
        # A C pointer has no length, so the bounds checks need each row in a block of its own.
        self._given = BatchOperands(plan, call, items, copies_rows=declares_types and stages.options.checks)
        self._results = Stacks(stages, self.size)
        self.item = Item(stages.entry, tuple(self._given.passing))

    def _compiled(self, threads: int = 1, count_lanes: bool = False) -> tuple[Batched, Entry, bool]:
        """The code, its native entry, and whether it allocates from the heap."""

        def compile() -> tuple[Batched, Entry, bool]:
            batched = batch_loop(
                self.stages.module, self.item, self.width, threads=threads, count_lanes=count_lanes
            )
            warn(batched.warnings)
            ops = (op for function in batched.primal.functions.values() for op in function.body.walk())
            entry = self.stages.link(batched.module, batched.entry)[0]
            return batched, entry, any(op.code == "malloc" for op in ops)

        return self.stages.remember((self.item, self.width, threads, count_lanes), compile)

    @property
    def batched(self) -> Batched:
        return self._compiled()[0]

    @property
    def entry(self) -> Entry:
        return self._compiled()[1]

    def _operands_for(self, start: int, stop: int) -> list[Operand]:
        return [start, stop, *self._given.operands, *self._results.tables]

    def run(self, threads: int = 1) -> Any:
        """The results, stacked along a first axis."""
        _, entry, allocates = self._compiled(threads)
        returns_memory = any(part.is_memory for part in self.stages.result_parts)
        most = ALLOCATING_ITEMS * threads if allocates or returns_memory else max(self.size, 1)
        for start in range(0, self.size, most):
            stop = min(start + most, self.size)
            with entry.run(self._operands_for(start, stop)):
                self._results.collect(start, stop)
        return self._results.value()

    def seconds(self, repeats: int) -> float:
        """The time of that many runs of the whole batch, in a native loop."""
        return self.entry.seconds(self._operands_for(0, self.size), repeats, self._given.changed)

    def utilisation(self) -> float:
        """The share of per-lane operations that ran in a live lane, counted in a real run."""
        operands = [
            value.copy() if isinstance(value, np.ndarray) else value
            for value in self._operands_for(0, self.size)
        ]
        live, total = self._compiled(count_lanes=True)[1](*operands)
        return float(live / total) if total else 1.0
