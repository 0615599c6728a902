"""No solution is in a package, or in the repository that docs/teaching.md makes for a class."""

import re
import shlex
import subprocess
import tarfile
import zipfile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from tests.course.course import LESSONS, ROOT, SOURCES, exercises


def assert_has_lessons_and_no_solutions(folder, notebooks):
    assert {path.name for path in (folder / notebooks).iterdir()} == {
        f"{each.stem}.ipynb" for each in SOURCES
    }
    solutions = [
        max(map(str.strip, exercise.answer.source.partition("### BEGIN")[2].splitlines()), key=len)
        for source in LESSONS
        for exercise in exercises(source)
    ]
    telling = [line for line in solutions if len(line) > 40]
    assert len(telling) > 20
    for path in folder.rglob("*"):
        if path.suffix in (".py", ".md", ".ipynb"):
            text = path.read_text("utf-8").replace('\\"', '"')
            assert not [line for line in telling if line in text], path


def test_the_packages_hold_no_solutions(tmp_path):
    with tarfile.open(next(SdistBuilder(str(ROOT)).build(directory=str(tmp_path)))) as sdist:
        sdist.extractall(tmp_path / "sdist")
    (unpacked,) = (tmp_path / "sdist").iterdir()
    assert_has_lessons_and_no_solutions(unpacked, "notebooks")
    with zipfile.ZipFile(
        next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
    ) as wheel:
        wheel.extractall(tmp_path / "wheel")
    assert_has_lessons_and_no_solutions(tmp_path / "wheel", "enzbench/notebooks")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="it needs a clone")
def test_the_repository_for_a_class_holds_none(tmp_path):
    (command,) = re.findall(r"^git archive .*", (ROOT / "docs/teaching.md").read_text("utf-8"), re.M)
    subprocess.run(
        [word.replace("../class.tar", str(tmp_path / "class.tar")) for word in shlex.split(command)],
        cwd=ROOT,
        check=True,
    )
    with tarfile.open(tmp_path / "class.tar") as archive:
        archive.extractall(tmp_path / "class")
    assert (tmp_path / "class/binder/postBuild").exists()
    assert_has_lessons_and_no_solutions(tmp_path / "class", "notebooks")
