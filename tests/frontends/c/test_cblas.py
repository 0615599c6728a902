"""CBLAS calls against NumPy: every layout, transpose, side and triangle, with derivatives."""

from itertools import product

import numpy as np
import pytest

import enzbench as ez

ROW, COLUMN, PLAIN, TRANSPOSED, UPPER, LOWER, NON_UNIT, UNIT, LEFT, RIGHT = (
    101, 102, 111, 112, 121, 122, 131, 132, 141, 142
)  # fmt: skip
# Each works on the leading blocks of three 4 × 4 matrices, and on scales that have derivatives too.
SOURCE = """#include <cblas.h>
#include <stdlib.h>
#define N 3
#define A x
#define B (x + 16)
#define C (x + 32)
#define ALPHA x[48]
#define BETA x[49]
void matrices(double *x, int which, int order, int how, int uplo, int diagonal, int side) {
    if (which == 0) cblas_dgemm(order, how, CblasTrans, N, 2, 4, ALPHA, A, 4, B, 4, BETA, C, 4);
    if (which == 1) cblas_dsymm(order, side, uplo, N, 2, ALPHA, A, 4, B, 4, BETA, C, 4);
    if (which == 2) cblas_dsyrk(order, uplo, how, N, 2, ALPHA, A, 4, BETA, C, 4);
    if (which == 3) cblas_dsyr2k(order, uplo, how, N, 2, ALPHA, A, 4, B, 4, BETA, C, 4);
    if (which == 4) cblas_dtrmm(order, side, uplo, how, diagonal, N, 2, ALPHA, A, 4, C, 4);
    if (which == 5) cblas_dtrsm(order, side, uplo, how, diagonal, N, 2, ALPHA, A, 4, C, 4);
}
double vectors(double *x) {
    cblas_dgemv(CblasColMajor, CblasTrans, N, 2, ALPHA, A, 4, B, -2, BETA, C, 3);
    cblas_dsymv(CblasRowMajor, CblasLower, N, ALPHA, A, 4, B, 1, BETA, C, 1);
    cblas_dtrmv(CblasRowMajor, CblasUpper, CblasNoTrans, CblasUnit, N, A, 4, C, 2);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, N, A, 4, C, -1);
    cblas_dger(CblasRowMajor, 2, N, ALPHA, C, 1, B, 2, A, 4);
    cblas_dsyr(CblasColMajor, CblasUpper, N, BETA, C, 1, A, 4);
    cblas_dsyr2(CblasRowMajor, CblasUpper, N, BETA, C, 1, B, 1, A, 4);
    cblas_daxpy(4, ALPHA, A, 1, B, -1);
    cblas_daxpby(4, ALPHA, B, 1, BETA, C, 2);
    cblas_dscal(3, BETA, C, 2);
    cblas_dswap(2, A, 1, C, 1);
    cblas_dcopy(2, C, 1, B, 3);
    cblas_drot(4, B, 1, C, 1, ALPHA, BETA);
    double most = A[cblas_idamax(16, A, 1)];
    return cblas_ddot(16, A, 1, B, -1) + cblas_dnrm2(8, C, 2) * cblas_dasum(16, A, 1) + most;
}
float square(const float *a, int n, int lead, float beta) {
    float *c = malloc(n * n * sizeof *c);
    for (int i = 0; i < n * n; i++) c[i] = a[0] * __builtin_nanf("");
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, lead, a, lead, beta, c, n);
    float total = cblas_sdot(n, c, n + 1, c, n + 1);
    free(c);
    return total;
}
double norm(const double *x, int n) { return cblas_dnrm2(n, x, 1); }
double penalty(const double *x, int n) { double r = cblas_dnrm2(n, x, 1); return r * r; }
"""
rng = np.random.default_rng(0)
x = np.concatenate([(3 * np.eye(4)).ravel(), np.zeros(34)]) + rng.uniform(-1, 1, 50)


@pytest.fixture(scope="module")
def c():
    return ez.compile(SOURCE, "c")


def matrices(x, which, order, how, uplo, diagonal, side):
    x = x.copy()
    a, b, c = (each if order == ROW else each.T for each in x[:48].reshape(3, 4, 4))
    (alpha, beta), n = x[48:], 3 if side == LEFT else 2
    part = np.triu if uplo == UPPER else np.tril

    def op(m):
        return m if how == PLAIN else m.T

    def on_side(m, other):
        return m @ other if side == LEFT else other @ m

    triangle = part(a[:n, :n])
    if which == 0:
        c[:3, :2] = alpha * op(a)[:3] @ b[:2].T + beta * c[:3, :2]
    elif which == 1:
        whole = triangle + triangle.T - np.diag(np.diag(triangle))
        c[:3, :2] = alpha * on_side(whole, b[:3, :2]) + beta * c[:3, :2]
    elif which in (2, 3):
        left, right = op(a)[:3, :2], op(b)[:3, :2]
        square = left @ left.T if which == 2 else left @ right.T + right @ left.T
        c[:3, :3] += part(alpha * square + (beta - 1) * c[:3, :3])
    else:
        if diagonal == UNIT:
            np.fill_diagonal(triangle, 1)
        c[:3, :2] = alpha * on_side(op(triangle) if which == 4 else np.linalg.inv(op(triangle)), c[:3, :2])
    return x


