"""Eigen as it comes, with fixed and run-time sizes."""

from pathlib import Path

import numpy as np
import pytest

import enzbench as ez

EIGEN = Path("/usr/include/eigen3")
SOURCE = """#include <Eigen/Core>
using namespace Eigen;
double f(const double *x, int n, int m) {
    Map<const MatrixXd> a(x, n, n);
    MatrixXd square = a * Map<const MatrixXd>(x, m, n);
    Matrix2d corner = square.topLeftCorner<2, 2>();
    return square.squaredNorm() + (corner * corner).trace();
}"""


@pytest.mark.skipif(not EIGEN.exists(), reason="needs Debian's libeigen3-dev")
def test_a_product_is_a_routine_and_a_mistake_names_the_line_of_the_cell():
    def plain(x):
        square = x @ x
        return np.sum(square**2) + np.trace(square[:2, :2] @ square[:2, :2])

    gradient, rng = ez.grad(ez.compile(SOURCE, "cpp", include=EIGEN).f), np.random.default_rng(0)
    for n in (3, 30):  # Eigen multiplies small matrices by loops of its own.
        x, direction = rng.normal(size=(2, n, n))
        assert np.sum(gradient(x, n, n) * direction) == pytest.approx(
            plain(x + 1e-30j * direction).imag * 1e30
        )
    assert "matrix_product" in {op.code for op in walk(gradient.function.stages().module)}
    with pytest.raises(AssertionError, match=r"line 5: .*invalid matrix product"):
        gradient(x, 30, 29)
    with pytest.raises(IndexError, match="line 5"):
        gradient(x, 31, 31)


def walk(module):
    return (op for function in module.functions.values() for op in function.body.walk())
