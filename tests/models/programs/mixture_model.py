"""The negative log posterior of a Gaussian mixture with full covariances in log-Cholesky form."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


@dataclass
class Mixture:
    logits: np.ndarray
    means: np.ndarray
    log_diagonals: np.ndarray
    off_diagonals: np.ndarray
    log_floor: float

    @property
    def log_weights(self):
        return self.logits - logsumexp(self.logits)

    def covariance(self, k):
        dim = self.means.shape[1]
        L = np.diag(np.exp(self.log_diagonals[k]))
        L[np.tril_indices(dim, -1)] = self.off_diagonals[k]
        return L @ L.T + np.exp(self.log_floor) * np.eye(dim)


def log_prior(model, covariances, concentration=2.0, dof=5.0):
    total = (concentration - 1) * model.log_weights.sum()
    for cov in covariances:  # inverse Wishart with unit scale, up to a constant
        total -= 0.5 * ((dof + len(cov) + 1) * np.log(np.linalg.det(cov)) + np.trace(np.linalg.inv(cov)))
    return total - 0.5 * np.sum(model.means**2) / 25


def negative_log_posterior(model, points):
    n_components = len(model.logits)
    covariances = [model.covariance(k) for k in range(n_components)]
    log_density = np.empty((len(points), n_components))
    for k, (mean, cov) in enumerate(zip(model.means, covariances)):
        log_density[:, k] = multivariate_normal.logpdf(points, mean=mean, cov=cov)
    log_likelihood = logsumexp(log_density + model.log_weights, axis=1).sum()
    return -(log_likelihood + log_prior(model, covariances)) / len(points)


def problem():
    rng = np.random.default_rng(8)
    centres = np.array([[0.0, 0.0, 0.0], [3.0, 1.0, -1.0], [-2.0, 2.5, 1.0]])
    points = centres[rng.choice(3, size=60, p=[0.5, 0.3, 0.2])] + 0.8 * rng.normal(size=(60, 3))
    model = Mixture(
        logits=np.array([0.2, 0.0, -0.3]),
        means=centres + 0.4 * rng.normal(size=(3, 3)),
        log_diagonals=0.2 * rng.normal(size=(3, 3)),
        off_diagonals=0.2 * rng.normal(size=(3, 3)),
        log_floor=-3.0,
    )
    return negative_log_posterior, (model, points)
