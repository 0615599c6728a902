"""What `checks=True` costs: the time of each kernel's gradient with checks over its time without.

python benchmarks/check_cost.py [KERNEL ...]
"""

import statistics
import sys
from pathlib import Path

from kernels.workloads import INPUTS

import enzbench as ez
from enzbench.inspection.examples import Example

ROUNDS, SECONDS = 9, 0.02


def cost(name):
    f = ez.compile((Path(__file__).parent / "kernels" / f"{name}.c").read_text(), lang="c").f
    jobs = [Example(f, INPUTS[name], "reverse", 0, checks=checks) for checks in (True, False)]
    repeats = max(1, round(SECONDS / min(job.seconds(1) for job in jobs)))
    checked, plain = zip(*([job.seconds(repeats) for job in jobs] for _ in range(ROUNDS)), strict=True)
    return min(checked) / min(plain)


if __name__ == "__main__":
    ratios = []
    for name in sys.argv[1:] or INPUTS:
        ratios.append(cost(name))
        print(f"{name:12} {ratios[-1]:.2f}", flush=True)
    print(f"{'geometric mean':12} {statistics.geometric_mean(ratios):.2f}")
