"""Functions that are decorated for Numba are compiled as they stand."""

import math
import pickle

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.reference import X, differences

numba = pytest.importorskip("numba")


@numba.vectorize
def well(r, depth):
    return depth * (1 - math.exp(1 - r)) ** 2 if r < 2.05 else depth


@numba.njit(fastmath=True)
def energy(x, depth=2.0):
    terms = np.zeros(len(x), dtype=numba.float64)
    gaps = numba.typed.List()
    for i in numba.prange(len(x)):
        terms[i] = np.sum(well(np.abs(x[:i] - x[i]), depth))
    for i in range(1, len(x)):
        gaps.append(x[i] - x[i - 1])
    return terms.sum() + max(gaps) * numba.float64(len(gaps))


def by_hand(x, depth=2.0):
    pairs = [well.__wrapped__(abs(a - b), depth) for i, a in enumerate(x) for b in x[:i]]
    return sum(pairs) + np.diff(x).max() * (len(x) - 1)


def close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-7)


def test_njit_and_vectorize_in_both_modes_and_at_second_order():
    gradient = ez.grad(energy)
    close(gradient(X), differences(by_hand, X))
    close(ez.jvp(energy, (X, 2.0), (None, 1.0))[1], by_hand(X, 3.0) - by_hand(X, 2.0))
    close(ez.hessian(energy, "x")(X), differences(gradient, X))
    close(
        np.diag(ez.jacobian(well, "r")(X, 2.0)),
        np.where(X < 2.05, 4 * (1 - np.exp(1 - X)) * np.exp(1 - X), 0),
    )


def test_declared_signatures_convert_as_numba_does():
    @numba.njit("float32(float64, int64)")
    def power(x, n):
        return x**n

    @numba.vectorize(["float32(float32)", "float64(float64)"])
    def third(x):
        return x / 3

    assert ez.value_and_grad(power)(1.5, 2.7) == (power(1.5, 2.7), 3.0)
    assert ez.jit(lambda x: power(n=2, x=x))(0.1) == power(0.1, 2) != 0.1**2
    for x in (X.astype(np.float32), np.arange(3)):
        found = ez.jit(third)(x)
        assert found.dtype == third(x).dtype
        close(found, third(x))
    close(pickle.loads(pickle.dumps(ez.jit(third)))(X), X / 3)


def test_a_jitclass_and_a_rule():
    @numba.njit
    def rough(x):
        return np.floor(x)

    ez.partials(rough)(lambda x: 1.0)

    @numba.experimental.jitclass([("total", numba.float64)])
    class Sum:
        def __init__(self):
            self.total = 0

        def add(self, x):
            self.total += rough(x) * x

    def f(x):
        terms = Sum()
        for item in x:
            terms.add(item)
        return terms.total

    close(ez.grad(f)(X), np.floor(X) + X)


def test_what_cannot_be_honoured_is_refused():
    @numba.njit(locals={"y": numba.float32})
    def rounded(x):
        y = x
        return y  # noqa: RET504

    with pytest.raises(ez.CompileError, match="declares `y` as float32"):
        ez.grad(rounded)(1.0)
