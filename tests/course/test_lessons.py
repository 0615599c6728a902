"""Each lesson runs once in a real kernel: as students get it, with its claims, and then with many answers.

Each exercise is tried with a few mutants of its solution, and with all of them if ENZBENCH_THOROUGH is set.
"""

import json
import random
import re

import nbformat
import pytest

from enzbench.course.authoring import FOR_TESTS, blocks_of, notebooks_of, protected
from tests.course.course import COURSE, LESSONS, SOURCES, THOROUGH, exercises
from tests.course.kernel import started_kernel
from tests.course.mutants import mutants

# These mutants are right answers too.
HARMLESS = (
    "dx, work, dwork = (np.zeros(n), np.ones(n), np.zeros(n))",  # `work` is written before it is read.
    "if x > 1.0:",  # Both formulas for softplus hold near 0.
    "start = ",  # The optimiser finds the minimum from elsewhere too,
    "estimate = minimize(ez.value_and_grad(pendulum_misfit), start, (angles, 101)",  # and with more steps.
    "return ez.explain(misfit, guess, data, 1001,",  # Snapshots are as large in a longer run.
)


def read_through(kernel, source):
    blocks = list(protected(blocks_of(source)))
    text = "\n".join(block.source for block in blocks if block.role == "text")
    kernel.run(f"from tests.course import claims\nfrom tests.course.claims import *\nclaims._text = {text!r}")
    students, shown = iter(code_of(COURSE / f"{source.stem}.ipynb")), ""
    for block in blocks:
        if block.role == "claim":
            kernel.run(f"claims._output = {shown!r}")
            kernel.run(block.source)
            shown = ""
        elif block.role == "check":
            kernel.expect("A blank answer", next(students), "0", "Not answered yet.")
        elif block.role not in ("text", *FOR_TESTS):
            shown += kernel.run(next(students))


def try_answers(kernel, exercise):
    check = exercise.check.source
    for wrong in exercise.wrong:
        kernel.run(wrong.source)
        kernel.expect(wrong.source, check, "0", wrong.label)
    for right in exercise.right:
        kernel.run(right.source)
        kernel.expect(right.source, check, "1", "Correct.")
    made = [text for line, text in mutants(exercise.answer.source).items() if not line.startswith(HARMLESS)]
    for mutant in made if THOROUGH else random.Random(0).sample(made, min(len(made), 2)):
        if not any("traceback" in each for each in kernel.outputs(mutant)):
            kernel.expect(mutant, check, "0")
    kernel.run(exercise.answer.source)
    kernel.expect(exercise.answer.source, check, "1", "Correct.")


def try_seed(kernel, source, seed):
    """The solutions follow the numbers. Only the cells from the seed's on can depend on it."""
    blocks = list(protected(blocks_of(source)))
    roles = [block.role for block in blocks]
    kernel.run(f"set_seed({seed!r})")
    is_varied = False
    for block in blocks[roles.index("seed") :]:
        is_varied = "vary(" in block.source if block.role == "given" else is_varied
        if is_varied and block.role in ("given", "answer"):
            kernel.run(block.source)
        elif is_varied and block.role == "check":
            kernel.expect(f"With the seed {seed}, {block.source}", block.source, "1")


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_a_lesson_says_what_is_so_and_only_right_answers_pass(source, tmp_path):
    with started_kernel(tmp_path) as kernel:
        read_through(kernel, source)
        for exercise in exercises(source):
            try_answers(kernel, exercise)
        if any(block.role == "seed" for block in blocks_of(source)):
            for seed in range(20 if THOROUGH else 1):
                try_seed(kernel, source, f"student{seed}")


@pytest.mark.parametrize("source", LESSONS, ids=lambda path: path.stem)
def test_every_explanation_has_a_claim_and_every_exercise_other_answers(source):
    assert not re.findall(r"</details>\n\n(?!```python claim).*", source.read_text("utf-8"))
    for exercise in exercises(source):
        assert exercise.wrong and len(exercise.right) >= 2, exercise.answer.label
        assert mutants(exercise.answer.source), exercise.answer.label


def code_of(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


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
        (b for b in blocks_of(source) if b.role not in ("text", *FOR_TESTS)), students, strict=True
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
