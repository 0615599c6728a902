"""Turns a lesson's Markdown source into two notebooks: the solution, and the students' version.

Text becomes Markdown cells, and each ```python fence a code cell. A word after `python` gives its role:

    given        code that an exercise depends on; students cannot change it
    answer NAME  the student's cell, with the solution between nbgrader's markers
    check        marks the answer before it, for one point
    seed         the cell in which a student types the seed of their numbers

These are for the tests, and are in neither notebook:

    right        another right answer
    wrong TEXT   a plausible wrong answer, whose hint must contain TEXT
    claim        checks what the text says against the engine
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from enzbench.course.keeping import marked
from enzbench.course.names import bound, read

FOR_TESTS = ("right", "wrong", "claim")
ROLES = ("", "given", "answer", "check", "seed", *FOR_TESTS)
SEED_CELL = "your-seed"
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
    if sum(block.role == "seed" for block in blocks) > 1:
        raise ValueError(f"{path}: a lesson has only one `seed` block")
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


def protected(blocks: list[Block]) -> Iterator[Block]:
    """The blocks as they are run: given cells are marked as such, and checks rely on no name of a student's.

    A name that a solution uses may be one that it is meant to change. For that the check has to ask.
    """
    given, answered, count = set[str](), set[str](), 0
    for block in blocks:
        if block.role == "given":
            given, count = given | bound(block.source), count + 1
            block = replace(block, source=marked(block.source, count))
        elif block.role == "answer":
            answered |= bound(block.source) | read(block.source)
        elif block.role == "check" and given:
            names = given - answered - bound(block.source) - {"check", "given"}
            source = _from_given(block.source, names)
            imported = "check, given" if "given." in source else "check"
            block = replace(block, source=f"from enzbench.course import {imported}\n{source}")
        yield block


def _from_given(source: str, names: set[str]) -> str:
    """Writes `given.` before each of `names`, unless the cell has a variable of that name."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # It has a magic.
        return source
    variables = [node for node in nodes if isinstance(node, ast.Name)]
    names = names - {node.arg for node in nodes if isinstance(node, ast.arg)}
    names -= {node.id for node in variables if not isinstance(node.ctx, ast.Load)}
    places = [(node.lineno - 1, node.col_offset) for node in variables if node.id in names]
    lines = source.encode().split(b"\n")  # Columns count bytes.
    for line, column in sorted(places, reverse=True):
        lines[line] = lines[line][:column] + b"given." + lines[line][column:]
    return b"\n".join(lines).decode()


def notebook(blocks: list[Block], *, solved: bool) -> dict[str, Any]:
    """The notebook's JSON, with no outputs."""
    cells: list[dict[str, Any]] = []
    exercise = ""
    for block in (block for block in protected(blocks) if block.role not in FOR_TESTS):
        exercise = block.label if block.role == "answer" else exercise
        names = {"answer": exercise, "check": f"check-{exercise}", "seed": SEED_CELL}
        name = names.get(block.role, f"cell-{len(cells)}")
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
