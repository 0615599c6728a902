"""`ez.rounding` against the errors that mpmath measures."""

import math

import mpmath
import numpy as np
import pytest

import enzbench as ez

U = 2.0**-53
rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def precise():
    with mpmath.workprec(300):
        yield


def exactly(x):
    return np.vectorize(lambda number: mpmath.mpf(float(number)), otypes=[object])(x)[()]


def check(f, exact, points, slack):
    """The bound holds at every point, and is within `slack` of the error at one of them."""
    ratios = []
    for args in points:
        bound = ez.rounding(f, *args)
        truth = exact(*(each if isinstance(each, int) else exactly(each) for each in args))
        error = np.sum(np.abs(exactly(bound.value) - truth))
        assert sum(bound.lines.values()) == bound.total
        ratios.append(float(error / bound.total))
    assert 1 / slack < max(ratios) <= 1
    return bound


def worst_line(bound, f):
    return max(bound.lines, key=bound.lines.get) - f.__code__.co_firstlineno


def test_the_shares_are_those_of_the_formula():
    def f(a, b, c):
        product = a * b
        difference = product - c
        return -4 * abs(difference)

    bound, first = ez.rounding(f, 3.0, 5.0, 13.0), f.__code__.co_firstlineno
    assert bound.lines == {first + 1: 4 * 15 * U, first + 2: 4 * 2 * U} and bound.value == -8
    assert "f returns -8.0.\nIts rounding error is at most 7.5e-15" in repr(bound)
    assert f"88% █████████  {first + 1:4}          product = a * b" in repr(bound)


def variance(x):
    mean = np.sum(x) / len(x)
    square = np.sum(x * x) / len(x)
    return square - mean * mean


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_array_code(dtype):
    points = [(rng.normal(100, 1, 10).astype(dtype),) for _ in range(30)]
    assert worst_line(check(variance, variance, points, 10), variance) in (1, 2)


def test_a_loop_over_constants_and_a_helper_in_another_cell():
    helper = ez.compile("import math\ndef bend(t):\n    return 1 - math.cos(t)  # <b>").bend

    def f(step, n):
        t = 0.0
        for _ in range(n):
            t += ez.stop_gradient(step)
        return helper(t)

    def exact(step, n):
        return 1 - mpmath.cos(n * step)

    assert worst_line(check(f, exact, [(step, 1000) for step in rng.uniform(1e-3, 2e-3, 30)], 10), f) == 3
    bound = check(f, exact, [(step, 10) for step in rng.uniform(1e-6, 2e-6, 30)], 20)
    assert worst_line(bound, f) == 4
    page = bound._repr_html_()
    assert "counted in the lines that lead here" in page and "# &lt;b&gt;" in page


def test_c_in_single_precision():
    source = """#include <math.h>
    static float term(float x, int k) { return powf(-x, k) / tgamma(k + 1); }
    float decay(float x, int n) {
        float sum = 0;
        for (int k = 0; k < n; k++)
            sum += term(x, k);
        return sum;
    }"""
    points = [(x, 36) for x in rng.uniform(7, 8, 30).astype(np.float32)]
    bound = check(ez.compile(source, "c").decay, lambda x, n: mpmath.exp(-x), points, 50)
    assert set(bound.lines) == {2, 6} and "no significant digit is safe" in repr(bound)


def test_routines_and_several_results():
    def f(a, b):
        c = a @ a.T
        return np.linalg.solve(c, b)

    def exact(a, b):
        return np.array(list(mpmath.lu_solve((a @ a.T).tolist(), b.tolist())))

    bound = check(f, exact, [(rng.normal(size=(6, 6)), rng.normal(size=6)) for _ in range(10)], 1000)
    assert len(bound.lines) == 2 and "returns 6 numbers" in repr(bound)


def test_a_gradient_has_a_bound_too():
    points = [(rng.normal(100, 1, 5),) for _ in range(20)]
    check(ez.grad(variance), lambda x: 2 * (x - np.sum(x) / 5) / 5, points, 30)


def test_no_bound_and_no_error():
    def f(a, b):
        unused = math.sqrt(a * a - a * a)
        return math.sqrt(a * a - b * b) if b else a if a else unused

    assert ez.rounding(f, 3.0, 0.0).lines == {}
    assert ez.rounding(f, 3.0, 3.0).total == math.inf and "no bound" in ez.rounding(f, 3.0, 3.0)._repr_html_()
    with pytest.raises(ez.SignatureError, match="fastmath=False"):
        ez.rounding(f, 1.0, 1.0, fastmath=True)
    with pytest.raises(ez.SignatureError, match="the limit is 10,000"):
        ez.rounding(lambda x: 3 * x, np.ones(10_001))
