"""`ez.batch` against the plain loop that it stands for."""

import math
import os

import numpy as np
import pytest

import enzbench as ez
from enzbench.api.batch import batch_job
from enzbench.api.function import as_function
from tests.transforms.batch.programs import programs

ROUNDS = int(os.environ.get("ENZBENCH_FUZZ_ROUNDS", "1"))
WIDTHS = [2, 3, 4, 8, 16]


@pytest.mark.parametrize("group", range(ROUNDS))
def test_generated_divergent_programs_equal_the_scalar_loop(group):
    seeds = range(5 * group, 5 * group + 5)
    module = ez.compile(programs(seeds, depth=3 if group else 2), lang="c")
    for seed in seeds:
        options = {"opt": 2 * (seed % 2), "checks": seed % 3 == 0}
        f, width = getattr(module, f"f{seed}"), WIDTHS[seed % 5]
        batched = ez.batch(f, (0, 0, None, 0), width, **options)
        rng = np.random.default_rng(seed)
        for size in (1, width - 1, width, 3 * width + 1):
            x, k = rng.normal(size=size), rng.integers(-5, 9, size)
            shared, rows = rng.normal(size=4), rng.normal(size=(size, 4))
            expected = [f(x[i], k[i], shared, rows[i].copy()) for i in range(size)]
            np.testing.assert_allclose(batched(x, k, shared, rows), expected, rtol=1e-9, err_msg=f"{seed=}")


def newton(a):
    x = a
    while abs(x * x - a) > 1e-12 * a:
        x = 0.5 * (x + a / x)
    return x


def pendulum(angle, steps):
    speed = 0.0
    for _ in range(steps):
        speed -= 0.01 * math.sin(angle)
        angle += 0.01 * speed
    return angle


def loss(w, x, y):
    return np.sum((np.tanh(w @ x) - y) ** 2)


X = np.linspace(0.1, 50, 21)


def test_a_loop_whose_length_differs_by_lane():
    np.testing.assert_allclose(ez.batch(newton)(X), np.sqrt(X))
    assert ez.batch(newton)(X[:0]).shape == (0,)


def test_per_example_gradients():
    np.testing.assert_allclose(ez.batch(ez.grad(newton))(X), 0.5 / np.sqrt(X), rtol=1e-6)
    steps = np.arange(21) * 7
    expected = [(pendulum(x + 1e-6, n) - pendulum(x - 1e-6, n)) / 2e-6 for x, n in zip(X, steps, strict=True)]
    np.testing.assert_allclose(ez.batch(ez.grad(pendulum), width=4)(X, steps), expected, rtol=1e-6)


def test_per_example_gradients_of_shared_weights():
    rng = np.random.default_rng(0)
    w, xs, ys = rng.normal(size=(2, 3)), rng.normal(size=(300, 3)), rng.normal(size=(300, 2))
    t = np.tanh(xs @ w.T)
    values, gradients = ez.batch(ez.value_and_grad(loss), in_axes=(None, 0, 1))(w, xs, ys.T)
    np.testing.assert_allclose(values, ((t - ys) ** 2).sum(axis=1))
    np.testing.assert_allclose(
        gradients, (2 * (t - ys) * (1 - t * t))[:, :, None] * xs[:, None, :], atol=1e-12
    )


def test_grad_works_through_batch():
    roots = ez.batch(newton)

    def total(x):
        return np.sum(roots(x) ** 3)

    np.testing.assert_allclose(ez.grad(total)(X), 1.5 * np.sqrt(X), rtol=1e-6)


def test_threads_share_the_items():
    x = np.linspace(1, 9, 1001)
    np.testing.assert_array_equal(ez.batch(newton, threads=3)(x), ez.batch(newton)(x))


def test_tuples_booleans_and_views_come_back_stacked():
    def parts(row, flag):
        return row[::-2], not flag, len(row)

    rows = np.arange(15, dtype=np.float32).reshape(3, 5)
    views, flags, lengths = ez.batch(parts)(rows, [True, False, True])
    np.testing.assert_array_equal(views, rows[:, ::-2], strict=True)
    assert (flags.tolist(), lengths.tolist()) == ([False, True, False], [5, 5, 5])


def test_each_item_finds_the_callers_arrays_as_they_were():
    def clobber(row, scratch):
        scratch[0] += row[0]
        row[0] = -1.0
        return scratch[0]

    rows, scratch = X[:, None].copy(), np.ones(3)
    np.testing.assert_array_equal(ez.batch(clobber, (0, None))(rows, scratch), X + 1)
    assert scratch.tolist() == [1, 1, 1] and rows[0, 0] == X[0]


def test_a_default_is_shared():
    def power(x, k=2):
        return x**k

    assert ez.batch(power)([1, 2]).tolist() == ez.batch(power, (0,))([1, 2]).tolist() == [1, 4]


