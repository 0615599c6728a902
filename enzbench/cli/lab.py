"""`enzbench lab`: a copy of the course, opened in JupyterLab."""

import filecmp
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from enzbench.diagnostics import EnzymeError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the notebooks inside the package; a checkout has them beside it.
COURSE = _PACKAGE / "notebooks" if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent / "notebooks"


def copy_course(folder: Path) -> list[Path]:
    """Copies the students' files that `folder` lacks. Returns those that it has in a changed form."""
    folder.mkdir(parents=True, exist_ok=True)
    changed = []
    for original in sorted(path for path in COURSE.iterdir() if path.is_file()):
        copy = folder / original.name
        if not copy.exists():
            shutil.copyfile(original, copy)
        elif not filecmp.cmp(original, copy, shallow=False):
            changed.append(copy)
    return changed


def open_course(folder: Path, jupyter_options: Sequence[str]) -> NoReturn:
    if importlib.util.find_spec("jupyterlab") is None:
        raise EnzymeError(
            "JupyterLab is not installed",
            hint='install enzbench with its `lab` extra; in a checkout: pip install ".[lab]"',
        )
    for path in copy_course(folder):
        print(f"Kept your {path}; delete it to get a fresh copy.")
    print(f"The course is in {folder.resolve()}", flush=True)
    tour = next(COURSE.glob("*tour.ipynb")).name
    os.chdir(folder)
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{tour}", *jupyter_options]
    _hand_over(command)


def _hand_over(command: list[str]) -> NoReturn:
    """JupyterLab takes over this process, so Ctrl-C and the exit code are its own."""
    if sys.platform == "win32":  # There `exec` would give the prompt back, and split arguments at spaces.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)
