"""`%%enzyme` and `%enzyme`, in a real IPython."""

import math
import subprocess
import sys

import numpy as np
import pytest
from IPython.core.completer import provisionalcompleter

import enzbench as ez

CUBE = "def cube(x):\n    return x * x * x\n"
C_CUBE = "double cube(double x) {\n  return x * x * x;\n}\n"
IR_CUBE = """define double @cube(double %x) {
  %square = fmul double %x, %x
  %cube = fmul double %square, %x
  ret double %cube
}
"""


def test_importing_enzbench_loads_no_notebook_library():
    code = "import sys, enzbench; print({'IPython', 'matplotlib', 'ipywidgets'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("lang", "body"), [("python", CUBE), ("c", C_CUBE), ("c++", C_CUBE), ("llvm", IR_CUBE)]
)
def test_a_cell_binds_its_function_and_shows_a_report(run, shell, lang, body):
    (shown,) = run(f"%%enzyme --lang {lang}\n{body}").displays
    assert "cube" in shown["text/html"]
    assert "@diffe" in shown["text/plain"]
    assert isinstance(shell.user_ns["cube"], ez.Function)
    assert ez.grad(shell.user_ns["cube"])(2.0) == 12.0


def test_a_python_cell_is_ordinary_python(run, shell):
    run("scale = 3.0")
    ran = run(
        "%%enzyme first --show none --out report\nimport math\nSHIFT = 1.0\nprint('ran')\n"
        "def first(x):\n    return scale * math.sin(x) + SHIFT\ndef second(x):\n    return 2 * first(x)"
    )
    names = shell.user_ns
    assert (ran.stdout, ran.displays, names["SHIFT"]) == ("ran\n", [], 1.0)
    assert "diffefirst" in names["report"].shadow_ir
    run("scale = 5.0")
    assert ez.grad(names["second"])(0.5) == pytest.approx(10 * math.cos(0.5))


def test_options_reach_the_derivative(run, shell):
    body = (
        "def f(x, k):\n    s = 0.0\n    for i in range(len(x)):\n        s += k * x[i] * x[i]\n    return s"
    )
    run(f'%%enzyme --show none --out all --tape all --at "np.ones(50), k=-2.0"\n{body}')
    run('%enzyme f --show none --out least --tape recompute --at "np.ones(50), -2.0"')
    run("%enzyme f --show none --out forward --mode forward --width 4 --wrt k  # a comment")
    names = shell.user_ns
    assert names["all"].tape.bytes >= 8 * 50 > names["least"].tape.bytes
    assert "<4 x double>" in names["forward"].shadow_ir
    activity = {entry.name: entry.active for entry in names["forward"].activity}
    assert (activity["k"], activity["x"]) == (True, False)


def test_examples_may_begin_with_a_minus_and_are_left_alone(run, shell):
    run(f"%%enzyme --show tape --at -2.0\n{CUBE}")
    run("data = __import__('numpy').array([1.0, 2.0])")
    run("%%enzyme --show tape --at data\ndef f(x):\n    x[0] *= x[1]\n    return x[0]")
    np.testing.assert_array_equal(shell.user_ns["data"], [1.0, 2.0])


def test_the_line_magic_takes_plain_functions_and_expressions(run):
    run(f"{CUBE}module = ez.compile({CUBE.replace('cube', 'inner')!r})")
    assert "diffecube" in run("%enzyme cube --show ir").displays[0]["text/plain"]
    assert "diffeinner" in run("%enzyme module.inner --show ir").displays[0]["text/plain"]


@pytest.mark.parametrize(
    ("cell", "line"),
    [
        ("%%enzyme\ndef f(x):\n    return missing(x)", 3),
        ("\n\n%%enzyme\n\ndef f(x):\n    return missing(x)", 6),
        ("# a note\n# and another\n%%enzyme\ndef f(x):\n    return missing(x)", 5),
        ("%%enzyme\r\n  def f(x):\r\n      return missing(x)\r\n", 3),
        ("// a note\n%%enzyme --lang c\ndouble f(double x) {\n  return missing(x) +;\n}", 4),
        ("%%enzyme\ndef f(x):\n    return missing(x) +", 3),
    ],
)
def test_an_error_names_the_cell_and_the_line_as_the_editor_numbers_it(run, cell, line):
    ran = run(cell, fails=True)
    assert isinstance(ran.error, ez.CompileError)
    assert f"Cell In[2], line {line}:" in ran.stdout
    assert "return missing(x)" in ran.stdout
    assert "Traceback" not in ran.stdout


