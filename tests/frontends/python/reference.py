"""Compares compiled Python with CPython, and its gradient with finite differences."""

import textwrap

import numpy as np

import enzbench as ez

PRELUDE = "import functools, itertools, math, operator; import numpy as np, enzbench as ez\n"
X = np.array([0.7, -1.3, 0.4, 2.1, -0.6, 1.5])


def both(source, **options):
    """The function `f` of a source, as CPython runs it and compiled."""
    source = PRELUDE + textwrap.dedent(source)
    plain = {}
    exec(source, plain)
    return plain["f"], ez.compile(source, **options).f


def assert_same(got, expected, rtol=1e-11):
    if isinstance(expected, tuple):
        assert len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            assert_same(*pair, rtol)
        return
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.shape, got.dtype.kind) == (expected.shape, expected.dtype.kind)
    assert got.dtype == expected.dtype or not got.shape
    np.testing.assert_allclose(got, expected, rtol=1e-5 if expected.dtype == np.float32 else rtol, atol=1e-13)


def weighted(result):
    parts = result if isinstance(result, tuple) else (result,)
    flat = np.concatenate([np.ravel(part) for part in parts]).astype(float)
    return flat @ np.cos(np.arange(len(flat)))


def differences(function, x, h=1e-4):
    """Central differences of the fourth order."""

    def slope(step):
        at = [np.asarray(function(x + k * step), float) for k in (-2, -1, 1, 2)]
        return (at[0] - 8 * at[1] + 8 * at[2] - at[3]) / (12 * h)

    return np.stack([slope(h * unit) for unit in np.eye(len(x))], -1)


def check(source, x=X, gradient=True, **options):
    plain, compiled = both(source, **options)
    ours, theirs = x.copy(), x.copy()
    assert_same(compiled(ours), plain(theirs))
    assert_same(ours, theirs)
    if gradient:
        np.testing.assert_allclose(ez.grad(compiled)(x), differences(plain, x), rtol=1e-6, atol=1e-7)
