"""ez.timing. Nothing here depends on how fast the machine is."""

import numpy as np
import pytest

import enzbench as ez
from enzbench.inspection.timing import sweep as timing_sweep
from enzbench.inspection.timing.sweep import Sweep, race
from enzbench.views import timing as timing_view

PROGRAMS = ez.compile("""
import math

def overwrite(x, steps):
    assert x[0] == 2.0
    print("hello")
    for _ in range(steps):
        x[0] = math.sin(x[0] * x[1])
    return x[0]

def field(x):
    return x * x

def fill(out, x):
    out[0] = x * x

def halvings(x, floor):
    while x > floor:
        x = x / 2
    return x
""")
QUICK = {"widths": (1, 4), "seconds": 0.01}


def made_up(**changes):
    samples = {1: (8e-6, 16e-6, 8e-6), 2: (16e-6, 32e-6, 16e-6), 8: (1e-6, 2e-6, 2e-6)}
    details = {
        "function": "a$<b>$",
        "kind": "forward",
        "cpu": "Test CPU",
        "vector_bits": 256,
        "widths": (2, 8),
    }
    return timing_view.Timing(Sweep(samples=samples, **details | changes))


@pytest.mark.parametrize("kind", ["forward", "reverse"])
def test_every_repeat_starts_from_the_callers_arrays_and_leaves_them_alone(kind, capsys):
    x, told = np.array([2.0, 3.0]), []
    measured = ez.timing(PROGRAMS.overwrite, x, 5, kind=kind, progress=told.append, **QUICK)
    np.testing.assert_array_equal(x, [2.0, 3.0])
    assert list(measured.speedup) == [1, 4]
    assert measured.speedup[1] == 1
    assert 0 < measured.speedup[4] < np.inf
    assert told == sorted(told)
    assert told[-1] == pytest.approx(1)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("kind", ["forward", "reverse"])
@pytest.mark.parametrize(("name", "args"), [("field", [np.ones(5000)]), ("fill", [np.zeros(1), 2.0])])
def test_array_results_and_output_arguments_can_be_timed(kind, name, args):
    assert list(ez.timing(getattr(PROGRAMS, name), *args, kind=kind, widths=[2], seconds=0.01).speedup) == [2]


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"widths": 8}, "in a tuple"),
        ({"widths": ()}, "in a tuple"),
        ({"widths": (1, 500)}, "from 1 to 64"),
        ({"kind": "sideways"}, "forward, reverse, batch"),
        ({"seconds": 0}, "above 0"),
        ({"tapes": "all"}, "did you mean `tape`"),
    ],
)
def test_bad_choices_are_refused(choices, expected):
    with pytest.raises(ez.SignatureError, match=expected):
        ez.timing(PROGRAMS.field, 1.0, **choices)


def test_a_batch_reports_the_lanes_that_divergence_leaves_idle():
    def utilisation(xs):
        return ez.timing(PROGRAMS.halvings, xs, 1.0, kind="batch", in_axes=(0, None), **QUICK).utilisation

    assert utilisation(np.full(8, 2.0**200)) == {1: 1, 4: 1}
    assert utilisation(np.array([2.0**200, 0.5, 0.5, 0.5] * 2)) == {1: 1, 4: pytest.approx(0.25, abs=0.03)}


def test_an_error_in_the_example_is_raised():
    with pytest.raises(AssertionError):
        ez.timing(PROGRAMS.overwrite, np.ones(2), 1, **QUICK)


def test_speedups_are_medians_of_ratios_within_rounds_and_show_a_slowdown():
    measured = made_up()
    assert measured.speedup == {2: 0.5, 8: 8.0}
    assert "0.50×" in str(measured)
    assert "Test CPU, 256-bit vectors (4 doubles)" in str(measured)