@pytest.mark.parametrize(
    "cell",
    [
        f"\ufeff%%enzyme --show none\n{CUBE}",
        f"%%enzyme\t--show\tnone\n{CUBE}".replace("    ", "\t").replace("\n", "\r\n"),
        "  %%enzyme --show none\n  def cube(x):\n      return x * x * x",
        "%%enzyme --show none\n\n    # größer\n    def cube(θ):\n        return θ**3",
        f"# why\n\n%%enzyme --show none --lang=c\n{C_CUBE}",
    ],
)
def test_cells_as_people_type_them(run, shell, cell):
    run(cell)
    assert ez.grad(shell.user_ns["cube"])(2.0) == 12.0


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (f"%%enzyme\n{C_CUBE}", "--lang c"),
        (f"%%enzyme --lang c\n{IR_CUBE}", "--lang llvm"),
        (f"%%enzyme --lang llvm\n{CUBE}", "--lang python"),
        (f"%%enzyme --widht 4\n{CUBE}", "did you mean --width?"),
        (f"%%enzyme --width 0\n{CUBE}", "from 1 to 64"),
        (f"%%enzyme --mode backward\n{CUBE}", "reverse"),
        (f"%%enzyme --show graph\n{CUBE}", "`graph` is not a view"),
        (f"%%enzyme --checkpoint 0\n{CUBE}", "1 or more"),
        (f"%%enzyme --wrt y\n{CUBE}", "no argument 'y'"),
        (f"%%enzyme square\n{CUBE}", "choose one of cube"),
        (f"%%enzyme --at 1.0, 2.0\n{CUBE}", "in quotes"),
        (f'%%enzyme --at "1.0\n{CUBE}', "no closing quotation"),
        (f"%%enzyme --at “1.0”\n{CUBE}", "typographic quote"),
        (f'%%enzyme --at "missing"\n{CUBE}', "name 'missing' is not defined"),
        (f'%%enzyme --at "1.0, 2.0"\n{CUBE}', "cube(x)"),
        (f"%%enzyme --out 3d\n{CUBE}", "not a Python name"),
        ("%%enzyme\nx = 1", "defines no function"),
        ("%enzyme", "needs a function"),
        ("%enzyme nothing", "no function `nothing`"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(run, cell, expected):
    ran = run(cell, fails=True)
    assert isinstance(ran.error, ez.EnzymeError)
    assert expected in ran.stdout
    assert "Traceback" not in ran.stdout


def test_an_error_in_the_cells_own_statements_shows_only_its_frames(run):
    ran = run(f"%%enzyme\n{CUBE}ratio = 1 / 0", fails=True)
    assert isinstance(ran.error, ZeroDivisionError)
    assert "ratio = 1 / 0" in ran.stdout
    assert "enzbench" not in ran.stdout
    assert "run_cell_magic" not in ran.stdout


def test_a_fault_in_the_example_names_its_line(run):
    ran = run('%%enzyme --at "np.ones(2)"\ndef f(x):\n    return x[5]', fails=True)
    assert isinstance(ran.error, IndexError)
    assert "Cell In[2], line 3" in ran.stdout
    assert "Traceback" not in ran.stdout


@pytest.mark.parametrize("parameters", ["void", "int argc, char **argv"])
def test_a_cell_with_main_runs_it_once_and_explains_what_it_differentiates(run, parameters):
    ran = run(
        f"%%enzyme --lang c --show ir\n#include <stdio.h>\n{C_CUBE}"
        "double __enzyme_autodiff(void *, double);\n"
        f'int main({parameters}) {{ printf("%g\\n", __enzyme_autodiff(cube, 2.0)); return 3; }}'
    )
    assert (ran.stdout, ran.stderr) == ("12\n", "main returned 3\n")
    assert "diffecube" in ran.displays[0]["text/plain"]


def test_our_warnings_have_no_prefix_and_others_keep_theirs(run, shell):
    run("import warnings\nfrom enzbench.diagnostics import EnzymeWarning")
    format = shell.ev("lambda category: warnings.formatwarning('look', category, 'file.py', 7)")
    assert format(shell.ev("EnzymeWarning")) == "EnzymeWarning: look\n"
    assert format(UserWarning).startswith("file.py:7: UserWarning")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("%%enzyme --w", {"--wrt", "--width"}),
        ("%%enzyme f --lang c", {"c", "cpp"}),
        ("%%enzyme --show ir,t", {"tape", "timing"}),
        ("# note\n%%enzyme --fastmath -O", {"-O0", "-O1", "-O2", "-O3"}),
        ("%enzyme cu", {"cube"}),
        ("%enzyme cube --wrt ", {"x"}),
    ],
)
def test_tab_completes_options_values_and_functions(run, shell, typed, expected):
    run(CUBE)
    with provisionalcompleter():
        assert {found.text for found in shell.Completer.completions(typed, len(typed))} == expected


@pytest.mark.parametrize(
    ("line", "body", "expected"),
    [
        ("--wrt ", "def g(a):\n  pass\ndef f(x: tuple[float, int], rate=(1, 2)):", {"x", "rate"}),
        ("g --wrt ", "def g(a):\n  pass\ndef f(x):", {"a"}),
        ("--wrt x,", "def f(x, y,  # b, c\n      z):", {"y", "z"}),
        ("--lang c --wrt ", "double f(const double *x, double m[3], int n)\n{\n  if (n) {", {"x", "m", "n"}),
        ("--lang cpp --wrt ", "auto f(const std::array<double, 2> &xs, double k = 1) {", {"xs", "k"}),
        ("--lang llvm --wrt ", "define double @f(ptr noalias %p, double %k) #0 {", {"p", "k"}),
    ],
)
def test_tab_completes_the_arguments_of_the_cells_function(shell, line, body, expected):
    typed = f"%%enzyme {line}"
    with provisionalcompleter():
        found = shell.Completer.completions(f"{typed}\n{body}", len(typed))
        assert {each.text for each in found} == expected


def test_help_lists_every_option(run, shell):
    page = shell.object_inspect_text("%%enzyme")
    flags = "--lang --mode --wrt --width --at --show --out -O --fastmath --no-checks --strong-zero --tape"
    assert all(flag in page for flag in [*flags.split(), "--checkpoint", "--atomic", "Examples"])
    assert "--strong-zero" in run("%enzyme --help").stdout


def test_a_cell_may_be_part_of_a_project(run, shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers" / "g.h").write_text("double g(double);")
    (tmp_path / "g.c").write_text("double g(double x) { return ON * GAIN * x; }")
    options = '-I "my headers" -D GAIN=-2.5 -DON --source g.c'
    run(f"%%enzyme --lang c --show none {options}\n#include <g.h>\ndouble f(double x) {{ return x * g(x); }}")
    assert shell.user_ns["f"](2) == -10
    assert "need a cell" in str(run("%enzyme f -D ON", fails=True).error)
