"""Moves registrations from globals into the module's tables."""

from enzbench.ir import requests
from enzbench.ir.builder import Builder
from enzbench.ir.core import Constant, CustomRule, Module, Op, Symbol, Value
from enzbench.ir.types import PTR
from enzbench.transforms.markers.rewriting import callee_of, rewrite_callers


def read_registrations(module: Module) -> Module:
    module = module.copy()
    for name in [name for name in module.globals if name.startswith(requests.PREFIX)]:
        subject, *others = _names_in(module.globals[name].initializer)
        if subject and name.startswith(requests.RULE):
            module.rules[subject] = CustomRule(*others)
        elif subject and name.startswith(requests.INACTIVE):
            module.inactive.add(subject)
        elif subject and name.startswith(requests.SHADOW):
            module.shadows[subject] = str(others[0])
        else:
            continue
        del module.globals[name]
    if module.declarations.pop(requests.TAPE_ALLOC, None):
        rewrite_callers(module, [requests.TAPE_ALLOC], _tape_alloc)
    return module


def _names_in(value: Value | None) -> list[str | None]:
    if isinstance(value, Constant) and isinstance(value.value, tuple):
        return [name for element in value.value for name in _names_in(element)]
    return [value.name if isinstance(value, Symbol) else None]


def _tape_alloc(builder: Builder, op: Op, operands: list[Value]) -> list[Value] | None:
    return [builder.op("tape_alloc", *operands, type=PTR)] if callee_of(op) == requests.TAPE_ALLOC else None
