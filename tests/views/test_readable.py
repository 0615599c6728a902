"""The readable derivative is real Python here: running it must give the native gradient."""

import math
import re

import numpy as np
import pytest

import enzbench as ez
from enzbench.inspection.examples import Example
from enzbench.inspection.explain.derivative import Explanation, functions_in
from enzbench.views.readable.printer import readable
from tests.views.programs import KERNELS, energy, newton, power, squash


class Memory:
    """A pointer, as the readable code uses one. Every element is taken to have 8 bytes."""

    def __init__(self, cells=(), start=0):
        self.cells, self.start = cells if isinstance(cells, dict) else dict(enumerate(cells)), start

    def __getitem__(self, index):
        if isinstance(index, slice):
            return Memory(self.cells, self.start + index.start)
        return self.cells.get(self.start + index, 0.0)

    def __setitem__(self, index, value):
        self.cells[self.start + index] = value

    def at(self, offset):
        return Memory(self.cells, self.start + offset / 8)


def fill(to, _, size):
    for index in range(size // 8):
        to[index] = 0.0


PRELUDE = {
    **vars(math),
    **dict.fromkeys(("malloc", "alloca", "tape_alloc"), lambda _: Memory()),
    **dict.fromkeys(("free", "free_later", "tape_mark", "tape_release"), lambda *_: None),
    "address": lambda pointer: id(pointer.cells) * 2**20 + 8 * pointer.start,
    "memset": fill,
    **dict.fromkeys(("unless_zero", "stop_gradient"), lambda value: value),
}


def text_of(job):
    functions = functions_in(Explanation(job).shadow_listing)
    return "\n".join(statement.text for function in functions for statement in readable(function))


def assert_runs_as_native(job):
    namespace = dict(PRELUDE)
    exec(text_of(job), namespace)
    space = job.workspace()
    operands = [
        Memory(each.ravel().tolist()) if isinstance(each, np.ndarray) else each
        for each in space.operands(space.seeds)
    ]
    returned = namespace[job.derivative.entry](*operands)
    value, *adjoints = returned if isinstance(returned, tuple) else [returned]
    native = job.run()
    (gradient,) = job.derivatives_by_name(native).values()
    assert value == pytest.approx(native.value())
    assert (adjoints[0] if adjoints else [operands[1][k] for k in range(len(gradient))]) == pytest.approx(
        gradient
    )


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize(
    ("f", "examples"),
    [(energy, [np.arange(4.0)]), (squash, [np.arange(4.0), 0.3]), (power, [0.7, 3]), (newton, [7.0, 1e-3])],
)
def test_python_programs(f, examples, opt):
    assert_runs_as_native(Example(f, examples, argnums=0, opt=opt, checks=False))


@pytest.mark.parametrize(
    ("kernel", "n", "m"), [("gmm", 3, 2), ("heat", 6, 3), ("taylor", 4, 0), ("rk4", 3, 4)]
)
def test_kernels(kernel, n, m):
    f = ez.compile((KERNELS / f"{kernel}.c").read_text(), "c").f
    x, c = np.linspace(0.1, 0.6, 24), np.linspace(3, 4, 12)
    assert_runs_as_native(Example(f, [x, c, n, m], argnums=0, checks=False))


def test_carried_values_that_swap():
    source = """
def f(a, n):
    b, c = 2.0, 3.0
    for i in range(n):
        a, b, c = b, c * a, a
        if a > b:
            a, b = b, a
    return a + 2 * b + 3 * c"""
    assert_runs_as_native(Example(ez.compile(source).f, [1.1, 5], argnums=0, checks=False))


def test_it_keeps_the_users_names_and_leaves_out_checks():
    text = text_of(Example(squash, None))
    assert re.search(r"for i in range\(.*s \+= .*for i in .*d_x\[i\] ", text, re.S)
    assert "raise" not in text


def test_a_vector_of_tangents_reads_as_a_list():
    f = ez.compile("def f(x, y):\n    return x * y").f
    assert "[d_x, d_x2, d_x3, d_x4]" in text_of(Example(f, None, "forward", width=4))
