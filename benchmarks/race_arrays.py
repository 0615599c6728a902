"""Races `value_and_grad` of NumPy programs against JAX: default options, one core, interleaved, best time.

JAX runs the same text, with `np` bound to `jax.numpy`.

python benchmarks/race_arrays.py [PROGRAM ...]
"""

import importlib
import importlib.util
import os
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from kernels import array_programs
from race import best_times, use_one_core

import enzbench as ez


def jax_programs(jax):
    programs = {}
    exec(Path(array_programs.__file__).read_text(), programs)
    programs["np"], step = jax.numpy, programs["burgers_step"]
    # Unrolled, its hundred steps would take JAX far longer to compile.
    programs["burgers"] = lambda u: jax.numpy.sum(jax.lax.fori_loop(0, 100, lambda _, u: step(u), u) ** 2)
    return programs


def race(jax, ours, theirs, inputs):
    """JAX's time over ours: for a call, and for the first call."""
    mine, compiled, placed = (
        ez.value_and_grad(ours),
        jax.jit(jax.value_and_grad(theirs)),
        jax.device_put(inputs),
    )
    calls = {"JAX": lambda: jax.block_until_ready(compiled(*placed)), "enzbench": lambda: mine(*inputs)}
    results, first = {}, {}
    for who, call in calls.items():
        start = time.perf_counter()
        results[who], first[who] = call(), time.perf_counter() - start
    for got, expected in zip(results["enzbench"], results["JAX"], strict=True):
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-8 * np.abs(expected).max())
    best = best_times(calls.items())
    return best["enzbench"], best["JAX"] / best["enzbench"], first["JAX"] / first["enzbench"]


def main():
    use_one_core()
    os.environ.pop("OPENBLAS_CORETYPE", None)  # Where a machine sets this, it slows OpenBLAS.
    jax = importlib.import_module("jax")
    ours, theirs, rows = vars(array_programs), jax_programs(jax), []
    race(jax, ours["warm_up"], theirs["warm_up"], (np.ones(3),))
    for name in sys.argv[1:] or array_programs.INPUTS:
        rows.append(race(jax, ours[name], theirs[name], array_programs.INPUTS[name]))
        print(
            "{:12} {:9.0f} µs  JAX / enzbench {:5.2f}  first call {:5.2f}".format(name, *rows[-1]), flush=True
        )
    _, steady, first = zip(*rows, strict=True)
    for title, ratios in (("a call", steady), ("the first call", first)):
        print(f"{title}: geometric mean {geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}")


if __name__ == "__main__":
    main() if importlib.util.find_spec("jax") else print("JAX is not installed")
