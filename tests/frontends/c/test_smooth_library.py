"""Library functions at the points that their usual definitions treat apart, to second order."""

import cmath

import mpmath
import numpy as np
import pytest

import enzbench as ez

ANALYTIC = [
    "exp",
    "log",
    "sqrt",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "asin",
    "acos",
    "atan",
    "asinh",
    "acosh",
    "atanh",
]
POWERS = {"square": 2, "first": 1, "cube": 3, "fractional": 2.5, "inverse": -1}
REFERENCES = {name: getattr(mpmath, name) for name in ANALYTIC}
REFERENCES |= {name: lambda z, n=n: z**n for name, n in POWERS.items()}
POINTS = [0j, 0.5 + 0j, -0.5 + 0j, 2 + 0j, 0.5j, -0.5j, 0.7 - 1.3j, -2 + 0.4j, 30 + 0j]
# Where each is not analytic: a branch cut or a pole.
CUTS = {
    "log sqrt fractional": lambda z: z.imag == 0 and z.real <= 0,
    "inverse": lambda z: z == 0,
    "asin acos atanh": lambda z: z.imag == 0 and abs(z.real) >= 1,
    "acosh": lambda z: z.imag == 0 and z.real <= 1,
}


def cases(prefix, power):
    calls = [f"{prefix}{name}(z)" for name in ANALYTIC] + [f"{power}(z, {n})" for n in POWERS.values()]
    return "\n".join(f"case {k}: w = {call}; break;" for k, call in enumerate(calls))


C = f"""
#include <complex.h>
double mixed(const double *x, int which) {{
    double complex z = CMPLX(x[0], x[1]), w = 0;
    switch (which) {{ {cases("c", "cpow")} }}
    return creal(w) + 2 * cimag(w);
}}
"""
CPP = f"""
#include <cmath>
#include <complex>
#include <numeric>
double mixed(const double *x, int which) {{
    std::complex<double> z(x[0], x[1]), w;
    switch (which) {{ {cases("std::", "std::pow")} }}
    return w.real() + 2 * w.imag();
}}
double real(const double *x, int which) {{
    if (which == 0) return std::lerp(x[0], x[1], x[2]);
    if (which == 1) return std::hypot(x[0], x[1], x[2]);
    if (which == 2) return std::polar(x[0], x[1]).imag() + std::abs(std::complex(x[2], x[1]));
    return std::midpoint(x[0], x[1]);
}}
float single(float x, float y) {{ return std::exp(std::complex(x, y)).imag() + std::lerp(x, x, y); }}
std::complex<double> root(std::complex<double> z) {{ return std::sqrt(z); }}
static_assert(std::lerp(1.0, 3.0, 0.5) == std::midpoint(1.0, 3.0));
"""


@pytest.fixture(scope="module")
def cpp():
    return ez.compile(CPP, "cpp")


@pytest.mark.parametrize("lang", ["c", "cpp"])
def test_complex_functions_are_analytic_on_the_axes_too(lang, cpp):
    mixed = (cpp if lang == "cpp" else ez.compile(C, "c")).mixed
    first, second = ez.value_and_grad(mixed), ez.hessian(mixed)
    for which, (name, reference) in enumerate(REFERENCES.items()):
        for z in POINTS:
            if any(name in names.split() and on_cut(z) for names, on_cut in CUTS.items()):
                continue
            # Re(f) + 2 Im(f) is Re((1 - 2i) f), and each derivative by the imaginary part is a factor i.
            f, df, ddf = ((1 - 2j) * complex(d) for d in mpmath.diffs(reference, mpmath.mpc(z), 2))
            x = np.array([z.real, z.imag])
            found = [*np.hstack(first(x, which)), *second(x, which).flat]
            wanted = np.real([f, df, 1j * df, ddf, 1j * ddf, 1j * ddf, -ddf])
            np.testing.assert_allclose(found, wanted, rtol=1e-10, atol=1e-12, err_msg=f"{name} at {z}")


def test_real_functions_keep_their_slope_where_they_are_guarded(cpp):
    first, second = ez.value_and_grad(cpp.real), ez.hessian(cpp.real)
    for a, b, t in [(2, 5, 1), (2, 2, 0.25), (2, 2, 3), (-1, 4, 1), (5, 2, 0), (1e20, 1, 1)]:
        x = np.array([a, b, t], float)
        value, gradient = first(x, 0)
        assert value == (1 - t) * a + t * b and gradient.tolist() == [1 - t, t, b - a]
        assert second(x, 0).tolist() == [[0, 0, -1], [0, 0, 1], [-1, 1, 0]]
    for axis in np.eye(3):
        np.testing.assert_allclose(second(2 * axis, 1), (np.eye(3) - np.outer(axis, axis)) / 2)
    assert first(np.zeros(3), 1)[1].tolist() == [0, 0, 0]
    assert first(np.array([0.0, 0.0, 2.0]), 2)[1].tolist() == [0, 0, 1]
    assert second(np.array([0.0, 0.0, 2.0]), 2).tolist() == [[0, 1, 0], [1, 0.5, 0], [0, 0, 0]]
    assert first(np.array([0, 1.7e308, 0]), 3)[1].tolist() == [0.5, 0.5, 0]
    assert ez.grad(cpp.single, (0, 1))(0.0, 0.0) == (1, 1)


def test_infinities_and_the_sides_of_a_cut_keep_their_values(cpp):
    for z in [
        complex(np.inf, 1),
        complex(-np.inf, 1),
        complex(1, np.inf),
        complex(-4, 0.0),
        complex(-4, -0.0),
    ]:
        assert cpp.root(z) == cmath.sqrt(z)
