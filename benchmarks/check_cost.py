"""What `checks=True` costs: the time of each kernel's gradient with checks over its time without.

Then the same for two C programs that make many small calls.

python benchmarks/check_cost.py [KERNEL ...]
"""

import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
from kernels.workloads import INPUTS
from race import best_times

import enzbench as ez
from enzbench.inspection.examples import Example

ROUNDS, SECONDS = 9, 0.02
CALLS = """
static void branch(double *out, double x, int depth) {
    if (depth < 2) { *out = x; return; }
    double left, right;
    branch(&left, x, depth - 1);
    branch(&right, 0.5 * x, depth - 2);
    *out = left + right;
}
double recursion(double x, int depth) { double sum; branch(&sum, x, depth); return sum; }

void __enzyme_autodiff(void *, ...);
static double energy(double *p, int k) {
    double sum = 0;
    for (int i = 0; i < k; i++) sum += p[i] * p[i] * p[i];
    return sum;
}
void marker_in_loop(double *x, double *dx, int n, int k) {
    for (int i = 0; i < n; i++) __enzyme_autodiff((void *)energy, x + k * i, dx + k * i, k);
}
"""
CALLED_WITH = {"recursion": (1.0, 26), "marker_in_loop": (np.ones(300_000), np.zeros(300_000), 100_000, 3)}


def cost_of_calls(name):
    units = {checks: ez.compile(CALLS, lang="c", checks=checks) for checks in (True, False)}
    calls = {checks: partial(getattr(unit, name), *CALLED_WITH[name]) for checks, unit in units.items()}
    times = best_times(calls.items())
    return times[True] / times[False]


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
    for name in CALLED_WITH:
        print(f"{name:14} {cost_of_calls(name):.2f}")
