"""What differentiation has to know of parallel loops, just before it begins and just after it ends.

In between they are loops like any other. The tangents of independent iterations are independent, and so are
their adjoints, but for the sums into shadow memory: those are for `analysis/updates.py`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from enzbench.analysis.activity import Activity
from enzbench.analysis.collisions import Collisions
from enzbench.analysis.dependence import Dependences
from enzbench.analysis.memory import analyse_memory
from enzbench.analysis.nesting import uses_in
from enzbench.analysis.reductions import reduction_of
from enzbench.analysis.request import Request
from enzbench.ir.builder import Builder, index, number_in, twin
from enzbench.ir.core import Function, Module, Op, Role, Value
from enzbench.ir.effects import accesses, is_ordered
from enzbench.ir.parallel import ops_under, parallel_loops
from enzbench.ir.rewrite import replace_uses, rewrite
from enzbench.ir.types import PTR, is_float
from enzbench.transforms.derivative import Decision
from enzbench.transforms.parallel.products import PRODUCTS


def one_thread(loop: Op, reason: str) -> Decision:
    """Takes the promise back."""
    loop.attrs.pop("parallel")
    return Decision("parallel loop", loop.origin.span, f"It runs on one thread: {reason}.", applied=False)


def ready_loops(functions: Sequence[Function], module: Module, request: Request) -> list[Decision]:
    """Edits the primal, so that a loop is parallel only if its derivative can be."""
    options, decisions = request.options, []
    for function in filter(parallel_loops, functions):
        for loop in parallel_loops(function):
            promise = loop.attrs["parallel"]
            if promise.most(options) == 1:
                decisions.append(one_thread(loop, "no more were asked for"))
            elif _has_racing_atomic(loop, module):
                reason = (
                    "what its atomic operation computes depends on the order, which a derivative must repeat"
                )
                decisions.append(one_thread(loop, reason))
            elif "threads" in options.given and not promise.threads:
                loop.attrs["parallel"] = replace(promise, threads=options.threads)
        rewrite(function.body, _combine_afterwards)
        _mark_contended(function, module)
    return decisions


def shared_sums(functions: Iterable[Function], module: Module) -> set[Op]:
    """Those that must stay one operation, because another thread may make them too."""
    ops = (
        op for function in functions for loop in parallel_loops(function) for op in ops_under(loop, module)
    )
    return {
        op for op in ops if op.code == "accumulate" and not (op.attrs.get("own") or op.attrs.get("atomic"))
    }


def _mark_contended(function: Function, module: Module) -> None:
    """Two iterations may store one number in one cell, as where Halide's last tile overlaps its neighbour.

    That is harmless, but only one of their adjoints may take what has gathered in the shadow.
    """
    dependences = Dependences(analyse_memory(module, function.name), function)
    for collisions in (Collisions(dependences, loop) for loop in parallel_loops(function)):
        for one in collisions.references:
            is_doubtful = one.op.code == "store" and not collisions.is_regular(one)
            if is_doubtful and not collisions.verdict(one, one).independent:
                one.op.attrs["contended"] = True


def _has_racing_atomic(loop: Op, module: Module) -> bool:
    """A sum whose old value nobody reads has a derivative in any order. So has counting."""
    ops = ops_under(loop, module)
    used = {value for op in ops if not op.regions for value in op.operands}
    used |= {value for op in ops if op.regions for value, _ in uses_in(op)} | set(loop.body.yields)

    def commutes(op: Op) -> bool:
        if op.code != "atomicrmw" or op.attrs["operation"] == "xchg":
            return op.code == "fence"
        return not is_float(op.result.type) or (
            op.attrs["operation"] in ("fadd", "fsub") and op.result not in used
        )

    return any(is_ordered(op) and not commutes(op) for op in ops)


def _combine_afterwards(b: Builder, loop: Op) -> list[Value] | None:
    """Only a sum's derivative is a sum again. So each iteration leaves its factor, say, for a serial loop."""
    columns = loop.carried if loop.code == "for" and "parallel" in loop.attrs else []
    found = ((column, reduction_of(loop, column)) for column in columns if is_float(column.param.type))
    moved = {column: how for column, how in found if how and how.name != "fadd"}
    if not moved:
        return None
    results, count = list(loop.results), b.op("intrinsic", loop.operands[0], index(0), function="smax")
    parts = {
        c: b.op("malloc", b.multiply(count, index(c.param.type.size)), type=PTR, name="parts") for c in moved
    }
    inside = Builder(loop.body, loop.origin)
    for column, block in parts.items():
        inside.store(column.next, inside.gep(block, loop.counter, column.param.type))
    kept = {c.result: c._replace(result=twin(c.result)) for c in loop.carried if c not in moved}
    loop.set_carried(list(kept.values()))
    b.region.ops.append(loop)

    def combine(i: Value, *so_far: Value) -> list[Value]:
        terms = (b.load(b.gep(parts[c], i, c.param.type), c.param.type) for c in moved)
        return [how.combine(b, *pair) for how, *pair in zip(moved.values(), so_far, terms, strict=True)]

    totals = b.for_(count, [column.initial for column in moved], combine, "combine")
    replace_uses(loop.body, {column.param: how.start(column) for column, how in moved.items()})
    for block in parts.values():
        b.emit("free", [block])
    new = {old: column.result for old, column in kept.items()}
    new |= {column.result: total for column, total in zip(moved, totals, strict=True)}
    return [new[result] for result in results]


def review_adjoints(generated: Sequence[Function], module: Module, activity: Activity) -> list[Decision]:
    """Marks the sums that are an iteration's own, and takes the promise back where an update is no sum."""
    for op in (op for function in generated for op in function.body.walk() if op.code in PRODUCTS):
        if op.origin.primal and "parallel" in op.origin.primal.attrs:
            op.attrs["parallel"] = op.origin.primal.attrs["parallel"]
    loops = [loop for function in generated for loop in parallel_loops(function)]
    if not loops:
        return []
    own, decisions = _on_own_memory(activity), []
    for loop in loops:
        adjoints = [op for op in ops_under(loop, module) if op.origin.role is Role.ADJOINT]
        for op in adjoints:
            if op.origin.primal in own and accesses(op):
                op.attrs["own"] = True
        rules = {rule.reverse for rule in module.rules.values()}
        if any(op.attrs.get("callee", "") in rules and _takes_shadows(op) for op in adjoints):
            decisions.append(one_thread(loop, "a custom rule updates shadow memory in its own way"))
        elif any(
            op.code == "store" and number_in(op.operands[0]) is None and "own" not in op.attrs
            for op in adjoints
        ):
            decisions.append(
                one_thread(loop, "a shadow holds bytes of mixed types, which cannot be summed apart")
            )
    return decisions


def _takes_shadows(call: Op) -> bool:
    return any(value.type == PTR for value in call.operands[:-1])  # The last is the rule's tape.


def _on_own_memory(activity: Activity) -> set[Op]:
    """The primal operations that touch only what their own iteration has allocated.

    The reverse sweep finds such a block's shadow on the tape, and could not tell whose it is.
    """
    memory, verdicts = activity.memory, dict[Op, bool]()
    for function in activity.functions:
        dependences = Dependences(memory, function)
        for loop in parallel_loops(function):
            for op in ops_under(loop, memory.module):
                if pointers := [access.pointer for access in accesses(op)]:
                    targets = [
                        each for pointer in pointers for each in memory.pointees(pointer) or [memory.outside]
                    ]
                    is_own = all(dependences.is_private(target, loop) for target in targets)
                    verdicts[op] = verdicts.get(op, True) and is_own
    return {op for op, is_own in verdicts.items() if is_own}
