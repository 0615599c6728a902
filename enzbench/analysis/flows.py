"""The graph along which derivatives can flow, over values and memory objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product

from enzbench.analysis.kinds import Kinds
from enzbench.analysis.memory import Memory, MemoryObject
from enzbench.analysis.nesting import is_literal
from enzbench.analysis.plumbing import moves
from enzbench.ir.core import Function, Op, Value
from enzbench.ir.effects import accesses
from enzbench.ir.libc import carries_no_derivative
from enzbench.ir.opcodes import COPIES, INTEGER, PURE, Effect
from enzbench.ir.routines import ROUTINES, parameters_of
from enzbench.ir.types import I1, PTR, is_float
from enzbench.rules.routines import reaches
from enzbench.rules.table import RULES, STEPS, rule_name

Node = Value | MemoryObject


@dataclass(frozen=True)
class Flow:
    source: Node
    target: Node
    op: Op
    how: str  # Completes "the target ...", with `{}` for the source: "is loaded from {}".
    blocked: bool = False  # The value flows, but its derivative does not.


_MOVED = {
    "if": "is chosen by a branch from {}",
    "select": "is selected from {}",
    "for": "is carried by a loop from {}",
    "while": "is carried by a loop from {}",
    "call": "is passed on by a call from {}",
}
_BLOCKED = {
    "fcmp": "only compares {}",
    "icmp": "only compares {}",
    "fptosi": "is {} cast to an integer, which has no derivative",
    "fptoui": "is {} cast to an integer, which has no derivative",
    "sitofp": "is converted from the integer {}",
    "uitofp": "is converted from the integer {}",
    "stop_gradient": "is {} behind stop_gradient",
}


def is_opaque(op: Op, memory: Memory) -> bool:
    """Whether `op` is a call that is differentiated as a whole, by a user's rule or not at all."""
    return memory.is_foreign(op) or (op.code == "call" and op.attrs["callee"] in memory.module.rules)


def transparent_functions(memory: Memory) -> list[Function]:
    """The functions whose bodies get differentiated: those not hidden behind a custom rule."""
    functions = memory.functions[:1]
    for function in functions:
        for op in function.body.walk():
            if op.code == "call" and not is_opaque(op, memory):
                callee = memory.module.functions[op.attrs["callee"]]
                functions += [] if callee in functions else [callee]
    return functions


def opaque_effects(call: Op, memory: Memory, effects: Effect) -> list[MemoryObject]:
    """The memory that its caller can see, on which an opaque call may have one of `effects`."""
    visible = memory.reached_from(value for value in (*call.operands, *call.results) if value.type == PTR)
    return [target for target in memory.touched_by(call, effects) if target in visible]


def flows_of(op: Op, memory: Memory, kinds: Kinds) -> Iterator[Flow]:
    for flow in _all_flows(op, memory, kinds):
        if not any(
            isinstance(n, Value) and (is_literal(n) or n.type == PTR) for n in (flow.source, flow.target)
        ):
            yield flow


def _all_flows(op: Op, memory: Memory, kinds: Kinds) -> Iterator[Flow]:
    if is_opaque(op, memory) or op.attrs.get("callee") in memory.module.inactive:
        yield from _through_call(op, memory)
    elif op.code in _MOVED or op.code == "freeze":
        how = _MOVED.get(op.code, "is a copy of {}")
        yield from (Flow(source, target, op, how) for source, target in moves(op, memory.module))
    elif op.code in PURE:
        yield from _through_arithmetic(op)
    elif op.code in ROUTINES:
        yield from _through_routine(op, memory)
    elif op.code in COPIES:
        for source in memory.pointees(op.operands[1]):
            for target in memory.pointees(op.operands[0]):
                yield Flow(source, target, op, "is copied from {}")
    else:
        for access in accesses(op):
            if (value := access.value) is not None and kinds.of(value).may_be_real:
                for place in memory.pointees(access.pointer):
                    if access.writes:
                        yield Flow(value, place, op, "has {} stored in it")
                    else:
                        yield Flow(place, value, op, "is loaded from {}")


def _through_arithmetic(op: Op) -> Iterator[Flow]:
    name, result = rule_name(op), op.results[0]
    for k, operand in enumerate(op.operands):
        if op.code in _BLOCKED:
            yield Flow(operand, result, op, _BLOCKED[op.code], blocked=True)
        elif (op.code == "math" and name in STEPS) or (
            op.code != "bitcast" and is_float(operand.type) and not is_float(result.type)
        ):
            yield Flow(operand, result, op, f"is `{name}` of {{}}, a step function", blocked=True)
        elif result.type == I1 or (name in RULES and k in RULES[name].constant_operands):
            yield Flow(operand, result, op, f"does not vary smoothly with {{}} in `{name}`", blocked=True)
        elif op.code in INTEGER or not is_float(result.type):
            yield Flow(operand, result, op, f"is computed by `{name}` from the bits of {{}}")
        else:
            yield Flow(operand, result, op, f"is computed by `{name}` from {{}}")


def _through_routine(op: Op, memory: Memory) -> Iterator[Flow]:
    for (given, source), (made, target) in permutations(parameters_of(op), 2):
        if given.effects == "reads" and made.effects != "reads":
            blocked = not reaches(op.code, given.name, made.name)
            how = f"is computed by `{op.code}` from {{}}" + ", and its rule goes round it" * blocked
            pairs = product(memory.pointees(source.pointer), memory.pointees(target.pointer))
            yield from (Flow(*pair, op, how, blocked) for pair in pairs)


def _through_call(op: Op, memory: Memory) -> Iterator[Flow]:
    """Any input may reach any output."""
    callee = op.attrs.get("callee", "a function pointer")
    blocked = carries_no_derivative(callee, memory.module) and callee not in memory.module.rules
    shown = callee.replace("{", "{{").replace("}", "}}")
    how = f"comes from {{}} through `{shown}`" + ", which is inactive" * blocked
    by_rule = callee in memory.module.rules
    inputs: list[Node] = [value for value in op.operands if is_float(value.type) or not by_rule]
    inputs += memory.handed_to(op)
    outputs: list[Node] = [result for result in op.results if is_float(result.type)]
    outputs += [] if blocked else opaque_effects(op, memory, Effect.CHANGES)
    for source in inputs:
        yield from (Flow(source, target, op, how, blocked) for target in outputs)
