"""POD and dynamic mode decomposition of Burgers' equation: forecast and sparse-sensor errors."""

import numpy as np


def simulate(params, n=32, dt=0.01, steps=96, every=4):
    x = np.linspace(0, 2 * np.pi, n, endpoint=False)
    dx = x[1] - x[0]
    u = params["mean_flow"] + sum(a * np.sin((k + 1) * x + k) for k, a in enumerate(params["modes"]))

    def rhs(u):
        left, right = np.roll(u, 1), np.roll(u, -1)
        return -(right**2 - left**2) / (4 * dx) + params["viscosity"] * (left - 2 * u + right) / dx**2

    snapshots = [u]
    for step in range(1, steps + 1):
        u = u + dt * rhs(u + 0.5 * dt * rhs(u))
        if step % every == 0:
            snapshots.append(u)
    return np.array(snapshots).T


def pod(snapshots, rank, oversampling=2):
    # randomised SVD
    rng = np.random.default_rng(9)
    Q, _ = np.linalg.qr(snapshots @ rng.standard_normal((snapshots.shape[1], rank + oversampling)))
    U, s, _ = np.linalg.svd(Q.T @ snapshots, full_matrices=False)
    return Q @ U[:, :rank], np.sum(s[:rank] ** 2) / np.sum(snapshots**2)


def relative_error(estimate, truth):
    return np.linalg.norm(estimate - truth, "fro") / np.linalg.norm(truth, "fro")


def model_error(params, sensors, rank, n_train):
    snapshots = simulate(params)
    snapshots = snapshots - snapshots.mean(axis=0, keepdims=True)
    train, test = snapshots[:, :n_train], snapshots[:, n_train:]
    basis, captured = pod(train, rank)

    a = basis.T @ train
    operator = np.linalg.lstsq(a[:, :-1].T, a[:, 1:].T, rcond=None)[0].T
    forecast = np.empty_like(test)
    state = a[:, -1]
    for k in range(test.shape[1]):
        state = operator @ state
        forecast[:, k] = basis @ state

    gappy = basis @ np.linalg.pinv(basis[sensors]) @ test[sensors]
    return relative_error(forecast, test) + relative_error(gappy, test) + (1 - captured)


def problem():
    params = {"viscosity": 0.12, "mean_flow": 1.0, "modes": np.array([1.0, 0.5, 0.3])}
    return model_error, (params, np.array([1, 5, 10, 14, 19, 23, 28]), 3, 19)
