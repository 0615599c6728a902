"""Generated C programs: forward mode, and reverse mode under each tape policy, against dual numbers.

For a long run: python -m tests.frontends.c.test_generated FIRST_SEED COUNT
"""

import sys
import warnings

import numpy as np
import pytest

import enzbench as ez
from enzbench.ir.options import TAPE_POLICIES
from tests.frontends.c.generator import HEADER, generate

PER_CELL = 6  # One run of clang serves several programs.


def disagreements(seeds, levels=(0, 2)):
    cases = [generate(seed) for seed in seeds]
    module = ez.compile(HEADER + "\n".join(case.text for case in cases), lang="c")
    for case in cases:
        for opt in levels:
            for what, got, expected in comparisons(getattr(module, case.name), case, opt):
                if not np.allclose(got, expected, rtol=0, atol=1e-8 * max(1, np.abs(expected).max())):
                    yield f"{case.name}, opt={opt}, {what}: got {got}, expected {expected}"


def comparisons(f, case, opt):
    direction = np.cos(np.arange(len(case.x)))
    value, slope = ez.jvp(f, (case.x, case.n), (direction, None), opt=opt)
    yield "forward", [value, slope], [case.value, case.gradient @ direction]
    for tape in TAPE_POLICIES:
        value, gradient = ez.value_and_grad(f, opt=opt, tape=tape)(case.x, case.n)
        yield f"reverse with tape={tape}", [value, *gradient], [case.value, *case.gradient]
    if opt:
        gradient = ez.grad(f, opt=opt, checkpoint=2 if int(case.name[1:]) % 2 else None)
        with warnings.catch_warnings(action="ignore", category=ez.EnzymeWarning):  # Of loops taped in full.
            found = gradient(case.x, case.n)
        yield "the gradient alone, with fused sums or checkpoints", found, case.gradient


@pytest.mark.parametrize(("cell", "opt"), [(0, 0), (1, 2), (2, 0), (3, 2)])
def test_every_mode_agrees_with_the_reference(cell, opt):
    assert list(disagreements(range(cell * PER_CELL, (cell + 1) * PER_CELL), [opt])) == []


def main(first, count):
    failed = 0
    for seed in range(first, first + count):
        try:
            problems = list(disagreements([seed]))
        except Exception as error:  # One failure should not hide the next.
            problems = [f"f{seed}: {error!r}"]
        failed += bool(problems)
        print(*problems[:2], f"{seed - first + 1} programs, {failed} failed", sep="\n", flush=True)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
