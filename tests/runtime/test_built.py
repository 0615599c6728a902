"""The shipped LLVM text is what the C says, and every system's part of it fits the rest."""

import shutil
import sys

import llvmlite.binding as llvm
import pytest

from enzbench import runtime
from enzbench.runtime import build

SYSTEMS = [name for name, unit in build.UNITS.items() if "systems/" in unit.patterns]


def symbols(*units):
    """Those that they define, and those that they leave undefined."""
    with llvm.create_context() as context, llvm.parse_assembly("", context) as module:
        for unit in units:
            module.link_in(llvm.parse_assembly(runtime.text_of(unit), context))
        module.verify()
        found = {each.name: each.is_declaration for each in (*module.functions, *module.global_variables)}
    undefined = {name for name, is_declared in found.items() if is_declared and not name.startswith("llvm.")}
    return found.keys() - undefined, undefined


def test_nothing_is_stale():
    assert not list(filter(build.is_stale, build.UNITS)), "run `python -m enzbench.runtime.build`"
    assert {path.stem for path in runtime.path_of("any").parent.iterdir()} == set(build.UNITS)


def test_an_edit_makes_stale_only_what_it_reaches(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "FOLDER", shutil.copytree(runtime.FOLDER, tmp_path / "runtime"))
    (build.FOLDER / "memory/arena.c").write_text("")
    assert list(filter(build.is_stale, build.UNITS)) == ["memory"]
    (build.FOLDER / "memory/host.h").write_text("")
    assert all(map(build.is_stale, ["memory", "bump", *SYSTEMS]))


@pytest.mark.skipif(sys.platform == "win32", reason="`zig cc` needs file locks that Wine lacks")
def test_the_command_still_makes_what_is_shipped():
    assert build.translate("bump") == runtime.text_of("bump")


def test_memory_and_library_know_neither_python_nor_a_system():
    host = {
        "fail",
        "enzbench_call",
        "enter_runtime",
        "leave_runtime",
        "lock",
        "unlock",
        "map_pages",
        "unmap_pages",
    }
    libc = {"malloc", "calloc", "realloc", "free", "strlen", "pow", "tan", "log", "tgamma"}
    assert host <= symbols("memory", "library")[1] <= host | libc


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_defines_all_that_the_guard_asks_of_linux(system):
    asked = symbols("memory", "guard")[1] & symbols("linux-x86_64")[0]
    assert len(asked) > 10 and asked <= symbols("memory", "guard", system)[0]
