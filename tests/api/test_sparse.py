"""Sparse Jacobians and Hessians, against complex steps of the plain Python."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array

import enzbench as ez
from enzbench.api.sparse import pattern

rng = np.random.default_rng(0)


def slopes(f, x, *args):
    return np.array([np.ravel(f(x + 1e-30j * step, *args)).imag * 1e30 for step in np.eye(len(x))]).T


def check(found, expected, rtol=1e-12):
    assert type(found) is csr_array and found.has_canonical_format
    np.testing.assert_allclose(found.toarray(), expected, rtol=rtol, atol=0)


def upwind(u, neighbour, weight):
    r = u * u
    for i in range(1, len(u) - 1):
        r[i] += u[i - 1] * u[i] if u[i].real > 0 else np.sin(u[i + 1])
        r[i] += weight * u[neighbour[i]]
    return r


def test_it_follows_branches_indices_and_partials_that_were_zero():
    jacobian = ez.jacobian(upwind, sparse=True)
    assert "Call it" in jacobian._repr_mimebundle_()["text/plain"]
    own, u = np.arange(40), rng.normal(size=40)
    assert jacobian(np.zeros(40), own, 0.0).nnz == 40 + 38  # Those that happen to be zero are stored.
    # An entry far below the rounding of its neighbours is found too.
    for args in [
        (u, own, 0.0),
        (-u, own, 1.0),
        (u, own[::-1], 1e-40),
        (u, rng.permutation(40), 2.0),
        (u[:7], own, 1.0),
    ]:
        check(jacobian(*args), slopes(upwind, *args))
    jacobian(u, own, 1.0).indices[:] = 0  # The result is the caller's own.
    check(jacobian(u, own, 1.0), slopes(upwind, u, own, 1.0))
    assert jacobian(u[:0], own, 1.0).shape == (0, 0)
    assert pickle.loads(pickle.dumps(jacobian))(abs(u), own, 0.0).nnz == 78
    assert jacobian(np.ones(100_000), np.arange(100_000), 0.0).nnz == 199_998
    shown = jacobian._repr_mimebundle_()
    assert "100,000 columns in 2 forward lanes" in shown["text/html"] and "image/png" in shown["text/html"]
    assert "\na · · ·" in shown["text/plain"] and "\n· b a · " in shown["text/plain"]


def arrow(x):
    r = x[0] * np.sin(x)
    r[-1] = np.sum(x * x)
    return r


def test_a_long_row_goes_to_reverse_mode_unless_the_mode_is_given():
    x = rng.normal(size=150)
    for mode, lanes in [("auto", (2, 1)), ("forward", (150, 0)), ("reverse", (0, 150))]:
        jacobian = ez.jacobian(arrow, mode=mode, width=2, sparse=True)
        check(jacobian(x), slopes(arrow, x))
        assert (jacobian._colouring.forward.count, jacobian._colouring.reverse.count) == lanes
        assert f"{max(lanes)} " in jacobian._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize("limit", ["MAX_UNIONS", "FREE_STEPS"])
def test_past_a_limit_every_column_gets_a_lane(monkeypatch, limit):
    monkeypatch.setattr(pattern, limit, -(10**12))
    monkeypatch.setattr(pattern, "FIRST_ROOM", 1)
    jacobian, x = (
        ez.jacobian(lambda x: np.cumsum(x[::-1] * np.cumsum(x) * x * np.sin(x) * x), sparse=True),
        rng.uniform(size=9),
    )
    check(jacobian(x), slopes(jacobian.function.origin, x))
    assert "as much as a dense one" in jacobian._repr_mimebundle_()["text/plain"]


def test_products_keep_the_zeros_of_a_matrix_and_solves_keep_columns_apart():
    def f(x, band):
        small = x[:4].reshape(2, 2) + 3 * np.eye(2)
        return np.concatenate([band @ np.tanh(x), np.linalg.solve(small, x[4:10].reshape(2, 3)).ravel()])

    x, band = rng.normal(size=20), np.eye(20) - 2 * np.eye(20, k=3)
    found = ez.jacobian(f, sparse=True)(x, band)
    check(found, slopes(f, x, band), 1e-9)
    assert found.nnz == 20 + 17 + 6 * (4 + 2)


def test_each_of_a_stack_of_decompositions_fills_its_own_block():
    def spreads(x):
        values = np.linalg.eigvalsh(x.reshape(-1, 2, 2))
        return (values[:, 1] - values[:, 0]) ** 2

    x, jacobian = rng.normal(size=40), ez.jacobian(spreads, sparse=True)
    check(jacobian(x), slopes(lambda x: (x[::4] - x[3::4]) ** 2 + 4 * x[2::4] ** 2, x), 1e-9)
    assert jacobian._colouring.forward.count == 3


def test_rules_and_blocks():
    def soft(x):
        return x

    def whole(x):
        return x[0]

    ez.partials(soft)(lambda x: 7.0)
    ez.forward_rule(whole)(lambda args, result, tangents: tangents[0][2])

    def f(x, k):
        return np.array([soft(v) for v in x]), k * x[1]

    (by_x, by_k), (last_by_x, last_by_k) = ez.jacobian(f, (0, 1), sparse=True)(np.ones(3, np.float32), 2.0)
    for found, expected in [
        (by_x, 7 * np.eye(3)),
        (by_k, np.zeros((3, 1))),
        (last_by_x, [[0, 2, 0]]),
        (last_by_k, [[1]]),
    ]:
        check(found, expected)
    check(ez.jacobian(lambda x: whole(x), sparse=True)(np.ones(3)), [[0, 0, 1]])


def test_the_hessian_of_c_with_structs_and_recursion():
    source = """#include <string.h>
    typedef struct { float a, b; } Pair;
    __attribute__((noinline)) float term(Pair p) { return p.a * p.a * p.b; }
    float chain(const float *x, int n) {
        Pair p;
        memcpy(&p, x, sizeof p);
        return term(p) + (n > 2 ? chain(x + 1, n - 1) : 0);
    }"""
    x = rng.uniform(1, 2, 30).astype(np.float32)
    hessian = ez.hessian(ez.compile(source, "c").chain, sparse=True)
    found = hessian(x, 30)
    check(found, np.diag(np.append(2 * x[1:], 0)) + np.diag(2 * x[:-1], 1) + np.diag(2 * x[:-1], -1), 1e-6)
    assert found.dtype == np.float32 and hessian._colouring.forward.count == 3


def test_what_cannot_be_sparse_is_refused():
    with pytest.raises(ez.SignatureError, match="the pattern is found for you"):
        ez.jacobian(arrow, sparse=np.eye(2))
    with pytest.raises(ez.SignatureError, match="needs real numbers"):
        ez.jacobian(lambda x: 1j * x, sparse=True)(np.ones(2))
    jacobian = ez.jacobian(arrow, sparse=True)
    for f in (lambda x: jacobian(x), lambda x: ez.hessian(np.sum, sparse=True)(x)):
        with pytest.raises(ez.CompileError, match="leave out sparse=True"):
            ez.jit(f)(np.ones(2))
