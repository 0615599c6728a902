"""A named array stays lazy where that pays, and only where the program cannot tell."""

import numpy as np
import pytest

from tests.frontends.python.reference import X, assert_same, both, check

HELPERS = """
def change(a): a[0] = 5.0
def same(a): return a
def sigmoid(z): return 1 / (1 + np.exp(-z))
def late(a, b):
    change(b)
    return a + b
"""


def source(lines):
    return HELPERS + "def f(x):\n    " + lines.replace("; ", "\n    ")


def allocations(lines, **options):
    llvm = both(source(lines), **options)[1].call([X]).callee.program.llvm
    return llvm.count("call ptr @malloc")


@pytest.mark.parametrize(
    ("lines", "stored"),
    [
        ("d = x[:, None] - x[None]; return np.sum(d * d)", 0),
        ("a, b = np.roll(x, 1), np.roll(x, -2); return np.sum(a * b) + np.sum(a[1:] - b[:-1])", 0),
        ("h = np.tanh(x); g = h * h; return np.sum(g * np.sin(g))", 0),
        ("p = sigmoid(2 * x); return np.sum(x * sigmoid(p))", 0),
        ("e = np.exp(x); return np.sum(x * e / np.sum(e))", 1),
        ("d = x * x; return sum(d[i] for i in range(6))", 1),
    ],
)
def test_only_what_is_costly_to_repeat_is_stored(lines, stored):
    check(source(lines))
    assert allocations(lines) == stored
    assert allocations(lines, fuse=False) > 0


@pytest.mark.parametrize(
    "lines",
    [
        "d = x * x; x[1] = 3.0; return np.sum(d)",
        "y = x + 1; d = y * y; change(y[1:]); return np.sum(d * y)",
        "d = x * x; x[1:] += d[:-1]; return x + 1",
        "d = x * x; v = d[1:]; v[0] = 7.0; return d + 1",
        "d = x * x; change(d.T); return d + 1",
        "d = x * x; np.add(x, 1, out=d[:]); return d + 1",
        "d = x * x; e = same(d); e[0] = 1.0; return d + 1",
        "return late(x * x, x)",
        "return sigmoid(x) + late(x, x)",
        "d = np.exp(x.reshape(1, 6).T * x).T.copy(); d.ravel()[1] = 0.0; return d + np.sum(d)",
        "a = np.outer(x, x[1:]); a[0] = 1.0; d = np.exp(a.T); return d * np.sum(d, axis=0)",
        "d = x * x; d.sort(); return d + 1",
        "d = x * x; e = np.asarray(d); e += 1; return d * e",
        "d = x * x; x = x + 1; k = 2; e = d * k; k = 3; return e * x * k",
        "d = x * x; if x[0] > 0: x *= 2; return d * x",
        "d = x * x; for i in range(3): x[i] = 0.0; return d * x",
        "while True:;     d = x * x;     if x[0] > 0: break;     d = d + 1; d[0] = 1.0; return d + 1",
    ],
)
def test_a_write_sees_the_array_as_python_does(lines):
    plain, compiled = both(source(lines))
    assert_same(compiled(X.copy()), plain(X.copy()))


def test_an_error_in_an_element_that_is_never_used_is_still_raised():
    compiled = both(source("d = x[np.arange(7)]; return d[0] + 1"))[1]
    with pytest.raises(IndexError):
        compiled(X)


def test_a_chain_that_doubles_at_each_link_compiles():
    check(source("d = x / 3; " + "d = d * d - d; " * 40 + "return np.sum(d)"), np.abs(X) / 4, gradient=False)
