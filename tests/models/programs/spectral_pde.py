"""Pseudo-spectral 2-D Navier-Stokes in vorticity form: the 4D-Var misfit of an initial condition."""

import numpy as np

VISCOSITY = 5e-3


def wavenumbers(n, length=2 * np.pi):
    kx = 2 * np.pi * np.fft.fftfreq(n, d=length / n)
    ky = 2 * np.pi * np.fft.rfftfreq(n, d=length / n)
    return np.meshgrid(kx, ky, indexing="ij")


def integrate(omega, dt, steps):
    kx, ky = wavenumbers(omega.shape[0])
    k2 = kx**2 + ky**2
    inv_k2 = np.zeros_like(k2)
    inv_k2[k2 > 0] = 1 / k2[k2 > 0]
    cutoff = 2 / 3 * np.abs(kx).max()
    dealias = (np.abs(kx) < cutoff) & (np.abs(ky) < cutoff)
    decay = np.exp(-VISCOSITY * k2 * dt)

    def to_grid(field):
        return np.fft.irfft2(field, s=omega.shape)

    def advection(w):
        psi = w * inv_k2
        u, v = to_grid(1j * ky * psi), to_grid(-1j * kx * psi)
        return -np.fft.rfft2(u * to_grid(1j * kx * w) + v * to_grid(1j * ky * w)) * dealias

    w = np.fft.rfft2(omega)
    w[0, 0] = 0.0
    for _ in range(steps):  # Heun's method with an integrating factor
        first = advection(w)
        second = advection(decay * (w + dt * first))
        w = decay * (w + 0.5 * dt * first) + 0.5 * dt * second
    energy = 0.5 * np.mean(to_grid(1j * ky * w * inv_k2) ** 2 + to_grid(1j * kx * w * inv_k2) ** 2)
    return to_grid(w), energy


def misfit(omega0, observed, dt, steps):
    omega, energy = integrate(omega0, dt, steps)
    spectrum = np.fft.fft2(omega0) / omega0.size
    enstrophy = 0.5 * np.sum((spectrum * spectrum.conj()).real)
    return np.mean((omega[::2, ::2] - observed) ** 2) + 1e-2 * energy + 1e-3 * enstrophy


def problem():
    grid = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    x, y = np.meshgrid(grid, grid, indexing="ij")
    truth = 2 * np.sin(x) * np.sin(y) + 0.8 * np.cos(2 * x + y) + 0.5 * np.sin(3 * y - x)
    observed = integrate(truth, 0.05, 10)[0][::2, ::2].copy()
    guess = truth + 0.3 * np.random.default_rng(4).normal(size=truth.shape)
    return misfit, (guess, observed, 0.05, 10)
