"""Tells the runtime of the locals and globals that checks will have to look up."""

from enzbench.analysis.nesting import root_of
from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Function, Module, Origin, Region, Role, Symbol, Value
from enzbench.ir.requests import DERIVATIVE
from enzbench.ir.types import PTR
from enzbench.transforms.checks.runtime import SHARE, UNSHARE, ask, bytes_of, regions_of


def share_allocations(module: Module, entry: str) -> None:
    names: dict[str, None] = {}
    for function in module.functions.values():
        escaping = _escaping(module, function)
        names |= {value.name: None for value in escaping if isinstance(value, Symbol)}
        for region in regions_of(function):
            _share_locals(module, region, escaping)
    body = module.functions[entry].body
    builder = Builder(Region(), Origin(module.functions[entry].span, Role.CHECK))
    variables = [module.globals[name] for name in names if name in module.globals]
    marks = [
        ask(builder, module, SHARE, Symbol(PTR, variable.name), index(variable.type.size))
        for variable in variables
        if variable.initializer is not None
    ]
    body.ops[:0] = builder.region.ops
    _unshare(Builder(body, builder.origin), module, marks)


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


def _share_locals(module: Module, region: Region, escaping: dict[Value, None]) -> None:
    ops, region.ops, marks = region.ops, [], []
    builder = Builder(region, Origin())
    for op in ops:
        region.ops.append(op)
        if op.code == "alloca" and op.result in escaping:
            builder.origin = Origin(op.origin.span, Role.CHECK)
            marks.append(ask(builder, module, SHARE, op.result, bytes_of(builder, op)))
    _unshare(builder, module, marks)


def _unshare(builder: Builder, module: Module, marks: list[Value]) -> None:
    if marks and not builder.region.never_ends:
        ask(builder, module, UNSHARE, marks[0])
