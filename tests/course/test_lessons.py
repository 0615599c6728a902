"""Each lesson runs once in a real kernel: first as students get it, then with wrong and right answers."""

import json
import re
from html import unescape
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from enzbench.course.authoring import blocks_of, notebooks_of

COURSE = Path(__file__).resolve().parents[2] / "notebooks"
SOURCES = sorted((COURSE / "source").glob("*.md"))
LESSONS = [source for source in SOURCES if source.stem != "tour"]


def code_of(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def script(source):
    """Each cell to run, with the mark and the words that are expected of it if it is a check."""
    blocks = [block for block in blocks_of(source) if block.role != "text"]
    real = [block for block in blocks if block.role != "wrong"]
    for block, cell in zip(real, code_of(COURSE / f"{source.stem}.ipynb"), strict=True):
        yield cell, ("0", "Not answered yet.") if block.role == "check" else None
    # The solution notebook has the same cells up to the first answer, so it goes on from there.
    exercises = blocks[[block.role for block in blocks].index("answer") :]
    for index, block in enumerate(exercises):
        if block.role == "answer":
            end = next(i for i in range(index, len(exercises)) if exercises[i].role == "check")
            mistakes = exercises[index + 1 : end]
            assert mistakes, f"{block.label} has no wrong answer to try"
            for wrong in mistakes:
                yield wrong.source, None
                yield exercises[end].source, ("0", wrong.label)
        if block.role != "wrong":
            yield block.source, ("1", "Correct.") if block.role == "check" else None


@pytest.mark.parametrize("source", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_only_its_solutions_pass(source, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    steps = list(script(source))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code, _ in steps])
    NotebookClient(notebook, timeout=300, store_widget_state=False).execute(cwd=tmp_path)
    for cell, (_, expected) in zip(notebook.cells, steps, strict=True):
        if expected:
            mark, words = expected
            (verdict,) = cell.outputs
            shown = unescape(re.sub("</?code>", "`", verdict.data["text/html"]))
            assert words in shown, cell.source
            assert verdict.data["text/plain"] == mark, cell.source


def test_the_committed_notebooks_are_current():
    made = {path: content for source in SOURCES for path, content in notebooks_of(source).items()}
    assert set(made) == {*COURSE.glob("*.ipynb"), *COURSE.glob("solutions/*.ipynb")}
    for path, content in made.items():
        nbformat.validate(content)
        stale = json.loads(path.read_text(encoding="utf-8")) != content
        assert not stale, f"{path.name} is stale; run: python -m enzbench.course notebooks/source/*.md"


@pytest.mark.parametrize("source", LESSONS, ids=lambda path: path.stem)
def test_students_get_no_solutions(source):
    students = code_of(COURSE / f"{source.stem}.ipynb")
    for block, cell in zip(
        (b for b in blocks_of(source) if b.role not in ("text", "wrong")), students, strict=True
    ):
        assert "SOLUTION" not in cell
        if block.role == "answer":
            solution = block.source.partition("### BEGIN SOLUTION")[2].partition("### END SOLUTION")[0]
            assert not {line.strip() for line in solution.strip().splitlines()} & set(
                map(str.strip, cell.splitlines())
            )


def test_links_between_notebooks_lead_somewhere():
    links = {
        link for source in SOURCES for link in re.findall(r"\]\((\S+\.ipynb)\)", source.read_text("utf-8"))
    }
    assert links == {f"{source.stem}.ipynb" for source in LESSONS}
