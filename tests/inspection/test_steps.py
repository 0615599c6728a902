"""`report.steps`, against what `sys.settrace` sees of the same program in plain Python."""

import os
import sys
from collections import defaultdict

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.test_generated import Programs

SOURCE = """
def sq(x):
    return x * x

def power(x, n):
    return x if n == 1 else x * power(x * 0.5, n - 1)

def f(x, y):
    s = sq(x + y)
    for i in range(3):
        old = y
        y = 0.125 * y * x
        s = s + old * sq(y)
    if s > 0:
        y = 2.0
    return s * y + power(x, 3)
"""
SUM = """
def f(x):
    s = 0.0
    for i in range(len(x)):
        t = np.sin(x[i])
        s += t * t
    return s
"""
IN_C = """
static double sq(double x) { return x * x; }
static double power(double x, int n) { return n == 1 ? x : x * power(x * 0.5, n - 1); }
double f(double x, double y) {
    double s = sq(x + y);
    for (int i = 0; i < 3; i++) {
        double old = y;
        y = 0.125 * y * x;
        s = s + old * sq(y);
    }
    if (s > 0) y = 2.0;
    return s * y + power(x, 3);
}
"""


def numbers(variables):
    lists = [(name, items) for name, items in variables.items() if isinstance(items, list | tuple)]
    variables = {
        **variables,
        **{f"{name}[{k}]": item for name, items in lists for k, item in enumerate(items)},
    }
    return {name: value for name, value in variables.items() if isinstance(value, int | float | np.number)}


def real_states(source, *args):
    """For each function, its variables before each instruction, call after call."""
    scope, states = {"np": np}, defaultdict(list)
    exec(compile(source, "<traced>", "exec"), scope)

    def tracer(frame, event, arg):
        if frame.f_code.co_filename != "<traced>":
            return None
        frame.f_trace_opcodes = True
        states[frame.f_code.co_name].append(numbers(frame.f_locals))
        return tracer

    outer = sys.gettrace()
    sys.settrace(tracer)
    try:
        scope["f"](*args)
    finally:
        sys.settrace(outer)
    return states


def assert_each_was_seen(shown, real):
    """Each of `shown` is part of one of `real`, in the same order."""
    place = 0
    for values in shown:
        while any(abs(real[place].get(name, np.inf) - value) > 1e-9 for name, value in values.items()):
            place += 1
            assert place < len(real), f"Python never had {values} at that point"


def assert_follows_python(steps, real, opt):
    """The optimiser may reorder assignments to different variables, but not those to one.

    Its record of an integer is wrong where it folds arithmetic into a choice among constants.
    """
    forward = [step for step in steps if step.sweep == "forward"]
    for function in {step.function for step in forward}:
        shown = [numbers(step.values) for step in forward if step.function == function]
        for name in {name for each in shown for name in each if isinstance(each[name], float)}:
            assert_each_was_seen([{name: each[name]} for each in shown if name in each], real[function])
        if opt == 0:
            assert_each_was_seen(shown, real[function])


@pytest.mark.parametrize(
    ("lang", "options"),
    [
        ("python", {"opt": 0}),
        ("python", {"opt": 2}),
        ("python", {"opt": 2, "checkpoint": 2}),
        ("python", {"opt": 2, "mode": "forward"}),
        ("c", {"opt": 0}),
        ("c", {"opt": 2}),
    ],
    ids=str,
)
def test_each_call_has_its_own_variables(lang, options):
    f = ez.compile(SOURCE if lang == "python" else IN_C, lang).f
    report = ez.explain(f, 3.0, 5.0, **options)
    steps = report.steps
    assert_follows_python(steps, real_states(SOURCE, 3.0, 5.0), options["opt"])
    taken = {(step.function, name, value) for step in steps for name, value in step.values.items()}
    assert taken >= {("sq", "x", 8), ("sq", "x", 1.875), ("f", "old", 1.875), ("power", "x", 1.5)}
    assert {step.values["x"] for step in steps if step.function == "f"} == {3}
    assert max(step.tape_bytes for step in steps) == report.tape.bytes
    if "mode" not in options:
        assert steps[-1].function == "f"
        assert tuple(steps[-1].adjoints.values()) == pytest.approx(ez.grad(f, (0, 1))(3.0, 5.0))
        final = next(step for step in reversed(steps) if (step.sweep, step.function) == ("forward", "f"))
        reverse = [step for step in steps if (step.sweep, step.function) == ("reverse", "f")]
        assert {step.values["s"] for step in reverse} == {final.values["s"]}


@pytest.mark.parametrize("fuse", [False, True])
@pytest.mark.parametrize("size", [3, 3000])
def test_a_sum_with_and_without_fusing(size, fuse):
    x = np.linspace(1, 2, size)
    report = ez.explain(ez.compile(f"import numpy as np\n{SUM}").f, x, fuse=fuse)
    steps = report.steps
    assert_follows_python(steps, real_states(SUM, x), opt=2)
    np.testing.assert_allclose(steps[-1].adjoints["x"], np.sin(2 * x))
    assert steps[-1].values["s"] == pytest.approx(np.sum(np.sin(x) ** 2))
    sweeps = "".join(step.sweep[0] for step in steps)
    assert (sweeps.count("rf") >= 2) == fuse
    shown = [step.adjoints["t"] for step in steps if "t" in step.adjoints]
    assert np.isclose(shown, 2 * np.sin(x[0])).any()


@pytest.mark.parametrize("seed", range(int(os.environ.get("ENZBENCH_PROGRAMS", "4"))))
def test_generated_program(seed):
    source, opt = Programs(seed).program(), 2 * (seed % 2)
    print(source)
    x = np.random.default_rng(seed).uniform(-1, 1, 5)
    f = ez.compile(f"import numpy as np\n{source}", opt=opt).f
    steps = ez.explain(f, x).steps
    assert_follows_python(steps, real_states(source, x.copy()), opt)
    assert opt or any("t" in step.values for step in steps)
    np.testing.assert_allclose(steps[-1].adjoints["x"], ez.grad(f)(x), rtol=1e-9, atol=1e-12)
