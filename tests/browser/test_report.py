"""The report in a browser: in JupyterLab, reopened, exported and untrusted."""

import math
import re

import nbformat
import numpy as np
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import enzbench as ez
from tests.views.programs import KERNELS, UNTIMED, squash

CELL = """%%enzyme --at "np.array([0.5, 1.0, 2.0]), 0.7" --show ir,activity,tape
import math
def squash(x, rate):
    s = 0.0
    for i in range(len(x)):
        x[i] = math.sin(x[i] * rate)
        s += x[i] * x[i]
    return s"""
SCALAR = """%%enzyme
def cube(x):
    return x * x * x"""


def view(report, title):
    report.get_by_role("tab", name=title, exact=True).click()
    return report.get_by_role("tabpanel", name=title, exact=True)


def select_source_line(report):
    report.locator(".ez-source > div", has_text="math.sin").locator("samp").click()
    for title in ("Primal IR", "Shadow IR", "Readable derivative", "Activity", "Tape"):
        expect(view(report, title).locator(".ez-lit").first).to_be_attached()
    expect(report.locator(".ez-source > .ez-lit")).to_have_count(1)


def test_selection_why_and_stepper_then_reopened(lab):
    notebook = lab.run("%load_ext enzbench\nimport numpy as np", CELL, SCALAR)
    report, other = (notebook.output(cell).locator(".ez-report") for cell in (1, 2))
    why = report.locator(".ez-why")
    expect(other.locator(".ez-why")).to_be_visible()

    select_source_line(report)
    expect(other.locator(".ez-lit")).to_have_count(0)

    view(report, "Primal IR").locator("div", has_text="@llvm.sin").click()
    from_input, to_output = why.locator("dd:has(button)").nth(0), why.locator("dd:has(button)").nth(1)
    expect(from_input).to_have_text(re.compile(r"^(x\[ \]|rate) → .*sin\(.*rate.*\)$"))
    expect(to_output).to_have_text(re.compile(r"^sin\(.*rate.*\) → .* s$"))
    expect(why.locator(".ez-maths").first).to_contain_text("cos")
    expect(report.locator(".ez-source > .ez-lit")).to_contain_text("math.sin")

    view(report, "Activity").get_by_role("combobox").select_option(index=1)
    report.locator(".ez-node", has_text="counter").dispatch_event("click")
    expect(why).to_contain_text("is an integer")

    view(report, "Tape").locator(".ez-slot", has_text="overwrite").click()
    for label in ("Needed by", "Overwritten by", "Otherwise"):
        expect(why).to_contain_text(label)
    expect(view(report, "Primal IR").locator(".ez-lit", has_text="store")).to_have_count(1)

    stepper = view(report, "Stepper")
    tape = stepper.locator(".ez-tape-bytes")
    expect(tape).to_contain_text("Tape: 0 of")
    stepper.get_by_role("button", name="Play").click()
    expect(stepper).not_to_contain_text("Step 1 of")
    stepper.get_by_role("button", name="Play").click()
    stepper.get_by_role("button", name="reverse sweep").click()
    expect(tape).not_to_contain_text("Tape: 0 of")
    expect(report.locator(".ez-now").first).to_be_attached()
    lab.page.keyboard.press("End")
    lab.page.keyboard.press("ArrowLeft")  # The last real step: what is shown here was replayed from writes.
    expect(tape).to_contain_text("Tape: 0 of")
    by_x, by_rate = ez.grad(squash, (0, 1))(np.array([0.5, 1.0, 2.0]), 0.7)
    expect(stepper.locator("""[data-array="x'"] td""")).to_have_text([f"{each:.6g}" for each in by_x])
    lab.page.keyboard.press("ArrowRight")
    expect(stepper.locator(".ez-step")).to_contain_text(f"{by_rate:.6g}")

    light = why.evaluate("element => getComputedStyle(element).backgroundColor")
    notebook.set_theme("dark")
    expect(why).not_to_have_css("background-color", light)
    notebook.set_theme("light")

    notebook.save()
    lab.close_all()
    select_source_line(lab.open(notebook.path).output(1).locator(".ez-report"))


def saved(report):
    cell = nbformat.v4.new_code_cell("report", execution_count=1)
    cell.outputs = [nbformat.v4.new_output("display_data", report._repr_mimebundle_())]
    notebook = nbformat.v4.new_notebook(cells=[cell])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return notebook


