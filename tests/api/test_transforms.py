"""grad, jvp, vjp, jacobian, hessian and hvp, against derivatives worked out by hand."""

import ctypes
import math
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import enzbench as ez

C = """
typedef struct { double x; int n; float y; } Mixed;
double cubes(double *x, double *scratch, long n, double k) {
  double s = 0;
  for (long i = 0; i < n; i++) scratch[i] = x[i] * x[i];
  for (long i = 0; i < n; i++) { x[i] *= scratch[i]; s += x[i]; }
  return k * s;
}
double by_value(Mixed m) { return m.x * m.y * m.n; }
double by_pointer(const Mixed *m) { return m->x * m->y * m->n; }
double aliased(double *a, const double *b) { a[0] *= b[0]; return a[0] * b[1]; }
double power(double x) { return x * x * x * x; }
void nothing(double *x) { x[0] = 0; }
"""
X = np.array([1.0, 2.0, 3.0])


@pytest.fixture(scope="module")
def c():
    return ez.compile(C, lang="c")


def quartic(x, k):
    return k * np.sum(x * x) ** 2


def spread(x):
    return np.array([x[0] * x[1], math.sin(x[2])])


def test_the_callers_arrays_are_left_alone(c):
    x, scratch, v = X.copy(), np.full(3, 7.0), np.ones(3)
    for _ in range(2):
        assert_equal(ez.value_and_grad(c.cubes, (0, 3))(x, scratch, 3, 2.0), (72, (6 * X**2, 36)))
    assert ez.jvp(c.cubes, (x, scratch, 3, 2.0), (v, None, None, 1.0)) == (72, 84 + 36)
    assert_equal(ez.jacobian(c.cubes, mode="forward", width=2)(x, scratch, 3, 2.0), 6 * X**2)
    assert_equal((x, scratch, v), (X, np.full(3, 7.0), np.ones(3)))


@pytest.mark.parametrize(
    "x", [[1, 2, 3], np.arange(1, 4), X.astype(np.float32), np.repeat(X, 2)[::2]], ids=str
)
def test_whatever_holds_numbers_is_differentiated(x):
    for _ in range(2):
        gradient = ez.grad(quartic)(x, 2)
        assert_equal(gradient, 112 * X)
        assert gradient.dtype == (np.float32 if np.asarray(x).dtype == np.float32 else np.float64)


def test_each_element_of_a_broadcast_array_has_its_own_derivative():
    assert_equal(ez.grad(quartic)(np.broadcast_to(1.0, 3), 2), [24, 24, 24])


def test_a_gradient_has_the_form_of_its_argument(c):
    class Mixed(ctypes.Structure):
        _fields_ = (("x", ctypes.c_double), ("n", ctypes.c_int), ("y", ctypes.c_float))

    assert [ez.grad(c.by_value)((2.0, 5, 3.0)) for _ in range(2)] == [(15, None, 10)] * 2
    shadow = ez.grad(c.by_pointer)(Mixed(2, 5, 3))
    assert (type(shadow), shadow.x, shadow.y) == (Mixed, 15, 10)
    assert ez.grad(c.by_pointer)(np.array([(2, 5, 3)], np.dtype(Mixed))).tolist() == [(15, 0, 10)]
    assert_equal(ez.grad(lambda p: p[0] * np.sum(p[1]))((2.0, X)), (6, [2, 2, 2]))


def test_overlapping_arguments(c):
    gradient = ez.grad(c.aliased)
    x = X.copy()
    assert_equal(gradient(x, X.copy()), [2, 0, 0])
    assert_equal(gradient(x, x), [4, 1, 0])  # x0² x1
    assert_equal(gradient(x[1:], x), [4, 0])  # (x1 x0)², by x1 and x2
    assert ez.jvp(c.aliased, (x, x), (np.ones(3), np.ones(3))) == (2, 5)
    assert_equal(x, X)
    with pytest.raises(ez.SignatureError, match="other tangents"):
        ez.jvp(c.aliased, (x, x), (np.ones(3), X))
    with pytest.raises(ez.SignatureError, match="overlaps"):
        gradient(x, x[::2])


def test_an_argument_that_overlaps_a_captured_array():
    buffer = X.copy()

    def f(x):
        buffer[0] = x[1] * x[1]
        return x[0]

    assert_equal(ez.grad(f)(X.copy()), [1, 0, 0])
    assert_equal(ez.grad(f)(buffer), [0, 4, 0])
    assert_equal(buffer, X)


def test_jvp_widths():
    value, tangent = ez.jvp(spread, (X,), (np.eye(3),), width=3)
    assert_allclose(value, [2, math.sin(3)])
    assert_allclose(tangent, [[2, 0], [1, 0], [0, math.cos(3)]])
    assert ez.jvp(quartic, (X, 1), (None, [2]), width=1)[1].tolist() == [392]
    with pytest.raises(ez.SignatureError, match="leading axis"):
        ez.jvp(spread, (X,), (X,), width=3)


