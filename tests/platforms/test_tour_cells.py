"""The tour's cells, in a real kernel but without a browser, so that any system can run them."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

TOUR = Path(__file__).parents[2] / "notebooks" / "tour.ipynb"


def test_the_cells_of_the_tour_run(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(TOUR, 4)
    NotebookClient(notebook, timeout=None, startup_timeout=600, store_widget_state=False).execute(
        cwd=tmp_path
    )
    shown = str([cell.get("outputs") for cell in notebook.cells])
    for text in ("diffesquash", "1,600 bytes", "x double", "index 4 is out of bounds", "NaN"):
        assert text in shown
