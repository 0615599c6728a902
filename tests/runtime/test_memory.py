"""Memory is given back, whether a call succeeds or fails."""

import gc
import pickle

import numpy as np
import psutil
import pytest

import enzbench as ez

MB = 1 << 20
C = """
#include <stdlib.h>
double f(double *x, long n, long last) {
  double *leaked = malloc(8 * n);
  for (long i = 1; i < n; i++) leaked[i] = x[i] *= x[i - 1];
  return x[last] * leaked[n / 2];
}
"""


def growth(action, times):
    """Of resident memory, after the caches have filled."""
    for _ in range(times // 10):
        action()
    gc.collect()
    before = psutil.Process().memory_info().rss
    for _ in range(times):
        action()
    gc.collect()
    return psutil.Process().memory_info().rss - before


@pytest.fixture
def small_limit():
    limit = ez.memory_limit()
    ez.memory_limit(20 * MB)
    yield
    ez.memory_limit(limit)


def test_memory_is_flat_over_many_gradients():
    gradient, x = ez.value_and_grad(ez.compile(C, "c").f), np.ones(100)
    assert growth(lambda: gradient(x, 100, 99), 100_000) < MB


def test_memory_is_flat_over_returned_arrays():
    twice, x = ez.jit(lambda x: (2 * x, x[0])), np.ones(100)
    assert growth(lambda: (twice(x), ez.jvp(twice, (x,), (x,))), 20_000) < MB


def test_a_failed_call_frees_its_tape_and_shadows():
    gradient, x = ez.grad(ez.compile(C, "c").f), np.ones(10_000)

    def fail():
        with pytest.raises(IndexError):
            gradient(x, len(x), len(x))

    gradient(x, len(x), 0)
    assert growth(fail, 1000) < 2 * MB


def test_rerunning_an_edited_cell_keeps_nothing():
    namespace = {"edits": 0}

    def rerun():
        namespace["edits"] += 1
        namespace["f"] = ez.compile(f"def f(x): return {namespace['edits']} * x[0] * x[1]").f
        assert ez.grad(namespace["f"])(np.ones(2))[0] == namespace["edits"]

    assert growth(rerun, 50) < 5 * MB


def test_the_limit_names_the_tape_slot_and_counts_living_pullbacks(small_limit):
    def spin(state, n):
        for _ in range(n):
            state = np.sin(state)
        return state

    _, kept = ez.vjp(spin, 1.0, 1_500_000)
    with pytest.raises(MemoryError, match=r"(?s)largest tape slot.*state.*checkpoint") as caught:
        ez.vjp(spin, 1.0, 1_500_000)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    expected = kept(1.0)
    del kept
    assert ez.vjp(spin, 1.0, 1_500_000)[1](1.0) == expected
    assert ez.grad(spin, checkpoint=100)(1.0, 3_000_000) > 0
