"""Lists, 0-d arrays, closures and integers mean what they mean in CPython, or the program is stopped."""

import copy
import sys
from typing import NamedTuple

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.reference import X, assert_same, both, check

LIST, TABLE = [1.0, 2.0, 4.0], [[1.0, 2.0], [3.0, 5.0]]


class Point(NamedTuple):
    a: float
    b: float

    def __add__(self, other):
        return Point(self.a + other.a, self.b + other.b)


def function(parameters, lines):
    return f"def f({parameters}):\n" + "".join(f"    {line}\n" for line in lines.split("\n"))


def agrees(lines, *args):
    """In the result, and in what becomes of the arguments."""
    plain, compiled = both(function(", ".join("xyz"[: len(args)]), lines))
    for _ in ("the general path", "the fast path"):
        ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
        assert_same(compiled(*ours), plain(*theirs))
        assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("lines", "args"),
    [
        ("return isinstance(x, list), isinstance(x, np.ndarray), isinstance(y[0], list)", (LIST, TABLE)),
        ("return x + x, 2 * x, x[1:] + x[:-1], x + [0.5], len(y + y), x * z", (LIST, TABLE, np.int64(2))),
        ("return x == y, x != y, x == x[:2], x == 0, x == [1, 2, 4], 1 if x else 0", (LIST, [1.0, 2.0, 5.0])),
        ("a, b = x[:], np.asarray(x)\na[0] = b[1] = 9.0\nx[2] = 7.0\nreturn a, b", (LIST,)),
        ("rows = x[1:]\nrows[0][1] = 9.0\nx[0][:] = [7.0, 8.0]\nreturn x", (TABLE,)),
        ("return np.diff(x), np.trapezoid(x), np.concatenate([x, x]), x + y, max(x), x * y", (LIST, X[:3])),
        ("for _ in range(3):\n x = x + 0.5 * np.sin(x)\nreturn x.sum()", (LIST,)),
        ("for _ in range(2):\n x = (x[1], x[0] * 2)\nreturn x", ([X, X + 1],)),
        ("return isinstance(x, list), isinstance(x, tuple), (y + y).b", ([X, X], Point(1.0, 2.0))),
        ("y = x[1:]\ny += np.ones(2)\nreturn y, ez.stop_gradient(x) + x", (LIST,)),
        ("for i, row in enumerate(x):\n x[i] = [2 * v for v in row]\nreturn x", (TABLE,)),
        ("for i, v in enumerate(map(abs, x)):\n x[i] = v\nreturn x", (X,)),
        ("return ~x, x + x, y * np.full(2, 200, np.uint8), isinstance(y, int)", (np.True_, np.int64(3))),
        (
            "x += 2\ny[0][...] = x * 3\nreturn isinstance(x, np.ndarray), x * x",
            (np.array(1.0), (np.array(0.0),)),
        ),
    ],
)
def test_an_argument_keeps_its_class(lines, args):
    agrees(lines, *args)


def test_every_transform_sees_a_list():
    f = both("def f(x): return sum(x + x[:1]) ** 2 if isinstance(x, list) else 0.0")[1]
    weights = np.array([2.0, 1.0, 1.0])
    assert_same(ez.grad(f)(LIST), 16 * weights)
    assert_same(ez.jit(ez.grad(f))(LIST), 16 * weights)
    assert_same(ez.hessian(f)(LIST), 2 * np.outer(weights, weights))
    assert_same(ez.hvp(f, LIST, [1.0, 0.0, 0.0]), 4 * weights)


@pytest.mark.parametrize(
    "lines",
    [
        "return np.sum((2 * x) ** 2)",
        "return np.sum(x[1:] + x[:-1]) * x.mean()",
        "x *= 0.5\nreturn np.sum(x + x)",
        "return np.sum(x[x > 1] + 1)",
    ],
)
def test_a_list_that_is_used_as_an_array_is_one(lines):
    f = both(function("x, y", lines + " + len(y + y)"))[1]
    assert_same(ez.value_and_grad(f)(LIST, LIST), ez.value_and_grad(f)(np.array(LIST), LIST))


@pytest.mark.parametrize(
    "lines",
    [
        "def add(t, v):\n t += v * v\nt = np.zeros(())\nfor v in x:\n add(t, v)\nreturn 1.0 * t",
        "t = np.array(x[0])\na, b = np.asarray(t), t + 0\nt *= x[1]\nreturn a * b + max(0.1, t)",
        "ts = [np.array(x[0]), np.ones(())]\nfor t, v in zip(ts, x):\n t -= v * x[2]\nreturn np.sum(ts)",
        "t = np.asarray(x[0])\nfor v in x:\n t += v\n t = t * v\nreturn np.sin(t) + math.cos(t) + abs(t)",
        "t = np.zeros(())\nt[()] = x[1]\nnp.add(t, x[0], out=t)\ns = t[()]\nt.fill(2)\nreturn s * t.item()",
        "y = x * 1\nt = y[2, ...]\nt *= x[1]\nreturn y @ y + np.isscalar(t)",
        "y = x * 1\nt = y[:1].reshape(())\nt += x[1]\nreturn y @ y",
    ],
)
def test_a_write_to_an_array_without_axes_goes_through(lines):
    check(function("x", lines))


