"""The value and gradient of models that draw or use `scipy.stats`, against one plain call of each."""

from functools import partial

import numpy as np
from race import best_times
from scipy import stats

import enzbench as ez


def likelihood(p, y):
    return np.sum(stats.norm.logpdf(y, p[0], p[1]) + stats.t.logpdf(y, p[2]))


def cloud(p, y):
    return np.sum(stats.multivariate_normal.logpdf(y.reshape(-1, 2), p[:2], np.diag(p[1:]) + 0.1))


def paths(p, y):
    rng = np.random.default_rng(0)
    return np.mean(np.maximum(np.exp(rng.normal(p[0], p[1], len(y))) - p[2], 0))


def passed(p, y, rng=np.random.default_rng(0)):  # noqa: B008
    return np.mean(np.maximum(np.exp(rng.normal(p[0], p[1], len(y))) - p[2], 0))


def main():
    p = np.array([0.2, 1.5, 4.0])
    for f in likelihood, cloud, paths, passed:
        ratios = []
        for n in 10, 1_000, 100_000:
            y = np.random.default_rng(0).normal(size=n)
            calls = {"enzbench": partial(ez.value_and_grad(f), p, y), "plain": partial(f, p, y)}
            times = best_times(calls.items())
            ratios.append(f"n = {n}: {times['plain'] / times['enzbench']:7.2f}")
        print(f"{f.__name__:12} plain value / our value and gradient   {'   '.join(ratios)}")


if __name__ == "__main__":
    main()
