"""A periodic Lennard-Jones fluid under velocity Verlet: fit the potential to structure and energy."""

import math

import numpy as np
from numba import njit, vectorize


@vectorize(["float64(float64, float64, float64)"])
def switch(r, r0, width):
    return 1.0 / (1.0 + math.exp((r - r0) / width))


@njit
def minimum_image(d, box):
    return d - box * np.rint(d / box)


@njit(fastmath=True)
def compute_forces(pos, epsilon, sigma, box):
    forces = np.zeros_like(pos)
    energy = 0.0
    for i in range(len(pos) - 1):
        for j in range(i + 1, len(pos)):
            d = minimum_image(pos[i] - pos[j], box)
            r2 = np.sum(d * d)
            if r2 > (0.48 * box) ** 2:
                continue
            s6 = (sigma**2 / r2) ** 3
            energy += 4 * epsilon * s6 * (s6 - 1)
            fij = 24 * epsilon * s6 * (2 * s6 - 1) / r2 * d
            forces[i] += fij
            forces[j] -= fij
    return forces, energy


@njit
def verlet(pos, vel, epsilon, sigma, box, dt, steps):
    forces, energy = compute_forces(pos, epsilon, sigma, box)
    for _ in range(steps):
        vel += 0.5 * dt * forces
        pos += dt * vel
        forces, energy = compute_forces(pos, epsilon, sigma, box)
        vel += 0.5 * dt * forces
    return energy


def loss(params, start, box, steps):
    epsilon, sigma, temperature = params
    rng = np.random.default_rng(6)
    pos = start.copy()
    vel = np.sqrt(temperature) * rng.standard_normal(pos.shape)
    vel -= vel.mean(axis=0)
    energy = verlet(pos, vel, epsilon, sigma, box, 0.004, steps)

    n = len(pos)
    i, j = np.triu_indices(n, k=1)
    r = np.linalg.norm(minimum_image(pos[i] - pos[j], box), axis=1)
    coordination = 2 * switch(r, 1.4 * sigma, 0.1).sum() / n
    kinetic_temperature = np.sum(vel**2) / (3 * n - 3)
    return (energy / n + 3.0) ** 2 + 0.1 * (coordination - 8.0) ** 2 + (kinetic_temperature - 0.7) ** 2


def problem():
    box = 3.6
    lattice = np.indices((3, 3, 3)).reshape(3, -1).T * box / 3
    start = np.ascontiguousarray(lattice + np.random.default_rng(0).normal(0, 0.03, lattice.shape))
    return loss, (np.array([1.0, 1.02, 0.8]), start, box, 15)
