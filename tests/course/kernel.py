"""A real kernel, which is given one cell at a time."""

import os
import re
from contextlib import contextmanager
from html import unescape

import nbformat
import pytest
from nbclient import NotebookClient

from tests.course.course import ROOT


class Kernel:
    """It notes what fails, so that one run shows all of that."""

    def __init__(self, client):
        self.client, self.failures = client, []

    def outputs(self, code):
        self.client.nb.cells[:] = [cell := nbformat.v4.new_code_cell(code)]
        return self.client.execute_cell(cell, 0).outputs

    def run(self, code):
        outputs = self.outputs(code)
        self.failures += [f"{code}\n" + "\n".join(each.traceback) for each in outputs if "traceback" in each]
        return "".join(
            each.get("text") or each.get("data", {}).get("text/plain", "") + "\n" for each in outputs
        )

    def expect(self, answer, check, mark, words=""):
        verdict = self.outputs(check)[-1].get("data", {})
        shown = unescape(re.sub("</?code>", "`", verdict.get("text/html", "")))
        if verdict.get("text/plain") != mark or words not in shown:
            self.failures.append(f"{answer}\nshould get {mark} and {words!r}, but: {shown}")


@contextmanager
def started_kernel(folder):
    client = NotebookClient(
        nbformat.v4.new_notebook(), timeout=300, allow_errors=True, store_widget_state=False
    )
    environment = os.environ | {"IPYTHONDIR": str(folder), "PYTHONPATH": str(ROOT), "ENZBENCH_SEED": ""}
    with client.setup_kernel(cwd=folder, env=environment):
        yield (kernel := Kernel(client))
    if kernel.failures:
        pytest.fail("\n\n".join(kernel.failures), pytrace=False)