@pytest.mark.parametrize(
    "pairs",
    [([1.0, 2.0], [3.0, 5.0]), np.array([[1.0, 3.0], [2.0, 5.0]]), np.array([(1, 3), (2, 5)], "f8, f8")],
)
def test_structs_come_as_a_tuple_of_arrays_as_rows_or_as_records(pairs):
    f = ez.compile("struct P { double a, b; }; double f(struct P p) { return p.b - p.a; }", lang="c").f
    assert ez.batch(f)(pairs).tolist() == [2, 3]


def test_only_a_live_lane_raises():
    def lookup(table, k):
        if k > 100:
            return 0.0
        return table[k] + 7 // (k + 1)

    mapped = ez.batch(lookup, (None, 0))
    assert mapped(np.array([1.0, 2.0]), [0, 10**15, 1]).tolist() == [8, 0, 5]
    with pytest.raises(IndexError, match="5"):
        mapped(np.array([1.0, 2.0]), [0, 10**15, 5])
    with pytest.raises(ZeroDivisionError):
        mapped(np.array([1.0, 2.0]), [0, -1])


def test_c_code_cannot_run_on_into_the_next_items_row():
    f = ez.compile("double f(double *x, int k) { return x[k] * x[k]; }", lang="c").f
    rows = np.arange(6.0).reshape(3, 2)
    assert ez.batch(f)(rows, [0, 1, 1]).tolist() == [0, 9, 25]
    for mapped in (ez.batch(f), ez.batch(ez.grad(f))):
        with pytest.raises(IndexError, match="index 2 is out of bounds"):
            mapped(rows, [2, 1, 1])


def test_a_call_with_no_body_is_made_once_for_each_live_lane(capsys):
    source = '#include <stdio.h>\nint f(int k) { if (k % 2) printf("%d ", k); return k; }'
    ez.batch(ez.compile(source, lang="c").f, width=4)(np.arange(10))
    assert capsys.readouterr().out == "1 3 5 7 9 "


def test_lanes_that_would_read_each_others_writes_run_in_turn():
    module = ez.compile("double total;\ndouble add(double x) {\n  return total += x;\n}", lang="c")
    with pytest.warns(ez.EnzymeWarning, match="line 3: all lanes write and read `total`"):
        np.testing.assert_allclose(ez.batch(module.add)(X), np.cumsum(X))


def test_the_last_lane_wins_a_store_to_a_global():
    source = "double last; void put(double x) { if (x < 20) last = x; } double get(void) { return last; }"
    module = ez.compile(source, lang="c")
    assert ez.batch(module.put)(X) is None
    assert module.get() == X[X < 20][-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ez.batch(pendulum)(X, 3), "`steps` is an int, which has no axis 0"),
        (lambda: ez.batch(pendulum)(X, [1, 2]), "`angle` has 21, `steps` has 2"),
        (lambda: ez.batch(pendulum, (0,))(X, 3), "in_axes has 1 entries"),
        (lambda: ez.batch(newton, None)(2.0), "no argument is mapped"),
        (lambda: ez.batch(newton)(["4"]), "holds no numbers"),
        (lambda: ez.batch(newton, "rows"), "in_axes is 'rows'"),
        (lambda: ez.batch(newton, width=0), "width is 0"),
        (lambda: ez.batch(newton, threads=0), "threads is 0"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ez.SignatureError, match=message):
        call()


def test_results_of_different_shapes_are_refused():
    def zeros(n):
        return np.zeros(n)

    with pytest.raises(ValueError, match="different shapes"):
        ez.batch(zeros)([2, 3])


def test_utilisation_counts_idle_lanes():
    def utilisation(steps):
        return batch_job(as_function(pendulum), [np.ones(4), steps], 0, 4).utilisation()

    assert utilisation([1000] * 4) == 1
    assert utilisation([1000, 0, 0, 0]) == pytest.approx(0.25, abs=0.01)


def test_uniform_values_stay_scalar_and_the_rest_have_reasons():
    batched = batch_job(as_function(ez.grad(pendulum)), [X, 5], (0, None), 4).batched
    facts = batched.uniformity
    ops = [op for function in facts.functions.values() for op in function.body.walk()]
    assert not any(facts.diverges(region) for op in ops if op.code == "for" for region in op.regions)
    assert {facts.layout(op.result).name for op in ops if op.code == "tape_alloc"} == {"ADJACENT"}
    sine = next(op.result for op in ops if op.attrs.get("function") == "sin")
    assert facts.why(sine)[-1] == "`item` is a per-lane argument"
    generated = [
        op.code for name in batched.names.values() for op in batched.module.functions[name].body.walk()
    ]
    assert "gather" not in generated and "scatter" not in generated
