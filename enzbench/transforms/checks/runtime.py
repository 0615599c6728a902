"""What checks ask of the runtime, and where they apply."""

from collections.abc import Iterator

from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Declaration, Function, Module, Op, Region, Value
from enzbench.ir.types import I64

OFFSET_OF, SIZE_AT = "enzbench_offset_of", "enzbench_size_at"
SHARE, UNSHARE = "enzbench_share", "enzbench_unshare"
STACK_LEFT = "enzbench_stack_left"


def ask(builder: Builder, module: Module, name: str, *arguments: Value) -> Value:
    """None of these touches the program's memory or has a derivative."""
    types = tuple(value.type for value in arguments)
    module.declarations[name] = Declaration(name, types, (I64,), attrs=frozenset({"readonly"}))
    module.inactive.add(name)
    return builder.call(name, arguments, [I64], name.removeprefix("enzbench_"))[0]


def regions_of(function: Function) -> Iterator[Region]:
    return iter([function.body, *(region for op in function.body.walk() for region in op.regions)])


def needs_checks(op: Op, bounds_checked: bool) -> bool:
    """Python code may call C, which has made no checks of its own."""
    return not bounds_checked or (op.origin.span is not None and op.origin.span.source.lang != "python")


def bytes_of(builder: Builder, allocation: Op) -> Value:
    unit = allocation.attrs["element"].size if allocation.code == "alloca" else 1
    return builder.multiply(allocation.operands[-1], index(unit))
