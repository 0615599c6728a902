"""A function or a gradient as a C function, which `wrapper.py` builds and `header.py` declares."""

from typing import NamedTuple

import llvmlite.binding as llvm

from enzbench.backend import machine, routines, standalone
from enzbench.backend.routines.code import Blas
from enzbench.backend.targets import TARGETS, Target
from enzbench.calling.call import Call
from enzbench.diagnostics import SignatureError
from enzbench.driver.cache import COMPILING
from enzbench.driver.export.header import header
from enzbench.driver.export.wrapper import Wanted, Wrapper
from enzbench.driver.stages import Stages

__all__ = ["Wanted", "exported", "target_named"]


class Files(NamedTuple):
    header: str
    object_code: bytes


def target_named(name: str) -> Target:
    if name == "host":
        cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        return Target(
            f"this machine's CPU, {cpu}", llvm.get_process_triple(), cpu, features, machine.vectors()
        )
    if not isinstance(name, str) or name not in TARGETS:
        raise SignatureError(f"target is {name!r}", hint=f"choose one of host, {', '.join(TARGETS)}")
    return TARGETS[name]


def exported(call: Call[Stages], gradient: Wanted | None, name: str, target: Target) -> Files:
    """`call` has examples of the arguments, and the captured values, which become constants."""
    stages = call.callee
    with COMPILING:
        wrapper = Wrapper(call, gradient, target)
        names = {wrapper.entry: name, standalone.MESSAGE: f"{name}_message"}
        names |= {standalone.LENGTHS: f"{name}_lengths"} if wrapper.lengths else {}
        made = standalone.compile_alone(
            wrapper.module,
            names,
            target,
            fastmath=stages.options.fastmath,
            blas=_blas(stages),
            at=stages.span,
        )
    return Files(header(name, wrapper, made, target), made.code)


def _blas(stages: Stages) -> Blas:
    """A program of plain loops must not come to need BLAS because a pass has found a product in them."""
    written = stages.normalized
    called = routines.called_in(written, written.functions)
    return Blas.STANDARD if routines.bodies(called, (), Blas.STANDARD)[1] else Blas.NONE
