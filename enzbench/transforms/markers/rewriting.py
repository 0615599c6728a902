"""Copies functions while replacing some of their operations."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from enzbench.ir.builder import Builder, copy_function
from enzbench.ir.core import Function, Module, Op, Value
from enzbench.ir.references import callees_of, reachable
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import StructType

# Given an operation's operands, emits what stands for it and gives the results; None keeps it.
# For a call that returns a struct, the results are the fields.
Replacer = Callable[[Builder, Op, list[Value]], Sequence[Value] | None]


def rewritten(function: Function, replacer: Replacer) -> Function:
    fields: dict[Value, Sequence[Value]] = {}

    def rule(builder: Builder, op: Op) -> Sequence[Value] | None:
        if op.code == "extractvalue" and op.operands[0] in fields:
            return [fields[op.operands[0]][op.attrs["indices"][0]]]
        results = replacer(builder, op, list(op.operands))
        if results is not None and op.results and isinstance(op.results[0].type, StructType):
            fields[op.result] = results
            return op.results
        return results

    function = copy_function(function)
    rewrite(function.body, rule)
    return function


def callee_of(op: Op) -> str:
    """Empty for anything but a call."""
    return str(op.attrs["callee"]) if op.code == "call" else ""


def rewrite_callers(module: Module, callees: Collection[str], replacer: Replacer) -> None:
    """Edits the module's tables: each function that calls one of `callees` is replaced."""
    for name, function in list(module.functions.items()):
        if any(callee in callees for callee in callees_of(function)):
            module.functions[name] = rewritten(function, replacer)


def specialise(module: Module, names: Collection[str], suffix: str, replacer: Replacer) -> dict[str, str]:
    """Adds rewritten copies of some functions, which call each other. Gives the name of each copy."""
    copies = {name: module.unused_name(f"{name}.{suffix}") for name in names}

    def redirect(builder: Builder, op: Op, operands: list[Value]) -> Sequence[Value] | None:
        if callee_of(op) in copies:
            return builder.call(copies[callee_of(op)], operands, [value.type for value in op.results])
        return replacer(builder, op, operands)

    for name, copy in copies.items():
        module.functions[copy] = replace(rewritten(module.functions[name], redirect), name=copy)
        if name in module.rules:
            module.rules[copy] = module.rules[name]
        if name in module.inactive:
            module.inactive.add(copy)
    return copies


def functions_reaching(module: Module, root: str, callee: str) -> list[str]:
    """The functions, from `root` down, that call `callee` directly or not."""
    below = reachable(module, [root])
    return [name for name in module.functions if name in below and callee in reachable(module, [name])]
