"""Compiled code draws NumPy's numbers, once, and leaves a generator where NumPy would."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzbench as ez
from enzbench.frontends.python.calls import registry
from tests.rules.test_routines import assert_close, slope

# `v` is a vector of three probabilities. The rows draw one after another, so a slip spoils all that follow.
ROWS = """
    rng.random(); rng.random(3, np.float32); rng.uniform(v, 2); rng.standard_normal((2, 1), np.float32);
    rng.normal(v, 2.0, (2, 3)); rng.lognormal(); rng.laplace(1, v); rng.gumbel(1, 2); rng.logistic(1, 2);
    rng.exponential(2); rng.standard_exponential(); rng.rayleigh(2); rng.weibull(1.5); rng.pareto(3);
    rng.standard_cauchy(); rng.standard_t(3); rng.standard_gamma(0.5); rng.gamma(v, 2); rng.chisquare(3);
    rng.beta(0.5, 2); rng.dirichlet(v); rng.multivariate_normal(v, np.diag(v) + 0.1, 2); rng.poisson(100 * v);
    rng.binomial(100, v); rng.negative_binomial(3, 0.4); rng.geometric(0.2); rng.integers(7, size=3);
    rng.integers(-2**62, 2**62, endpoint=True); rng.permutation(5); (rng.shuffle(v), v)[1]; rng.choice(v, 2);
    rng.choice(3, 4, p=v); rng.choice(6, 5, replace=False); rng.choice(20_000, 500, False)"""


def test_every_method_draws_what_numpy_does():
    rows = [row.strip() for row in ROWS.split(";")]
    source = f"import numpy as np\ndef f(rng, v):\n    return {', '.join(f'({row}) + 0' for row in rows)}"
    plain = {}
    exec(source, plain)
    compiled = ez.compile(source, "python").f
    for seed in range(5):
        ours, theirs = np.random.default_rng(seed), np.random.default_rng(seed)
        pairs = compiled(ours, np.array([0.2, 0.3, 0.5])), plain["f"](theirs, np.array([0.2, 0.3, 0.5]))
        for row, found, expected in zip(rows, *pairs, strict=True):
            assert_allclose(found, expected, rtol=1e-14, err_msg=row, strict=True)
        assert ours.bit_generator.state == theirs.bit_generator.state
    with pytest.raises(ValueError, match="negative"):
        compiled(ours, np.array([-0.2, 0.3, 0.5]))
    methods = {key.rpartition(".")[2] for key in registry.keys() if "random.Generator." in str(key)}  # noqa: SIM118
    assert methods == set(re.findall(r"rng\.(\w+)", ROWS))


def test_a_seed_gives_numpys_stream():
    def f(seed):
        several = np.random.Generator(np.random.PCG64([seed, 0, 2**40, seed, 7]))
        return np.random.default_rng(seed).random(), np.random.default_rng(several).random()

    for seed in 0, 12345, 2**32, 2**62 - 1:
        assert ez.jit(f)(seed) == f(seed)


def walk(x, rng):
    position = x.copy()
    for _ in range(6):
        position[:] = np.sin(position) * x + rng.normal(x, x[0] ** 2)
    return position


def spread(x, rng):
    total = 0.0
    for _ in range(4):
        total += np.sum(walk(x, rng) ** 2) * rng.uniform(0, x[1])
    return total


def fresh():
    return np.random.default_rng(3)


X, V = np.linspace(0.5, 1, 9), np.cos(np.arange(9.0))


def pulled_twice(rng):
    _, pullback = ez.vjp(walk, X, rng)
    pullback(np.ones(9))
    return np.array([pullback(unit)[0] for unit in np.eye(9)]) @ V


def nested(x, rng):
    _, pullback = ez.vjp(lambda x: walk(x, rng), x)
    between = rng.random()
    return pullback(x)[0], between, ez.jacobian(walk)(x, rng)


@pytest.mark.parametrize(
    ("f", "derivative"),
    [
        (spread, lambda rng: ez.grad(spread)(X, rng) @ V),
        (spread, lambda rng: ez.grad(spread, checkpoint=2)(X, rng) @ V),
        (walk, lambda rng: ez.jacobian(walk, mode="forward")(X, rng) @ V),
        (walk, pulled_twice),
    ],
)
def test_a_replay_never_draws_again(f, derivative):
    ours, theirs = fresh(), fresh()
    for _ in range(2):  # A second call may take a shortcut.
        start = theirs.bit_generator.state

        def repeatable(x, start=start):
            theirs.bit_generator.state = start
            return np.asarray(f(x, theirs))

        assert_close(derivative(ours), slope(repeatable, X, V))
        assert ours.bit_generator.state == theirs.bit_generator.state


def test_transforms_of_transforms():
    ours, theirs = fresh(), fresh()
    expected = slope(lambda x: ez.grad(spread)(x, fresh()), X, V)
    assert_close(ez.hessian(spread)(X, ours) @ V, expected)
    spread(X, theirs)
    assert ours.bit_generator.state == theirs.bit_generator.state
    for found, plain in zip(ez.jit(nested)(X, ours), nested(X, theirs), strict=True):
        assert_close(found, plain)
    assert ours.bit_generator.state == theirs.bit_generator.state


def test_a_captured_generator_that_is_also_passed_and_a_check():
    shared, theirs = fresh(), fresh()
    normal = shared.normal

    def f(x, rng):
        return x * shared.random() + normal(0, x) * rng.random()

    start = shared.bit_generator.state
    assert ez.check(f, 2.0, shared)
    assert shared.bit_generator.state == start
    assert ez.grad(f)(2.0, shared) == pytest.approx(theirs.random() + theirs.normal() * theirs.random())
    assert shared.bit_generator.state == theirs.bit_generator.state


def test_refusals():
    def counts(x, rng):
        return x * rng.poisson(x)

    with pytest.raises(ez.NoDerivativeError, match=r"rng.poisson(.|\n)*stop_gradient"):
        ez.grad(counts)(2.0, fresh())
    assert ez.grad(lambda x, rng: x * rng.poisson(ez.stop_gradient(x)))(9.0, fresh()) == fresh().poisson(9)
    with pytest.raises(ez.SignatureError, match="seed"):
        ez.batch(counts, in_axes=(0, None))(np.ones(3), fresh())
    with pytest.raises(ez.CompileError, match="PCG64"):
        ez.jit(counts)(2.0, np.random.Generator(np.random.MT19937(0)))
    with pytest.raises(ez.CompileError, match=r"default_rng\(seed\), and call rng.standard_normal"):
        ez.jit(lambda x: x * np.random.randn())(1.0)


def test_a_batch_with_a_seed_for_each_item():
    def f(x, seed):
        return np.random.default_rng(seed).normal(x, x, 3).sum()

    expected = [f(1.0, seed) for seed in range(5)]
    assert_close(ez.batch(ez.grad(f), width=2)(np.full(5, 2.0), np.arange(5)), expected, 1e-14)


def test_a_call_that_raises_has_drawn_too():
    def f(x, rng):
        drawn = 1.0 if rng is None else rng.random()
        assert x > 0
        return x * drawn

    gradient, ours, expected = ez.grad(f), fresh(), fresh().random(8)
    for k in range(4):
        with pytest.raises(AssertionError):
            gradient(-1.0, ours)
        assert gradient(1.0, ours) == expected[2 * k + 1]
        assert gradient(1.0, None) == 1
