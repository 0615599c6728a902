"""Every figure in docs/performance.md. Each benchmark gets a process of its own; keep the machine quiet."""

import os
import subprocess
import sys
from pathlib import Path

BENCHMARKS = [
    "race.py",
    "race.py --width 8",
    "race.py --others",
    "race.py --held-out",
    "race_arrays.py",
    "derivative_cost.py",
    "linear_algebra.py",
    "fourier.py",
    "statistical_models.py",
    "sparse_jacobian.py",
    "objects.py",
    "checkpointing.py",
    "scaling.py",
    "batching.py",
    "parallel.py",
    "check_cost.py",
    "without_libmvec.py",
    "python_vs_c.py",
    "call_overhead.py",
    "compile_time.py",
]

if __name__ == "__main__":
    os.environ["ENZBENCH_CACHE"] = ""
    for benchmark in BENCHMARKS:
        print(f"\n== {benchmark}", flush=True)
        subprocess.run([sys.executable, *benchmark.split()], cwd=Path(__file__).parent, check=True)
