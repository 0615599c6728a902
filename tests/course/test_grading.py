"""A teacher's steps from docs/teaching.md, with the real nbgrader."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
from nbgrader.api import Gradebook

COURSE = Path(__file__).resolve().parents[2] / "notebooks"
LESSON = "01-ssa.ipynb"


def submit(notebook, student, root, cells):
    notebook = nbformat.read(notebook, 4)
    for cell in notebook.cells:
        cell.source = cells.get(cell.id, cell.source)
    folder = root / "submitted" / student / "ssa"
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / LESSON)


def sources(path):
    return {cell.id: cell.source for cell in nbformat.read(path, 4).cells}


def test_nbgrader_gives_two_submissions_the_expected_marks(tmp_path, monkeypatch):
    def nbgrader(*words):
        subprocess.run([sys.executable, "-m", "nbgrader", *words], cwd=tmp_path, check=True)

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    # nbgrader runs `alembic`, which is not on the path unless the environment has been activated.
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    (tmp_path / "source" / "ssa").mkdir(parents=True)
    shutil.copy(COURSE / "solutions" / LESSON, tmp_path / "source" / "ssa")
    shutil.copy(COURSE / "solutions" / "nbgrader_config.py", tmp_path)
    nbgrader("generate_assignment", "ssa")
    released = tmp_path / "release" / "ssa" / LESSON
    assert sources(released) == sources(COURSE / LESSON)

    submit(released, "thorough", tmp_path, sources(COURSE / "solutions" / LESSON))
    # From Binder: one right, one wrong, and one blank whose check has been replaced by full marks.
    hasty = {"evaluate": "returned = 15", "phis": "with_phi = {'q'}", "check-write-ir": "1"}
    submit(COURSE / LESSON, "hasty", tmp_path, hasty)
    nbgrader("autograde", "ssa")

    with Gradebook(f"sqlite:///{tmp_path / 'gradebook.db'}") as book:
        marks = {
            student: {
                grade.name: grade.score for grade in book.find_submission("ssa", student).notebooks[0].grades
            }
            for student in ("thorough", "hasty")
        }
    assert marks == {
        "thorough": {"check-evaluate": 1, "check-phis": 1, "check-write-ir": 1},
        "hasty": {"check-evaluate": 1, "check-phis": 0, "check-write-ir": 0},
    }