def test_the_plot_draws_the_measurements_with_bars_and_the_ideal_line():
    times, speedups = made_up().plot().axes
    assert list(times.containers[0][0].get_ydata()) == [16e-6, 2e-6]
    points, _, (bars,) = speedups.containers[0]
    assert list(points.get_ydata()) == [0.5, 8.0]
    assert bars.get_segments()[1].tolist() == [[8, 6.0], [8, 8.0]]
    assert [list(line.get_ydata()) for line in speedups.lines if line.get_label() == "ideal"] == [[2, 8]]
    *_, lanes = made_up(kind="batch", utilisation={2: 0.9, 8: 0.6}).plot().axes
    assert list(lanes.lines[0].get_ydata()) == [0.9, 0.6]


def test_a_name_stays_text():
    assert "a$&lt;b&gt;$" in made_up().plot()._repr_svg_()
    assert "<b>" not in made_up().to_html()


def test_the_race_keeps_to_its_time_and_takes_the_loops_in_turn(monkeypatch):
    clock, order = [0.0], []
    monkeypatch.setattr(timing_sweep.time, "perf_counter", lambda: clock[0])

    def loop(width, seconds):
        def run(repeats):
            # Another process takes the core during the first calls, and now and then later.
            taken = repeats * seconds + 2e-5 + 0.01 * (len(order) % 7 == 0)
            clock[0] += taken
            order.append(width)
            return taken

        return run

    samples = race({1: loop(1, 1e-8), 4: loop(4, 2e-3)}, 2.0, lambda done: None)
    assert 2.0 <= clock[0] < 2.2
    assert sorted(order[-6:]) == [1, 1, 1, 4, 4, 4]
    assert len(samples[1]) == len(samples[4]) >= 10
    assert [np.median(samples[1]), np.median(samples[4])] == pytest.approx([1e-8, 2e-3], rel=0.1)


def test_shadows_beyond_the_memory_limit_are_refused_before_they_are_made():
    with pytest.raises(ez.SignatureError, match="smaller examples"):
        ez.timing(PROGRAMS.field, np.broadcast_to(1.0, 10**10))


def test_a_long_run_shows_a_progress_bar(monkeypatch, capsys):
    ez.timing(PROGRAMS.field, 1.0, **QUICK)
    assert "Timing" not in "".join(capsys.readouterr())
    monkeypatch.setattr(timing_view, "PATIENCE", 0)
    ez.timing(PROGRAMS.field, 1.0, **QUICK)
    assert "Timing" in "".join(capsys.readouterr())


def test_mode_and_width_are_what_is_measured():
    measured = ez.timing(PROGRAMS.field, np.ones(3), mode="reverse", width=3, seconds=0.01)
    assert list(measured.speedup) == [3]
    assert "in reverse mode" in repr(measured)


@pytest.mark.parametrize(
    "keywords",
    [
        {"mode": "batch"},
        {"mode": "reverse", "kind": "forward"},
        {"width": 2, "widths": (4,)},
        {"examples": ()},
        {"constants": (0,)},
        {"in_axes": 0},
        {"kind": "batch", "argnums": 0},
    ],
    ids=str,
)
def test_a_wrong_keyword_is_a_signature_error(keywords):
    with pytest.raises(ez.SignatureError):
        ez.timing(PROGRAMS.field, np.ones(3), **keywords)


def test_threads_are_timed_for_the_gradient_and_the_primal():
    def squares(x):
        total = 0.0
        for i in ez.prange(len(x)):
            x[i] *= 2
            total += x[i] ** 2
        return total

    x = np.ones(8)
    measured = ez.timing(squares, x, kind="threads", threads=3, seconds=0.01)
    assert list(measured.speedup) == list(measured.primal_seconds) == [1, 2, 3]
    assert measured.speedup[1] == measured.primal_speedup[1] == 1
    assert [text.get_text() for text in measured.plot().legends[0].texts] == ["ideal", "gradient", "primal"]
    assert "squares: gradient and primal on threads" in str(measured)
    assert (x == 1).all()
    with pytest.raises(ez.SignatureError, match="`widths` is not for this kind"):
        ez.timing(squares, x, kind="threads", widths=(1, 2))
