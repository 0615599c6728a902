"""Compares every mode of one generated program, compiled and optimised, with CPython's answer."""

import inspect
import os
import sys
import time
import traceback
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from unittest import mock

import numpy as np

import enzbench as ez
from enzbench.transforms.speed import products
from tests.transforms.speed.c_text import c_text
from tests.transforms.speed.programs import Shapes
from tests.transforms.speed.samples import PRELUDE, Sample, samples_for

PASSES = (
    "fuse sweeps",
    "outer lanes",
    "locate extremum",
    "keep shadow",
    "gather",
    "registers",
    "run upwards",
    "test for overlap",
    "unroll and jam",
    "rows",
    "lay out tangents",
    "skip zeros",
    "copy a reread row",
    "negate a difference",
    "recognise a product",
    "unroll",
)
_FLOATS = (0, 1, 2)
_TOLERANCE = 1e-8  # Of the largest entry. Samples keep their numbers below 1e4, so rounding stays far below.


@dataclass(frozen=True)
class Case:
    seed: int
    lang: str
    checks: bool
    width: int
    python: str
    samples: list[Sample]

    @property
    def source(self):
        return c_text(self.python) if self.lang == "c" else PRELUDE + self.python

    def __str__(self):
        return f"seed {self.seed} ({self.lang}, checks={self.checks}, width={self.width})\n{self.source}"


@dataclass(frozen=True)
class Outcome:
    faults: list[str]  # The first for each mode, with and without fastmath.
    fired: set[str]
    seconds: float  # Of CPU, in this process.


def generate(seed):
    """Programs are drawn until one has enough samples, and a gradient."""
    shapes = Shapes(seed)
    lang, checks, width = shapes.usually("python", "c"), shapes.chance(0.5), shapes.usually(2, 3, 4)
    overlaps = shapes.chance(0.15)  # In all samples or none, since each way is compiled separately.
    while True:
        python = shapes.program(has_numpy=lang == "python")
        samples = samples_for(python, seed, overlaps=overlaps)
        if overlaps and not any(sample.is_written for sample in samples):
            continue  # Arguments that overlap are one variable only in a function that writes them.
        if sum(sample.gradient.any() for sample in samples) >= 4:
            return Case(seed, lang, checks, width, python, samples)


def _gradient_pairs(gradients, sample, scale=1.0):
    for name, got, expected in zip("xyc", gradients, sample.split(sample.gradient), strict=False):
        yield f"the derivative by {name}", got, scale * expected


def _grad(f, case):
    gradient = ez.grad(f, _FLOATS)
    for sample in case.samples:
        yield sample, _gradient_pairs(gradient(*sample.arguments), sample)


def _value_and_grad(f, case):
    both = ez.value_and_grad(f, _FLOATS)
    for sample in case.samples:
        value, gradients = both(*sample.arguments)
        yield sample, [("the value", value, sample.value), *_gradient_pairs(gradients, sample)]


def _vjp(f, case):
    for sample in case.samples:
        value, pullback = ez.vjp(f, *sample.arguments)
        yield sample, [("the value", value, sample.value)]
        for seed in (0.7, -1.3):  # The second call finds the tape as the first left it.
            yield sample, _gradient_pairs(pullback(seed), sample, seed)


def _jvp(f, case):
    random = np.random.default_rng(case.seed)
    for sample in case.samples:
        directions = random.uniform(-1, 1, (case.width, len(sample.variables)))
        expected = directions @ sample.gradient
        tangents = (*sample.split(directions), *[None] * len(sample.integers))
        value, slopes = ez.jvp(f, sample.arguments, tangents, width=case.width)
        yield sample, [("the value", value, sample.value), ("the tangent", slopes, expected)]


MODES = {"grad": _grad, "value_and_grad": _value_and_grad, "vjp": _vjp, "jvp": _jvp}


def first_fault(mode, f, case):
    """An exception counts too, since every program is one that enzbench should accept."""
    try:
        for sample, pairs in mode(f, case):
            allowed = _TOLERANCE * (1 + abs(sample.value) + np.abs(sample.gradient).max())
            for what, *pair in pairs:
                got, expected = map(np.ravel, pair)
                if (wrong := np.flatnonzero(~(np.abs(got - expected) <= allowed))).size:
                    k = wrong[0]
                    return f"with {sample}, {what} has {got[k]:.12g} at [{k}], not {expected[k]:.12g}"
    except Exception:
        return f"raised\n{traceback.format_exc(limit=-3)}"
    return None


@contextmanager
def recording_passes():
    """Wraps the engine's `differentiate` in each module that has imported it."""
    fired = set()

    def recording(differentiate, *arguments, **keywords):
        derivative = differentiate(*arguments, **keywords)
        fired.update(decision.by for decision in derivative.decisions if decision.applied)
        return derivative

    with ExitStack() as patches:
        patches.enter_context(mock.patch.dict(os.environ, ENZBENCH_CACHE=""))
        for name, module in list(sys.modules.items()):
            if name.startswith("enzbench.") and inspect.isfunction(
                plain := vars(module).get("differentiate")
            ):
                patches.enter_context(mock.patch.object(module, "differentiate", partial(recording, plain)))
        yield fired


def compare(seed, alternate=False):
    start, case, faults = time.process_time(), generate(seed), []
    # The samples are small, and must reach both the routine and the loops that stand beside it.
    with recording_passes() as fired, mock.patch.object(products, "SHORTEST", 2):
        for fastmath in [seed % 2 == 1] if alternate else [False, True]:
            f = ez.compile(case.source, lang=case.lang, fastmath=fastmath, checks=case.checks).f
            found = {mode: first_fault(run, f, case) for mode, run in MODES.items()}
            faults += [f"{mode}, fastmath={fastmath}: {fault}" for mode, fault in found.items() if fault]
    return Outcome(faults, fired, time.process_time() - start)
