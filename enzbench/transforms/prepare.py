"""Rewrites a program into the few forms that differentiation knows, without changing what it does."""

from collections import Counter
from dataclasses import replace
from itertools import chain

from enzbench.analysis.invariants import Invariants
from enzbench.analysis.lost import serves
from enzbench.analysis.nesting import defined_in
from enzbench.analysis.request import Mode, Request
from enzbench.ir.builder import Builder, constant, copy_function, twin
from enzbench.ir.core import Constant, Function, Module, Op, Origin, Region, Value
from enzbench.ir.effects import is_speculatable
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.references import called_from
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import is_float
from enzbench.normalize import scalarise
from enzbench.rules.table import rule_name
from enzbench.transforms.atomics import CHOICES, contract_sum, expand_choice
from enzbench.transforms.derivative import Decision
from enzbench.transforms.parallel.derivatives import ready_loops, shared_sums
from enzbench.transforms.reverse.long_sums import widen_long_sums
from enzbench.transforms.shadow.parts import SUM_FLAGS


def prepare(module: Module, request: Request) -> tuple[Module, list[Decision]]:
    """A module of its own, with fresh copies of the functions that the request reaches."""
    module = scalarise(module).copy()
    module.rules = {name: rule for name, rule in module.rules.items() if serves(rule, request.mode)}
    copies = [copy_function(function) for function in called_from(module, request.function)]
    module.functions |= {copy.name: copy for copy in copies}
    decisions = ready_loops(copies, module, request)
    shared = shared_sums(copies, module)
    for copy in copies:
        _drop_promises(copy.body)
        rewrite(copy.body, lambda b, op: None if op in shared else _simplified(b, op))
        hoist_invariant_indices(copy.body)
        if request.mode is not Mode.FORWARD:
            widen_long_sums(copy.body)
        _name_uniquely(copy.body)
    for function in called_from(module, request.function):
        if function.name in module.inactive or function.name in module.rules:
            _give_private_callees(module, function)
    return module, decisions


def with_wrapped_entry(module: Module, request: Request) -> tuple[Module, Request]:
    """A rule applies at calls, so an entry that has one is differentiated through a caller."""
    if request.function not in module.rules:
        return module, request
    module, entry = module.copy(), module.functions[request.function]
    body = Region([twin(param) for param in entry.params])
    body.yields = Builder(body, Origin(entry.span)).call(entry.name, body.params, entry.result_types)
    name = module.unused_name(f"{entry.name}.call")
    module.functions[name] = Function(name, body, entry.span, source_name=entry.source_name or entry.name)
    return module, replace(request, function=name)


def _give_private_callees(module: Module, root: Function) -> None:
    """The analyses merge all calls of a function, which must not mix hidden code with differentiated code."""
    callees = [f for f in called_from(module, root.name)[1:] if f.name not in module.rules]
    names = {callee.name: module.unused_name(f"{callee.name}.in.{root.name}") for callee in callees}
    for callee in callees:
        module.functions[names[callee.name]] = replace(copy_function(callee), name=names[callee.name])
    if root.name in module.inactive:
        module.inactive.update(names.values())
    for name in [root.name, *names.values()]:
        for op in module.functions[name].body.walk():
            if op.attrs.get("callee") in names:
                op.attrs["callee"] = names[op.attrs["callee"]]


def _drop_promises(body: Region) -> None:
    """None of them need hold where generated code repeats an operation."""
    for region in body.regions():
        region.yields = list(map(_defined, region.yields))
        for op in region.ops:
            op.operands = list(map(_defined, op.operands))
            op.attrs.pop("scopes", None)
            op.attrs.pop("scratch", None)
            if op.code != "malloc" and op.attrs.get("align", 0) > 4:
                del op.attrs["align"]


def _simplified(b: Builder, op: Op) -> list[Value] | None:
    if op.code == "realloc":
        return [_expand_realloc(b, op)]
    if op.code == "accumulate":
        _expand_accumulate(b, op)
        return []
    if op.code == "atomicrmw" and op.attrs["operation"] in CHOICES:
        return [expand_choice(b, op)]
    return contract_sum(b, op) if op.code == "while" else None


def _name_uniquely(body: Region) -> None:
    """So that a value has the same name in the primal, in its derivative and in every explanation."""
    taken: set[str] = set()
    suffixes: Counter[str] = Counter()
    inner = ([*op.results, *(p for region in op.regions for p in region.params)] for op in body.walk())
    for value in chain(body.params, *inner):
        value.name = stem = value.name or (rule_name(value.op) if value.op else "arg")
        while value.name in taken:
            suffixes[stem] += 1
            value.name = f"{stem}.{suffixes[stem]}"
        taken.add(value.name)


def _defined(value: Value) -> Value:
    """An undefined float is harmless where it is not used, but would poison a partial derivative."""
    is_undefined = isinstance(value, Constant) and value.value is None
    return constant(value.type, 0) if is_undefined and is_float(value.type) else value


def _expand_realloc(b: Builder, op: Op) -> Value:
    old, size = op.operands
    kept = b.op("intrinsic", b.op("block_size", old, type=size.type), size, function="umin")
    new = b.op("malloc", size, type=old.type)
    b.emit("memcpy", [new, old, kept])
    b.emit("free", [old])
    return new


def _expand_accumulate(b: Builder, op: Op) -> None:
    amount, pointer = op.operands
    if op.attrs.get("atomic"):
        b.op("atomicrmw", pointer, amount, operation="fadd", ordering="monotonic")
    else:
        b.store(b.op("fadd", b.load(pointer, amount.type), amount, flags=SUM_FLAGS), pointer)


def hoist_invariant_indices(body: Region) -> None:
    """Moves integer arithmetic out of the loops that it does not depend on.

    The tape of a loop nest is one array only if every count is known before the nest begins.
    """

    def move_out(before: Builder, loop: Op) -> None:
        if loop.code in LOOPS:
            invariants = Invariants(defined_in(loop).__contains__, _is_index_arithmetic)
            moved = {op: None for op in loop.body.walk() if op.results and invariants.holds(op.results[0])}
            before.region.ops += moved
            rewrite(loop.body, lambda _, op: op.results if op in moved else None)

    rewrite(body, move_out, inner_first=True)


def _is_index_arithmetic(op: Op) -> bool:
    return is_speculatable(op) and not any(is_float(value.type) for value in [*op.operands, *op.results])
