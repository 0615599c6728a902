from pathlib import Path

from playwright.sync_api import expect

from tests.browser.test_report import view

TOUR = Path(__file__).parents[2] / "notebooks" / "tour.ipynb"


def test_the_tour_runs_and_shows_every_view(lab):
    notebook = lab.open(TOUR)
    notebook.run_all()
    expect(notebook.panel.get_by_role("button", name="Pin")).to_be_visible()
    assert notebook.tracebacks() == []

    report = notebook.panel.locator(".jp-CodeCell .jp-Cell-outputArea").nth(1)
    for text in ("@diffesquash", "16·len(x)", "1,600 bytes"):
        expect(report).to_contain_text(text)
    expect(view(report, "Activity").locator("svg")).to_be_visible()
    expect(view(report, "Timing").get_by_alt_text("batched against scalar")).to_be_visible()
    for text in ("<4 x double>", "index 4 is out of bounds", "NaN"):
        expect(notebook.panel.locator(".jp-Cell-outputArea", has_text=text).first).to_be_attached()
