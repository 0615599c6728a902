"""Numbers the values of each variable, so that a rule for `y = y * x` can tell the old `y` from the new."""

from collections import defaultdict
from collections.abc import Hashable

from enzbench.diagnostics import Span
from enzbench.ir.core import Function, Op, Region, Value
from enzbench.ir.types import is_float
from enzbench.ir.variables import Version


def number_versions(function: Function) -> None:
    """Edits a function that has just been structured. Nameless floats are numbered line by line."""
    groups: dict[Hashable, dict[int, Version]] = defaultdict(dict)

    def note(value: Value, span: Span | None) -> None:
        if is_float(value.type):
            version = value.version()
            groups[str(version) or (span and span.line)][version.serial] = version

    def visit(region: Region, owner: Op | None) -> None:
        span = owner.origin.span if owner else function.span
        for param in region.params:
            if owner and not param.variable:
                param.version().span = span
            note(param, span)
        for op in region.ops:
            for inner in op.regions:
                visit(inner, op)
            if op.code == "while":
                _name_results(op)
            for result in op.results:
                note(result, op.origin.span)

    visit(function.body, None)
    for versions in groups.values():
        for number, version in enumerate(versions.values(), 1) if len(versions) > 1 else ():
            version.number = number


def merge_versions(param: Value, argument: Value) -> None:
    """A block's parameter turns out to be `argument`, which takes its name if it has none."""
    if type(argument) is not Value or argument.variable is param.variable:
        return
    dropped = param.variable
    if argument.op and not argument.variable:
        dropped, argument.variable = argument.variable, param.variable
    if isinstance(dropped, Version):
        dropped.equals = argument.version()


def _name_results(loop: Op) -> None:
    """A loop that tests at its top leaves with what an iteration began with; others, with what it made."""
    tests_at_top = bool(loop.body.ops) and loop.body.ops[-1].code == "if"
    for column in loop.carried:
        source = column.param if tests_at_top else column.next
        is_same = source.variable and source.variable == column.result.variable
        column.result.variable = source.variable if is_same else str(column.result.variable)
