import numpy as np
import pytest

import enzbench as ez
from enzbench.backend import outline


@pytest.fixture(autouse=True)
def every_function_is_long(monkeypatch):
    monkeypatch.setattr(outline, "MOST_LOOPS", 0)


def overlapping(x, k):
    y = np.sin(x) / np.sum(x * x)
    later, chosen = y[1:], y if x[0] > 0 else x.copy()
    for i in range(len(later)):  # Two pointers into one block.
        later[i] += y[i] * 0.5
    for i in range(len(later)):  # One that may be either of two blocks.
        later[i] += chosen[i] * x[i]
    total = 0.0
    for i in range(len(x)):
        total += y[k[i]] * x[i]
    return total


def test_loops_in_functions_of_their_own_mean_the_same():
    x, k = np.linspace(0.1, 1, 70), np.arange(70)[::-1].copy()
    f = ez.jit(overlapping)
    value, gradient = ez.value_and_grad(f)(x, k)
    slopes = [(overlapping(x + h, k) - overlapping(x - h, k)) / 2e-6 for h in 1e-6 * np.eye(70)]
    assert value == pytest.approx(overlapping(x, k)) == f(x, k)
    assert gradient == pytest.approx(slopes, rel=1e-5, abs=1e-7)
    assert ".loop" in f.call((x, k)).callee.primal.library.optimised
    k[5] = 70
    with pytest.raises(IndexError, match=r"total \+= y\[k\[i\]\]"):
        f(x, k)
