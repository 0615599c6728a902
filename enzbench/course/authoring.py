"""Turns a lesson's Markdown source into two notebooks: the solution, and the students' version.

Text becomes Markdown cells, and each ```python fence a code cell. A word after `python` gives its role:

    given        code that an exercise depends on; students cannot change it
    answer NAME  the student's cell, with the solution between nbgrader's markers
    wrong TEXT   a plausible wrong answer, whose hint must contain TEXT; it is only for the tests
    check        marks the answer before it, for one point
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROLES = ("", "given", "answer", "wrong", "check")
STUB = "# YOUR CODE HERE"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}

# A rule in the margin shows where an unfolded explanation ends.
_FOLD = '<details style="border-left: 3px solid #999; padding-left: 0.8em; margin-bottom: 1em">'
_FENCE = re.compile(r"^```python *(\S*) *([^\n]*)\n(.*?)^``` *$", re.M | re.S)
_SOLUTION = re.compile(r"### BEGIN SOLUTION.*?### END SOLUTION", re.S)


@dataclass(frozen=True)
class Block:
    role: str  # One of ROLES, or "text".
    label: str
    source: str


def blocks_of(path: Path) -> list[Block]:
    blocks = list(_split(path.read_text(encoding="utf-8-sig")))
    exercises = [block for block in blocks if block.role in ("answer", "check")]
    names = [block.label for block in exercises[::2]]
    if unknown := [block.role for block in blocks if block.role not in (*ROLES, "text")]:
        raise ValueError(f"{path}: `{unknown[0]}` is not a role; choose from {', '.join(ROLES[1:])}")
    if [block.role for block in exercises] != ["answer", "check"] * len(names):
        raise ValueError(f"{path}: each `answer` block must be followed by one `check` block")
    for answer in exercises[::2]:
        if not re.fullmatch(r"[\w-]{1,50}", answer.label, re.ASCII) or names.count(answer.label) > 1:
            raise ValueError(f"{path}: each answer needs a name of its own, as in ```python answer my-name")
        if not _SOLUTION.search(answer.source):
            raise ValueError(f"{path}: `{answer.label}` lacks ### BEGIN SOLUTION and ### END SOLUTION")
    if any(block.role != "answer" and "### BEGIN SOLUTION" in block.source for block in blocks):
        raise ValueError(f"{path}: students would see a solution that is not in an `answer` block")
    return blocks


def _split(text: str) -> Iterator[Block]:
    position = 0
    for fence in _FENCE.finditer(text):
        yield from _sections(text[position : fence.start()])
        yield Block(fence[1], fence[2].strip(), fence[3].rstrip())
        position = fence.end()
    yield from _sections(text[position:])


def _sections(text: str) -> list[Block]:
    """A heading starts a new cell, so that JupyterLab can fold its section."""
    text = text.replace("<details>", _FOLD)
    return [Block("text", "", part.strip()) for part in re.split(r"\n(?=#{2,3} )", text) if part.strip()]


def notebook(blocks: list[Block], *, solved: bool) -> dict[str, Any]:
    """The notebook's JSON, with no outputs."""
    cells: list[dict[str, Any]] = []
    exercise = ""
    for block in (block for block in blocks if block.role != "wrong"):
        exercise = block.label if block.role == "answer" else exercise
        name = {"answer": exercise, "check": f"check-{exercise}"}.get(block.role, f"cell-{len(cells)}")
        source = _SOLUTION.sub(STUB, block.source) if block.role == "answer" and not solved else block.source
        cell = {"id": name, "metadata": _metadata(block.role, name), "source": source.splitlines(True)}
        code: dict[str, Any] = {"cell_type": "code", "execution_count": None, "outputs": []}
        cells.append(cell | ({"cell_type": "markdown"} if block.role == "text" else code))
    metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def _metadata(role: str, name: str) -> dict[str, Any]:
    if role not in ("given", "answer", "check"):
        return {}
    kind = {"solution": role == "answer", "grade": role == "check", "locked": role != "answer", "task": False}
    points = {"points": 1} if role == "check" else {}
    grading = {"schema_version": 3, "grade_id": name, **kind, **points}
    return {"nbgrader": grading, "deletable": False, "editable": role == "answer"}


def notebooks_of(source: Path) -> dict[Path, dict[str, Any]]:
    """By path, what `COURSE/source/NAME.md` yields. Without exercises it needs no solution."""
    blocks, course, name = blocks_of(source), source.resolve().parents[1], f"{source.stem}.ipynb"
    made = {course / name: notebook(blocks, solved=False)}
    if any(block.role == "answer" for block in blocks):
        made[course / "solutions" / name] = notebook(blocks, solved=True)
    return made
