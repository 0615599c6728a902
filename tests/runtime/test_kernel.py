"""One real kernel is sent every kind of fault, and must compute a right gradient after each."""

import platform
import re
import sys
import time

import psutil
import pytest
from jupyter_client import KernelManager

# Seconds for a loop to get going. On Windows it always takes them all: the process we see is only a launcher.
PATIENCE = 3 if sys.platform == "win32" else 30

SETUP = """
%load_ext enzbench
import numpy as np, enzbench as ez
x = np.array([1.0, 2.0, 3.0])
taped = ez.grad(ez.compile("double f(double *x, int n) { while (--n) x[n - 1] *= x[n]; return *x; }", "c").f)
ez.memory_limit(50_000_000)
"""
HEADERS = {
    "python": "import numpy as np",
    "c": "#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>",
    "cpp": "#include <stdexcept>\n#include <vector>",
    "llvm": "",
}

# The language and options, the call, the exception, and the cell, in which "!!" marks the line to be named.
FAULTS = {
    "index": ("python", "f(x, 3)", "IndexError", "def f(x, i):\n  return x[i] !!"),
    "negative index": ("python", "ez.grad(f)(x, -4)", "IndexError", "def f(x, i):\n  return x[i] !!"),
    "store in a loop": (
        "python",
        "ez.jvp(f, (x,), (x,))",
        "IndexError",
        "def f(x):\n  for i in range(9):\n    x[i] *= 2 !!\n  return x[0]",
    ),
    "division": ("python", "f(1, 0)", "ZeroDivisionError", "def f(a, b):\n  return a // b !!"),
    "assert": ("python", "ez.vjp(f, -1.0)", "AssertionError", "def f(a):\n  assert a > 0 !!\n  return a"),
    "raise": (
        "python",
        "f(1.0)",
        "ValueError",
        "def f(a):\n  if a:\n    raise ValueError('no') !!\n  return a",
    ),
    "shapes": ("python", "f(x, x[:2])", "ValueError", "def f(a, b):\n  return np.sum(a + b) !!"),
    "recursion": (
        "python",
        "ez.grad(f)(1.0)",
        "RecursionError",
        "def f(a): return f(a) * a if a else a !!",
    ),
    "huge array": ("python", "f(10**12)", "MemoryError", "def f(n):\n  return np.ones(n) !!"),
    "endless tape": (
        "python",
        "ez.grad(f)(1.0)",
        "MemoryError",
        "def f(a):\n  while a > 0: a = a * a !!\n  return a",
    ),
    "in a batch": (
        "python",
        "ez.batch(f)(np.eye(3), [0, 1, 7])",
        "IndexError",
        "def f(x, i):\n  return x[i] !!",
    ),
    "n too large": (
        "c",
        "ez.grad(f)(x, 1000)",
        "IndexError",
        "double f(double *x, int n) {\n double s = 0;\n while (n--) s += x[n]; !!\n return s; }",
    ),
    "local": (
        "c",
        "f(4)",
        "IndexError",
        "double f(int i) {\n double a[4] = {1, 2};\n a[i] = 1; !!\n return a[1]; }",
    ),
    "global": ("c", "f(-1)", "IndexError", "double a[4];\nvoid f(int i) {\n a[i] = 1; !!\n}"),
    "heap": (
        "c",
        "f(8)",
        "IndexError",
        "double *f(int n) {\n double *a = malloc(n);\n a[n - 1] = 1; !!\n return a; }",
    ),
    "memset": ("c", "f(x, 99)", "IndexError", "void f(double *x, long n) {\n memset(x, 0, 8 * n); !!\n}"),
    "null": ("c", "f(None)", "NativeFault", "double f(double *p) {\n return *p; !!\n}"),
    "wild": ("c", "f(1 << 44)", "NativeFault", "void f(long long p) {\n *(double *)p = 1; !!\n}"),
    "null in libc": ("c", "f(None)", "NativeFault", "long f(char *p) {\n return strlen(p); !!\n}"),
    "null printed": ("c", "f(8)", "NativeFault", 'void f(long long p) {\n printf("%s!", (char *)p); !!\n}'),
    "wild call": ("c", "f(64)", "NativeFault", "int f(long long p) {\n return ((int (*)(void))p)(); !!\n}"),
    "modulo": ("c", "f(1, 0)", "ZeroDivisionError", "int f(int a, int b) {\n return a % b; !!\n}"),
    "unchecked": ("c --no-checks", "f(1, 0)", "NativeFault", "int f(int a, int b) {\n return a / b; !!\n}"),
    "double free": (
        "c",
        "f(0)",
        "NativeFault",
        "void *volatile p;\nvoid f(int n) {\n p = malloc(8); free(p);\n free(p); !!\n}",
    ),
    "freeing an argument": ("c", "f(x)", "NativeFault", "void f(double *x) {\n free(x); !!\n}"),
    "abort": ("c", "f()", "NativeFault", "void f(void) {\n abort(); !!\n}"),
    "exit": ("c", "f()", "NativeFault", "void f(void) {\n exit(3); !!\n}"),
    "trap": ("c", "f()", "NativeFault", "void f(void) {\n __builtin_trap(); !!\n}"),
    "C assert": ("c", "f(0)", "AssertionError", "void f(int n) {\n assert(n); !!\n}"),
    "unchecked recursion": (
        "c --no-checks",
        "ez.grad(f)(1)",
        "RecursionError",
        "double f(double a) { return a ? f(a) * a : a; } !!",
    ),
    "huge local": (
        "c",
        "f(1 << 30)",
        "MemoryError",
        "int f(long n) { volatile char a[n]; a[0] = 1; return a[0]; } !!",
    ),
    "undefined": (
        "c",
        "f(1)",
        "CompileError",
        "int nowhere(int);\nint f(int n) {\n return nowhere(n); !!\n}",
    ),
    "signal": ("c", "f()", "CompileError", "int raise(int);\nint f(void) {\n return raise(6); !!\n}"),
    "huge global": ("c", "f(1)", "CompileError", "int a[1LL << 32];\nint f(int i) { return a[i]++; } !!"),
    "assembly": ("c", "f()", "CompileError", 'void f(void) {\n __asm__("hlt"); !!\n}'),
    "throw": ("cpp", "f(1)", "Error|Fault", 'void f(int n) {\n if (n) throw std::runtime_error("no"); !!\n}'),
    "at": (
        "cpp",
        "f(5)",
        "IndexError",
        "double f(int i) {\n std::vector<double> v(3);\n return v.at(i); !!\n}",
    ),
    "vector": (
        "cpp",
        "f(5)",
        "IndexError",
        "double f(int i) {\n std::vector<double> v(3, i);\n return v[i]; !!\n}",
    ),
    "load": (
        "llvm",
        "f(x)",
        "IndexError",
        "define double @f(ptr %x) {\n %p = getelementptr double, ptr %x, i64 3\n"
        " %y = load double, ptr %p !!\n ret double %y\n}",
    ),
    "sdiv": (
        "llvm",
        "f(0)",
        "ZeroDivisionError",
        "define i32 @f(i32 %n) {\n %y = sdiv i32 7, %n !!\n ret i32 %y\n}",
    ),
    "unreachable": ("llvm", "f()", "NativeFault", "define void @f() { unreachable } !!"),
    "invalid": (
        "llvm",
        "f(1)",
        "CompileError",
        "define i32 @f(i32 %n) {\n %y = add i32 %z, 1 !!\n %z = add i32 %y, 1\n ret i32 %y\n}",
    ),
}
# Each call ends at once if `go` is 0.
ENDLESS = {
    "python": ("python", "f(go)", "def f(a):\n  while a > 0: a = np.sin(a) + 1 !!\n  return a"),
    "unchecked": (
        "c --no-checks",
        "ez.jvp(f, (go,), (1.0,))",
        "double f(double a) {\n while (a) a = -a; !!\n return a; }",
    ),
    "empty": ("c", "f(go)", "void f(double a) { if (a) for (;;); } !!"),
    "allocating": (
        "c",
        "f(go)",
        "void *volatile p;\nvoid f(double a) { while (a) free(p = malloc(99)); } !!",
    ),
    "printing": ("c", "f(go)", 'void f(double a) { while (a) printf("%5000d", 1); } !!'),
    "threads": (
        "python",
        "ez.batch(f, threads=2)(np.full(64, go))",
        "def f(a):\n  while a: a = -a\n  return a",
    ),
}


