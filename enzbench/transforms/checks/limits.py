"""Checks of integer division and of the stack."""

from graphlib import CycleError, TopologicalSorter

from enzbench.analysis.nesting import Nesting
from enzbench.ir.builder import Builder, constant, index, number_in
from enzbench.ir.core import Function, Module, Op, Origin, Role, Value
from enzbench.ir.failure import Site
from enzbench.ir.opcodes import DIVISIONS
from enzbench.ir.references import callees_of, reachable
from enzbench.ir.rewrite import at_end, at_start, rewrite
from enzbench.ir.types import PTR, IntType
from enzbench.transforms.checks.runtime import STACK_LEFT, ask, needs_checks

STACK_MARGIN = 256 * 1024  # For the frames of a derivative, of libm and of raising the exception.
LARGEST_LOCAL = 64 * 1024  # A larger array goes to the heap.


def check_divisions(module: Module, function: Function, bounds_checked: bool) -> None:
    def guard(builder: Builder, op: Op) -> None:
        if op.code in DIVISIONS and needs_checks(op, bounds_checked):
            builder.origin = Origin(op.origin.span, Role.CHECK)
            _check_division(builder, module, op)

    rewrite(function.body, guard)


def _check_division(builder: Builder, module: Module, op: Op) -> None:
    (dividend, divisor), type, at = op.operands, op.result.type, op.origin.span
    assert isinstance(type, IntType)
    if not number_in(divisor):
        site = Site.at(at, "ZeroDivisionError", "integer division by zero", "test the divisor first")
        builder.raise_if(builder.compare("eq", divisor, constant(type, 0)), module, site)
    least = -(1 << type.bits - 1)
    if op.code[0] == "s" and number_in(divisor) in (None, -1) and number_in(dividend) in (None, least):
        site = Site.at(at, "OverflowError", "the most negative integer is divided by -1", "use a wider type")
        both = (
            builder.compare("eq", dividend, constant(type, least)),
            builder.compare("eq", divisor, constant(type, -1)),
        )
        builder.raise_if(builder.op("and", *both), module, site)


def recursive_functions(module: Module) -> set[str]:
    calls = {name: set(callees_of(function)) for name, function in module.functions.items()}
    try:
        TopologicalSorter(calls).prepare()
    except CycleError:
        return {name for name in calls if name in reachable(module, calls[name])}
    return set()


def check_stack(module: Module, function: Function, recursive: bool) -> None:
    _move_large_locals(function)
    if recursive:
        message = f"`{function.source_name or function.name}` has recursed until the stack is full"
        site = Site.at(function.span, "RecursionError", message, "check its base case, or use a loop")
        with at_start(function.body, Origin(function.span, Role.CHECK)) as builder:
            left = ask(builder, module, STACK_LEFT)
            builder.raise_if(builder.compare("slt", left, index(STACK_MARGIN)), module, site)


def _move_large_locals(function: Function) -> None:
    """The heap has a stated limit and reports it, which the stack cannot. Small fixed arrays stay."""
    region_of, moved = Nesting(function.body).region_of, []

    def move(builder: Builder, op: Op) -> list[Value] | None:
        if op.code != "alloca" or op.attrs.get("align", 0) > 64:
            return None
        count = number_in(op.operands[0])
        if count is not None and count * op.attrs["element"].size <= LARGEST_LOCAL:
            return None
        block = builder.op("malloc", builder.bytes_of(op), type=PTR, align=op.attrs.get("align", 16))
        moved.append((region_of[op], op.origin, block))
        return [block]

    rewrite(function.body, move)
    for region, origin, block in moved:
        with at_end(region, origin) as builder:
            builder.emit("free", [block])
