"""What a gradient gains from threads, against what its primal gains; and what a parallel loop costs on one.

python benchmarks/parallel.py [THREADS]
"""

import os
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Or the serial product would use every core.
os.environ.pop("OPENBLAS_CORETYPE", None)

import numpy as np

import enzbench as ez
from enzbench.inspection.examples import Example
from enzbench.inspection.timing.widths import seconds_per_run

SECONDS = 3.0
SOURCE = Path(__file__).with_name("kernels").joinpath("parallel.c").read_text(encoding="utf-8")

random = np.random.default_rng(0)
INPUTS = {
    "nbody": (random.normal(size=3 * 2048), random.uniform(1, 2, 2048), 2048, 0),
    "gmm": (0.3 * random.normal(size=25 * 66), np.append(10.0, random.normal(size=50_000)), 5000, 25),
    "matmul": (random.normal(size=2 * 384 * 384), np.zeros(1), 384, 0),
    "stencil": (random.normal(size=256 * 256), np.zeros(1), 256, 20),
}


def main(threads):
    parallel, serial = (ez.compile(text, "c") for text in (SOURCE, SOURCE.replace("#pragma", "//")))
    print(f"{'':8} {'gain on':>8} {threads} threads: primal  gradient  ratio | one thread over serial")
    for name, arguments in INPUTS.items():
        f, plain = getattr(parallel, name), getattr(serial, name)
        expected = ez.grad(plain)(*arguments)
        got = ez.grad(f, threads=threads)(*arguments)
        np.testing.assert_allclose(got, expected, atol=1e-9 * np.abs(expected).max())
        timing = ez.timing(
            f, *arguments, kind="threads", threads=(1, threads), argnums=0, seconds=SECONDS, progress=bool
        )
        primal, gradient = timing.primal_speedup[threads], timing.speedup[threads]
        jobs = [Example(each, arguments, argnums=0, threads=1) for each in (f, plain)]
        one, usual = seconds_per_run(jobs, SECONDS / 2)
        times = f"{1e3 * timing.primal_seconds[1]:.1f} and {1e3 * one:.1f} ms on one"
        gains = f"{primal:7.2f} {gradient:9.2f} {gradient / primal:6.2f}"
        print(f"{name:28} {gains} | {one / usual:5.2f}   ({times})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2)
