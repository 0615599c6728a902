"""An annotation that names nothing, which Python 3.14 allows, is never evaluated."""

import inspect
import pickle
import runpy
import sys

import pytest

import enzbench as ez

PROGRAM = """
from dataclasses import dataclass
from typing import NamedTuple
import numpy as np
import enzbench as ez

@dataclass
class Spring:
    stiffness: Newtons

class Place(NamedTuple):
    x: Metres

def cube(x: Metres, times: np.missing = 3) -> Volume:
    def inner(y: Metres) -> Metres:
        return y
    return inner(x) * cube(x, times - 1) if times else 1.0

def square(x: Metres): return x * x

@ez.jit
def energy(x: Metres) -> Joules:
    return Spring(2.0).stiffness * cube(Place(x).x) + ez.grad(square, "x")(x)
"""


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_lazy_annotations(tmp_path):
    (tmp_path / "lazy.py").write_text(PROGRAM)
    program = runpy.run_path(tmp_path / "lazy.py")
    assert ez.grad(program["energy"])(2.0) == 26
    assert "Metres" in str(inspect.signature(program["energy"]))
    assert pickle.loads(pickle.dumps(ez.grad(program["cube"])))(2.0) == 12
    assert "diffe" in ez.explain(program["square"], 2.0).shadow_ir


def test_python_without_its_gil_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "_is_gil_enabled", lambda: False, raising=False)
    with pytest.raises(ImportError, match="PYTHON_GIL=1"):
        runpy.run_path(ez.__file__)
