"""A gradient's time and tape at ten times the input, and ez.timing's figure for rk4."""

from functools import partial

from kernels.workloads import INPUTS
from race import best_times, source_of

import enzbench as ez


def main():
    f = ez.compile(source_of("rk4"), lang="c").f
    x, c, n, m = INPUTS["rk4"]
    calls = {steps: partial(ez.grad(f), x, c, steps, m) for steps in (n, 10 * n)}
    for call in calls.values():
        call()
    times = best_times(calls.items())
    tapes = {steps: ez.explain(f, x, c, steps, m, argnums=0).tape.bytes for steps in calls}
    print(f"rk4, ten times the steps: {times[10 * n] / times[n]:.1f} times the time", end=", ")
    print(f"{tapes[10 * n] / tapes[n]:.1f} times the tape")
    print(f"rk4, ez.timing at width 8: {ez.timing(f, x, c, n, m).speedup[8]:.1f} times")


if __name__ == "__main__":
    main()
