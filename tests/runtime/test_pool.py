"""The pool of threads: errors, interrupts, forks, and the tapes that its threads keep."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import enzbench as ez
from enzbench.backend.bridge.cpus import quotas

N = 100_000


def gather(x, where, spins):
    total = 0.0
    for i in ez.prange(len(where)):
        t = x[where[i]]
        while t > 0.5 or (spins and t < 2):  # With `spins`, it never ends.
            t = np.sin(t)
        total += t * t
    return total


gradient = ez.grad(gather, threads=3)
X, WHERE = np.array([0.3, 0.7]), np.arange(N) % 2


def check():
    t, slope = 0.7, 1.0
    while t > 0.5:
        t, slope = np.sin(t), slope * np.cos(t)
    np.testing.assert_allclose(gradient(X, WHERE, False), [N * 0.3, N * t * slope])


@pytest.mark.parametrize("place", [0, N // 24, N - 1])
def test_an_error_in_one_thread_stops_the_others_and_is_raised_once(place):
    where = WHERE.copy()
    where[place] = 5
    with pytest.raises(IndexError, match=r"x\[where\[i\]\]"):
        gradient(X, where, False)
    check()


def test_an_error_or_an_interrupt_stops_threads_that_would_never_end():
    endless = ez.jit(gather, threads=3)
    with pytest.raises(IndexError):
        endless(X, np.array([0, 0, 5]), True)
    interrupt = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    interrupt.start()
    with pytest.raises(KeyboardInterrupt):
        endless(X, WHERE, True)
    assert endless(X, WHERE[::2].copy(), False) == pytest.approx(N / 2 * 0.09)


def test_python_threads_take_turns_at_the_pool():
    with ThreadPoolExecutor(4) as callers:
        list(callers.map(lambda _: check(), range(12)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_starts_threads_of_its_own():
    check()
    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_each_thread_s_tape_is_counted_and_given_back():
    f = ez.jit(gather, threads=3)
    usual = ez.memory_limit()
    try:
        ez.memory_limit(2**26)
        for _ in range(12):  # Together they would pass the limit.
            _, pullback = ez.vjp(f, X, WHERE, False)
            np.testing.assert_allclose(pullback(1.0)[0], gradient(X, WHERE, False))
            del pullback
        ez.memory_limit(2**22)
        with pytest.raises(MemoryError, match="tape"):
            ez.vjp(f, X, WHERE, False)
    finally:
        ez.memory_limit(usual)


def test_a_container_s_quota_is_read_in_both_layouts(tmp_path):
    files = {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}
    files |= {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert quotas(tmp_path, "0::/a/b\n") == [2]
    assert quotas(tmp_path, "5:memory:/x\n3:cpu,cpuacct:/docker/1\n") == [3]
