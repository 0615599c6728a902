"""Derivatives where a library function's own branches, guards or infinities could hide them."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import enzbench as ez
from tests.frontends.python.reference import both, differences

IMPORTS = "from scipy import linalg, special\n"


def compiled(expression):
    return both(f"{IMPORTS}def f(x): return {expression}")[1]


def test_sinc_follows_its_series_at_the_peak():
    slope = ez.grad(compiled("np.sinc(x)"))
    assert_allclose(slope(np.float32(4e-4)), -(np.pi**2) * 4e-4 / 3, rtol=1e-5)
    assert ez.grad(ez.grad(slope))(0.0) == 0


def test_a_squared_length_is_a_polynomial_at_zero():
    squares = [
        "np.linalg.norm(x) ** 2",
        "0.5 * (n := np.linalg.norm(x)) * n * 2",
        "np.sum(np.linalg.norm(x.reshape(2, 1), axis=1) ** 2)",
        "linalg.norm(x) ** 2",
        "math.pow(math.hypot(x[0], x[1]), 2)",
        "math.dist(x, (0, 0)) ** 2",
    ]
    f = compiled(" + ".join(f"{10**k} * ({square})" for k, square in enumerate(squares)))
    assert_allclose(ez.hessian(f)(np.zeros(2)), 2 * 111111 * np.eye(2))


def test_a_length_keeps_its_curvature_behind_leading_zeros():
    hessian = ez.hessian(compiled("math.hypot(x[0], x[1], x[2])"))(np.array([0.0, 0.0, 2.0]))
    assert_allclose(hessian, np.diag([0.5, 0.5, 0]))


def test_the_square_of_any_norm_is_flat_at_zero():
    assert_array_equal(ez.grad(compiled("np.linalg.norm(x, 3) ** 2"))(np.zeros(3)), 0)


def test_the_determinant_is_a_polynomial_at_every_rank():
    def cofactors(x):
        a = x.reshape(3, 3)
        return np.cross(a[[1, 2, 0]], a[[2, 0, 1]]).ravel()

    gradient = ez.grad(compiled("np.linalg.det(x.reshape(3, 3))"))
    for a in np.zeros(9), np.outer([1.0, 2, 3], [1, 2, 4]).ravel(), np.arange(9.0), np.eye(9)[5]:
        direction = np.cos(np.arange(9))
        slope, curvature = ez.jvp(gradient, (a,), (direction,))
        assert_allclose(slope, cofactors(a), atol=1e-12)
        assert_allclose(curvature, differences(cofactors, a) @ direction, atol=1e-8)


def test_logsumexp_leaves_out_a_weight_of_zero():
    f = both(f"{IMPORTS}def f(a, b): return special.logsumexp(a, b=b)")[1]
    weights, total = np.array([0.0, 0.4, 0.6]), 0.4 * math.e + 0.6 * math.e**2
    value, (slopes, _) = ez.value_and_grad(f, (0, 1))(np.array([900.0, 1.0, 2.0]), weights)
    assert_allclose([value, *slopes], [math.log(total), *(weights * np.exp([0, 1, 2]) / total)])
    _, (_, by_weights) = ez.value_and_grad(f, (0, 1))(np.array([3.0, 1.0, 2.0]), weights)
    assert_allclose(by_weights, np.exp([3, 1, 2]) / total)


def test_an_impossible_state_adds_nothing():
    f = compiled("special.logsumexp(special.logsumexp(x + np.array([[0, -np.inf], [0, -np.inf]]), 0))")
    x = np.zeros((2, 2))
    slope, curvature = ez.jvp(ez.grad(f), (x,), (np.eye(2),))
    assert_allclose(slope, [[0.5, 0], [0.5, 0]])
    assert_allclose(curvature, [[0.25, 0], [-0.25, 0]])


def test_interp_beside_a_gap():
    f = compiled("np.sum(np.interp([0.5, 2.0], np.arange(4.0), x))")
    value, slopes = ez.value_and_grad(f)(np.array([4.0, 6.0, 7.0, np.nan]))
    assert (value, *slopes) == (12, 0.5, 0.5, 1, 0)


@pytest.mark.parametrize("fuse", [True, False])
def test_a_long_float32_sum_has_an_accurate_slope(fuse):
    f = both("def f(gain, offset, x):\n    y = gain * x + offset\n    return np.sum(y)")[1]
    x = np.full(3_000_000, 0.1, np.float32)
    assert_allclose(ez.grad(f, (0, 1), fuse=fuse)(np.float32(2), np.float32(1), x), (3e5, 3e6), rtol=1e-6)


def test_fsum_is_exact():
    terms = np.array([1e100, 1.0, -1e100, 1e-100, 1e50, -1.0, -1e50])
    value, slopes = ez.value_and_grad(compiled("math.fsum(x)"))(terms)
    assert (value, *slopes) == (1e-100, *[1] * 7)


@pytest.mark.parametrize(
    "call",
    [
        "np.searchsorted(x, 1, side='Right')",
        "np.meshgrid(x, x, indexing='IJ')",
        "np.sort(x, kind='fast')",
        "np.copy(x, 'F')",
        "x.astype(float, 'F')",
        "np.var(x, where=x > 0)",
        "np.max(x, where=x > 0)",
        "np.log(x, where=x > 0)",
    ],
)
def test_an_option_that_is_not_honoured_is_refused(call):
    with pytest.raises(ez.CompileError, match="line 3"):
        compiled(call)(np.ones(3))
