"""Runs LLVM text as it stands, with none of the engine, to give these tests an independent answer."""

import ctypes

import llvmlite.binding as llvm

from enzbench.ir.verifier import verify
from enzbench.ir.writer import write
from enzbench.normalize import load

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


class Native:
    def __init__(self, text):
        module = llvm.parse_assembly(text)
        module.verify()
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
        self.engine = llvm.create_mcjit_compiler(module, machine)
        self.engine.finalize_object()

    def function(self, name, result, *params):
        function = ctypes.CFUNCTYPE(result, *params)(self.engine.get_function_address(name))
        function.owner = self
        return function


def normalised(text, roots=("f",), opt=0):
    module = load(text, roots=roots, sources={}, opt=opt)
    verify(module)
    return module


def round_trip(text, roots=("f",), opt=0):
    return Native(write(normalised(text, roots, opt), roots=roots))


def codes(function):
    return [op.attrs.get("function", op.code) for op in function.body.walk()]
