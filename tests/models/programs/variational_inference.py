"""Mean-field variational inference for a hierarchical Poisson regression, by the reparameterised ELBO."""

import numpy as np
from scipy import stats


def log_joint(z, data):
    X, group, counts = data["X"], data["group"], data["counts"]
    n_features = X.shape[1]
    beta, log_tau, offsets = z[:n_features], z[n_features], z[n_features + 1 :]
    tau = np.exp(log_tau)

    lp = stats.t.logpdf(beta, df=4, scale=2.5).sum()
    lp += stats.gamma.logpdf(tau, a=2.0, scale=0.5) + log_tau  # with the Jacobian of exp
    lp += stats.norm.logpdf(offsets, loc=0.0, scale=tau).sum()

    rate = data["exposure"] * np.exp(X @ beta + offsets[group])
    return lp + stats.poisson.logpmf(counts, rate).sum()


def softplus(x):
    return np.logaddexp(0.0, x)


def negative_elbo(params, data, n_samples=6, seed=3):
    loc, raw_scale = params
    scale = softplus(raw_scale)
    rng = np.random.default_rng(seed)
    eps = rng.standard_normal((n_samples // 2, loc.size))
    draws = loc + scale * np.vstack([eps, -eps])  # antithetic pairs

    log_p = np.array([log_joint(z, data) for z in draws])
    log_q = stats.norm.logpdf(draws, loc, scale).sum(axis=1)
    return -np.mean(log_p - log_q)


def simulate(rng, n=40, n_groups=5):
    X = np.column_stack([np.ones(n), rng.normal(size=(n, 2))])
    group = rng.integers(n_groups, size=n)
    exposure = rng.uniform(0.5, 2.0, n)
    eta = X @ [0.8, 0.4, -0.3] + rng.normal(0, 0.5, n_groups)[group]
    return {"X": X, "group": group, "exposure": exposure, "counts": rng.poisson(exposure * np.exp(eta))}


def problem():
    rng = np.random.default_rng(0)
    data = simulate(rng)
    dim = 3 + 1 + 5
    return negative_elbo, ((0.2 * rng.normal(size=dim), np.full(dim, -1.5)), data)
