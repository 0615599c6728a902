"""Runs a submission for nbgrader, so that an accident in one cell costs no mark for another.

The notebook is run from top to bottom, as its student ran it. An exercise that fails there is tried again
in a kernel of its own, with nothing but the teacher's cells, its answer, and the cells that the answer uses.
"""

import builtins
import os
import re
from copy import deepcopy
from typing import Any
from unittest.mock import patch

import nbformat
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbgrader import utils
from nbgrader.converters import Autograde
from nbgrader.preprocessors import Execute, NbGraderPreprocessor
from traitlets import Bool

from enzbench.course import seeds
from enzbench.course.authoring import SEED_CELL
from enzbench.course.keeping import MARK
from enzbench.course.names import bound, read

_NO_VERDICT = {"output_type": "error", "ename": "NoVerdict", "evalue": "", "traceback": ["No verdict."]}


class Marking(NbGraderPreprocessor):  # type: ignore[misc]
    """Takes the place of nbgrader's `Execute`, whose settings it follows."""

    seed_by_student = Bool(False, help="Take the seed from the student's ID, not from the notebook.").tag(
        config=True
    )

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        checks = [cell for cell in nb.cells if _is_check(cell)]
        if not checks:  # An assignment of another kind.
            return Execute(parent=self).preprocess(nb, resources)  # type: ignore[no-any-return]
        for cell in nb.cells:
            if not utils.is_locked(cell):
                cell.source = MARK.sub("", cell.source)
        seed = {seeds.VARIABLE: resources["nbgrader"]["student"]} if self.seed_by_student else {}
        with patch.dict(os.environ, seed):
            self._run(nb, resources)
            for check in checks:
                if not _has_passed(check) and (cells := _alone(check, nb, self._teachers(resources))):
                    self.log.info("Trying %s in a kernel of its own", _name(check))
                    again = NotebookNode(nb | {"cells": deepcopy(cells), "metadata": deepcopy(nb.metadata)})
                    self._run(again, resources)
                    check.outputs = again.cells[-1].outputs
                # nbgrader would give full marks to a cell that never ran, or that showed no value.
                outcome = [each for each in check.outputs if each.output_type in ("execute_result", "error")]
                check.outputs = outcome or [nbformat.from_dict(_NO_VERDICT)]
        return nb, resources

    def _run(self, nb: NotebookNode, resources: Any) -> None:
        for cell in nb.cells:
            if cell.cell_type == "code":
                cell.outputs = []
        try:
            Execute(parent=self).preprocess(nb, resources)
        except (DeadKernelError, CellTimeoutError):
            self.log.warning("A cell ended or hung the kernel")

    def _teachers(self, resources: Any) -> NotebookNode:
        course, names = self.parent.parent.coursedir, resources["nbgrader"]
        folder = course.format_path(course.source_directory, ".", names["assignment"])
        return nbformat.read(os.path.join(folder, f"{names['notebook']}.ipynb"), 4)


def _alone(check: NotebookNode, submitted: NotebookNode, teachers: NotebookNode) -> list[NotebookNode]:
    """The cells that one exercise needs, or none if it was not attempted."""
    above = teachers.cells[: [*map(_name, teachers.cells)].index(_name(check))]
    students = [cell for cell in submitted.cells if cell.cell_type == "code" and not utils.is_locked(cell)]
    answer = next((cell for cell in students if f"check-{_name(cell)}" == _name(check)), None)
    if answer is None or answer.metadata.nbgrader.get("checksum") == utils.compute_checksum(answer):
        return []
    given = []
    for cell in above:
        if cell.get("id") == SEED_CELL:
            given += [typed for typed in students if typed.get("id") == SEED_CELL]
        elif utils.is_locked(cell) and not utils.is_grade(cell):
            given.append(cell)
    known = set(vars(builtins)).union(*(bound(cell.source) for cell in given))
    needed, used = read(check.source), list[NotebookNode]()
    for cell in reversed(students[: students.index(answer) + 1]):
        if cell is answer or (needed - known) & bound(cell.source):
            needed = (needed | read(cell.source)) - bound(cell.source)
            used.insert(0, cell)
    return [*given, *used, check]


def _name(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def _is_check(cell: NotebookNode) -> bool:
    is_ours = utils.is_grade(cell) and _name(cell).startswith("check-")
    return is_ours and re.search(r"^check\(", cell.source, re.M) is not None


def _has_passed(check: NotebookNode) -> bool:
    return any(each.get("data", {}).get("text/plain") == "1" for each in check.outputs[-1:])


PREPROCESSORS = [Marking if each is Execute else each for each in Autograde.autograde_preprocessors.default()]
