"""What is compiled is the function that Python would run."""

import functools
import importlib
import os
import pickle
import sys
from typing import NamedTuple

import pytest
from IPython.core.interactiveshell import InteractiveShell

import enzbench as ez


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes the module `drag`, each time with a later date."""
    monkeypatch.syspath_prepend(tmp_path)
    dates = iter(range(2_000_000_000, 2_000_001_000, 10))

    def write(text):
        (tmp_path / "drag.py").write_text(text)
        os.utime(tmp_path / "drag.py", (next(dates),) * 2)
        importlib.invalidate_caches()

    yield write
    sys.modules.pop("drag", None)


@pytest.fixture
def run():
    """Runs cells in IPython, and gives the variable `slope`."""
    main, shell = sys.modules["__main__"], InteractiveShell.instance()

    def cells(*texts):
        for text in texts:
            shell.run_cell(text, store_history=True).raise_error()
        return shell.user_ns.pop("slope", None)

    cells("import enzbench as ez")
    yield cells
    InteractiveShell.clear_instance()
    sys.modules["__main__"] = main


BODY = """def force(v):
    s = v
    if v > 5:
        s *= v
        s *= 3
    return round(s, ndigits=2) + s
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("3", "4"),
        ("3", "3.0"),
        ("s *= v", "s += v"),
        ("        s *= 3", "    s *= 3"),
        ("ndigits", "n"),
        (":", ""),
    ],
)
def test_an_edited_function_is_refused(save, old, new):
    save(BODY)
    drag = importlib.import_module("drag")
    save(BODY.replace(old, new))
    with pytest.raises(ez.CompileError, match="reload"):
        ez.grad(drag.force)(2.0)


def test_an_edit_elsewhere_in_the_file_does_no_harm_and_a_reload_counts(save):
    save("def force(v, k=3):\n    return k * v * v\n")
    drag = importlib.import_module("drag")
    save("import math\n\ndef force(v, k=5):\n    # Drag.\n    return (k * v\n        * v)\n")
    assert ez.grad(drag.force)(2.0) == 12
    assert ez.grad(importlib.reload(drag).force)(2.0) == 20


def test_autoreload(save, run):
    module = "def stretch(x):\n    return {}\ndef energy(x):\n    return stretch(x) ** 2\n"
    save(module.format("x - 1"))
    assert (
        run("%load_ext autoreload\n%autoreload 2", "import drag\ng = ez.grad(drag.energy)", "slope = g(2.0)")
        == 2
    )
    save(module.format("(3 * x if x > 0\n else -x) + 1"))
    assert run("slope = g(2.0), ez.grad(drag.energy)(2.0)", "%autoreload 0") == (42, 42)


def test_functions_under_magics(run):
    assert run("%%time\ndef f(r):\n    return 4 * r**3", "slope = ez.grad(f)(2.0)") == 48
    assert run("%%time\ndef g(r):\n    return r * r", "%%time\ndef g(r):\n    return 7 * r\nh = g") is None
    assert pickle.loads(pickle.dumps(run("slope = ez.grad(h)")))(1.0) == 7
    assert run("%time slope = ez.grad(lambda r: 5 * r**2)(3.0)") == 30
    assert (
        run("%%capture\n%%time\ndef f(r): return 2 * r\n%time slope = ez.grad(lambda r: f(r) * r)(3.0)") == 12
    )
    run("found = []", "%timeit -n 1 -r 1 found.append(ez.grad(lambda r: r * 9)(3.0))")
    run("%%timeit -n1 -r1 k = 6\ndef f(r): return k * r\nfound.append(ez.grad(f)(3.0))")
    assert run("slope = found") == [9, 6]


def settled(slope, *args):
    """The second call takes the fast path."""
    first = slope(*args)
    assert slope(*args) == first
    return first


def test_code_and_defaults_that_are_replaced():
    def helper(x, a=2.0, *, b=1.0):
        return a * b * x

    inner, outer = ez.grad(helper), ez.grad(lambda x: helper(x))
    for name, value, expected in [
        ("__doc__", "", 2),
        ("__defaults__", (9.0, 3.0), 3),
        ("__kwdefaults__", {"b": 5.0}, 15),
        ("__code__", (lambda x, a, *, b: (a + b) * x).__code__, 8),
    ]:
        setattr(helper, name, value)
        assert settled(inner, 1.0) == settled(outer, 1.0) == expected
    helper.__kwdefaults__["b"] = 6.0
    assert inner(1.0) == outer(1.0) == 9


def test_methods_that_are_replaced():
    class Spring:
        k = property(lambda self: 1.0)

        def energy(self, x):
            return x

        def __call__(self, x):
            return x

    class Pair(NamedTuple):
        a: float

        def size(self):
            return self.a

    spring = Spring()
    slope = ez.grad(lambda x: spring.energy(x) + spring(x) + spring.k * x + Pair(x).size())
    for owner, name, value, expected in [
        (Spring, "other", None, 4),
        (Spring, "energy", lambda self, x: 2 * x, 5),
        (spring, "energy", lambda x: 3 * x, 6),
        (Spring, "__call__", lambda self, x: 2 * x, 7),
        (Spring, "k", property(lambda self: 2.0), 8),
        (Pair, "size", lambda self: 2 * self.a, 9),
    ]:
        setattr(owner, name, value)
        assert settled(slope, 1.0) == expected


def test_a_shadowed_builtin_a_new_key_and_an_imported_name(save):
    save("K = 1.0")
    module = ez.compile(
        "given = {}\ndef f(x):\n    from drag import K\n    return K * abs(x) * given.get('c', 1.0)"
    )
    slope = ez.grad(module.f)
    assert settled(slope, -1.0) == -1
    module.abs = lambda x: 2 * x
    assert settled(slope, -1.0) == 2
    module.given["c"] = 3.0
    assert settled(slope, -1.0) == 6
    sys.modules["drag"].K = 5.0
    assert slope(-1.0) == 30


def test_a_wrapper_does_not_inherit_a_rule():
    def f(x):
        return x

    ez.partials(f)(lambda x: 5.0)
    assert ez.grad(functools.wraps(f)(lambda x: 2 * f(x)))(1.0) == 10


def test_a_rule_outlives_an_edit_of_its_function(save, run):
    module = (
        "import enzbench as ez\ndef f(x):\n    return {}\n@ez.partials(f)\ndef rule(x):\n    return 7.0\n"
    )
    save(module.format("x"))
    assert run("%load_ext autoreload\n%autoreload 2", "import drag", "slope = ez.grad(drag.f)(2.0)") == 7
    save(module.format("2 * x"))
    assert run("slope = ez.value_and_grad(drag.f)(2.0)") == (4, 7)
    save("def f(x):\n    return 3 * x\n")
    assert run("slope = ez.grad(drag.f)(2.0)", "%autoreload 0") == 3
