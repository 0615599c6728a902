"""Each optimisation fires where it should, stays away where it must, and changes no gradient."""

import numpy as np
import pytest

import enzbench as ez
from enzbench.analysis.request import Mode, Request, Use
from tests.reference import assert_every_mode_agrees, c_function, differences

X = np.random.default_rng(0).uniform(0.2, 1.0, 40)


def passes_applied(f):
    request = Request(
        "f",
        Mode.REVERSE,
        (Use.INPUT, Use.CONSTANT),
        (Use.ACTIVE,),
        want_value=False,
        disjoint=True,
        known_extents=True,
    )
    return {decision.by for decision in f.stages().derivative(request).decisions}


@pytest.mark.parametrize(
    ("body", "applied", "withheld"),
    [
        ("for (i = 0; i < n; i++) s += sin(x[i]) * x[0];", "fuse sweeps", ""),
        ("for (i = 0; i < n; i++) s += sin(x[i]); s *= s;", "", "fuse sweeps"),
        ("for (i = 0; i < n; i++) s += x[i] * x[i]; x[1] = 3;", "", "fuse sweeps"),
        (
            "for (i = 0; i < n; i++) { for (j = 0; j < n; j++) t[j] = x[j] * x[i];"
            " s += t[i] * t[n - 1 - i]; }",
            "fuse sweeps",
            "",
        ),
        # Each iteration reads what an earlier one left in `t`.
        ("for (i = 0; i < n; i++) { t[i] = x[i] * x[i]; s += t[i / 2] * x[i]; }", "", "fuse sweeps"),
        ("for (i = 2; i + 1 < n; i++) s += x[i - 2] * sin(x[i]) * x[i + 1];", "gather", ""),
        ("for (i = n - 2; i >= 1; i -= 2) s += x[i - 1] * sin(x[i + 1]);", "gather", ""),
        (
            "for (j = 0; j < 3; j++) { double *u = x + j % 2 * (n / 2), *v = x + (j + 1) / 2 * (n / 2) % n;"
            " for (i = 1; i + 1 < n / 2; i++) v[i] = u[i - 1] * u[i + 1]; }"
            " for (i = 0; i < n; i++) s += x[i];",
            "test for overlap",
            "",
        ),
        ("for (i = 1; i < n; i++) x[i] = x[i] * sin(x[i - 1]); s = x[n - 1] + x[0];", "", "run upwards"),
        (
            "for (i = 0; i < n; i++) { t[i] += x[i] * x[i]; } s = sin(t[0] * t[n - 1]) + x[0];",
            "keep shadow",
            "",
        ),
        (
            "double *c = calloc(n * n, 8);"
            " for (i = 0; i < n; i++) for (j = 0; j < n; j++) c[i * n + j] += x[i] * x[j];"
            " for (i = 0; i < n * n; i++) s += sin(c[i]); free(c);",
            "unroll and jam",
            "",
        ),
        (
            "for (i = 0; i < n; i++) for (j = 0; j < n; j++) t[j] = t[j] * x[i] + x[j]; s = t[1];",
            "",
            "unroll and jam",
        ),
        (
            "for (i = 0; i < n; i++) { for (j = 0; j < n; j++) t[j] = x[j] - x[i] * x[0];"
            " for (j = 0; j < n; j++) { double y = x[j]; for (long k = 0; k < j; k++) y += t[k] * x[j - k];"
            " s += sin(y / 9); } }",
            "outer lanes",
            "",
        ),
        (
            "for (i = 0; i < n; i++) { double y = 1;"
            " while (fabs(y * y - x[i]) > 1e-14) y = (y + x[i] / y) / 2; s += y * x[0] * x[i / 3]; }",
            "outer lanes",
            "",
        ),
        (
            "for (i = 0; i < n; i++) { double y = x[i]; for (j = 0; j < n; j++)"
            " y = y * y * 0.1 + x[j] * x[0]; s += y; } s = sin(s);",
            "outer lanes",
            "",
        ),
        # Each row of the triangle allocates a tape, which must outlast it.
        (
            "for (i = 0; i < n; i++) { double y = 1; for (j = 0; j < i; j++) y = sin(y * x[j]); s += y; }"
            " s = sin(s);",
            "",
            "fuse sweeps",
        ),
        (
            "for (i = 0; i < n; i++) t[i] = x[i] * x[i];"
            " for (i = 0; i < n; i++) s += t[i] * t[n - 1 - i]; s = sin(s);",
            "skip zeros",
            "",
        ),
        (
            "for (long k = 0; k < 3; k++) {"
            " for (i = 0; i < n; i++) { t[i] = 0; for (j = 0; j < n; j++) t[i] += x[j] * x[j] / (i + n); }"
            " for (i = 0; i < n; i++) x[i] = sin(t[i]); }",
            "copy a reread row",
            "",
        ),
        # The row changes from one iteration to the next.
        (
            "for (i = 0; i < n; i++) { double y = 0; for (j = 0; j < n; j++) y += x[j] * x[j];"
            " x[i] = sin(y / n); } s = x[n - 1];",
            "",
            "copy a reread row",
        ),
        ("s = x[0]; for (i = 1; i < n; i++) s = fmax(s, x[i] * x[i - 1]); s *= s;", "locate extremum", ""),
        ("s = 9; for (i = 0; i < n; i++) if (x[i] < s) s = x[i]; s = sin(s);", "locate extremum", ""),
        (
            "s = 9; for (i = 0; i < n; i++) { double d = 0; for (j = 0; j < n; j++) d += sin(x[j] * x[i]);"
            " s = fmin(s, d); }",
            "locate extremum",
            "",
        ),
        (
            "for (i = 0; i + 2 < n; i++) { double d = 0; for (j = 0; j < 3; j++) d += x[i + j] * x[j];"
            " if (d < 1) s += 1 / (d * d); }",
            "unroll",
            "",
        ),
        ("for (j = 0; j < 2; j++) s += s * x[j] + x[1];", "", "unroll"),
    ],
)
def test_pass(body, applied, withheld):
    f = c_function(
        f"double f(double *x, long n) {{ double s = 0, *t = calloc(n, 8); long i, j;"
        f" {body} free(t); return s + x[0]; }}"
    )
    found = passes_applied(f)
    assert not applied or applied in found
    assert withheld not in found
    for n in (2, 5, 40):
        assert_every_mode_agrees(f, X[:n].copy(), n)


