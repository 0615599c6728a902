"""Compares a generated parallel program with CPython's serial answer.

python -m tests.transforms.parallel.comparison FIRST_SEED END
"""

import sys
import warnings
from contextlib import contextmanager, nullcontext
from unittest import mock

import numpy as np

import enzbench as ez
from enzbench.transforms.parallel import shares
from tests.transforms.parallel.programs import ParallelShapes
from tests.transforms.parallel.races import watching
from tests.transforms.speed.comparison import MODES, Case, first_fault, recording_passes
from tests.transforms.speed.samples import samples_for

# A mode, its options, and whether its shares are watched for races in place of running on threads.
TRIALS = [
    ("grad", {"threads": 1}, False),
    ("value_and_grad", {"threads": 2}, False),
    ("value_and_grad", {"threads": 7}, True),
    ("grad", {"threads": 7, "fuse": False}, True),
    ("grad", {"threads": 7, "checkpoint": 2}, False),
    ("vjp", {"threads": 7}, False),
    ("jvp", {"threads": 2}, True),
    ("hvp", {"threads": 7}, True),
]


@contextmanager
def eagerly():
    """However short a loop is, it is shared out."""
    with mock.patch.multiple(shares, LEAST_WORK=1e-3, WORK_PER_CELL=0.0):
        yield


def generate(seed):
    shapes = ParallelShapes(seed)
    lang, checks, width = shapes.usually("python", "c", odds=0.4), shapes.chance(0.5), shapes.usually(2, 3, 4)
    while True:
        python = shapes.program(has_numpy=False)
        samples = samples_for(python, seed, overlaps=False)
        if sum(sample.gradient.any() for sample in samples) >= 4:
            return Case(seed, lang, checks, width, python, samples)


def _hvp(f, case):
    """The serial program's own second derivative is the reference."""
    source = case.source.replace("in prange", "in range").replace("#pragma", "//")
    serial = ez.compile(source, lang=case.lang).f
    for sample in case.samples[-3:]:
        x, *rest = sample.arguments
        yield sample, [("the product", *(ez.hvp(each, x, np.cos(x), *rest) for each in (f, serial)))]


def compare(seed, trials=TRIALS):
    """The faults, and the names of the decisions that were made."""
    case, faults = generate(seed), []
    with recording_passes() as fired, eagerly(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for mode, options, is_watched in trials:
            f = ez.compile(case.source, lang=case.lang, checks=case.checks, **options).f
            with watching() if is_watched else nullcontext() as watcher:
                fault = first_fault(_hvp if mode == "hvp" else MODES[mode], f, case)
            if watcher and watcher.races:
                fault = f"these race: {min(watcher.races)}"
            faults += [f"{mode} with {options}: {fault}"] * bool(fault)
            fired |= {"several shares"} if watcher and watcher.most_shares > 1 else set()
    return faults, fired | {"one thread" for each in caught if "one thread" in str(each.message)}


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        faults, fired = compare(seed)
        print(
            seed,
            *sorted(name for name in fired if "update" in name or "shares" in name or "thread" in name),
            sep=", ",
            flush=True,
        )
        if faults:
            print("\n".join([f"DISAGREES: {generate(seed)}", *faults]))
