"""A report fills in while it is being read."""

import nbformat
from playwright.sync_api import expect

from tests.browser.test_report import view

# The timing plot waits until the test makes this file.
SETUP = """%load_ext enzbench
import os, time
from enzbench.views import derivative
def held(*args, timing=derivative.timing, **choices):
    while not os.path.exists("go"):
        time.sleep(0.02)
    os.remove("go")
    return timing(*args, **choices)
derivative.timing = held"""
CELL = '%%enzyme --at "0.5"\ndef f(x):\n    return x * x * x'


def test_it_fills_in_around_the_reader_and_can_be_interrupted(lab):
    notebook = lab.new(SETUP, CELL, CELL)
    lab.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells'); }")
    first, second = (notebook.output(index).locator(".ez-report") for index in (1, 2))
    expect(first.get_by_role("status")).to_contain_text("Still to come: timing.")
    view(first, "Shadow IR")
    (lab.folder / "go").touch()
    expect(first.get_by_role("tab", name="Timing")).to_be_visible()
    expect(first.get_by_role("tabpanel", name="Shadow IR")).to_be_visible()
    expect(first.get_by_role("status")).to_have_count(0)

    expect(second.get_by_role("status")).to_contain_text("Still to come: timing.")
    notebook.command("notebook:interrupt-kernel")
    expect(second.get_by_role("status")).to_contain_text("Stopped before these were measured: timing.")
    expect(second).to_contain_text("checked")

    notebook.save()
    (saved,) = nbformat.read(notebook.path, 4).cells[1].outputs
    assert "Timing" in saved.data["text/plain"] and "Not measured" not in saved.data["text/plain"]
