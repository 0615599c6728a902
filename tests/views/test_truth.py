"""The report's words, against what the program is known to do."""

import warnings

import numpy as np
import pytest

import enzbench as ez


def test_a_forgotten_return_is_pointed_out():
    both = ez.compile("def lost(x):\n    s = x[0] * x[0]\n\ndef kept(x):\n    x[0] *= x[0]")
    with pytest.warns(ez.EnzymeWarning, match="(?s)line 1: `lost` returns nothing.*`return`"):
        ez.explain(both.lost, np.ones(3))
    with warnings.catch_warnings(action="error"):
        ez.explain(both.kept, np.ones(3))
