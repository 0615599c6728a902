"""Floats that travel as untyped bytes, and memory that outlives a call."""

import numpy as np
import pytest

import enzbench as ez
from tests.reference import assert_every_mode_agrees, c_function

X = np.array([0.7, -1.3, 0.4])

PROGRAMS = {
    "a float and an int in one register": """
        struct pair { float a; int k; };
        __attribute__((noinline)) struct pair bump(struct pair p) { p.a *= p.a * p.k; p.k++; return p; }
        double f(double *x) { struct pair p = {x[0], 2}; return bump(bump(p)).a * x[1]; }""",
    "a packed struct": """
        struct __attribute__((packed)) odd { char c; double d; unsigned b : 3; float s; };
        double f(double *x) {
            struct odd p[3];
            for (int i = 0; i < 3; i++) p[i] = (struct odd){1, x[i] * x[0], 2, x[i]};
            p[0] = p[2];
            return p[0].d * p[1].s + p[2].d * p[0].s;
        }""",
    "a pointer copied byte by byte": """
        __attribute__((noinline)) void copy(char *to, const char *from) {
            for (int i = 0; i < 8; i++) to[i] = from[i];
        }
        double f(double *x) { double *p = x + 1, *q; copy((char *)&q, (char *)&p); return *q * x[0]; }""",
    "a heap buffer kept in a global": """
        static double *buffer;
        double f(double *x) {
            if (!buffer) buffer = malloc(3 * sizeof *buffer);
            for (int i = 0; i < 3; i++) buffer[i] = x[i] * x[0];
            return buffer[1] * buffer[2];
        }""",
    "an address rounded as an integer": """
        double f(double *x) {
            char *raw = malloc(200);
            double *t = (double *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);
            for (int i = 0; i < 3; i++) t[i] = sin(x[i]);
            double s = 0;
            for (int i = 0; i < 3; i++) s += t[i] * t[2 - i];
            free(raw);
            return s;
        }""",
}


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("name", PROGRAMS)
def test_derivative_follows_the_bytes(name, opt):
    assert_every_mode_agrees(c_function(PROGRAMS[name], opt=opt), X, rtol=2e-3, step=1e-3)


@pytest.mark.parametrize("mode", ["forward", "reverse"])
@pytest.mark.parametrize("opt", [0, 2])
def test_arithmetic_on_a_floats_bits_is_refused(mode, opt):
    f = c_function(
        """float f(float x) {
            int32_t i; memcpy(&i, &x, 4);
            i = 0x5f3759df - (i >> 1);
            float y; memcpy(&y, &i, 4);
            return y * (1.5f - 0.5f * x * y * y);
        }""",
        opt=opt,
    )
    with pytest.raises(ez.NoDerivativeError, match=r"(?s)bits of a float.*0x5f3759df"):
        ez.jacobian(f, mode=mode)(2.0)


def test_a_call_without_body_or_rule_is_refused():
    f = c_function("double bessel(double);\ndouble f(double x) { return bessel(x) * x; }")
    with pytest.raises(ez.NoDerivativeError, match="`bessel`"):
        ez.grad(f)(1.0)


def test_a_constant_array_result_has_a_zero_tangent():
    f = ez.jit(ez.jacobian(lambda x: np.ones(2)))
    np.testing.assert_array_equal(f(X), np.zeros((2, 3)))


def test_an_output_that_is_not_needed_is_not_written():
    f = c_function("void f(double *x, double *y) { y[0] = x[0] * x[1]; }")
    y, dx = np.full(1, 9.0), np.zeros(3)
    ez.autodiff(ez.Reverse, f, ez.Duplicated(X, dx), ez.DuplicatedNoNeed(y, np.ones(1)))
    assert (y[0], *dx) == (9, X[1], X[0], 0)


COMPARE_AND_SWAP = """
    double f(double *x, double *total) {
        for (int i = 0; i < 3; i++) {
            uint64_t seen = __atomic_load_n((uint64_t *)total, __ATOMIC_RELAXED), wanted;
            double term = x[i] * x[0], sum;
            do {
                memcpy(&sum, &seen, 8);
                sum += term;
                memcpy(&wanted, &sum, 8);
            } while (!__atomic_compare_exchange_n((uint64_t *)total, &seen, wanted, 0, 0, 0));
        }
        return 0;
    }"""


@pytest.mark.parametrize("opt", [0, 2])
def test_a_compare_and_swap_sum_has_the_derivative_of_a_sum(opt):
    f = c_function(COMPARE_AND_SWAP, opt=opt, atomic=True)
    dx, seed = np.zeros(3), np.ones(1)
    ez.autodiff(ez.Reverse, f, ez.Duplicated(X, dx), ez.Duplicated(np.ones(1), seed))
    np.testing.assert_allclose([*dx, *seed], [X.sum() + X[0], X[0], X[0], 1])
    if opt:
        assert "xchg" not in ez.explain(f).shadow_ir, "other threads would see an empty shadow"
