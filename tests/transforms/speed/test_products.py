"""A matrix product that is spelled as loops becomes a routine, where nobody could tell."""

import numpy as np
import pytest

import enzbench as ez
from tests.transforms.speed.comparison import recording_passes

RANDOM = np.random.default_rng(0)
A, B, BIAS = RANDOM.normal(size=(19, 17)), RANDOM.normal(size=(17, 21)), RANDOM.normal(size=21)


def inner_first(a, b):
    total = 0.0
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            s = 0.0
            for k in range(b.shape[0]):
                s += a[i, k] * b[k, j]
            total += s * s
    return total


def in_place(a, b):
    c = np.zeros((a.shape[0], b.shape[1]), a.dtype)
    for k in range(b.shape[0]):
        for i in range(a.shape[0]):
            for j in range(b.shape[1]):
                c[i, j] -= b[k, j] * a[i, k]
    return c


def cleared_first(a, b):
    c = np.empty((a.shape[0], b.shape[1]), a.dtype)
    for j in range(b.shape[1]):
        for i in range(a.shape[0]):
            c[i, j] = 0.0
            for k in range(b.shape[0] - 1, -1, -1):
                c[i, j] -= a[i, k] * b[k, j]
    return c


def layer(a, b, bias):
    out = np.empty((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            s = bias[j]
            for k in range(b.shape[0]):
                s += a[i, k] * b[k, j]
            out[i, j] = s
    return out


def fires(f, *arguments):
    with recording_passes() as fired:
        ez.vjp(f, *arguments)
    return "recognise a product" in fired


@pytest.mark.parametrize("fastmath", [False, True])
def test_every_mode_agrees_with_numpy(fastmath):
    f = ez.jit(inner_first, fastmath=fastmath)
    assert fires(f, A, B)
    both = ez.value_and_grad(f, (0, 1))
    for m, k, n in [(19, 17, 21), (16, 16, 16), (3, 3, 3), (19, 0, 21), (0, 17, 21)]:
        a, b = A[:m, :k].copy(), B[:k, :n].copy()
        value, (by_a, by_b) = both(a, b)
        assert value == (pytest.approx(inner_first(a, b)) if fastmath else inner_first(a, b))
        np.testing.assert_allclose(by_a, 2 * a @ b @ b.T, atol=1e-11)
        np.testing.assert_allclose(by_b, 2 * a.T @ a @ b, atol=1e-11)
    directions = RANDOM.normal(size=(3, *A.shape))
    slopes = ez.jvp(f, (A, B), (directions, None), width=3)[1]
    np.testing.assert_allclose(slopes, np.sum(directions * (2 * A @ B @ B.T), axis=(1, 2)))
    curvature = ez.jvp(ez.grad(f), (A, B), (directions[0], None))[1]
    np.testing.assert_allclose(curvature, 2 * directions[0] @ B @ B.T, atol=1e-11)


@pytest.mark.parametrize(("f", "dtype"), [(in_place, "f8"), (in_place, "f4"), (cleared_first, "f8")])
def test_sums_in_memory_keep_their_bits(f, dtype):
    a, b, seed = (each.astype(dtype) for each in (A, B, A @ B))
    assert fires(f, a, b)
    value, pullback = ez.vjp(f, a, b)
    np.testing.assert_array_equal(value, f(a, b))
    for got, expected in zip(pullback(seed), (-seed @ b.T, -a.T @ seed), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e4 * np.finfo(dtype).eps)


def test_a_sum_may_start_from_a_bias():
    assert fires(layer, A, B, BIAS)
    value, pullback = ez.vjp(layer, A, B, BIAS)
    np.testing.assert_array_equal(value, layer(A, B, BIAS))
    np.testing.assert_allclose(pullback(value)[2], value.sum(axis=0))


def c_nest(count="n", after=""):
    source = f"""double f(double *x, long n) {{ double t = 0;
      for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) {{
        double s = 0; for (long k = 0; k < {count}; k++) s += x[i * n + k] * x[k * n + j];
        t += s * s; {after} }}
      return t; }}"""
    return ez.compile(source, lang="c").f


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, True),
        ({"after": "x[j] = 0.1 * s;"}, False),
        ({"after": "if (t > 1e3) return t;"}, False),
        ({"count": "j"}, False),
        ({"count": "3"}, False),
    ],
)
def test_near_misses_stay_loops(change, expected):
    assert fires(c_nest(**change), A.ravel(), 17) == expected


def test_an_index_out_of_bounds_raises_as_it_does_in_the_plain_call():
    messages = []
    for f in ez.jit(inner_first), ez.grad(inner_first):
        with pytest.raises(IndexError) as caught:
            f(A[:, :16].copy(), B)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]
