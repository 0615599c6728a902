"""The tape's formulas, against the bytes that a run measures."""

import numpy as np
import pytest

import enzbench as ez
from enzbench.inspection.explain.schedule import runs_of_loop
from enzbench.inspection.explain.tape import sum_of
from enzbench.plan.revolve import schedule
from tests.views.programs import UNTIMED, energy, orbit, power, squash

GRID = """
double f(double *x, long n, long m) {
  for (long t = 0; t < m; t++)
    for (long i = 1; i < n; i++)
      x[i] = x[i] * x[i - 1];
  return x[n - 1];
}"""


def evaluate(formula, **names):
    return eval(formula.replace("·", "*"), names)


def test_a_sum_over_an_unchanged_array_keeps_no_tape_or_says_why():
    tape = ez.explain(energy, np.ones(100), show=UNTIMED).tape
    assert all("cheaper" in slot.reason for slot in tape.slots)
    assert ez.explain(energy, np.ones(100), show=UNTIMED, tape="recompute").tape.bytes == 0


@pytest.mark.parametrize("policy", ["mincut", "all", "recompute"])
@pytest.mark.parametrize("n", [1, 1000])
def test_an_overwriting_loop_keeps_what_its_formula_says(policy, n):
    x = np.linspace(0, 1, n)
    tape = ez.explain(squash, x, 2.0, show=UNTIMED, tape=policy).tape
    assert tape.bytes == evaluate(tape.formula, x=x) >= 8 * n
    assert all(evaluate(slot.count, x=x) == n for slot in tape.slots)
    assert any("overwrite" in slot.reason for slot in tape.slots)


def test_nested_loops_multiply():
    tape = ez.explain(ez.compile(GRID, "c").f, np.ones(7), 7, 5, show=UNTIMED).tape
    assert tape.bytes == evaluate(tape.formula, n=7, m=5) >= 8 * 6 * 5


def test_recursion_counts_once_for_each_call():
    tape = ez.explain(power, 0.5, 6, show=UNTIMED).tape
    assert tape.bytes == evaluate(tape.formula, calls=lambda _: 6, power=None) > 0


def test_forward_mode_has_no_tape():
    report = ez.explain(squash, np.ones(5), 2.0, mode="forward", show=UNTIMED)
    assert (report.tape.slots, report.tape.bytes) == ((), 0)


def test_like_terms_are_collected():
    assert (
        sum_of(["8·n", "16·n", "n", "8", "8·(n - 1)", "8·n + 1", "4"]) == "25·n + 12 + 8·(n - 1) + (8·n + 1)"
    )


@pytest.mark.parametrize(
    ("iterations", "snapshots"), [(1, 1), (10, 1), (18, 3), (100, 7), (5, 50), (8192, 20)]
)
def test_the_trade_off_curve_agrees_with_the_schedule(iterations, snapshots):
    run = iterations + sum(action.end - action.start for action in schedule(iterations, snapshots))
    assert runs_of_loop(iterations, snapshots) == pytest.approx(run / iterations, rel=1e-3)


def test_a_checkpointed_loop_shows_its_schedule():
    report = ez.explain(orbit, 1.0, 200, checkpoint=5, show=UNTIMED)
    assert "at most 5 snapshots" in str(report)
    assert "For its 200 iterations" in str(report)
    assert "data:image/png" in report.to_html()