def test_the_gradient_by_an_array_without_axes_that_is_changed():
    x = np.array(3.0)
    slope = ez.grad(both(function("x", "x *= x\nreturn 2 * x"))[1])
    assert slope(x) == slope(x) == 12
    assert x == 3


@pytest.mark.parametrize(
    "lines",
    [
        "fs = []\nfor v in x:\n fs.append(lambda t: t * v)\nreturn sum(g(x[0]) for g in fs)",
        "fs = [lambda t, v=v: t * v for v in x]\nreturn sum(g(x[0]) for g in fs)",
        "def on(g):\n return lambda t: g(g(t))\na = x[0]\nh = on(lambda t: a * t)\na = x[1]\nreturn h(x[2])",
        "a = x[0]\nmake = lambda k: lambda t: k * a * t\nh = make(2)\na = x[1]\nreturn h(x[2])",
    ],
)
def test_a_closure_sees_later_assignments(lines):
    check(function("x", lines))


def test_an_inner_transform_sees_later_assignments():
    lines = "a = 0.0\ng = ez.grad(lambda t: a * t * t)\ns = 0.0\nfor a in x:\n s += g(1.0)\nreturn s"
    assert both(function("x", lines))[1](X) == pytest.approx(2 * X.sum())


@pytest.mark.parametrize(
    "lines",
    [
        "u = np.arange(6)\nu[1] = 7\nfor _ in range(3):\n u[0] = 1\n u = u * x\n u[2] = x[0]\nreturn u.sum()",
        "return x[0] / (2**64 - 1) * 10**20 + len(x) % 2**64",
        "s = 0\nfor v in x:\n s += v\nreturn s if isinstance(s, (int, float)) else 0.0",
        "best = sys.maxsize\nfor i in range(len(x)):\n best = min(best, i + 1)\nreturn best * x[0]",
    ],
)
def test_a_difference_that_cannot_be_seen_is_allowed(lines):
    check("import sys\n" + function("x", lines))


@pytest.mark.parametrize(
    ("lines", "x", "error", "words"),
    [
        ("x += x", LIST, ez.CompileError, "in place"),
        ("return x < x", LIST, ez.CompileError, "ordered"),
        ("x[0], x[1] = x[1], x[0]", TABLE, ez.CompileError, "rows"),
        ("x[:] = [1.0]", LIST, ValueError, "replaced"),
        ("x[0][0] = 1.0", [[0.0] * 2] * 2, ez.SignatureError, "one row several times"),
        ("for _ in range(2):\n x = np.sin(x + x)\nreturn x", LIST, ez.CompileError, "a list on one path"),
        ("t = TOTAL\nt += 1", X, ez.CompileError, "0-d"),
        ("return [lambda: v for v in x][0]()", X, ez.CompileError, "last value"),
        ("return isinstance((1 if x[0] > 0 else 0.5) + 1, int)", X, ez.CompileError, "float or int"),
        ("return isinstance(x[0], int)", [1, 2.5], ez.CompileError, "float or int"),
        ("return isinstance(x[0], tuple)", [(1.0, 2.0)], ez.CompileError, "list or tuple"),
        ("return isinstance(x, np.floating)", X[0], ez.CompileError, "float or float64"),
        ("old = x[0]\nx[0] = [7.0, 8.0]\nreturn old", TABLE, ez.CompileError, "rows"),
        ("s = 0.0\nfor v in map(lambda t: t + s, x):\n s += v", X, ez.CompileError, "changes `s`"),
        ("for i, v in enumerate(2 * t for t in x):\n x[i - 1] = v", X, ez.CompileError, "changes `x`"),
        ("k = np.arange(6)\ny = k if x[0] > 0 else x\ny[0] = 3\nreturn k", X, ez.CompileError, "two types"),
        ("k = np.arange(6)\ny = k if x[0] > 0 else x\nk[0] = 3\nreturn y", X, ez.CompileError, "two types"),
        ("y = np.arange(6) if x[0] > 0 else x * 1\ny[0] = 0.5\nreturn y", X, ez.CompileError, "two types"),
        ("return 3**50 % len(x)", X, OverflowError, "every digit"),
        ("return (10**20 + len(x)) - 10**20", X, OverflowError, "every digit"),
        ("return x + 1", sys.maxsize, OverflowError, "64 bits"),
        ("return BIG + len(x)", X, OverflowError, "64 bits"),
        ("return sum(k**18 for k in [x] * 20)", 10, OverflowError, "64 bits"),
    ],
)
def test_a_difference_that_could_be_seen_is_stopped(lines, x, error, words):
    f = both("TOTAL, BIG = np.zeros(()), 2**63 - 1\n" + function("x", lines))[1]
    with pytest.raises(error, match=words):
        f(x)
