"""LLVM as the back end uses it: optimising, compiling and loading code for the host CPU."""

import ctypes
import itertools
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from enzbench.ir import llvm as checked

LOCK = threading.RLock()  # A target machine serves one thread at a time.
# Without `fastmath` a sum keeps its order, but its terms can still be computed in vectors.
_OPTIMISING = [("force-ordered-reductions", "true", "false")]
# We give lines but no variables, and LLVM's usual way of following variables is slow even so.
_EMITTING = [("experimental-debug-variable-locations", "false", "true")]
# Marks a `weak` function, which the optimiser must take as it is declared, and which is inlined
# afterwards unless it is `noinline`.
INLINED_LAST = '"enzbench-inlined-last"'
_DEFINITION = re.compile(r"^(define .*?)((?:!dbg !\d+ )?\{)$", re.MULTILINE)
_serial_numbers = itertools.count()


@cache
def _host() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(
        llvm.get_host_cpu_name(), features, opt=3, reloc="pic", codemodel="small"
    )


@cache
def _jit() -> Any:
    _host()
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


@cache
def compiler_helpers() -> dict[str, int]:
    """What code generation itself may call, from the compiler's support library."""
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


@contextmanager
def parsed(text: str, *libraries: str, target: Any = None) -> Iterator[Any]:
    """A verified llvmlite module for a target machine, by default the host, with the lock held."""
    with LOCK:
        target = target or _host()
        header = f'target triple = "{target.triple}"\ntarget datalayout = "{target.target_data}"\n'
        with checked.parsed(header + text, {}, *(header + library for library in libraries)) as module:
            yield module


def with_attributes(text: str, attributes: str) -> str:
    """Gives them to every function that `text` defines."""
    return _DEFINITION.sub(rf"\1{attributes} \2", text)


def run_passes(module: Any, *passes: str) -> None:
    checked.run_passes(module, *passes)


def optimise(module: Any, *, packs_scalars: bool = True, target: Any = None) -> None:
    with llvm.create_pipeline_tuning_options(3) as tuning:
        tuning.loop_vectorization = tuning.loop_interleaving = True
        tuning.slp_vectorization = packs_scalars
        with llvm.create_pass_builder(target or _host(), tuning) as builder, checked.options(_OPTIMISING):
            checked.run_and_free(builder.getModulePassManager(), module, builder)
    weak = [function for function in module.functions if function.linkage == llvm.Linkage.weak_any]
    if last := [function for function in weak if INLINED_LAST.encode() in b" ".join(function.attributes)]:
        for function in last:
            function.linkage = "internal"
            if b"noinline" not in b" ".join(function.attributes):
                function.add_function_attribute("alwaysinline")
        run_passes(module, "always_inliner", "global_dead_code_eliminate")


def object_code(module: Any) -> bytes:
    with checked.options(_EMITTING):
        return bytes(_host().emit_object(module))


def assembly(module: Any) -> str:
    with checked.options(_EMITTING):
        return str(_host().emit_assembly(module))


def load(code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> Any:
    """Links object code into this process. It is unloaded when the result is collected."""
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    with LOCK:
        return builder.link(_jit(), f"enzbench.{next(_serial_numbers)}")
