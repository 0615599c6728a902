"""The explorer in a kernel, driven through its widgets."""

import re

import ipywidgets as widgets
import llvmlite.binding as llvm
import pytest

from enzbench.notebook.diff import changes


class Driver:
    def __init__(self, explorer):
        self.explorer = explorer

    def find(self, test, inside=None):
        for child in (inside or self.explorer).children:
            if test(child):
                yield child
            elif isinstance(child, widgets.Box):
                yield from self.find(test, child)

    def __getitem__(self, label):
        return next(self.find(lambda each: getattr(each, "description", None) == label))

    @property
    def report(self):
        (output,) = self.find(lambda each: isinstance(each, widgets.Output))
        return "".join(each["data"]["text/plain"] for each in output.outputs)

    def html(self, kind):
        panels = self.find(lambda each: isinstance(each, widgets.HTML) and f'class="ezx-{kind}' in each.value)
        return "".join(panel.value for panel in panels)

    def show(self, stage):
        next(self.find(lambda each: isinstance(each, widgets.ToggleButtons))).value = stage


@pytest.fixture
def explore(run, shell):
    def explore(setup, arguments):
        run(setup)
        run(f"explorer = ez.explore({arguments})")
        return Driver(shell.user_ns["explorer"])

    yield explore
    shell.user_ns["explorer"].close()


MODEL = """import numpy as np
scale, data, n = 1.0, np.array([2.0]), 1
def helper(v):
    return v * v
def f(x, count):
    return scale * count * helper(x[0])"""


def test_it_follows_the_notebook_and_a_pinned_one_does_not(explore, run):
    explorer = explore(MODEL, "f, data, n")
    assert "∂f/∂x = [4]" in explorer.report
    explorer["Pin"].value = True
    pinned = re.search("Pinned.*?</tr>", explorer.html("comparison"))[0]
    for cell, gradient in [
        ("def helper(v):\n    return v * v * v", 12),
        ("data = np.array([3.0])", 27),
        ("data[0] = 1.0", 3),
        ("scale = 10.0", 30),
        ("n = 2", 60),
        ("%%enzyme --show none\ndef f(x, count):\n    return 7 * x[0]", 7),
    ]:
        run(cell)
        assert f"∂f/∂x = [{gradient}]" in explorer.report, cell
    assert pinned in explorer.html("comparison")
    explorer.show("structured")
    assert re.search("<del>.*fmul", explorer.html("code"))

    run("del f")
    assert "not a function any more" in explorer.html("error")
    assert not explorer.report
    run("def f(x, count):\n    return missing(x[0])")
    assert "missing" in explorer.html("error")
    run("def missing(v):\n    return 5 * v")
    assert "∂f/∂x = [5]" in explorer.report
    assert "missing" in explorer["Function"].options


def test_it_recompiles_only_for_a_change_and_only_while_its_cell_stands(run, shell, monkeypatch):
    run("def f(x):\n    return x * x")
    shell.run_cell("old = ez.explore(f)", cell_id="own").raise_error()
    recompiled = []
    monkeypatch.setattr(shell.user_ns["old"], "_recompile", lambda: recompiled.append(True))
    run("unrelated = 1")
    shell.run_cell("pass", cell_id="own")
    run("def f(x):\n    return x")
    assert not recompiled


def test_each_function_keeps_its_own_options(explore):
    cell = """@ez.jit(fastmath=True)
def f(x):
    return x * x
@ez.jit(opt=1, tape="all")
def g(x):
    return x"""
    explorer = explore(cell, "f, strong_zero=True")
    explorer["Opt"].value = 0
    explorer["Function"].value = "g"
    assert explorer.report.startswith("g: reverse mode by x, -O1, tape=all\n")
    assert (explorer["Opt"].value, explorer["Tape"].value) == (1, "all")
    explorer["Function"].value = "f"
    assert explorer.report.startswith("f: reverse mode by x, -O0, fastmath, strong_zero\n")


def test_it_follows_a_c_cell_and_counts_what_llvm_counts(explore, run, shell):
    cell = "%%enzyme --lang c --show none\ndouble g(double x) {{ return {0} * x; }}\n" + (
        "double f(double x) {{ for (int i = 0; i < x; i++) x = x / g(x); return x; }}"
    )
    explorer = explore(cell.format(2), "f, 3.0")
    explorer["Pin"].value = True
    module = llvm.parse_assembly(shell.ev("ez.explain(f, show='ir').shadow_ir"))
    count = sum(len(list(block.instructions)) for each in module.functions for block in each.blocks)
    assert f"<td>{count}</td>" in explorer.html("comparison")
    explorer.show("differentiated")
    assert f"{count} instructions" in explorer.html("code")
    assert "<b>fmul</b>" in explorer.html("code")
    explorer["Function"].value = "g"
    run(cell.format(9))
    assert "∂g/∂x = 9" in explorer.report


BEFORE = """define double @f(double %x, double %y) #0 {
entry:
  %a = fmul double %x, %y, !tbaa !3
  %b = fadd double %a, %x
  br label %end
end:                       ; preds = %entry
  ret double %b
}"""


def test_a_diff_ignores_renaming_but_not_rewiring():
    renamed = BEFORE.replace("%a", '%"a\'1"').replace("%b", "%7").replace("end", "exit").replace("!3", "!4")
    assert {sign for sign, _ in changes(BEFORE, renamed, "llvm")} == {" "}
    assert changes("  ret double 2.000000e-01", "  ret double 0x3FC999999999999A", "llvm")[0][0] == " "
    assert changes("  ret double 2.000000e-01", "  ret double 0.3", "llvm")[0][0] == "-"
    rewired = renamed.replace('", %x', '", %y')
    assert [change for change in changes(BEFORE, rewired, "llvm") if change[0] != " "] == [
        ("-", "  %b = fadd double %a, %x"),
        ("+", '  %7 = fadd double %"a\'1", %y'),
    ]
    assert [sign for sign, _ in changes("jmp .LBB0_1\nincq %rax", "jmp .LBB0_7\nincq %rbx", "gas")] == [
        *" -+"
    ]
