"""What an exported function reads besides its arguments keeps the value that it has now."""

import ctypes
from collections.abc import Collection
from dataclasses import replace

from numpy.lib.array_utils import byte_bounds

from enzbench.calling.aliasing import overlapping
from enzbench.calling.call import Call
from enzbench.calling.plan import Copies, Plan
from enzbench.calling.trees import Part
from enzbench.driver.stages import Stages
from enzbench.ir.builder import constant, index
from enzbench.ir.cfg import string_constant
from enzbench.ir.core import Constant, Global, Module, Symbol, Value
from enzbench.ir.types import PTR, ArrayType, Type, is_float


def _global(name: str, data: bytes, *, constant: bool, align: int = 16) -> Global:
    made = replace(string_constant(name, data), constant=constant, align=align)
    return made if any(data) else replace(made, initializer=Constant(made.type, value=0))


def frozen(
    call: Call[Stages], part: Part, plan: Plan, module: Module
) -> tuple[Value, list[Value], Value, Value]:
    """For a captured variable: its number or memory, its sizes, its first offset, and its bytes."""
    if not part.is_memory:
        return constant(part.shape.leaves[0], call.primals[part]), [], index(0), index(0)
    array = call.arrays[part]
    captured = {
        each: call.arrays[each]
        for parts in call.callee.input_parts[len(call.callee.arguments) :]
        for each in parts
        if each in call.arrays
    }
    for group in overlapping(captured, plan.written):
        raise call.callee.refusal(
            f"`{group[0].name}` and `{group[1].name}` overlap, and one of them is written",
            hint="slice the array inside the function",
        )
    low, high = byte_bounds(array)
    name = module.unused_name("captured")
    is_changed = part in plan.written and plan.copies is Copies.NONE
    module.globals[name] = _global(name, ctypes.string_at(low, high - low), constant=not is_changed)
    return (
        Symbol(PTR, name),
        [*map(index, call.sizes[part])],
        index(array.ctypes.data - low),
        index(high - low),
    )


def freeze_globals(stages: Stages, module: Module, used: Collection[str]) -> bool:
    """Those of C and C++ start from what the notebook has left in them. Returns whether any may change."""
    variables = [each for name, each in module.globals.items() if name in used and each.initializer]
    for variable in variables:
        if (storage := stages.storage_of(variable.name)) and (contents := storage.changed_contents()):
            if not storage.portable_bytes:
                raise stages.refusal(
                    f"the global `{variable.name}` holds addresses in this process, so it cannot be exported",
                    hint="make it a local variable, or an array of numbers",
                )
            module.globals[variable.name] = _global(
                variable.name, contents, constant=False, align=variable.align
            )
    return not all(variable.constant for variable in variables)


def may_keep_blocks(stages: Stages) -> bool:
    """Whether a global could still point to a block from malloc when the call has ended."""

    def is_numbers(type: Type) -> bool:
        return (
            is_numbers(type.element)
            if isinstance(type, ArrayType)
            else is_float(type) or type.size < PTR.size
        )

    variables = stages.normalized.globals.values()
    return any(each.initializer and not (each.constant or is_numbers(each.type)) for each in variables)
