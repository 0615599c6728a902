"""A report is shown before its measurements are made."""

import numpy as np
import pytest

import enzbench as ez
from enzbench.views import derivative

SHOW = "ir,tape,profile"


def energy(x):
    return np.sum(np.sin(x) ** 2)


def test_the_first_draft_waits_for_no_measurement_and_the_last_is_whole(monkeypatch):
    events, check = [], derivative.check
    monkeypatch.setattr(derivative, "check", lambda *a, **k: events.append("checking") or check(*a, **k))
    report = ez.explain(energy, np.ones(5), show=SHOW)
    report._fill_in(events.append)
    first, last = events[0], events[-1]
    assert events[1] == "checking" and events.count("checking") == 1
    assert "Still to come: check, memory advice, profile, stepper." in first["text/html"]
    assert "Shadow IR" in first["text/plain"] and "✓ checked" not in first["text/html"]
    assert last == report._repr_mimebundle_() and "✓ checked" in last["text/html"]


def test_an_interrupt_leaves_what_is_ready_and_the_report_can_still_be_finished(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    shown, report = [], ez.explain(energy, np.ones(5), show=SHOW)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(derivative, "profile_of", interrupt)
        report._fill_in(shown.append)
    left = shown[-1]["text/html"]
    assert "✓ checked" in left and "Stopped before these were measured: profile, stepper." in left
    assert "Profile" in str(report) and "Not measured" not in str(report)


def test_a_report_without_examples_is_shown_once():
    shown = []
    ez.explain(energy)._fill_in(shown.append)
    assert len(shown) == 1
