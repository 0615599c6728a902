"""LLVM as the back end uses it: optimising, compiling and loading code for the host CPU."""

import ctypes
import itertools
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from enzbench.backend import windows
from enzbench.ir import llvm as checked

IS_WINDOWS = sys.platform == "win32"
LOCK = threading.RLock()  # A target machine serves one thread at a time.
# Without `fastmath` a sum keeps its order, but its terms can still be computed in vectors.
_OPTIMISING = [("force-ordered-reductions", "true", "false")]
# We give lines but no variables, and LLVM's usual way of following variables is slow even so.
_EMITTING = [("experimental-debug-variable-locations", "false", "true")]
# The `linkonce_odr` functions after this line are linked in when the optimiser is done, if it has used them.
# Until then it sees only their declarations, which the global `KEPT` names.
LINKED_LAST, KEPT = "\n; Linked last.\n", "llvm.compiler.used"
_DEFINITION = re.compile(r"^(define .*?)((?:!dbg !\d+ )?\{)$", re.MULTILINE)
_serial_numbers = itertools.count()


class Effort(Enum):
    NONE = auto()  # For code that runs once. It may round otherwise.
    LIGHT = auto()
    WITHOUT_PACKING = auto()  # Packing scalars into vectors is LLVM's slowest pass on long code.
    FULL = auto()

    @property
    def level(self) -> int:
        return {Effort.NONE: 0, Effort.LIGHT: 1}.get(self, 3)


@cache
def _host(level: int = 3) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(windows.TRIPLE if IS_WINDOWS else llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    models = windows.MODELS if IS_WINDOWS else {"reloc": "pic", "codemodel": "small"}
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=level, **models)


@cache
def _jit() -> Any:
    _host()
    return llvm.create_lljit_compiler(use_jit_link=not IS_WINDOWS, suppress_errors=True)


@cache
def compiler_helpers() -> dict[str, int]:
    """What code generation itself may call, from the compiler's support library."""
    if IS_WINDOWS:  # The runtime has them.
        return {}
    support = ctypes.CDLL(None if sys.platform == "darwin" else "libgcc_s.so.1")
    names = [
        "__powidf2",
        "__powisf2",
        "__divti3",
        "__udivti3",
        "__modti3",
        "__umodti3",
        "__floattidf",
        "__fixdfti",
    ]
    return {
        name: ctypes.cast(support[name], ctypes.c_void_p).value or 0
        for name in names
        if hasattr(support, name)
    }


@cache
def has_feature(name: str) -> bool:
    return bool(llvm.get_host_cpu_features().get(name))


class Vectors(NamedTuple):
    """What a CPU's vector registers can do."""

    bits: int
    have_fma: bool  # A fused multiply-add.


@cache
def vectors() -> Vectors:
    if llvm.get_process_triple().startswith(("aarch64", "arm64")):
        return Vectors(128, True)
    return Vectors(512 if has_feature("avx512f") else 256 if has_feature("avx") else 128, has_feature("fma"))


def _header(target: Any) -> str:
    target = target or _host()
    return f'target triple = "{target.triple}"\ntarget datalayout = "{target.target_data}"\n'


@contextmanager
def parsed(text: str, *libraries: str, target: Any = None) -> Iterator[Any]:
    """A verified llvmlite module for a target machine, by default the host, with the lock held."""
    with LOCK:
        header = _header(target)
        with checked.parsed(header + text, {}, *(header + library for library in libraries)) as module:
            yield module


def with_attributes(text: str, attributes: str) -> str:
    """Gives them to every function that `text` defines."""
    return _DEFINITION.sub(rf"\1{attributes} \2", text)


def guarded(text: str) -> str:
    """`text` with what the guard needs to trace a fault, and to catch a stack overflow."""
    # Probes keep a huge frame from jumping over the stack's end. Windows has them anyway.
    return with_attributes(text, windows.ATTRIBUTES if IS_WINDOWS else 'uwtable "probe-stack"="inline-asm"')


def run_passes(module: Any, *passes: str) -> None:
    checked.run_passes(module, *passes)


@contextmanager
def optimised(text: str, *libraries: str, effort: Effort = Effort.FULL, target: Any = None) -> Iterator[Any]:
    """As `parsed`, after LLVM's pipeline."""
    program, _, last = text.partition(LINKED_LAST)
    with parsed(program, *libraries, target=target) as module:
        with llvm.create_pipeline_tuning_options(effort.level) as tuning:
            tuning.loop_vectorization = tuning.loop_interleaving = True
            tuning.slp_vectorization = effort is Effort.FULL
            with llvm.create_pass_builder(target or _host(), tuning) as builder, checked.options(_OPTIMISING):
                checked.run_and_free(builder.getModulePassManager(), module, builder)
        if last:
            module.get_global_variable(KEPT).linkage = "internal"
            run_passes(module, "global_dead_code_eliminate")
            module.link_in(llvm.parse_assembly(_header(target) + last, module._context))
            for function in module.functions:
                if function.linkage == llvm.Linkage.linkonce_odr:
                    function.linkage = "internal"
            run_passes(module, "always_inliner", "global_dead_code_eliminate")
        yield module


def object_code(module: Any, effort: Effort = Effort.FULL) -> bytes:
    with checked.options(_EMITTING):
        return bytes(_host(0 if effort is Effort.NONE else 3).emit_object(module))


def assembly(module: Any) -> str:
    with checked.options(_EMITTING):
        return str(_host().emit_assembly(module))


def load(code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> Any:
    """Links object code into this process. It is unloaded when the result is collected."""
    if IS_WINDOWS:
        imports = windows.imports_for(code, imports)
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    with LOCK:
        return builder.link(_jit(), f"enzbench.{next(_serial_numbers)}")