def test_untrusted_output_is_readable(lab):
    path = lab.folder / "untrusted.ipynb"
    nbformat.write(saved(ez.explain(squash, np.ones(30), 0.7)), path)
    output = lab.open(path).output(0)
    for text in ("math.sin(x[i] * rate)", "d_x[i]", "Measured:", "run the cell again", "Trust Notebook"):
        expect(output.get_by_text(text).first).to_be_visible()
    expect(output.locator("script, style, [role=tab]")).to_have_count(0)
    assert "use strict" not in output.inner_text()
    assert "Click a line" not in output.inner_text()
    for picture in ("Activity graph", "Speed-up"):
        image = output.get_by_alt_text(picture).first
        expect(image).to_be_visible()
        assert image.evaluate("async image => { await image.decode(); return image.naturalWidth; }") > 100


@pytest.fixture
def page(browser):
    """A page with no network. The test fails if a script throws."""
    page = browser.new_page(offline=True, viewport={"width": 900, "height": 1400})
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert errors == []


def test_an_export_is_interactive_offline(page):
    exporter = HTMLExporter(require_js_url="", mathjax_url="", mermaid_js_url="")
    page.set_content(exporter.from_notebook_node(saved(ez.explain(squash, show=UNTIMED)))[0])
    select_source_line(page.locator(".ez-report"))
    expect(page.get_by_text("plain copy")).to_have_count(0)


def test_a_sanitised_export_shows_no_markup(page):
    exporter = HTMLExporter(require_js_url="", mathjax_url="", mermaid_js_url="", sanitize_html=True)
    page.set_content(exporter.from_notebook_node(saved(ez.explain(squash, show=UNTIMED)))[0])
    shown = page.locator("body").inner_text()
    assert "x[i] = math.sin(x[i] * rate)" in shown
    assert not re.search(r"</?[a-z]+[ >]|base64|[;{] ?display:", shown)


def test_a_large_graph_unfolds_pans_and_zooms_by_keyboard_too(page):
    gmm = ez.compile((KERNELS / "gmm.c").read_text(), "c").f
    page.set_content(ez.explain(gmm, argnums=0).to_html())
    assert page.evaluate("document.documentElement.scrollWidth") <= 900
    failure = view(page, "Primal IR").locator(".ez-check", has_text="unreachable").first
    expect(failure).to_be_hidden()
    page.get_by_role("button", name="Show run-time checks").click()
    expect(failure).to_be_visible()

    graph = view(page, "Activity")
    svg, part = graph.locator("svg"), graph.get_by_role("combobox")

    def frame():
        return [float(number) for number in svg.get_attribute("viewBox").split(",")]

    graph.get_by_role("button", name="Fit").click()
    width = frame()[2]
    graph.get_by_role("button", name="Zoom in").click()
    assert frame()[2] < width
    left, box = frame()[0], svg.bounding_box()
    page.mouse.move(box["x"] + 50, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 120, box["y"] + 50, steps=3)
    page.mouse.up()
    assert frame()[0] < left

    graph.get_by_role("button", name="Fit").click()
    graph.locator(".ez-opener").first.click()
    expect(part).not_to_have_value("0")
    graph.get_by_role("group").focus()
    page.keyboard.press("Backspace")
    expect(part).to_have_value("0")
    page.keyboard.press("ArrowDown")
    expect(graph.locator(".ez-chosen")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.locator(".ez-lit")).to_have_count(0)

    expect(view(page, "Control flow").locator(".ez-node.ez-reverse").first).to_be_attached()
    expect(view(page, "Minimum cut").locator(".ez-node").first).to_be_attached()


def test_a_cut_run_still_ends_on_the_gradient(page):
    x = np.linspace(0, 1, 1000)
    page.set_content(ez.explain(squash, x, 1.0, show=UNTIMED).to_html())
    stepper = view(page, "Stepper")
    expect(stepper).to_contain_text("It is cut to")
    stepper.get_by_role("slider").press("End")
    page.keyboard.press("ArrowLeft")
    cells = stepper.locator("""[data-array="x'"] td""")
    expect(cells.nth(1)).to_have_text(f"{math.sin(2 * x[1]):.6g}")
    expect(cells.last).to_have_text(f"{math.sin(2):.6g}")


TREE = """%%enzyme --at "{'w': np.array([0.5, 1.0]), 'k': 2.0}" --show ir,activity,tape
class Ball:
    def __init__(self, x):
        self.x = x
    def step(self, k):
        self.x = np.sin(k * self.x)
def roll(params):
    ball = Ball(params["w"][0])
    for _ in range(len(params["w"])):
        ball.step(params['k'])
    return ball.x"""


def test_an_entry_and_an_attribute_can_be_asked_about(lab):
    report = lab.run("%load_ext enzbench\nimport numpy as np", TREE).output(1).locator(".ez-report")
    for line, word, name in [("ball.step", "params", 'params["k"]'), ("np.sin", "self.x", "self.x")]:
        report.locator(".ez-source > div", has_text=line).locator("u", has_text=word).first.click()
        expect(report.locator(".ez-why")).to_contain_text(name)
