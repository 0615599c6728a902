"""Derivatives of code that is already vectorised."""

import ctypes
import json
import mmap
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import enzbench as ez

CASES = Path(__file__).parents[2] / "cases"


def before_a_guard_page(values):
    """A copy whose last byte is the last that may be touched."""
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    array = np.frombuffer(memory, np.float64, len(values), mmap.PAGESIZE - values.nbytes)
    array[:] = values
    guard = ctypes.c_void_p(array.ctypes.data + array.nbytes)
    assert ctypes.CDLL(None).mprotect(guard, mmap.PAGESIZE, 0) == 0
    return array


def test_four_threads_lose_no_update_and_touch_no_masked_lane():
    f = ez.compile((CASES / "llvm/masked_tail.ll").read_text(), lang="llvm", atomic=True, checks=False).f
    x, dx = before_a_guard_page(np.linspace(0.2, 1.4, 403)), before_a_guard_page(np.zeros(403))
    start = threading.Barrier(4)

    def sweeps():
        start.wait()
        for _ in range(1000):
            ez.autodiff(ez.Reverse, f, ez.Duplicated(x, dx), ez.Const(len(x)))

    threads = [threading.Thread(target=sweeps) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_allclose(dx, 4000 * np.sin(2 * x), rtol=1e-10)


def optimised_by_clang(source, folder):
    """Vectorised and unrolled."""
    flags = [
        "-O3",
        "-mcpu=baseline",
        "-fno-math-errno",
        "-g0",
        "-S",
        "-emit-llvm",
        "-w",
        "-o",
        folder / "case.ll",
    ]
    subprocess.run([sys.executable, "-m", "ziglang", "cc", *flags, source], check=True, capture_output=True)
    return (folder / "case.ll").read_text()


# In equality_branch, clang itself has replaced `x` by 1.5, so its output no longer has that derivative.
SOURCES = sorted(path for path in CASES.glob("c/*.c") if path.stem != "equality_branch")


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_c_cases_after_clang_has_optimised_them(source, tmp_path):
    case = json.loads(source.with_suffix(".json").read_text())
    strong_zero = "strong_zero" in case.get("needs", [])
    f = ez.compile(
        optimised_by_clang(source, tmp_path), lang="llvm", opt=0, checks=False, strong_zero=strong_zero
    ).f
    x, expected = np.array(case["x"], float), np.array(case["gradient"], float)
    value, gradient = ez.value_and_grad(f)(x, x.size)
    assert value == pytest.approx(case["value"], rel=case["rtol"])
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=case["rtol"] * max(1, *abs(expected)))
