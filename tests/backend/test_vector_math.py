"""One input has one value, wherever it is computed, and that value is accurate."""

import math
import re

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import enzbench as ez
from enzbench.backend import elementary, vector_math
from tests.reference import c_function

UNARY = "sin cos tan exp exp2 expm1 log log2 log10 log1p cbrt sinh cosh tanh asin acos atan asinh atanh"
CALLS = [f"{name}S(x)" for name in UNARY.split()]
CALLS += [
    "erfS(x)",
    "erfcS(x)",
    "acoshS(1 + x)",
    "powS(x, 1 + x)",
    "powS(2, x)",
    "hypotS(x, 1)",
    "atan2S(x, 1)",
]


@pytest.fixture
def without_libmvec(monkeypatch):
    monkeypatch.setattr(vector_math, "_widest", lambda *_: None)
    monkeypatch.setenv("ENZBENCH_CACHE", "")


@pytest.fixture(params=["as it is", "without libmvec"])
def any_system(request):
    if request.param == "without libmvec":
        request.getfixturevalue("without_libmvec")


@pytest.mark.parametrize(
    ("type", "suffix", "dtype"), [("double", "", np.float64), ("float", "f", np.float32)]
)
def test_vector_body_tail_and_scalar_agree(type, suffix, dtype, any_system):
    calls = [call.replace("S(", f"{suffix}(") for call in CALLS]
    loop = "for (long i = 0; i < n; i++) {{ T x = xs[i]; y[{} * n + i] = {}; }}\n"
    alone = "".join(f"y[{k}] = {call};" for k, call in enumerate(calls))
    loops = "".join(loop.format(*each) for each in enumerate(calls))
    f = c_function(
        f"typedef {type} T; void f(T *restrict y, const T *restrict xs, long n) {{"
        f"if (n == 0) {{ T x = xs[0]; {alone} }} {loops} }}"
    )
    xs = np.random.default_rng(0).uniform(0, 1, 79).astype(dtype)
    together, apart = np.zeros((len(calls), len(xs)), dtype), np.zeros((len(xs), len(calls)), dtype)
    f(together, xs, len(xs))
    for i, row in enumerate(apart):
        f(row, xs[i:], 0)
    assert_array_equal(together, apart.T)


def test_a_constant_argument_agrees(any_system):
    points = np.linspace(0.1, 3, 12).tolist()
    constants = ", ".join(f"np.sin({x}), math.cosh({x})" for x in points)
    source = (
        f"import math\nimport numpy as np\ndef f(x): return np.sin(x), np.cosh(x), np.array([{constants}])"
    )
    sines, coshes, folded = ez.compile(source, "python").f(np.array(points))
    assert_array_equal(folded.reshape(-1, 2).T, [sines, coshes])


def test_a_batch_agrees_with_single_calls():
    f = c_function("double f(double x) { return sin(x) * exp(x) * pow(x, 2) * tanh(x); }")
    xs = np.random.default_rng(0).uniform(0, 3, 50)
    assert_array_equal(ez.batch(f, width=4)(xs), [f(x) for x in xs])


# The most units in the last place, where that is more than one.
ULPS = {"acosh": 2.5} | dict.fromkeys(["sinh", "cosh", "asinh", "atanh"], 2)
ULPS |= dict.fromkeys(["expm1", "tanh", "tan", "asin", "acos", "atan", "atan2", "hypot"], 1.5)
SPECIAL = np.array([0, 0.5, 1, 2, 3, 710.4, 1e22, 1.7e308, 5e-324, np.inf, np.nan])


def test_our_own_functions_are_accurate_everywhere(without_libmvec):
    """Ordinary and awkward numbers share vectors, and no lane may depend on its neighbours."""
    names, random = list(elementary.FUNCTIONS), np.random.default_rng(0)
    arity = {name: 2 if name in ("pow", "atan2", "hypot") else 1 for name in names}
    loops = "".join(
        f"for (int i = 0; i < n; i++) out[{k} * n + i] = {name}(x[i]{', y[i]' * (arity[name] - 1)});"
        for k, name in enumerate(names)
    )
    f = c_function(f"void f(double *restrict out, const double *x, const double *y, long long n) {{{loops}}}")
    special = np.append(SPECIAL, -SPECIAL)
    sizes = np.exp(np.append(random.uniform(-745, 709, 60), random.uniform(-30, 20, 60)))
    near_zeros = random.integers(1, 5_000_000, 40) * (np.pi / 2)
    x = np.concatenate([sizes * random.choice([-1, 1], 120), near_zeros, random.uniform(-2, 2, 200)])
    x = np.concatenate([x, random.uniform(-745, 709, 40), random.uniform(0.7, 1.4, 40)])
    y = np.append(random.uniform(-20, 20, len(x) - 40), random.uniform(-1900, 1900, 40))
    count = len(x)
    x, y = np.append(x, np.repeat(special, len(special))), np.append(y, np.tile(special, len(special)))
    found, shuffled = np.zeros((2, len(names), len(x)))
    order = random.permutation(len(x))
    f(found, x, y, len(x))
    f(shuffled, x[order], y[order], len(x))
    assert_array_equal(shuffled, found[:, order])
    for name, row in zip(names, found, strict=True):
        with np.errstate(all="ignore"):
            usual = getattr(np, name)(*(x, y)[: arity[name]])
        is_plain = np.isfinite(usual) & (usual != 0)
        assert [*map(str, row[~is_plain])] == [*map(str, usual[~is_plain])], name
        assert_allclose(row, usual, rtol=2e-15, atol=1e-323, err_msg=name)
        precise = {"pow": mp.power, "exp2": lambda x: 2**x, "log2": lambda x: mp.log(x, 2)}
        with mp.workdps(40):
            for i in np.flatnonzero(is_plain[:count]):
                exact = (precise.get(name) or getattr(mp, name))(*map(mp.mpf, (x[i], y[i])[: arity[name]]))
                assert abs(row[i] - exact) < ULPS.get(name, 1) * math.ulp(exact), (name, x[i], y[i])


def test_loops_vectorise_without_libmvec(without_libmvec):
    source = "import numpy as np\ndef f(x): return np.sin(x) + np.arctan(x) ** x"
    for dtype in (np.float64, np.float32):
        code = ez.compile(source, "python").f.call([np.ones(100, dtype)]).callee.primal.library.optimised
        assert re.search(r"call <\d+ x double> @enzbench.libm.sin", code)
        assert "@_ZGV" not in code


def test_whole_results_are_exact(any_system):
    f = ez.compile("import math\ndef f(x): return math.log10(x), math.log2(x), 2.0**x", "python").f
    assert [f(10.0**k)[0] for k in range(-22, 23)] == list(range(-22, 23))
    assert [f(2.0**k)[1] for k in range(-60, 60)] == list(range(-60, 60))
    assert [f(float(k))[2] for k in range(-60, 60)] == [2.0**k for k in range(-60, 60)]


def test_fastmath_honours_infinity_and_nan():
    source = "import numpy as np\ndef f(x): return 1 / np.sqrt(x), np.exp(np.log(x))"
    inverse_root, same = ez.compile(source, "python", fastmath=True).f(
        np.tile(np.float32([0, np.inf, -1, 1]), 8)
    )
    assert_array_equal(inverse_root, np.tile([np.inf, 0, np.nan, 1], 8))
    assert_array_equal(same, np.tile([0, np.inf, np.nan, 1], 8))
