"""Checkpointed loops give the same gradient from far less memory."""

from pathlib import Path

import numpy as np
import pytest

import enzbench as ez
from tests.reference import c_function, differences

X = np.array([0.7, -1.3, 0.4, 0.9])

LOOPS = {
    "scalar state": ("c", """
        double f(double *x, int n) {
            double a = x[0], b = x[1];
            for (int t = 0; t < n; t++) { b -= 0.01 * sin(a) * x[2]; a += 0.01 * b * cos(0.1 * t); }
            return a * b;
        }"""),
    "a while loop that updates its argument": ("c", """
        double f(double *x, int n) {
            for (double t = 0; t < 0.01 * n - 0.005; t += 0.01)
                for (int i = 0; i < 4; i++) x[i] += 0.0001 * sin(x[(i + 1) % 4]);
            return x[0] * x[3];
        }"""),
    "swapped buffers, a global and a call": ("c", """
        double gain;
        __attribute__((noinline)) void step(double *to, double *from) {
            for (int i = 0; i < 4; i++) to[i] = from[i] + 0.01 * gain * cos(from[3 - i]);
            gain = cos(gain * to[0]);
        }
        double f(double *x, int n) {
            double a[4], b[4], *u = a, *v = b;
            gain = x[0];
            memcpy(a, x, sizeof a);
            for (int t = 0; t < n; t++) { step(v, u); double *w = u; u = v; v = w; }
            return u[0] * u[1] + gain;
        }"""),
    "an array updated in place": ("python", """
import numpy as np
def f(x, n):
    u = x.copy()
    for t in range(n):
        u += 0.01 * np.sin(u[::-1]) * x[0]
    return np.sum(u * u)"""),
    "a new array in every step": ("python", """
import numpy as np
def f(x, n):
    u = x
    for t in range(n):
        u = u + 0.01 * np.sin(u[::-1]) * x[0]
    return np.sum(u * u)"""),
    "two new arrays, one of them lagging": ("python", """
import numpy as np
def f(x, n):
    before, u = x * 0.99, x.copy()
    for t in range(n):
        before, u = u, 2 * u - before - 0.001 * np.sin(u)
    return np.sum(u * before)"""),
}  # fmt: skip


def compiled(name):
    lang, source = LOOPS[name]
    return c_function(source) if lang == "c" else ez.compile(source).f


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", LOOPS)
def test_same_gradient_from_less_memory(name):
    f = compiled(name)
    for snapshots in (1, 4):
        gradient = ez.grad(f, checkpoint=snapshots)
        for steps in (0, 1, 2, 23):
            np.testing.assert_allclose(gradient(X, steps), differences(f, X, steps), rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(gradient(X, 9001), ez.grad(f)(X, 9001), rtol=1e-7)
    taped, checkpointed = (ez.explain(f, X, 2000, checkpoint=n).tape.bytes for n in (None, 4))
    assert checkpointed < taped / 20


def test_a_checkpointed_pullback_can_run_twice():
    f = compiled("a while loop that updates its argument")
    _, pullback = ez.vjp(f, X, 30, checkpoint=3)
    for seed in (1.0, 2.0):
        np.testing.assert_allclose(pullback(seed)[0], seed * differences(f, X, 30), rtol=1e-6, atol=1e-8)


def test_second_derivatives_through_a_checkpointed_loop():
    f = compiled("scalar state")
    np.testing.assert_allclose(ez.hessian(f, checkpoint=3)(X, 30), ez.hessian(f)(X, 30), rtol=1e-9)


def test_a_loop_that_prints_is_taped_with_a_warning(capsys):
    f = c_function("""int puts(const char *);
        double f(double x, int n) { while (n--) { x = sin(x); puts("step"); } return x; }""")
    with pytest.warns(ez.EnzymeWarning, match="not checkpointed"):
        assert ez.grad(f, checkpoint=2)(0.5, 2) == pytest.approx(np.cos(np.sin(0.5)) * np.cos(0.5))
    assert capsys.readouterr().out == "step\n" * 2


def test_heat_keeps_under_two_megabytes():
    f = ez.compile((Path(__file__).parents[3] / "benchmarks/kernels/heat.c").read_text(), lang="c").f
    arguments = np.append(np.sin(np.arange(1000.0)), 0.2), np.zeros(1), 1000
    np.testing.assert_allclose(ez.grad(f, checkpoint=50)(*arguments, 5000), ez.grad(f)(*arguments, 5000))
    assert ez.explain(f, *arguments, 100_000, argnums=0, checkpoint=50).tape.bytes < 2e6
