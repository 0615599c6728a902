"""Python's side of `enzbench.runtime`: loads it, once for each process, and answers its calls."""

import ctypes
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from numbers import Real
from typing import Any, TypeVar

from enzbench import disk, runtime
from enzbench.backend import machine, vector_math
from enzbench.backend.bridge.census import Census
from enzbench.backend.bridge.cpus import usable_cpus
from enzbench.backend.bridge.faults import explain_failure
from enzbench.backend.bridge.handlers import install_guard
from enzbench.backend.bridge.output import print_piece
from enzbench.diagnostics import EnzymeError, SignatureError

_PATIENCE = 0.05  # Seconds between two looks at the clock.
_Result = TypeVar("_Result")


def symbols() -> dict[str, int]:
    """The runtime's addresses by name. `enzbench_c_printf` also answers to `printf`, and so on."""
    with machine.LOCK:
        return _start()[1]


@cache
def _start() -> tuple[Any, dict[str, int]]:
    units = runtime.units_here()
    if not runtime.path_of(units[-1]).exists():
        hint = "use Linux, Windows on x86-64, or macOS on Apple silicon"
        raise EnzymeError(f"enzbench has no runtime for {units[-1]}", hint=hint)
    code, names = disk.kept(["runtime", *units], lambda: compile_units(units))
    library = machine.load(code, names, {})
    found = {name: int(library[name]) for name in names}
    found |= {
        name.removeprefix("enzbench_c_"): at for name, at in found.items() if name.startswith("enzbench_c_")
    }
    found |= {"free": found["enzbench_free"], "realloc": found["enzbench_realloc"], "_exit": found["exit"]}
    _set(found["enzbench_explain_failure"], id(explain_failure))
    _set(found["enzbench_cpu_count"], usable_cpus())
    _set(found["enzbench_print"], id(print_piece))
    for k, base in enumerate(vector_math.library_bases()):
        _set(found["enzbench_math_libraries"] + 8 * k, base)
    ctypes.CFUNCTYPE(None)(found["enzbench_start"])()
    install_guard(ctypes.PYFUNCTYPE(None, ctypes.c_bool)(found["enzbench_catch_faults"]))
    watch = ctypes.CFUNCTYPE(None, ctypes.c_uint64)(found["enzbench_start_watchdog"])
    watch(threading.main_thread().ident)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: watch(threading.get_ident()))
    # The watchdog runs this code until the process ends.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(library))
    return library, found


def compile_units(units: Sequence[str]) -> tuple[bytes, list[str]]:
    """The object code, and the names that it exports."""
    with machine.parsed(*(machine.guarded(runtime.text_of(unit)) for unit in units)) as module:
        defined = [each for each in (*module.functions, *module.global_variables) if not each.is_declaration]
        exports = [each.name for each in defined if re.fullmatch(r"enzbench_\w+", each.name)]
        for each in defined:
            if each.name not in exports:
                each.linkage = "internal"
        return machine.object_code(module), exports


def _set(address: int, value: int) -> None:
    ctypes.c_uint64.from_address(address).value = value


@cache
def function(name: str, result: Any, *params: Any) -> Any:
    """One of the runtime's, to be called with the GIL held."""
    return ctypes.PYFUNCTYPE(result, *params)(symbols()[name])


def share_cpus_with_blas(get_threads: int, set_threads: int) -> None:
    """Given the addresses of those two functions, the pool keeps the BLAS to one thread while it runs."""
    _set(symbols()["enzbench_get_blas_threads"], get_threads)
    _set(symbols()["enzbench_set_blas_threads"], set_threads)


def end(call: int, free_heap: bool) -> None:
    function("enzbench_end", None, ctypes.c_void_p, ctypes.c_bool)(call, free_heap)


def tape_bytes(call: int) -> int:
    """What a finished call still holds for the reverse sweep."""
    return int(Census.of(call, symbols()["enzbench_take_stock"]).held)


@contextmanager
def counting() -> Iterator[Census]:
    """Counts the tape of this thread's calls. What one leaves behind, the next starts from."""
    census, set_census = Census(), function("enzbench_set_census", None, ctypes.c_void_p)
    try:
        set_census(ctypes.byref(census))
        yield census
    finally:
        set_census(None)


def memory_limit(bytes: float | None = None) -> int:
    """The most that the tapes and the heap of compiled code may hold at once. Sets it first, if given."""
    limit = ctypes.c_int64.from_address(symbols()["enzbench_memory_limit"])
    if bytes is not None:
        if not isinstance(bytes, Real) or not 1 <= float(bytes) <= 1 << 46:
            raise SignatureError(
                f"the memory limit is {bytes!r}", hint="give a number of bytes, from 1 to 2**46"
            )
        limit.value = int(bytes)
    return limit.value


def run_in_threads(jobs: Sequence[Callable[[], _Result]], cpu_seconds: float | None = None) -> list[_Result]:
    """Runs each job in a thread of its own. An interrupt, or the failure of one, stops them all.

    So does a TimeoutError, once the process has used `cpu_seconds` more.
    """
    records: list[int] = []
    everyone_started = threading.Barrier(len(jobs) + 1)

    def run(job: Callable[[], _Result]) -> _Result:
        records.append(function("enzbench_thread", ctypes.c_void_p)())
        everyone_started.wait()
        return job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        try:
            futures = [pool.submit(run, job) for job in jobs]
            everyone_started.wait()
            started = time.process_time()
            while cpu_seconds is not None and wait(futures, _PATIENCE).not_done:
                if time.process_time() - started > cpu_seconds:
                    raise TimeoutError
            finished, _ = wait(futures, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            return [future.result() for future in futures]
        finally:
            everyone_started.abort()
            for record in records:
                function("enzbench_cancel", None, ctypes.c_void_p)(record)
