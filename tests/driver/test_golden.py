"""What each pass does to a small program.

The first line of `golden/NAME.c` names a pass, and then a call that makes it run, in which `x` is an array.
`golden/NAME.diff` is the change that the pass makes to the IR.
"""

import re
from difflib import unified_diff
from pathlib import Path

import numpy as np
import pytest

import enzbench as ez
from enzbench.driver import passes
from enzbench.ir import watch
from enzbench.ir.writer import listing
from tests.golden import assert_golden

CASES = sorted(Path(__file__).parent.glob("golden/*.c"))
PACKAGE = Path(ez.__file__).parent


def header_of(case):
    return re.match(r"// (.*?): (.*)", case.read_text()).groups()


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_golden(case, monkeypatch):
    (wanted, call), latest, changes = header_of(case), {}, []

    def record(name, module, functions):
        for function in functions:
            lines = listing(module, roots=[function.name])
            text = [line.text + "\n" for line in lines if line.function is function]
            if name == wanted:
                before = latest.get(function.name, [])
                changes.extend(unified_diff(before, text, f"before {name}", f"after {name}", n=2))
            latest[function.name] = text

    monkeypatch.setattr(watch, "WATCHERS", [*watch.WATCHERS, record])
    f = ez.compile(case.read_text(), lang="c", checks=False).f
    eval(call, {"ez": ez, "np": np, "f": f, "x": np.linspace(0.1, 0.9, 16)})
    assert changes, "the pass did nothing"
    assert_golden(case.with_suffix(".diff"), "".join(changes))


def test_every_pass_has_a_golden_file():
    sources = (path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    named = {
        name
        for text in sources
        for name in re.findall(r'(?<![.\w])passed\(\s*"([a-z ]+)", (?:\w+\.)?(?:module|primal)', text)
    }
    assert {header_of(case)[0] for case in CASES} == {
        *named,
        *passes.ON_THE_PRIMAL,
        *passes.ON_THE_DERIVATIVE,
        *passes.ON_EACH_THREAD,
    }
