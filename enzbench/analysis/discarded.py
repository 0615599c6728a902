"""Arithmetic whose result may be computed and then thrown away.

An optimiser turns `w != 0 ? v / w : v` into a division followed by a `select`, and NumPy code computes a
whole array before a mask picks from it. When the quotient is not chosen its adjoint is zero and its partial
infinite, and their product would be NaN. So an operation that is not sure to be used lets a zero adjoint
win, as if `strong_zero` were set for it alone.

That costs time, so a value that is stored, carried round a loop or passed to a function counts as used,
unless it is *masked*: it is seen to reach a choice that the data make.
"""

from collections.abc import Iterable

from enzbench.analysis.activity import Activity
from enzbench.analysis.memory import MemoryObject
from enzbench.ir.core import Op, Region, Value
from enzbench.ir.effects import accesses
from enzbench.ir.opcodes import LOOPS, PURE
from enzbench.ir.types import PTR


def possibly_discarded(activity: Activity) -> frozenset[Op]:
    search, known = _Search(activity), -1
    while known < len(search.masked):
        known = len(search.masked)
        for function in activity.functions:
            body = function.body
            used = search.surely_used(body, (v for v in body.yields if (body, v) not in search.masked))
            search.masked.update((body, v) for v in body.params if search.is_dropped(v, used))
    return frozenset(search.found)


class _Search:
    def __init__(self, activity: Activity) -> None:
        self.activity, self.memory = activity, activity.memory
        self.found: set[Op] = set()
        # With a function's body, a value is one of its parameters or results, as the other side sees it.
        self.masked: set[Value | MemoryObject | tuple[Region, Value]] = set()
        loops = (op for function in activity.functions for op in function.body.walk() if op.code in LOOPS)
        self._repeated = {op for loop in loops for op in loop.body.walk()}
        self._from_data: dict[Value, bool] = {}

    def is_dropped(self, value: Value, used: set[Value]) -> bool:
        return value in self.masked and value not in used

    def surely_used(self, region: Region, yielded: Iterable[Value], is_chosen: bool = False) -> set[Value]:
        """`is_chosen` if the data decide whether the region runs."""
        used = set(yielded)
        for op in reversed(region.ops):
            if op.code == "if":
                self._branch(op, used, is_chosen)
            elif op.regions:
                dropped = {
                    c.next for c in op.carried if self.is_dropped(c.result, used) and not _is_dot(c.next)
                }
                self.masked.update(dropped)
                inside = self.surely_used(op.body, set(op.body.yields) - dropped, is_chosen)
                used.update(op.operands, inside if op.code == "while" else ())
            elif op.code not in PURE:
                self._effect(op, used, is_chosen)
            elif not self.activity.is_active(op.results[0]):
                continue
            elif op.code == "select":
                self.masked.update(op.operands[1:])
            elif op.results[0] in used:
                used.update(op.operands)
            else:
                self.found.add(op)
                self.masked.update(op.operands if op.results[0] in self.masked else ())
        return used

    def _branch(self, op: Op, used: set[Value], is_chosen: bool) -> None:
        ends = [side for side in op.regions if not side.never_ends]
        chooses = len(ends) > 1 and self._depends_on_data(op.operands[0])
        sides = []
        for side in ends:
            pairs = list(zip(op.results, side.yields, strict=True))
            self.masked.update(value for result, value in pairs if result in self.masked)
            kept = (value for result, value in pairs if result in used)
            sides.append(self.surely_used(side, kept, is_chosen or chooses))
        everywhere = set.intersection(*sides) if sides else set()
        self.masked.update(set().union(*sides) - everywhere if chooses else ())
        used.update(everywhere)

    def _effect(self, op: Op, used: set[Value], is_chosen: bool) -> None:
        dropped: set[Value] = set()
        if callee := self.memory.module.functions.get(op.attrs.get("callee", "")):
            body = callee.body
            for result, value in zip(op.results, body.yields, strict=False):
                self.masked.update([value, (body, value)] if self.is_dropped(result, used) else ())
            dropped = {
                v for v, param in zip(op.operands, body.params, strict=False) if (body, param) in self.masked
            }
        for access in accesses(op):
            pointer, writes, moved = access.pointer, access.writes, access.value
            if moved is None or moved.type == PTR or not self.activity.is_active(moved):
                continue
            targets = self.memory.pointees(pointer)
            if writes and not self.masked.isdisjoint(targets) and not _is_dot(moved, pointer):
                dropped.add(moved)
            elif not writes and (is_chosen or self.is_dropped(moved, used) or self._depends_on_data(pointer)):
                self.masked.update(targets)
        self.masked.update(dropped)
        used.update(set(op.operands) - dropped)

    def _depends_on_data(self, value: Value) -> bool:
        """Whether a condition or an address comes from elements, rather than from lengths read once."""
        if value not in self._from_data:
            op = value.op
            self._from_data[value] = op is not None and (
                op.code == "fcmp"
                or (op.code == "load" and value.type != PTR and op in self._repeated)
                or (op.code in PURE and any(map(self._depends_on_data, op.operands)))
            )
        return self._from_data[value]


def _is_dot(total: Value, place: Value | None = None) -> bool:
    """Whether it is a running sum plus a product of two elements, as in the inner loop of a matrix product.

    No infinity starts there, and a test would double its cost.
    """

    def is_so_far(value: Value) -> bool:
        return value.op is None or (value.op.code == "load" and value.op.operands[0] is place)

    def is_product(op: Op | None) -> bool:
        return (
            op is not None
            and op.code == "fmul"
            and all(not v.op or v.op.code not in PURE for v in op.operands)
        )

    terms = total.op.operands if total.op and total.op.code == "fadd" else []
    return any(map(is_so_far, terms)) and any(is_product(term.op) for term in terms)
