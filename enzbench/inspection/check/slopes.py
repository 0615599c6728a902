"""Finite differences that know how far they can be trusted.

A large step errs by the function's curvature, and a small one by rounding. So a slope is measured at
many steps, and taken from where two neighbouring steps agree best; their gap is its uncertainty.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from itertools import pairwise

import numpy as np

MAX_STEPS = 14
SAFETY = 8  # How many uncertainties away a real disagreement must be.
BEND = 1e-3  # Curvature and noise can set the slopes of the two sides this far apart.
SENSITIVE = 1e-5  # A function that runs through all its values within this relative change of its input.


class Verdict(Enum):
    AGREES = "agrees"
    NOISY = "noisy"  # Differences are too inexact to confirm the derivative, and do not contradict it.
    UNRESOLVED = "unresolved"  # No step is small enough, as in a chaotic iteration.
    KINK = "kink"  # The two sides have different slopes, and the derivative is one of them or between.
    ONE_SIDED = "one-sided"  # One side has no slope, and the derivative is the other's.
    NO_SLOPE = "no slope"
    DISAGREES = "disagrees"

    @property
    def ok(self) -> bool:
        return self not in (Verdict.NO_SLOPE, Verdict.DISAGREES)


@dataclass(frozen=True)
class Estimate:
    slope: float = math.nan
    uncertainty: float = math.inf

    @property
    def is_settled(self) -> bool:
        return self.uncertainty < 0.01 * abs(self.slope)

    def admits(self, claimed: float, tolerance: float) -> bool:
        allowed = SAFETY * self.uncertainty + tolerance * max(abs(claimed), abs(self.slope))
        return abs(claimed - self.slope) <= allowed


@dataclass(frozen=True)
class Slopes:
    """Of a function of one number, at 0. A side without a finite slope has NaN."""

    left: Estimate
    central: Estimate
    right: Estimate
    tolerance: float
    resolved: bool = True

    def judge(self, claimed: float) -> Verdict:
        left, right, tolerance = self.left, self.right, self.tolerance
        if not self.resolved:
            return Verdict.UNRESOLVED
        sides = [side for side in (left, right) if math.isfinite(side.slope)]
        if len(sides) < 2:
            return Verdict.ONE_SIDED if sides and sides[0].admits(claimed, tolerance) else Verdict.NO_SLOPE
        is_close = abs(left.slope - right.slope) <= BEND * abs(claimed)
        sides_agree = Estimate(left.slope, left.uncertainty + right.uncertainty).admits(
            right.slope, tolerance
        )
        if not (sides_agree or (is_close and self.central.admits(claimed, tolerance))):
            between = min(left.slope, right.slope) <= claimed <= max(left.slope, right.slope)
            fits = between or any(side.admits(claimed, tolerance) for side in sides)
            return Verdict.KINK if fits else Verdict.DISAGREES
        if not self.central.admits(claimed, tolerance):
            return Verdict.DISAGREES
        is_vague = claimed != 0 and abs(claimed - self.central.slope) > 100 * tolerance * abs(claimed)
        return Verdict.NOISY if is_vague else Verdict.AGREES


def measure(
    change: Callable[[float], float], size: float, rounding: float, epsilon: float, claimed: float
) -> Slopes:
    """`change(t)` is f(t) - f(0), and `rounding` its least error. `size` is that of the number that t moves.

    If the first step confirms `claimed`, no other is tried.
    """
    tolerance = 10 * math.sqrt(epsilon)
    step = math.cbrt(epsilon) * (size or 1)
    left, right = -change(-step) / step, change(step) / step
    central = (left + right) / 2
    if abs(central - claimed) <= tolerance * abs(claimed) and abs(left - right) <= BEND * abs(claimed):
        exact = Estimate(central, 0)
        return Slopes(exact, exact, exact, tolerance)
    largest, smallest = 0.0937 * max(size, 1), epsilon**0.7 * min(size or 1, 1)
    change, steps = cache(change), _steps(largest, smallest)
    slopes = _at_steps(change, steps, rounding, claimed, tolerance)
    reach = _straight_reach(change, steps, claimed)
    if slopes.judge(claimed) is Verdict.AGREES or not reach < SENSITIVE * (size or 1):
        return slopes
    grain = epsilon * size  # The input, and each value computed from it, is rounded by about this much.
    if reach < 1e5 * grain:
        return replace(slopes, resolved=False)
    steps = _steps(reach / 10, max(reach * smallest, 30 * grain))
    closer = _at_steps(change, steps, rounding + grain * abs(claimed), claimed, tolerance)
    return closer if closer.central.is_settled else replace(closer, resolved=False)


def _steps(largest: float, smallest: float) -> list[float]:
    count = min(MAX_STEPS, 2 * round(math.log10(largest / smallest)))
    return list(map(float, np.geomspace(largest, smallest, count)))


def _at_steps(
    change: Callable[[float], float],
    steps: Sequence[float],
    rounding: float,
    claimed: float,
    tolerance: float,
) -> Slopes:
    lefts, rights = [-change(-h) / h for h in steps], [change(h) / h for h in steps]
    centrals = [(a + b) / 2 for a, b in zip(lefts, rights, strict=True)]
    estimates = (_best(slopes, steps, rounding, claimed) for slopes in (lefts, centrals, rights))
    return Slopes(next(estimates), next(estimates), next(estimates), tolerance)


def _straight_reach(change: Callable[[float], float], steps: Sequence[float], claimed: float) -> float:
    """The step at which the claimed slope would use up the range that the function is seen to stay in.

    It is infinite unless the function really is that steep: a wrong claim must not excuse itself.
    """
    sizes = {h: max(abs(change(h)), abs(change(-h))) for h in steps}
    extent = max((size for h, size in sizes.items() if size < abs(claimed) * h / 2), default=0)
    is_steep = sizes[steps[-1]] > 1e-2 * min(extent, abs(claimed) * steps[-1])
    return extent / abs(claimed) if extent and is_steep else math.inf


def _best(slopes: Sequence[float], steps: Sequence[float], rounding: float, claimed: float) -> Estimate:
    """`steps` shrink."""
    known = [(slope, rounding / h) for slope, h in zip(slopes, steps, strict=True) if math.isfinite(slope)]
    last = known[-4:]
    keeps_growing = all(abs(b) > 1.2 * abs(a) > 1e3 * noise for (a, noise), (b, _) in pairwise(last))
    if len(last) == 4 and keeps_growing:  # A jump, or an infinite slope.
        return Estimate()
    if claimed and sum(slope != 0 for slope, _ in known) > 1:
        # A step that is lost in rounding inside the function changes nothing, and two such steps agree.
        known = [(slope, noise) for slope, noise in known if slope != 0]
    candidates = [Estimate(b, abs(a - b) + noise) for (a, _), (b, noise) in pairwise(known)]
    sound = []
    for number, estimate in enumerate(candidates):
        if not any(_refutes(closer, estimate) for closer in candidates[number + 1 :]):
            sound.append(estimate)
        elif estimate.is_settled and estimate.admits(claimed, 0):
            # The slope changes at small steps, because a part of the function rounds them away.
            return estimate
        # Otherwise the step was too large: from afar, a bounded function looks flat.
    return min(sound, key=lambda estimate: estimate.uncertainty, default=Estimate())


def _refutes(closer: Estimate, estimate: Estimate) -> bool:
    return closer.is_settled and abs(closer.slope - estimate.slope) > SAFETY * (
        closer.uncertainty + estimate.uncertainty
    )
