"""Carried values that are only sums, and the way of a sum to the function's result."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from enzbench.analysis.activity import Activity
from enzbench.ir.core import Carried, Function, Op, Value

Held = tuple[bool, ...]  # Which operands are the running sum, where an operation passes it on.
_ADDING = {("fadd", (True, False)), ("fadd", (False, True)), ("fsub", (True, False))}
_CHOOSING = ("select", (False, True, True))


def additions(loop: Op, column: Carried) -> list[Op] | None:
    """The operations that add terms to a carried value. None if anything else changes it or reads it."""
    return updates(loop, column, is_addition)


def is_addition(op: Op, held: Held) -> bool:
    return (op.code, held) in _ADDING


def updates(loop: Op, column: Carried, accepts: Callable[[Op, Held], bool]) -> list[Op] | None:
    """The operations that a carried value passes through, unless `accepts` turns one of them down."""
    running = {column.param}
    found = follow(loop.body.ops, running, accepts)
    return found if [each for each in loop.carried if each.next in running] == [column] else None


def follow(ops: Sequence[Op], running: set[Value], accepts: Callable[[Op, Held], bool]) -> list[Op] | None:
    """Adds the later versions of a value to `running`, and returns the operations that make them."""
    found = []

    def passes(ops: Sequence[Op]) -> bool:
        for op in ops:
            held = tuple(value in running for value in op.operands)
            if op.code == "if":
                sides = [side for side in op.regions if not side.never_ends]
                if any(held) or not all(passes(side.ops) for side in op.regions):
                    return False
                for result, *yields in zip(op.results, *(side.yields for side in sides), strict=True):
                    if not running.isdisjoint(yields):
                        if not running.issuperset(yields):
                            return False
                        running.add(result)
            elif op.regions:
                inner = [each for each in op.carried if each.initial in running]
                running.update(value for each in inner for value in (each.param, each.result))
                if sum(held) != len(inner) or not passes(op.body.ops):
                    return False
                if inner != [each for each in op.carried if each.next in running]:
                    return False
            elif (op.code, held) == _CHOOSING:
                running.add(op.result)
            elif any(held):
                if not accepts(op, held):
                    return False
                if op.code not in ("icmp", "fcmp"):
                    running.update(op.results[:1])
                    found.append(op)
        return True

    return found if passes(ops) else None


def keeps_its_order(additions: list[Op]) -> bool:
    """Whether they are the user's own, which only `fastmath` lets us reorder."""
    return any("reassoc" not in op.attrs.get("flags", ()) for op in additions)


def only_sums(loop: Op) -> bool:
    return all(additions(loop, column) is not None for column in loop.carried)


class Link(NamedTuple):
    """`op` takes a value, as operand or yield number `k`, and passes on a multiple of it in `target`."""

    op: Op
    k: int  # For an `if`, the side; for a loop, 0 for a column's initial value and 1 for its next.
    target: Value
    column: Carried | None = None


def linear_uses(function: Function, activity: Activity) -> dict[Value, list[Link | None]]:
    """The uses of each value in `function`, but for returning it. None stands for one that is not linear."""
    uses: dict[Value, list[Link | None]] = defaultdict(list)
    for op in function.body.walk():
        for value, link in _links(op, activity):
            uses[value].append(link)
    return uses


def _links(op: Op, activity: Activity) -> Iterator[tuple[Value, Link | None]]:
    if op.code == "if":
        for k, side in enumerate(op.regions):
            yield from ((value, Link(op, k, to)) for value, to in zip(side.yields, op.results, strict=True))
    elif op.regions:
        for column in op.carried:
            yield column.initial, Link(op, 0, column.result, column)
            yield column.next, Link(op, 1, column.result, column)
    else:
        for k, operand in enumerate(op.operands):
            is_linear = op.code in {"fadd", "fsub", "fneg", "fpext", "fptrunc", "select"}
            if op.code == "fmul" or (op.code, k) == ("fdiv", 0):
                is_linear = activity.is_active(operand) and not activity.is_active(op.operands[1 - k])
            yield operand, Link(op, k, op.result) if is_linear else None
