"""An object file that runs without Python: a module, the routines that it calls, and the runtime's memory."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from string import Formatter
from typing import Any

from enzbench import runtime
from enzbench.backend import jit, machine, routines, targets
from enzbench.backend.outline import outline_loops
from enzbench.backend.routines.code import Blas
from enzbench.backend.vector_math import with_vector_math
from enzbench.diagnostics import CompileError, Span
from enzbench.ir import libc
from enzbench.ir.cfg import string_constant
from enzbench.ir.core import Constant, Module
from enzbench.ir.failure import Site
from enzbench.ir.references import reachable
from enzbench.ir.routines import ROUTINES
from enzbench.ir.writer import write

ATTEMPT, MESSAGE, LENGTHS = "enzbench_attempt", "enzbench_message", "enzbench_lengths"
MOST_LENGTHS = 1024
# An error's code is its place here. runtime/exported/host.c knows the first two.
ERRORS = [
    *["NativeFault", "MemoryError", "IndexError", "ValueError", "ZeroDivisionError", "OverflowError"],
    *["AssertionError", "RecursionError", "LinAlgError"],
]

_RUNTIME = "bump", "memory", "library", "exported"
_FORTRAN_NAME = re.compile(r"[sdczi][a-z0-9]+_")
_ON_WINDOWS = {"_longjmp": "longjmp", "sched_yield": "SwitchToThread"}
# WebAssembly has one thread, no return addresses, and no way to jump out of a function.
_RETURN_ADDRESS = re.compile(r"(tail )?call ptr @llvm\.returnaddress.*")
_FOR_WASM = """
define i32 @_setjmp(ptr %landing, ptr %frame) { ret i32 0 }
define i32 @sched_yield() { ret i32 0 }
define void @_longjmp(ptr %landing, i32 %value) {
  call void @llvm.trap()
  unreachable
}
"""


@dataclass(frozen=True)
class ObjectFile:
    code: bytes
    errors: list[str]  # The names of the exceptions that the codes from 1 stand for.
    blas: list[str]  # The functions of BLAS and LAPACK that it needs.
    recurses: bool


def compile_alone(
    module: Module, names: Mapping[str, str], target: targets.Target, *, fastmath: bool, blas: Blas, at: Span
) -> ObjectFile:
    """Only the keys of `names` are visible from outside, each under its value."""
    module, roots = module.copy(), [name for name in names if name in module.functions]
    used, first_uses = reachable(module, roots), jit.first_uses(module)
    jit.refuse_unguarded(module, used, first_uses)
    errors = _restate_sites(module, used)
    own = set(module.functions)
    needed_by = _add_routines(module, used, blas)
    roots += [name for name in module.functions if name not in own]
    outline_loops(module)
    text = with_vector_math(write(module, roots=roots, fastmath=fastmath), machine.Vectors(*target.vectors))
    text = machine.with_attributes(text, 'uwtable null_pointer_is_valid "prefer-vector-width"="512"')
    with target.machine() as processor:
        with machine.optimised(text, runtime.text_of("prelude"), target=processor) as program:
            wanted = _undefined(program)
            _rename(program, {name: f"enzbench_c_{name}" for name in wanted & _replaced_by_runtime()})
            text = str(program)
        with machine.parsed(text, *_runtime_for(target), target=processor) as whole:
            _hide_all_but(whole, names)
            missing = wanted & _undefined(whole)
            _rename(whole, {**names, **(_ON_WINDOWS if "windows" in target.triple else {})})
            text = str(whole)
    in_blas = sorted(name for name in missing & needed_by.keys() if _FORTRAN_NAME.fullmatch(name))
    for name in sorted(missing.difference(in_blas)):
        if not libc.is_in_c_library(name):
            raise _needs_python(name, needed_by.get(name) or first_uses.get(name) or at)
    try:
        return ObjectFile(targets.object_for(target, text), errors, in_blas, "enzbench_stack_room" in wanted)
    except targets.Unselectable as complaint:
        raise CompileError(str(complaint), at, "avoid `long double`, or choose another target") from None


def _runtime_for(target: targets.Target) -> list[str]:
    texts = [*map(runtime.text_of, _RUNTIME)]
    if not target.triple.startswith("wasm"):
        return texts
    return [*(_RETURN_ADDRESS.sub("inttoptr i64 0 to ptr", text) for text in texts), _FOR_WASM]


def _needs_python(name: str, at: Span) -> CompileError:
    message = f"this cannot be exported: it needs `{name}`, which only Python supplies"
    return CompileError(message, at, "take it out of the function; pass in as an argument what it gives")


def _sites(module: Module, used: set[str]) -> Iterator[tuple[str, Site]]:
    for name, variable in module.globals.items():
        text = variable.initializer.value if isinstance(variable.initializer, Constant) else None
        if name in used and variable.constant and isinstance(text, bytes) and text.startswith(b'["'):
            with suppress(ValueError, TypeError):
                if (site := Site.decode(text)).encode() == text:  # Otherwise it is a string of the user's.
                    yield name, site


def _restate_sites(module: Module, used: set[str]) -> list[str]:
    """Gives each the form that runtime/exported/host.c reads. Returns the errors, by their codes."""
    errors = list(ERRORS)
    for name, site in list(_sites(module, used)):
        if site.error not in errors and not site.error.endswith("Warning"):
            errors.append(site.error)
        code = errors.index(site.error) + 1 if site.error in errors else 0
        pieces = Formatter().parse(site.message)
        message = "".join(text + (chr(int(field) + 1) if field else "") for text, field, _, _ in pieces)
        place = f"{site.source}, line {site.line}: " if site.line else ""
        text = f"{place}{message}\0".encode(errors="replace")
        module.globals[name] = string_constant(name, bytes([code]) + text)
    return errors


def _add_routines(module: Module, used: set[str], blas: Blas) -> dict[str, Span | None]:
    """Returns, for each function of a library that they call, a line that leads to it."""
    ops = [op for name, function in module.functions.items() if name in used for op in function.body.walk()]
    needed_by: dict[str, Span | None] = {}
    for op in (op for op in ops if op.code in ROUTINES):
        added, library = routines.bodies([(op.code, op.attrs["element"])], module.functions, blas)
        module.functions |= added.functions
        module.globals |= added.globals
        needed_by = dict.fromkeys(library, op.origin.span) | needed_by
    return needed_by


def _replaced_by_runtime() -> set[str]:
    """The C library's names for which the runtime has its own version, such as `malloc` and `exit`."""
    return set(re.findall(r"^define .*@enzbench_c_(\w+)", "".join(map(runtime.text_of, _RUNTIME)), re.M))


def _symbols(module: Any) -> list[Any]:
    return [
        each for each in (*module.functions, *module.global_variables) if not each.name.startswith("llvm.")
    ]


def _undefined(module: Any) -> set[str]:
    return {each.name for each in _symbols(module) if each.is_declaration}


def _hide_all_but(module: Any, names: Mapping[str, str]) -> None:
    """So that two object files, each with a runtime of its own, can be linked together."""
    for each in _symbols(module):
        if not each.is_declaration and each.name not in names and each.linkage.name != "private":
            each.linkage = "internal"
    machine.run_passes(
        module, "always_inliner", "instruction_combine", "simplify_cfg", "global_dead_code_eliminate"
    )


def _rename(module: Any, names: Mapping[str, str]) -> None:
    for each in _symbols(module):
        if each.name in names.values():
            each.name += ".inner"
    for each in _symbols(module):
        if each.name in names:
            each.name = names[each.name]
