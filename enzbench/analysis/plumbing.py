"""How values move unchanged: through branches, loops, calls and returns."""

from collections.abc import Iterator

from enzbench.ir.core import Module, Op, Value


def moves(op: Op, module: Module) -> Iterator[tuple[Value, Value]]:
    """The pairs (source, target) for which `op` may make the target a copy of the source."""
    if op.code == "if":
        for side in op.regions:
            yield from zip(side.yields, op.results, strict=True)
    elif op.regions:
        for carried in op.carried:
            yield from ((carried.initial, carried.param), (carried.next, carried.param))
            yield carried.next, carried.result
            if op.code == "for":
                yield carried.initial, carried.result
    elif op.code == "select":
        yield from ((side, op.result) for side in op.operands[1:])
    elif op.code == "freeze":
        yield op.operands[0], op.result
    elif op.code == "call" and (callee := module.functions.get(op.attrs["callee"])):
        yield from zip(op.operands, callee.params, strict=False)
        yield from zip(callee.body.yields, op.results, strict=True)
