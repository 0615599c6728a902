"""A program that is compiled for the layouts of its arguments must never run on others."""

import itertools

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.reference import assert_same, both

normal = np.random.default_rng(0).normal


def test_each_call_broadcasts_as_numpy_does_whatever_came_before():
    plain, compiled = both("def f(x, y): return (x[1:] + 1) * y[:-1]")
    for m, n in [*itertools.product((9, 2, 1, 0), repeat=2), (9, 9), (3, 3), (2, 3), (9, 10)]:
        x, y = normal(size=m), normal(size=n)
        try:
            expected = plain(x, y)
        except ValueError:
            with pytest.raises(ValueError, match="cannot be broadcast"):
                compiled(x, y)
        else:
            assert_same(compiled(x, y), expected)


def test_gradients_for_short_rows_stretched_axes_and_any_order_in_memory():
    gradient = ez.grad(both("def f(x, y): return np.sum(x * y)")[1])
    y = normal(size=(9, 3))
    wide = normal(size=(9, 6))
    for x in (y, y[:1], y[:, :1].copy(), np.asfortranarray(y), wide[:, :3], wide[:, ::2], y):
        stretched = tuple(axis for axis in range(2) if x.shape[axis] == 1)
        assert_same(gradient(x, y), y.sum(stretched, keepdims=True))
    assert_same(gradient(wide, wide), wide)


WEIGHTS = np.ones(9)


def weighted(x):
    return np.sum(ez.grad(lambda z: np.sum(z * z * WEIGHTS))(x))


def test_a_global_may_change_its_layout(monkeypatch):
    compiled, x = ez.jit(weighted), normal(size=9)
    for weights in (normal(size=9), normal(size=1), normal(size=9)):
        monkeypatch.setitem(globals(), "WEIGHTS", weights)
        assert compiled(x) == pytest.approx(np.sum(2 * x * weights))


def test_new_lengths_seldom_need_a_new_program():
    def programs(source, lengths):
        compiled = both(source)[1]
        return len({compiled.call([np.ones(n), np.ones(n)]).callee for n in lengths})

    assert programs("def f(x, y): return x[0] * y[0]", (1, 3, 100)) == 1
    assert programs("def f(x, y): return x * y", (8, 100, 1000)) == 1
