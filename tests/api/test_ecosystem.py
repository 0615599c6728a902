"""Derivatives at work: in SciPy, in threads and in other processes."""

import gc
import linecache
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares, minimize, rosen_der

import enzbench as ez


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def test_minimize():
    def hessp(x, v):
        return ez.hvp(rosenbrock, x, v)

    start = np.array([1.3, 0.7, 0.8, 1.9])
    found = minimize(
        ez.jit(rosenbrock), start, jac=ez.grad(rosenbrock), hessp=hessp, method="trust-ncg", tol=1e-9
    )
    assert_allclose(found.x, 1, atol=1e-7)


def test_least_squares():
    def residuals(p, t, y):
        return p[0] * np.exp(-p[1] * t) - y

    t = np.linspace(0, 4, 30)
    fit = least_squares(residuals, [1, 1], jac=ez.jacobian(residuals), args=(t, 2.5 * np.exp(-0.7 * t)))
    assert_allclose(fit.x, [2.5, 0.7], atol=1e-7)


def test_solve_ivp():
    @ez.jit
    def stiff(t, y):
        return np.array([-1002 * y[0] + 1000 * y[1] ** 2, y[0] - y[1] * (1 + y[1])])

    solution = solve_ivp(stiff, (0, 1), [1, 1], "Radau", jac=ez.jacobian(stiff, 1), rtol=1e-8, atol=1e-10)
    assert 0 < solution.njev < 30  # A wrong Jacobian would be asked for at every step.
    assert_allclose(solution.y[:, -1], np.exp([-2, -1]), rtol=1e-6)


def test_eight_threads_share_one_gradient_and_one_pullback():
    def taped(x):
        x *= x
        return rosenbrock(np.sqrt(x))

    gradient = ez.grad(taped)
    points = np.random.default_rng(0).uniform(1, 2, (400, 500))
    _, pullback = ez.vjp(taped, points[0])
    with ThreadPoolExecutor(8) as pool:
        assert_allclose(list(pool.map(gradient, points)), [rosen_der(x) for x in points], atol=1e-9)
        pulled = [adjoint for (adjoint,) in pool.map(pullback, range(100))]
    assert_allclose(pulled, np.outer(range(100), rosen_der(points[0])), atol=1e-7)


CELL = """
import enzbench as ez
c = ez.compile("double k = 1; void set(double v) { k = v; } double scale(double x) { return k * x; }", "c")
c.set(2)
def power(x, n):
    return 1.0 if n == 0 else x * power(x, n - 1)
def f(x):
    return c.scale(power(x, 3))
"""


def test_a_gradient_is_mapped_over_a_dask_cluster():
    gradient = ez.grad(ez.compile(CELL).f)
    assert gradient(1.0) == 6
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        assert client.gather(client.map(gradient, [1.0, 2.0, 3.0, 4.0])) == [6, 24, 54, 96]


def test_plain_pickle_carries_source_options_and_rules():
    m = ez.compile("import enzbench as ez\ndef f(x): return x // 1\n@ez.partials(f)\ndef df(x): return 7 * x")
    data = pickle.dumps(ez.jacobian(m.f, mode="forward", opt=0))
    code = "import pickle, sys; g = pickle.load(sys.stdin.buffer); print(g(2.0), g.function.options.opt)"
    assert subprocess.run([sys.executable, "-c", code], input=data, capture_output=True).stdout == b"14.0 0\n"


def test_a_pickle_of_another_format_is_refused():
    restore, (version, *contents) = ez.jit(rosenbrock).__reduce__()
    with pytest.raises(ez.EnzymeError, match="same version"):
        restore(version + 1, *contents)


def test_a_discarded_module_leaves_nothing_behind():
    f = ez.compile("def f(x): return x * x").f
    assert [ez.grad(f)(1.0), ez.grad(f)(1.0), f(2.0), f(2.0)] == [2, 2, 4, 4]
    library, filename = weakref.ref(f.stages().primal.library), f.origin.__code__.co_filename
    del f
    gc.collect()
    assert library() is None
    assert filename not in linecache.cache
