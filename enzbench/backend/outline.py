"""Gives the loops of a very long function a function each, so that compiling stays linear.

For each loop, LLVM's vectoriser and its code generator do some work on the whole function around it.
"""

from enzbench.analysis.nesting import defined_in, free_values, is_literal, root_of
from enzbench.ir.builder import Builder, copy_function, copy_region, number_in, twin
from enzbench.ir.core import Function, Module, Op, Region, Value
from enzbench.ir.failure import RAISE
from enzbench.ir.opcodes import ALLOCATIONS, CALLS, LOOPS
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import PTR, scalar_of

MOST_LOOPS = 48  # A function with no more than these stays whole.
_LARGEST_NEST = 12  # A nest with more loops stays, and those inside it move.
_SHORT = 32  # A loop that is known to be this short may be unrolled away.


def outline_loops(module: Module) -> None:
    """Changes the module's tables, and none of the functions that it shares with others."""
    for function in list(module.functions.values()):
        if sum(op.code in LOOPS for op in function.body.walk()) > MOST_LOOPS:
            module.functions[function.name] = _with_calls(function, module)


def _with_calls(function: Function, module: Module) -> Function:
    caller = copy_function(function)

    def outline(b: Builder, op: Op) -> list[Value] | None:
        if op.code != "for" or not _gains(op):
            return None
        name = module.unused_name(f"{caller.name}.loop{len(module.functions)}")
        module.functions[name], arguments = function_of(Region([], [op], op.results), name, caller)
        for inner in module.functions[name].body.walk():
            # Only a sum has much to gain from several vectors at once.
            if inner.code == "for" and not inner.carried and not _is_short(inner):
                inner.attrs.setdefault("hints", ("no_unroll",))
        return b.call(name, arguments, [result.type for result in op.results])

    rewrite(caller.body, outline)
    return caller


def _gains(loop: Op) -> bool:
    """Stack memory must stay with its loops, for LLVM to turn it into registers."""
    loops = [op for op in loop.walk() if op.code in LOOPS]
    return (
        len(loops) <= _LARGEST_NEST
        and not all(map(_is_short, loops))
        and not any((made := root_of(value).op) and made.code == "alloca" for value in free_values(loop))
    )


def _is_short(loop: Op) -> bool:
    return loop.code == "for" and (count := number_in(loop.operands[0])) is not None and count <= _SHORT


def function_of(code: Region, name: str, caller: Function) -> tuple[Function, list[Value]]:
    """Also gives its arguments. Address arithmetic moves too, so that each block is passed once."""
    steps = dict.fromkeys(step for value in free_values(code) for step in _steps_to(value))
    moved = Region([], [*steps, *code.ops], list(code.yields))
    arguments = free_values(moved)
    renaming = {value: twin(value) for value in arguments}
    body = copy_region(moved, renaming)
    body.params = [renaming[value] for value in arguments]
    is_plain = _sees_only_roots(code, arguments, caller)
    noalias = {k for k, value in enumerate(arguments) if is_plain and _is_own_block(value, caller)}
    return Function(name, body, caller.span, {"noinline"}, noalias), arguments


def _steps_to(pointer: Value) -> list[Op]:
    step = pointer.op
    return [*_steps_to(step.operands[0]), step] if step and step.code == "gep" else []


def _is_own_block(value: Value, caller: Function) -> bool:
    """What LLVM would have known in the caller to overlap no other root."""
    if value.op:
        return value.op.code in ALLOCATIONS
    return value.type == PTR and any(value is caller.params[k] for k in caller.noalias)


def _sees_only_roots(code: Region, arguments: list[Value], caller: Function) -> bool:
    """Whether each pointer is an offset from an allocation, a parameter or a global, and was not chosen."""
    inside = (value for op in code.ops for value in (*op.results, *defined_in(op)))
    pointers = (value for value in (*arguments, *inside) if scalar_of(value.type) == PTR)
    return all(op.attrs.get("callee") == RAISE.name for op in code.walk() if op.code in CALLS) and all(
        is_literal(root) or root in caller.params or (root.op and root.op.code in ALLOCATIONS)
        for root in map(root_of, pointers)
    )
