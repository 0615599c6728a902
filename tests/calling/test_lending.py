"""Enzyme's in-place calling convention."""

import ctypes

import numpy as np
import pytest
from numpy.testing import assert_equal

import enzbench as ez

C = """
typedef struct { double *data; long n; } Span;
double product(double x, double y) { return x * y; }
double norm(const double *x, long n, double k) { double s = 0; while (n--) s += x[n] * x[n]; return k * s; }
void square(const double *x, double *y, long n) { while (n--) y[n] = x[n] * x[n]; }
double through(const double *x, double *buffer, long n) {
  for (long i = 0; i < n; i++) buffer[i] = x[i] * x[i];
  return norm(buffer, n, 1);
}
double span_norm(const Span *s) { return norm(s->data, s->n, 1); }
"""
X = np.array([1.0, 2.0, 3.0])


@pytest.fixture(scope="module")
def c():
    return ez.compile(C, lang="c")


def test_scalars(c):
    result = ez.autodiff(ez.Reverse, c.product, ez.Active(2), ez.Const(5.0))
    assert (result.value, result.derivative) == (10, (5, None))
    assert ez.autodiff(ez.Forward, c.product, ez.Duplicated(2.0, 1.0), ez.Const(5.0)) == (10, 5)
    both = ez.autodiff(ez.Forward, c.product, ez.BatchDuplicated(2, (1, 0)), ez.BatchDuplicated(5, (0, 1)))
    assert both.derivative.tolist() == [5, 2]


def test_reverse_mode_adds_to_any_kind_of_shadow(c):
    for shadow in (np.ones(3), np.ones(6)[::2], np.ones(3, np.float32), [1, 1, 1]):
        result = ez.autodiff(ez.Reverse, c.norm, ez.Duplicated(X, shadow), ez.Const(3), ez.Active(2.0))
        assert_equal((result.derivative, shadow), ((None, None, 14), 1 + 4 * X))


def test_outputs_and_their_shadows(c):
    y, dx, dy = np.zeros(3), np.zeros(3), np.array([1.0, 0.0, 2.0])
    ez.autodiff(ez.Reverse, c.square, ez.Duplicated(X, dx), ez.Duplicated(y, dy), ez.Const(3))
    assert_equal((y, dx, dy), (X**2, [2, 0, 12], [0, 0, 0]))
    ez.autodiff(ez.Forward, c.square, ez.Duplicated(X, np.ones(3)), ez.DuplicatedNoNeed(y, dy), 3)
    assert_equal(dy, 2 * X)


def test_batched_seeds(c):
    rows = np.zeros((3, 3))
    ez.autodiff(
        ez.Reverse, c.square, ez.BatchDuplicated(X, rows), ez.BatchDuplicated(np.zeros(3), np.eye(3)), 3
    )
    assert_equal(rows, np.diag(2 * X))


def test_python_functions_and_strided_views():
    def cube(x):
        x[0, 1] **= 3
        return x[0, 1] * x[1, 0]

    x, dx = np.array([[0.0, 5.0], [2.0, 0.0]]), np.zeros((2, 2))
    assert ez.autodiff(ez.Reverse, cube, ez.Duplicated(x.T, dx)).value == 40
    assert_equal((x, dx), ([[0, 5], [8, 0]], [[0, 60], [8, 0]]))


def test_one_array_as_input_and_output(c):
    x, dx = X.copy(), np.ones(3)
    ez.autodiff(ez.Reverse, c.square, ez.Duplicated(x, dx), ez.Duplicated(x, dx), 3)
    assert_equal((x, dx), (X**2, 2 * X))
    with pytest.raises(ez.SignatureError, match="in the same way"):
        ez.autodiff(ez.Reverse, c.square, ez.Duplicated(x, dx), ez.Duplicated(x, dx.copy()), 3)


def test_a_constant_buffer_draws_a_warning_that_names_the_store(c):
    dx = np.zeros(3)
    with pytest.warns(ez.EnzymeWarning, match=r"(?s)line 7.*buffer\[i\]") as caught:
        ez.autodiff(ez.Reverse, c.through, ez.Duplicated(X, dx), ez.Const(np.zeros(3)), 3)
    assert caught[0].filename == __file__
    assert_equal(ez.grad(c.through)(X, np.zeros(3), 3), 4 * X**3)


def test_a_struct_of_pointers_needs_the_callers_shadow(c):
    class Span(ctypes.Structure):
        _fields_ = (("data", ctypes.POINTER(ctypes.c_double)), ("n", ctypes.c_long))

    dx = np.zeros(3)
    span, shadow = (Span(np.ctypeslib.as_ctypes(array), 3) for array in (X, dx))
    ez.autodiff(ez.Reverse, c.span_norm, ez.Duplicated(span, shadow))
    assert_equal(dx, 2 * X)
    with pytest.raises(ez.SignatureError, match="holds pointers"):
        ez.grad(c.span_norm)(span)


@pytest.mark.parametrize(
    ("mode", "x", "k", "why"),
    [
        (ez.Reverse, ez.Active(X), ez.Const(1.0), "Active, which is for numbers"),
        (ez.Forward, ez.Const(X), ez.Active(1.0), "for reverse mode"),
        (ez.Reverse, ez.Const(X), ez.Duplicated(1.0, 1.0), "passed by value"),
        (ez.Reverse, X, ez.Active(1.0), "no annotation"),
        (ez.Reverse, ez.Duplicated(X, np.zeros(2)), ez.Const(1.0), r"shadow has shape \(2,\)"),
        (ez.Reverse, ez.Duplicated(X, np.zeros(3, int)), ez.Const(1.0), "floats may be written"),
        (ez.Reverse, ez.Duplicated(X, np.broadcast_to(0.0, 3)), ez.Const(1.0), "read-only"),
        (ez.Reverse, ez.Duplicated(X, X), ez.Const(1.0), "overlaps"),
        (ez.Reverse, ez.BatchDuplicated(X, [np.zeros(3)] * 2), ez.Const(1.0), "two shadows"),
        (ez.Forward, ez.BatchDuplicated(X, np.eye(3)), ez.Duplicated(1.0, 1.0), "1 and 3"),
        ("reverse", ez.Const(X), ez.Const(1.0), "ez.Reverse"),
    ],
)
def test_misuse_is_refused(c, mode, x, k, why):
    with pytest.raises(ez.SignatureError, match=why):
        ez.autodiff(mode, c.norm, x, ez.Const(3), k)


def test_an_argument_that_is_written_may_not_be_a_captured_array_too():
    store = np.full(1, 3.0)

    def square(x):
        x[0] *= x[0]
        return store[0]

    with pytest.raises(ez.SignatureError, match="`x` overlaps `store`"):
        ez.autodiff(ez.Reverse, square, ez.Duplicated(store, np.zeros(1)))
    assert ez.grad(square)(store) == 6
