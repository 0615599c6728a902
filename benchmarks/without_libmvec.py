"""What a system without glibc's libmvec pays: the time of a kernel's gradient with it hidden, over the usual.

python benchmarks/without_libmvec.py [KERNEL ...]
"""

import os
import sys
from pathlib import Path
from unittest.mock import patch

from kernels.workloads import INPUTS

import enzbench as ez
from enzbench.backend import vector_math
from enzbench.inspection.examples import Example

ROUNDS, SECONDS = 15, 0.02


def compiled(name):
    f = ez.compile((Path(__file__).parent / "kernels" / f"{name}.c").read_text(), lang="c").f
    job = Example(f, INPUTS[name], "reverse", 0)
    job.seconds(1)
    return job


def cost(name):
    usual = compiled(name)
    with patch.object(vector_math, "_widest", return_value=None):
        hidden = compiled(name)
    repeats = max(1, round(SECONDS / usual.seconds(1)))
    without, with_it = zip(
        *((hidden.seconds(repeats), usual.seconds(repeats)) for _ in range(ROUNDS)), strict=True
    )
    return min(without) / min(with_it)


if __name__ == "__main__":
    os.environ["ENZBENCH_CACHE"] = ""
    for name in sys.argv[1:] or ["sin2"]:
        print(f"{name:12} {cost(name):.2f}", flush=True)
