"""What a lowered program looks like, what it frees, and what it sees of the world outside."""

import re
import types

import numpy as np
import pytest

import enzbench as ez
from enzbench.frontends.python import PythonDefinition, shape_of
from enzbench.frontends.signature import Array, Scalar
from enzbench.ir.options import Options
from tests.frontends.python.reference import X, both

FLOAT, INT = np.dtype(float), np.dtype(int)


def text_of(function, *examples, **options):
    return PythonDefinition(function).lower(list(map(shape_of, examples)), Options(**options)).llvm


def test_an_elementwise_expression_is_one_loop_without_temporaries():
    text = text_of(lambda x, y: np.sum(np.sin(x[1:] - x[:-1]) ** 2 * np.where(y > 0, y, 0)), X, X)
    assert len(re.findall(r"phi i64", text)) == 1
    assert "alloc" not in text


def test_indices_that_cannot_be_negative_do_not_wrap():
    def stencil(u, n):
        total = 0.0
        for i in range(1, n - 1):
            total += u[i - 1] * u[n + i]
        return total

    assert "select" not in text_of(stencil, X, 3)
    assert text_of(stencil, X, 3).count("call void @enzbench_raise") == 2
    assert "enzbench_raise" not in text_of(stencil, X, 3, checks=False)


def test_temporaries_of_a_long_loop_are_freed():
    """Together they would pass the limit on memory several times over."""

    def step(u, k):
        return u if k % 3 else np.zeros(size)[k:]

    def f(steps):
        u = v = np.zeros(1)
        for k in range(steps):
            u, v = (np.zeros(size) if k % 2 else step(v, k)), u
            u[0] += np.zeros(size)[k] + 1
        return u[0] + v[0]

    size = 5_000_000
    assert ez.jit(f)(300) == f(300)


def test_globals_closures_and_attributes_are_never_stale():
    settings, table, scale = types.SimpleNamespace(power=2), [1.0, 2.0], 1.0

    class Model:
        offset = 0.0

    helper = np.positive
    f = ez.jit(lambda t: scale * helper(t) ** settings.power + table[-1] + Model.offset)
    assert f(3.0) == 11
    scale, settings.power, Model.offset = 2, 3, 0.5
    table.append(4.0)
    assert f(3.0) == 58.5
    helper = np.negative
    assert f(3.0) == -49.5


def test_lambdas_on_one_line_are_told_apart():
    pair = lambda t: 2 * t, lambda t: (lambda u: u * u)(t)  # fmt: skip
    assert [ez.grad(f)(5.0) for f in pair] == [2, 10]


def test_print_writes_what_python_does(capsys):
    plain, compiled = both(
        """
        def f(x):
            print("θ %s", x[0], len(x), x[0] > 0, x[:2], (1, float(x[1])), sep=" | ")
            print(f"{x[0] / 3:8.3f} {len(x):03d}", "%.2e, %d%%" % (x[1], 4), end="!")
            print("{0}".format(1 / len(x)))
        """
    )
    plain(X)
    expected = capsys.readouterr().out
    compiled(X)
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f(x, n, t): return sum(x[i] * t for i in range(n - 1))", [1, int, float]),
        ("def f(A, B, k): return A[k[0], 1] + B[0][1]", [2, 2, Array(INT, 1)]),
        ("def f(x: np.ndarray, n: int, t=0.5): return n", [1, int, float]),
        ("def g(v): return len(v)\ndef f(W, x, y): return g(y) + np.sum(W @ x)", [2, 1, 1]),
        ("def f(x, a): return np.sum(a * np.sin(x) ** 2)", [1, float]),
    ],
)
def test_types_come_from_annotations_or_from_use(source, expected):
    shapes = {1: Array(FLOAT, 1), 2: Array(FLOAT, 2), int: Scalar(INT), float: Scalar(FLOAT)}
    assert list(both(source)[1].description.default_shapes()) == [shapes.get(e, e) for e in expected]
