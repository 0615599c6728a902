import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import enzbench as ez
from enzbench import disk
from enzbench.driver import stages
from enzbench.frontends.c import driver

PROGRAM = """
import numpy as np, enzbench as ez
arrays = ez.compile('''
import numpy as np
def f(x, w, k):
    for _ in range(3):
        x = np.tanh(w @ x) + np.exp(-x * x)
    return np.sum(x[1:] * x[:-1]) + x[k]
''').f
loop = ez.compile('''
#include <math.h>
double scale = 2;
double f(double *x, int n) { double s = 1; for (int i = 1; i < n; i++) s += sin(s * x[i]) * x[i - 1];
  return scale * s; }
''', lang="c").f
x, w = np.linspace(0, 1, 9), np.eye(9) + 0.1
print(ez.grad(arrays)(x, w, 2).tobytes(), ez.grad(loop)(x, 9).tobytes())
try:
    ez.grad(loop)(x, 99)
except Exception as error:
    print(error)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ENZBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(folder):
    return {path: path.stat().st_ino for path in folder.rglob("*") if path.is_file()}


def keep(value, key="key"):
    return disk.kept([key], lambda: value)


def test_another_process_compiles_nothing_and_gets_the_same_bits_and_errors(folder):
    def run(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment), entries(folder)

    cold = run("1")
    assert b"line 4" in cold[0] and cold[1]
    assert run("2") == cold


def test_a_kept_derivative_is_not_derived_again_until_its_tape_is_asked_about(folder, monkeypatch):
    def f(x, n):
        for _ in range(n):
            x = x * x - 1.0
        return x

    derived, differentiate = [], stages.differentiate
    monkeypatch.setattr(stages, "differentiate", lambda *given: derived.append(1) or differentiate(*given))
    first, second, third = (ez.jit(f, fuse=False) for _ in range(3))
    assert ez.value_and_grad(first)(0.5, 2) == ez.value_and_grad(second)(0.5, 2) == (-0.4375, -1.5)
    assert len(derived) == 1
    assert [slot.bytes for slot in ez.explain(second, 0.5, 100).tape.slots] == [800]
    with pytest.raises(MemoryError, match=r"the largest tape slot is .*line"):
        ez.value_and_grad(third)(0.5, 10**14)


def test_a_program_that_warns_does_so_at_each_compile(folder):
    source = """double __enzyme_autodiff(void *, ...); extern int enzyme_const;
    double through(double x, double *scratch) { *scratch = x; return scratch[(int)x - 3] * x; }
    double f(double x, double *scratch) { return __enzyme_autodiff(through, x, enzyme_const, scratch); }"""
    for _ in range(2):
        f = ez.compile(source, lang="c").f
        with pytest.warns(ez.EnzymeWarning, match="scratch"):
            f(3.0, np.zeros(1))


def test_the_key_decides(folder, monkeypatch):
    assert [keep("a"), keep("b"), keep("c", "other"), disk.kept(["k", "ey"], lambda: "d")] == list("aacd")
    monkeypatch.setattr(disk, "_INSTALLATION", b"another machine")
    assert keep("e") == "e"


@pytest.mark.parametrize("name", ["get_host_cpu_name", "get_process_triple"])
def test_another_cpu_is_another_installation(name, monkeypatch):
    usual = disk._installation()
    monkeypatch.setattr(disk.llvm, name, lambda: "other")
    assert disk._installation() != usual


def test_empty_keeps_nothing_and_unset_is_the_usual_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("ENZBENCH_CACHE", "")
    assert (keep("a"), keep("b"), entries(tmp_path)) == ("a", "b", {})
    monkeypatch.delenv("ENZBENCH_CACHE")
    assert (keep("a"), keep("b"), len(entries(tmp_path))) == ("a", "a", 1)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b.replace(b"old", b"odd")])
def test_a_damaged_entry_is_rebuilt(folder, damage):
    keep("old")
    (path,) = entries(folder)
    path.write_bytes(damage(path.read_bytes()))
    assert (keep("new"), keep("newer")) == ("new", "new")


def test_what_others_could_write_is_not_read(folder):
    keep("a")
    (path,) = entries(folder)
    assert not any(each.stat().st_mode & 0o077 for each in folder.rglob("*"))
    path.chmod(0o666)
    assert keep("b") == "b"
    path.parent.parent.chmod(0o777)
    assert keep("c") == "c"


def test_a_full_or_unusable_folder_only_costs_time(folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    folder.write_text("not a folder")
    assert keep("a") == "a"
    folder.unlink()
    monkeypatch.setattr(os, "replace", full)
    assert (keep("b"), entries(folder)) == ("b", {})


def test_the_least_recently_used_go_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(disk, "MAX_BYTES", 80_000)
    keep("favourite")
    (folder / "notes").touch()
    for k in range(200):
        for path in entries(folder):  # A file's clock is coarse, so time is made to pass.
            os.utime(path, (0, path.stat().st_mtime - 1))
        assert keep("forgotten") == "favourite"
        keep(bytes(1000), str(k))
    assert 40_000 < sum(path.stat().st_size for path in entries(folder)) <= 80_000
    assert (folder / "notes").exists()


def test_thirty_at_once_while_room_is_made(folder, monkeypatch):
    monkeypatch.setattr(disk, "MAX_BYTES", 200_000)
    values = [str(k) * 3000 for k in range(40)]
    with ThreadPoolExecutor(30) as pool:
        assert all(pool.map(lambda _: [keep(value, value) for value in values] == values, range(30)))


def test_an_edited_header_is_read_again(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for slope in (2, 3):
        (tmp_path / "slope.h").write_text(f"#define SLOPE {slope}\n")
        f = ez.compile('#include "slope.h"\ndouble f(double x) { return SLOPE * x; }', lang="c").f
        assert f(1.0) == slope


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("#include </tmp/a.h>", []),
        ("#include <a/../../b.h>", []),
        ("#include NAME", []),
        ("#if __has_include(<a.h>)", []),
        ("char *t = __TIME__;", []),
        ("#include <a.h>", ["-I", "mine"]),
    ],
)
def test_clang_runs_again_if_it_may_look_outside(text, flags):
    assert driver._is_self_contained("#include <math.h> // We include this.", [])
    assert not driver._is_self_contained(text, flags)