def test_a_pullback_owns_what_it_needs():
    def f(x, k, n):
        y = np.zeros(3)
        for _ in range(n):
            x *= x
            y += x
        return y, k * y[0], n

    x = X.copy()
    (y, first, n), pullback = ez.vjp(f, x, 5.0, 2)
    assert_equal((y, first, n, x), (X**2 + X**4, 10, 2, X))
    x[:] = 0
    ez.vjp(f, x, 1.0, 3)
    for seed in (1.0, -2.0):
        assert_equal(pullback((np.full(3, seed), 0.0, None)), (seed * (2 * X + 4 * X**3), 0, None))
        assert_equal(pullback((None, seed, None)), ([30 * seed, 0, 0], 2 * seed, None))
    with pytest.raises(ez.SignatureError, match=r"must have shape \(3,\)"):
        pullback((np.ones(2), 0.0, None))


@pytest.mark.parametrize(
    ("mode", "width"), [("auto", None), ("forward", 2), ("reverse", 1), ("reverse", None)]
)
def test_jacobian_shapes(mode, width):
    def f(a, k):
        return k * a.T * a.T, k * a[0, 1]

    a = np.arange(1.0, 13.0).reshape(3, 4)
    (by_a, by_k), (corner_by_a, corner_by_k) = ez.jacobian(f, (0, 1), mode, width)(a, 2)
    assert_equal(by_a, 4 * np.einsum("ik,jl,kl->jikl", np.eye(3), np.eye(4), a))
    assert_equal((by_k, corner_by_a, corner_by_k), (a.T**2, 2 * (a == 2), 2))


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_jacobians_of_views_and_of_nothing(mode):
    reverse = ez.jacobian(lambda x: x[::-1], mode=mode)
    assert_equal(reverse(X), np.eye(3)[::-1])
    assert reverse(np.zeros(0)).shape == (0, 0)


def test_second_derivatives(c):
    expected = 2 * (8 * np.outer(X, X) + 56 * np.eye(3))
    assert_allclose(ez.hessian(quartic)(X, 2.0), expected)
    assert_allclose(ez.hvp(quartic, X, [1, 0, 2], 2.0), expected @ [1, 0, 2])
    assert ez.hessian(lambda x, y: x * x * y, (0, 1))(3, 5) == ((10, 6), (6, 0))
    assert ez.hessian(spread)(X).shape == (2, 3, 3)
    assert_equal(ez.hessian(c.cubes)([1, 2, 3], np.zeros(3), 3, 2), np.diag(12 * X))


def test_transforms_nest_in_any_order(c):
    assert ez.grad(ez.grad(ez.grad(c.power)))(2) == 48
    assert ez.grad(ez.jacobian(c.power, mode="forward"))(2) == 48
    assert ez.jvp(ez.value_and_grad(c.power), (2,), (1,)) == ((16, 32), (32, 48))
    assert_equal(ez.vjp(ez.grad(quartic, 1), X, 2.0)[1](1.0), (56 * X, 0))
    assert ez.jit(ez.grad(math.sin))(0.0) == 1
    assert_equal(ez.jacobian(ez.batch(c.power))([1, 2]), [[4, 0], [0, 32]])


def test_a_rule_on_a_c_function_takes_effect_at_once():
    f = ez.compile("double f(double x) { return (long)x; }", lang="c").f
    slope = ez.grad(f)
    assert [slope(2.5), slope(2.5)] == [0, 0]
    ez.partials(f)(lambda x: 2 * x)
    assert [slope(2.5), slope(2.5), ez.jvp(f, (2.5,), (2.0,))[1], f(2.5)] == [5, 5, 10, 2]


def test_what_has_no_derivative_is_refused(c):
    for attempt, why in [
        (lambda: ez.grad(spread)(X), "ez.jacobian"),
        (lambda: ez.grad(c.nothing)(X), "ez.autodiff"),
        (lambda: ez.grad(c.cubes, "n")(X, X, 3, 1.0), r"`n` \(long\) holds no floats"),
        (lambda: ez.grad(c.power, 1), "has no argument 1"),
        (lambda: ez.grad(lambda p: 1.0)({"a": "one"}), "holds no floats"),
        (lambda: ez.grad(3.0), "expected a function"),
        (lambda: ez.jvp(spread, X, X), "must be a tuple"),
        (lambda: ez.jacobian(spread, width=1000), "from 1 to 64"),
        (lambda: ez.jacobian(spread, mode="backward"), "choose one of"),
    ]:
        with pytest.raises(ez.SignatureError, match=why):
            attempt()


def test_a_constant_result_has_no_derivative():
    def pick(x, y):
        return x if x[0] > 0 else y

    v = np.ones(3)
    for f in (lambda x, y: y, lambda x, y: np.ones(3), pick):
        for width, tangent in [(None, v), (None, v), (1, v[None]), (1, v[None])]:
            assert not ez.jvp(f, (-X, X), (tangent, None), width)[1].any()
        assert not ez.jacobian(f, mode="reverse")(-X, X).any()
    assert_equal((ez.jvp(pick, (X, -X), (v, None))[1], X), (v, [1, 2, 3]))


def test_a_named_tuple_gets_a_named_gradient():
    Spring = namedtuple("Spring", "k rest")
    gradient = ez.grad(lambda spring: spring.k * spring.rest**2)
    assert [gradient(Spring(2.0, 3.0)).rest for _ in range(2)] == [12, 12]
