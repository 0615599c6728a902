"""Pickles that earlier versions wrote open whole."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from enzbench.ir.options import Options

x, weights = np.array([0.3, 0.6, 0.9]), np.array([1.0, 2.0, 3.0])
EXPECTED = {
    "format-1/python-function": weights @ np.sin(x) ** 2 + np.sum(np.floor(x * 16) / 16),
    "format-1/python-gradient": weights * np.sin(2 * x) + 1,
    "format-1/python-hessian": np.diag(2 * weights * np.cos(2 * x)),
    "format-1/python-jacobian": np.tril(np.tile(2 * x, (3, 1))),
    "format-1/c-function": 1.44,
    "format-1/c-value-and-gradient": [1.44, 1.8, 0.9, 1.0],
    "format-2/python-gradient": np.sin(2 * x),
    "format-2/python-batch": np.sin(x) ** 2,
    "format-2/c-jacobian": [0.6, 0.3, 1.0],
    "format-3/python-gradient": np.sin(2 * x),
    "format-3/python-batch": np.sin(x) ** 2,
    "format-3/c-jacobian": [0.6, 0.3, 1.0],
    "format-3/c-project": [0.6, 0.3, 1.0],
}


def opened(name):
    if "python" in name and sys.version_info[:2] != (3, 11):
        pytest.skip("it holds byte code of Python 3.11")
    return pickle.loads((Path(__file__).parent / "stored" / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_pickle_runs(name):
    result = opened(name)(x)
    np.testing.assert_allclose(np.hstack(result) if isinstance(result, tuple) else result, EXPECTED[name])


def test_format_2_remembers_the_options_that_were_given():
    assert opened("format-2/c-jacobian").choices == (("checkpoint", 3),)
    assert opened("format-2/python-gradient").choices == (("fuse", False), ("tape", "mincut"))


def test_in_format_1_an_option_was_given_if_it_is_not_the_default():
    old = {"opt": 2, "fastmath": False, "checks": True, "strong_zero": True, "tape": "all"}
    options = object.__new__(Options)
    options.__setstate__(old | {"checkpoint": None, "atomic": False})
    assert options == Options().updated({"strong_zero": True, "tape": "all"})
    assert opened("format-1/c-function").options.fuse
