"""A rule counts, or the user is told that it did not, in every mode and from every language."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzbench as ez

pytestmark = pytest.mark.filterwarnings("error::enzbench.EnzymeWarning")

X = np.array([0.7, 2.2, -1.4])
RULES = {
    "forward": "ez.forward_rule(snap)(lambda args, y, tangents: tangents[0])",
    "reverse": "ez.reverse_rule(snap)(lambda args, y, cotangent: (cotangent,))",
}
SNAP = """
import numpy as np, enzbench as ez
def snap(x): return np.round(x)
def layer(x): return 3 * snap(x)
def cubes(x): return np.sum(snap(x) ** 3)
def inside(x): return ez.jacobian(layer)(x), ez.jacobian(cubes)(x), ez.hessian(cubes)(x)
def product(x): return ez.hvp(cubes, x, x)
def constant(x, c): return np.sum(x * snap(c))
"""


@pytest.mark.parametrize("mode", RULES)
def test_a_transform_chooses_the_mode_that_has_a_rule(mode):
    m = ez.compile(SNAP + RULES[mode])
    expected = 3 * np.eye(3), 3 * np.round(X) ** 2, np.diag(6 * np.round(X))
    outside = ez.jacobian(m.layer)(X), ez.jacobian(m.cubes)(X), ez.hessian(m.cubes)(X)
    for found in (outside, m.inside(X)):
        for pair in zip(found, expected, strict=True):
            assert_allclose(*pair)
    assert_allclose(ez.hvp(m.cubes, X, X), expected[2] @ X)
    assert_allclose(m.product(X), expected[2] @ X)
    report = ez.check(m.cubes, X)
    assert not report.ok
    assert "rule for `snap` is wrong" in str(report)


def test_a_mode_that_is_asked_for_warns_if_it_needs_the_missing_rule():
    m = ez.compile(SNAP + RULES["forward"])
    with pytest.warns(ez.EnzymeWarning, match="`snap` has only a forward rule"):
        assert not ez.grad(m.cubes)(X).any()
    assert_allclose(ez.grad(m.constant)(X, X), np.round(X))
    m = ez.compile(SNAP + RULES["reverse"])
    with pytest.warns(ez.EnzymeWarning, match="`snap` has only a reverse rule"):
        assert not ez.jvp(m.snap, (X,), (X,))[1].any()


def test_a_report_does_not_warn_of_a_mode_that_it_only_times():
    assert "snap" in ez.explain(ez.compile(SNAP + RULES["reverse"]).cubes, X)._repr_html_()


def test_a_new_rule_changes_the_mode():
    m = ez.compile(SNAP)
    jacobian = ez.jacobian(m.layer)
    assert not jacobian(X).any()
    assert not jacobian(X).any()
    ez.reverse_rule(m.snap)(lambda args, y, cotangent: (cotangent,))
    assert_allclose(jacobian(X), 3 * np.eye(3))


C = """
double __enzyme_autodiff(void *, double);
double snap(double x, int k) { return (long)(x * k); }
double outer(double x) { return x * snap(x, 2); }
double marked(double x) { return __enzyme_autodiff((void *)outer, x); }
double first(const double *x) { return x[0] * x[0]; }
double scaled(const double *x, double t) { return t * first(x); }
"""


def test_partials_from_python_apply_where_c_calls():
    c, steep = ez.compile(C, "c"), 1.0
    slope, through_python = ez.grad(c.outer), ez.grad(lambda x: c.outer(x))
    for _ in range(2):
        assert slope(1.6) == through_python(1.6) == c.marked(1.6) == 3
    ez.partials(c.snap)(lambda x, k: steep * k * np.cos(0 * x))
    assert slope(1.6) == through_python(1.6) == c.marked(1.6) == ez.jvp(c.outer, (1.6,), (1.0,))[1] == 6.2
    assert ez.hessian(c.outer)(1.6) == 4
    steep = 2.0
    assert slope(1.6) == pickle.loads(pickle.dumps(slope))(1.6) == 9.4


def test_inactive_from_python_applies_where_c_calls():
    c = ez.compile(C, "c")
    ez.inactive(c.first)
    by_x, by_t = ez.grad(c.scaled, (0, 1))(X, 2.0)
    assert not by_x.any()
    assert by_t == X[0] ** 2


def test_a_rule_that_c_cannot_apply_is_refused_where_it_is_needed():
    c = ez.compile(C, "c")
    ez.reverse_rule(c.first)(lambda args, y, cotangent: (0 * args[0] + cotangent,))
    assert c.scaled(X, 1.0) == ez.grad(c.scaled, 1)(X, 2.0) == X[0] ** 2
    with pytest.raises(ez.NoDerivativeError, match="`first` has a rule in Python") as caught:
        ez.grad(c.scaled)(X, 2.0)
    assert caught.value.at.line == 7
    assert_allclose(ez.grad(lambda x: 2 * c.first(x))(X), 2)


SHARED_HELPER = """
__attribute__((noinline)) void put(double *to, double value) { *to = value; }
__attribute__((noinline)) void twice(double *to, const double *from) { put(to, 2 * *from); }
double f(const double *x, double *y, const double *c, double *d) {
    twice(y, x);
    twice(d, c);
    return *y * *d;
}
"""


def test_a_derivative_is_said_to_be_lost_only_if_it_is():
    f, dx = ez.compile(SHARED_HELPER, "c").f, np.zeros(1)
    x, constants = ez.Duplicated(np.ones(1), dx), (ez.Const(np.full(1, 3.0)), ez.Const(np.zeros(1)))
    ez.autodiff(ez.Reverse, f, x, ez.Duplicated(np.zeros(1), np.zeros(1)), *constants)
    assert dx == 12
    with pytest.warns(ez.EnzymeWarning, match="stored in `y`"):
        ez.autodiff(ez.Reverse, f, x, ez.Const(np.zeros(1)), *constants)


def test_partials_of_numbers_may_come_as_an_array():
    def floored(a, b):
        return np.floor(a * b)

    ez.partials(floored)(lambda a, b: 2.0 * np.array([b, a]))
    assert ez.grad(floored, (0, 1))(3.0, 5.0) == (10.0, 6.0)
    ez.partials(floored)(lambda a, b: np.array([b, a, a]))
    with pytest.raises(ez.CompileError, match="3 derivatives for 2 arguments"):
        ez.grad(floored, (0, 1))(3.0, 5.0)
