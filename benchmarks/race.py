"""Races enzbench against Enzyme and JAX, where they are installed: one core, interleaved, best time.

python benchmarks/race.py [--width 8] [--others | --held-out] [KERNEL ...]
"""

import argparse
import ctypes
import importlib
import importlib.util
import os
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import enzyme_peer
import numpy as np
from kernels.workloads import HELD_OUT, INPUTS, OTHERS

import enzbench as ez

os.environ["ENZBENCH_CACHE"] = ""  # A first call compiles.

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def with_jax(name, inputs, directions):
    jax, function = (
        importlib.import_module("jax"),
        getattr(importlib.import_module("kernels.jax_kernels"), name),
    )
    x, c, n, m = inputs

    def tangent(x, c, v):
        return jax.jvp(lambda x: function(x, c, n, m), (x,), (v,))[1]

    if directions is None:
        compiled, args = jax.jit(jax.grad(lambda x, c: function(x, c, n, m))), (x, c)
    else:
        compiled, args = jax.jit(jax.vmap(tangent, (None, None, 0))), (x, c, directions)
    args = jax.device_put(args)
    return lambda: compiled(*args).block_until_ready()


def with_enzyme(library, inputs, directions):
    x, c, n, m = inputs
    # Padding keeps the shadow rows from sharing cache sets, which would slow Enzyme unfairly.
    dx = np.zeros_like(x) if directions is None else np.pad(directions, ((0, 0), (0, 40)))
    out = dx if directions is None else np.zeros(len(directions))
    args = [
        ctypes.c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else ctypes.c_long(a)
        for a in (x, dx, dx.strides[0], c, n, m, out)
    ]

    def call(shadow_kept_alive=dx):
        out.fill(0)
        library.run(*args)
        return out

    return call


def with_enzbench(source, inputs, directions, **options):
    f = ez.compile(source, lang="c", **options).f
    if directions is None:
        gradient = ez.grad(f)
        return lambda: gradient(*inputs)
    return lambda: ez.jvp(f, inputs, (directions, None, None, None), width=len(directions))[1]


def best_times(contenders, rounds=6):
    """Microseconds by name. A name may have several variants; its best one counts."""
    best = {}
    for _ in range(rounds):
        for name, call in contenders:
            deadline = time.perf_counter() + 0.03
            while (start := time.perf_counter()) < deadline:
                call()
                best[name] = min(best.get(name, np.inf), (time.perf_counter() - start) * 1e6)
    return best


def source_of(name):
    return (Path(__file__).parent / "kernels" / f"{name}.c").read_text()


def race(name, width):
    source, inputs = source_of(name), (INPUTS | OTHERS | HELD_OUT)[name]
    directions = np.random.default_rng(1).normal(size=(width, inputs[0].size)) if width else None
    contenders = [
        ("tuned", with_enzbench(source, inputs, directions, fastmath=True, checks=False)),
        ("default", with_enzbench(source, inputs, directions)),
    ]
    if enzyme_peer.PLUGIN:
        contenders += [
            ("Enzyme", with_enzyme(lib, inputs, directions)) for lib in enzyme_peer.build(source, width)
        ]
    if name in INPUTS and importlib.util.find_spec("jax"):
        contenders.append(("JAX", with_jax(name, inputs, directions)))
    reference = np.array(contenders[-1][1]())
    for who, call in contenders:
        if not np.abs(np.array(call()) - reference).max() < 1e-8 * np.abs(reference).max():
            raise SystemExit(f"{who} and {contenders[-1][0]} disagree on {name}")
    return best_times(contenders)


def use_one_core():
    """Before JAX, or SciPy's BLAS, starts its threads."""
    os.environ.update(JAX_ENABLE_X64="1", JAX_PLATFORMS="cpu", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="kernels to run (default: all)")
    parser.add_argument("--width", type=int, default=0, help="forward directions (default: reverse mode)")
    parser.add_argument("--held-out", action="store_true", help="the kernels that no pass was tuned on")
    parser.add_argument("--others", action="store_true", help="eight more that the passes were tuned on")
    args = parser.parse_args()
    use_one_core()
    if sys.platform == "linux":
        # Keep freed memory mapped, so that no contender pays page faults on every call.
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 1 << 25)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
    rows = []
    for name in args.names or (HELD_OUT if args.held_out else OTHERS if args.others else INPUTS):
        rows.append(race(name, args.width))
        print(f"{name:18}", *(f"{who} {us:9.0f} µs " for who, us in rows[-1].items()), flush=True)
    for peer in sorted(rows[0].keys() - {"tuned", "default"}):
        for ours in ("tuned", "default"):
            ratios = [row[peer] / row[ours] for row in rows]
            print(f"{peer} / {ours}: geometric mean {geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}")


if __name__ == "__main__":
    main()
