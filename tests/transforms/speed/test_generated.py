"""A handful of generated programs agree with CPython in every mode. `campaign.py` runs thousands."""

from functools import cache

import pytest

from enzbench.analysis.dependence import Dependences, Verdict
from tests.transforms.speed.comparison import PASSES, compare, generate

SEEDS = (2, 5, 6, 8, 12, 13, 14, 20, 63, 391, 1402, 1569)
outcome_of = cache(compare)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_mode_agrees_with_cpython(seed):
    faults = outcome_of(seed).faults
    assert not faults, "\n".join([str(generate(seed)), *faults])


def test_every_pass_fires_in_these_programs():
    assert {name for seed in SEEDS for name in outcome_of(seed).fired} >= set(PASSES)


def test_a_dependence_test_that_always_says_yes_is_found_out(monkeypatch):
    monkeypatch.setattr(Dependences, "overlap", lambda *question, **keywords: Verdict(True, "it says so"))
    assert any(compare(seed).faults for seed in range(50))
