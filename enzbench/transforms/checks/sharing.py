"""Tells the runtime of the locals and globals that checks will have to look up."""

from enzbench.analysis.memory import analyse_memory
from enzbench.analysis.nesting import Nesting, root_of
from enzbench.ir.builder import Builder, copy_function, index
from enzbench.ir.core import Function, Module, Op, Origin, Region, Role, Symbol, Value
from enzbench.ir.references import callees_of
from enzbench.ir.requests import DERIVATIVE
from enzbench.ir.rewrite import at_end, at_start, rewrite
from enzbench.ir.types import PTR
from enzbench.transforms.checks.runtime import OFFSET_OF, SHARE, SIZE_AT, UNSHARE, ask


def share_allocations(module: Module, entry: str) -> None:
    names: dict[str, None] = {}
    for function in module.functions.values():
        escaping = _escaping(module, function)
        names |= {value.name: None for value in escaping if isinstance(value, Symbol)}
        _share_locals(module, function, escaping)
    body, origin = module.functions[entry].body, Origin(module.functions[entry].span, Role.CHECK)
    variables = [module.globals[name] for name in names if name in module.globals]
    with at_start(body, origin) as builder:
        marks = [
            ask(builder, module, SHARE, Symbol(PTR, variable.name), index(variable.type.size))
            for variable in variables
            if variable.initializer is not None
        ]
    for mark in marks[:1]:
        _unshare(module, body, mark)


def unshare_unasked(module: Module, entry: str) -> None:
    """Edits the module's tables, so that nothing is shared if no lookup can come to it."""
    if SHARE not in module.declarations or module.rules:  # A rule's code is not analysed from the entry.
        return
    memory = analyse_memory(module, entry)
    calls = [op for function in memory.functions for op in function.body.walk() if op.code == "call"]
    shared, asked = (
        {target for op in calls if op.attrs["callee"] in names for target in memory.pointees(op.operands[0])}
        for names in ([SHARE], [OFFSET_OF, SIZE_AT])
    )
    if shared.isdisjoint(asked):
        for function in memory.functions:
            if SHARE in callees_of(function):
                module.functions[function.name] = copy = copy_function(function)
                rewrite(
                    copy.body,
                    lambda _, op: [index(0)] if op.attrs.get("callee") in (SHARE, UNSHARE) else None,
                )


def _escaping(module: Module, function: Function) -> dict[Value, None]:
    """The pointers whose origin a later access cannot see: they are stored, passed on or yielded."""
    pointers = list(function.body.yields)
    for op in function.body.walk():
        callee = op.attrs.get("callee", "")
        if op.regions or callee in module.functions or callee.startswith(DERIVATIVE):
            pointers += [*op.operands, *(value for region in op.regions for value in region.yields)]
        elif op.code in ("store", "select", "freeze"):
            pointers += op.operands[:1] if op.code == "store" else op.operands
    return {root_of(value): None for value in pointers if value.type == PTR}


def _share_locals(module: Module, function: Function, escaping: dict[Value, None]) -> None:
    region_of = Nesting(function.body).region_of
    first_marks: dict[Region, Value] = {}

    def share(builder: Builder, op: Op) -> list[Value] | None:
        if op.code != "alloca" or op.result not in escaping:
            return None
        builder.region.ops.append(op)
        builder.origin = Origin(op.origin.span, Role.CHECK)
        first_marks.setdefault(region_of[op], ask(builder, module, SHARE, op.result, builder.bytes_of(op)))
        return op.results

    rewrite(function.body, share)
    for region, mark in first_marks.items():
        _unshare(module, region, mark)


def _unshare(module: Module, region: Region, mark: Value) -> None:
    """Forgets all that was shared from `mark` on."""
    assert mark.op
    with at_end(region, mark.op.origin) as builder:
        ask(builder, module, UNSHARE, mark)
