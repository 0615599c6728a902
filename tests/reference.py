"""Independent answers for the engine's tests."""

import numpy as np

import enzbench as ez


def differences(f, x, *rest, step=1e-6):
    """Central differences of the primal, which may overwrite its argument."""
    moves = step * np.eye(len(x))
    return np.array([(f(x + move, *rest) - f(x - move, *rest)) / (2 * step) for move in moves])


def c_function(source, **options):
    headers = "#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n"
    return ez.compile(headers + source, lang="c", **options).f


def assert_every_mode_agrees(f, x, *rest, rtol=1e-6, step=1e-6):
    expected = differences(f, x, *rest, step=step)
    assert np.abs(expected).max() > 0
    tolerance = {"rtol": rtol, "atol": rtol * np.abs(expected).max()}
    np.testing.assert_allclose(ez.grad(f)(x, *rest), expected, **tolerance)
    np.testing.assert_allclose(ez.jacobian(f, mode="forward", width=3)(x, *rest), expected, **tolerance)
