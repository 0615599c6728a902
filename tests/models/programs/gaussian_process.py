"""Gaussian-process regression with an ARD kernel: marginal likelihood plus a held-out predictive score."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def unpack(theta):
    amplitude, noise = np.exp(theta[:2])
    return amplitude, noise, theta[2], np.exp(theta[3:])


def rational_quadratic(xa, xb, amplitude, lengths, alpha=2.0):
    scaled = (xa[:, np.newaxis, :] - xb[np.newaxis, :, :]) / lengths
    r2 = np.sum(scaled**2, axis=-1)
    return amplitude**2 * (1 + r2 / (2 * alpha)) ** -alpha


def fit(theta, x, y):
    amplitude, noise, mean, lengths = unpack(theta)
    K = rational_quadratic(x, x, amplitude, lengths)
    K[np.diag_indices_from(K)] += noise**2 + 1e-8
    factor = cho_factor(K, lower=True)
    residual = y - mean
    weights = cho_solve(factor, residual)
    logdet = 2 * np.log(np.diag(factor[0])).sum()
    evidence = -0.5 * (residual @ weights + logdet + len(y) * np.log(2 * np.pi))
    return factor, weights, evidence


def predict(theta, x, factor, weights, x_new):
    amplitude, noise, mean, lengths = unpack(theta)
    Ks = rational_quadratic(x, x_new, amplitude, lengths)
    mu = mean + Ks.T @ weights
    var = amplitude**2 + noise**2 - np.einsum("ij,ij->j", Ks, cho_solve(factor, Ks))
    return mu, np.maximum(var, 1e-12)


def objective(theta, x, y, x_test, y_test):
    factor, weights, evidence = fit(theta, x, y)
    mu, var = predict(theta, x, factor, weights, x_test)
    nlpd = 0.5 * np.mean(np.log(2 * np.pi * var) + (y_test - mu) ** 2 / var)
    return -evidence / len(y) + nlpd


def problem():
    rng = np.random.default_rng(2)
    x = rng.uniform(-2, 2, size=(40, 3))
    y = np.sin(2 * x[:, 0]) + 0.4 * x[:, 1] ** 2 + 0.1 * rng.standard_normal(40)
    theta = np.array([0.1, -1.5, 0.3, -0.2, 0.4, 1.0])
    return objective, (theta, x[:30], y[:30], x[30:], y[30:])
