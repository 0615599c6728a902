"""Products and solves against NumPy, in every mode, at sizes on both sides of the call of BLAS."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import enzbench as ez

SIZES = (0, 1, 3, 23)


def products(x, c):
    n = len(c)
    a, b, v = x[: n * n].reshape(n, n), x[n * n : 2 * n * n].reshape(n, n), x[2 * n * n :]
    mixed = a.T @ np.tanh(b) @ c + a @ a
    strided = a[::-1, ::2] @ b[: (n + 1) // 2, ::-1] + np.broadcast_to(v, (n, n)) @ b.T
    return np.sum(np.sin(mixed + strided) * c) + np.sum(np.sin(a @ v[::-1] + v @ b))


def factors(x, c):
    n = len(c)
    a, b, v = x[: n * n].reshape(n, n) + c, x[n * n : 2 * n * n].reshape(n, n), x[2 * n * n :]
    low = np.linalg.cholesky(b + 4 * np.eye(n))
    total = np.sum(np.sin(np.linalg.solve(a, b.T)) * c) + np.sum(np.linalg.solve(a.T, v) ** 2)
    total += np.sum(np.sin(scipy.linalg.solve_triangular(low + np.triu(a, 1), b[:, :2], lower=True)))
    total += np.sum(scipy.linalg.solve_triangular(b[::-1] + 4 * np.eye(n), v) ** 2)
    return total + np.sum(low * c) + np.linalg.slogdet(a)[1]


def arguments(n, dtype=float):
    """`c` is far from singular, but only with pivoting."""
    normal = np.random.default_rng(n).normal
    x, c = normal(size=2 * n * n + n) / (2 * n + 2), normal(size=(n, n)) / (n + 1) + 3 * np.eye(n)[::-1]
    return x.astype(dtype), c.astype(dtype), normal(size=(3, len(x))).astype(dtype)


def slope(f, x, v, *rest, h=1e-4, part=()):
    at = [f(x + k * h * v, *rest)[part] for k in (-2, -1, 1, 2)]
    return (at[0] - 8 * at[1] + 8 * at[2] - at[3]) / (12 * h)


def assert_close(got, expected, tolerance=1e-7):
    assert_allclose(got, expected, rtol=0, atol=tolerance * (1 + np.max(np.abs(expected), initial=0)))


@pytest.mark.parametrize("f", [products, factors])
def test_every_mode_and_width(f):
    for n in SIZES:
        x, c, directions = arguments(n)
        slopes = [slope(f, x, v, c) for v in directions]
        value, gradient = ez.value_and_grad(f)(x, c)
        assert_close(value, f(x, c), 1e-12)
        assert_close(directions @ gradient, slopes)
        assert_close(ez.jvp(f, (x, c), (directions, None), width=3)[1], slopes)


def test_forward_over_reverse():
    for n in SIZES[2:]:
        x, c, (v, *_) = arguments(n)
        assert_close(ez.hvp(products, x, v, c), slope(ez.value_and_grad(products), x, v, c, part=1))


def test_reverse_over_reverse():
    both = ez.value_and_grad(factors)

    def along(x, c, v):
        return both(x, c)[1] @ v

    for n in SIZES[2:]:
        x, c, (v, *_) = arguments(n)
        assert_close(ez.grad(along)(x, c, v), slope(both, x, v, c, part=1))


def chain(x, c):
    n = len(c)
    a, v = x[: n * n].reshape(n, n), x[2 * n * n :].copy()
    work = a.copy()
    for _ in range(5):
        v[:] = np.tanh(work @ v) + np.linalg.solve(work + c, v)
        work[:] = work @ a + 0.1
    return np.sum(v * v)


def terms(x, c):
    n, total = len(c), 0.0
    a = x[: n * n].reshape(n, n)
    for i in range(n):
        total += np.sum(np.linalg.solve(a + c, np.sin(a @ c[i])) ** 2)
    return total


@pytest.mark.parametrize(
    ("f", "options"),
    [
        (chain, {}),
        (chain, {"checkpoint": 2}),
        (chain, {"atomic": True}),
        (terms, {}),
        (terms, {"fuse": False}),
    ],
)
def test_matrices_that_change_or_go_away(f, options):
    for n in SIZES[2:]:
        x, c, directions = arguments(n)
        assert_close(directions @ ez.grad(f, **options)(x, c), [slope(f, x, v, c) for v in directions])


def test_a_second_derivative_passes_through_the_copies():
    x, c, (v, *_) = arguments(13)
    assert_close(ez.hvp(chain, x, v, c), slope(ez.grad(chain), x, v, c))


def test_a_pullback_outlives_changes_to_the_arguments_and_runs_twice():
    x, c, (v, *_) = arguments(12)
    expected = slope(chain, x, v, c)
    _, pullback = ez.vjp(chain, x, c)
    x[:], c[:] = 0, 0
    assert_close([pullback(1.0)[0] @ v, pullback(2.0)[0] @ v], [expected, 2 * expected])


def test_a_batch_of_gradients():
    for n in SIZES[2:]:
        x, c, directions = arguments(n)
        points = x + directions / 100
        gradients = ez.batch(ez.grad(terms), in_axes=(0, None), width=2)(points, c)
        assert_close(gradients @ directions[0], [slope(terms, point, directions[0], c) for point in points])


def test_single_precision():
    def f(a, b):
        return np.sum(np.linalg.inv(a) @ np.linalg.cholesky(b)) + np.linalg.slogdet(a)[1]

    for n in SIZES[2:]:
        _, c, _ = arguments(n)
        a, b, v = c.astype(np.float32), (c @ c.T).astype(np.float32), np.cos(c * 9)
        value, (by_a, by_b) = ez.value_and_grad(f, (0, 1))(a, b)
        assert by_a.dtype == by_b.dtype == np.float32
        assert_close(value, f(a, b), 1e-5)
        assert_close(np.vdot(by_a, v), slope(f, c, v, c @ c.T), 1e-4)
        assert_close(np.vdot(by_b, v), slope(lambda b, c: f(c, b), c @ c.T, v, c), 1e-4)


def test_a_strong_zero_beats_a_missing_row():
    def f(w, data, known):
        return np.sum(np.where(known, data @ w, 0.0))

    data = np.cos(np.arange(200.0)).reshape(20, 10)
    data[3] = np.nan
    known = np.arange(20) != 3
    assert_close(ez.grad(f, strong_zero=True)(np.ones(10), data, known), data[known].sum(0))


def test_failures_are_numpys():
    def f(a, which):
        return np.sum(np.linalg.cholesky(a)) if which else np.sum(np.linalg.inv(a))

    for n in SIZES[2:]:
        for which, message in (0, "Singular"), (1, "positive definite"):
            with pytest.raises(np.linalg.LinAlgError, match=message):
                ez.grad(f)(np.ones((n, n)), which)
    with pytest.raises(np.linalg.LinAlgError, match="not square"):
        ez.grad(f)(np.ones((2, 3)), 0)


def test_the_determinant_of_a_larger_matrix_at_any_rank():
    def f(a):
        return np.linalg.det(a)

    _, c, _ = arguments(6)
    v = np.cos(c * 9)
    for rank in 6, 5, 4:
        a = c[:, :rank] @ c[:rank] / 9
        value, gradient = ez.value_and_grad(f)(a)
        assert_close(value, f(a), 1e-12)
        assert_close(np.vdot(gradient, v), slope(f, a, v))
        assert_close(np.vdot(ez.hvp(f, a, v), v), slope(lambda a: slope(f, a, v, h=0.01), a, v, h=0.01), 1e-6)


def test_the_gradient_of_a_singular_determinant_needs_no_cubic_tape():
    def f(a):
        return np.linalg.det(a)

    n = 60
    a = np.eye(n) + np.eye(n, k=1)
    a[7] = 0
    cofactors = [np.linalg.det(np.vstack([a[:7], unit, a[8:]])) for unit in np.eye(n)]
    value, gradient = ez.value_and_grad(f)(a)
    assert value == 0
    assert_close(gradient, np.outer(np.eye(n)[7], cofactors), 1e-12)
    assert ez.explain(f, a).tape.bytes < 3 * a.nbytes


def test_the_report_says_what_each_rule_keeps():
    def f(a, b, fixed):
        y = np.linalg.solve(a, b)
        z = fixed @ y
        y[0] = 0.0
        return np.sum(z * z)

    n = 40
    report = ez.explain(f, np.eye(n) + 0.01, np.ones(n), np.ones((n, n)), argnums=0)
    text = str(report)
    assert "y′ += fixedᵀ·z′. It keeps fixed where it is." in text
    assert "y′ = a⁻ᵀ·y′; a′ −= y′·yᵀ. It keeps a copy of y; a where it is" in text
    assert report.tape.bytes == 8 * (n * n + 5 * n)  # The factors; pivots, a copy of y, z and two shadows.


def test_a_function_that_is_given_constant_and_active_matrices_in_reverse_lanes():
    def apply(a, v, depth):
        return np.tanh(a @ (apply(a, v, depth - 1) if depth else v))

    def f(x, c):
        n = len(c)
        a, v = x[: n * n].reshape(n, n), x[2 * n * n :]
        return (apply(a, c[0], 1) + np.linalg.solve(c, apply(c, v, 2)))[:3]

    x, c, (v, *_) = arguments(14)
    original, expected = c.copy(), slope(f, x, v, c)
    assert_close(ez.jacobian(f, mode="reverse", width=3)(x, c) @ v, expected)
    assert_close(ez.jvp(f, (x, c), (v, None))[1], expected)
    assert_close(c, original, 0)


def test_scipy_is_loaded_in_part_and_left_as_it_was():
    script = """
import sys, numpy as np, enzbench as ez
from enzbench.backend.routines import scipy_blas
assert "scipy" not in sys.modules and "numpy.random" not in sys.modules
def threads(): return scipy_blas.has_own_threads() and scipy_blas._blas()[scipy_blas.GET_THREADS]()
before = threads()
assert ez.compile("def f(a): return (a @ a)[0, 0]").f(np.ones((99, 99))) == 99
assert threads() == before and "scipy.linalg" not in sys.modules
import scipy.linalg
assert scipy.linalg.cython_blas.__pyx_capi__ and scipy.linalg.det(np.eye(2)) == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