class Kernel:
    def __init__(self):
        self.manager = KernelManager(ip="127.0.0.1")
        self.manager.start_kernel()
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(60)

    def run(self, code, meanwhile=lambda: None):
        """The reply's content."""
        request = self.client.execute(code, stop_on_error=False)
        meanwhile()
        while (reply := self.client.get_shell_msg(timeout=60))["parent_header"]["msg_id"] != request:
            pass
        return reply["content"]

    def define(self, options, body):
        """Runs the cell. Returns the reply, and how an error must name and quote the marked line."""
        header = HEADERS[options.split()[0]]
        lines = f"%%enzyme --show none --lang {options}\n{header}\n{body}".split("\n")
        reply = self.run("\n".join(lines).replace(" !!", ""))
        marked = [(number, line) for number, line in enumerate(lines, 1) if line.endswith("!!")]
        cell = f"Cell In[{reply['execution_count']}]"
        return reply, [text for n, line in marked for text in (f"{cell}, line {n}:", line[:-2].strip())]

    def assert_well(self):
        reply = self.run("assert x.tolist() == [1, 2, 3] and taped(x, 3).tolist() == [6, 3, 2]")
        assert reply["status"] == "ok", reply


@pytest.fixture(scope="module")
def kernel():
    kernel = Kernel()
    try:
        assert kernel.run(SETUP.strip())["status"] == "ok"
        yield kernel
    finally:
        kernel.client.stop_channels()
        kernel.manager.shutdown_kernel(now=True)


def assert_raised(reply, exception, expected):
    assert reply["status"] == "error"
    shown = "\n".join(reply["traceback"])
    assert re.search(exception, reply["ename"]), shown
    assert all(text in shown for text in expected), shown
    assert "enzbench/" not in shown or not expected


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_an_exception_at_the_users_line(kernel, name):
    if name == "unchecked" and platform.machine() in ("aarch64", "arm64"):
        pytest.skip("this processor divides by zero without a fault")
    options, call, exception, body = FAULTS[name]
    reply, expected = kernel.define(options, body)
    assert_raised(kernel.run(call) if reply["status"] == "ok" else reply, exception, expected)
    kernel.assert_well()


@pytest.mark.parametrize("name", ENDLESS)
def test_an_interrupt_stops_any_loop(kernel, name):
    options, call, body = ENDLESS[name]
    reply, expected = kernel.define(options, body)
    assert reply["status"] == kernel.run(f"go = 0.0; {call}; go = 1.0")["status"] == "ok"

    def interrupt():
        process = psutil.Process(kernel.manager.provisioner.pid)
        start, deadline = process.cpu_times().user, time.monotonic() + PATIENCE
        while process.cpu_times().user < start + 0.2 and time.monotonic() < deadline:
            time.sleep(0.05)
        kernel.manager.interrupt_kernel()

    assert_raised(kernel.run(call, interrupt), "KeyboardInterrupt", expected)
    kernel.assert_well()