@pytest.mark.parametrize(
    "update", ["fmax(s, x[i])", "fmax(x[i], s)", "fmin(s, x[i])", "x[i] >= s ? x[i] : s"]
)
@pytest.mark.parametrize("term", ["x[i]", "sqrt(x[i] + 1)"], ids=["cheap", "costly"])
def test_a_located_extremum_breaks_ties_as_the_plain_rule_does(update, term):
    update = update.replace("x[i]", term)
    f = c_function(
        f"double f(double *x, long n) {{ double s = x[0];"
        f" for (long i = 1; i < n; i++) s = {update}; return s; }}"
    )
    for x in ([1.0, 3, 3, 0, 0], [2.0, 2, 2, 2, 2], [np.nan, 1, np.nan, 1, 0]):
        plain = np.nan_to_num(ez.grad(f, opt=0)(x, 5))  # It multiplies a loser's NaN slope by zero.
        np.testing.assert_array_equal(ez.grad(f)(x, 5), plain)


@pytest.mark.parametrize("inner", ["t[j] += x[i] * x[j] * c[0]", "s += sin(x[i] * x[j]) * c[0]"])
def test_reused_tangents_are_copied_even_from_a_view_of_another_argument(inner):
    f = c_function(
        "double f(double *x, double *c, long n) { double s = 0, *t = calloc(n, 8);"
        f" for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) {inner};"
        " s += t[1] * t[n - 1]; free(t); return s; }"
    )
    x, directions = X[3:12], np.eye(9)[:5]
    _, tangents = ez.jvp(f, (x, X, 9), (directions, None, None), width=5)
    np.testing.assert_allclose(tangents, differences(f, x, X, 9)[:5], rtol=1e-6)


def test_a_located_extremum_is_found_again_under_fastmath():
    def peak(x, scale):
        top = -np.inf
        for i in range(len(x)):
            top = max(top, x[i] / scale[0])
        return top

    both, random = ez.value_and_grad(peak, fastmath=True), np.random.default_rng(0)
    for _ in range(500):
        x, scale = random.normal(size=random.integers(2, 70)), random.uniform(1, 3, size=1)
        value, gradient = both(x, scale)
        assert value == pytest.approx(x.max() / scale[0], rel=1e-14)
        np.testing.assert_allclose(gradient, (x == x.max()) / scale[0], rtol=1e-14)
