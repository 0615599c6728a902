"""What we ask of LLVM before differentiating: to parse, to verify and to optimise."""

import re
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from enzbench import disk
from enzbench.diagnostics import CompileError, Source, Span
from enzbench.ir import libc, requests
from enzbench.ir.reader.listing import Listing
from enzbench.ir.shield import shield, unshield

# LLVM's options are global, so each is set for as long as we need it: (name, our value, its default).
_PARSING = [("disable-auto-upgrade-debug-info", "true", "false")]  # It aborts on a broken module.
_OPTIMISING = [
    ("enable-load-in-loop-pre", "false", "true"),  # A carried x[i + 1] needs tape; loading it again does not.
    ("disable-loop-idiom-all", "true", "false"),  # A loop says what type it copies; a memcpy does not.
    ("disable-lftr", "true", "false"),  # Keeps `i < n` as the user wrote it, and so the loop's count.
    # Jump threading merges the guards of unrelated loops, which tangles the program's structure.
    ("jump-threading-threshold", "0", "6"),
    ("jump-threading-phi-threshold", "0", "76"),
    ("jump-threading-implication-search-threshold", "0", "3"),
    ("max-jump-threading-live-blocks", "0", "24"),
    ("simplifycfg-max-small-block-size", "0", "10"),
]
INLINING_THRESHOLD = 450  # Twice LLVM's own, because it takes each shielded comparison for a real call.
_OPTIONS_LOCK = threading.RLock()
_PARSE_ERROR = re.compile(r"<string>:(\d+):(\d+): error: (.*)")


@contextmanager
def options(settings: list[tuple[str, str, str]]) -> Iterator[None]:
    with _OPTIONS_LOCK:
        for name, ours, _ in settings:
            llvm.set_option("enzbench", f"-{name}={ours}")
        try:
            yield
        finally:
            for name, _, default in settings:
                llvm.set_option("enzbench", f"-{name}={default}")


@cache
def _machine() -> Any:
    """The host's architecture but no particular CPU, so that every machine shows the same IR."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()


@contextmanager
def parsed(text: str, sources: Mapping[str, Source], *libraries: str) -> Iterator[Any]:
    """A verified llvmlite module with `libraries` linked in. It ends with the `with` block."""
    with llvm.create_context() as context:
        try:
            with options(_PARSING):
                module = llvm.parse_assembly(text, context)
        except RuntimeError as error:
            raise _invalid(str(error), text, sources) from None
        with module:
            try:
                module.verify()
            except RuntimeError as error:
                raise _invalid(str(error), str(module), sources) from None
            for library in libraries:
                module.link_in(llvm.parse_assembly(library, context))
            yield module


def _invalid(complaint: str, text: str, sources: Mapping[str, Source]) -> CompileError:
    """LLVM quotes the instruction that it objects to, and that names its own source line."""
    syntax = _PARSE_ERROR.search(complaint)
    locations = re.findall(r"!dbg !\d+", complaint)
    at = Listing(text, sources).span(locations[-1]) if locations and not syntax else None
    pasted = [source for source in sources.values() if source.text == text]
    if syntax and pasted and not at:
        at = Span(pasted[0], int(syntax[1]) + pasted[0].first_line - 1, int(syntax[2]))
    detail = syntax[3] if syntax else complaint.strip().partition("\n")[0]
    hint = "correct the IR; LLVM 22 must accept it" if at else f"LLVM says:\n{complaint.strip()[:1000]}"
    return CompileError(f"invalid LLVM IR: {detail}", at, hint)


def is_registration(name: str) -> bool:
    """Whether a global tells the engine something, and so matters although no code names it."""
    return "__enzyme_" in name or name.startswith(requests.PREFIX)


def optimise(text: str, roots: Collection[str], sources: Mapping[str, Source], opt: int) -> str:
    """LLVM's print-out of `text` for the host, optimised at level `opt` but neither unrolled nor vectorised.

    Level 0 only inlines what is `alwaysinline` and promotes locals to registers.
    """
    key = ["optimised", text, str(opt), *sorted(roots)]
    return disk.kept(key, lambda: _optimise(text, roots, sources, opt))


def _optimise(text: str, roots: Collection[str], sources: Mapping[str, Source], opt: int) -> str:
    with parsed(text, sources) as module:
        module.triple, module.data_layout = _machine().triple, str(_machine().target_data)
        _internalise(module, roots)
        run_passes(module, "global_dead_code_eliminate", "lower_invoke")
        shielded = shield(str(module))
    with parsed(shielded, sources) as module:
        if opt:
            with options(_OPTIMISING):
                _run_pipeline(module, opt)
        else:
            run_passes(module, "always_inliner", "sroa", "global_dead_code_eliminate")
        return unshield(str(module))


def _internalise(module: Any, roots: Collection[str]) -> None:
    for function in module.functions:
        if function.is_declaration:
            if "w" in libc.parameter_roles(function.name):  # An overflowing `strcpy` stays, to be reported.
                function.add_function_attribute("nobuiltin")
            continue
        if function.linkage != llvm.Linkage.weak_any:  # It has a custom rule: nobody may look inside.
            function.linkage = "external" if function.name in roots else "internal"
        function.add_function_attribute("null_pointer_is_valid")  # A null store stays, to be reported.
        function.add_function_attribute("nobuiltin")  # The user's own `exp` is not libm's.
    for variable in module.global_variables:
        if not variable.is_declaration and (variable.name in roots or is_registration(variable.name)):
            variable.linkage = "external"


@contextmanager
def _pass_builder(opt: int) -> Iterator[Any]:
    with llvm.create_pipeline_tuning_options(opt) as tuning:
        tuning.loop_unrolling = tuning.loop_interleaving = False
        tuning.inlining_threshold = INLINING_THRESHOLD
        tuning.loop_vectorization = tuning.slp_vectorization = False
        with llvm.create_pass_builder(_machine(), tuning) as builder:
            yield builder


def run_and_free(manager: Any, module: Any, builder: Any) -> None:
    """Closing a ModulePassManager frees nothing, because it inherits an empty `_dispose` first."""
    manager.run(module, builder)
    llvm.newpassmanagers.NewPassManager._dispose(manager)
    manager.detach()


def run_passes(module: Any, *passes: str) -> None:
    """Runs single passes, named as in llvmlite: "sroa" for `add_sroa_pass`."""
    with _pass_builder(0) as builder:
        manager = llvm.create_new_module_pass_manager()
        for name in passes:
            getattr(manager, f"add_{name}_pass")()
        run_and_free(manager, module, builder)


def _run_pipeline(module: Any, opt: int) -> None:
    with _pass_builder(opt) as builder:
        run_and_free(builder.getModulePassManager(), module, builder)
