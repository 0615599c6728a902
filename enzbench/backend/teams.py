"""A loop over shares becomes a function, which the pool of `runtime/guard/pool.c` calls once for each."""

from enzbench.backend.outline import function_of
from enzbench.ir.builder import Builder, copy_function, index, twin
from enzbench.ir.core import Function, Module, Op, Region, Symbol, Value
from enzbench.ir.parallel import RUN_SHARES
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import I64, PTR, StructType


def outline_teams(module: Module) -> None:
    """Changes the module's tables, and none of the functions that it shares with others."""
    for function in list(module.functions.values()):
        if any("team" in op.attrs for op in function.body.walk()):
            module.functions[function.name] = _with_calls(function, module)


def _with_calls(function: Function, module: Module) -> Function:
    caller = copy_function(function)

    def outline(b: Builder, loop: Op) -> list[Value] | None:
        if "team" not in loop.attrs:
            return None
        name = module.unused_name(f"{caller.name}.share")
        share, arguments = function_of(Region([], loop.body.ops), name, caller)
        module.functions[name] = share
        # The share finds its arguments in a frame. It stays a function, so that they can be `noalias`.
        passed = [value for value in arguments if value is not loop.counter]
        layout = StructType(tuple(value.type for value in passed))
        frame = b.op("alloca", index(1), type=PTR, name="frame", element=layout)
        inside = Builder(Region([twin(frame), Value(I64, "share")]), loop.origin)
        found = {loop.counter: inside.region.params[1]}
        for value, offset in zip(passed, layout.offsets, strict=True):
            b.store(value, b.gep(frame, index(offset)))
            found[value] = inside.load(inside.gep(inside.region.params[0], index(offset)), value.type)
        inside.call(name, [found[value] for value in arguments], [])
        task = Function(module.unused_name(f"{name}.task"), inside.region, caller.span)
        module.functions[task.name] = task
        b.call(RUN_SHARES, [Symbol(PTR, task.name), frame, loop.operands[0], index(loop.attrs["team"])], [])
        return []

    rewrite(caller.body, outline)
    return caller
