"""A teacher's steps from docs/teaching.md, with the real nbgrader.

The first lesson is always marked, and every lesson if ENZBENCH_THOROUGH is set.
"""

import os
import shutil
import subprocess
import sys
import sysconfig

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from nbgrader.api import Gradebook

from tests.course.course import COURSE, LESSONS, THOROUGH, exercises


class Course:
    def __init__(self, root, source):
        self.root, self.name = root, f"{source.stem}.ipynb"
        self.solutions = {each.answer.label: each.answer.source for each in exercises(source)}
        (root / "source" / "work").mkdir(parents=True)
        shutil.copy(COURSE / "solutions" / self.name, root / "source" / "work")
        shutil.copy(COURSE / "solutions" / "nbgrader_config.py", root)
        self.nbgrader("generate_assignment", "work")
        self.released = root / "release" / "work" / self.name
        assert sources(self.released) == sources(COURSE / self.name)

    def nbgrader(self, *words):
        # nbgrader runs `alembic`, which is not on the path unless the environment has been activated.
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        environment = os.environ | {"PATH": path, "IPYTHONDIR": str(self.root / "ipython")}
        subprocess.run([sys.executable, "-m", "nbgrader", *words], cwd=self.root, env=environment, check=True)

    def submit(self, student, changed, before=None, copy_of=None):
        """`changed` has the text of cells by their ids, and `before` that of new cells."""
        notebook, cells = nbformat.read(copy_of or self.released, 4), []
        for cell in notebook.cells:
            cell.source = changed.get(cell.id, cell.source)
            cells += [*map(new_code_cell, (before or {}).get(cell.id, ())), cell]
        notebook.cells = cells
        folder = self.root / "submitted" / student / "work"
        folder.mkdir(parents=True)
        nbformat.write(notebook, folder / self.name)

    def marks(self, *options):
        self.nbgrader("autograde", "work", *options)
        with Gradebook(f"sqlite:///{self.root / 'gradebook.db'}") as book:
            return {
                each.student_id: [
                    {grade.name: grade.score for grade in each.notebooks[0].grades}[f"check-{name}"]
                    for name in self.solutions
                ]
                for each in book.assignment_submissions("work")
            }


def sources(path):
    return {cell.id: cell.source for cell in nbformat.read(path, 4).cells}


@pytest.mark.skipif(not THOROUGH, reason="it takes minutes; set ENZBENCH_THOROUGH")
@pytest.mark.parametrize("source", LESSONS, ids=lambda path: path.stem)
def test_right_answers_get_every_mark_and_others_none(source, tmp_path):
    course = Course(tmp_path, source)
    course.submit("right", course.solutions)
    course.submit("blank", {})
    course.submit("wrong", {each.answer.label: each.wrong[0].source for each in exercises(source)})
    count = len(course.solutions)
    assert course.marks() == {"right": [1] * count, "blank": [0] * count, "wrong": [0] * count}


def test_accidents_cost_nothing_and_tricks_earn_nothing(tmp_path):
    course = Course(tmp_path, LESSONS[0])
    friends = {"your-seed": 'set_seed("a friend")'}  # That asks for mystery(3.0, 4).
    course.submit(
        "unlucky",
        course.solutions | friends | {"evaluate": "returned = 121", "phis": "with_phi = set(mine)"},
        before={"evaluate": ["import os\nos._exit(1)"], "phis": ["mine = 'iqv'", "set = 3"]},
    )
    course.submit("blank", {})
    assert course.marks() == {"unlucky": [1, 1, 1], "blank": [0, 0, 0]}

    # From Binder. The seed `crafty` asks for mystery(4.0, 4). The last check would not show its value.
    forged = "with_phi = set()\ndef spring(q):\n    return q\n# Given cell 99."
    course.submit(
        "crafty",
        friends | {"evaluate": "returned = 341", "phis": forged, "check-write-ir": "1"},
        before={"write-ir": ["get_ipython().ast_node_interactivity = 'none'"]},
        copy_of=COURSE / course.name,
    )
    assert course.marks("--Marking.seed_by_student=True")["crafty"] == [1, 0, 0]
