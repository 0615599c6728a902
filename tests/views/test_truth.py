"""The report's words, against what the program is known to do."""

import re
import unicodedata
import warnings

import numpy as np
import pytest

import enzbench as ez


def test_a_forgotten_return_is_pointed_out():
    both = ez.compile("def lost(x):\n    s = x[0] * x[0]\n\ndef kept(x):\n    x[0] *= x[0]")
    with pytest.warns(ez.EnzymeWarning, match="(?s)line 1: `lost` returns nothing.*`return`"):
        ez.explain(both.lost, np.ones(3))
    with warnings.catch_warnings(action="error"):
        ez.explain(both.kept, np.ones(3))


PROGRAMS = ez.compile("""
import numpy as np

def product(x):
    y = 1.0
    for i in range(len(x)):
        y = y * x[i]
    return np.sin(np.sin(np.sin(np.sin(y * y + y))))

def layer(w, x):
    return np.tanh(w @ x + x)

def softmax(z):
    e = np.exp(z - np.max(z))
    return e / np.sum(e)

def network(w, x):
    total = 0.0
    for k in range(x.shape[0]):
        h = layer(w, x[k])
        p = softmax(layer(w, h))
        total += np.sum(p * h) * np.mean(h * h)
    return total

def is_large(u):
    return u[0] > 1e-3

def halve(u):
    return 0.5 * np.sin(u)

def settle(u):
    while is_large(u):
        u = halve(u)
    return np.sum(u * u)

def countdown(x):
    while x > 0.0:
        x = x - 1.0
    return x

def piecewise(x):
    if x > 0.0:
        y = x * x * x
    else:
        y = 2.0 * x + 1.0
    return y
""")
MADE_UP = re.compile(r"%\w|[A-Za-z_]\d*\.(\d|i\d*\b|len\d)|malloc")


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("mode", ["reverse", "forward"])
def test_no_rule_has_one_name_for_two_values(mode, opt):
    text = str(ez.explain(PROGRAMS.product, mode=mode, opt=opt, show="ir"))
    rules = re.findall(r"  ; (.+?) \+?= ([^;\n]+)", text)
    assert len(rules) >= 6
    for target, amount in rules:
        assert not re.search(rf"(^|[ ·]){re.escape(target)}($|[ ·])", amount), f"{target} from {amount}"
        assert not MADE_UP.search(target + amount)
    old, new = ("ȳ₁", "ȳ₂") if mode == "reverse" else ("y₁′", "y₂′")
    assert any(
        old in unicodedata.normalize("NFC", rule) and new in unicodedata.normalize("NFC", rule)
        for rule in map(" ".join, rules)
    )


def test_arrays_and_lines_have_reasons_in_the_users_names():
    report = ez.explain(PROGRAMS.network, np.eye(2), np.ones((3, 2)), show="tape")
    for subject in ("p", "h", "e", "total", 14, 20, 21, 22):
        assert "is active" in report.why(subject)
        assert not MADE_UP.search(report.why(subject))
    assert not MADE_UP.search(report.tape.formula)
    for slot in report.tape.slots:
        assert not MADE_UP.search(f"{slot.name} {slot.size} {slot.reason}")
    with pytest.raises(ez.SignatureError, match="no code on line 999"):
        report.why(999)


@pytest.mark.parametrize("opt", [0, 2])
def test_a_vector_is_as_active_as_its_elements(opt):
    source = """#include <vector>
    double f(double x, int n) {
        std::vector<double> powers(n, x);
        std::vector<double> ones(n, 1.0);
        for (int i = 1; i < n; i++) powers[i] = powers[i - 1] * x * ones[i];
        std::vector<double> grown;
        for (int i = 0; i < n; i++) grown.push_back(powers[i] * x);
        return grown[n - 1];
    }"""
    report = ez.explain(ez.compile(source, "cpp").f, opt=opt)
    for name in ("powers", "grown"):
        assert "is active" in report.why(name)
        assert "is constant" not in report.why(name)
    if opt:  # Otherwise one allocator serves every vector, and the analysis cannot tell them apart.
        assert "is constant" in report.why("ones")


def test_a_loop_keeps_its_own_line_when_helpers_are_inlined():
    formula = ez.explain(PROGRAMS.settle, np.linspace(1, 2, 5), show="tape").tape.formula
    assert set(re.findall(r"line (\d+)", formula)) == {"32"}


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize(
    ("name", "items", "share"),
    [
        ("countdown", [1.0, 1.0, 5.0, 5.0], 28 / 44),  # Each item has one test more than it has turns.
        ("piecewise", [1.0, -1.0, 2.0, -2.0], 12 / 20),  # One test, and two operations on each side.
    ],
)
def test_lanes_in_use_are_those_that_an_item_needed(name, items, share, opt):
    f = getattr(PROGRAMS, name)
    measured = ez.timing(f, np.array(items), kind="batch", width=4, seconds=0.01, opt=opt)
    assert measured.utilisation[4] == pytest.approx(share, abs=0.06)


def test_a_report_times_its_own_mode_and_width():
    table = str(ez.explain(PROGRAMS.piecewise, 2.0, width=3, show="timing"))
    assert "piecewise in reverse mode" in table
    assert re.search(r"^ +3 ", table, re.M)
