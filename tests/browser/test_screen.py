"""The report on a 50-line simulation, in JupyterLab on a 1280×720 screen."""

import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.test_report import view

SOURCE = (Path(__file__).parent / "programs" / "reactor.txt").read_text()
CELL = f'%%enzyme --at "np.linspace(1, 2, 400) ** 2, 0.8, 3.0, 200" --show ir,activity,tape,profile\n{SOURCE}'
HEIGHTS = "rows => rows.map(row => row.getBoundingClientRect().height)"


@pytest.fixture
def small(lab):
    size = lab.page.viewport_size
    lab.page.set_viewport_size({"width": 1280, "height": 720})
    lab.page.evaluate("jupyterapp.shell.expandLeft()")
    yield lab
    lab.page.evaluate("jupyterapp.shell.collapseLeft()")
    lab.page.set_viewport_size(size)


def line(report, text):
    return report.locator(".ez-source > div", has_text=text)


def check_the_profile_names_the_heaviest_lines(report):
    """It is the first view, and opens on the line that takes most time."""
    profile, why = report.get_by_role("tabpanel", name="Profile"), report.locator(".ez-why")
    expect(why).to_contain_text("of the time")
    expect(profile.locator(".ez-lit .ez-largest").first).to_be_visible()
    expect(report.locator(".ez-advice")).to_contain_text("cuts the tape")
    report.evaluate("report => report.scrollIntoView({ block: 'center' })")
    report.get_by_role("button", name="Most tape").click()
    source, bars = report.locator(".ez-source > .ez-lit"), profile.locator(".ez-lit")
    expect(bars.locator(".ez-saved.ez-largest")).to_be_in_viewport(ratio=0.99)
    expect(why.locator(".ez-cost dt")).to_contain_text(["Tape"])
    expect(why.locator(".ez-cost")).to_contain_text("checkpoint=")
    assert bars.bounding_box()["y"] == pytest.approx(source.bounding_box()["y"], abs=1)


def check_all_is_on_one_screen(report):
    line(report, "np.exp").locator("samp").click()
    report.evaluate("report => report.scrollIntoView({ block: 'center' })")
    for title in report.get_by_role("tab").all_inner_texts():
        for part in (view(report, title), report.locator(".ez-source"), report.locator(".ez-why")):
            expect(part).to_be_in_viewport(ratio=0.99)


def check_ir_is_wide_and_unwrapped(report):
    for title in ("Primal IR", "Shadow IR"):
        listing = view(report, title).locator(".ez-code")
        assert listing.bounding_box()["width"] > 480
        assert max(listing.locator("> div:not(:has(cite))").evaluate_all(HEIGHTS)) < 22
    report.get_by_role("button", name="in place of the source").click()
    expect(report.get_by_role("tabpanel", name="Primal IR")).to_be_in_viewport()


def check_the_graph_is_legible_and_unfolds(report):
    graph = view(report, "Activity")
    line(report, "40.0 * burn").locator("samp").click()
    node = graph.locator(".ez-node.ez-lit", has_text="temp = temp + dt")
    expect(node).to_be_in_viewport(ratio=0.99)
    assert node.evaluate("node => node.getScreenCTM().a * parseFloat(getComputedStyle(node).fontSize)") >= 11
    assert "%" not in graph.locator("svg").text_content()
    node.locator(".ez-opener").click()
    expect(graph.locator("svg")).to_contain_text(re.compile(r"= .*40\.0"))


def check_variables_say_why(report):
    for text, name, verdict in [("fuel = fuel", "burn", "active"), ("dt = 0.2", "dt", "constant")]:
        line(report, text).locator("u", has_text=name).click()
        expect(report.locator(".ez-why h4")).to_contain_text(name)
        expect(report.locator(".ez-why h4 .ez-badge")).to_have_text(verdict)
    line(report, "temp[0]").locator("u", has_text="ambient").click()
    expect(report.locator(".ez-why")).to_contain_text(re.compile("ambient = 1.0.*no value of its own"))


def check_the_notebooks_keys_still_work(notebook, report):
    page = notebook.page
    line(report, "dt = 0.2").locator("samp").click()
    page.keyboard.press("ArrowDown")
    expect(report.locator(".ez-source > .ez-chosen")).to_contain_text("ambient = 1.0")
    expect(notebook.cell(1)).to_have_class(re.compile("jp-mod-active"))
    with page.expect_response(lambda response: response.request.method == "PUT" and ".ipynb" in response.url):
        page.keyboard.press("Control+s")
    assert nbformat.read(notebook.path, 4).cells[1].outputs
    page.keyboard.press("Shift+Enter")
    expect(notebook.cell(1).locator(".jp-InputPrompt")).not_to_have_text("[2]:")


def test_fifty_lines_are_readable_on_a_small_screen(small):
    notebook = small.run("%load_ext enzbench", CELL)
    report = notebook.output(1).locator(".ez-report")
    expect(report.get_by_role("tab").first).to_be_visible()
    check_the_profile_names_the_heaviest_lines(report)
    check_all_is_on_one_screen(report)
    check_ir_is_wide_and_unwrapped(report)
    check_the_graph_is_legible_and_unfolds(report)
    check_variables_say_why(report)
    check_the_notebooks_keys_still_work(notebook, report)
