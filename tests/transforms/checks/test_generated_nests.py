"""A nest of loops raises IndexError exactly when some iteration would leave its array."""

import itertools
import os
import random

import numpy as np
import pytest

import enzbench as ez

ROUNDS = int(os.environ.get("ENZBENCH_FUZZ_ROUNDS", "1"))


def random_nest(seed):
    """The same function in Python and in C."""
    rng = random.Random(seed)
    outer = rng.choice([("0", "n"), ("1", "n - 1"), ("m", "n")])
    inner = rng.choice([("0", "m"), ("0", "i"), ("i + 1", "n"), ("1", "3")])
    first, second = rng.sample(
        ["i * m + j", "j", "i + j - 1", "n - 1 - j", "2 * j + 1", "j * n + i", "i * j"], 2
    )
    test = rng.choice(["n > 0", "m > 1", "j > 0", "i != j"])
    python = f"""def f(x, n, m):
        s = 0.0
        for i in range({outer[0]}, {outer[1]}):
            for j in range({inner[0]}, {inner[1]}):
                s += x[{first}]
                if {test}:
                    s += 2 * x[{second}]
        return s"""
    type = rng.choice(["int", "long"])
    c = f"""double f(double *x, {type} n, {type} m) {{
        double s = 0;
        for ({type} i = {outer[0]}; i < {outer[1]}; i++)
            for ({type} j = {inner[0]}; j < {inner[1]}; j++) {{
                s += x[{first}];
                if ({test}) s += 2 * x[{second}];
            }}
        return s;
    }}"""
    return python, c


def outcome(f, *arguments):
    try:
        return f(*arguments)
    except (IndexError, KeyError):
        return "out of bounds"


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
def test_a_nest_raises_when_python_would(seed):
    python, c = random_nest(seed)
    exec(python, names := {})
    in_python, in_c = (ez.compile(*given, opt=2 * (seed % 2)).f for given in ((python,), (c, "c")))
    for size, n, m in itertools.product([1, 4, 9], range(-1, 6), range(-1, 5)):
        x = np.arange(1.0, size + 1)
        assert outcome(in_python, x, n, m) == outcome(names["f"], x, n, m), (size, n, m)
        # A dictionary has no negative indices, like C.
        assert outcome(in_c, x, n, m) == outcome(names["f"], dict(enumerate(x)), n, m), (size, n, m)
