"""For each kernel, with default options: gradient over primal, width 8 over scalar, and the tape's bytes."""

from functools import partial

import numpy as np
from kernels.workloads import INPUTS
from race import best_times, source_of

import enzbench as ez


def main():
    print(f"{'':12} gradient/primal  8 scalar/width 8  tape bytes")
    for name, inputs in INPUTS.items():
        f = ez.compile(source_of(name), lang="c").f
        directions = np.random.default_rng(1).normal(size=(8, inputs[0].size))
        calls = {
            "primal": partial(f, *inputs),
            "gradient": partial(ez.grad(f), *inputs),
            "scalar": partial(ez.jvp, f, inputs, (directions[0], None, None, None)),
            "batched": partial(ez.jvp, f, inputs, (directions, None, None, None), width=8),
        }
        for call in calls.values():
            call()
        times = best_times(calls.items())
        tape = ez.explain(f, *inputs, argnums=0).tape.bytes
        slowdown, gain = times["gradient"] / times["primal"], 8 * times["scalar"] / times["batched"]
        print(f"{name:12} {slowdown:15.1f} {gain:17.1f} {tape:11,}", flush=True)


if __name__ == "__main__":
    main()
