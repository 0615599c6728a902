"""The heat kernel for 100,000 steps, reversed from 50 snapshots."""

from functools import partial

import numpy as np
from kernels.workloads import INPUTS
from race import best_times, source_of

import enzbench as ez


def main():
    f = ez.compile(source_of("heat"), lang="c").f
    inputs = (*INPUTS["heat"][:3], 100_000)
    calls = {"primal": partial(f, *inputs), "checkpointed": partial(ez.grad(f, checkpoint=50), *inputs)}
    calls["primal"]()
    np.testing.assert_allclose(calls["checkpointed"](), ez.grad(f)(*inputs), rtol=1e-9)
    times = best_times(calls.items())
    for snapshots in (None, 50):
        tape = ez.explain(f, *inputs, argnums=0, checkpoint=snapshots).tape.bytes
        print(f"checkpoint={snapshots}: {tape:,} bytes")
    print(f"checkpointed gradient / primal: {times['checkpointed'] / times['primal']:.1f}")


if __name__ == "__main__":
    main()
