"""The same mathematics as each C kernel, written for JAX."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def sin2(x, c, n, m):
    return jnp.sum(jnp.sin(x) ** 2)


def logsumexp(x, c, n, m):
    return jax.nn.logsumexp(x)


def rosenbrock(x, c, n, m):
    return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def rk4(x, c, n, m):
    h = 10 / n
    a, b, g, d = x[2:]

    def rhs(u, v):
        return a * u - b * u * v, d * u * v - g * v

    def step(state, _):
        u, v = state
        a1, b1 = rhs(u, v)
        a2, b2 = rhs(u + h / 2 * a1, v + h / 2 * b1)
        a3, b3 = rhs(u + h / 2 * a2, v + h / 2 * b2)
        a4, b4 = rhs(u + h * a3, v + h * b3)
        return (u + h / 6 * (a1 + 2 * a2 + 2 * a3 + a4), v + h / 6 * (b1 + 2 * b2 + 2 * b3 + b4)), None

    # Without the checkpoint JAX is about forty times slower here.
    (u, v), _ = lax.scan(jax.checkpoint(step, prevent_cse=False), (x[0], x[1]), None, length=n)
    return u * u + v * v


def diffuse(u, rate, steps):
    def step(u, _):
        return u + rate * jnp.pad(u[:-2] - 2 * u[1:-1] + u[2:], 1), None

    return jnp.sum(lax.scan(step, u, None, length=steps)[0] ** 2)


def heat(x, c, n, m):
    return diffuse(x[:n], x[n], m)


def heat_linear(x, c, n, m):
    return diffuse(x, 0.2, m)


def nbody(x, c, n, m):
    """Dense n x n, so twice the pairs of the C loop."""
    squared = sum((p[:, None] - p[None]) ** 2 for p in x.reshape(3, n)) + 1e-2
    return -jnp.sum(jnp.triu(c[:, None] * c[None] / jnp.sqrt(squared), 1))


def matmul(x, c, n, m):
    a, b = x.reshape(2, n, n)
    return jnp.sum((a @ b) ** 2)


def gmm(x, c, n, m):
    d = (c.size - 1) // n
    alpha, mu, q, lower = jnp.split(x, [m, m + m * d, m + 2 * m * d])
    q = q.reshape(m, d)
    rows, columns = np.tril_indices(d, -1)
    factor = (jnp.exp(q)[:, :, None] * jnp.eye(d)).at[:, rows, columns].set(lower.reshape(m, -1))
    y = jnp.einsum("kja,kna->knj", factor, c[1:].reshape(1, n, d) - mu.reshape(m, 1, d))
    terms = (alpha + q.sum(1))[:, None] - 0.5 * (y * y).sum(2)
    return jnp.sum(jax.nn.logsumexp(terms, 0)) - n * jax.nn.logsumexp(alpha)


def taylor(x, c, n, m):
    """JAX has no reverse mode for while loops: a masked scan at the longest trip count."""

    def step(state, k):
        power, total = state
        return (power * x, total + jnp.where(jnp.abs(power) > 1e-12, power / k, 0)), None

    return lax.scan(step, (x, jnp.zeros_like(x)), jnp.arange(1.0, 264))[0][1].sum()
