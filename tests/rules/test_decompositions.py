"""The decompositions against differences of NumPy's, and what happens where their values repeat."""

import warnings

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import enzbench as ez
from tests.rules.test_routines import assert_close, slope


def weighted(x):
    return np.sum(np.sin(np.ravel(x) + np.arange(x.size)))


def decompose(a):
    k = min(a.shape)
    (w, v), (u, s, vh), (q, r) = np.linalg.eigh(a[:k, :k]), np.linalg.svd(a, False), np.linalg.qr(a)
    return weighted(v * v * w) + weighted((u * s) @ vh**3) + weighted(q * q @ r + np.linalg.pinv(a).T)


def sample(shape):
    return np.random.default_rng(1).normal(size=(3, *shape))


def test_every_mode_for_tall_square_and_wide_matrices():
    gradient = ez.grad(decompose)
    for shape in (7, 5), (5, 5), (5, 7):
        a, *directions = sample(shape)
        found, pushed = ez.jvp(gradient, (a,), (np.array(directions),), width=2)
        for v, curvature in zip(directions, pushed, strict=True):
            assert_close(np.vdot(found, v), slope(decompose, a, v, h=1e-5))
            along = slope(lambda a: slope(decompose, a, directions[0], h=1e-4), a, v, h=1e-4)  # noqa: B023
            assert_close(np.vdot(curvature, directions[0]), along, 1e-5)


def test_reverse_over_reverse_in_single_precision():
    def f(a):
        u, s, vh = np.linalg.svd(a, full_matrices=False)
        return np.sum((u * np.sqrt(s)) @ vh)

    def along(a, v):
        return np.sum(ez.grad(f)(a) * v)

    a, v, w = sample((6, 5))
    found = ez.grad(along)(a.astype(np.float32), v.astype(np.float32))
    assert found.dtype == np.float32
    assert_close(np.vdot(found, w), slope(lambda a: slope(f, a, v, h=1e-3), a, w, h=1e-3), 1e-3)


def spectral(a, which):
    if which < 2:
        w = np.linalg.eigvalsh(a)
        return np.sum(np.log(w)) if which else w[0]
    if which < 4:
        v = np.linalg.eigh(a)[1]
        return v[0, 0] * v[1, 0] if which == 2 else np.sum(v[0, :2] * v[1, :2])
    w, v = np.linalg.eigh(a)
    return w[2] * v[0, 2] ** 2 if which == 4 else ((v * np.sqrt(w)) @ v.T)[0, 1]


def test_repeated_eigenvalues():
    direction = sample((3, 3))[0]
    turn = np.linalg.qr(direction)[0]
    a = turn @ np.diag([2.0, 2.0, 5.0]) @ turn.T
    for which in 1, 3, 4:  # A sum, the projection on both tied vectors, and the pair that is not tied.
        expected = slope(spectral, a, direction, which)
        assert_close(np.vdot(ez.grad(spectral)(a, which), direction), expected)
        with pytest.warns(ez.EnzymeWarning, match="eigenvalues repeat"):
            assert_close(ez.jvp(spectral, (a, which), (direction, None))[1], expected)
    for which, at in (0, a), (2, a), (5, a), (5, np.eye(3)):
        with pytest.raises(ez.NoDerivativeError, match=r"eigenvalues repeat(.|\n)*np.linalg.eig"):
            ez.grad(spectral)(at, which)
    with pytest.warns(ez.EnzymeWarning, match="NaN"):
        assert np.isnan(ez.jvp(spectral, (a, 5), (direction, None))[1])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ez.jvp(spectral, (a + np.diag([1.0, 0, 0]), 0), (direction, None))
        with pytest.raises(ez.EnzymeWarning, match="treats them alike"):
            ez.jvp(spectral, (a, 0), (direction, None))


def subspaces(a, which):
    u, _, vh = np.linalg.svd(a)
    k = len(vh)
    if which == 0:
        return weighted(u[:, :k] @ vh) + weighted(u[:, k:] @ u[:, k:].T) + weighted(np.linalg.pinv(a))
    return u[0, -1] if which == 1 else vh[0, 0] * vh[0, 1]


def test_what_is_the_same_in_every_basis_has_a_derivative():
    a, v, _ = sample((7, 5))
    for at in a, np.eye(7, 5):
        assert_close(np.vdot(ez.grad(subspaces)(at, 0), v), slope(subspaces, at, v, 0))
    with pytest.raises(ez.NoDerivativeError, match="full_matrices=False"):
        ez.grad(subspaces)(a, 1)
    with pytest.raises(ez.NoDerivativeError, match="singular values repeat"):
        ez.grad(subspaces)(np.eye(7, 5), 2)
    # One more row than columns leaves one vector, which is then unique.
    assert_close(np.vdot(ez.grad(subspaces)(a[:6], 1), v[:6]), slope(subspaces, a[:6], v[:6], 1))
    with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
        ez.grad(subspaces)(a * np.inf, 0)


def test_a_pseudo_inverse_below_full_rank():
    def f(a, cutoff):
        return weighted(np.linalg.pinv(a, cutoff))

    a, v, _ = sample((6, 5))
    for at, cutoff in (a[:, :2] @ a[:2], 1e-2), (a, 0.4):
        assert np.linalg.matrix_rank(at, rtol=cutoff) < 5
        assert_close(np.vdot(ez.grad(f)(at, cutoff), v), slope(f, at, v, cutoff))


def test_the_exponential_at_any_norm():
    def f(a):
        return scipy.linalg.expm(a)

    a, v, _ = sample((5, 5))
    for at in 0 * a, a / 2, 9 * a:
        for found, expected in zip(ez.jvp(f, (at,), (v,)), scipy.linalg.expm_frechet(at, v), strict=True):
            assert_allclose(found, expected, rtol=0, atol=1e-12 * np.abs(expected).max())


def test_the_report_has_the_rule_of_the_part_that_is_used():
    def f(a):
        return np.linalg.eigvalsh(a)[-1]

    (line,) = (line for line in str(ez.explain(f)).splitlines() if line.startswith("matrix rule"))
    assert "is T += eigenvectors·diag(eigenvalues′); eigenvalues′ = 0; symmetric′ += T·eigenvectorsᵀ." in line
