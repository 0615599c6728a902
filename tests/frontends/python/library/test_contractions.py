"""`einsum`, `tensordot` and stacked products against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzbench as ez
from tests.frontends.python.reference import assert_same, both

HEAD = "def f(A, B, T, U, v):\n    return "
NORMAL = np.random.default_rng(0).normal
ARGUMENTS = [NORMAL(size=shape) for shape in [(5, 6), (6, 6), (7, 5, 6), (7, 6, 5), 6]]


@pytest.mark.parametrize(
    "expressions",
    [
        "np.einsum('ij,jk->ki', A, B), np.einsum('bij,bjk->bik', T, U), np.einsum('bij,bjk', T, U)",
        "np.einsum('ij,jk,k->i', A, B, v), np.einsum('j,jk,k', v, B, v), np.einsum('bij,jj,j->bi', T, B, v)",
        "np.einsum('bij,kj->k', T, B), np.einsum('ij,jk,l,->ikl', A, B, v, 2.0)",
        "np.tensordot(T, U, ([0, 2], [0, 1])), np.tensordot(T, A), np.dot(A, U), np.inner(A, T)",
        "T @ B, A @ U, T[:, None] @ U[:2], T.transpose(1, 0, 2) @ B, np.linalg.matrix_power(B, len(v) + 5)",
        "A.astype(np.float32) @ B, (A > 0) @ B, B @ np.arange(len(v)), np.einsum('ij,jk', A > 0, B)",
        "np.einsum('ij,jk', A, B[:1]), T @ v, v @ U, A[:, :0] @ B[:0], (9 * A).astype(int) @ (B > 0).T",
    ],
)
def test_values(expressions):
    plain, compiled = both(HEAD + expressions)
    assert_same(compiled(*ARGUMENTS), plain(*ARGUMENTS))


def test_a_contraction_of_three_is_two_products_with_their_gradient():
    def f(t, b, v):
        return np.sum(np.einsum("bij,jk,k->ib", t, b, v) ** 2)

    _, b, t, _, v = ARGUMENTS
    report = ez.explain(f, t, b, v, argnums=1)
    assert report.primal_ir.count("call void @enzbench.matrix_product") == 2
    assert_allclose(ez.grad(f, 1)(t, b, v), 2 * np.einsum("bi,bij,k->jk", t @ b @ v, t, v))
