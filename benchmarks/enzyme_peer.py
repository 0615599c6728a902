"""Builds a kernel's derivative with the real Enzyme, tuned as a careful user would tune it.

ENZYME_PLUGIN names an LLVMEnzyme-15.so. The programs clang-15, opt-15 and clang-19 must be on the PATH.
"""

import ctypes
import os
import re
import subprocess
import tempfile
from pathlib import Path

PLUGIN = os.environ.get("ENZYME_PLUGIN")
FAST = ["-march=native", "-ffast-math", "-fveclib=libmvec", "-mprefer-vector-width=512", "-fPIC"]
MARKERS = "extern int enzyme_dup, enzyme_dupv, enzyme_const, enzyme_width;\n"
ENTRY = "void run(double *x, double *dx, long stride, double *c, long n, long m, double *out)"
CONSTANTS = "enzyme_const, c, enzyme_const, n, enzyme_const, m"


def entry(width: int) -> str:
    """C source for `run`: reverse mode at width 0, else that many forward directions."""
    if width == 0:
        call = f"__enzyme_autodiff((void *)f, enzyme_dup, x, dx, {CONSTANTS})"
        return f"void __enzyme_autodiff(void *, ...);\n{ENTRY} {{ {call}; }}"
    shadow = "enzyme_dup, x, dx" if width == 1 else f"enzyme_width, {width}, enzyme_dupv, stride, x, dx"
    lanes = "double" if width == 1 else f"struct {{ double v[{width}]; }}"
    call = f"*(Lanes *)out = __enzyme_fwddiff((void *)f, {shadow}, {CONSTANTS})"
    return f"typedef {lanes} Lanes; Lanes __enzyme_fwddiff(void *, ...);\n{ENTRY} {{ {call}; }}"


def build(source: str, width: int) -> list[ctypes.CDLL]:
    """One library for each back end; neither is always the faster."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*command: object) -> None:
            subprocess.run(command, check=True, cwd=folder)

        Path(folder, "k.c").write_text(source + MARKERS + entry(width))
        scalar = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops", "-S", "-emit-llvm"]
        run("clang-15", *FAST, *scalar, "k.c", "-o", "k.ll")
        run("opt-15", f"-load-pass-plugin={PLUGIN}", "-passes=enzyme", "-S", "k.ll", "-o", "15.ll")
        derived = Path(folder, "15.ll").read_text()  # clang-15 may not know this CPU, so let 19 choose.
        Path(folder, "19.ll").write_text(
            re.sub(r'"(target-cpu|tune-cpu|target-features)"="[^"]*"', '"x"', derived)
        )
        for version in (15, 19):
            run(f"clang-{version}", "-O3", *FAST, "-shared", f"{version}.ll", "-o", f"{version}.so", "-lm")
        return [ctypes.CDLL(f"{folder}/{version}.so") for version in (15, 19)]
