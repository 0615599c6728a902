"""An installed enzbench works away from the checkout. Dependencies are reused, so no network is needed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGED = ["enzbench", "extension", "notebooks", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
SESSION = """
from IPython.core.interactiveshell import InteractiveShell
import enzbench, enzbench.cli.lab
shell = InteractiveShell.instance()
for cell in [
    "%load_ext enzbench",
    "%%enzyme --lang c --show ir --out report\\ndouble cube(double x) { return x * x * x; }",
    "%%enzyme --show none\\ndef twice(x):\\n    return 2 * cube(x)",
]:
    shell.run_cell(cell).raise_error()
assert "<script" in shell.user_ns["report"].to_html()
print(enzbench.__file__, enzbench.cli.lab.COURSE, enzbench.grad(shell.user_ns["twice"])(2.0), sep="\\n")
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, as a git repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for path in (ROOT / name for name in PACKAGED):
        if path.is_dir():
            shutil.copytree(path, folder / path.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(path, folder)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        subprocess.run([*git, *words], cwd=folder, check=True)
    return folder


def wheel(repository, folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, repository], check=True)
    return next(folder.glob("*.whl"))


def git_url(repository, folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_installed_copy_runs_the_magic(repository, tmp_path, requirement):
    target = tmp_path / "installed"
    install = [*PIP, "install", *OFFLINE, "--no-compile", "--target", target]
    subprocess.run([*install, requirement(repository, tmp_path)], check=True)
    environment = os.environ | {"PYTHONPATH": str(target), "IPYTHONDIR": str(tmp_path / "ipython")}
    printed = subprocess.check_output(
        [sys.executable, "-c", SESSION], cwd=tmp_path, env=environment, text=True
    )
    package, course, gradient = printed.splitlines()[-3:]
    assert Path(package).is_relative_to(target)
    assert Path(course).is_relative_to(target)
    assert list(Path(course).glob("*tour.ipynb"))
    assert float(gradient) == 24.0
    assert (target / "share/jupyter/labextensions/enzbench/static/plugin.js").is_file()
    assert (target / "bin/enzbench").is_file()
