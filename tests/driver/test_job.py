"""A report shows the very derivative that `ez.value_and_grad` runs."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import enzbench as ez
from enzbench.driver.job import Job

KERNELS = Path(__file__).parents[2] / "benchmarks" / "kernels"
INPUTS = runpy.run_path(str(KERNELS / "workloads.py"))["INPUTS"]


@pytest.fixture
def runs(monkeypatch):
    """The derivative of each job that runs."""
    found, run = [], Job.run

    def noting(job, *args):
        found.append(job.derivative)
        return run(job, *args)

    monkeypatch.setattr(Job, "run", noting)
    return found


def shown(f, *args, **options):
    return ez.explain(f, *args, show="ir", **options)._explanation.derivative


@pytest.mark.parametrize("name", INPUTS)
def test_on_the_benchmark_kernels(name):
    f = ez.compile((KERNELS / f"{name}.c").read_text(), lang="c", fuse=True).f
    assert shown(f, argnums=0) is ez.value_and_grad(f).job(INPUTS[name]).derivative


def smooth(x, work, k):
    for i in range(1, len(x)):
        work[i] = np.sin(k * x[i] - work[i - 1])
    return np.sum(work**2)


@pytest.mark.parametrize("options", [{"fuse": True}, {"fuse": False, "tape": "all", "fastmath": True}])
@pytest.mark.parametrize("overlap", [False, True])
def test_on_a_python_program(runs, options, overlap):
    x = np.linspace(0, 1, 6)
    args = (x, x if overlap else np.zeros(6), 2.0)
    ez.value_and_grad(smooth, (0, 2), **options)(*args)
    derivative = shown(smooth, *args, argnums=(0, 2), **options)
    assert [each is derivative for each in runs] == [True, True]
    assert derivative.request.disjoint is not overlap


def test_the_check_runs_it_too(runs):
    args = (np.linspace(0, 1, 3), np.zeros(3), 2.0)
    assert ez.check(smooth, *args, argnums=0)
    assert any(each is ez.value_and_grad(smooth).job(args).derivative for each in runs)
