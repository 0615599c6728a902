"""Lesson 9: batching and SIMD."""

import numpy as np

from enzbench.api.jacobians import jacobian
from enzbench.course.answers import Array, Code, close, number, numbers, refuse_transforms, result
from enzbench.course.verdict import Hint
from enzbench.views.timing import timing

WIDTH = 4


def at_once(answer: Code, f: Code) -> str:
    for x in (np.linspace(0.2, 1.0, 4), np.linspace(-1.0, 2.0, 6)):
        expected = jacobian(f)(x)
        given = numbers(result(answer, f, x), expected.shape, "The result")
        if close(given.T, expected):
            raise Hint("That is the transpose. Lane k holds the derivatives by input k, which is a column.")
        if not close(given, expected):
            raise Hint("Lane k should get the direction that is 1 at k and 0 elsewhere.")
    refuse_transforms(answer, but="jvp")
    return "`ez.jacobian` does the same, a few columns at a time."


def colouring(answer: Array, f: Code, n: int) -> str:
    seeds = numbers(answer, (len(answer), n), "The array of directions")
    depends = jacobian(f)(np.linspace(0.3, 1.4, n)) != 0
    if not np.isin(seeds, (0, 1)).all() or (seeds.sum(axis=0) != 1).any():
        raise Hint("Use only zeros and ones, and give each input its 1 in exactly one direction.")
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
