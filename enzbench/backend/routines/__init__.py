"""The code of the routines in `ir/routines.py`: loops for small matrices, and BLAS and LAPACK for the rest.

It is built as IR, and calls the library's functions by their standard Fortran names, such as `dgemm_`.
"""

from collections.abc import Collection, Iterable

from enzbench.backend.routines import factors, products
from enzbench.backend.routines.code import Code, wanted_routine
from enzbench.backend.routines.scipy_blas import address_of
from enzbench.ir.core import Function, Module
from enzbench.ir.routines import ROUTINES
from enzbench.ir.types import PTR

__all__ = ["definitions", "factors", "products"]


def definitions(callers: Iterable[Function], known: Collection[str]) -> tuple[Module, dict[str, int]]:
    """A module with each routine that is called and not `known`, and the addresses that it needs."""
    ops = (op for function in callers for op in function.body.walk() if op.code in ROUTINES)
    pending = [wanted_routine(op.code, op.attrs["element"]) for op in ops]
    module, library = Module(), set[str]()
    for wanted in pending:
        if wanted.name not in known and wanted.name not in module.functions:
            code = Code(wanted)
            pointers = {k for k, param in enumerate(wanted.params) if param.type == PTR}
            module.functions[wanted.name] = Function(wanted.name, code.region, None, {"noinline"}, pointers)
            pending += code.wanted
            library |= code.library
    return module, {name: address_of(name) for name in library}
