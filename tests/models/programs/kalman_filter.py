"""Likelihood of a noisy damped oscillator, observed irregularly and with gaps, by a Kalman filter."""

import numpy as np
from scipy.linalg import expm


class KalmanFilter:
    def __init__(self, drift, diffusion, observation, noise):
        self.A, self.Qc, self.H, self.R = drift, diffusion, observation, noise
        self.x = np.zeros(self.dim)
        self.P = np.eye(self.dim)
        self.log_likelihood = 0.0

    @property
    def dim(self):
        return self.A.shape[0]

    @property
    def innovation_covariance(self):
        return self.H @ self.P @ self.H.T + self.R

    def discretise(self, dt):
        # Van Loan's method
        n = self.dim
        M = expm(dt * np.block([[-self.A, self.Qc], [np.zeros((n, n)), self.A.T]]))
        F = M[n:, n:].T
        return F, F @ M[:n, n:]

    def predict(self, dt):
        F, Q = self.discretise(dt)
        self.x = F @ self.x
        self.P = F @ self.P @ F.T + Q

    def update(self, y):
        S = self.innovation_covariance
        residual = y - self.H @ self.x
        gain = np.linalg.solve(S, self.H @ self.P).T
        self.x += gain @ residual
        joseph = np.eye(self.dim) - gain @ self.H
        self.P = joseph @ self.P @ joseph.T + gain @ self.R @ gain.T
        _, logdet = np.linalg.slogdet(2 * np.pi * S)
        self.log_likelihood -= 0.5 * (logdet + residual @ np.linalg.solve(S, residual))


def negative_log_likelihood(log_params, times, observations):
    omega, zeta, tau, forcing, sigma_x, sigma_a = np.exp(log_params)
    A = np.array([[0, 1, 0], [-(omega**2), -2 * zeta * omega, 1], [0, 0, -1 / tau]])
    H = np.vstack([[1.0, 0.0, 0.0], A[1]])  # a position sensor and an accelerometer
    kf = KalmanFilter(A, np.diag([0.0, 0.0, forcing**2]), H, np.diag([sigma_x**2, sigma_a**2]))
    for dt, y in zip(np.diff(times, prepend=0.0), observations):
        kf.predict(dt)
        if not np.isnan(y).any():
            kf.update(y)
    return -kf.log_likelihood


def problem():
    rng = np.random.default_rng(5)
    times = np.cumsum(rng.uniform(0.1, 0.3, 25))
    x = np.exp(-0.15 * times) * np.cos(2 * times)
    observations = np.column_stack([x, -4 * x]) + rng.normal(0, [0.05, 0.2], (25, 2))
    observations[[7, 16]] = np.nan
    return negative_log_likelihood, (np.log([1.8, 0.1, 0.7, 0.5, 0.08, 0.3]), times, observations)
