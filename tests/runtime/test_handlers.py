"""The guard and `faulthandler`, in a process that may die."""

import signal
import subprocess
import sys

SCRIPT = """
import ctypes, faulthandler, os
from faulthandler import enable as early_enable
import enzbench as ez

faulthandler.enable()
first = ez.compile("define double @f(ptr %x) { %y = load double, ptr %x ret double %y }", "llvm").f
for switch in [faulthandler.is_enabled, lambda: faulthandler.disable(), lambda: faulthandler.enable()] * 2:
    switch()
    try:
        first(None)
    except ez.NativeFault:
        print("caught", flush=True)
faulthandler.disable()
with open(os.devnull, "w") as nowhere:
    early_enable(nowhere)
    try:
        first(None)
    except ez.NativeFault:
        print("caught", flush=True)
    faulthandler.disable()
faulthandler.enable()
ctypes.string_at(8)
"""


def test_faulthandler_reports_only_the_faults_that_are_not_ours(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=100, cwd=tmp_path
    )
    assert run.stdout.split() == ["caught"] * 7
    # On Windows, ctypes makes an OSError of the fault.
    status, report = (
        (1, "fatal exception") if sys.platform == "win32" else (-signal.SIGSEGV, "Fatal Python error")
    )
    assert run.returncode == status
    assert run.stderr.count(report) == 1 and "string_at" in run.stderr
