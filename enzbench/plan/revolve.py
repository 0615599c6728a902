"""The binomial checkpointing schedule (Griewank and Walther, "Algorithm 799: Revolve", 2000).

With s snapshots, and no step run more than t times before it is reversed, C(s + t, s) steps can be
reversed. Generated code follows the same schedule: see `transforms/reverse/checkpoint.py`.
"""

from collections.abc import Iterator
from typing import NamedTuple

# A very long loop is reversed a few iterations at a time, so that copying snapshots does not dominate.
ITERATIONS_PER_EXTRA_BATCH = 4096
LARGEST_BATCH = 8


class Action(NamedTuple):
    kind: str  # "advance" without a tape, take a "snapshot", or "reverse" with a tape.
    start: int  # In iterations.
    end: int
    held: int  # Snapshots in memory.


def batch_size(iterations: int) -> int:
    return min(1 + iterations // ITERATIONS_PER_EXTRA_BATCH, LARGEST_BATCH)


def next_stop(steps: int, snapshots: int) -> int:
    """How far to advance from the newest snapshot, which is one of `snapshots`, to reverse `steps` steps."""
    before, reach, repeats = 0, 1, 1  # C(s + t - 2, s), C(s + t - 1, s) and t.
    while (further := reach * (snapshots + repeats) // repeats) < steps:
        before, reach, repeats = reach, further, repeats + 1
    return min(reach, steps - (reach - before))


def schedule(iterations: int, snapshots: int) -> Iterator[Action]:
    """What the reverse sweep does. The forward sweep has run the loop once, and taken the first snapshot."""
    batch, stops = batch_size(iterations), [0]
    for step in reversed(range(-(-iterations // batch))):
        if stops[-1] > step:
            stops.pop()
        at = stops[-1]
        while at < step:
            stop = at + next_stop(step + 1 - at, snapshots - len(stops) + 1)
            yield Action("advance", at * batch, stop * batch, len(stops))
            at = stop
            if at < step:
                stops.append(at)
                yield Action("snapshot", at * batch, at * batch, len(stops))
        yield Action("reverse", step * batch, min((step + 1) * batch, iterations), len(stops))
