"""Each function is also written in JAX, whose own derivative is the answer."""

import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzbench as ez

jax = pytest.importorskip("jax")
jnp = jax.numpy
jax.config.update("jax_enable_x64", True)

Layer = namedtuple("Layer", "weights gains")
X = np.array([1.0, 4.0, 9.0])


def close(found, wanted, rtol=1e-12):
    jax.tree.map(lambda a, b: assert_allclose(a, b, rtol=rtol), found, wanted)


def test_c_under_jit_grad_and_vmap():
    c = ez.compile(
        """double root(double a) {
            double x = a + 1; while (x * x - a > 1e-15 * a) x = (x + a / x) / 2; return x;
        }
        void twice(double *x) { *x *= 2; }""",
        "c",
    )
    root = ez.to_jax(c.root)

    def model(root):
        return lambda a: jnp.sum(jnp.sin(jax.vmap(jax.vmap(root))(a)))

    a = jnp.array([X, X + 1])
    close(jax.jit(jax.value_and_grad(model(root)))(a), jax.value_and_grad(model(jnp.sqrt))(a), 1e-7)
    close((root(4.0), jax.grad(root)(4.0)), (2.0, 0.25), 1e-7)
    with jax.enable_x64(False):
        assert jax.jit(jax.grad(root))(4.0).dtype == np.float32
    with pytest.raises(ez.SignatureError, match="returns no numbers"):
        ez.to_jax(c.twice)(jnp.ones(1))


def layer(p, x, picks, *, power=2):
    x *= p.gains[0]  # Ours works in place, on a copy.
    return (p.weights @ x)[picks] ** power * p.gains[1], picks[0], x.sum()


def test_trees_arrays_and_integers():
    step, picks = ez.to_jax(layer), jnp.array([1, 1, 0, 1])
    p, xs = Layer(jnp.arange(6.0).reshape(2, 3), [0.5, 2.0]), jnp.array([X, -X / 2])

    def gradient(f):
        def loss(p, xs):
            y, first, _ = jax.vmap(lambda x: f(p, x, picks, power=3))(xs)
            return jnp.sum(y * first[:, None])

        return jax.grad(loss, (0, 1))

    with jax.checking_leaks():
        close(jax.jit(gradient(step))(p, xs), gradient(layer)(p, xs))
    close(*(jax.jacrev(lambda x, f=f: f(p, x, picks)[0])(xs[0]) for f in (step, layer)))
    given = X.copy()
    close(step(p, given, picks), layer(p, xs[0], picks))
    assert_allclose(given, X)
    with pytest.raises(IndexError, match="index 2 is out of bounds"):
        step(p, given, picks + 1)


def above_two(x):
    assert x[0] > 2
    return x[x > 2] * 3


def test_shapes_that_cannot_be_guessed():
    with pytest.raises(ez.SignatureError, match="result_like"):
        jax.jit(ez.to_jax(above_two))(X + 2)
    told = jax.jit(ez.to_jax(above_two, result_like=lambda x: x))
    close(told(X + 2), 3 * X + 6)
    with pytest.raises(Exception, match=r"returned the shapes \[\(1,\)\]"):
        told(5 - X).block_until_ready()


def test_jax_stays_optional():
    script = "import sys; sys.modules['jax'] = None; from enzbench import to_jax; to_jax(abs)"
    assert (
        "needs JAX" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )
