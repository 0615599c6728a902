"""A trace is a real run: what it records agrees with the mathematics and with the native derivative."""

import math

import numpy as np
import pytest

import enzbench as ez
from enzbench.inspection.examples import Example
from enzbench.inspection.explain.measured import measured_run
from enzbench.inspection.trace.run import first_non_finite, trace
from enzbench.ir.core import Role

PROGRAMS = ez.compile("""
import math
import numpy as np

def product(x, k):
    p = k
    for i in range(len(x)):
        p *= x[i]
        x[i] = math.sin(p)
    return p + x[0]

def squares(x):
    return x * x

def power(x, n):
    return 1.0 if n == 0 else x * power(x, n - 1)

def angles(x):
    s = 0.0
    for i in range(len(x)):
        s += x[i] * x[i]
        s += math.asin(x[i])
    return s

def guarded(x):
    s = 0.0
    for i in range(len(x)):
        s += math.asin(x[i]) if x[i] < 1 else 0.0
    return s + math.asin(2 * x[0])

def chatty(x):
    print("hello")
    return x * x
""")
X = np.array([1.5, -2.0, 0.5])


def replayed(run):
    """The arguments' memory, from the recorded writes and snapshots alone."""
    arrays = {name: array.copy() for name, array in run.before.items()}
    for step in run.steps:
        if step.arrays:
            arrays = {name: array.copy() for name, array in step.arrays.items()}
        for write in step.writes:
            if write.array in arrays:
                arrays[write.array][write.index] = write.content
    return arrays


@pytest.mark.parametrize("mode", ["reverse", "split"])
@pytest.mark.parametrize("size", [3, 2000])
def test_replaying_the_steps_gives_the_gradient(mode, size):
    x = np.resize([1.25, -0.8, 1.001], size)
    given = x.copy()
    run = trace(Example(PROGRAMS.product, [x, 2.0], mode), limit=300)
    dx, dk = ez.grad(PROGRAMS.product, (0, 1))(x, 2.0)
    np.testing.assert_allclose(replayed(run)["x'"], dx, rtol=1e-12)
    np.testing.assert_array_equal(replayed(run)["x"], run.after["x"])
    assert run.results[-1].content == pytest.approx(dk, rel=1e-12)
    np.testing.assert_array_equal(x, given)
    assert run.is_cut == (size > 3)
    assert len(run.steps) <= 300
    assert {0, run.turn, run.total - 1} <= {step.number for step in run.steps}


def test_each_step_has_the_values_that_its_operation_computed():
    run = trace(Example(PROGRAMS.product, [X, 2.0]))
    sines = [s for s in run.steps if s.op.attrs.get("function") == "sin" and s.op.origin.role is Role.PRIMAL]
    assert [step.operands[0].content for step in sines] == [3.0, -6.0, -3.0]
    assert [step.results[0].content for step in sines] == pytest.approx(np.sin([3.0, -6.0, -3.0]))
    assert {step.op.origin.span.line for step in sines} == {9}
    assert "&x[2]" in {reading.content for step in run.steps for reading in step.operands}


def test_the_tape_fills_until_the_turn_and_then_drains():
    job = Example(PROGRAMS.product, [np.ones(20), 2.0])
    run = trace(job)
    filled = [step.tape_bytes for step in run.steps]
    assert filled[: run.turn] == sorted(filled[: run.turn])
    assert filled[run.turn :] == sorted(filled[run.turn :], reverse=True)
    assert max(filled) == run.tape_peak == measured_run(job).tape_bytes > 0
    assert filled[-1] == 0


def test_vectors_strides_float32_returned_arrays_and_recursion():
    lanes = trace(Example(PROGRAMS.power, [2.0, 3], "forward", width=4))
    assert [reading.content for reading in lanes.results] == [8.0, 12.0, 12.0, 12.0, 12.0]
    assert (12.0,) * 4 in {reading.content for step in lanes.steps for reading in step.results}
    x = np.arange(12, dtype=np.float32).reshape(3, 4)[::-1, ::2]
    np.testing.assert_array_equal(replayed(trace(Example(PROGRAMS.squares, [x])))["x'"], 2 * x.ravel())


def test_the_first_infinity_is_found_deep_in_a_long_run():
    x = np.zeros(200_000)
    assert first_non_finite(Example(PROGRAMS.angles, [x])).derivative is None
    x[123_456] = 1
    found = first_non_finite(Example(PROGRAMS.angles, [x]))
    assert found.primal is None
    assert found.derivative.op.origin.span.line == 22
    assert found.derivative.results[0].content == math.inf
    assert found.before[-1].number == found.derivative.number - 1


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_an_infinity_that_is_thrown_away_is_not_blamed(mode):
    assert first_non_finite(Example(PROGRAMS.guarded, [np.array([0.1, 1.0])], mode)).derivative is None
    found = first_non_finite(Example(PROGRAMS.guarded, [np.array([0.5, 1.0])], mode))
    assert found.derivative.op.origin.span.line == 29


def test_tracing_prints_nothing(capsys):
    assert trace(Example(PROGRAMS.chatty, [3.0])).results[-1].content == 6.0
    assert capsys.readouterr().out == ""


def test_the_steps_have_a_frame_for_each_call_and_end_in_the_gradient():
    report = ez.explain(PROGRAMS.power, 2.0, 3, opt=0)
    for sweep in ("forward", "reverse"):
        assert max(len(step.frames) for step in report.steps if step.sweep == sweep) == 4
    last = report.steps[-1]
    assert (last.function, last.sweep, last.adjoints) == ("power", "reverse", {"x": 12.0})
    assert max(step.tape_bytes for step in report.steps) == report.tape.bytes > 0
