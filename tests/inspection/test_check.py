"""ez.check passes what is right, and says what is wrong and where."""

import numpy as np
import pytest

import enzbench as ez

SOURCE = """
import math
import numpy as np
import enzbench as ez

def waves(x, k): return np.sum(np.sin(k * x) ** 2)
def running(x): return np.cumsum(x * x)
def square(x): return x * x
def rapid(x): return math.sin(1e5 * x)
def logarithm(x): return math.log(x)
def sigmoid(x): return 1 / (1 + math.exp(-x))
def angles(x): return np.sum(np.arcsin(x))
def root(x): return math.sqrt(x)
def distance(x): return np.sum(np.abs(x))
def stairs(x): return math.floor(x) + x
def cancelling(x): return (x + 1e12) - 1e12
def partly(x): return (x + 1e10) - 1e10 + 3 * x
def truncated(x): return 2.0 * int(x)
def stopped(x): return x * ez.stop_gradient(x)
def ignoring(x, n): return 2.0 * n

def cube(x): return x * x * x
@ez.partials(cube)
def nearly(x): return 3.001 * x * x
def double(x): return 2 * x
@ez.partials(double)
def right(x): return 2.0
def ruled(x): return np.sum(x * x) + double(x[0]) + cube(x[-3])
"""
PYTHON = ez.compile(SOURCE)
C = ez.compile(
    """void scale(double *out, const double *x, int n) { for (int i = 0; i < n; i++) out[i] *= x[i] * x[i]; }
    double through(double x, double *scratch, int n) {
      for (int i = 0; i < n; i++) scratch[i] = x * x;
      return scratch[1];
    }
    double narrow(double x) { float y = x; return y * y + 0.25 * x; }
    typedef struct { double mass; int count; float speed[2]; } Body;
    float momentum(Body *body) { return body->mass * body->speed[1] * body->count; }""",
    lang="c",
)
BODY = np.dtype([("mass", "f8"), ("count", "i4"), ("speed", "f4", 2)], align=True)
MANY = np.random.default_rng(0).uniform(0.1, 0.9, 1000)
FEW = np.array([1.0, 2.0, 3.0])


def with_element(index, value):
    return np.where(np.arange(len(MANY)) == index, value, MANY)


def line_of(name):
    return f"line {SOURCE[: SOURCE.index(f'def {name}(')].count(chr(10)) + 1}:"


@pytest.mark.parametrize(
    ("f", "args"),
    [
        (PYTHON.waves, (MANY, 2.0)),
        (PYTHON.waves, (MANY.astype(np.float32), 2.0)),
        (PYTHON.running, (FEW,)),
        (PYTHON.square, (0.0,)),
        (PYTHON.square, (3,)),
        (PYTHON.rapid, (1.0,)),
        (PYTHON.logarithm, (1e-12,)),
        (C.scale, (np.ones(3), FEW, 3)),
        (C.scale, (FEW, FEW, 3)),
        (C.through, (2.0, np.zeros(2), 2)),
        (C.narrow, (0.8,)),
        (C.momentum, (np.array([(2.0, 3, [1, 2])], BODY),)),
    ],
)
def test_a_right_derivative_passes_without_remark(f, args):
    before = [np.copy(arg) for arg in args]
    result = ez.check(f, *args)
    assert result.ok
    assert str(result) == f"{f.__name__}: forward mode, reverse mode and finite differences agree"
    assert all(map(np.array_equal, args, before))


@pytest.mark.parametrize(
    ("name", "args", "ok", "expected"),
    [
        ("sigmoid", [-800.0], False, [line_of("sigmoid"), "NaN", "`exp` of 800", "strong_zero"]),
        ("angles", [with_element(700, 1)], False, [line_of("angles"), "infinity", "`asin`", "= 1"]),
        ("logarithm", [-1.0], False, [line_of("logarithm"), "value is not finite", "`log` of -1"]),
        ("root", [0.0], False, ["infinitely steep"]),
        ("distance", [with_element(700, 0)], True, ["kink", "x[700]", "slope -1 on the left"]),
        ("stairs", [2.0], True, ["one-sided", "slope 1 on the right"]),
        ("cancelling", [1.5], True, ["noise"]),
        ("partly", [1.5], True, ["agree"]),
        ("truncated", [2.5], True, [line_of("truncated"), "cast to an integer"]),
        ("stopped", [2.0], False, [line_of("stopped"), "stop_gradient", "give 4 "]),
        ("ignoring", [1.0, 3], True, ["no output depends on it", "`n`"]),
        ("ruled", [MANY], False, ["x[997]", "rule for `cube` is wrong"]),
    ],
)
def test_each_kind_of_trouble_is_named(name, args, ok, expected):
    result = ez.check(getattr(PYTHON, name), *args)
    assert (result.ok, bool(result)) == (ok, ok)
    assert [words for words in expected if words not in str(result)] == [], result
    assert "rule for `double`" not in str(result)


def test_strong_zero_is_suggested_only_where_it_helps():
    assert "reverse mode gives a finite" in str(ez.check(PYTHON.sigmoid, -800.0))
    assert ez.grad(PYTHON.sigmoid, strong_zero=True)(-800.0) == 0
    assert "strong_zero" not in str(ez.check(PYTHON.angles, np.ones(1)))


@pytest.mark.filterwarnings("ignore::enzbench.EnzymeWarning")
def test_a_constant_buffer_that_loses_the_derivative_is_named():
    result = ez.check(C.through, 2.0, ez.Const(np.zeros(2)), 2)
    assert not result.ok
    assert "line 3:" in str(result)
    assert "`scratch`, which is constant" in str(result)


CHAOS = """
def tent(x, n):
    for _ in range(n):
        x = 1.9 * x if x < 0.5 else 1.9 * (1 - x)
    return x
def logistic(x, n):
    for _ in range(n):
        x = 3.9 * x * (1 - x)
    return x
"""


@pytest.mark.parametrize("name", ["tent", "logistic"])
def test_a_chaotic_map_has_a_derivative(name):
    f = getattr(ez.compile(CHAOS), name)
    for n in [*range(10, 70, 4), 100, 1000]:
        for x in (0.3, 0.3123, 0.77):
            report = ez.check(f, x, n)
            assert report.ok, report
            assert "jumps" not in str(report)
            assert "kink" not in str(report)


@pytest.mark.parametrize("factor", [1.5, 1e4, 1e15])
def test_a_steep_claim_does_not_excuse_itself(factor):
    def f(x):
        return np.sin(x)

    ez.partials(f)(lambda x: factor * np.cos(x))
    assert not ez.check(f, 0.4).ok
