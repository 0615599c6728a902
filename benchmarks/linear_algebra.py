"""Gradients of products, solves and decompositions, against the same formulas in NumPy and SciPy."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For the formulas too. It is read when NumPy is imported.

from functools import partial

import numpy as np
from race import best_times
from scipy.linalg import cholesky, lu_factor, lu_solve, solve_triangular

import enzbench as ez


def product(a, b):
    return np.sum((a @ b) ** 2)


def contraction(a, b):
    return np.sum(np.einsum("ij,jk->ik", a, b) ** 2)


def product_formula(a, b):
    return 2 * (a @ b) @ b.T


def solve(a, b):
    return np.sum(np.linalg.solve(a, b[0]) ** 2)


def solve_formula(a, b):
    factors = lu_factor(a)
    y = lu_solve(factors, b[0])
    return np.outer(lu_solve(factors, -2 * y, trans=1), y)


def factor(a, b):
    return np.sum(np.linalg.cholesky(a) * b)


def factor_formula(a, b):
    low = cholesky(a, lower=True)
    half = np.tril(low.T @ b)
    np.fill_diagonal(half, half.diagonal() / 2)
    inverse = partial(solve_triangular, low, lower=True, trans=1)
    whole = inverse(inverse(half).T)
    return np.tril(whole + whole.T) - np.diag(whole.diagonal())


def logarithm(a, b):
    return np.linalg.slogdet(a)[1]


def logarithm_formula(a, b):
    return np.linalg.inv(a).T


def spectrum(a, b):
    return np.linalg.eigvalsh(a) @ b[0]


def spectrum_formula(a, b):
    vectors = np.linalg.eigh(a)[1]
    whole = (vectors * b[0]) @ vectors.T
    return 2 * np.tril(whole) - np.diag(whole.diagonal())


def nuclear(a, b):
    return np.sum(np.linalg.svd(a, compute_uv=False))


def nuclear_formula(a, b):
    u, _, vh = np.linalg.svd(a)
    return u @ vh


PAIRS = [
    (product, product_formula),
    (contraction, product_formula),
    (solve, solve_formula),
    (factor, factor_formula),
    (logarithm, logarithm_formula),
    (spectrum, spectrum_formula),
    (nuclear, nuclear_formula),
]


def main():
    for f, formula in PAIRS:
        ratios = []
        for n in 3, 30, 300:
            a, b = np.random.default_rng(0).normal(size=(2, n, n))
            a = a @ a.T / n + np.eye(n)
            calls = {"enzbench": partial(ez.grad(f), a, b), "formula": partial(formula, a, b)}
            np.testing.assert_allclose(calls["enzbench"](), calls["formula"](), atol=1e-9)
            times = best_times(calls.items())
            ratios.append(f"n = {n}: {times['formula'] / times['enzbench']:5.2f}")
        print(f"{f.__name__:12} formula / enzbench   {'   '.join(ratios)}")


if __name__ == "__main__":
    main()
