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
            version = version_of(value)
            groups[str(version) or (span and span.line)][version.serial] = version

    def visit(region: Region, owner: Op | None) -> None:
        span = owner.origin.span if owner else function.span
        for param in region.params:
            if owner and not param.variable:
                version_of(param).span = span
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


def version_of(value: Value) -> Version:
    if not isinstance(value.variable, Version):
        value.variable = Version(value.variable)
    return value.variable


def _name_results(loop: Op) -> None:
    """A loop that tests at its top leaves with what an iteration began with; others, with what it made."""
    last = loop.body.ops[-1] if loop.body.ops else None
    for column in loop.carried:
        tests_at_top = last is not None and last.code == "if" and column.next.op is last
        source = column.param if tests_at_top else column.next
        is_same = source.variable and source.variable == column.result.variable
        column.result.variable = source.variable if is_same else str(column.result.variable)
