"""Runs the iterations of a fused sum in the lanes of a vector, when its inner loops are uneven.

LLVM vectorises innermost loops only, which gains nothing on a small triangle or a `while`. The iterations
of a fused sum are independent, so its body becomes a function with its own scratch memory, and is batched.
"""

from dataclasses import replace

from enzbench.analysis.affine import polynomial
from enzbench.analysis.nesting import defined_in, free_values, root_of
from enzbench.analysis.plumbing import reachable
from enzbench.ir.builder import Builder, constant, index, twin
from enzbench.ir.core import Function, Module, Op, Region, Role, Value
from enzbench.ir.types import I64, PTR, VectorType, is_float
from enzbench.plan.costs import cost_of
from enzbench.transforms.batch import batch
from enzbench.transforms.shadow.parts import SUM_FLAGS
from enzbench.transforms.speed.jam import append_remainder

_LANES = 8
_WORTH_MASKING = 12  # The cost of one step of a `while`, below which masks and idle lanes eat the gain.
_MOST_OPS = 600


def batch_outer_loops(region: Region, function: Function, module: Module) -> list[Op]:
    """Adds the batched bodies to `module`, and returns the loops that it rewrote."""
    ops, region.ops, done = region.ops, [], []
    for op in ops:
        if "scratch" in op.attrs and _gains(op) and _only_sums_shadows(op, module):
            _rewrite(Builder(region, op.origin), op, function, module)
            done.append(op)
        else:
            sides = op.regions if op.code == "if" else []
            done += [loop for side in sides for loop in batch_outer_loops(side, function, module)]
            region.ops.append(op)
    return done


def _gains(loop: Op) -> bool:
    ops, inside = list(loop.body.walk()), defined_in(loop)
    counters = {op.body.params[0] for op in ops if op.code == "for"}
    counts = [set(polynomial(op.operands[0]).unknowns) & inside for op in ops if op.code == "for"]
    is_plain = len(ops) <= _MOST_OPS and not any(isinstance(value.type, VectorType) for value in inside)
    is_triangular = any(counts) and all(count <= counters for count in counts)
    steps = (sum(map(cost_of, op.body.ops)) for op in ops if op.code == "while")
    return is_plain and (is_triangular or any(step >= _WORTH_MASKING for step in steps))


def _only_sums_shadows(loop: Op, module: Module) -> bool:
    """An adjoint held in an integer is added by a load and a store, which two lanes must not do at once."""
    callees = {op.attrs.get("callee", "") for op in loop.walk()} & module.functions.keys()
    called = (op for name in callees for function in reachable(module, name) for op in function.body.walk())
    stores = (op for op in [*loop.walk(), *called] if op.code == "store" and op.origin.role is Role.ADJOINT)
    return all(is_float(op.operands[0].type) for op in stores)


def _rewrite(b: Builder, loop: Op, function: Function, module: Module) -> None:
    body, arguments = _outline(b, loop, module.unused_name(f"{function.name}.iteration"))
    module.functions[body.name] = body
    batched = batch(module, body.name, [0], _LANES, consecutive=0)
    del module.functions[body.name]
    module.declarations |= batched.module.declarations
    module.globals = batched.module.globals | module.globals
    for name in batched.names.values():
        module.functions[name] = batched.module.functions[name]
        for op in module.functions[name].body.walk():
            op.origin = replace(
                op.origin, primal=op.origin.primal.origin.primal if op.origin.primal else None
            )
    types = module.functions[batched.entry].result_types
    groups = b.op("udiv", b.op("intrinsic", loop.operands[0], index(0), function="smax"), index(_LANES))

    def group(number: Value, *sums: Value) -> list[Value]:
        terms = b.call(batched.entry, [b.multiply(number, index(_LANES)), *arguments], types)
        return [b.op("fadd", total, term, flags=SUM_FLAGS) for total, term in zip(sums, terms, strict=True)]

    for k, lanes in enumerate(
        b.for_(groups, [constant(type, 0) for type in types], group, loop.body.label), 1
    ):
        for lane in range(_LANES):
            loop.operands[k] = b.op("fadd", loop.operands[k], b.lane(lanes, lane), flags=SUM_FLAGS)
    append_remainder(b, loop, b.multiply(groups, index(_LANES)))


def _outline(outer: Builder, loop: Op, name: str) -> tuple[Function, list[Value]]:
    """A function of the counter that returns one iteration's terms, and the rest of its arguments."""
    counter = loop.body.params[0]
    b, arguments = Builder(Region([twin(counter)]), loop.origin), []
    renaming = {counter: b.region.params[0]} | {c.param: constant(c.param.type, 0) for c in loop.carried}

    def passed(value: Value) -> Value:
        arguments.append(value)
        b.region.params.append(twin(value))
        return b.region.params[-1]

    with b.at(replace(loop.origin, role=Role.SHADOW)):
        mark = b.op("tape_mark", type=PTR)
        own = {
            s.block: b.op("tape_alloc", passed(s.size), type=PTR, zeroed=s.zeroed)
            for s in loop.attrs["scratch"]
        }
    for value in free_values(Op("if", [], [], loop.origin, regions=[loop.body])):
        if (root := root_of(value)) not in own:
            renaming[value] = passed(value)
        elif root is value:
            renaming[value] = own[root]
        else:
            offset = outer.op("sub", outer.cast("ptrtoint", value, I64), outer.cast("ptrtoint", root, I64))
            renaming[value] = b.gep(own[root], passed(offset))
    for op in loop.body.ops:
        b.copy(op, renaming)
    b.emit("tape_release", [mark])
    b.region.yields = [renaming.get(value, value) for value in loop.body.yields]
    return Function(name, b.region, loop.origin.span), arguments
