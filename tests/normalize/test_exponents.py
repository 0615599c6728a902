"""Floats that are taken apart and scaled through their bits."""

import math

import numpy as np
import pytest

import enzbench as ez

SOURCE = """
#include <math.h>
#include <stdint.h>
#include <string.h>
#define bits(x) ((union { double from; uint64_t to; }){x}.to)
#define real(u) ((union { uint64_t from; double to; }){u}.to)
__attribute__((noinline)) double from_bits(uint64_t u) { return real(u); }
__attribute__((noinline)) void split(double x, double *out) {
    uint64_t u = (bits(x) << 12 >> 12) + (1022ULL << 52);
    memcpy(out, &u, 8);
}
double masked(double x) { return real((bits(x) & 0x800fffffffffffff) | 0x3fe0000000000000); }
double logarithm(const double *x, int how) {
    uint64_t u = bits(*x);
    int e = (int)(u >> 52 & 0x7ff) - 1022;
    double m;
    if (how == 0) m = from_bits((u & 0x000fffffffffffff) | 0x3fe0000000000000);
    else if (how == 1) m = real((u - ((uint64_t)e << 52)) & ~(1ULL << 63));
    else if (how == 2) m = real((uint64_t)(((uint32_t)(u >> 32) & 0xfffff) | 0x3fe00000) << 32 | (uint32_t)u);
    else if (how == 3) split(*x, &m);
    else if (how == 4) m = 0.5 + (bits(*x + 0.0) & 0xfffffffffffff) * 0x1p-53;
    else {
        union { float real; uint32_t bits; } single = {*x};
        e = (int)(single.bits >> 23 & 255) - 126;
        single.bits = (single.bits & 0x7fffff) | 0x3f000000;
        m = single.real;
    }
    return log(m) + e * M_LN2;
}
"""


@pytest.mark.parametrize("opt", [0, 2])
def test_a_mantissa_has_a_derivative_however_it_is_taken(opt):
    cell = ez.compile(SOURCE, "c", opt=opt)
    first, second = ez.value_and_grad(cell.logarithm), ez.hessian(cell.logarithm)
    for how in range(6):
        for x in [11.0, -0.375, 1.0, 2.0**-30 * 3]:
            found = [*np.hstack(first(np.array([x]), how)), second(np.array([x]), how).item()]
            assert found == pytest.approx([math.log(abs(x)), 1 / x, -1 / x**2], rel=1e-6), (how, x)
    for x in [0.0, -0.0, 5e-324, -1.7e308, math.inf, math.nan]:
        wanted = np.float64(x).view(np.uint64) & np.uint64(0x800FFFFFFFFFFFFF) | np.uint64(0x3FE << 52)
        assert cell.masked(x) == wanted.view(np.float64)
