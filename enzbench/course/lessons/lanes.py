"""Lesson 9: batching and SIMD."""

import numpy as np

from enzbench.api.gradients import jvp
from enzbench.api.jacobians import jacobian
from enzbench.course.answers import Array, Code, close, number, numbers, result, rows, vectors
from enzbench.course.conduct import uses_only
from enzbench.course.verdict import Hint
from enzbench.views.timing import timing

WIDTH = 4


def _two_outputs(x: Array) -> Array:
    return np.array([x[0] * x[-1], x[1] + 2.0 * x[0]])


def at_once(answer: Code, f: Code) -> str:
    for g, x in zip((f, f, f, _two_outputs), vectors(4, 1, 6, 4), strict=True):
        expected = jacobian(g, mode="forward", width=4)(x)
        given = numbers(result(answer, g, x), expected.shape, "The result")
        if not close(given, expected) and given.shape == given.T.shape and close(given.T, expected):
            raise Hint("That is the transpose. Lane k holds the derivatives by input k, which is a column.")
        if not close(given, expected):
            raise Hint("Lane k should get the direction that is 1 at k and 0 elsewhere.")
        if (count := uses_only(jvp, answer, g, x)) > 1:
            raise Hint(f"That works, but it calls `ez.jvp` {count} times. With `width`, once is enough.")
    return "`ez.jacobian` does the same, a few columns at a time."


def colouring(answer: object, f: Code, n: int) -> str:
    seeds = rows(answer, n, "The array of directions")
    depends = jacobian(f)(np.linspace(0.3, 1.4, n)) != 0
    if not np.isin(seeds, (0, 1)).all() or not seeds.any(axis=0).all():
        raise Hint("Use only zeros and ones, and give each input a 1 in some direction.")
    for lane, seed in enumerate(seeds):
        for output, row in enumerate(depends):
            if len(mixed := np.flatnonzero(row * seed)) > 1:
                raise Hint(
                    f"Direction {lane} has inputs {mixed[0]} and {mixed[1]}. Output {output} depends on "
                    "both, so their partials are added and cannot be told apart."
                )
    if len(seeds) > depends.sum(axis=1).max():
        raise Hint("That works, but fewer will do. How many inputs does any one output depend on?")
    return f"{len(seeds)} lanes give the whole Jacobian, for {n} inputs or for a million."


def _utilisation(f: Code, items: Array) -> float:
    """It is counted, not timed, so it is the same on every machine."""
    return timing(f, items, kind="batch", widths=(WIDTH,), seconds=0.01).utilisation[WIDTH]


def utilisation(answer: object, f: Code, items: Array) -> str:
    given, counted = number(answer), _utilisation(f, items)
    if not 0 <= given <= 1:
        raise Hint("Give a share between 0 and 1.")
    if abs(given - counted) > 0.03:
        raise Hint(
            f"The share is {'higher' if counted > given else 'lower'}. Each group of {WIDTH} occupies all "
            f"{WIDTH} lanes until its slowest item is done. Divide useful turns by occupied ones."
        )
    return f"The engine counted {counted:.1%}."


def reorder(answer: object, f: Code, items: Array) -> str:
    given = numbers(answer, items.shape)
    if not close(np.sort(given), np.sort(items)):
        raise Hint("The answer should have the same items, in another order.")
    reached, best = _utilisation(f, given), _utilisation(f, np.sort(np.abs(items)))
    if reached < best - 0.01:
        raise Hint(f"That uses {reached:.0%} of the lanes. Put items that run equally long side by side.")
    return f"{reached:.0%} of the lanes are now in use."
