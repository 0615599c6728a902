"""How long the gradient of each kernel takes when written as Python loops, over its time when written in C.

python benchmarks/python_vs_c.py [KERNEL ...] [--fastmath] [--no-checks]
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from kernels import python_kernels
from kernels.workloads import INPUTS

import enzbench as ez


def seconds(*calls):
    """The least CPU time of each call. They take turns, so that a busy machine slows all alike."""
    timers = [timeit.Timer(call, timer=time.thread_time) for call in calls]
    return np.min([[timer.timeit(3) / 3 for timer in timers] for _ in range(15)], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(INPUTS))
    parser.add_argument("--fastmath", action="store_true")
    parser.add_argument("--no-checks", dest="checks", action="store_false")
    options = vars(parser.parse_args())
    ratios = []
    print(f"{'kernel':12}{'Python, ms':>12}{'C, ms':>10}{'ratio':>8}")
    for name in options.pop("kernels"):
        source = (Path(__file__).with_name("kernels") / f"{name}.c").read_text()
        functions = getattr(python_kernels, name), ez.compile(source, lang="c").f
        in_python, in_c = (partial(ez.grad(f, **options), *INPUTS[name]) for f in functions)
        np.testing.assert_allclose(in_python(), in_c(), rtol=1e-7, atol=1e-9)
        python_time, c_time = seconds(in_python, in_c)
        ratios.append(python_time / c_time)
        print(f"{name:12}{python_time * 1e3:12.3f}{c_time * 1e3:10.3f}{ratios[-1]:8.2f}", flush=True)
    print(f"{'geometric mean':34}{np.exp(np.mean(np.log(ratios))):8.2f}")


if __name__ == "__main__":
    main()
