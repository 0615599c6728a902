"""Exported objects are linked by the system's C compiler, and run without our runtime."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy
from numpy.testing import assert_allclose

import enzbench as ez

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no linker")

X, WEIGHTS = np.array([0.5, 1.0, 2.0]), np.arange(8.0)[::-2]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(name, *more):
    """The exported function, taking NumPy arrays for pointers. Every symbol must be defined."""
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-Wl,-z,defs", f"{name}.o", *more, "-lm", "-o", "lib.so"], check=True
    )
    library = ctypes.CDLL(str(Path("lib.so").rename(f"{name}.so").resolve()))
    kinds = {
        int: ctypes.c_int64,
        float: ctypes.c_double,
        np.float32: ctypes.c_float,
        type(None): ctypes.c_void_p,
    }

    def call(*args):
        return library[name](*(a.ctypes if isinstance(a, np.ndarray) else kinds[type(a)](a) for a in args))

    call.library = library
    return call


def squash(x, picks, gain):
    x *= gain
    assert x[0] < 100, "too large"
    return np.sum(np.sin(x[picks] * WEIGHTS[0]) + x[:1])


def squash_gradient(x, picks, gain):
    slopes = np.bincount(picks, 7 * np.cos(7 * gain * x[picks]), len(x)) + len(picks) * (
        np.arange(len(x)) == 0
    )
    return gain * slopes, x @ slopes


PROGRAM = r"""
#include <pthread.h>
#include <stdio.h>
#include "squash.h"
#include "tally.h"
#include "squash.h"

static const double x[] = {0.5, 1, 2, -1, 3};
static const int64_t picks[] = {4, 1, 1};

static void *work(void *sum) {
    for (int k = 0; k < 2000; k++) {
        double unused;
        if (squash(x, 4, picks, 3, 0.5, NULL, NULL, NULL) != SQUASH_INDEX_ERROR) return sum;
        if (squash(x, 5, picks, 3, 0.5, NULL, (double *)sum, (double *)sum + 5)) return sum;
        if (tally(1, &unused)) return sum;
    }
    return NULL;
}

