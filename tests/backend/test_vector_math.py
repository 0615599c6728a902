"""One input has one value, wherever it is computed, and that value is accurate."""

import math

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import enzbench as ez
from enzbench.backend import elementary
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


@pytest.mark.parametrize(
    ("type", "suffix", "dtype"), [("double", "", np.float64), ("float", "f", np.float32)]
)
def test_vector_body_tail_and_scalar_agree(type, suffix, dtype):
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


def test_a_constant_argument_agrees():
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


@pytest.mark.parametrize("name", elementary.FUNCTIONS)
def test_our_own_functions_are_accurate(name):
    random = np.random.default_rng(0)
    exponents = np.concatenate([random.uniform(-745, 709, 1000), random.uniform(-1, 1, 1000)])
    f = c_function(f"double f(double x) {{ return {name}(x); }}")
    with mp.workdps(40):
        for x in exponents if name in ("exp", "tanh") else np.exp(exponents):
            exact = getattr(mp, name)(x)
            assert abs(f(x) - exact) < (1 if name in ("exp", "log") else 1.5) * math.ulp(exact), x


def test_whole_results_are_exact():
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
