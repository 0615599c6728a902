"""Whole programs, model-written in the style of each field without a look at what compiles, run unchanged."""

import dataclasses
import importlib
from pathlib import Path

import numpy as np
import pytest

import enzbench as ez

PROGRAMS = Path(__file__).parent / "programs"
EIGEN = Path("/usr/include/eigen3")
STEP = 1e-6


def leaves(tree):
    if dataclasses.is_dataclass(tree):
        tree = vars(tree)
    if isinstance(tree, dict | tuple | list):
        return [leaf for item in (tree.values() if isinstance(tree, dict) else tree) for leaf in leaves(item)]
    return [tree]


def moved(tree, steps):
    """Each leaf takes the next of the steps."""
    if dataclasses.is_dataclass(tree):
        return type(tree)(**moved(vars(tree), steps))
    if isinstance(tree, dict):
        return {key: moved(item, steps) for key, item in tree.items()}
    if isinstance(tree, tuple | list):
        return type(tree)(moved(item, steps) for item in tree)
    return tree + next(steps)


def assert_gradient_fits(f, first, *rest):
    value, gradient = ez.value_and_grad(f)(first, *rest)
    assert value == pytest.approx(f(first, *rest), rel=1e-10)
    assert type(gradient) is type(first)
    random = np.random.default_rng(0)
    for _ in range(3):
        direction = [random.normal(size=np.shape(leaf)) for leaf in leaves(first)]
        up, down = (f(moved(first, (h * each for each in direction)), *rest) for h in (STEP, -STEP))
        slope = sum(np.sum(a * b) for a, b in zip(leaves(gradient), direction, strict=True))
        assert slope == pytest.approx((up - down) / (2 * STEP), rel=1e-5)


@pytest.mark.parametrize("name", sorted(path.stem for path in PROGRAMS.glob("*.py")))
def test_the_gradient_fits_differences_of_the_interpreter(name):
    f, arguments = importlib.import_module(f"tests.models.programs.{name}").problem()
    assert_gradient_fits(f, *arguments)


@pytest.mark.skipif(not EIGEN.exists(), reason="needs Debian's libeigen3-dev")
def test_a_rigid_body_in_eigen():
    loss = ez.compile((PROGRAMS / "rigid_body.cpp").read_text(encoding="utf-8"), "cpp", include=EIGEN).loss
    x = np.array([0.3, -0.2, 0.1, 1.0, 2.0, -0.5, 0.6, 0.4, 0.25, 1.5, 30.0, 0.8])
    assert_gradient_fits(loss, x, 100)
