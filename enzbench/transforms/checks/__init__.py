"""Guards that turn a wrong index, a division by zero or runaway recursion into a Python exception."""

from collections.abc import Collection

from enzbench.ir.builder import copy_function
from enzbench.ir.core import Function, Module, Value
from enzbench.ir.prune import prune
from enzbench.ir.requests import DERIVATIVE
from enzbench.ir.watch import passed
from enzbench.transforms.checks.bounds import check_bounds
from enzbench.transforms.checks.hoisting import hoist_guards
from enzbench.transforms.checks.limits import check_divisions, check_stack, recursive_functions
from enzbench.transforms.checks.passing import pass_answers_down
from enzbench.transforms.checks.sharing import share_allocations

__all__ = ["add_checks", "check_parameters", "pass_answers_down"]


def add_checks(module: Module, *, entry: str, bounds_checked: bool) -> Module:
    """`bounds_checked` says that the Python code in `module` checks its own indices and divisions."""
    module = module.copy()
    module.functions = {name: copy_function(function) for name, function in module.functions.items()}
    recursive, looks_up = recursive_functions(module), False
    for function in module.functions.values():
        check_stack(module, function, function.name in recursive)
        check_divisions(module, function, bounds_checked)
        looks_up |= check_bounds(module, function, bounds_checked)
    passed("add checks", module)
    for function in module.functions.values():
        if hoist_guards(module, function):
            prune(function)
    passed("hoist checks", module)
    if looks_up or any(name.startswith(DERIVATIVE) for name in module.declarations):
        share_allocations(module, entry)
        passed("share allocations", module)
    return module


def check_parameters(module: Module, function: Function, pointers: Collection[Value]) -> None:
    """Edits both in place, to check the accesses through `pointers`: shadows that a C caller gave, say."""
    check_bounds(module, function, False, pointers)
    if hoist_guards(module, function):
        prune(function)
