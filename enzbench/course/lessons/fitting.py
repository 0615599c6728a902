"""Lesson 10: fitting an ODE to data."""

import math

import numpy as np
from scipy.integrate import solve_ivp

from enzbench.api.gradients import grad
from enzbench.api.jacobians import hessian, hvp
from enzbench.course.answers import Array, Code, close, differences, number, numbers, result
from enzbench.course.conduct import uses_only
from enzbench.course.lessons.tape import measured
from enzbench.course.verdict import Hint

INTERVAL = 0.25  # Between the pendulum's observations.
STEPS = 100


def _reference(theta: Array, angles: Array, shift: float = 0) -> float:
    """The pendulum's misfit, by SciPy's integrator."""
    times = INTERVAL * (np.arange(len(angles)) + 1 + shift)

    def rates(_: float, state: Array) -> list[float]:
        return [state[1], -theta[0] * np.sin(state[0]) - theta[1] * state[1]]

    path = solve_ivp(rates, (0, times[-1]), [1.0, 0.0], "DOP853", times, rtol=1e-10, atol=1e-10).y[0]
    return float(np.sum((path - angles) ** 2) / 2)


def pendulum(answer: Code, angles: Array) -> str:
    theta = np.array([5.0, 0.5])
    given, expected = number(result(answer, theta, angles, STEPS), "The result"), _reference(theta, angles)
    if close(given, 2 * expected, 1e-3):
        raise Hint("That is twice the misfit, which is half the sum of the squares.")
    if close(given, _reference(theta, angles, shift=-1), 1e-2):
        raise Hint(f"`angles[0]` was observed at t = {INTERVAL}, not at t = 0.")
    if not close(given, expected, 1e-3):
        near = close(given, expected, 5e-2)
        advice = "That is close: is it the midpoint rule?" if near else "Check the rates, the start and `h`."
        raise Hint(f"At {theta.tolist()} the misfit is {given:.5g}, but SciPy gets {expected:.5g}. {advice}")
    for other, some in ([9.0, 0.0], angles[:7]), ([0.0, 1.0], angles[:1]), ([2.0, 3.0], -angles[:12]):
        exact = _reference(np.array(other), some)
        coarse, fine = (number(result(answer, np.array(other), some, n)) - exact for n in (40, 80))
        if abs(fine) > 1e-3 * (1 + exact):
            raise Hint(
                f"At {other}, with {len(some)} other angles and 80 steps, the misfit is {exact + fine:.5g}, "
                f"but SciPy gets {exact:.5g}. Use all three arguments."
            )
        if other[0] and not 3 < coarse / (fine or 1) < 5:
            raise Hint(
                "That is close: is it the midpoint rule? With twice the `steps`, its error would be a "
                f"quarter, but yours goes from {coarse:.2g} to {fine:.2g}."
            )
    if not close(
        grad(answer)(theta, angles, STEPS), differences(lambda t: _reference(t, angles), theta), 1e-2
    ):
        raise Hint("The value is right, but the gradient is not. `ez.check` will say where it is lost.")
    return "Its gradient agrees with differences of SciPy's solution."


def fit(answer: object, misfit: Code, angles: Array, noise: float) -> str:
    """It is judged by SciPy's misfit, and not by the student's, so that one mistake costs one mark."""
    theta = numbers(answer, (2,))
    if np.abs(theta).max() > 100 or theta[1] < 0:
        raise Hint("The solver blows up at such parameters. Start from a stiffness that suits the plot.")
    left, slope = _reference(theta, angles), differences(lambda t: _reference(t, angles), theta)
    if np.abs(slope).max() > 1e-2:
        raise Hint(f"The gradient there is {slope.round(3).tolist()}, so it is not a minimum yet.")
    if left > len(angles) * noise**2:
        raise Hint(
            f"The misfit is flat there, but it is {left:.2g}, and noise explains only about "
            f"{len(angles) * noise**2 / 2:.2g}. Start from a stiffness that suits the period in the plot."
        )
    return f"The misfit is {left:.2g}, which the noise explains."


def budget(answer: object, f: Code, args: tuple[object, ...], limit: int) -> str:
    def peak(snapshots: int) -> int:
        return measured(f, *args, argnums=0, checkpoint=snapshots).bytes or 0

    given = number(answer)
    if given < 1 or given != int(given):
        raise Hint("The number of snapshots is a whole number, and at least 1.")
    if (used := peak(int(given))) > limit:
        raise Hint(f"That needs {used:,} bytes. Besides the snapshots, the steps being reversed have a tape.")
    if peak(int(given) + 1) <= limit:
        raise Hint(f"That needs only {used:,} bytes. There is room for more, and each one saves time.")
    return f"That needs {used:,} bytes."


def _bowl(x: Array, depth: float) -> float:
    total = 0.0
    for i in range(len(x)):
        total += depth * (i + 1) * math.cosh(x[i]) + 0.5 * x[i] * x[0]
    return total


def curvature(answer: Code, f: Code, theta: Array, *args: object) -> str:
    expected = hessian(f)(theta, *args)
    given = numbers(result(answer, f, theta, *args), theta.shape, "The result")
    if close(given, 1 / np.sqrt(np.diag(expected)), 1e-6):
        raise Hint("You inverted the diagonal. Invert the whole matrix, because the parameters trade off.")
    if close(given, np.diag(np.linalg.inv(expected)), 1e-9):
        raise Hint("Those are variances. Take their square roots.")
    if not close(given, np.sqrt(np.diag(np.linalg.inv(expected))), 1e-6):
        raise Hint("Column k of the Hessian is its product with the vector that is 1 at k and 0 elsewhere.")
    for point in (np.array([0.3, -0.4]), np.array([0.5, 0.1, -0.2])):
        errors = np.sqrt(np.diag(np.linalg.inv(hessian(_bowl)(point, 2.0))))
        if not close(numbers(result(answer, _bowl, point, 2.0), point.shape, "The result"), errors, 1e-6):
            raise Hint(
                "That is right for `misfit`, but not for another function. Use `f`, `theta` and `args`."
            )
    uses_only(hvp, answer, _bowl, point, 2.0)
    return "Multiply them by `noise`, and compare with the distance from `best` to `truth`."
