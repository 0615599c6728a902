"""Regions as Python's loops and branches, with carried values as ordinary variables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from enzbench.ir.core import Constant, Function, Op, Region, Value
from enzbench.views.readable.expressions import SUM, Expression, Expressions, negation
from enzbench.views.readable.inlining import Inlining, operands_of
from enzbench.views.readable.names import Names, identifier

INDENT = "    "


@dataclass(frozen=True)
class Statement:
    text: str
    ops: tuple[Op, ...] = ()  # Those that it shows, the outermost first.


def readable(function: Function) -> list[Statement]:
    """The function's own operations in their own order. Only run-time checks are left out."""
    return _Printer(function).statements


class _Printer:
    def __init__(self, function: Function) -> None:
        self.inlining = Inlining(function)
        self.names = Names(function, self.inlining)
        self.expressions = Expressions(self.inlining.inlined, self.names.__getitem__)
        self.statements: list[Statement] = []
        self.depth = 0

        body = function.body
        params = [self.names.for_parameter(param) for param in function.params]
        self.line(f"def {identifier(function.name)}({', '.join(params)}):")
        self.depth = 1
        self.print_ops(body)
        self.line(f"return {self.listed(body.yields)}".rstrip(), values=body.yields)

    def line(self, text: str, op: Op | None = None, values: Iterable[Value] = ()) -> None:
        ops = [folded for value in values for folded in self.inlining.folded_into(value)]
        self.statements.append(Statement(INDENT * self.depth + text, tuple([op, *ops] if op else ops)))

    def listed(self, values: Iterable[Value]) -> str:
        return ", ".join(self.expressions.of(value).text for value in values)

    def print_ops(self, region: Region) -> None:
        printers = {"if": self.print_if, "for": self.print_for, "while": self.print_while}
        for op in region.ops:
            if op in self.inlining.statements:
                printers.get(op.code, self.print_simple)(op)

    def print_simple(self, op: Op) -> None:
        if op.code in ("store", "accumulate"):
            value, pointer = op.operands
            cell, stored = self.expressions.cell(pointer, value.type).text, self.expressions.of(value)
            text = _assignment(cell, stored) if op.code == "store" else f"{cell} += {stored.text}"
        elif op.code == "unreachable":
            text = "raise"
        else:
            expression = self.expressions.computed_by(op)
            # A nameless load of `x[i]` is called `x_i`.
            after = (
                expression.text if op.code == "load" and re.fullmatch(r"\w+\[\w+\]", expression.text) else ""
            )
            targets = ", ".join(self.names.for_result(result, op, after) for result in op.results)
            text = _assignment(targets, expression) if targets else expression.text
        self.line(text, op, operands_of(op))

    def print_if(self, op: Op) -> None:
        condition = self.expressions.of(op.operands[0])
        targets = self.names.for_branch(op)
        header = len(self.statements)
        self.line(f"if {condition.text}:", op, op.operands)
        is_empty = not self.print_block(op, op.regions[0], targets)
        if is_empty:
            ops = self.statements[header].ops
            self.statements[header:] = [
                Statement(f"{INDENT * self.depth}if {negation(condition).text}:", ops)
            ]
        else:
            header = len(self.statements)
            self.line("else:", op)
        if not self.print_block(op, op.regions[1], targets):
            del self.statements[header:]
        self.hand_over(op, targets)

    def print_for(self, op: Op) -> None:
        (count, *initial), (counter, *carried) = op.operands, op.body.params
        targets = self.names.for_carried(op, carried, initial)
        self.assign(targets, initial, op)
        steps = f"range({self.expressions.of(count).text})"
        steps = f"reversed({steps})" if op.attrs.get("descending") else steps
        name = self.names.for_counter(counter, op, targets)
        self.line(f"for {name} in {steps}:", op, [count])
        self.print_block(op, op.body, targets, counter=name)
        self.hand_over(op, targets)

    def print_while(self, op: Op) -> None:
        targets = self.names.for_carried(op, op.body.params, op.operands)
        self.assign(targets, op.operands, op)
        self.line("while True:", op)
        again = self.names.fresh("again")
        self.print_block(op, op.body, [again, *targets])
        self.line(f"{INDENT}if not {again}: break", op)
        self.hand_over(op, targets)

    def hand_over(self, op: Op, targets: Sequence[str]) -> None:
        for result, target in zip(op.results, targets, strict=True):
            self.names.give(result, target)

    def print_block(self, owner: Op, region: Region, targets: list[str], counter: str = "") -> bool:
        """Prints `region` indented, leaving what it yields in `targets`. Returns whether it does anything."""
        start = len(self.statements)
        self.depth += 1
        with self.names.inside({counter: None, **dict(zip(targets, region.yields, strict=False))}):
            self.print_ops(region)
        if not region.never_ends:
            self.assign(targets, region.yields, owner)
        does_something = len(self.statements) > start
        if not does_something:
            self.line("pass", owner)
        self.depth -= 1
        return does_something

    def assign(self, targets: Sequence[str], values: Sequence[Value], owner: Op) -> None:
        """Assigns all at once, but in separate statements wherever some order allows it."""
        pending = {
            target: value
            for target, value in zip(targets, values, strict=True)
            if self.expressions.of(value).text != target
        }
        reads = {t: {self.names[leaf] for leaf in self.inlining.leaves(v)} for t, v in pending.items()}
        while pending:
            unread = (t for t in pending if not any(t in reads[other] for other in pending if other != t))
            if (target := next(unread, None)) is None:
                self.line(f"{', '.join(pending)} = {self.listed(pending.values())}", owner, pending.values())
                return
            value = pending.pop(target)
            is_computed = not isinstance(value, Constant) and value.op in self.inlining.inlined
            self.line(
                _assignment(target, self.expressions.of(value)), None if is_computed else owner, [value]
            )


def _assignment(target: str, value: Expression) -> str:
    """`s = s + t` is written `s += t`."""
    if value.binding == SUM and value.parts:
        left, sign, right = value.parts
        if left == target:
            return f"{target} {sign}= {right}"
        if right == target and sign == "+":
            return f"{target} += {left}"
    return f"{target} = {value.text}"
