"""`enzbench explain` and `enzbench lab`."""

import os
import subprocess
import sys
import warnings

import pytest

from enzbench.cli import lab, main

SOURCES = {
    "cube.py": "# größer\ndef cube(x):\n    return x**3\n\nif __name__ == '__main__':\n    1 / 0\n",
    "cube.c": "/* größer */\ndouble cube(double x) {\n  return x * x * x;\n}\n",
    "cube.cpp": "auto square(auto x) { return x * x; }\ndouble cube(double x) { return x * square(x); }\n",
    "cube.ll": """define double @cube(double %x) {
  %square = fmul double %x, %x
  %cube = fmul double %square, %x
  ret double %cube
}
""",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("name", SOURCES)
def test_explain_takes_the_language_from_the_suffix_however_the_file_was_saved(folder, capsys, name):
    command = ["explain", name, "cube", "--at", "-7.0", "--show", "ir,tape"]
    assert main(command) == 0
    clean = capsys.readouterr().out
    assert "@diffe" in clean
    assert "147" in clean
    (folder / name).write_text(SOURCES[name], encoding="utf-8-sig", newline="\r\n")
    assert main(command) == 0
    assert capsys.readouterr().out == clean


def test_explain_saves_a_page(folder, capsys):
    assert main(["explain", "cube.c", "-O0", "--mode", "forward", "-o", "report.html"]) == 0
    assert capsys.readouterr().out == ""
    assert "fwddiffecube" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "code", "expected"),
    [
        ("explain missing.c", 2, "cannot read missing.c"),
        ("explain . --lang c", 2, "cannot read ."),
        ("explain notes.txt", 2, "--lang"),
        ("explain latin.c", 2, "not UTF-8"),
        ("explain cube.c square", 2, "no function `square`"),
        ("explain cube.c --fast", 2, "did you mean --fastmath?"),
        ("explain cube.c -o cube.c", 2, "would overwrite"),
        ("explain", 2, "FILE"),
        ("explian cube.c", 2, "explain"),
        ("explain cube.c -o nowhere/report.html", 1, "cannot write"),
        ("explain broken.c", 1, "broken.c, line 2"),
        ("explain index.py --at np.ones(2)", 1, "IndexError: index.py, line 2"),
        ("lab cube.c", 1, "cannot copy the course"),
    ],
)
def test_a_failure_is_one_message_and_an_exit_code(folder, capsys, words, code, expected):
    (folder / "notes.txt").write_text("text")
    (folder / "latin.c").write_text(SOURCES["cube.c"], encoding="latin-1")
    (folder / "broken.c").write_text("double f(double x) {\n  return x +;\n}")
    (folder / "index.py").write_text("def f(x):\n    return x[5]")
    assert main(words.split()) == code
    printed = capsys.readouterr()
    assert expected in printed.err
    assert "Traceback" not in printed.err
    assert printed.out == ""


def test_the_package_runs_as_a_module_even_on_an_ascii_terminal():
    command = [sys.executable, "-m", "enzbench", "explain", "cube.ll", "--show", "ir"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, text=True)
    assert "@diffecube" in printed


def test_lab_copies_the_course_but_never_over_a_change(folder, monkeypatch, capsys):
    course, mine, started = folder / "course", folder / "my course", []
    (course / "solutions").mkdir(parents=True)
    for name in ("tour.ipynb", "lesson.ipynb", "solutions/lesson.ipynb"):
        (course / name).write_text("original")
    monkeypatch.setattr(lab, "COURSE", course)
    monkeypatch.setattr(lab, "_hand_over", lambda command: started.append((os.getcwd(), command[1:])))

    main(["lab", str(mine), "--port", "9000"])
    assert started == [
        (str(mine), ["-m", "jupyterlab", "--LabApp.default_url=/lab/tree/tour.ipynb", "--port", "9000"])
    ]
    assert sorted(path.name for path in mine.iterdir()) == ["lesson.ipynb", "tour.ipynb"]

    (mine / "lesson.ipynb").write_text("my answers")
    (mine / "tour.ipynb").unlink()
    main(["lab", str(mine)])
    assert [(mine / name).read_text() for name in ("lesson.ipynb", "tour.ipynb")] == [
        "my answers",
        "original",
    ]
    assert "Kept your" in capsys.readouterr().out
