"""The minimum cut and the checkpoint schedule, against exhaustive search."""

import itertools
import math
import random
from functools import cache

import pytest

from enzbench.ir.core import Value
from enzbench.ir.types import F64
from enzbench.plan.cut import cheapest
from enzbench.plan.revolve import schedule
from enzbench.plan.tape import Candidate


def cost_of_saving(saved, candidates):
    by_value = {candidate.value: candidate for candidate in candidates}
    wanted = [candidate.value for candidate in candidates if candidate.needed]
    for value in wanted:
        wanted += [] if value in saved else [v for v in by_value[value].operands if v not in wanted]
    return sum(by_value[v].save_cost if v in saved else by_value[v].recompute_cost for v in wanted)


@pytest.mark.parametrize("seed", range(30))
def test_no_choice_is_cheaper_than_the_cut(seed):
    rng, candidates = random.Random(seed), []
    for k in range(8):
        operands = tuple(candidate.value for candidate in rng.sample(candidates, min(k, rng.randint(0, 2))))
        recompute = rng.randint(1, 12) if operands else math.inf
        candidates.append(Candidate(Value(F64), operands, rng.randint(1, 10), recompute, rng.random() < 0.5))
    values = [candidate.value for candidate in candidates]
    choices = (set(itertools.compress(values, bits)) for bits in itertools.product([0, 1], repeat=8))
    chosen = {candidate.value for candidate in cheapest(candidates) if candidate.saved}
    assert cost_of_saving(chosen, candidates) == min(cost_of_saving(c, candidates) for c in choices)


@cache
def fewest_advances(steps, snapshots):
    if steps == 1 or snapshots == 1:
        return steps * (steps - 1) // 2
    splits = range(1, steps)
    return min(k + fewest_advances(k, snapshots) + fewest_advances(steps - k, snapshots - 1) for k in splits)


@pytest.mark.parametrize("snapshots", [1, 2, 3, 7])
@pytest.mark.parametrize("steps", [1, 2, 10, 37, 100])
def test_the_schedule_is_optimal(steps, snapshots):
    actions = list(schedule(steps, snapshots))
    assert [a.start for a in actions if a.kind == "reverse"] == list(reversed(range(steps)))
    assert max(a.held for a in actions) <= snapshots
    assert sum(a.end - a.start for a in actions if a.kind == "advance") == fewest_advances(steps, snapshots)
