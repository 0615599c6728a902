"""The profile, on programs whose costs differ so widely that a loaded machine cannot blur them."""

import math
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import enzbench as ez
from enzbench.backend.bridge import timers
from enzbench.inspection.profile import sampling

SOURCE = """import numpy as np
def wobble(x):
    return np.arctan(np.sin(np.arctan(x)))
def f(u):
    slow = u[0]
    for i in range(200_000):
        slow = wobble(slow) + 0.5
    for _ in range(100):
        u = u - 0.001 * u * u
    return slow + np.sum(u)
def terms(x):
    s = 0.0
    for i in range(len(x)):
        s += np.exp(np.sin(x[i]))
    return s
def chain(x):
    s = 1.0
    for i in range(len(x)):
        s = s * np.exp(np.sin(x[i]) / 1e6) + np.tanh(x[i])
    return s
def smooth(x):
    for i in range(1, len(x)):
        x[i] = x[i] * x[i - 1]
    return x[-1]
def scaled(x):
    return np.sin(x) * x
def rows(x):
    x[0, 0] += 1
    for t in range(1, len(x)):
        for i in range(x.shape[1]):
            x[t, i] = x[t, i] * x[t - 1, i]
    return x[-1, 0]
"""
U = np.linspace(0, 1, 4000)


@pytest.fixture(scope="module")
def programs():
    return ez.compile(SOURCE)


@pytest.fixture(scope="module")
def report(programs):
    return ez.explain(programs.f, U, show="profile")


def by_line(report):
    return {row.line: row for row in report.profile}


def test_it_finds_the_slow_line_and_the_large_one(report):
    slow, large = report.profile.heaviest
    assert (slow.function, slow.line, large.function, large.line) == ("wobble", 3, "f", 9)
    assert slow.forward_seconds > 0.3 * sum(row.seconds for row in report.profile)
    assert 0 < slow.reverse_seconds < slow.forward_seconds
    assert sum(row.tape_bytes for row in report.profile) == report.tape.bytes
    assert "Profile" in str(report) and slow.reasons[0] in str(report)


def test_the_lines_add_up_to_a_call(programs, report):
    both = ez.value_and_grad(programs.f, fuse=False)
    both(U)
    started = time.thread_time()
    for _ in range(5):
        both(U)
    assert 1 / 3 < 5 * sum(row.seconds for row in report.profile) / (time.thread_time() - started) < 3


def test_a_line_says_why_it_is_heavy(report):
    slow, large = (" ".join(row.reasons + row.advice) for row in report.profile.heaviest)
    for words in ("in `atan`", "200,000 times", "did not vectorise", "waits for", "`ez.batch`"):
        assert words in slow
    for words in ("400,000 times", "LLVM vectorised", "shadow `u'` takes 3.2 MB", "`checkpoint="):
        assert words in large


@pytest.mark.parametrize("options", [{"mode": "forward"}, {"fuse": True}])
def test_a_derivative_without_a_tape_has_times(programs, options):
    row = by_line(ez.explain(programs.terms, U, show=(), **options))[14]
    assert row.tape_bytes == 0 and row.forward_seconds > 0
    assert (row.reverse_seconds > 0) == ("fuse" in options)


def test_both_halves_of_split_mode_are_sampled(programs):
    row = by_line(ez.explain(programs.scaled, np.linspace(0, 1, 200_000), show=()))[26]
    assert row.forward_seconds > 0 and row.reverse_seconds > 0


def test_time_in_the_c_library_belongs_to_its_caller():
    source = """#include <string.h>
    double f(double *x, char *text, long n) {
      memset(text, 'a', n - 1);
      return x[0] * x[0];
    }"""
    report = ez.explain(ez.compile(source, "c").f, np.ones(1), np.zeros(10**5, np.int8), 10**5, show=())
    assert report.profile.heaviest[0].line == 3


def test_time_in_our_own_mathematics_belongs_to_its_caller():
    source = """#include <math.h>
    double f(double s) {
      for (long i = 0; i < 100000; i++)
        s = tanh(exp(s)) + log(s + 2);
      return s;
    }"""
    profile = ez.explain(ez.compile(source, "c").f, 0.5, show=()).profile
    slow = max(profile, key=lambda row: row.seconds)
    assert slow.line == 4 and slow.seconds > 0.7 * sum(row.seconds for row in profile)


def test_sampling_leaves_nothing_behind_and_works_in_any_thread(programs):
    def state():
        listed = Path("/proc/self/timers")
        handlers = list(map(signal.getsignal, signal.valid_signals()))
        return (
            handlers,
            threading.active_count(),
            sys.platform == "linux" and listed.exists() and listed.read_text(),
        )

    before = state()
    reports = [ez.explain(programs.terms, U, show=()) for _ in range(2)]
    stop, spinner = threading.Event(), ez.grad(programs.terms)

    def spin():
        while not stop.is_set():
            spinner(U)

    with ThreadPoolExecutor(3) as pool:
        spinning = pool.submit(spin)
        try:
            profiles = list(pool.map(lambda report: report.profile, reports))
        finally:
            stop.set()
        spinning.result()
    assert [profile.heaviest[0].line for profile in profiles] == [14, 14]
    assert state() == before


@pytest.mark.parametrize("cause", ["system", "slow"])
def test_it_says_when_it_cannot_sample(programs, monkeypatch, cause):
    def refuse(_):
        raise OSError("no timer")

    monkeypatch.setattr(*{"system": (timers, "ticking", refuse), "slow": (sampling, "LONGEST_RUN", 0)}[cause])
    profile = ez.explain(programs.terms, U, show=()).profile
    assert profile.note.startswith("There are no times") and profile.samples == 0
    assert [(row.line, row.tape_bytes, math.isnan(row.seconds)) for row in profile] == [(14, U.nbytes, True)]


def test_without_examples_there_is_none(programs):
    assert ez.explain(programs.terms).profile is None


@pytest.mark.parametrize(
    ("name", "given", "advised"),
    [
        ("terms", {}, {"fuse": True}),
        ("terms", {"tape": "all"}, {"tape": "mincut"}),
        ("chain", {}, {"tape": "recompute"}),
        ("chain", {"tape": "recompute"}, {"checkpoint": 20}),
    ],
)
def test_the_summary_names_an_option_that_does_cut_the_tape(programs, name, given, advised):
    f, x = getattr(programs, name), np.linspace(0, 1, 20_000)
    report = ez.explain(f, x, show="profile", **given)
    ((option, value),) = advised.items()
    assert f"`{option}={value!r}`".replace("'", '"') in str(report).partition("\n\n")[0]
    assert ez.explain(f, x, show=(), **given | advised).tape.bytes < 0.8 * report.tape.bytes


def test_snapshots_larger_than_the_tape_are_not_advised(programs):
    assert "checkpoint" not in str(ez.explain(programs.smooth, np.ones(20_000), show="profile"))


def test_a_trial_that_would_take_minutes_is_given_up(programs):
    """Each of its 250,000 iterations would restore a snapshot of 4 MB."""
    assert "checkpoint" not in str(ez.explain(programs.rows, np.ones((250_000, 2)), show="profile"))
