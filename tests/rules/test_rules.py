"""One tester for every rule, and exact values at the kinks."""

import math

import numpy as np
import pytest

import enzbench as ez
from enzbench.analysis.request import Mode, Request, Use
from enzbench.backend.entry import link_entries
from enzbench.driver.passes import differentiate
from enzbench.ir import opcodes
from enzbench.ir.builder import Builder, constant
from enzbench.ir.core import Function, Module, Origin, Region, Value
from enzbench.ir.types import F64, I32, I64
from enzbench.rules.table import RULES
from tests.reference import c_function

SEED = 0.7  # A seed of 1 would hide a rule that ignores it.


def single_operation(name, point):
    """A function of the point's floats; its whole numbers are constants."""
    b = Builder(Region(), Origin())
    whole = I64 if name == "scalbln" else I32
    operands = [constant(whole, x) if isinstance(x, int) else Value(F64, "x") for x in point]
    b.region.params = [operand for operand in operands if operand.type == F64]
    code, attrs = (name, {}) if name in opcodes.FLOAT else ("math", {"function": name})
    b.region.yields = b.emit(code, operands, [F64, I32] if name == "frexp" else [F64], **attrs).results[:1]
    return Module({"f": Function("f", b.region)})


@pytest.mark.parametrize("name", [name for name, rule in RULES.items() if rule.samples])
def test_rule_against_differences(name):
    for point in RULES[name].samples:
        x = np.array([number for number in point if isinstance(number, float)])
        uses = (Use.ACTIVE,) * len(x), (Use.ACTIVE,)
        forward = differentiate(single_operation(name, point), Request("f", Mode.FORWARD, *uses))
        reverse = differentiate(forward.module, Request("f", Mode.REVERSE, *uses))
        f, jvp, vjp = link_entries(reverse.module, ["f", forward.entry, reverse.entry])
        for k, v in enumerate(SEED * np.eye(len(x))):
            slope = (f(*(x + 1e-6 * v))[0] - f(*(x - 1e-6 * v))[0]) / 2e-6
            tangent = jvp(*np.column_stack([x, v]).ravel())[1]
            assert tangent == pytest.approx(slope, rel=1e-6, abs=1e-9), f"operand {k} at {point}"
            assert vjp(*x, SEED)[1 + k] == pytest.approx(tangent, rel=1e-12), "the modes disagree"


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize(
    ("expression", "point", "gradient"),
    [
        ("fabs(x) + fabs(-y)", (0.0, 0.0), (1, -1)),
        ("sqrt(x) + hypot(x, y)", (0.0, 0.0), (0, 0)),
        ("fmax(x, y) + 10 * fmin(x, y)", (2.0, 2.0), (1, 10)),
        ("fmax(x, y) + 10 * fmin(x, y)", (math.nan, 2.0), (0, 11)),
        ("pow(x, y)", (0.0, 0.0), (0, 0)),
        ("pow(x, y)", (0.0, 1.0), (1, 0)),
        ("floor(x) + (long)y + trunc(y)", (1.5, 2.5), (0, 0)),
        ("y != 0 ? x / y : x", (3.0, 0.0), (1, 0)),
    ],
)
def test_documented_value_at_a_kink(expression, point, gradient, opt):
    f = c_function(f"double f(double x, double y) {{ return {expression}; }}", opt=opt)
    assert ez.grad(f, argnums=(0, 1))(*point) == gradient
    assert tuple(ez.jvp(f, point, tuple(np.eye(2)), width=2)[1]) == gradient


def test_strong_zero_beats_an_infinite_partial():
    f = c_function("double f(double x) { return fmin(1, 1 / x); }")
    assert math.isnan(ez.grad(f)(0.0))
    assert ez.grad(f, strong_zero=True)(0.0) == 0


def test_a_zero_adjoint_keeps_its_own_derivative():
    f = c_function("double f(double x) { double r = x * x * x - 1; return x > 0 ? r * r : 0; }")
    assert ez.grad(ez.grad(f, strong_zero=True))(1.0) == pytest.approx(18)


def test_a_skipped_side_leaves_no_nan_in_a_second_derivative():
    f = c_function("double f(double x) { return x > 0 ? pow(x, 1.5) : x * x; }")
    assert ez.hessian(f)(0.0) == 2


def test_strong_zero_beats_an_infinite_tangent():
    f = c_function("double f(double x) { return 1 / (1 + exp(x)); }")
    assert ez.jvp(f, (800.0,), (1.0,), strong_zero=True) == (0, 0)
    assert ez.grad(f, strong_zero=True)(800.0) == 0


@pytest.mark.parametrize(("type", "suffix", "x"), [("double", "", 400.0), ("float", "f", 60.0)])
def test_a_huge_divisor_keeps_its_curvature(type, suffix, x):
    f = c_function(
        f"{type} f({type} x) {{ return log1p{suffix}(exp{suffix}(x)) + log{suffix}(1 + exp{suffix}(x)); }}"
    )
    assert abs(ez.hessian(f)(x)) < 1e-6
    assert abs(ez.grad(ez.grad(f))(x)) < 1e-6


def test_tanh_keeps_its_digits_until_its_slope_underflows():
    slope = ez.grad(c_function("double f(double x) { return tanh(x); }"))
    for x in 20.0, -15.0, 300.0:
        assert ez.jvp(slope, (x,), (1.0,)) == pytest.approx(
            (math.cosh(x) ** -2, -2 * math.tanh(x) * math.cosh(x) ** -2), rel=1e-13, abs=0
        )
    assert ez.jvp(slope, (math.inf,), (1.0,)) == (0, 0)
