"""Include folders, macros and several files."""

import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import enzbench as ez
from enzbench.api import foreign
from enzbench.cli import main
from enzbench.frontends.c import driver, project

FILES = {
    "my include/model/drag.h": """\ufeff// Widerstand, größer als null.\r
inline double drag(const double *v, int i) {\r
    return DRAG * v[i] * v[i];\r
}\r
""",
    "src/gravité.h": "#define G 9.0\n",
    "src/forces.c": """#include "gravité.h"
#include <model/drag.h>
static double scale(double x) { return G * x; }
double force(const double *v, int i) {
    return scale(v[0]) + drag(v, i);
}
int main(void) { return 1; }
""",
}
CELL = """#include <math.h>
#include <model/drag.h>
double force(const double *, int);
static double scale(double x) { return 2 * x; }
double f(const double *v, int i) { return scale(sin(force(v, i))); }
"""
PROJECT = {"include": ["my include"], "define": {"DRAG": 0.5}, "sources": [Path("src/forces.c")]}
v = np.array([0.1, 0.4])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENZBENCH_CACHE", str(tmp_path / "cache"))
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def edit(name, old, new):
    Path(name).write_bytes(Path(name).read_bytes().replace(old.encode(), new.encode()))


def test_a_project_is_differentiated_and_each_line_has_its_file():
    module = ez.compile(CELL, "c", **PROJECT)
    assert [name for name in vars(module) if name[0] != "_"] == ["force", "scale", "f"]
    assert module.scale(1) == 2
    force, slope = 0.9 + 0.08, np.array([9, 0.4])
    np.testing.assert_allclose(ez.grad(module.f)(v, 1), 2 * math.cos(force) * slope)
    curvature = 2 * math.cos(force) * np.diag([0, 1]) - 2 * math.sin(force) * np.outer(slope, slope)
    np.testing.assert_allclose(ez.hessian(module.f)(v, 1), curvature)
    with pytest.raises(IndexError, match=r"drag.h, line 3: .*\n *return DRAG"):
        module.f(v, 2)
    report = str(ez.explain(module.f, show=["ir"]))
    assert all(text in report for text in ("forces.c", "drag.h", "return DRAG * v[i]", "return G * x"))


def test_the_cache_spares_clang_until_a_file_changes(monkeypatch):
    def force(**changes):
        return ez.compile("", "c", **PROJECT | changes).force(v, 1)

    assert force() == pytest.approx(0.98)
    with monkeypatch.context() as patch:
        patch.delattr(driver.Translation, "_translate")
        assert force() == pytest.approx(0.98)
    assert force(define={"DRAG": "(1 + 1)"}) == pytest.approx(1.22)
    edit("src/gravité.h", "9.0", "8.0")
    assert force() == pytest.approx(0.88)
    edit("src/forces.c", "+ drag", "- drag")
    assert force() == pytest.approx(0.72)
    Path("first/model").mkdir(parents=True)
    assert force(include=["first", "my include"]) == pytest.approx(0.72)
    Path("first/model/drag.h").write_text("#define drag(v, i) 0")
    assert force(include=["first", "my include"]) == pytest.approx(0.8)


def test_a_pickle_holds_the_files_as_they_were_compiled():
    stored = pickle.dumps(ez.compile(CELL, "c", **PROJECT).f)
    edit("src/gravité.h", "9.0", "8.0")
    shutil.rmtree("my include")
    foreign._restore.cache_clear()
    f = pickle.loads(stored)
    assert f(v, 1) == pytest.approx(2 * math.sin(0.98))
    with pytest.raises(IndexError, match=r"drag.h, line 3"):
        f(v, 2)


def test_a_large_folder_of_headers_is_a_library(monkeypatch):
    monkeypatch.setattr(project, "LIBRARY_BYTES", 100)
    with pytest.raises(IndexError, match=r"forces.c, line 5"):
        ez.compile(CELL, "c", **PROJECT).f(v, 2)


def test_cpp_calls_c_and_sees_an_edited_library(monkeypatch):
    monkeypatch.setattr(project, "LIBRARY_BYTES", 10)
    Path("my include/model/gain.h").write_text("#pragma once\nconstexpr double gain = 2;")
    cell = '#include <model/gain.h>\nextern "C" double force(const double *, int);\n'
    cell += "double f(const double *v) { return gain * force(v, 1); }"
    assert ez.compile(cell, "cpp", **PROJECT).f(v) == pytest.approx(1.96)
    edit("my include/model/gain.h", "2", "3")
    assert ez.compile(cell, "cpp", **PROJECT).f(v) == pytest.approx(2.94)


def test_a_source_in_utf_16_is_refused():
    Path("wide.c").write_text("double f(void) { return 1; }", encoding="utf-16")
    with pytest.raises(ez.CompileError, match=r"wide.c is not UTF-8"):
        ez.compile("", "c", sources="wide.c")


def test_the_command_takes_a_project(capsys):
    Path("src/main.c").write_text('#include "gravité.h"\n' + CELL, encoding="utf-8")
    words = ["explain", "src/main.c", "-I", "my include", "-DDRAG=0.5", "--source", "src/forces.c"]
    assert main([*words, "--show", "ir"]) == 0
    assert "return DRAG * v[i]" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("cell", "changes", "complaint"),
    [
        ("", {"define": {}}, r"(?s)forces.c, line 2: in .*drag.h, line 3: .*'DRAG'"),
        ("", {"include": []}, r"(?s)forces.c, line 2: .*not found.*include=\["),
        (
            "\ndouble force(void) { return 1; }",
            {},
            r"forces.c, line 4: `force` is defined twice.*source, line 2",
        ),
        (CELL, {"sources": []}, r"(?s)line 5: `force` is used but never defined.*sources="),
        ("", {"include": "nowhere"}, "no folder nowhere"),
        ("", {"sources": "nothing.c"}, "cannot read nothing.c"),
        ("", {"sources": ["src/gravité.h"]}, "must end in one of"),
        ("", {"sources": [3]}, "no path"),
        ("", {"define": ["DRAG"]}, "give a dictionary"),
        ("", {"define": {"A B": 1}}, "name of a macro"),
        ("", {"define": {"A": "1\n2"}}, "one line"),
        ("", {"lang": "python"}, "not for Python"),
    ],
)
def test_a_mistake_is_named(cell, changes, complaint):
    with pytest.raises(ez.EnzymeError, match=complaint):
        ez.compile(cell, **{"lang": "c"} | PROJECT | changes).f(v, 1)
