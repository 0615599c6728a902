"""The complex rows of the table against the real functions, and two derivatives against their differences."""

import itertools
import re

import numpy as np
import pytest

import enzbench as ez
from enzbench.frontends.python.calls import registry
from tests.frontends.python.library import complex_table, table
from tests.frontends.python.library.test_table import (
    arrays_agree,
    assert_none,
    functions_in,
    is_close,
    outcome,
    program,
    real_function,
    rows,
)

pytestmark = pytest.mark.filterwarnings("ignore")

NUMBERS = "    a, b = A[0], A[1]"
ARRAYS = complex_table.ARRAYS | complex_table.FOURIER


@pytest.mark.parametrize("text", [complex_table.NUMBERS, complex_table.CMATH], ids=["numpy", "cmath"])
def test_values_of_numbers(text):
    expressions, edges = rows(text), list(map(complex, complex_table.EDGES.split()))
    plain, compiled = program(expressions, NUMBERS, "described_complex")
    wrong = {}
    for k, row in enumerate(expressions):
        for point in map(np.array, itertools.product(edges, edges[:-1] if re.search(r"\bb\b", row) else [1])):
            want = outcome(plain, point, k)
            if isinstance(want, Exception) or (point[0] == edges[-1] and "**" in row):
                continue  # Where `cmath` raises, we give infinity or NaN. A huge angle has no digits.
            got = compiled(point, k)
            is_same = is_close(got[0], want[0], 1e-12, 1e-15) or not np.isfinite([got[0], want[0]]).any()
            if not is_same or got[2:] != want[2:]:
                wrong.setdefault(row, []).append(f"{point}: {got}, not {want}")
    assert_none(wrong)


@pytest.mark.parametrize(("group", "dtype"), [*((group, "D") for group in ARRAYS), ("several axes", "F")])
def test_values_and_views_of_arrays(group, dtype):
    expressions = rows(ARRAYS[group])
    plain, compiled = program(expressions, table.SETUP, "described_complex")
    wrong = {}
    for k, row in enumerate(expressions):
        ours, theirs = (np.array(complex_table.MATRIX, dtype) for _ in range(2))
        got, want = outcome(compiled, ours, k), outcome(plain, theirs, k)
        if isinstance(want, Exception) or isinstance(got, Exception):
            agree = arrays_agree(got, want, dtype)
        else:
            tolerance = 1e3 * np.finfo(dtype).eps
            agree = all(is_close(*pair, tolerance, tolerance) for pair in zip(got, want, strict=True))
        if not (agree and np.array_equal(ours, theirs)):
            wrong[row] = [f"{got}, not {want}; after a write to the result, A is {ours}, not {theirs}"]
    assert_none(wrong)


def slope(f, x, direction, h=1e-3):
    at = [np.asarray(f(x + k * h * direction)) for k in (-2, -1, 1, 2)]
    return (at[0] - 8 * at[1] + 8 * at[2] - at[3]) / (12 * h)


def compare_derivatives(text, setup, points):
    expressions = rows(text, smooth=True)
    plain, compiled = program(expressions, setup, "weighted_complex")
    gradient, wrong = ez.grad(compiled, checks=False), {}
    for (k, row), x in itertools.product(enumerate(expressions), map(np.array, points)):
        if row == "np.arccosh(a)" and x[0].imag == 0:
            continue  # That is on its cut.

        def differences(at):
            units = np.eye(x.size).reshape(-1, *x.shape)  # noqa: B023
            along = [[slope(lambda A: plain(A, k), at, s * unit) for s in (1, 1j)] for unit in units]  # noqa: B023
            return np.reshape(np.array(along) @ [1, 1j], at.shape)

        direction = np.exp(2j * np.arange(1, x.size + 1)).reshape(x.shape)
        got, want = (
            ez.jvp(gradient, (x, k), (direction, None)),
            (differences(x), slope(differences, x, direction)),
        )
        if not all(is_close(*pair, 1e-6, 1e-6) for pair in zip(got, want, strict=True)):
            wrong.setdefault(row, []).append(f"{x}: {got}, not {want}")
    assert_none(wrong)


def test_derivatives_of_numbers():
    compare_derivatives(complex_table.NUMBERS, NUMBERS, complex_table.POINTS)


@pytest.mark.parametrize("group", [group for group in ARRAYS if rows(ARRAYS[group], smooth=True)])
def test_derivatives_of_arrays(group):
    compare_derivatives(ARRAYS[group], table.SETUP, [complex_table.MATRIX])


def test_everything_that_takes_complex_numbers_has_a_row():
    called = set(map(registry.implementation_of, functions_in(complex_table.EVERYTHING)))
    text = " ".join(complex_table.EVERYTHING)
    called |= {registry.implementation_of(f"ndarray.{name}") for name in re.findall(r"\.(\w+)\(", text)}
    assert not [
        key
        for key in registry.keys()  # noqa: SIM118
        if real_function(key)
        and registry.implementation_of(key) in registry.complex_versions().keys() - called
    ]
