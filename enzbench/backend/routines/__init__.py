"""The code of the routines in `ir/routines.py`: loops for small matrices, and BLAS and LAPACK for the rest.

It is built as IR, and calls the library's functions by their standard Fortran names, such as `dgemm_`.
"""

from collections.abc import Collection, Iterable

from enzbench.backend.routines import decompositions, factors, fourier, gaps, numpy_fft, products, scipy_blas
from enzbench.backend.routines.code import Blas, Code, wanted_routine
from enzbench.ir.core import Function, Global, Module
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.routines import ROUTINES, symbol
from enzbench.ir.types import I8, PTR, Type

__all__ = ["bodies", "called_in", "decompositions", "definitions", "factors", "fourier", "gaps", "products"]


def called_in(module: Module, used: Collection[str]) -> list[tuple[str, Type]]:
    """The routines that the `used` functions call and the module lacks, each with its type of float."""
    ops = (op for name, function in module.functions.items() if name in used for op in function.body.walk())
    called = dict.fromkeys((op.code, op.attrs["element"]) for op in ops if op.code in ROUTINES)
    return [each for each in called if symbol(*each) not in module.functions]


def definitions(called: Iterable[tuple[str, Type]], known: Collection[str]) -> tuple[Module, dict[str, int]]:
    """A module with each routine that is called and not `known`, and the addresses that it needs."""
    module, library = bodies(called, known, Blas.SCIPY)
    for function in module.functions.values():
        if not any(op.code in LOOPS for op in function.body.walk()):
            function.attrs.add("optnone")  # It only chooses what to call, which is quick anyway.
    return module, {name: _address_of(name) for name in library}


def bodies(called: Iterable[tuple[str, Type]], known: Collection[str], blas: Blas) -> tuple[Module, set[str]]:
    """As `definitions`, with only the names of what it needs."""
    pending = [wanted_routine(*each) for each in called]
    module, library = Module(), set[str]()
    for wanted in pending:
        if wanted.name not in known and wanted.name not in module.functions:
            code = Code(wanted, blas)
            pointers = {k for k, param in enumerate(wanted.params) if param.type == PTR}
            module.functions[wanted.name] = Function(wanted.name, code.region, None, {"noinline"}, pointers)
            pending += code.wanted
            module.globals |= {name: Global(name, I8, None) for name in code.data}
            library |= code.library | code.data
    return module, library


def _address_of(name: str) -> int:
    return numpy_fft.address_of(name) if name.startswith(numpy_fft.PREFIX) else scipy_blas.address_of(name)
