"""Gradients of two spectral solvers, against their adjoints written out in NumPy."""

from functools import partial

import numpy as np
from race import best_times

import enzbench as ez

STEPS = 20


def wave(potential, kinetic):
    psi, turn = np.ones(potential.shape, complex), np.exp(-1j * potential)
    for _ in range(STEPS):
        psi = np.fft.ifftn(kinetic * np.fft.fftn(turn * psi))
    return np.sum(np.abs(psi) ** 4)


def wave_formula(potential, kinetic):
    psi, turn, turned = np.ones(potential.shape, complex), np.exp(-1j * potential), []
    for _ in range(STEPS):
        turned.append(turn * psi)
        psi = np.fft.ifftn(kinetic * np.fft.fftn(turned[-1]))
    adjoint, gradient = 4 * np.abs(psi) ** 2 * psi, 0
    for state in reversed(turned):
        adjoint = np.fft.ifftn(kinetic.conj() * np.fft.fftn(adjoint))
        gradient += (adjoint.conj() * state).imag
        adjoint *= turn.conj()
    return gradient


def smoothed(u, decay):
    return np.fft.irfftn(decay * np.fft.rfftn(u))


def reaction(u, decay):
    for _ in range(STEPS):
        u = smoothed(u - 0.01 * u * u * u, decay)
    return np.sum(u * u)


def reaction_formula(u, decay):
    states = [u]
    for _ in range(STEPS):
        states.append(u := smoothed(u - 0.01 * u * u * u, decay))
    adjoint = 2 * u
    for state in reversed(states[:-1]):
        adjoint = smoothed(adjoint, decay) * (1 - 0.03 * state * state)
    return adjoint


def main():
    for f, formula in (wave, wave_formula), (reaction, reaction_formula):
        ratios = []
        for shape in (64,), (4096,), (128, 128):
            x = np.random.default_rng(0).normal(size=shape)
            squares = np.fft.fftfreq(shape[-1]) ** 2
            factor = np.exp(-1j * squares) if f is wave else np.exp(-squares[: shape[-1] // 2 + 1])
            calls = {"enzbench": partial(ez.grad(f), x, factor), "formula": partial(formula, x, factor)}
            np.testing.assert_allclose(calls["enzbench"](), calls["formula"](), atol=1e-8)
            times = best_times(calls.items())
            ratios.append(f"{shape}: {times['formula'] / times['enzbench']:5.2f}")
        print(f"{f.__name__:9} formula / enzbench   {'   '.join(ratios)}")


if __name__ == "__main__":
    main()
