"""`__enzyme_iter(n, k)`: a truncated series needs k more terms each time that it is differentiated."""

from enzbench.ir.builder import Builder
from enzbench.ir.core import Function, Module, Op, Region, Value
from enzbench.ir.references import reachable
from enzbench.ir.requests import SERIES_LENGTH
from enzbench.ir.types import I64
from enzbench.transforms.markers.rewriting import callee_of, functions_reaching, rewrite_callers, specialise


def define_series_length(module: Module) -> None:
    """Edits the module's tables. Its calls stay calls, so that a later differentiation finds them."""
    if module.declarations.pop(SERIES_LENGTH, None):
        length, step = Value(I64, "n"), Value(I64, "k")
        module.functions[SERIES_LENGTH] = Function(SERIES_LENGTH, Region([length, step], yields=[length]))


def lengthen_series(module: Module, function: str) -> Module:
    """The module in which `function` is to be differentiated from outside."""
    if SERIES_LENGTH not in module.functions or SERIES_LENGTH not in reachable(module, [function]):
        return module
    module = module.copy()
    rewrite_callers(module, [SERIES_LENGTH], _lengthen)
    return module


def lengthened_copy(module: Module, function: str) -> str:
    """Edits the module's tables. The function itself keeps its length, since others may call it."""
    if SERIES_LENGTH not in module.functions:
        return function
    names = [name for name in functions_reaching(module, function, SERIES_LENGTH) if name != SERIES_LENGTH]
    return specialise(module, names, "longer", _lengthen).get(function, function)


def _lengthen(builder: Builder, op: Op, operands: list[Value]) -> list[Value] | None:
    if callee_of(op) != SERIES_LENGTH:
        return None
    length, step = operands
    return builder.call(SERIES_LENGTH, [builder.add(length, step), step], [I64])
