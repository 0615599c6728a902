"""Checks of integer division and of the stack."""

from graphlib import CycleError, TopologicalSorter

from enzbench.ir.builder import Builder, constant, index, number_in
from enzbench.ir.core import Function, Module, Op, Origin, Region, Role
from enzbench.ir.failure import Site
from enzbench.ir.opcodes import DIVISIONS
from enzbench.ir.references import callees_of, reachable
from enzbench.ir.types import IntType
from enzbench.transforms.checks.runtime import STACK_LEFT, ask, bytes_of, needs_checks, regions_of

STACK_MARGIN = 256 * 1024  # For the frames of a derivative, of libm and of raising the exception.
LARGEST_LOCAL = 64 * 1024  # A larger array goes to the heap.


def check_divisions(module: Module, function: Function, bounds_checked: bool) -> None:
    for region in regions_of(function):
        ops, region.ops = region.ops, []
        for op in ops:
            if op.code in DIVISIONS and needs_checks(op, bounds_checked):
                _check_division(Builder(region, Origin(op.origin.span, Role.CHECK)), module, op)
            region.ops.append(op)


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
    for region in regions_of(function):
        _move_large_locals(region)
    if recursive:
        builder = Builder(Region(), Origin(function.span, Role.CHECK))
        message = f"`{function.source_name or function.name}` has recursed until the stack is full"
        site = Site.at(function.span, "RecursionError", message, "check its base case, or use a loop")
        builder.raise_if(
            builder.compare("slt", ask(builder, module, STACK_LEFT), index(STACK_MARGIN)), module, site
        )
        function.body.ops[:0] = builder.region.ops


def _move_large_locals(region: Region) -> None:
    """The heap has a stated limit and reports it, which the stack cannot. Small fixed arrays stay."""
    large = [
        op
        for op in region.ops
        if op.code == "alloca" and op.attrs.get("align", 0) <= 64
        if (count := number_in(op.operands[0])) is None or count * op.attrs["element"].size > LARGEST_LOCAL
    ]
    for op in large:
        before = Builder(Region(), op.origin)
        op.code, op.operands, op.attrs = (
            "malloc",
            [bytes_of(before, op)],
            {"align": op.attrs.get("align", 16)},
        )
        position = region.ops.index(op)
        region.ops[position:position] = before.region.ops
        if not region.never_ends:
            Builder(region, op.origin).emit("free", [op.result])
