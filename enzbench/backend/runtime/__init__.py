"""What compiled code needs at run time: a heap, the tape's arena, printing, and a guard against faults.

It is LLVM text, since a base install has no C compiler, and is loaded once for each process.
"""

import ctypes
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from numbers import Real
from typing import Any, TypeVar

from enzbench import disk
from enzbench.backend import machine, vector_math
from enzbench.backend.runtime import system
from enzbench.backend.runtime.census import Census
from enzbench.backend.runtime.faults import explain_failure
from enzbench.backend.runtime.handlers import install_guard
from enzbench.backend.runtime.output import print_piece
from enzbench.diagnostics import SignatureError

DEFAULT_MEMORY_LIMIT = 1 << 30  # Half of a 2 GB container.

_PARTS = (
    "records",
    "imports",
    "threads",
    "segments",
    "heap",
    "arena",
    "extents",
    "guard",
    "output",
    "streams",
    "gamma",
)
_MEASURING = ("census", "sampler")
_PATIENCE = 0.05  # Seconds between two looks at the clock.
_EXPORT = re.compile(r"^(?:define [^@]*)?@(enzbench_\w+)", re.MULTILINE)
_Result = TypeVar("_Result")


def text_of(*parts: str) -> str:
    return "".join(files(__name__).joinpath(f"{part}.ll").read_text(encoding="utf-8") for part in parts)


def symbols() -> dict[str, int]:
    """The runtime's addresses by name. `enzbench_c_printf` also answers to `printf`, and so on."""
    with machine.LOCK:
        return _start()[1]


@cache
def _start() -> tuple[Any, dict[str, int]]:
    text = text_of(*_PARTS, *_MEASURING, "darwin" if system.IS_DARWIN else "linux") + system.constants()
    code = disk.kept(["runtime", text], lambda: _compile(text))
    names = _EXPORT.findall(text)
    library = machine.load(code, names, {})
    found = {name: int(library[name]) for name in names}
    found |= {
        name.removeprefix("enzbench_c_"): at for name, at in found.items() if name.startswith("enzbench_c_")
    }
    found |= {"free": found["enzbench_free"], "realloc": found["enzbench_realloc"], "_exit": found["exit"]}
    _set(found["enzbench_memory_limit"], DEFAULT_MEMORY_LIMIT)
    _set(found["enzbench_explain_failure"], id(explain_failure))
    _set(found["enzbench_print"], id(print_piece))
    for k, base in enumerate(vector_math.library_bases()):
        _set(found["enzbench_math_libraries"] + 8 * k, base)
    ctypes.CFUNCTYPE(None)(found["enzbench_start"])()
    install_guard(found)
    watch = ctypes.CFUNCTYPE(None, ctypes.c_uint64)(found["enzbench_start_watchdog"])
    watch(threading.main_thread().ident)
    os.register_at_fork(after_in_child=lambda: watch(threading.get_ident()))
    ctypes.pythonapi.Py_IncRef(
        ctypes.py_object(library)
    )  # The watchdog runs this code until the process ends.
    return library, found


def _compile(text: str) -> bytes:
    with machine.parsed(text) as module:
        machine.run_passes(module, "always_inliner")
        return machine.object_code(module)


def _set(address: int, value: int) -> None:
    ctypes.c_uint64.from_address(address).value = value


@cache
def function(name: str, result: Any, *params: Any) -> Any:
    """One of the runtime's, to be called with the GIL held."""
    return ctypes.PYFUNCTYPE(result, *params)(symbols()[name])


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
