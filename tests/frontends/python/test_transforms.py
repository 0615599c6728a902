"""Transforms called inside compiled code, custom rules, and calls of C."""

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.reference import PRELUDE, X, differences

G = """
def g(x, scale=1.5):
    x[0] = x[0] * x[1]
    return scale * np.sum(np.sin(x) * x[::-1])
def k(t, y):
    return t * t * y[0]
def h(x):
    return np.array([x[0] * x[1], np.exp(x[2])])
"""


def compiled(source, **options):
    return ez.compile(PRELUDE + source, **options)


@pytest.mark.parametrize(
    "expression",
    [
        "ez.grad(g)(x, scale=x[2])",
        "ez.value_and_grad(g, (0, 'scale'))(x, 2.0)[1][1] * x",
        "ez.jvp(h, (x,), (x * x,))[1]",
        "ez.vjp(h, x)[1](x[:2])[0]",
        "ez.jacobian(h)(x) + ez.jacobian(h, mode='reverse')(x)",
        "ez.hessian(g)(x) @ x + ez.hvp(g, x, x)",
        "ez.batch(ez.grad(k), (0, None))(x, x)",
    ],
)
def test_a_transform_inside_is_the_one_outside(expression):
    module = compiled(f"{G}def f(x): return {expression}")

    def outside(x):
        return eval(expression, {"ez": ez, "g": module.g, "h": module.h, "k": module.k, "x": x})

    x = X[:3].copy()
    np.testing.assert_allclose(module.f(x), outside(x), rtol=1e-12)
    np.testing.assert_array_equal(x, X[:3])
    np.testing.assert_allclose(
        ez.jacobian(module.f, width=1)(x), differences(module.f, x), rtol=1e-6, atol=1e-7
    )


def test_a_third_derivative():
    f = compiled("def f(t): return math.sin(2 * t)").f
    assert ez.grad(ez.grad(ez.grad(f)))(0.3) == pytest.approx(-8 * np.cos(0.6))


def test_an_inner_derivative_is_not_confused_with_the_outer_one():
    f = compiled("def f(x): return x * ez.grad(lambda y: x + y)(1.0)").f
    assert ez.grad(f)(1.0) == 1.0


def test_an_inner_transform_finds_shadows_for_scratch_space():
    module = compiled(
        """
work = np.zeros(2)
def g(t, other):
    work[0] = other[0] = t * t
    return work[0] * other[0]
def f(t):
    other = np.zeros(1)
    return ez.grad(g)(t, other) + other[0] + work[0]
"""
    )
    assert module.f(2.0) == 32.0


def test_partials_serve_every_mode_and_may_call_their_function():
    module = compiled(
        """
RATE = 3.0
def grow(t, k):
    return math.exp(t) * k
@ez.partials(grow)
def _(t, k):
    return RATE * grow(t, k), None
def f(t):
    return grow(t * t, 2)
"""
    )
    slope = 3 * 2 * np.exp(0.25)
    assert ez.grad(module.f)(0.5) == pytest.approx(slope)
    assert ez.jvp(module.f, (0.5,), (1.0,))[1] == pytest.approx(slope)
    assert ez.grad(ez.grad(module.grow))(0.25, 2) == pytest.approx(3 * slope)


def test_derivatives_can_be_stopped():
    module = compiled(
        """
@ez.inactive
def size(x):
    return np.abs(x), x[0]
def f(x):
    return np.sum(x * size(x)[0] + ez.stop_gradient(x * x) * x) * size(x)[1]
"""
    )
    np.testing.assert_allclose(ez.grad(module.f)(X), (np.abs(X) + X * X) * X[0])


IMPLICIT = """
def root(p, steps):
    y = np.ones(len(p))
    for _ in range(steps):
        y -= ez.stop_gradient((y**3 + y - p) / (3 * y**2 + 1))
    return y
@ez.forward_rule(root)
def _(args, y, tangents):
    return tangents[0] / (3 * y**2 + 1)
@ez.reverse_rule(root)
def _(args, y, cotangent):
    return cotangent / (3 * y**2 + 1), None
def f(x):
    total = 0.0
    for k in range(2):
        p = x * x + k
        y = root(p, 40)
        p[:] = 0
        y *= y
        total += y @ x + root(np.ones(2), 40)[0]
    return total
"""


def test_an_implicit_function_rule():
    f = compiled(IMPLICIT).f
    expected = differences(f, X)
    for mode, width in [("reverse", 1), ("forward", 1), ("forward", 4)]:
        np.testing.assert_allclose(ez.jacobian(f, mode=mode, width=width)(X), expected, rtol=1e-7)
    _, pullback = ez.vjp(f, X)
    for _ in range(2):
        np.testing.assert_allclose(pullback(1.0)[0], expected, rtol=1e-7)
    np.testing.assert_allclose(ez.hessian(f)(X), differences(ez.grad(f), X), rtol=1e-6, atol=1e-8)


def test_a_reverse_rule_at_a_width():
    root = compiled(IMPLICIT).root
    expected = np.diag(1 / (3 * root(X, 40) ** 2 + 1))
    np.testing.assert_allclose(ez.jacobian(root, mode="reverse", width=4)(X, 40), expected)


def test_derivatives_cross_a_call_of_c():
    c = ez.compile(
        """
double f(const double *x, long n) { double s = 0; for (long i = 0; i < n; i++) s += x[i] * x[i]; return s; }
void cube(double *x, int n) { for (int i = 0; i < n; i++) x[i] *= x[i] * x[i]; }
""",
        lang="c",
    )

    def f(x):
        c.cube(x[::2], 3)
        return c.f(2 * x, len(x))

    power = np.array([6, 2] * 3)
    np.testing.assert_allclose(ez.grad(f)(X), 4 * power * X ** (power - 1))
    np.testing.assert_allclose(ez.jacobian(ez.grad(c.f))(X, 6), 2 * np.eye(6))
    with pytest.raises(IndexError):
        ez.jit(lambda x: c.f(x, 7))(X)


def test_the_inner_derivative_of_a_constant_array_is_zero():
    f = compiled("def f(x): return ez.jacobian(lambda y: np.arange(9.0))(x)").f
    np.testing.assert_array_equal(f(X), np.zeros((9, 6)))


def test_an_inner_transform_takes_a_tuples_integer_for_a_float_unless_it_is_a_count():
    def product(pair):
        return pair[0] * pair[1]

    def repeated(pair):
        return sum(pair[0] ** 2 for _ in range(pair[1]))

    assert ez.jit(lambda x, n: ez.grad(product)((x, n)))(2.0, 3) == (3, 2)
    assert ez.jit(lambda x, n: ez.grad(repeated)((x, n)))(2.0, 3) == (12, None)
