"""`ez.prange`: what it computes, how each shadow update is made safe, and what is refused."""

import pickle

import numpy as np
import pytest

import enzbench as ez
from tests.transforms.parallel.comparison import eagerly
from tests.transforms.parallel.races import watching

X = np.linspace(0.3, 1.4, 41)
WHERE = np.random.default_rng(0).integers(0, 7, 41)


@pytest.fixture(autouse=True)
def small_loops_are_shared_out(monkeypatch):
    with eagerly():
        yield


def slopes(f, x, *rest):
    """Central differences, in the interpreter."""
    steps = 1e-6 * np.eye(len(x))
    return np.array([(f(x + step, *rest) - f(x - step, *rest)) / 2e-6 for step in steps])


def four_ways(own, stencil, common, scattered, where):
    total = 0.0
    for i in ez.prange(1, len(own) - 1):
        total += own[i] ** 2
        total += stencil[i - 1] * stencil[i + 1]
        total += np.sin(common[0] * i)
        total += scattered[where[i]] ** 3
    return total


def test_each_update_takes_the_cheapest_safe_way_and_the_report_says_why():
    arguments = (X, X + 1, X + 2, X + 3, WHERE)
    report = ez.explain(four_ways, *arguments, threads=3, show=("ir",))
    text, first = str(report), four_ways.__code__.co_firstlineno
    for line, way, cell in [
        (3, "plain", "own"),
        (4, "gather", "stencil"),
        (5, "private sum", "common"),
        (6, "atomic", "scattered"),
    ]:
        rows = [row for row in text.splitlines() if f"{way} update" in row]
        assert rows, way
        assert all(f"line {first + line}" in row and f"{cell}′[" in row for row in rows)
    assert report.shadow_ir.count("atomicrmw") == 1
    assert "atomicrmw" not in ez.explain(four_ways, *arguments, threads=1, show=("ir",)).shadow_ir
    with watching() as watcher:
        gradients = ez.grad(four_ways, (0, 1, 2, 3), threads=3)(*arguments)
    assert (watcher.most_shares, watcher.races) == (3, set())
    for k, gradient in enumerate(gradients):
        expected = slopes(lambda x, k=k: four_ways(*arguments[:k], x, *arguments[k + 1 :]), arguments[k])
        np.testing.assert_allclose(gradient, expected, rtol=1e-6, atol=1e-5)


def reductions(x, where):
    total, product, largest, count, last = 0.0, 1.0, -np.inf, 0, 0.0
    vector, bins, counts = np.zeros(3), np.zeros(7), np.zeros(7, np.int64)
    for i in ez.prange(len(x) - 1, -1, -1):
        total -= x[i]
        product *= x[i]
        largest = max(largest, np.sin(3 * x[i]))
        if x[i] > 0.7:
            count += 1
        vector += x[:3] * x[i]
        bins[where[i]] += x[i] ** 2
        counts[where[i]] += 1
        last = 2 * x[i]
    return total * product + largest * count + last + (vector**2).sum() + (bins**2 * counts).sum()


@pytest.mark.filterwarnings("error")
def test_every_kind_of_reduction():
    f, expected = ez.jit(reductions, threads=7), slopes(reductions, X, WHERE)
    with watching() as watcher:
        assert f(X, WHERE) == pytest.approx(reductions(X, WHERE), rel=1e-12)
        assert (watcher.most_shares, watcher.races) == (7, set())
        np.testing.assert_allclose(ez.grad(f)(X, WHERE), expected, rtol=1e-6)
        assert ez.jvp(f, (X, WHERE), (X, None))[1] == pytest.approx(expected @ X, rel=1e-6)
    assert not watcher.races


def spiral(x, depth):
    return x[depth] if depth == 0 else np.sin(x[depth] * spiral(x, depth - 1))


def layers(x):
    weights, total = x[:36].reshape(6, 6), 0.0
    for i in ez.prange(30):
        total += np.tanh(weights @ x[i : i + 6]).sum() + spiral(x, i % 5)
    return total + sum(x[i] ** 2 for i in ez.prange(len(x)))


@pytest.mark.filterwarnings("error")
def test_calls_products_and_temporaries_inside_and_a_pullback_that_runs_twice():
    expected = slopes(layers, X)
    with watching() as watcher:
        np.testing.assert_allclose(ez.grad(layers, threads=4)(X), expected, rtol=1e-6)
    assert watcher.most_shares >= 4
    assert not watcher.races
    _, pullback = ez.vjp(ez.jit(layers, threads=4), X)
    for seed in (1.0, -2.0):
        np.testing.assert_allclose(pullback(seed)[0], seed * expected, rtol=1e-6)


def chain(x):
    total = 0.0
    for i in ez.prange(len(x) - 1):
        total += np.sin(x[i] * x[i + 1]) * x[0]
    return total


