"""Batching and differentiation, in both orders, on generated divergent programs."""

import os

import numpy as np
import pytest

import enzbench as ez
from tests.transforms.batch.programs import programs

ROUNDS = int(os.environ.get("ENZBENCH_FUZZ_ROUNDS", "1"))

WRAPPERS = """
    extern int enzyme_width, enzyme_scalar, enzyme_vector, enzyme_const;
    typedef struct { double lane[3]; } Three;
    Three __enzyme_batch(void *, ...);
    double __enzyme_autodiff(void *, ...);
    double alone(double x, long k, const double *shared) {
        double row[4] = {x, 1, -x, 2};
        return FUNCTION(x, k, shared, row);
    }
    double slope(double x, long k, const double *shared) {
        return __enzyme_autodiff(alone, x, k, enzyme_const, shared);
    }
    double together(const double *x, const long *k, const double *shared) {
        Three r = __enzyme_batch(alone, enzyme_width, 3, enzyme_vector, x[0], x[1], x[2],
                                 enzyme_vector, k[0], k[1], k[2], enzyme_scalar, shared);
        return r.lane[0] + r.lane[1] + r.lane[2];
    }
"""


@pytest.mark.parametrize("seed", range(100, 100 + 2 * ROUNDS))
def test_batches_of_gradients_and_gradients_of_batches(seed):
    source = programs([seed], depth=1 if seed < 102 else 3) + WRAPPERS.replace("FUNCTION", f"f{seed}")
    module = ez.compile(source, lang="c", opt=2 * (seed % 2), checks=seed % 4 == 3)
    rng = np.random.default_rng(seed)
    x, k, shared = rng.normal(size=9), rng.integers(-5, 9, 9), rng.normal(size=4)
    slopes = [ez.jvp(module.alone, (x[i], k[i], shared), (1.0, None, None))[1] for i in range(9)]
    np.testing.assert_allclose(ez.batch(module.slope, (0, 0, None), 4)(x, k, shared), slopes, atol=1e-9)
    np.testing.assert_allclose(ez.grad(module.together)(x[:3], k[:3], shared), slopes[:3], atol=1e-9)


def test_a_side_that_a_lane_does_not_take_adds_nothing_to_its_derivative():
    kinked = """
        #include <math.h>
        double kinked(double x, long k, const double *shared, double *row) {
            for (; k > 0; k--) x = sqrt(x);
            return x > 0 ? log(x) : x * x;
        }"""
    module = ez.compile(kinked + WRAPPERS.replace("FUNCTION", "kinked"), lang="c")
    gradient = ez.grad(module.together)(np.array([-3.0, 0.0, 2.0]), np.array([0, 0, 2]), np.zeros(4))
    np.testing.assert_allclose(gradient, [-6, 0, 1 / 8])
