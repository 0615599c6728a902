"""What differs between systems: passing structs, `long`, the C library, paths and consoles."""

import ctypes
import io
import math
import sys

import numpy as np
import pytest
import scipy.special

import enzbench as ez

STRUCTS = """
typedef struct { float a, b; } Eight;
typedef struct { float a, b, c; } Twelve;
typedef struct { double *p; double w; } Sixteen;
typedef struct { double a, b, c; } Large;
Twelve grow(Eight e, Twelve t) { return (Twelve){e.a * t.a, e.b * t.b, t.c}; }
double mixed(int i, double x, Sixteen s, long n, Large l, float y) { return i * x + s.p[n] * s.w + l.c * y; }

double __enzyme_autodiff(void *, ...);
int enzyme_const;
static double scaled(Twelve t, double x) { return t.c * x * x; }
double slope(double x) { return __enzyme_autodiff(scaled, enzyme_const, (Twelve){1, 2, 3}, x); }
long twice(long n) { return 2 * n; }
"""

LIBRARY = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "é.h"
double maths(double x, int n) {
  if (isnan(x) || isinf(x) || !isfinite(x) || signbit(x) || fpclassify(x) != FP_NORMAL) return 0;
  return exp10(x) + hypotf(x, 2) + ldexpf(x, n) + j0(x) + __builtin_powi(x, n) + lround(-x * 10);
}
double wide(long long a, long long b, long long c) {
  __int128 product = (__int128)a * b;
  return (double)(product / c) + (double)(product % c) + (double)((__int128)(a * 1e15) / b);
}
double text(const char *path, double x) {
  char line[40]; long n = 0; double back = 0; struct timespec now;
  errno = 0;
  snprintf(line, sizeof line, "%ld %.3f", -SEVEN, x);
  FILE *file = fopen(path, "w"); fprintf(file, "%s\n", line); fclose(file);
  file = fopen(path, "r"); fscanf(file, "%ld %lf", &n, &back); fclose(file);
  printf("∂ é %s\n", line);
  return n + back + clock_gettime(CLOCK_MONOTONIC, &now) + (time(NULL) < 0);
}
"""


def test_structs_and_long_cross_as_this_system_passes_them():
    c = ez.compile(STRUCTS, "c")
    assert tuple(c.grow((2.0, 3.0), (5.0, 7.0, 11.0))) == (10, 21, 11)
    arguments = 2, 3.0, (np.array([5.0, 7.0]), 11.0), 1, (0.0, 0.0, 13.0), 17.0
    assert c.mixed(*arguments) == 6 + 77 + 221
    by_x, (by_p, by_w), by_large = ez.grad(c.mixed, argnums=(1, 2, 4))(*arguments)
    assert (by_x, list(by_p), by_w, tuple(by_large)) == (2, [0, 11], 7, (0, 0, 17))
    assert c.slope(5.0) == 30
    assert c.twice(-21) == -42
    with pytest.raises(ez.SignatureError, match="out of range"):
        c.twice(2 ** (8 * ctypes.sizeof(ctypes.c_long) - 1))


def test_the_c_library_with_accents_and_a_narrow_console(tmp_path, monkeypatch):
    folder = tmp_path / "Zoë's δ files"
    folder.mkdir()
    (folder / "é.h").write_text("#define SEVEN 7L\n")
    (folder / "é.c").write_text(LIBRARY, encoding="utf-8")
    c = ez.compile("", "c", sources=[folder / "é.c"])

    x = 0.75
    value, slope = ez.value_and_grad(c.maths)(x, 3)
    assert value == pytest.approx(10**x + math.hypot(x, 2) + 8 * x + scipy.special.j0(x) + x**3 - 8)
    slopes = math.log(10) * 10**x, x / math.hypot(x, 2), 8, -scipy.special.j1(x), 3 * x**2
    assert slope == pytest.approx(sum(slopes))
    assert [c.maths(odd, 3) for odd in (math.nan, math.inf, -1.0, 0.0)] == [0] * 4

    a, b = 2**62 + 1, 3**39
    assert c.wide(-a, b, 5) == -float(a * b // 5) - float(a * b % 5) - float(int(a * 1e15) // b)

    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n"))
    path = np.frombuffer(f"{folder / 'δ.txt'}\0".encode(), np.int8)
    assert c.text(path, 2.5) == -4.5
    assert (folder / "δ.txt").read_text() == "-7 2.500\n"
    assert console.detach().getvalue() == b"? \xe9 -7 2.500\n"


def test_ir_from_linux_keeps_its_64_bit_long():
    text = """declare i64 @lround(double)
    define i64 @f(double %x) { %n = call i64 @lround(double %x)  ret i64 %n }"""
    assert ez.compile(text, "llvm").f(-1e12) == -(10**12)