def test_second_derivatives_by_both_modes():
    serial = ez.hessian(chain, threads=1)(X[:12])
    np.testing.assert_allclose(serial, slopes(ez.grad(chain, threads=1), X[:12]), atol=1e-6)
    with watching() as watcher:
        np.testing.assert_allclose(ez.hessian(chain, threads=3)(X[:12]), serial, atol=1e-12)
        np.testing.assert_allclose(
            ez.jacobian(ez.grad(chain), mode="reverse", threads=3)(X[:12]), serial, atol=1e-12
        )
    assert (watcher.most_shares, watcher.races) == (3, set())


def overlapping_rows(x, n):
    out = np.zeros((n, n))
    for i in ez.prange(n):
        for k in range(n):
            for j in range(n):
                out[i, j] += x[i + k] * x[k * n + j]
    return (out**2).sum()


def test_a_recognised_product_whose_rows_overlap():
    x = np.cos(np.arange(400.0))
    left, right = np.lib.stride_tricks.sliding_window_view(x[:39], 20), x.reshape(20, 20)
    share = 2 * left @ right
    expected = (left.T @ share).ravel()
    np.add.at(expected, np.add.outer(np.arange(20), np.arange(20)), share @ right.T)
    np.testing.assert_allclose(ez.grad(overlapping_rows, threads=3)(x, 20), expected, atol=1e-9)


def recurrence(x):
    for i in ez.prange(1, len(x)):
        before = x[i - 1]
        x[i] = np.sin(before)


def running(x):
    level = 0.0
    for i in ez.prange(len(x)):
        level = 0.5 * level + x[i]
    return level


def shared_scratch(x):
    scratch, total = np.empty(len(x)), 0.0
    for i in ez.prange(len(x)):
        for j in range(len(x)):
            scratch[j] = x[i] * x[j]
        total += scratch.max()
    return total


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (recurrence, r"the write on line {3} and the read on line {2}, in another iteration, .* of `x`"),
        (running, "the read of `level` on line {3} needs what an earlier iteration assigned"),
        (shared_scratch, "the write on line {4} and .* the same cell of `scratch`"),
    ],
)
def test_iterations_that_depend_on_each_other_are_refused(f, message):
    lines = range(f.__code__.co_firstlineno, f.__code__.co_firstlineno + 9)
    with pytest.raises(ez.CompileError, match=message.format(*lines)):
        ez.jit(f, threads=1)(X.copy())


def leaves_early(x):
    total = 0.0
    for i in ez.prange(len(x)):
        if x[i] > 1:
            break
        total += x[i] ** 2
    return total


def prints(x):
    for i in ez.prange(3):
        print(i)
    return x[0] ** 2


def scales_an_array(x):
    out = np.ones(len(x) // 8)
    for i in ez.prange(len(x)):
        out *= x[i]
    return out.sum()


def finds_a_place(x):
    best, place = -1.0, 0
    for i in ez.prange(len(x)):
        if np.sin(3 * x[i]) > best:
            best, place = np.sin(3 * x[i]), i
    return best * place


@pytest.mark.parametrize("f", [leaves_early, prints, scales_an_array, finds_a_place])
def test_what_cannot_be_shared_out_runs_on_one_thread(f):
    with pytest.warns(ez.EnzymeWarning, match="runs on one thread"):
        gradient = ez.grad(f, threads=3)(X)
    np.testing.assert_allclose(gradient, slopes(f, X), rtol=1e-6, atol=1e-8)


def noisy(x):
    random, total = np.random.default_rng(1), 0.0
    for i in ez.prange(len(x)):
        total += x[i] * random.normal()
    return total


def test_draws_from_one_generator_keep_their_order():
    with pytest.warns(ez.EnzymeWarning, match="runs on one thread"):
        gradient = ez.grad(noisy, threads=3)(X)
    np.testing.assert_array_equal(gradient, np.random.default_rng(1).normal(size=len(X)))


def test_numba_s_prange_means_the_same():
    numba = pytest.importorskip("numba")

    def squares(x):
        total = 0.0
        for i in numba.prange(len(x)):
            total += x[i] ** 2
        return total

    with watching() as watcher:
        np.testing.assert_allclose(ez.grad(squares, threads=2)(X), 2 * X)
    assert watcher.most_shares == 2


def test_the_option():
    assert ez.prange(7, 1, -2) == range(7, 1, -2)
    for wrong in (0, 257, 1.5, "2"):
        with pytest.raises(ez.SignatureError, match="threads is"):
            ez.grad(chain, threads=wrong)
    inner = pickle.loads(pickle.dumps(ez.grad(chain, threads=5)))
    with watching() as watcher:
        ez.jit(lambda x: inner(x).sum(), threads=1)(X)
    assert watcher.most_shares == 5, "an inner transform keeps what it was given"
