"""`ez.external`: the interpreter runs one step, and its rules."""

import pickle
from itertools import count

import numpy as np
import pytest
from scipy import optimize, special

import enzbench as ez
from tests.frontends.python.reference import differences

X = np.array([0.7, 1.9, 0.4])


def close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-8)


j0, j1 = ez.external(special.j0), ez.external(special.j1)
ez.partials(j0)(lambda t: -j1(t))
ez.partials(j1)(lambda t: j0(t) - j1(t) / t)


def ring(x):
    total = 0.0
    for i in range(len(x)):
        total = j0(total + x[i] * x[0])
    return total * np.sum(x)


def test_partials_serve_both_modes_batches_and_the_second_order():
    gradient = ez.grad(ring)
    close(gradient(X), differences(ring, X))
    close(ez.jvp(ring, (X,), (np.eye(3),), width=3)[1], gradient(X))
    close(ez.hessian(ring)(X), differences(gradient, X))
    stack = np.outer(np.linspace(0.5, 1.5, 11), X)
    close(ez.batch(gradient, threads=2, width=2)(stack), [gradient(x) for x in stack])
    close(pickle.loads(pickle.dumps(ez.grad(j0)))(0.5), -special.j1(0.5))


@ez.external(ndim=1)
def root(p, settings, *, method):
    """Solves y³ + a y = p."""
    return optimize.root(lambda y: y**3 + settings["a"] * y - p, np.ones(len(p)), method=method, tol=1e-13).x


@ez.reverse_rule(root)
def root_reverse(args, y, cotangent):
    by_p = optimize.lsq_linear(np.diag(3 * y**2 + args[1]["a"]), cotangent).x
    return by_p, {"a": -by_p @ y, "label": None}


def solved(x):
    return np.sum(root(x[::-1][:2], {"a": x[0], "label": "cubic"}, method="hybr") ** 2)


def test_arrays_trees_and_keywords_and_a_rule_for_one_mode():
    close(ez.grad(solved)(X), differences(solved, X))
    close(ez.jacobian(solved)(X), differences(solved, X))
    with pytest.raises(
        ez.NoDerivativeError, match=r"no rule for forward mode(?s:.*)root\(x(?s:.*)forward_rule\(root\)"
    ):
        ez.jvp(solved, (X,), (X,))
    with pytest.raises(ez.NoDerivativeError, match="`root_reverse` is run by the interpreter"):
        ez.hessian(solved)(X)


def test_a_rule_may_have_a_rule_and_a_new_one_is_noticed():
    airy = ez.external(lambda t: special.airy(t)[0])

    def f(t, constant):
        return airy(t) * t + ez.external(special.y0)(constant)

    assert ez.jit(f)(0.5, 2.0) == f(0.5, 2.0)
    with pytest.raises(ez.NoDerivativeError, match="no rule for reverse mode"):
        ez.grad(f)(0.5, 2.0)

    @ez.partials(airy)
    def slope(t):
        return special.airy(t)[1]

    ez.forward_rule(slope)(lambda args, result, tangents: (args[0] * special.airy(args[0])[0] * tangents[0],))
    value, first, *_ = special.airy(0.5)
    close(ez.grad(f)(0.5, 2.0), value + 0.5 * first)
    close(ez.hessian(f)(0.5, 2.0), 2 * first + 0.25 * value)


def test_a_checkpoint_never_calls_it_again():
    ticks = count()
    noise = ez.inactive(ez.external(lambda: np.cos(next(ticks))))

    def f(x, steps):
        for _ in range(steps):
            x = np.sin(x) * noise() + x
        return x

    with pytest.warns(ez.EnzymeWarning, match="must not happen twice"):
        slope = ez.grad(f, checkpoint=3)(0.3, 20)
    assert next(ticks) == 20
    ticks = count()
    close(slope, f(0.3 + 1e-20j, 20).imag * 1e20)


class Unstable(Exception):
    pass


def moody(x, mood):
    if mood == 0:
        raise Unstable("no solution", 7)
    if mood == 1:
        x[0] = 0.0
    return {2: x, 3: None, 4: 1j}.get(mood, 1.0)


def test_its_exceptions_reach_the_caller_and_a_misfit_names_the_line():
    step = ez.external(moody)
    compiled = ez.jit(lambda x, mood: step(x, mood) + 1)
    for call in (
        lambda: compiled(X, 0),
        lambda: ez.batch(compiled, (None, 0), threads=2)(X, np.arange(20) % 19 * 9),
    ):
        with pytest.raises(Unstable) as caught:
            call()
        assert caught.value.args == ("no solution", 7)
        assert "step(x, mood) + 1" in caught.value.__notes__[0]
    for mood, words in enumerate(["has changed an array", r"ndim=1", "returns None", "complex128"], 1):
        with pytest.raises(ez.SignatureError, match=words) as caught:
            compiled(X, mood)
        assert "step(x, mood) + 1" in str(caught.value)
    assert compiled(X, 5) == 2.0
    with pytest.raises(ez.CompileError, match=r"ez.external\(struve\)"):
        ez.jit(lambda x: special.struve(0, x))(1.0)
    with pytest.raises(ez.SignatureError, match="ndim is"):
        ez.external(moody, ndim=-1)
