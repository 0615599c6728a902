"""Loops are reordered, unrolled and split to suit memory, and give what NumPy gives."""

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.reference import assert_same, both, check

normal = np.random.default_rng(0).normal
ARRAYS = {
    "long rows": normal(size=(5, 6, 7)),
    "short rows": normal(size=(5, 6, 3)),
    "Fortran order": np.asfortranarray(normal(size=(5, 6, 7))),
}


@pytest.mark.parametrize("layout", ARRAYS)
def test_reductions_along_any_axes(layout):
    plain, compiled = both("""
        def f(a):
            sums = np.sum(a, 0), np.sum(a * a, 1), np.sum(a, 2), np.sum(a.T, (0, 2), keepdims=True)
            sums += (a.cumsum(1),)
            return *sums, np.max(a, 1), np.min((a * 9).astype(int), 0), np.var(a, (0, 1)), np.any(a > 1, 1)
    """)
    assert_same(compiled(ARRAYS[layout]), plain(ARRAYS[layout]))


def test_columns_of_float32_are_summed_in_double_precision():
    a = np.full((100_000, 8), 0.1, np.float32)
    total = both("def f(a): return a.sum(axis=0)")[1](a)
    np.testing.assert_allclose(total, a.sum(axis=0, dtype=float), rtol=1e-7)


def test_rows_that_wrap_round_however_short_they_are():
    plain, compiled = both("""
        def f(a):
            twice = np.roll(np.roll(a, 2, 1) * a, -3, 1)[:, 1:] + np.roll(np.roll(a, -1, 1), 1, 0)[:, :-1]
            return twice, np.pad(np.roll(a, 1, 1), ((0, 1), (2, 1)), "wrap"), np.sum(a * np.roll(a, -2, 1))
    """)
    for n in (2, 5, 6, 7, 12):
        a = normal(size=(2, n))
        assert_same(compiled(a), plain(a))


def test_borders_and_padding():
    source = """
        def f(x):
            p = np.pad(np.roll(x, 1), (2, 1), constant_values=(x[0], 3))
            ghosts = np.concatenate((x[-2:], x, [1], x[:1]))
            framed = np.pad(np.outer(x, x), ((1, 0), (2, 1)), constant_values=(4, 5))
            parts = np.concatenate((p[3:] * p[:-3], np.diff(ghosts), framed.ravel()))
            return np.sum(parts * np.cos(np.arange(len(parts))))
    """
    check(source, normal(size=9))
    check(source, normal(size=1), gradient=False)


def test_a_loop_may_keep_or_change_the_length_of_an_array():
    plain, compiled = both("""
        def f(m, n):
            u, c = np.ones(m), np.arange(n) + 1.0
            v = c + 1
            for _ in range(3):
                u, v = u * c + np.sum(v), v * c
            return u, v
    """)
    for lengths in ((1, 5), (5, 1), (5, 5), (1, 0)):
        assert_same(compiled(*lengths), plain(*lengths))


def test_the_gradient_of_a_roll_is_the_opposite_roll():
    f = both("def f(x, c, k): return np.sum(c * (np.roll(x, 1) + np.roll(x, -9) + np.roll(x, k)))")[1]
    for n in (8, 30):
        x, c = normal(size=(2, n))
        assert_same(ez.grad(f)(x, c, 3), sum(np.roll(c, -k) for k in (1, -9, 3)))
