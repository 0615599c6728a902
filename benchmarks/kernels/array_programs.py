"""NumPy programs as people write them, for `race_arrays.py`. Each is differentiated by its first argument."""

import numpy as np


def warm_up(x):
    return np.sum(np.sin(x))


def product(x, c):
    return np.sum(np.tanh(x @ c))


def contraction(x, c):
    return np.sum(np.tanh(np.einsum("ij,jk->ik", x, c)))


def network(w, data):
    hidden = np.tanh(data @ w[:128])
    return np.mean(np.tanh(hidden @ w[128:]) ** 2)


def attention(x, values):
    scores = x @ x.T / 8
    e = np.exp(scores - np.max(scores, axis=1, keepdims=True))
    return np.sum((e / np.sum(e, axis=1, keepdims=True) @ values) ** 2)


def logistic(w, data):
    return np.sum(np.log1p(np.exp(-(data @ w))))


def solve(a, b):
    return np.sum(np.linalg.solve(a, b) ** 2)


def process(theta, t, y):
    k = theta[0] * np.exp(-((t[:, None] - t[None, :]) ** 2) / theta[1]) + theta[2] * np.eye(len(t))
    return 0.5 * y @ np.linalg.solve(k, y) + np.sum(np.log(np.diag(np.linalg.cholesky(k))))


def pairwise(x):
    d = x[:, None, :] - x[None, :, :]
    return np.sum(np.exp(-np.sum(d * d, axis=2)))


def normalise(x, c):
    mean = np.mean(x, axis=0)
    variance = np.mean((x - mean) ** 2, axis=0)
    return np.sum(c * (x - mean) / np.sqrt(variance + 1e-5))


def denoise(x, image):
    down, right = x[1:, :-1] - x[:-1, :-1], x[:-1, 1:] - x[:-1, :-1]
    return np.sum(np.sqrt(down * down + right * right + 1e-3)) + np.sum((x - image) ** 2)


def burgers_step(u):
    left, right = np.roll(u, 1), np.roll(u, -1)
    return u - 0.01 * u * (right - left) + 0.1 * (left - 2 * u + right)


def burgers(u):
    for _ in range(100):
        u = burgers_step(u)
    return np.sum(u * u)


def elementwise(x, c):
    return np.sum((x * c + x) ** 2)


normal = np.random.default_rng(0).normal
INPUTS = {
    "product": (normal(size=(384, 384)) / 20, normal(size=(384, 384))),
    "contraction": (normal(size=(256, 256)) / 20, normal(size=(256, 256))),
    "network": (normal(size=(256, 128)) / 10, normal(size=(256, 128))),
    "attention": (normal(size=(256, 64)), normal(size=(256, 64))),
    "logistic": (normal(size=100) / 10, normal(size=(5000, 100))),
    "solve": (normal(size=(300, 300)) + 30 * np.eye(300), normal(size=300)),
    "process": (np.array([1.0, 0.5, 0.1]), np.linspace(0, 10, 250), normal(size=250)),
    "pairwise": (normal(size=(400, 3)),),
    "normalise": (normal(size=(1024, 256)), normal(size=(1024, 256))),
    "denoise": (normal(size=(512, 512)), normal(size=(512, 512))),
    "burgers": (normal(size=2000),),
    "elementwise": (normal(size=100_000), normal(size=100_000)),
}
