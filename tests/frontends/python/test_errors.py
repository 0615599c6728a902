"""What is refused when compiling, and what is raised when running, with the user's line."""

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.reference import X, both


def function(*lines):
    """The lines are numbered from 3."""
    return both("def f(x):\n" + "".join(f"    {line}\n" for line in lines))[1]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("try: pass\n    finally: pass", "`try`"),
        ("yield x", "`yield`"),
        ("global g; g = x", "assigning to a global"),
        ("return {1, 2}", "a set"),
        ("return 1j * x < 1", "no order"),
        ("return np.linalg.eig(x)", "`eig` is not supported"),
        ("return np.random.normal()", "random numbers"),
        ("return np.var(x, where=x > 0)", "'where'"),
        ("return x.sum(axis=1)", "no such axis"),
        ("return x[0, 1]", "too many indices"),
        ("return x[len(x) / 2]", "an integer is needed"),
        ("return math.sin(x)", "one number is needed"),
        ("return undefined(x)", "`undefined` is not defined"),
        ("return x if x[0] > 0 else (1, 2)", "on one path"),
        ("k = np.arange(3); k += 0.5", "back into an array of int64"),
        ("pairs = zip(x, x)", "cannot be kept"),
        ("x.shape = (2, 3)", "attribute"),
    ],
)
def test_a_refusal_names_the_construct_the_line_and_a_rewrite(line, words):
    with pytest.raises(ez.CompileError) as caught:
        function(line)(X)
    assert words in caught.value.message
    assert caught.value.at.line == 3
    assert caught.value.hint


@pytest.mark.parametrize(
    ("line", "error", "words"),
    [
        ("return x[-7]", IndexError, "index -7 is out of bounds for length 6"),
        ("return x[np.array([0, 6])]", IndexError, "index 6"),
        ("return x[x[:3] > 0]", IndexError, "mask of length 3"),
        ("return [v for v in x][6]", IndexError, "index 6"),
        ("return 1 // (len(x) - 6)", ZeroDivisionError, "division by zero"),
        ("return x + x[1:]", ValueError, "lengths 6 and 5"),
        ("return x.reshape(4, -1)", ValueError, "size 6"),
        ("return x[:0].max()", ValueError, "empty"),
        ("a, b = x", ValueError, "6 values"),
        ("return 1 if x > 0 else 2", ValueError, "ambiguous"),
        ("return math.factorial(5 * len(x))", OverflowError, "64 bits"),
        ("return np.linalg.solve(np.ones((6, 6)), x)", np.linalg.LinAlgError, "Singular"),
        ("assert len(x) < 3, f'{{x}} has {len(x)}'", AssertionError, "{x} has 6"),
        ("raise KeyError('no')", KeyError, "no"),
        ("return y; y = 1", UnboundLocalError, "`y`"),
    ],
)
def test_compiled_code_raises_at_the_users_line(line, error, words):
    with pytest.raises(error) as caught:
        function(line)(X)
    assert words in str(caught.value)
    assert "line 3" in str(caught.value)


def test_a_function_without_source_is_refused():
    with pytest.raises(ez.CompileError, match="source"):
        ez.grad(eval("lambda x: x"))(1.0)


@pytest.mark.parametrize(
    "source",
    [
        "def f(x, n): return x * f(x, n - 1)",
        "def f(x, n): return g(x)\ndef g(x): return f(x, 0)",
        "def f(x, n): return x if n == 9 else f(x, n - 1)",
        "def f(x, n): return x * g(n)\ndef g(n): return 0 if n == 9 else 1 + g(n - 1)",
        "def f(x, n):\n g(n)\n return x\ndef g(n):\n if n != 9: g(n - 1)",
    ],
)
def test_endless_recursion_raises(source):
    f = both(source)[1]
    for call in (f, ez.grad(f), ez.jit(f, checks=False)):
        with pytest.raises(RecursionError):
            call(2.0, 3)
