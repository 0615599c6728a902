"""Pulse shaping (GRAPE) that steers a three-spin Ising chain from all spins up to a GHZ state."""

from functools import reduce

import numpy as np

N_SPINS = 3
SX = np.array([[0.0, 1.0], [1.0, 0.0]])
SZ = np.diag([1.0, -1.0])


def on_site(op, site):
    return reduce(np.kron, [op if k == site else np.eye(2) for k in range(N_SPINS)])


def hamiltonians(couplings, detunings):
    z = [on_site(SZ, k) for k in range(N_SPINS)]
    drift = sum(J * z[k] @ z[k + 1] for k, J in enumerate(couplings))
    drift = drift + sum(delta * zk for delta, zk in zip(detunings, z))
    drive = sum(on_site(SX, k) for k in range(N_SPINS))
    return drift, np.array([drive, sum(z)])


def evolve(psi, H, dt):
    energies, modes = np.linalg.eigh(H)
    return modes @ (np.exp(-1j * energies * dt) * (modes.T @ psi))


def cost(pulse, couplings, detunings, duration):
    drift, controls = hamiltonians(couplings, detunings)
    dt = duration / len(pulse)
    amplitudes = 2.0 * np.tanh(pulse)  # the hardware's amplitude limit

    psi = np.zeros(2**N_SPINS, dtype=complex)
    psi[0] = 1.0
    leakage = 0.0
    for u in amplitudes:
        psi = evolve(psi, drift + np.tensordot(u, controls, axes=1), dt)
        leakage += dt * np.sum(np.abs(psi[1:-1]) ** 2)

    target = np.zeros_like(psi)
    target[[0, -1]] = np.array([1, 1j]) / np.sqrt(2)
    fidelity = abs(np.vdot(target, psi)) ** 2
    roughness = np.sum(np.diff(amplitudes, axis=0) ** 2)
    return 1 - fidelity + 0.02 * leakage + 0.01 * roughness


def problem():
    t = (np.arange(16) + 0.5) / 16
    pulse = np.column_stack([0.2 + 0.4 * np.sin(np.pi * t), 0.15 * np.cos(2 * np.pi * t) + 0.05])
    return cost, (pulse, np.array([-1.0, -0.8]), np.array([0.13, -0.21, 0.34]), 3.0)
