"""The schedule of a checkpointed loop, for the number of iterations that the examples give it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import comb

from enzbench.analysis.indices import polynomial
from enzbench.inspection.explain.derivative import Explanation
from enzbench.ir.core import Value
from enzbench.plan.revolve import Action, batch_size, schedule
from enzbench.plan.sweeps import trip_count
from enzbench.plan.tape import CheckpointedLoop, TapePlan

MOST_ITERATIONS = 100_000  # Whose schedule is worked out in Python for a picture.


@dataclass(frozen=True)
class Schedule:
    loop: CheckpointedLoop
    iterations: int
    is_actual: bool  # If not, the real count is unknown or too large, and `iterations` stands in for it.
    actions: list[Action]

    @property
    def runs(self) -> float:
        return runs_of_loop(self.iterations, self.loop.snapshots)

    @property
    def description(self) -> str:
        loop = self.loop
        line = f" on line {loop.loop.origin.span.line}" if loop.loop.origin.span else ""
        count = f"its {self.iterations:,}" if self.is_actual else f"an example of {self.iterations:,}"
        state = f"`{', '.join(loop.state)}`, {loop.snapshot_size} bytes each"
        return (
            f"The loop{line} is reversed from at most {loop.snapshots:,} snapshots of {state}. "
            f"For {count} iterations, its body runs {self.runs:.3g} times over."
        )


def schedule_of(explanation: Explanation, plan: TapePlan, loop: CheckpointedLoop) -> Schedule:
    actual = example_value(explanation, trip_count(loop.loop), plan.primal_of)
    # Few snapshots make a schedule's length quadratic.
    iterations = min(actual or 6 * loop.snapshots, MOST_ITERATIONS, 1000 * loop.snapshots**2)
    return Schedule(loop, iterations, iterations == actual, list(schedule(iterations, loop.snapshots)))


def example_value(explanation: Explanation, trips: Value, primal_of: Mapping[Value, Value]) -> int | None:
    """A trip count, if it follows from the examples' integers alone."""
    call = explanation.job.call
    given: dict[Value, object] = {}
    if call:
        for part, primal in call.primals.items():
            given |= zip(
                explanation.entry.params[part.position :], [primal, *call.sizes.get(part, ())], strict=False
            )

    def number(value: Value) -> int | None:
        if value.op and value.op.code in ("zext", "sext", "freeze"):
            return number(value.op.operands[0])
        leaf = given.get(primal_of.get(value, value))
        return leaf if isinstance(leaf, int) else None

    count = polynomial(trips)
    known = {value: found for value in count.unknowns if (found := number(value)) is not None}
    iterations = count.substitute(known).number
    return iterations and max(0, iterations)


def runs_of_loop(iterations: int, snapshots: int) -> float:
    """How often each iteration runs forwards, on average: in the forward sweep, in advances, and taped."""
    steps, repeats = -(-iterations // batch_size(iterations)), 1
    while comb(snapshots + repeats, snapshots) < steps:
        repeats += 1
    return 2 + (repeats * steps - comb(snapshots + repeats, repeats - 1)) / steps