def vectors(x):
    x = x.copy()
    (a, b, c), (alpha, beta) = x[:48].reshape(3, 16), x[48:]
    m = a.reshape(4, 4)[:3, :3]
    c[:4:3] = alpha * m[:2] @ b[4::-2] + beta * c[:4:3]
    c[:3] = alpha * (np.tril(m) + np.tril(m, -1).T) @ b[:3] + beta * c[:3]
    c[:5:2] += np.triu(m, 1) @ c[:5:2]
    c[2::-1] = np.linalg.solve(np.tril(m).T, c[2::-1])
    m[:2] += alpha * np.outer(c[:2], b[:5:2])
    m += beta * np.tril(np.outer(c[:3], c[:3])) + beta * np.triu(
        np.outer(c[:3], b[:3]) + np.outer(b[:3], c[:3])
    )
    b[3::-1] += alpha * a[:4]
    c[:7:2] = alpha * b[:4] + beta * c[:7:2]
    c[:5:2] *= beta
    a[:2], c[:2] = c[:2].copy(), a[:2].copy()
    b[:4:3] = c[:2]
    b[:4], c[:4] = alpha * b[:4] + beta * c[:4], alpha * c[:4] - beta * b[:4]
    norm, total = np.sqrt(c[::2] @ c[::2]), np.sign(a.real) @ a
    return a @ b[::-1] + norm * total + a[np.argmax(abs(a.real))]


def slopes(f, x, *choices):
    """By complex steps, which are exact."""
    return np.array([f(x + 1e-30j * step, *choices).imag * 1e30 for step in np.eye(len(x))]).T


def test_every_form_of_the_routines_on_matrices(c):
    forms = product(
        range(6), (ROW, COLUMN), (PLAIN, TRANSPOSED), (UPPER, LOWER), (NON_UNIT, UNIT), (LEFT, RIGHT)
    )
    tangent, seed = rng.normal(size=(2, 50))
    for choices in forms:
        result, pushed, pulled = x.copy(), tangent.copy(), seed.copy()
        constants = list(map(ez.Const, choices))
        ez.autodiff(ez.Forward, c.matrices, ez.Duplicated(result, pushed), *constants)
        ez.autodiff(ez.Reverse, c.matrices, ez.Duplicated(x.copy(), pulled), *constants)
        jacobian = slopes(matrices, x, *choices)
        expected = matrices(x, *choices), jacobian @ tangent, seed @ jacobian
        np.testing.assert_allclose((result, pushed, pulled), expected, atol=1e-12, err_msg=str(choices))


def test_the_routines_on_vectors_to_second_order(c):
    direction, flat = rng.normal(size=50), np.append(x[:49], 0)
    for point in (x, flat):  # A scale of zero still has its derivative.
        value, gradient = ez.value_and_grad(c.vectors)(point)
        np.testing.assert_allclose([value, *gradient], [vectors(point), *slopes(vectors, point)], atol=1e-10)
    ahead, behind = (slopes(vectors, x + step * direction) for step in (1e-6, -1e-6))
    np.testing.assert_allclose(ez.hvp(c.vectors, x, direction), (ahead - behind) / 2e-6, rtol=1e-5, atol=1e-6)


def test_a_product_is_a_routine_that_is_checked_and_ignores_what_it_scales_by_zero(c):
    a = rng.normal(size=(20, 20)).astype(np.float32)
    diagonal, gradient = np.diag(a @ a), ez.grad(c.square)
    np.testing.assert_allclose(gradient(a, 20, 20, 0), 2 * a.T * (diagonal + diagonal[:, None]), atol=1e-3)
    assert np.isnan(c.square(a, 20, 20, 1)) and c.square(a, 0, 0, 0) == 0
    assert "is one step" in str(ez.explain(c.square, argnums=0, show=["ir"]))
    for function in (c.square, gradient):
        with pytest.raises(IndexError, match=r"line 37: index 418 is out of bounds for `a`, of length 400"):
            function(a, 20, 21, 0)
        with pytest.raises(ValueError, match=r"line 37: BLAS needs a leading dimension"):
            function(a, 20, 19, 0)


def test_a_norm_neither_overflows_nor_spoils_its_square_at_zero(c):
    for scale in (1e-200, 1e200):
        value, gradient = ez.value_and_grad(c.norm)(scale * np.array([3.0, 4.0]), 2)
        np.testing.assert_allclose([value / scale, *gradient], [5, 0.6, 0.8])
    np.testing.assert_array_equal(ez.hessian(c.penalty)(np.zeros(2), 2), 2 * np.eye(2))
