"""Checks raise before the damage, at the right line, and never for a correct program."""

import itertools

import numpy as np
import pytest

import enzbench as ez
from enzbench.analysis.request import Mode, Request, Use
from enzbench.driver.passes import differentiate
from enzbench.ir.opcodes import is_guard
from enzbench.transforms.checks import check_parameters

SOURCE = """#include <stdlib.h>
#include <string.h>
#include <stdio.h>
typedef long long i64; double table[4] = {1, 2, 3, 4};
__attribute__((noinline)) static double at(const double *p, i64 k) { return p[k]; }
double argument(double *x, i64 k) { return x[k]; }
double local(double *x, i64 k) { double a[4]; for (int i = 0; i < 4; i++) a[i] = x[i] + k; return a[k] - k; }
double global(double *x, i64 k) { return table[k]; }
double heap(double *x, i64 k) { double *h = memcpy(malloc(32), x, 32), v = h[k]; free(h); return v; }
double passed_local(double *x, i64 k) { double a[4]; memcpy(a, x, 32); return at(a, k); }
double passed_global(double *x, i64 k) { return at(table, k) + 0 * at(x, 0); }
double passed_inside(double *x, i64 k) { return at(x + 2, k - 2); }
double chosen(double *x, i64 k) { return (k & 1 ? x : table)[k]; }
double variable(double *x, i64 k) { double a[(int)x[3]]; memcpy(a, x, 32); return a[k]; }
void fill(double *x, i64 from, i64 to, i64 step) { for (i64 i = from; i < to; i++) x[i * step] = 9; }
void copy(double *x, i64 n) { memmove(x, x + 1, 8 * n); }
int sparse(double *x, int n) { int s = 0; for (int i = 0; i < n; i++) if (i < x[0]) s += x[i]; return s; }
void talk(double *x, i64 n) { for (i64 i = 0; i < n; i++) printf("%g ", x[i]); }
int divide(int a, int b) { return a / b; }
double descend(double x, i64 n) { return n == 0 ? x : 1 / (1 + descend(x, n + 1)); }
double large(i64 k) { double a[4000000]; for (i64 i = 0; i <= k; i++) a[i] = i; return at(a, k); }
double grid(double *x, int rows, int columns) {
    double s = 0;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) s += x[i * columns + j] * x[j];
    return s;
}
double in_loop(double *x, i64 k) { double v = 0; for (int i = 0; i < x[1]; i++)
    v = at(x + i, k - i); return v; }
double down(double *p, i64 k, int n) { double a[4]; memcpy(a, p, 32);
    return n ? 0 * n + down(a, k, n - 1) : p[k]; }
double recursed(double *x, i64 k) { return down(x, k, x[2]); }
"""


@pytest.fixture(scope="module", params=[0, 2])
def c(request):
    return ez.compile(SOURCE, lang="c", opt=request.param)


ALLOCATIONS = "argument local global heap passed_local passed_global passed_inside chosen variable"
ALLOCATIONS += " in_loop recursed"


@pytest.mark.parametrize("name", ALLOCATIONS.split())
def test_an_index_is_checked_against_its_allocation(c, name):
    f, x = getattr(c, name), np.arange(1.0, 5)
    assert [f(x, 0), f(x, 3)] == [1, 4]
    for k in (4, -1, 10**12):
        with pytest.raises(IndexError, match=f"index {k} is out of bounds for .*, of length 4"):
            f(x, k)


def test_a_loop_raises_exactly_when_it_would_leave_its_array_and_corrupts_nothing(c):
    for start, stop, step in itertools.product([-1, 0, 2, 7], [-1, 0, 3, 4, 5, 2**40], [-1, 0, 1, 2]):
        memory = np.zeros(12)
        if stop == 2**40 and step == 0:
            continue
        if all(0 <= i * step < 4 for i in range(start, min(stop, 20))):
            c.fill(memory[4:8], start, stop, step)
            assert set(np.flatnonzero(memory) - 4) == {i * step for i in range(start, stop)}
        else:
            with pytest.raises(IndexError, match="line 15"):
                c.fill(memory[4:8], start, stop, step)
            assert not memory[:4].any() and not memory[8:].any()


def test_a_block_copy_is_checked(c):
    x = np.arange(4.0)
    c.copy(x, 3)
    with pytest.raises(IndexError, match="32 bytes are copied or set, but `x` has room for 24"):
        c.copy(x, 4)
    assert x.tolist() == [1, 2, 3, 3]


def test_an_access_that_a_branch_skips_does_not_raise(c):
    assert c.sparse(np.array([2.0, 5.0]), 1000) == 7


def test_output_before_the_error_is_not_lost(c, capsys):
    with pytest.raises(IndexError, match="index 2 "):
        c.talk(np.array([1.0, 2.0]), 9)
    assert capsys.readouterr().out == "1 2 "


def test_the_checks_of_a_nest_are_made_in_front_of_it(c):
    x = np.arange(6.0)
    stages = c.grid.stages()
    loops = [op for op in stages.module.functions[stages.entry].body.walk() if op.code == "for"]
    assert loops and not any(is_guard(inner) for loop in loops for inner in loop.walk())
    assert [c.grid(x, 2, 3), c.grid(x, 99, 0), c.grid(x, 0, 99)] == [19, 0, 0]
    with pytest.raises(IndexError, match="line 25"):
        ez.grad(c.grid)(x, 3, 3)


def test_chosen_parameters_of_generated_code_can_be_checked_too(c):
    stages = c.argument.stages()
    made = differentiate(
        stages.normalized, Request(stages.entry, Mode.FORWARD, (Use.ACTIVE, Use.CONSTANT), (Use.ACTIVE,))
    )
    function = made.module.functions[made.entry]
    check_parameters(made.module, function, function.params[1:2])
    (run,) = stages.link(made.module, made.entry)
    assert run(np.ones(4), np.arange(2.0), 1) == (1, 1)
    with pytest.raises(IndexError, match="of length 2"):
        run(np.ones(4), np.arange(2.0), 3)


def test_integer_division(c):
    assert c.divide(-7, 2) == -3
    with pytest.raises(ZeroDivisionError, match="line 19"):
        c.divide(1, 0)
    with pytest.raises(OverflowError):
        c.divide(-(2**31), -1)


def test_runaway_recursion(c):
    for f in (c.descend, ez.grad(c.descend)):
        with pytest.raises(RecursionError, match="line 20"):
            f(1.0, 1)
    assert c.descend(1.0, -1) == 0.5


def test_a_local_array_may_be_larger_than_the_stack(c):
    assert c.large(3_999_999) == 3_999_999


def test_an_earlier_error_of_another_kind_comes_first():
    def f(x, n):
        s = 0.0
        for i in range(n):
            s += x[i]
            if s > 2:
                raise ValueError("too large")
        return s

    with pytest.raises(ValueError, match="too large"):
        ez.jit(f)(np.ones(4), 100)


def test_pythons_own_checks_leave_the_loop_too():
    def f(x, y, n):
        for i in range(n):
            y[i] = x[i + 1] - x[i]

    compiled, x, y = ez.jit(f), np.arange(5.0) ** 2, np.zeros(4)
    stages = compiled.call((x, y, 4)).callee
    (loop,) = [op for op in stages.module.functions[stages.entry].body.walk() if op.code == "for"]
    assert not any(map(is_guard, loop.walk()))
    compiled(x, y, 4)
    assert y.tolist() == [1, 3, 5, 7]
    for arguments in ((x, y, 5), (x[:4], y, 4), (x, y[:3], 4), (x[:0], y, 1)):
        with pytest.raises(IndexError):
            compiled(*arguments)
