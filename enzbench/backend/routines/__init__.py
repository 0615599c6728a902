"""The code of the routines in `ir/routines.py`: loops for small matrices, and BLAS and LAPACK for the rest.

It is built as IR, and knows the library only by its standard Fortran names, such as `dgemm_`.
"""

from collections.abc import Collection, Iterable

from enzbench.backend.routines import factors, products
from enzbench.backend.routines.code import BODIES, Code
from enzbench.backend.routines.scipy_blas import address_of
from enzbench.ir.core import Function, Module
from enzbench.ir.routines import ROUTINES, symbol

__all__ = ["definitions", "factors", "products"]


def definitions(callers: Iterable[Function], known: Collection[str]) -> tuple[Module, dict[str, int]]:
    """A module with each routine that is called and not `known`, and the addresses that it needs."""
    module, pending, library = Module(), list(callers), set[str]()
    for function in pending:
        for op in function.body.walk():
            name = symbol(op.code, op.attrs["element"]) if op.code in ROUTINES else None
            if name and name not in known and name not in module.functions:
                code = Code(op.code, op.attrs["element"])
                BODIES[op.code](code, *code.arguments)
                module.functions[name] = Function(name, code.region, attrs={"noinline"})
                pending.append(module.functions[name])
                library |= code.library
    return module, {name: address_of(name) for name in library}
