"""What a branch or a mask skips adds nothing, at any order and in any mode."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzbench as ez
from tests.frontends.python.reference import both
from tests.reference import c_function

# Each is the sum of p·log(p) over the positive p.
ENTROPIES = {
    "where": "return np.sum(np.where(p > 0, p * np.log(p), 0.0))",
    "named first": "logs = np.log(p); terms = p * logs; return np.sum(np.where(p > 0, terms, 0.0))",
    "mask": "terms = p * np.log(p); return np.sum(terms[p > 0])",
    "branch": "terms = p * np.log(p); return sum(terms[i] for i in range(len(p)) if p[i] > 0)",
    "nansum": "terms = p * np.log(p); return np.nansum(terms)",
    "keyword": "return np.sum(p * np.log(p), where=p > 0)",
}


@pytest.mark.parametrize("spelling", ENTROPIES)
def test_a_mask_at_first_and_second_order(spelling):
    gradient, p = ez.grad(both(f"def f(p): {ENTROPIES[spelling]}")[1]), np.array([0.0, 0.25, -1.0, 0.5])
    assert_allclose(gradient(p), [0, 1 + np.log(0.25), 0, 1 + np.log(0.5)])
    for mode in "forward", "reverse":
        assert_allclose(ez.jacobian(gradient, mode=mode)(p), np.diag([0, 4, 0, 2]), err_msg=mode)


@pytest.mark.parametrize(
    "skipped", ["pow(x, 1.5)", "pow(x, 2.5) * x", "x / (x * x)", "x * log(x)", "cbrt(x)"]
)
def test_a_skipped_side_at_third_order(skipped):
    second = ez.grad(
        ez.grad(c_function(f"double f(double x) {{ double y = {skipped}; return x > 0 ? y : x * x * x; }}"))
    )
    assert ez.grad(second)(0.0) == 6
    assert ez.jvp(second, (0.0,), (1.0,)) == (0, 6)


def test_lengths_that_are_read_from_an_array_mask_nothing():
    f = c_function("""
        double f(double *x, double *sizes) {
          long n = sizes[0];
          for (long i = 0; i < n; i++) x[i] = log(x[i]);
          double s = 0;
          for (long i = 0; i < n / 2; i++) s += x[n / 2 + i] * x[i];
          return s;
        }""")
    assert "fcmp" not in ez.explain(f, np.ones(4), np.array([4.0])).shadow_ir


def test_across_calls_and_loops():
    f = c_function("""
        __attribute__((noinline)) double inverse(double x) { return 1 / x; }
        __attribute__((noinline)) double pick(double x, double y) { return x > 0 ? y : x; }
        double f(double x, long n) {
          double s = 0;
          for (long i = 0; i < n; i++) s += log(x * i + x);
          return pick(x, inverse(x)) + pick(x, log(x)) + pick(x, s);
        }""")
    assert ez.grad(f)(0.0, 3) == 3
