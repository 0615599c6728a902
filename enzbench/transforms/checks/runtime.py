"""What checks ask of the runtime, and where they apply."""

from enzbench.ir.builder import Builder
from enzbench.ir.core import Declaration, Module, Op, Value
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


def needs_checks(op: Op, bounds_checked: bool) -> bool:
    """Python code may call C, which has made no checks of its own."""
    return not bounds_checked or (op.origin.span is not None and op.origin.span.source.lang != "python")


def extent_around(builder: Builder, module: Module, pointer: Value) -> tuple[Value, Value]:
    """The offset of `pointer` in its argument or heap block, and that block's size."""
    return ask(builder, module, OFFSET_OF, pointer), ask(builder, module, SIZE_AT, pointer)
