"""The tape's figures, against the memory that a gradient really needs."""

import re
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

import enzbench as ez

SOURCE = """import numpy as np
def step(u):
    return 0.999 * u + 0.001
def simulate(u, n):
    for i in range(n):
        u = step(u)
    return np.sum(u * u)
def history(u, n):
    states = [u * 2]
    for i in range(n):
        states.append(states[-1] * states[-1])
    return np.sum(states[-1])
def descend(u, n):
    if n == 0:
        return np.sum(u)
    return descend(u * u, n - 1) * 0.5
def hoard(u, n):
    states = [u * 2]
    for i in range(n):
        states.append(states[-1] + 1)
    return states[-1][0]
def misfit(theta, steps):
    u, w, total = 10.0, 5.0, 0.0
    for k in range(steps):
        u, w = u + 1e-4 * u * (theta[0] - theta[1] * w), w + 1e-4 * w * (theta[3] * u - theta[2])
        total += (u - w) ** 2
    return total
def mingle(x, n):
    while n > 0:
        n -= 1 + (x > 9)
        x = np.sin(x)
    return x
def evolve(u, n):
    for i in range(n):
        u = step(u)
    return u
"""
VECTORS = """#include <vector>
double f(double *x, long n) {
  std::vector<double> u(x, x + 20000);
  for (long t = 0; t < n; t++) {
    std::vector<double> v(20000);
    for (long i = 1; i < 20000; i++) v[i] = u[i] * u[i - 1];
    u = std::move(v);
  }
  return u[19999];
}"""
IN_PLACE = """double f(double *x, long n, long m) {
  for (long t = 0; t < m; t++)
    for (long i = 1; i < n; i++) x[i] = x[i] * x[i - 1];
  return x[n - 1];
}"""
U = np.linspace(0.1, 0.5, 20_000)


@pytest.fixture(scope="module")
def programs():
    return ez.compile(SOURCE)


@contextmanager
def limited(bytes):
    before = ez.memory_limit()
    ez.memory_limit(bytes)
    try:
        yield
    finally:
        ez.memory_limit(before)


def tape_of(f, *args, **options):
    return ez.explain(f, *args, show=(), **options).tape


@pytest.mark.parametrize("name", ["simulate", "history", "descend", "vectors", "checkpointed"])
def test_a_gradient_needs_about_the_bytes_that_the_report_says(programs, name):
    options = {"checkpoint": 30} if name == "checkpointed" else {}
    f = ez.compile(VECTORS, "c++").f if name == "vectors" else getattr(programs, name, programs.simulate)
    tape, gradient = tape_of(f, U, 100, **options), ez.value_and_grad(f, fuse=False, **options)
    shares = [slot.bytes for slot in tape.slots]
    assert shares == sorted(shares, reverse=True) and sum(shares) == tape.bytes > 30 * U.nbytes
    own = 101 * U.nbytes * (name in ("history", "descend"))  # These functions keep arrays themselves.
    with limited(1.3 * tape.bytes + own):
        gradient(U, 100)
    with limited(tape.bytes), pytest.raises(MemoryError, match="largest tape slot"):
        gradient(U, 100)


def test_kept_arrays_are_slots_and_the_formula_counts_them(programs):
    tape = tape_of(programs.simulate, U, 100)
    assert {(slot.name, slot.type, slot.bytes) for slot in tape.slots[:2]} == {
        ("u", "array", 100 * U.nbytes),
        ("u'", "shadow", 100 * U.nbytes),
    }
    assert {slot.line for slot in tape.slots[:2]} == {3}
    assert eval(tape.formula.replace("·", "*"), {"u": U, "n": 100}) == tape.bytes


def test_a_pullback_holds_what_the_report_says(programs):
    said = tape_of(programs.evolve, U, 1000).bytes
    with limited(1), pytest.raises(MemoryError):  # A failed call gives the spare memory back.
        ez.vjp(programs.evolve, U, 1000)
    before = psutil.Process().memory_info().rss
    _, pullback = ez.vjp(programs.evolve, U, 1000)
    assert 0.8 < (psutil.Process().memory_info().rss - before) / said < 1.4
    assert f"{said} bytes" in repr(pullback)


def test_a_record_is_shared_among_its_slots(programs):
    tape = tape_of(programs.mingle, 1.0, 5000)
    assert [slot.bytes for slot in tape.slots] == [8 * 5000] * (tape.bytes // (8 * 5000))


def test_a_pointer_to_an_inner_tape_is_named_after_its_slot(programs):
    names = {slot.name for slot in tape_of(programs.descend, U[:9], 3).slots}
    assert "tape of u[…]" in names and not any("_cache" in name for name in names)


def test_without_examples_no_slot_has_bytes(programs):
    tape = tape_of(ez.compile(IN_PLACE, "c").f)
    assert tape.slots and {slot.bytes for slot in tape.slots} == {None}


def test_a_snapshot_has_the_size_that_one_more_adds(programs):
    theta = np.array([1.0, 0.35, 0.45, 0.12])
    fewer, more = (tape_of(programs.misfit, theta, 30_000, checkpoint=n) for n in (50, 51))
    assert f"51 snapshots of {more.bytes - fewer.bytes}" in more.formula


def test_a_checkpointed_formula_is_what_was_measured():
    tape = tape_of(ez.compile(IN_PLACE, "c").f, np.ones(50), 50, 40, checkpoint=5)
    assert [slot.bytes for slot in tape.slots] == [5 * (400 + 8), 400, 392, 392]


def test_the_error_blames_the_arrays_and_agrees_with_the_report(programs):
    with limited(4_000_000), pytest.raises(MemoryError) as caught:
        ez.grad(programs.simulate)(U, 100)
    blamed = re.search(
        r"largest tape slot is the (\w+) `(.*?)` .*?line (\d+)\), of (.*?) bytes", str(caught.value)
    )
    slots = tape_of(programs.simulate, U, 100).slots[:2]
    assert blamed.groups() in {(slot.type, slot.name, str(slot.line), slot.size) for slot in slots}


def test_the_error_blames_no_tape_for_the_programs_own_arrays(programs):
    with limited(4_000_000), pytest.raises(MemoryError, match=r"own arrays take .* line 20") as caught:
        programs.hoard(U, 100)
    assert "checkpoint" not in str(caught.value)


def test_a_call_with_a_rule_names_its_result_and_its_tape_apart():
    def root(p):
        return np.sqrt(p)

    ez.reverse_rule(root)(lambda args, t, t_bar: (t_bar / (2 * t),))

    def misfit(p):
        s = 0.0
        for i in range(len(p)):
            s += np.sin(root(p[i]) * 3)
        return s

    names = {slot.name for slot in ez.explain(misfit, np.ones(4), show="tape").tape.slots}
    assert names == {"tape of root(p[i])", "root(p[i])·3"}
