"""Every control of ez.explore, and tab completion, in real JupyterLab."""

import re

from playwright.sync_api import expect

CELL = """%%enzyme --show none
import math
import numpy as np
def cube(x):
    return x * x * x
def energy(x, k):
    s = 0.0
    for i in range(len(x)):
        s += k * x[i] * x[i]
    return s"""
EXPLORE = "import enzbench as ez\nez.explore(energy, np.array([1.0, 2.0, 3.0]), 21.5)"


class Explorer:
    def __init__(self, lab):
        self.notebook = lab.run("%load_ext enzbench", CELL, EXPLORE)
        self.root = self.notebook.output(2).locator(".ezx")
        self.report = self.root.locator(".widget-output")
        self.code = self.root.locator(".ezx-code")
        self.error = self.root.locator(".ezx-error")
        self.comparison = self.root.locator(".ezx-comparison")

    def choose(self, label, value):
        self.root.locator(".widget-dropdown", has_text=label).locator("select").select_option(label=value)

    def press(self, name):
        self.root.locator(".jupyter-button").get_by_text(name, exact=True).click()

    def tick(self, name):
        self.root.locator(".widget-checkbox", has_text=name).locator("input").click()

    def type_examples(self, text):
        field = self.root.locator(".widget-text input")
        field.fill(text)
        field.press("Enter")


def test_each_control_recompiles_and_errors_stay_in_place(lab):
    explorer = Explorer(lab)
    expect(explorer.report).to_contain_text("diffeenergy")
    expect(explorer.report).to_contain_text("129")  # 2 k x[2]

    explorer.type_examples("np.array([1.0, 2.0, 7.0]), 21.5")
    expect(explorer.report).to_contain_text("1161")  # k (1 + 4 + 49)
    explorer.type_examples("<b>oops")
    expect(explorer.error).to_contain_text("<b>oops")
    explorer.type_examples("np.array([1.0, 2.0, 9.0]), 21.5")
    expect(explorer.report).to_contain_text("387")
    expect(explorer.error).to_have_count(0)

    # The report's own script runs inside the widget.
    explorer.report.locator(".ez-source u", has_text=re.compile("^k$")).last.click()
    expect(explorer.report.locator(".ez-why")).to_contain_text("From an input")
    explorer.report.get_by_role("tab", name="Shadow IR").click()

    explorer.choose("Mode", "forward")
    expect(explorer.report.get_by_role("tabpanel", name="Shadow IR")).to_contain_text("fwddiffeenergy")
    expect(explorer.report.locator(".ez-source u.ez-lit").first).to_have_text("k")
    expect(explorer.report.locator(".ez-why")).to_contain_text("From an input")
    explorer.choose("Width", "4")
    expect(explorer.report).to_contain_text("<4 x double>")
    expect(explorer.report).to_contain_text("k'")
    explorer.tick("k")
    expect(explorer.report).not_to_contain_text("k'")
    explorer.tick("x")
    expect(explorer.error).to_contain_text("no argument is active")
    explorer.choose("Function", "cube")
    expect(explorer.report).to_contain_text("cube")
    expect(explorer.error).to_have_count(0)

    explorer.notebook.cell(1).locator(".cm-content").fill("def cube(x):\n    return 1234.5 * x")
    explorer.notebook.command("notebook:run-cell")
    expect(explorer.report).to_contain_text("1234.5")

    note = explorer.notebook.output(2).get_by_text("needs a running kernel. If")
    expect(note).to_be_hidden()
    explorer.notebook.save()
    lab.page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.shutdown(); }")
    expect(note).to_be_visible()


def test_stages_pin_and_timing(lab):
    explorer = Explorer(lab)
    explorer.press("front end")
    expect(explorer.code).to_contain_text("define double @energy")
    expect(explorer.report).to_be_hidden()
    explorer.press("differentiated")
    expect(explorer.code.locator("ins", has_text="define")).to_contain_text("diffeenergy")

    explorer.press("Pin")
    expect(explorer.root).to_contain_text("against the pinned one: no change")
    explorer.choose("Tape", "all")
    expect(explorer.comparison.locator("tr").last.locator("b").first).to_have_text("all")
    expect(explorer.code.locator("ins", has_text="tape").first).to_be_visible()
    explorer.choose("Opt", "0")
    expect(explorer.comparison.locator("tr").last.locator("b").first).to_have_text("0")
    expect(explorer.comparison).to_contain_text(re.compile(r"\d [nµm]?s ×"))
    explorer.press("Unpin")
    expect(explorer.comparison).to_have_count(0)

    explorer.press("assembly")
    expect(explorer.code).to_contain_text("ret")
    expect(explorer.code.locator("ins")).to_have_count(0)
    explorer.press("Time")
    expect(explorer.root.locator(".widget-hprogress")).to_be_visible()
    expect(explorer.root.get_by_alt_text("energy in reverse mode: batched against scalar")).to_be_visible()
    expect(explorer.root.locator(".widget-hprogress")).to_be_hidden()


def test_tab_completes_an_option_and_its_value(lab):
    notebook = lab.run("%load_ext enzbench", "")
    editor = notebook.cell(1).locator(".cm-content")
    editor.click()
    for typed, completed in [("%%enzyme --mo", "%%enzyme --mode"), (" fo", "%%enzyme --mode forward")]:
        lab.page.keyboard.type(typed)
        lab.page.keyboard.press("Tab")
        lab.page.locator(".jp-Completer-item", has_text=completed.split()[-1]).click()
        expect(editor).to_have_text(completed)