int main(void) {
    pthread_t threads[4];
    double sums[4][6] = {{0}}, total;
    void *failed;
    for (int k = 0; k < 4; k++) pthread_create(&threads[k], NULL, work, sums[k]);
    for (int k = 0; k < 4; k++) if (pthread_join(threads[k], &failed) || failed) return 1;
    for (int k = 0; k < 24; k++) printf("%.17g ", sums[k / 6][k % 6] / 2000);
    if (tally(0, &total) != TALLY_OK || tally(-1, NULL) != TALLY_NATIVE_FAULT) return 2;
    if (squash(x, -1, picks, 3, 0.5, NULL, NULL, NULL) != SQUASH_VALUE_ERROR) return 3;
    if (squash(x, 5, picks, 3, 1e9, NULL, NULL, NULL) != SQUASH_ASSERTION_ERROR) return 4;
    squash(x, 2, picks, 3, 0.5, NULL, NULL, NULL);
    printf("%g\n%s", total, squash_message());
}
"""
TALLY = """#include <stdlib.h>
double total;
double tally(double x) { if (x < 0) exit(3); return total += x; }"""


def run_program(target, compiler, emulator=()):
    ez.export(ez.value_and_grad(squash, (0, 2)), "squash", X[::2], np.array([0]), 1, target=target)
    tally = ez.compile(TALLY, "c").tally
    tally(5)
    ez.export(tally, "tally.h", target=target)
    Path("main.c").write_text(PROGRAM)
    flags = ["-Wall", "-Werror", "main.c", "squash.o", "tally.o", "-lm", "-pthread", "-o", "main"]
    subprocess.run([*compiler, *flags], check=True)
    numbers, message = subprocess.check_output([*emulator, "./main"], text=True).split("\n")
    *sums, total = map(float, numbers.split())
    expected = np.hstack(squash_gradient(np.array([0.5, 1, 2, -1, 3]), np.array([4, 1, 1]), 0.5))
    assert_allclose(sums, np.tile(expected, 4), rtol=1e-11)
    assert total == 8005
    assert message.startswith(f"test_export.py, line {squash.__code__.co_firstlineno + 3}: index 4 is out")


def test_two_objects_in_one_threaded_program():
    run_program("host", ["cc"])


@pytest.mark.skipif(not shutil.which("qemu-aarch64-static"), reason="there is no emulator")
def test_another_target():
    compiler = [sys.executable, "-m", "ziglang", "cc", "-target", "aarch64-linux-musl"]
    run_program("aarch64", compiler, ["qemu-aarch64-static"])


def several(pair, scale):
    table, new = pair
    table[0, 0] = new
    return table.T[::-1] * scale, table.T, table[0][table[0] > 0], new > 0


def test_results_of_every_kind():
    ez.export(several, "out/several", (np.ones((1, 1)), 1), np.float32(1), target="sse2")
    header = Path("out/several.h").read_text()
    assert "double *result_1,  /* shape (pair_0_length1, pair_0_length0) */" in header
    Path("out/several.o").rename("several.o")
    f, table = loaded("several"), np.arange(6.0).reshape(2, 3) - 1
    scaled, turned, positive, flag = np.zeros((3, 2)), np.zeros((3, 2)), np.zeros(3), np.zeros(1, bool)
    assert f(table, 2, 3, 9, np.float32(2), scaled, turned, positive, flag) == 0
    assert table[0, 0] == 9 and flag[0] and list(positive) == [9, 1, 0]
    assert_allclose([scaled[::-1] / 2, turned], [table.T] * 2)
    f.library.several_lengths.restype = ctypes.POINTER(ctypes.c_int64)
    assert f.library.several_lengths()[:5] == [3, 2, 3, 2, 2]


def test_a_transform_of_a_transform():
    ez.export(ez.hessian(lambda x: np.sum(x) ** 3), "curvature", X)
    found = np.full((4, 4), np.nan)
    assert loaded("curvature")(np.ones(4), 4, found) == 0
    assert_allclose(found, 24)


LOOPS = """double loops(const double *restrict a, const double *restrict b, long n) {
    double sum = 0;
    for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) {
        double entry = 0;
        for (long k = 0; k < n; k++) entry += a[i * n + k] * b[k * n + j];
        sum += entry * entry;
    }
    return sum;
}
double scribbles(double *x) { return x[0] *= x[1]; }
double deep(double x, long n) { return n ? 1 / (1 + deep(x, n - 1)) : x; }
"""


def test_c_pointers_and_loops_that_need_no_blas():
    c, (a, b) = ez.compile(LOOPS, "c"), np.random.default_rng(0).normal(size=(2, 37, 37))
    assert "product" in ez.explain(c.loops, a, b, 37, fuse=True).shadow_ir
    ez.export(ez.grad(c.loops), "loops", a, b, 37)
    gradient = np.ones_like(a)
    assert loaded("loops")(a, b, 37, gradient) == 0
    assert_allclose(gradient, 1 + 2 * a @ b @ b.T, rtol=1e-10)
    with pytest.raises(ez.SignatureError, match="its size is unknown"):
        ez.export(ez.grad(c.scribbles), "scribbles", X)
    ez.export(ez.jit(ez.grad(lambda x: c.scribbles(x))), "scribbles", X)
    scribbles, gradient = loaded("scribbles"), np.ones(3)
    assert (scribbles(X, 3, gradient), scribbles(X, 1, None), *gradient, X[0]) == (0, 3, 2, 1.5, 1, 0.5)
    ez.export(c.deep, "deep")
    assert [loaded("deep")(1.0, n, None) for n in (1000, 10**9)] == [0, 8]


def test_linear_algebra_calls_blas_and_lapack():
    libraries = list(Path(scipy.__file__).parents[1].glob("scipy.libs/libscipy_openblas*"))
    if not libraries:
        pytest.skip("this SciPy brings no BLAS")
    random = np.random.default_rng(0)
    a, b = random.normal(size=(40, 40)), random.normal(size=40)
    ez.export(ez.grad(lambda a, b: np.sum(np.linalg.solve(a, b))), "solved", a, b)
    names = Path("solved.h").read_text().split("integers:")[1].split(".")[0].replace("*", ",").split(",")
    names = set(filter(None, map(str.strip, names)))
    assert {"dgetrf_", "dgemm_"} <= names
    params = ", ".join(f"p{k}" for k in range(16))
    typed = params.replace("p", "void *p")
    shims = (
        f"void scipy_{name}({typed}); void {name}({typed}) {{ scipy_{name}({params}); }}" for name in names
    )
    Path("shims.c").write_text("\n".join(shims))
    ctypes.CDLL(libraries[0])
    f, gradient = loaded("solved", "shims.c", libraries[0]), np.zeros((40, 40))
    assert f(a, 40, 40, b, 40, gradient) == 0
    assert_allclose(gradient, -np.outer(np.linalg.solve(a.T, np.ones(40)), np.linalg.solve(a, b)), rtol=1e-9)
    assert f(0 * a, 40, 40, b, 40, gradient) == 9


def talks(x):
    y = 2 * x
    print(y)
    return np.abs(np.fft.rfft(y))


def test_refusals():
    with pytest.raises(ez.CompileError, match=r"only Python supplies\n +print\(y\)"):
        ez.export(talks, "talks", X)
    with pytest.raises(ez.CompileError, match=r"only Python supplies\n.*rfft"):
        ez.export(lambda x: np.fft.rfft(x), "spectrum", X)
    outside = ez.external(lambda a: a)
    with pytest.raises(ez.CompileError, match=r"only Python supplies\n.*outside\(a\)"):
        ez.export(lambda a: 2 * outside(a), "outside", 1.0)
    c = ez.compile(
        "#include <stdlib.h>\ndouble *p; void make() { p = calloc(1, 8); } double f() { return *p; }", "c"
    )
    c.make()
    with pytest.raises(ez.SignatureError, match="`p` holds addresses"):
        ez.export(c.f, "pointing")
    for name in ("my gradient", "2nd", "double", "sin"):
        with pytest.raises(ez.SignatureError, match="end the path in a name"):
            ez.export(talks, name, X)
    with pytest.raises(ez.SignatureError, match="choose one of host"):
        ez.export(talks, "talks", X, target="arm")
    assert not list(Path().iterdir())
